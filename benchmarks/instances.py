"""Search the library's statements on all instances over several seeds, beside two simpler ways to search."""

import argparse
import math
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings, strategies, target
from hypothesis.extra.numpy import arrays
from joblib import Parallel, delayed

from benchmarks.timing import verdict
from verify.claims.families import ANY_RANK
from verify.claims.regions import region_of
from verify.referee.budget import Budget
from verify.referee.loop import Task, run
from verify.referee.search.bounded.candidates import Candidate, Scorer, Stage
from verify.referee.search.bounded.restarts import fresh_start
from verify.referee.search.bounded.scores import first_trials
from verify.referee.search.bounded.stages import Stages
from verify.running.sampler import Sampler
from verify.study.reading import THEOREMS, Reader, library_entries, parsed
from verify.study.runs import run_study
from verify.study.study import Study
from verify.verdicts.intervals import Array

FALSE = (
    *("adam-lemma", "supermodular.published", "sparse-vector", "admm.three", "heavy-ball"),
    *("golden-thompson.three", "coupon-collector.six", "adam.published", "majority-vote.published"),
)
# The library states these as lemmas. Here they are on models, which the search can only call.
ON_MODELS = {path.stem: path for path in (Path(__file__).parent / "on-models").glob("*.toml")}
HARD = ("recht-re.published", "single-shuffle")
SHARP = ("gradient-descent.sharp", "kantorovich", "boettcher-wenzel", "pinsker", "hoeffding-lemma")
TRUE = ("hedge", "supermodular.corrected", "admm.two", "golden-thompson.two")
# The exact worst gaps after so many steps: Drori and Teboulle's formula, and the values of PEPit.
WORST_GAPS = {
    "gradient-descent.sharp": {t: 1 / (4 * t + 2) for t in (1, 5, 20)},
    "nesterov": {1: 0.166667, 5: 0.034894, 20: 0.003793},
}
LONGEST, BROKEN, NEAR = 30, 0.9, 0.01
BATCH, DOUBLINGS = 32, 8


class Outcome(NamedTuple):
    verdict: str
    ratio: float
    seconds: float
    calls: int


def study_of(claim: str, steps: int | None = None) -> Study:
    """Return one claim of the library, with the default budget. With `steps`, it bounds the gap after them by 1."""
    name = claim.split(".")[0]
    stated = parsed(ON_MODELS.get(name) or library_entries()[name])[0]
    (chosen,) = (each for each in stated["claims"] if each["id"] == claim)
    if steps:
        chosen = chosen | {"for_all": {"f": {"convex": [0, 1]}}, "set": {"t": steps}, "at_most": 1}
    return Reader().build(stated | {"claims": [chosen]}, THEOREMS)


def searched(claim: str, seed: int, steps: int | None = None) -> Outcome:
    started = time.perf_counter()
    record, samples, _ = run_study(study_of(claim, steps), Sampler(seed))
    seconds, (check,) = time.perf_counter() - started, record.checks
    return Outcome(check.verdict, check.details.ratio or math.nan, seconds, len(list(samples.by_setting())))


def scoring(claim: str) -> tuple[list[Stage], Callable[[Stage, list[Mapping[str, Array]]], float]]:
    """Return a claim's stages, and a function that gives the worst log ratio of some instances at one."""
    (stated,), sampler, budget = study_of(claim).claims, Sampler(), Budget(math.inf)
    scorer = Scorer(stated, sampler.samples, budget)

    def worst(stage: Stage, instances: list[Mapping[str, Array]]) -> float:
        scoring = scorer.score([Candidate(stage, each) for each in instances], first_trials(stated))
        (scored,) = run([Task(scoring, budget)], sampler)
        return max(each.rank for each in scored)

    region, staging = region_of(stated), Stages(scorer, np.random.default_rng(0))
    points = dict.fromkeys(region.moved(region.start, [k] * len(region.axes)) for k in range(DOUBLINGS + 1))
    return [stage for point in points for stage in staging.at(point) if not stage.left_out], worst


def at_random(claim: str, number: int, calls: int) -> float:
    """Draw as the search draws its starts, low ranks and symmetries included, with each stage in turn."""
    (stages, worst), rng = scoring(claim), np.random.default_rng(number)

    def drawn(stage: Stage) -> Mapping[str, Array]:
        start = fresh_start(stage, rng)
        return {name: start.families[name].decode(free) for name, free in start.free.items()}

    turns = (stages[k % len(stages)] for k in range(math.ceil(calls / BATCH)))
    return max(worst(stage, [drawn(stage) for _ in range(BATCH)]) for stage in turns)


def by_hypothesis(claim: str, number: int, calls: int) -> float:
    (stages, worst), found = scoring(claim), [-math.inf]

    @seed(number)
    @settings(
        max_examples=calls,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.target],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategies.sampled_from(stages), strategies.data())
    def search(stage: Stage, data: strategies.DataObject) -> None:
        members = {
            name: each.decode(
                data.draw(arrays(float, each.free_shape(ANY_RANK), elements=strategies.floats(-4, 4)))
            )
            for name, each in stage.families.items()
        }
        if all(np.isfinite(each).all() for each in members.values()):
            with suppress(np.linalg.LinAlgError):  # as for a matrix of zeros
                found.append(worst(stage, [members]))
                target(max(found[-1], -1e9))

    with np.errstate(all="ignore"):
        search()
    return max(found)


def line(claim: str, outcomes: list[Outcome]) -> str:
    ratios, seconds = [each.ratio for each in outcomes], [each.seconds for each in outcomes]
    violated = sum(each.verdict == "violated" for each in outcomes)
    calls = np.median([each.calls for each in outcomes])
    return (
        f"{claim:<26}violated in {violated} of {len(outcomes)}; ratio {min(ratios):.4g} to {max(ratios):.4g}; "
        f"{np.median(seconds):.1f} s, at most {max(seconds):.1f}; {calls:.0f} calls"
    )


def meets_target(claim: str, outcomes: list[Outcome]) -> bool:
    if claim in (*FALSE, *HARD):
        in_time = [each.verdict == "violated" and each.seconds < LONGEST for each in outcomes]
        return claim in HARD or bool(np.mean(in_time) >= BROKEN)
    return all(each.verdict != "violated" and (claim in TRUE or each.ratio >= 1 - NEAR) for each in outcomes)


def compare(claim: str, outcomes: list[Outcome], seeds: int) -> None:
    for name, way in (("at random", at_random), ("Hypothesis", by_hypothesis)):
        found = Parallel(-1)(delayed(way)(claim, k, outcomes[k].calls) for k in range(seeds))
        broken, ratio = sum(each > 1e-6 for each in found), math.exp(min(float(np.median(found)), 50))
        print(f"    {name}: over the bound in {broken} of {seeds}; median ratio {ratio:.4g}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", nargs="*", default=[*FALSE, *SHARP, *TRUE, *HARD, "gaps"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--others", type=int, default=0, metavar="SEEDS", help="compare, with as many calls")
    options, met = parser.parse_args(), []
    seeds = range(options.seeds)
    for claim in (each for each in options.claims if each != "gaps"):
        outcomes = Parallel(-1)(delayed(searched)(claim, k) for k in seeds)
        print(line(claim, outcomes), flush=True)
        met.append(meets_target(claim, outcomes))
        if options.others and claim not in ("adam.published", "majority-vote.published"):
            compare(claim, outcomes, options.others)
    for claim, gaps in WORST_GAPS.items() if "gaps" in options.claims else ():
        for steps, gap in gaps.items():
            shares = [
                each.ratio / gap for each in Parallel(-1)(delayed(searched)(claim, k, steps) for k in seeds)
            ]
            print(
                f"{claim}, {steps} steps: {min(shares):.4f} to {max(shares):.4f} of the exact worst gap",
                flush=True,
            )
            met.append(max(abs(each - 1) for each in shares) <= NEAR)
    return int(not verdict(all(met), "of every statement"))


if __name__ == "__main__":
    sys.exit(main())
