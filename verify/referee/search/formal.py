"""Conclude a claim on formulas alone: by a proved counterexample, or with the best value of its constant."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb

from verify.claims.check import check_of
from verify.claims.domains import Coordinates, Scatter
from verify.claims.formal import SCALE, Disproof, Formal, Sought
from verify.claims.reals import Reals
from verify.formulas.building import negative
from verify.formulas.tree import REDUCTIONS, ZERO, Node, number
from verify.formulas.values import balls
from verify.formulas.values.interpreter import THRESHOLD_DOUBLINGS
from verify.formulas.values.proof import exact_point, sides_in_balls
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate, Members
from verify.referee.search.bounded.formulas import FormulaScorer
from verify.referee.search.bounded.heading import LEAST_GAIN, is_heading_over, rises_steadily
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.proving import Prover
from verify.referee.search.bounded.scores import NO_RATIO, Exclusion
from verify.referee.search.bounded.simplifying import simplified
from verify.referee.search.decision import Decision
from verify.referee.search.outwards.judging import alone_on
from verify.referee.search.outwards.rays import Ray
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.verdicts.rates.extrapolation import limit
from verify.verdicts.result import Reason, Result, because

ON_RAYS = ("search.rising", "search.up_to_logs")  # the codes of what a rate's search says of its rays
ON_GROWTH = ("search.breaks", "log.found", "repair.held")
LOSS = 1e-7  # in the log of the ratio, that it may cost to round the point that needs a constant
MOST_PROOFS = 20  # of candidates that only the end of a search shows to be over the bound
BETTER = 1e-3  # the share by which a best constant is improved, to prove that it then fails
TIE, ORDINARY = 1e-9, 7  # the share by which sides that meet may differ, and the largest free number there
CLOSENESS = range(8, 25, 4)  # halvings of a relative step; the last is still far above round-off
DIRECTIONS = 4  # from which the worst point is neared, each from both sides
FAR_DOUBLINGS = (120, 240, 480, 960)
NEARLY_THERE = 0.02  # in the log of the ratio, by which the limit of a constant may pass its last value
SAME, GRADUAL = 1e-10, 1e-4  # gaps to the worst log ratio: none, and one that only the way to a limit has


def by_proof(profile: Profile) -> Strategy[Decision]:
    """Return the verdict on an inequality, with the counterexample that is nearest to the start."""
    prover = _prover(profile)
    if not profile.stages.in_sizes:
        yield from _close_in_on_the_first(profile)
    over = sorted(
        (each for each in profile.candidates(1) if each.rank > 0), key=lambda each: sum(each.stage.place)
    )
    for each in over[:MOST_PROOFS]:
        if (yield from profile.vet(each)):
            found = prover.refutation((yield from simplified(profile, each))) or prover.refutation(each)
            return Decision(Verdict.VIOLATED, [], worst=each, disproof=found)
    decision = Decision(Verdict.HOLDS, [], worst=next(iter(profile.candidates(1)), None))
    if suspect := prover.unproved or next(iter(over[MOST_PROOFS:]), None):
        return decision.in_doubt("lemma.unproved", at=prover.stated_at(suspect))
    if decision.worst and (yield from _is_beside_a_pole(profile, decision.worst)):
        return decision.in_doubt("lemma.out_of_digits")
    if (
        _scorer(profile).formal.is_strict
        and decision.worst
        and (yield from _is_lone_tie(profile, decision.worst))
    ):
        return decision.in_doubt("lemma.tie", at=prover.stated_at(decision.worst))
    return decision


def _is_beside_a_pole(profile: Profile, worst: Candidate) -> Strategy[bool]:
    """Return whether the ratio is heading over the bound on the way to the worst point, as that of log(1 - xy) is.

    Such a point is only the last that floats resolve.
    """
    families = {name: each for name, each in worst.stage.families.items() if isinstance(each, Reals)}

    def moved(direction: Members, step: float) -> Candidate:
        return worst.changed(
            {name: each.mend(worst.members[name] + step * direction[name]) for name, each in families.items()}
        )

    # A number at a closed end has gone all the way.
    movable = {
        name: np.where(np.isin(worst.members[name], each.closed), 0, worst.members[name])
        for name, each in families.items()
    }
    for _ in range(DIRECTIONS if any(map(np.any, movable.values())) else 0):
        direction = {name: each * profile.rng.uniform(-1, 1, each.shape) for name, each in movable.items()}
        for sign in (-1, 1):
            way = yield from profile.scorer.score([moved(direction, sign * 2.0**-k) for k in CLOSENESS], 1)
            scores = [(k, each.score) for k, each in zip(CLOSENESS, way, strict=True) if each.score]
            if len(scores) < len(way) or not rises_steadily(scores):
                continue
            # The pole is a little beyond the point, so a plain log seems to slow down unless only its end is read.
            if is_heading_over(profile.claim, scores) or is_heading_over(profile.claim, scores[-3:]):
                return True
    return False


def _is_lone_tie(profile: Profile, worst: Candidate) -> Strategy[bool]:
    """Return whether the sides meet at an ordinary point and part around it, as they do not on the way to a limit."""

    def is_tie(each: Candidate) -> bool:
        if not each.score:
            return each.cause != Exclusion.OUTSIDE
        return abs(each.score.measured - each.score.bound) <= TIE * (abs(each.score.bound) or 1)

    families = {name: each for name, each in worst.stage.families.items() if isinstance(each, Reals)}
    free = {
        name: np.nan_to_num(each.encode(worst.members[name]), posinf=1, neginf=-1)
        for name, each in families.items()
    }
    has_open_edge = any(each.has("<", ">", "!=", "≺", "≻") for each in _scorer(profile).formal.constraints)
    if (
        not (free and is_tie(worst))
        or has_open_edge
        or any(np.abs(each).max() > ORDINARY for each in free.values())
    ):
        return False
    steps = {name: profile.rng.uniform(0.1, 0.5, each.shape) for name, each in free.items()}
    around = [
        worst.changed({name: each.decode(free[name] + way * steps[name]) for name, each in families.items()})
        for way in (-1, 1)
    ]
    return not any(map(is_tie, (yield from profile.scorer.score(around, 1))))


def _close_in_on_the_first(profile: Profile) -> Strategy[None]:
    """Bisect along each whole axis, between the start and the nearest point that seems to break the claim."""
    for i, axis in enumerate(profile.region.axes):
        point = next((each for each in profile.outwards(profile.known) if profile.known[each].rank > 0), None)
        low, high = axis.start, point[i] if point and axis.is_whole else axis.start
        while point and high - low > 1 and profile.budget.left:
            middle = (*point[:i], (low + high) // 2, *point[i + 1 :])
            yield from profile.measure([middle], share=SHARE / 4)
            is_over = middle in profile.known and profile.known[middle].rank > 0
            low, high = (low, middle[i]) if is_over else (middle[i], high)


def concluded(profile: Profile, decision: Decision, rays: Conclusion | None) -> Strategy[Conclusion]:
    """Return what to say of the decision. For a rate, `rays` is what the search says of those."""
    scorer, prover = _scorer(profile), _prover(profile)
    result = Result(decision.verdict, details=rays.result.details if rays else {"region": profile.ends})
    if not profile.known and not scorer.opposed:
        result = result.adding(
            because("lemma.empty" if decision.verdict == Verdict.OUT_OF_SCOPE else "search.nothing")
        )
    elif rays and decision.growth.witness:
        decision, result = _growing(profile, decision, rays.result)
    elif profile.claim.bound.is_rate:
        decision, result = yield from _with_constant(profile, decision, result)
        on_rays = (each for each in rays.result.reasons if each.code.startswith(ON_RAYS)) if rays else ()
        result = result.adding(*on_rays)
    elif decision.disproof:
        result = result.adding(*_proved(scorer.formal, decision.disproof))
    else:
        result = _with_closest(profile, decision.worst, result.adding(_covered(profile)))
    is_violated = result.verdict == Verdict.VIOLATED
    if decision.doubt and profile.known:
        result = result.adding(decision.doubt)
    if scorer.undefined and not is_violated:
        result = result.adding(because("lemma.undefined", at=prover.stated_at(scorer.undefined)))
    stated: Mapping[str, np.ndarray] = prover.stated_at(decision.worst) if decision.worst else {}
    stated = decision.disproof.stated if is_violated and decision.disproof else stated
    is_proved = is_violated and bool(decision.disproof) and scorer.formal.is_provable
    result = result.with_details(proved=is_proved, witness=_as_floats(stated, scorer.formal) or None)
    position = decision.worst.position if decision.worst else profile.region.first
    shown = rays or Conclusion(check_of(alone_on(profile, Scatter([position]))), result)
    return Conclusion(shown.check, result, map=shown.map, stated=stated, disproof=decision.disproof)


def _with_closest(profile: Profile, worst: Candidate | None, result: Result) -> Result:
    formal = _scorer(profile).formal
    if not (worst and worst.score and worst.score.has_ratio) or formal.left.shape or formal.sign == "==":
        return result
    ratio = math.exp(min(profile.side * worst.score.value, 700))
    return result.adding(because("lemma.closest", ratio=ratio)).with_details(ratio=ratio, ratio_stderr=0.0)


def _proved(formal: Formal, found: Disproof) -> Iterator[Reason]:
    yield because("lemma.proved", at=found.stated, is_provable=formal.is_provable, **_sides(formal, found))
    numbers = [number for each in found.stated.values() for number in each.flat]
    if any(isinstance(each, arb) for each in numbers) and formal.hypotheses.has("=="):
        yield because("lemma.solved")
    for name in sorted(found.stated.keys() & set("kmnN")):
        if not found.stated[name].ndim and balls.as_float(found.stated[name].item()) % 1:
            yield because("lemma.not_whole", name=name)


def _growing(profile: Profile, decision: Decision, found: Result) -> tuple[Decision, Result]:
    """Return the decision on a rate that a ray breaks, and its result in the claim's own symbols."""
    formal, ray = _scorer(profile).formal, decision.growth.witness
    assert ray
    assert formal.constant
    end, direction = ray.ray.points[-1], ray.ray.direction
    worst = profile.witness(end)
    if _falls_further_on(profile, ray.ray):
        turned = Result(Verdict.INCONCLUSIVE, (because("constant.turns"),))
        return replace(decision, worst=worst), turned
    direction = direction._replace(
        fixed={name: each for name, each in direction.fixed.items() if name in formal.stated}
    )
    needs = formal.constant.value(profile.score(end)) if end in profile.known else None
    reasons = [
        because("constant.none", sought=formal.constant, value=needs, at=_prover(profile).stated_at(worst))
    ]
    for each in found.reasons:
        if each.code.startswith(ON_GROWTH):
            reasons.append(
                because(each.code, **{**each.facts, "direction": direction})
                if "direction" in each.facts
                else each
            )
    reasons += [because("lemma.scale")] * (SCALE in ray.ray.exponents)
    return replace(decision, worst=worst), replace(found, reasons=tuple(reasons))


def _falls_further_on(profile: Profile, ray: Ray) -> bool:
    """Return whether the ratio comes down again far beyond the search, as that of (log x)^5 to x^0.1 does."""
    scorer, region = _scorer(profile), profile.region
    far = [region.moved(ray.points[0], np.multiply(ray.speeds, each).tolist()) for each in FAR_DOUBLINGS]
    points = [{name: float(each) for name, each in region.position(point, {}).items()} for point in far]
    if (
        profile.stages.searched
        or ray.edge
        or any(each.has(*REDUCTIONS, "recurrence") for each in scorer.sides)
    ):
        return False
    listed = profile.witness(ray.points[-1]).stage.listed
    sides = [sides_in_balls(*scorer.sides, exact_point({**each, **listed}))[:2] for each in points]
    ratios = [arb(left) / right for left, right in sides]
    return ratios[-1] < ratios[-2] < ratios[-3]


def _sides(formal: Formal, found: Disproof) -> dict[str, Any]:
    return {"sign": formal.sign, "sides": found.sides, "is_of_arrays": bool(formal.left.shape)}


def _covered(profile: Profile) -> Reason:
    scorer = _scorer(profile)
    stages = [stage for point in profile.known for stage in profile.stages.at(point) if stage.kept]
    sizes = {}
    for name in scorer.formal.wholes:
        tree = scorer.formal.stated[name]
        if tree.symbols.isdisjoint(profile.stages.searched):
            values = [scorer.interpreter(each, {})(tree).item() for each in stages]
            sizes[name] = min(values), max(values)
    return because("lemma.covered", count=scorer.count, sizes=sizes)


def _with_constant(profile: Profile, decision: Decision, result: Result) -> Strategy[tuple[Decision, Result]]:
    """Return the decision on a rate that no ray breaks, and the result with its constant."""
    scorer, prover = _scorer(profile), _prover(profile)
    sought = scorer.formal.constant
    assert sought
    if not sought.is_hidden:
        yield from profile.deepen(profile.known, 0.8, most=2)
    highest = max(map(profile.score, profile.known), default=-math.inf)
    result = result.with_details(constant=None, constant_stderr=None)
    if conflict := _conflict(profile, sought, highest):
        worst, is_alone = conflict
        reason = because("constant.conflict", at=prover.stated_at(worst), is_alone=is_alone, sought=sought)
        return replace(decision, worst=worst, doubt=None), result.with_verdict_of(
            Result(Verdict.VIOLATED, (reason,))
        )
    if highest < -NO_RATIO / 2:
        reason = because("constant.any", name=sought.name, is_hidden=sought.is_hidden)
        return decision, result.adding(_covered(profile) if scorer.opposed else reason)
    is_limit, point = yield from _approach(profile)
    best, worst = sought.value(max(map(profile.score, profile.known))), profile.witnesses[point]
    shown = yield from simplified(profile, worst, LOSS)
    beyond = (yield from _still_to_come(profile, point)) if is_limit else 0
    if beyond > NEARLY_THERE and not sought.is_hidden and decision.verdict == Verdict.HOLDS:
        decision, result = decision.in_doubt("constant.rising"), replace(result, verdict=Verdict.INCONCLUSIVE)
    final = sought.value(profile.score(point) + beyond) if SAME < beyond <= NEARLY_THERE else best
    facts = {"sought": sought, "value": final, "at": prover.stated_at(shown), "is_limit": is_limit}
    result = result.adding(
        because(
            "constant.best", is_settled=decision.verdict == Verdict.HOLDS and beyond <= NEARLY_THERE, **facts
        )
    )
    step = BETTER * (abs(best) if abs(best) > BETTER**2 or sought.is_positive else 1)
    better = _decimal(best - step if sought.is_smallest else best + step, 4)
    nearest = next(
        each
        for each in profile.outwards(profile.known)
        if abs(sought.value(profile.score(each)) - best) <= step / 4 and profile.known[each].has_ratio
    )
    found = None if sought.is_hidden else prover.refutation(profile.witnesses[nearest], {sought.name: better})
    if found and scorer.formal.is_provable:
        result = result.adding(
            because(
                "constant.sharp",
                name=sought.name,
                value=better,
                at=found.stated,
                **_sides(scorer.formal, found),
            )
        )
    result = result.with_details(constant=final, constant_stderr=0.0, in_a_limit=is_limit)
    return replace(decision, worst=shown, disproof=found), result.adding(_covered(profile))


def _conflict(profile: Profile, sought: Sought, highest: float) -> tuple[Candidate, bool] | None:
    """Return a point that fails with the constant that the others need, and whether it fails with any."""
    scorer = _scorer(profile)
    if scorer.sides[0].has("threshold") and highest > (THRESHOLD_DOUBLINGS - 1) * math.log(2):
        return profile.witnesses[profile.ranked()[0]], True
    if not scorer.opposed:
        return None
    allowed, opposed = scorer.opposed
    if allowed >= math.exp(min(highest, 700)) * (1 - BETTER) or (
        sought.is_asymptotic and allowed == -math.inf
    ):
        return None
    enough = _decimal(sought.value(max(highest, -700 if allowed > 0 else 0) + BETTER / 2), 6)
    # A bound that is 0 only by underflow allows a constant after all.
    point = exact_point({**scorer.numbers(opposed.stage), **opposed.members})
    is_certain = sides_in_balls(scorer.sides[1], ZERO, point)[2] <= 0
    return (
        (opposed, allowed <= 0)
        if is_certain and _prover(profile).refutation(opposed, {sought.name: enough})
        else None
    )


def _approach(profile: Profile) -> Strategy[tuple[bool, Coordinates]]:
    """Return whether the worst ratio is only neared as a variable goes on, and the first point that has it.

    One that is reached stands clear of the point before it. Towards a limit the gaps die away, or are still there
    where the search ends.
    """
    region = profile.region
    while True:
        highest = max(map(profile.score, profile.known))
        point = next(
            each for each in profile.outwards(profile.known) if profile.score(each) >= highest - SAME
        )
        steps = [[way * (i == k) for i in range(len(point))] for k in range(len(point)) for way in (-1, 1)]
        beside = [region.moved(point, step) for step in steps]
        before = [each for each in beside[::2] if each != point and profile.is_inside(each)]
        if all(each in profile.known for each in before) or not profile.budget.left:
            break
        yield from profile.measure(before)
    gaps = [highest - profile.score(each) for each in before if each in profile.known]
    is_last = any(
        depth > 0 and axis.depth(value) > depth - 0.5
        for axis, value, depth in zip(
            region.axes, point, np.max(list(map(region.depths, profile.known)), axis=0), strict=True
        )
    )
    return is_last or any(SAME < gap < GRADUAL for gap in gaps), point


def _still_to_come(profile: Profile, point: Coordinates) -> Strategy[float]:
    """Return by how much the log of the ratio may still rise, from its last gains on the way to the point."""
    region = profile.region
    depths = np.array(region.depths(point))
    way = [region.moved(point, (-back * depths / depths.max()).tolist()) for back in (2, 1, 0)]
    yield from profile.measure(way)
    scores = np.array(list(map(profile.score, way)))
    if depths.max() < len(way) or not np.isfinite(scores).all() or scores[2] - scores[1] < LEAST_GAIN:
        return 0.0
    return limit(np.arange(3.0), scores) - scores[2]


def _as_floats(stated: Mapping[str, np.ndarray], formal: Formal) -> dict[str, Any]:
    """Return exact values as a study file would state them."""

    def plain(name: str, value: np.ndarray) -> Any:
        floats = np.reshape([balls.as_float(each) for each in value.flat], value.shape)
        return (
            {"array": floats.tolist()}
            if value.ndim
            else int(floats)
            if name in formal.wholes
            else float(floats)
        )

    return {name: plain(name, each) for name, each in stated.items()}


def _scorer(profile: Profile) -> FormulaScorer:
    assert isinstance(profile.scorer, FormulaScorer)
    return profile.scorer


def _prover(profile: Profile) -> Prover:
    assert isinstance(profile.round_off, Prover)
    return profile.round_off


def _decimal(value: float, digits: int) -> Node:
    size = number(f"{abs(value):.{digits}g}")
    return negative(size) if value < 0 else size
