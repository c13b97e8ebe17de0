"""Turn what broke a bound into a sweep through an ordinary point, which the report draws and a study can replay."""

import math
from dataclasses import replace
from numbers import Real

from verify.claims.check import check_of
from verify.claims.domains import Axis, Scatter, Sweep
from verify.referee.budget import Proposal, Terms
from verify.referee.examples import VISIBLE, example_of
from verify.referee.judge import judge
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import Candidate
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.simplifying import simplified
from verify.referee.search.decision import Decision
from verify.referee.search.outwards.exploring import is_within_reach
from verify.referee.search.outwards.growth import TestedRay
from verify.referee.search.outwards.judging import alone_on, judge_at
from verify.referee.sequential import Counterexample
from verify.results.records import Example
from verify.results.verdict import Verdict
from verify.verdicts.intervals import AGREEMENT
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.rates.slopes import is_noiseless

BESIDE = range(-2, 5)  # doublings from an inequality's counterexample, at which it is shown


def made_ordinary(profile: Profile, decision: Decision) -> Strategy[Decision]:
    """Return a violation with the test that shows it best. Its verdict and its repair do not depend on that."""
    claim, path = profile.claim, decision.growth.witness
    if not profile.sampling.can_draw or claim.formal:
        return decision
    if path and claim.bound.is_rate:
        return replace(
            decision, growth=replace(decision.growth, witness=(yield from _rounded(profile, path)))
        )
    if (
        claim.bound.probability or profile.scorer.claim is not profile.scorer.stated
    ):  # an equation would not stay met
        return decision
    return (yield from _swept(profile, decision))


def example_in(profile: Profile, decision: Decision) -> Example | None:
    if profile.claim.bound.is_rate:
        assert decision.growth.witness
        return example_of(decision.growth.witness.conclusion.check, profile.samples)
    if not (decision.tested and decision.worst):
        return None
    check = decision.tested.check
    index = None if isinstance(check.claim.domain, Sweep) else _place_of_worst(decision)
    return example_of(check, profile.samples, index)


def counterexample_in(profile: Profile, decision: Decision, example: Example | None) -> Counterexample:
    """Return the sweep that shows the violation, or else the setting. A sweep cannot hold an instance that changes."""
    if profile.claim.bound.is_rate:
        assert decision.growth.witness
        ray, rate = decision.growth.witness.ray, decision.growth.witness.conclusion.result
        assert isinstance(rate, Rate)
        if all(isinstance(ray.positions[-1][name], Real) for name in ray.sweep.listed):
            return Counterexample(ray.sweep, rate.stderr.max() <= AGREEMENT * rate.mean.min())
        if not example:
            return Counterexample(Scatter(ray.positions[-1:]))
        position = next(
            each for each in ray.positions if each[ray.sweep.variable] == example.at[ray.sweep.variable]
        )
        midway = (example.value or 1) / (example.bound or 1) / math.sqrt(example.rise or 1)
        return Counterexample(Scatter([position]), constant=midway)
    assert decision.worst
    assert decision.tested
    check = decision.tested.check
    rows = check.measured.rows(profile.samples)
    if isinstance(check.claim.domain, Sweep):
        return Counterexample(check.claim.domain, is_noiseless(rows))
    return Counterexample(Scatter([decision.worst.position]), is_noiseless([rows[_place_of_worst(decision)]]))


def _place_of_worst(decision: Decision) -> int:
    assert decision.worst
    assert decision.tested
    return list(decision.tested.check.design.places).index(decision.worst.position)


def _rounded(profile: Profile, path: TestedRay) -> Strategy[TestedRay]:
    """Move the path's example to a round number, such as 0.01 for 0.015625, if just one variable moves."""
    ray, found = path.ray, path.conclusion
    example = example_of(found.check, profile.samples)
    if not example or ray.sweep.tied or ray.sweep.listed or ray.lead is None:
        return path
    axis = profile.region.axes[ray.lead]
    before, after = example.at[axis.name], _round_value(axis, example.at[axis.name])
    point = (*ray.points[0][: ray.lead], after, *ray.points[0][ray.lead + 1 :])
    if (
        after == before
        or axis.depth(after) > axis.depth(ray.points[-1][ray.lead])
        or not profile.is_inside(point)
    ):
        return path
    positions = ({**each, axis.name: after} if each[axis.name] == before else each for each in ray.positions)
    ray = replace(ray, positions=tuple(positions))
    check = check_of(replace(found.check.claim, domain=ray.sweep), found.check.design.size)
    yield [Proposal(check.requests, Terms.REQUIRED)]
    result = judge(check, profile.samples)
    if result.verdict != Verdict.VIOLATED:
        return path
    return path._replace(ray=ray, conclusion=replace(found, check=check, result=result))


def _swept(profile: Profile, decision: Decision) -> Strategy[Decision]:
    """Follow the counterexample that is nearest the start along one open variable, and judge that sweep."""
    path, axes = decision.growth.witness, profile.region.axes
    free = [i for i, axis in enumerate(axes) if axis.name not in profile.stages.in_sizes]
    if not free or not decision.worst:
        return decision
    i = path.ray.lead if path and path.ray.lead in free else free[0]
    first = decision.worst
    over = [each for each in profile.candidates() if each.is_surely_over and each.rank > VISIBLE]
    if over and not profile.region.unknowns:
        nearest = min(over, key=lambda each: sum(profile.region.depths(each.stage.point)))
        first = yield from simplified(profile, nearest, VISIBLE)
    for k in free:
        first = next(iter(_moved(profile, first, k, _round_value(axes[k], first.stage.point[k]))), first)
    values = dict.fromkeys(_round_value(axes[i], axes[i].moved(first.stage.point[i], k)) for k in BESIDE)
    moved = [each for value in values for each in _moved(profile, first, i, value)]
    kept = []
    for each in (yield from profile.scorer.score(moved, profile.first_trials)):
        if each.score and (each.rank <= 0 or (yield from profile.round_off.is_clear(each))):
            kept.append(each)
    if len(kept) < 2:
        return decision
    positions = tuple(sorted((each.position for each in kept), key=lambda each: each[axes[i].name]))
    sweep = Sweep(variable=axes[i].name, positions=positions, to_zero=axes[i].sign < 0)
    tested = yield from judge_at(profile, alone_on(profile, sweep), kept)
    return replace(decision, tested=tested) if tested.result.verdict == Verdict.VIOLATED else decision


def _moved(profile: Profile, candidate: Candidate, i: int, value: float) -> list[Candidate]:
    """Return the candidate at another value of one open variable, if that is in the region and can be afforded."""
    point = (*candidate.stage.point[:i], value, *candidate.stage.point[i + 1 :])
    if not (profile.is_inside(point) and is_within_reach(profile, point)):
        return []
    stages = (each.stage for each in profile.stages.examples(point))
    return [Candidate(each, candidate.members) for each in stages if each.listed == candidate.stage.listed]


def _round_value(axis: Axis, value: float) -> float:
    """Return a size or a number with two digits as it is, and else the next with one digit towards the limit."""
    if axis.is_whole or value == float(f"{value:.2g}"):
        return value
    unit = 10.0 ** math.floor(math.log10(value))
    return float(f"{axis.sign * math.ceil(axis.sign * value / unit) * unit:.1g}")
