"""One search, round by round, until it is decided or its budget is spent."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

from verify.claims.claim import Claim
from verify.claims.domains import Index, Scatter
from verify.referee.budget import Terms
from verify.referee.loop import Strategy
from verify.referee.search.envelope import Envelope, blocked_axes, find_envelope, first_reach, ranked, widened
from verify.referee.search.objective import NO_RATIO, Exclusion, Objective, OverBudgetError
from verify.referee.search.witness import RISE, Witness, find_witness, rising_beneath
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.verdicts.result import Reason, because
from verify.verdicts.scale import MIN_SIZES

ROUNDS = 4
NEAR = 8  # an inequality does not hold while a path would pass it within this factor beyond the edge
FEWEST_SUSPECTS, MOST_SUSPECTS = 5, 32  # points at which an inequality is judged


@dataclass(frozen=True)
class Round:
    """What a round found. It `tested` the `points`: the witness's, the envelope's, or the worst of all.

    rising: for a bound that holds, the paths beneath its constant; otherwise those that were tried in vain.
    doubt: why it does not hold, though its test does.
    """

    verdict: Verdict
    envelope: Envelope
    tested: Conclusion | None = None
    points: list[Index] = field(default_factory=list)
    witness: Witness | None = None
    rising: list[Witness] = field(default_factory=list)
    doubt: Reason | None = None

    def in_doubt(self, code: str, **facts: object) -> "Round":
        return replace(self, verdict=Verdict.INCONCLUSIVE, doubt=because(code, **facts))


def run_rounds(objective: Objective, reach: Index | None = None) -> Strategy[Round]:
    """Search the region, and again with a longer reach, and then with more trials at each point."""
    region, reach = objective.region, reach or first_reach(objective)
    found = yield from _round(objective, reach)
    objective.terms = Terms.OPTIONAL
    for count in range(1, ROUNDS if objective.can_draw else 1):
        if found.verdict != Verdict.INCONCLUSIVE:
            break
        known = objective.known
        if objective.claim.sampling.may_add_trials and (count % 2 == 0 or not region.open):
            objective.look_harder()
        elif region.open:
            reach = widened(region.axes, reach)
        try:
            found = yield from _round(objective, reach)
        except OverBudgetError:
            objective.known = known | objective.known
            break
    return found


def _round(objective: Objective, reach: Index) -> Strategy[Round]:
    envelope = yield from find_envelope(objective, reach)
    if not envelope.worst:
        return Round(Verdict.OUT_OF_SCOPE, envelope)
    witness, in_vain = yield from find_witness(objective, envelope)
    if witness:
        return _broken_by(witness, envelope)
    is_rate = objective.claim.bound.is_rate
    found = yield from (_of_a_rate if is_rate else _of_an_inequality)(objective, envelope)
    if found.verdict != Verdict.HOLDS:
        return replace(found, rising=in_vain)
    if blocked := (yield from blocked_axes(objective, envelope)):
        return (yield from _before_the_block(objective, found, blocked))
    with suppress(OverBudgetError):
        found = replace(found, rising=(yield from rising_beneath(objective, envelope)))
    from_start = (each for each in found.rising if each.is_from_the_start)
    is_near = (-objective.score(each.ray.points[-1]) < each.slope * math.log(NEAR) for each in from_start)
    return found.in_doubt("search.about_to_pass") if not is_rate and any(is_near) else found


def _broken_by(witness: Witness, envelope: Envelope) -> Round:
    return Round(Verdict.VIOLATED, envelope, witness.tested, list(witness.ray.points), witness)


def _before_the_block(objective: Objective, found: Round, blocked: list[int]) -> Strategy[Round]:
    """Look for a violation in the part of the region that can be measured. The claim cannot hold."""
    worst = found.envelope.worst[-1]
    reach = tuple(worst[i] if i in blocked else end for i, end in enumerate(found.envelope.reach))
    if min(worst[i] for i in blocked) >= MIN_SIZES - 1:
        envelope = yield from find_envelope(objective, reach)
        if witness := (yield from find_witness(objective, envelope))[0]:
            return _broken_by(witness, envelope)
    return found.in_doubt("search.blocked", at=objective.region.position(worst))


def _of_a_rate(objective: Objective, envelope: Envelope) -> Strategy[Round]:
    """Test the envelope. One that grows does not yet break the bound: that takes a path."""
    if len(envelope.worst) < MIN_SIZES:
        return Round(Verdict.INCONCLUSIVE, envelope).in_doubt("search.too_little")
    tested = yield from _test_envelope(objective, envelope)
    verdict = tested.result.verdict
    found = Round(
        Verdict.INCONCLUSIVE if verdict == Verdict.VIOLATED else verdict, envelope, tested, envelope.worst
    )
    is_bounded = verdict == Verdict.HOLDS and _is_cut_off(objective, envelope.reach)
    return found.in_doubt("search.bounded") if is_bounded else found


def _is_cut_off(objective: Objective, reach: Index) -> bool:
    """Return whether a measured condition keeps every variable from the edge of the search."""
    is_at_edge = (point[i] >= reach[i] for point in objective.known for i in objective.region.open)
    return Exclusion.OUTSIDE in objective.excluded.values() and not any(is_at_edge)


def _of_an_inequality(objective: Objective, envelope: Envelope) -> Strategy[Round]:
    """Test it at every point that may be over the bound, and at the worst few in any case."""
    scores = objective.known
    known = sorted(ranked(objective, envelope.reach), key=lambda point: -scores[point].high)
    suspects = sum(scores[point].high > 0 for point in known)
    chosen = {*known[: min(max(suspects, FEWEST_SUSPECTS), MOST_SUSPECTS)], envelope.worst[-1]}
    points = sorted(chosen, key=lambda point: (-scores[point].value, point))
    scatter = objective.region.scatter(points, range(1, len(points) + 1), "setting, worst first")
    tested = yield from objective.test(at_points(objective, scatter), points)
    found = Round(tested.result.verdict, envelope, tested, points)
    if found.verdict != Verdict.HOLDS:
        return found
    if suspects > MOST_SUSPECTS and not objective.claim.exact:
        return found.in_doubt("search.many_suspects", count=suspects)
    inner, outer = map(objective.score, (envelope.worst[0], envelope.worst[-1]))
    if outer < -NO_RATIO / 2 and len(envelope.worst) > 1:  # there is no ratio, so the gap itself is followed
        before, last = (math.sinh(objective.score(point) + NO_RATIO) for point in envelope.worst[-2:])
        if last + math.log2(NEAR) * (last - before) > 0:
            return found.in_doubt("search.gap_closing")
    may_grow = len(envelope.worst) >= MIN_SIZES and -NO_RATIO / 2 < inner < outer - RISE
    if may_grow and (yield from _test_envelope(objective, envelope)).result.verdict == Verdict.VIOLATED:
        doublings = -outer / (outer - inner) * math.log2(envelope.scales[-1] / envelope.scales[0])
        return found.in_doubt("search.keeps_rising", doublings=max(1, math.ceil(doublings)))
    return found


def at_points(objective: Objective, scatter: Scatter) -> Claim:
    """Return the claim at points that meet its condition, with the model's assumptions on the region's diagonal."""
    diagonal = objective.region.diagonal() if objective.claim.assumptions else None
    return replace(objective.claim, domain=scatter, when=None, assumed_on=diagonal)


def _test_envelope(objective: Objective, envelope: Envelope) -> Strategy[Conclusion]:
    scatter = objective.region.scatter(envelope.worst, envelope.scales, "scale of the box")
    return (yield from objective.test(replace(at_points(objective, scatter), of_ratio=True), envelope.worst))
