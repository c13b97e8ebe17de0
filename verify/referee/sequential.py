"""The strategy for a claim at fixed points: judge it, look again while that may help, and confirm a violation."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import Check, check_of
from verify.claims.claim import Claim
from verify.claims.domains import Scatter, Sweep
from verify.claims.formal import Disproof
from verify.referee.budget import Proposal, Terms
from verify.referee.examples import example_of
from verify.referee.judge import judge, judge_statement, remarks_on
from verify.referee.loop import Strategy
from verify.referee.proposals import RateProposal
from verify.results.records import RatioMap
from verify.results.verdict import Verdict
from verify.running.samples import Samples
from verify.verdicts.result import Result, because
from verify.verdicts.sequential import MANY, SampleSize, SequentialTest

LUCK = 0.25  # of an interval's reach, which is about one standard error
BEYOND_JUDGING = (Verdict.OUT_OF_SCOPE, Verdict.DIVERGED)


class Counterexample(NamedTuple):
    """A path or one setting. Its trials may all agree though the model is noisy. A rate's `constant` fails there."""

    domain: Sweep | Scatter
    is_noise_free: bool = False
    constant: float = 1.0


@dataclass(frozen=True, eq=False)
class Conclusion:
    """What any strategy ends with: the result, and the check that shows it.

    confirmed: whether a violation showed again on fresh draws.
    test: for a claim at fixed points, its looks. The rest are a search's.
    stated: on formulas alone, the exact values of the worst point.
    proposal: where the rate was sought, the measurements with their fit.
    """

    check: Check
    result: Result
    confirmed: bool | None = None
    test: SequentialTest | None = None
    map: RatioMap | None = None
    counterexample: Counterexample | None = None
    stated: Mapping[str, np.ndarray] | None = None
    disproof: Disproof | None = None
    proposal: RateProposal | None = None


def sequential_test(
    claim: Claim, samples: Samples, first: SampleSize | None = None, cap: float | None = None
) -> Strategy[Conclusion]:
    """Test a claim. A search chooses the `first` size, pays for every look, and puts a `cap` on further ones."""
    assert isinstance(claim.domain, Sweep | Scatter)
    is_open = isinstance(claim.domain, Sweep) and claim.domain.is_open
    first, check_at = first or claim.sampling.first, cache(partial(check_of, claim))
    is_batched = not claim.exact and any(each.experiment.is_batched for each in check_at(first).rule_requests)
    test = SequentialTest(claim.sampling, first, is_open, is_batched)
    options = [test.size]
    while options:
        proposals = [_proposal(check_at(size), test, cap) for size in options]
        if not (granted := (yield proposals)):
            break
        size = next(size for size, each in zip(options, proposals, strict=True) if each is granted)
        result = (judge_statement if test.is_confirmation(size) else judge)(check_at(size), samples)
        has_failed = "error" in result.details or result.verdict in BEYOND_JUDGING
        if has_failed and size.extensions > test.size.extensions:
            test.end = result  # the newest point could not be judged, so the sweep ends before it
        else:
            test.record(size, result)
        options = []
        for size in test.options():
            with suppress(InputError):  # a study's ties and bounds need not make sense beyond its sweep
                check_at(size)
                options.append(size)
    check, result = check_at(test.size), test.result
    if test.end:
        result = result.adding(because("longer_sweep", reasons=test.end.reasons))
    if result.verdict == Verdict.VIOLATED and cap is None:
        result = result.with_details(example=example_of(check, samples))
    return Conclusion(check, result.adding(*remarks_on(check, samples)), test.confirmed, test)


def _proposal(check: Check, test: SequentialTest, cap: float | None) -> Proposal:
    """Say what a look is worth. Outside a search the first is free, and so is the confirmation of its violation."""
    size, is_charged = check.design.size, cap is not None
    if test.is_confirmation(size):
        return Proposal(check.rule_requests, Terms.REQUIRED if is_charged or test.looks > 1 else Terms.FREE)
    if not test.looks:
        return Proposal(check.requests, Terms.REQUIRED if is_charged else Terms.FREE)
    proposal = Proposal(check.requests, cap=math.inf if cap is None else cap)
    if size.trials == test.size.trials:
        return proposal._replace(effort=MANY if test.result.verdict == Verdict.HOLDS else 1)
    factor = test.result.shortfall.trials or math.inf
    with_luck = 1 / (factor**-0.5 + LUCK) ** 2 if math.isfinite(factor) else 1
    return proposal._replace(effort=max(1, min(factor, MANY) - 1), least_effort=with_luck - 1)
