"""Search bounds whose truth is known, and count wrong verdicts, wrong paths and sharp repairs."""

import argparse
import sys
import time
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.planted_bounds import TRUTHS, Truth
from benchmarks.random_bounds import KINDS, random_bound

WRONG, DECIDED, SHARP, FALSE_REPAIRS, LOGS_CAUGHT = 0.01, 0.95, 0.7, 0.02, 0.9
DROPPED_LOG = "of those, a dropped log"


class Outcome(NamedTuple):
    facts: list[str]
    seconds: float
    line: str


def outcome(truth: Truth, seed: int, reach: int | None) -> Outcome:
    started = time.perf_counter()
    found = truth.search(seed, reach)
    seconds = time.perf_counter() - started
    right, wrong = ("holds", "violated") if truth.is_true else ("violated", "holds")
    facts = {"bounds": True, "false": not truth.is_true, "right": found.verdict == right}
    # A dropped log under "holds up to log factors" is not told wrongly, but it is not decided either.
    lacks_a_log = "log" in truth.mean and "log" not in truth.bound and not truth.is_true
    facts["wrong"] = found.verdict == wrong and not (lacks_a_log and found.up_to_logs)
    facts["up to logs"] = found.up_to_logs
    if not truth.is_true and facts["right"]:
        is_mended = truth.is_mended_by(found)
        facts["false path"] = not truth.is_broken_by(found)
        facts["sharp repair"] = truth.is_sharply_mended_by(found)
        facts["loose repair"] = is_mended and not facts["sharp repair"]
        facts["false repair"] = bool(found.repair or found.repair_when) and not is_mended
    claim = f"{truth.mean} against {truth.bound}{f' when {truth.when}' if truth.when else ''}"
    answer = f"{found.verdict}, {found.path}, {found.repair or found.repair_when}"
    return Outcome([name for name, is_so in facts.items() if is_so], seconds, f"{claim}: {answer}")


def count(cases: list[tuple[str, Truth, int]], reach: int | None, verbose: bool) -> dict[str, Counter[str]]:
    """Return the facts of each kind of bound and of "all", and print them."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    outcomes = Parallel(-1)(delayed(outcome)(truth, seed, reach) for _, truth, seed in cases)
    for (kind, truth, seed), each in zip(cases, outcomes, strict=True):
        is_dropped_log = kind == KINDS[-1] and not truth.is_true
        for name in (kind, *([DROPPED_LOG] if is_dropped_log else []), "all"):
            counts[name].update(each.facts)
        is_perfect = "right" in each.facts and (truth.is_true or "sharp repair" in each.facts)
        if verbose and (not is_perfect or {"false path", "up to logs"} & set(each.facts)):
            print(f"  seed {seed}, {each.facts[1:]}: {each.line}")
    for kind in sorted(counts, key=lambda name: (name == "all", name == DROPPED_LOG)):
        print(f"{kind:<26}{dict(counts[kind])}")
    seconds = [each.seconds for each in outcomes]
    print(f"A search took {np.median(seconds):.1f} s in the median, and at most {max(seconds):.1f} s.")
    return counts


def meets_targets(counts: dict[str, Counter[str]], *, are_random: bool) -> bool:
    every, logs = counts["all"], counts[DROPPED_LOG]
    return (
        every["wrong"] + every["false path"] <= WRONG * every["bounds"]
        and every["right"] + every["wrong"] >= DECIDED * every["bounds"]
        and every["false repair"] <= FALSE_REPAIRS * every["false"]
        and logs["right"] >= LOGS_CAUGHT * logs["bounds"]
        and (not are_random or every["sharp repair"] >= SHARP * every["false"])
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bounds", type=int, default=320, help="how many to generate")
    parser.add_argument("--seed", type=int, default=10_000, help="that of the first bound")
    parser.add_argument("--reach", type=int, help="doublings after which the sizes get too costly")
    parser.add_argument("--planted", type=int, metavar="RUNS", help="search the chosen bounds in their place")
    parser.add_argument("--verbose", action="store_true", help="print each answer that could be better")
    options = parser.parse_args()
    if options.planted:
        cases = [("planted", truth, seed) for truth in TRUTHS for seed in range(options.planted)]
    else:
        cases = [(*random_bound(seed), seed) for seed in range(options.seed, options.seed + options.bounds)]
    counts = count(cases, options.reach, options.verbose)
    return int(not meets_targets(counts, are_random=not options.planted))


if __name__ == "__main__":
    sys.exit(main())
