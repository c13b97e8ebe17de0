"""Time two functions side by side, on one thread each."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

REPEATS = 5


class Race(NamedTuple):
    """Median seconds, the range of the ratio theirs / ours over the repeats, and each side's last answer."""

    ours: float
    theirs: float
    ratios: tuple[float, float]
    answers: tuple[Any, Any]

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        low, high = self.ratios
        return f"{self.ours:.3f} s against {self.theirs:.3f} s: {self.speedup:.2f}× ({low:.2f} to {high:.2f})"


def race(ours: Callable[[], Any], theirs: Callable[[], Any]) -> Race:
    """The two alternate, after one round that is not counted."""
    seconds, answers = np.empty((REPEATS + 1, 2)), [None, None]
    with threadpool_limits(1):
        for repeat, side in np.ndindex(seconds.shape):
            started = time.perf_counter()
            answers[side] = (ours, theirs)[side]()
            seconds[repeat, side] = time.perf_counter() - started
    ratios = seconds[1:, 1] / seconds[1:, 0]
    mine, peer = np.median(seconds[1:], axis=0)
    return Race(mine, peer, (ratios.min(), ratios.max()), (answers[0], answers[1]))


def verdict(met: bool, target: str) -> bool:
    print(f"    target {target}: {'met' if met else 'MISSED'}", flush=True)
    return bool(met)
