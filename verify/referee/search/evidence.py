"""What a search found, as the numbers of its details and the reasons for its verdict."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

from verify.referee.search.bounded.candidates import Candidate
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.decision import Decision
from verify.referee.search.outwards.growth import TestedRay
from verify.results.verdict import Status, Verdict
from verify.running.instances import as_stated
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.result import Position, Reason, because

SHARP = 1e-3  # a worst ratio this near to 1 leaves a true bound no room
PLAINLY_A_POWER = 0.3  # a slope above this is not called a log, though a high power of one would fit too


def details_of(
    profile: Profile, decision: Decision, witness: TestedRay | None, worst: Candidate | None
) -> dict[str, Any]:
    is_rate = profile.claim.bound.is_rate
    position = witness.ray.positions[-1] if witness and is_rate else worst.position if worst else None
    details: dict[str, Any] = {
        "region": profile.ends,
        "path": witness.ray.exponents if witness else None,
        "worst": position and _numbers(position),
        "rising": [each.ray.exponents for each in _rising(decision)],
    }
    if position and profile.region.unknowns:
        details["witness"] = {name: as_stated(value) for name, value in position.items()}
    if worst and (score := worst.score) and score.has_ratio:
        ratio = math.exp(min(profile.side * score.value, 700))
        details |= {"ratio": ratio, "ratio_stderr": ratio * score.error}
        details["ratio_at"] = None if profile.region.unknowns else worst.position
        if is_rate:
            details |= {"constant": None if witness else ratio, "constant_stderr": ratio * score.error}
    if profile.maximiser.has_stopped and decision.verdict == Verdict.VIOLATED and not profile.claim.formal:
        details["has_stopped"] = True
    if witness:
        details["slope"] = witness.slope[0]
    elif decision.verdict == Verdict.HOLDS and is_rate:
        details["up_to_logs"] = bool(_open_logs(decision))
    return details


def _numbers(position: Position) -> Position:
    return {name: value for name, value in position.items() if isinstance(value, Real)}


def _open_logs(decision: Decision) -> list[TestedRay]:
    return [each for each in decision.growth.tested if each.up_to_logs]


def _rising(decision: Decision) -> list[TestedRay]:
    """Return the rays that were not shown to be bounded, one for each direction and the steepest first."""
    unsettled = (each for each in decision.growth.tested if each.verdict != Verdict.HOLDS)
    rays = sorted(
        (each for each in unsettled if each.is_open or each.slope[0] > TOLERANCE), key=lambda each: each.slope
    )
    return list({each.ray.speeds: each for each in rays}.values())[::-1]


def reasons_of(
    profile: Profile,
    decision: Decision,
    witness: TestedRay | None,
    worst: Candidate | None,
    details: dict[str, Any],
) -> Iterator[Reason]:
    claim, region, has_ratio = profile.claim, profile.region, "ratio" in details
    size = {"stderr": details.get("ratio_stderr"), "at": worst and worst.position}
    is_violated = decision.verdict == Verdict.VIOLATED
    if profile.known and not is_violated:
        yield because(
            "search.covered",
            count=profile.scorer.count,
            region=details["region"],
            unknowns=region.unknowns,
            when=claim.when,
        )
    example = details.get("example")
    has_own_instance = example and claim.bound.is_rate  # since along a path the instance changes
    if "witness" in details and not has_own_instance:
        yield because("search.witness", stated=details["witness"], is_violated=is_violated)
    if example:
        name = "the gap between the sides" if claim.is_equality else "the quantity"
        yield because("search.example", example=example, name=name, is_of_witness=not has_own_instance)
    if witness:
        pace = _pace(witness)
        yield because("search.breaks", **witness.facts, pace=pace)
        yield from (
            each for each in witness.conclusion.result.reasons if each.code == "log.found" and pace == "log"
        )
    if decision.tested and not claim.bound.is_rate:
        said = ("inequality.ratio", "inequality.met", *(["inequality.broken"] if example else []))
        yield from (each for each in decision.tested.result.reasons if each.code not in said)
    if decision.doubt:
        yield decision.doubt
    if has_ratio and claim.bound.is_rate and not witness:
        if decision.growth.is_bounded and not decision.doubt:
            yield because(
                "search.constant",
                constant=details["ratio"],
                is_partial=decision.verdict != Verdict.HOLDS,
                **size,
            )
    elif details.get("has_stopped"):
        yield because("search.stopped")
    elif has_ratio:
        yield because("search.size", ratio=details["ratio"], side=profile.side, **size)
        if decision.verdict == Verdict.HOLDS and abs(details["ratio"] - 1) < SHARP:
            yield because("search.sharp")
    if details.get("up_to_logs"):
        yield because("search.up_to_logs", direction=_open_logs(decision)[0].ray.direction)


def _pace(tested: TestedRay) -> str:
    """Return how its ratio grows: as an exponential, a log or a power, or in no one way if its slope still changes."""
    rate, (slope, half) = tested.conclusion.result, tested.slope
    assert isinstance(rate, Rate)
    if rate.contraction is not None:
        return "exponential"
    if "log.found" in rate.codes and slope - half <= PLAINLY_A_POWER:
        return "log"
    return "" if rate.is_drifting else "power"


def remarks_of(profile: Profile, decision: Decision) -> Iterator[Reason]:
    if profile.region.closed and profile.claim.bound.is_rate and profile.region.rows:
        yield because("search.few_values", names=[each.name for each in profile.region.closed])
    yield from map(_still_rising, [] if decision.verdict == Verdict.VIOLATED else _rising(decision)[:2])
    for cause, (count, position) in profile.left_out().items():
        yield because("search.excluded", cause=cause, count=count, at=_numbers(position))


def _still_rising(tested: TestedRay) -> Reason:
    (slope, half), result = tested.slope, tested.conclusion.result
    if math.isinf(half):
        return because("search.rising_unjudged", direction=tested.ray.direction, reasons=result.reasons)
    facts = tested.facts
    if result.verdict == Verdict.OUT_OF_SCOPE:
        broken = [row.name for row in result.assumptions if row.status == Status.NOT_MET]
        return because("search.rising_outside", broken="; ".join(broken), **facts)
    if slope + half < 0:
        return because("search.rising_late", **facts)
    if tested.levels_off:
        return because("search.rising_for_now", **facts)
    return because("search.rising" if slope - half > TOLERANCE else "search.rising_noisy", **facts)
