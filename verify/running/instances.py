"""Settings that are whole objects: arrays, and convex functions on the line. They are hashable, as any setting is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from verify.verdicts.intervals import Array


class ArraySetting(tuple):
    """Nested numbers, which a model's function gets as a NumPy array. A formula can index one that is a vector."""

    @classmethod
    def of(cls, array: Array) -> "ArraySetting":
        return cls(map(cls.of, array) if array.ndim > 1 else array.tolist())


@dataclass(frozen=True)
class ConvexFunction:
    """A function with its minimum 0 at 0, and one of the `curvatures` between each two of the ascending `knots`."""

    knots: tuple[float, ...]
    curvatures: tuple[float, ...]

    def __call__(self, x: Any) -> Any:
        near, far = self._parts(x)
        beyond = np.asarray(x)[..., None] - far
        return ((far - near) * ((far - near) / 2 + beyond)) @ self._curvatures

    def grad(self, x: Any) -> Any:
        near, far = self._parts(x)
        return (far - near) @ self._curvatures

    def _parts(self, x: Any) -> tuple[Array, Array]:
        """Return where the way from 0 to x enters each piece, and where it leaves it."""
        low, high, near = self._pieces
        return near, np.minimum(np.maximum(np.asarray(x)[..., None], low), high)

    @cached_property
    def _pieces(self) -> tuple[Array, Array, Array]:
        low, high = np.array([-np.inf, *self.knots]), np.array([*self.knots, np.inf])
        return low, high, np.clip(0, low, high)

    @cached_property
    def _curvatures(self) -> Array:
        return np.array(self.curvatures)

    def __reduce__(self) -> tuple[Any, ...]:
        return ConvexFunction, (self.knots, self.curvatures)


def is_instance(value: Any) -> bool:
    is_several = isinstance(value, tuple) and bool(value) and isinstance(value[0], ConvexFunction)
    return is_several or isinstance(value, ArraySetting | ConvexFunction)


def as_argument(value: Any) -> Any:
    """Return a setting as a model's function gets it."""
    return np.array(value) if isinstance(value, ArraySetting) else value


def as_stated(value: Any) -> Any:
    """Return a setting as a study file writes it."""
    if isinstance(value, ConvexFunction):
        return {"knots": list(value.knots), "curvatures": list(value.curvatures)}
    if isinstance(value, ArraySetting):
        return {"array": np.array(value).tolist()}
    return list(map(as_stated, value)) if is_instance(value) else value
