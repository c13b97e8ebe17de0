"""Kernel approximation and linear attention, each beside its exact counterpart."""

from rfbounds.kernels.attention import attention, linear_attention
from rfbounds.kernels.kernel import Kernel

__all__ = ["Kernel", "attention", "linear_attention"]
