"""The arithmetics in which a tree can be worked out. Each has its values as NumPy arrays with a batch's axes first."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from flint import fmpq

from verify.formulas.operations import OPERATIONS, TESTS
from verify.formulas.tree import Node, is_whole
from verify.formulas.values import balls, floats

JITTER = 1e-13  # relative; some hundred roundings


class Arithmetic(ABC):
    batch_axes: int
    no_value: Any

    @abstractmethod
    def array(self, numbers: np.ndarray | Fraction) -> np.ndarray:
        """Return whole numbers, or one fraction, as its values."""

    @abstractmethod
    def whole(self, values: np.ndarray, rounding: str = "") -> np.ndarray:
        """Return its values as floats that are whole, rounded by floor or ceil if one is named. Others are NaN."""

    @abstractmethod
    def function(self, op: str) -> Callable[..., Any]:
        """Return the row of the table."""

    @abstractmethod
    def joiner(self, op: str) -> np.ufunc:
        """Return add, multiply, minimum or maximum as a function that can reduce."""

    def rounded(self, node: Node, values: np.ndarray) -> np.ndarray:
        """Return a node's values as they go on to the next operation."""
        return values


class Floats(Arithmetic):
    batch_axes = 2
    no_value = np.nan
    _tolerance = floats.ROUND_OFF

    def array(self, numbers: np.ndarray | Fraction) -> np.ndarray:
        return np.array(numbers, dtype=float)

    def whole(self, values: np.ndarray, rounding: str = "") -> np.ndarray:
        values = self.function(rounding)(values) if rounding else floats.snapped(values, self._tolerance)
        return np.where(values % 1 == 0, values, np.nan)

    def function(self, op: str) -> Callable[..., Any]:
        if op in ("floor", "ceil"):
            return lambda x: OPERATIONS[op].floats(floats.snapped(x, self._tolerance))
        return OPERATIONS[op].floats

    def joiner(self, op: str) -> np.ufunc:
        return getattr(np, op)


class Jittered(Floats):
    """Floats twice over, along the batch's first axis: as they are, and with every result off by up to JITTER.

    Where the two differ much, round-off matters (Parker 1997). A result that is infinite has no value.
    """

    _tolerance = 100 * JITTER

    def __init__(self, inexact: frozenset[str]) -> None:
        """The other symbols are taken as whole, and sums and products of them are left as they are."""
        self._inexact, self._count = inexact, 0

    def rounded(self, node: Node, values: np.ndarray) -> np.ndarray:
        if node.op in TESTS or _is_exact(node, self._inexact):
            return values
        self._count += 1
        batch_end = max(self.batch_axes, values.ndim - len(node.shape))
        shape = (*values.shape[: batch_end - 2], 1, 1, *values.shape[values.ndim - len(node.shape) :])
        return values + values * _errors(self._count, shape, len(node.shape))


@lru_cache(maxsize=4096)
def _is_exact(node: Node, inexact: frozenset[str]) -> bool:
    return is_whole(node, node.symbols - inexact)


def _errors(phase: int, shape: tuple[int, ...], rank: int) -> np.ndarray:
    """Return no error for the first copy. For the second, return one that differs by operation and by entry."""
    pattern = np.sin(phase * (phase + 0.7) + 2.4 * np.arange(math.prod(shape))).reshape(shape)
    return pattern * np.reshape([0, JITTER], (2, 1) + (1,) * rank)


class Balls(Arithmetic):
    batch_axes = 1
    no_value = balls.NAN

    def array(self, numbers: np.ndarray | Fraction) -> np.ndarray:
        if isinstance(numbers, Fraction):
            return np.array(balls.exactly(numbers), dtype=object)
        return np.frompyfunc(lambda x: fmpq(int(x)) if np.isfinite(x) else balls.NAN, 1, 1)(numbers)

    def whole(self, values: np.ndarray, rounding: str = "") -> np.ndarray:
        def as_whole(x: balls.Ball) -> float:
            return float(x.p) if isinstance(x, fmpq) and x.q == 1 and abs(x) < 2**53 else np.nan

        return np.frompyfunc(as_whole, 1, 1)(self.function(rounding)(values) if rounding else values).astype(
            float
        )

    def function(self, op: str) -> Callable[..., Any]:
        return OPERATIONS[op].balls

    def joiner(self, op: str) -> np.ufunc:
        return getattr(balls, op)
