"""How often `find_bound` gives the true rate of generated models with 5% noise, and how long it takes."""

import argparse
import time

import numpy as np

from benchmarks.truths import STARTS, truth_of
from verify import find_bound

FIRST_SEED = 1000  # the method was tuned on those under 100


def outcome(seed: int, count: int, *, is_plain: bool) -> tuple[str, float]:
    truth, started = truth_of(seed, count, is_plain=is_plain), time.perf_counter()
    found = find_bound(
        truth.model(), for_all={name: (STARTS[name], np.inf) for name in truth.names}, seed=seed
    )
    word = "none" if found.bound is None else "right" if truth.is_written_as(found.bound) else "wrong"
    if word != "right" and (is_plain or word == "wrong"):
        print(f"  {truth}: {found.reason.split('. The term')[0]}")
    return word, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=FIRST_SEED)
    parser.add_argument("--count", type=int, default=40)
    options = parser.parse_args()
    kinds = {"1 term": (1, True), "2 terms": (2, True), "3 terms": (3, True), "no plain power": (1, False)}
    for name, (count, is_plain) in kinds.items():
        seeds = range(options.first, options.first + options.count)
        words, seconds = zip(*(outcome(seed, count, is_plain=is_plain) for seed in seeds), strict=True)
        tally = ", ".join(f"{words.count(each)} {each}" for each in ("right", "wrong", "none"))
        print(f"{name}: {tally}; median {np.median(seconds):.1f} s, longest {max(seconds):.1f} s", flush=True)


if __name__ == "__main__":
    main()
