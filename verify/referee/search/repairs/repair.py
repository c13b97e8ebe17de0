"""A repair: the edit of a broken bound with the least slack, among those that then hold in a search of their own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np
import sympy

from verify.formulas.formula import Formula
from verify.formulas.printing import as_text
from verify.referee.loop import Strategy
from verify.referee.proposals import growing, term_text
from verify.referee.search.bounded.candidates import SHARE
from verify.referee.search.bounded.profile import Ends, Profile
from verify.referee.search.deciding import decide_region
from verify.referee.search.decision import Decision
from verify.referee.search.outwards.rays import Ray
from verify.referee.search.outwards.rises import rise_of
from verify.referee.search.repairs.slack import measure_stretches, ranked_edits
from verify.referee.search.repairs.true_rate import is_in_open_variables, proposal_for
from verify.results.verdict import Verdict
from verify.verdicts.fitting import is_dominated, leading_of
from verify.verdicts.intervals import Array
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.result import Reason, because

ATTEMPTS = 4
SURE_ATTEMPTS = 2  # that are made whatever is left of the budget
ROOM = 1.25  # that an inequality's new constant leaves for noise
ROUNDING = 1.05  # the same for exact values, since it is rounded to two digits


class Repair(NamedTuple):
    """Another bound, or else a condition to add, and the `region` in which it held."""

    bound: str | None = None
    when: str | None = None
    region: Ends | None = None


def find_repair(profile: Profile, decision: Decision) -> Strategy[Repair | Reason]:
    """Return a repair, or why there is none. What each failed attempt has measured informs the next."""
    claim = profile.claim
    if claim.bound.function or not (claim.may_be_repaired and claim.bound.formula.is_scalar):
        return because("repair.none", why="form")
    if not profile.known[profile.ranked()[0]].has_ratio:
        return because("repair.none", why="sign")
    if profile.maximiser.has_stopped or (
        profile.region.unknowns and profile.budget.left < profile.budget.spent
    ):
        return because(
            "repair.none", why="instances"
        )  # a weaker search than the first would pass a false repair
    if not decision.growth.witness:  # a larger constant mends an inequality only if its ratio does not grow
        if not decision.growth.is_bounded:
            return because("repair.none", why="undecided")
        return (yield from _with_constant(profile, claim.bound.formula))
    rays, broken = decision.to_limits, [decision.growth.witness.ray]
    tried: list[str] = []
    fitted = yield from _by_fit(profile, rays)
    for attempt in range(ATTEMPTS):
        if attempt >= SURE_ATTEMPTS and not profile.budget.left:
            return because("repair.none", why="budget")
        if not (text := fitted or (yield from _best_edit(profile, rays, broken, tried))):
            break
        tried.append(text)
        fitted, again = None, _with_bound(profile, text, as_rate=True)
        outcome = yield from decide_region(again)
        if outcome.verdict == Verdict.HOLDS:
            return (
                Repair(text, region=again.ends)
                if claim.bound.is_rate
                else (yield from _with_constant(profile, Formula(text)))
            )
        if outcome.growth.untested:  # a looser edit would pass only because the budget is spent
            return because("repair.none", why="budget")
        rays += [ray for ray in outcome.to_limits if ray not in rays]
        broken += [outcome.growth.witness.ray] if outcome.growth.witness else []
    for when in islice(_conditions(profile, rays), 1):
        again = profile.amended(claim.bound, when)
        if (yield from decide_region(again)).verdict == Verdict.HOLDS:
            return Repair(when=when, region=again.ends)
    return because("repair.none", why="tried")


def _best_edit(
    profile: Profile, rays: list[Ray], broken: list[Ray], tried: list[str]
) -> Strategy[str | None]:
    """Return the edit with the least slack, or the next if that is sharper, since the looser would hold in any case."""
    edits = ranked_edits(profile, (yield from measure_stretches(profile, rays, broken)))
    best = list(islice((each for each in edits if each not in tried), 2))
    return (best[-1] if _is_sharper(profile, best[-1], best[0]) else best[0]) if best else None


def _by_fit(profile: Profile, rays: list[Ray]) -> Strategy[str | None]:
    """Return the bound with the terms of the true rate that it lacks. One that outgrows a term takes its place."""
    if (terms := _power_terms(profile, rays)) is None:
        return None
    own, axes = np.array(list(terms.values())), profile.region.axes
    if len(leading_of(own)) < len(own):  # a lesser term may lack a factor too, which no fit can see
        return None
    proposal = yield from proposal_for(profile, rays, SHARE)
    if not proposal or not proposal.is_sure or profile.side < 0:
        return proposal.text if proposal and proposal.is_sure else None
    kept = dict(terms)
    added = []
    for new in (each for each in proposal.terms if not is_dominated(each, own)):
        outgrown = [part for part, each in kept.items() if is_dominated(each, new[None])]
        factor = outgrown[0].as_independent(*(sympy.Symbol(axis.name) for axis in axes))[0] if outgrown else 1
        kept = {part: each for part, each in kept.items() if part not in outgrown}
        added.append(factor * Formula(term_text(new, axes)).expression)
    return as_text(sympy.Add(*kept, *added)) if added else None


def _power_terms(profile: Profile, rays: list[Ray]) -> dict[sympy.Expr, Array] | None:
    """Return the bound's terms with their powers, as a fit has them; None unless it is a sum of such terms."""
    on_rays = (point for ray in rays[:1] for point in ray.points if profile.is_inside(point))
    points = list(dict.fromkeys([*profile.witnesses, *on_rays]))
    if not is_in_open_variables(profile) or len(points) < 3 * len(profile.region.axes) + 2:
        return None
    symbols = [profile.scorer.symbols(profile.witness(each)) for each in points]
    features = np.log(np.hstack(growing(profile.region.axes, np.array(points, float))))
    features, terms = np.column_stack([np.ones(len(features)), features]), {}
    for part in sympy.Add.make_args(profile.claim.bound.formula.expression):
        formula = Formula.of(part)
        with np.errstate(all="ignore"):
            logs = np.log([formula.by_trial(each).mean() for each in symbols])
        terms[part] = np.linalg.lstsq(features, np.nan_to_num(logs))[0].round(6)
        if not np.abs(features @ terms[part] - logs).max() < 1e-3:
            return None
    return terms


def _is_sharper(profile: Profile, bound: str, other: str) -> bool:
    """Return whether it is the stronger claim at every point that was measured, by more than a log.

    A search could pass one that lacks only a log on a term that seldom leads.
    """
    if "log(" in other:
        return False
    symbols = map(profile.scorer.symbols, profile.witnesses.values())
    pairs = ([Formula(text).by_trial(each).mean() for text in (bound, other)] for each in symbols)
    return all(profile.side * (ours - theirs) <= 0 for ours, theirs in pairs)


def _with_bound(profile: Profile, text: str, *, as_rate: bool = False) -> Profile:
    bound = replace(profile.claim.bound, formula=Formula(text))
    return profile.amended(bound.as_rate() if as_rate else bound)


def _with_constant(profile: Profile, bound: Formula) -> Strategy[Repair | Reason]:
    """Return an inequality's bound with the constant that its worst point needs, if it then holds."""
    first = _with_bound(profile, bound.text)
    yield from first.measure(profile.known)
    room, verdict = ROUNDING if profile.claim.exact else ROOM, Verdict.VIOLATED
    for _ in range(2):  # the new search may find a worse point
        needed = max(max(score.value, score.high) for each in first.candidates() if (score := each.score))
        if abs(needed) > 700:
            break
        constant = float(f"{(room * math.exp(needed)) ** profile.side:.2g}")
        text = as_text(Formula(f"{constant!r} * ({bound.text})").expression)
        again = _with_bound(profile, text)
        if (verdict := (yield from decide_region(again)).verdict) == Verdict.HOLDS:
            return (
                because("repair.none", why="empty")
                if _says_nothing(profile, again)
                else Repair(text, region=again.ends)
            )
        yield from first.measure(again.known)
    return because("repair.none", why="unsettled" if verdict == Verdict.INCONCLUSIVE else "tried")


def _says_nothing(profile: Profile, repaired: Profile) -> bool:
    """Return whether a bound on a probability has been raised to 1 or more, somewhere that it was under 1."""
    rows = (
        profile.scorer.probe(each, each.score.trials).measured.rows(profile.samples)[0]
        for each in profile.witnesses.values()
        if each.score
    )
    both = profile.known.keys() & repaired.known.keys()
    is_raised = any(profile.known[each].bound < 1 <= repaired.known[each].bound for each in both)
    return is_raised and profile.side > 0 and all(len(row) > 1 and np.isin(row, (0, 1)).all() for row in rows)


def _conditions(profile: Profile, rays: list[Ray]) -> Iterator[str]:
    """Yield conditions that cut off every rising ray, by letting one variable go no further than another."""
    rises = {ray: rise_of(profile, ray) for ray in rays}
    rising = [ray for ray, rise in rises.items() if rise.value > 3 * rise.error + TOLERANCE * rise.doublings]
    for i, j in permutations(range(len(profile.region.axes)), 2):
        if rising and all(ray.speeds[i] > ray.speeds[j] for ray in rising):
            a, b = profile.region.axes[i], profile.region.axes[j]
            limit = Formula(f"{a.start!r} * ({b.name} / {b.start!r})^{a.sign * b.sign}")
            yield f"{a.name} {'<=' if a.sign > 0 else '>='} {limit}"
