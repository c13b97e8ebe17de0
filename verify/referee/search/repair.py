"""A repair: the edit of a broken bound with the least slack, among those that then hold in a search of their own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations
from typing import NamedTuple

from verify.formulas.formula import Formula
from verify.formulas.printing import as_text
from verify.referee.loop import Strategy
from verify.referee.search.deciding import Decision, decide_region
from verify.referee.search.objective import Ends, Objective
from verify.referee.search.rays import Ray
from verify.referee.search.rises import rise_of
from verify.referee.search.slack import measure_stretches, ranked_edits
from verify.results.verdict import Verdict
from verify.verdicts.growth import TOLERANCE

ATTEMPTS = 4
SURE_ATTEMPTS = 2  # that are made whatever is left of the budget
ROOM = 1.25  # that an inequality's new constant leaves for noise
ROUNDING = 1.05  # the same for exact values, since it is rounded to two digits
FRESH = 3  # the stream of draws on which repairs are tested


class Repair(NamedTuple):
    """Another bound, or else a condition to add, and the `region` in which it held."""

    bound: str | None = None
    when: str | None = None
    region: Ends | None = None


def find_repair(objective: Objective, decision: Decision) -> Strategy[Repair | None]:
    """Try the best few edits, and then a condition. What each failed attempt has measured informs the next."""
    if objective.claim.bound.function or not objective.known[objective.ranked()[0]].has_ratio:
        return None
    if not decision.growth.witness:  # a larger constant mends an inequality only if its ratio does not grow
        is_bounded = decision.growth.is_bounded
        return (yield from _with_constant(objective, objective.claim.bound.formula)) if is_bounded else None
    rays, broken = _to_limits(decision), [decision.growth.witness.ray]
    tried: list[str] = []
    for attempt in range(ATTEMPTS):
        if attempt >= SURE_ATTEMPTS and not objective.budget.left:
            return None
        edits = ranked_edits(objective, (yield from measure_stretches(objective, rays, broken)))
        if not (text := next((each for each in edits if each not in tried), None)):
            break
        tried.append(text)
        again = _changed(objective, bound=text, as_rate=True)
        outcome = yield from decide_region(again)
        if outcome.verdict == Verdict.HOLDS:
            return (
                Repair(text, region=again.ends)
                if objective.claim.bound.is_rate
                else (yield from _with_constant(objective, Formula(text)))
            )
        if outcome.growth.untested:  # a looser edit would pass only because the budget is spent
            return None
        rays += [ray for ray in _to_limits(outcome) if ray not in rays]
        broken += [outcome.growth.witness.ray] if outcome.growth.witness else []
    for when in islice(_conditions(objective, rays), 1):
        again = _changed(objective, when=when)
        if (yield from decide_region(again)).verdict == Verdict.HOLDS:
            return Repair(when=when, region=again.ends)
    return None


def _to_limits(decision: Decision) -> list[Ray]:
    return [ray for ray in decision.rays if not ray.is_cut and ray.lead is not None]


def _changed(
    objective: Objective, bound: str | None = None, when: str | None = None, as_rate: bool = False
) -> Objective:
    """Return the objective of an amended claim. It explores on the same draws, and is tested on fresh ones."""
    claim = objective.claim
    statement = replace(claim.bound, formula=Formula(bound)) if bound else claim.bound
    if as_rate:
        statement = statement.as_rate()
    if when:
        claim = replace(
            claim, when=Formula(f"({claim.when.text}) and {when}" if claim.when else when, is_test=True)
        )
    return Objective(
        replace(claim, statement=statement), objective.samples, objective.budget, FRESH, objective.limit
    )


def _with_constant(objective: Objective, bound: Formula) -> Strategy[Repair | None]:
    """Return an inequality's bound with the constant that its worst point needs, if it then holds."""
    first = _changed(objective, bound=bound.text)
    yield from first.measure(objective.known)
    room = ROUNDING if objective.claim.exact else ROOM
    for _ in range(2):  # the new search may find a worse point
        needed = max(score.high for score in first.known.values())
        if abs(needed) > 700:
            return None
        constant = float(f"{(room * math.exp(needed)) ** objective.side:.2g}")
        text = as_text(Formula(f"{constant!r} * ({bound.text})").expression)
        again = _changed(objective, bound=text)
        if (yield from decide_region(again)).verdict == Verdict.HOLDS:
            return Repair(text, region=again.ends)
        yield from first.measure(again.known)
    return None


def _conditions(objective: Objective, rays: list[Ray]) -> Iterator[str]:
    """Yield conditions that cut off every rising ray, by letting one variable go no further than another."""
    rises = {ray: rise_of(objective, ray) for ray in rays}
    rising = [ray for ray, rise in rises.items() if rise.value > 3 * rise.error + TOLERANCE * rise.doublings]
    for i, j in permutations(objective.region.open, 2):
        if rising and all(ray.speeds[i] > ray.speeds[j] for ray in rising):
            a, b = objective.region.axes[i], objective.region.axes[j]
            limit = Formula(f"{a.start!r} * ({b.name} / {b.start!r})^{a.sign * b.sign}")
            yield f"{a.name} {'<=' if a.sign > 0 else '>='} {limit}"
