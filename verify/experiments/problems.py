"""From a setting to the Problem that it describes."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cache, lru_cache
from typing import Any

import numpy as np

from rfbounds.datasets import Dataset, mnist
from rfbounds.model.covariance import MeanCovariance, mean_covariance
from rfbounds.model.problem import Problem
from verify.running.cells import Setting

MNIST = "mnist"
MNIST_SHAPE = (1000, 784)
ARGUMENTS = tuple(field.name for field in fields(Problem) if field.init)
FEATURE_ARGUMENTS = ("m", "d", "activation", "data", "spectrum", "sampler")  # these alone fix the law of phi
TRAINING_ARGUMENTS = tuple(name for name in ARGUMENTS if name not in (*FEATURE_ARGUMENTS, "n"))
_ALWAYS = ("activation", "data", "gamma0", "zeta")
_RARELY_SET = [(field.name, field.default) for field in fields(Problem) if field.name not in _ALWAYS]
PREPROCESSING = ("scaling", "center_labels")  # the held-out experiments fit these to the training rows


@cache
def standard_mnist() -> Dataset:
    return mnist().standardized()


def problem_of(setting: Mapping[str, Any]) -> Problem:
    """Build the problem. Experiments that train nothing leave n out."""
    arguments = {name: value for name, value in {"n": 1, **setting}.items() if name in ARGUMENTS}
    if arguments.get("data") == MNIST:
        arguments["data"] = standard_mnist()
    return Problem(**arguments)


def setting_of(problem: Problem) -> Setting:
    """The inverse of `problem_of`. Arrays become tuples, and rarely used arguments stay out at their defaults."""
    arguments = {name: getattr(problem, name) for name in ARGUMENTS}
    hashable = {name: tuple(v.tolist()) if isinstance(v, np.ndarray) else v for name, v in arguments.items()}
    return Setting({name: value for name, value in hashable.items() if (name, value) not in _RARELY_SET})


@lru_cache(maxsize=64)
def mean_covariance_of(features: Setting) -> MeanCovariance:
    return mean_covariance(problem_of(features))


def table_shape(setting: Setting) -> tuple[int, int] | None:
    """Return the rows and columns of the setting's data set, without loading it; None for synthetic data."""
    data = setting.get("data")
    if isinstance(data, Dataset):
        return len(data.X), data.X.shape[1]
    return MNIST_SHAPE if data == MNIST else None


def dimensions(setting: Setting) -> tuple[int, int, int, int]:
    """Return n, m, d and p, for forecasts."""
    table = table_shape(setting)
    m, d = setting.get("m", 1), table[1] if table else setting.get("d") or len(setting["spectrum"])
    return setting.get("n", 1), m, d, m * (2 if setting.get("activation") == "cos_sin" else 1)
