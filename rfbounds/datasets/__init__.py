"""Real data."""

from rfbounds.datasets._mnist import mnist
from rfbounds.model.dataset import Dataset

__all__ = ["Dataset", "mnist"]
