"""Kernel methods on the circle: the linear model in a kernel's d eigenfunctions, which are cosines and sines."""

from dataclasses import replace

from verify.models.builtin import linear

MODEL = replace(linear.MODEL, defaults=linear.DEFAULTS | {"data": "fourier", "learner": "ridge"})
