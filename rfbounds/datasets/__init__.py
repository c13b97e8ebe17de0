"""Real data: MNIST, and the readers for your own."""

from typing import TYPE_CHECKING, Any

from rfbounds.datasets._mnist import mnist
from rfbounds.model.dataset import Dataset

if TYPE_CHECKING:
    from rfbounds.datasets._load import load

__all__ = ["Dataset", "load", "mnist"]


def __getattr__(name: str) -> Any:
    if name == "load":  # it needs pandas, which is slow to import
        from rfbounds.datasets._load import load

        return load
    raise AttributeError(f"module 'rfbounds.datasets' has no attribute {name!r}")
