"""A repair: the edit of a broken bound with the least slack, among those that then hold in a search of their own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations
from typing import NamedTuple

from verify.formulas.formula import Formula
from verify.formulas.printing import as_text
from verify.referee.loop import Strategy
from verify.referee.search.deciding import decide_region
from verify.referee.search.decision import Decision
from verify.referee.search.profile import Ends, Profile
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


def find_repair(profile: Profile, decision: Decision) -> Strategy[Repair | None]:
    """Try the best few edits, and then a condition. What each failed attempt has measured informs the next."""
    if profile.claim.bound.function or not profile.known[profile.ranked()[0]].has_ratio:
        return None
    if not (profile.claim.may_be_repaired and profile.claim.bound.formula.is_scalar):
        return None
    if profile.maximiser.has_stopped or (
        profile.region.unknowns and profile.budget.left < profile.budget.spent
    ):
        return None  # a weaker search than the first would pass a false repair
    if not decision.growth.witness:  # a larger constant mends an inequality only if its ratio does not grow
        is_bounded = decision.growth.is_bounded
        return (yield from _with_constant(profile, profile.claim.bound.formula)) if is_bounded else None
    rays, broken = _to_limits(decision), [decision.growth.witness.ray]
    tried: list[str] = []
    for attempt in range(ATTEMPTS):
        if attempt >= SURE_ATTEMPTS and not profile.budget.left:
            return None
        edits = ranked_edits(profile, (yield from measure_stretches(profile, rays, broken)))
        if not (best := list(islice((each for each in edits if each not in tried), 2))):
            break
        # The looser would hold in any case, so it can wait.
        tried.append(text := best[-1] if _is_sharper(profile, best[-1], best[0]) else best[0])
        again = _changed(profile, bound=text, as_rate=True)
        outcome = yield from decide_region(again)
        if outcome.verdict == Verdict.HOLDS:
            return (
                Repair(text, region=again.ends)
                if profile.claim.bound.is_rate
                else (yield from _with_constant(profile, Formula(text)))
            )
        if outcome.growth.untested:  # a looser edit would pass only because the budget is spent
            return None
        rays += [ray for ray in _to_limits(outcome) if ray not in rays]
        broken += [outcome.growth.witness.ray] if outcome.growth.witness else []
    for when in islice(_conditions(profile, rays), 1):
        again = _changed(profile, when=when)
        if (yield from decide_region(again)).verdict == Verdict.HOLDS:
            return Repair(when=when, region=again.ends)
    return None


def _is_sharper(profile: Profile, bound: str, other: str) -> bool:
    """Return whether it is the stronger claim at every point that was measured."""
    symbols = map(profile.scorer.symbols, profile.witnesses.values())
    pairs = ([Formula(text).by_trial(each).mean() for text in (bound, other)] for each in symbols)
    return all(profile.side * (ours - theirs) <= 0 for ours, theirs in pairs)


def _to_limits(decision: Decision) -> list[Ray]:
    return [ray for ray in decision.rays if not ray.is_cut and ray.lead is not None]


def _changed(
    profile: Profile, bound: str | None = None, when: str | None = None, as_rate: bool = False
) -> Profile:
    """Return the profile of an amended claim. It explores on the same draws, and is tested on fresh ones."""
    claim = profile.claim
    statement = replace(claim.bound, formula=Formula(bound)) if bound else claim.bound
    if as_rate:
        statement = statement.as_rate()
    if when:
        claim = replace(
            claim, when=Formula(f"({claim.when.text}) and {when}" if claim.when else when, is_test=True)
        )
    amended = replace(
        claim, statement=statement, formal=claim.formal and replace(claim.formal, constant=None)
    )
    return Profile(
        amended, profile.samples, profile.budget, profile.rng, FRESH, profile.limit, earlier=profile
    )


def _with_constant(profile: Profile, bound: Formula) -> Strategy[Repair | None]:
    """Return an inequality's bound with the constant that its worst point needs, if it then holds."""
    first = _changed(profile, bound=bound.text)
    yield from first.measure(profile.known)
    room = ROUNDING if profile.claim.exact else ROOM
    for _ in range(2):  # the new search may find a worse point
        needed = max(max(score.value, score.high) for each in first.candidates() if (score := each.score))
        if abs(needed) > 700:
            return None
        constant = float(f"{(room * math.exp(needed)) ** profile.side:.2g}")
        text = as_text(Formula(f"{constant!r} * ({bound.text})").expression)
        again = _changed(profile, bound=text)
        if (yield from decide_region(again)).verdict == Verdict.HOLDS:
            return Repair(text, region=again.ends)
        yield from first.measure(again.known)
    return None


def _conditions(profile: Profile, rays: list[Ray]) -> Iterator[str]:
    """Yield conditions that cut off every rising ray, by letting one variable go no further than another."""
    rises = {ray: rise_of(profile, ray) for ray in rays}
    rising = [ray for ray, rise in rises.items() if rise.value > 3 * rise.error + TOLERANCE * rise.doublings]
    for i, j in permutations(range(len(profile.region.axes)), 2):
        if rising and all(ray.speeds[i] > ray.speeds[j] for ray in rising):
            a, b = profile.region.axes[i], profile.region.axes[j]
            limit = Formula(f"{a.start!r} * ({b.name} / {b.start!r})^{a.sign * b.sign}")
            yield f"{a.name} {'<=' if a.sign > 0 else '>='} {limit}"
