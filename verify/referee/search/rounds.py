"""One search, round by round, until it is decided or its budget is spent."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

from verify.checks.check import Check
from verify.checks.curves import Drawing
from verify.checks.evaluated import Evaluated
from verify.checks.rate import BigO
from verify.checks.search import Ratio, Spot
from verify.formulas.formula import Formula
from verify.referee.search.envelope import Envelope, blocked_axes, find_envelope, first_reach, ranked, widened
from verify.referee.search.terrain import NO_RATIO, Gap, OverBudgetError, Terrain
from verify.referee.search.witness import (
    RISE,
    Look,
    Witness,
    find_witness,
    look_until_decided,
    rising_beneath,
)
from verify.results.verdict import Verdict
from verify.verdicts.quantiles import share_below
from verify.verdicts.scale import MIN_SIZES

ROUNDS = 4
NEAR = 8  # an inequality does not hold while a path would pass it within this factor beyond the edge
FEWEST_SUSPECTS, MOST_SUSPECTS = 5, 32  # spots at which an inequality is judged


@dataclass(frozen=True)
class Finding:
    """What a round found. Its `look` is at the `spots`: the witness's, the envelope's, or the worst of all.

    rising: for a bound that holds, the paths beneath its constant; otherwise those that were tried in vain.
    doubt: why it does not hold, though its look does.
    """

    verdict: Verdict
    envelope: Envelope
    look: Look | None = None
    spots: list[Spot] = field(default_factory=list)
    witness: Witness | None = None
    rising: list[Witness] = field(default_factory=list)
    doubt: str = ""


def run_rounds(terrain: Terrain, reach: Spot | None = None) -> Finding:
    """Go again with a longer reach, and then with more trials at each spot."""
    search, reach = terrain.search, reach or first_reach(terrain)
    finding = _round(terrain, reach)
    terrain.purse.may_overdraw = False
    for count in range(1, ROUNDS if terrain.can_draw else 1):
        if finding.verdict != Verdict.INCONCLUSIVE:
            break
        known = terrain.readings
        if search.start.may_add_trials and (count % 2 == 0 or not search.open):
            terrain.look_harder()
        elif search.open:
            reach = widened(search.axes, reach)
        try:
            finding = _round(terrain, reach)
        except OverBudgetError:
            terrain.readings = known | terrain.readings
            break
    return finding


def _round(terrain: Terrain, reach: Spot) -> Finding:
    envelope = find_envelope(terrain, reach)
    if not envelope.worst:
        return Finding(Verdict.OUT_OF_SCOPE, envelope)
    witness, in_vain = find_witness(terrain, envelope)
    if witness:
        return _broken_by(witness, envelope)
    finding = (
        _of_a_rate(terrain, envelope) if terrain.search.is_rate else _of_an_inequality(terrain, envelope)
    )
    if finding.verdict != Verdict.HOLDS:
        return replace(finding, rising=in_vain)
    if blocked := blocked_axes(terrain, envelope):
        return _before_the_block(terrain, finding, blocked)
    with suppress(OverBudgetError):
        finding = replace(finding, rising=rising_beneath(terrain, envelope))
    from_start = (each for each in finding.rising if each.is_from_the_start)
    is_near = (-terrain.score(each.trail.spots[-1]) < each.slope * math.log(NEAR) for each in from_start)
    if not terrain.search.is_rate and any(is_near):
        return replace(finding, verdict=Verdict.INCONCLUSIVE, doubt="But a path is about to pass the bound.")
    return finding


def _broken_by(witness: Witness, envelope: Envelope) -> Finding:
    return Finding(Verdict.VIOLATED, envelope, witness.look, list(witness.trail.spots), witness)


def _before_the_block(terrain: Terrain, finding: Finding, blocked: list[int]) -> Finding:
    """It cannot hold. It may yet be violated, in the part of the region that can be measured."""
    worst = finding.envelope.worst[-1]
    reach = tuple(worst[i] if i in blocked else end for i, end in enumerate(finding.envelope.reach))
    if min(worst[i] for i in blocked) >= MIN_SIZES - 1:
        envelope = find_envelope(terrain, reach)
        if witness := find_witness(terrain, envelope)[0]:
            return _broken_by(witness, envelope)
    doubt = (
        f"The ratio is at its worst at {terrain.search.place(worst)}, and nothing could be measured beyond."
    )
    return replace(finding, verdict=Verdict.INCONCLUSIVE, doubt=doubt)


def _of_a_rate(terrain: Terrain, envelope: Envelope) -> Finding:
    """An envelope that grows does not yet break the bound: that takes a path."""
    if len(envelope.worst) < MIN_SIZES:
        return Finding(Verdict.INCONCLUSIVE, envelope, doubt="Too little of the region could be measured.")
    look = _look_at_envelope(terrain, envelope)
    if look.verdict == Verdict.HOLDS and _is_cut_off(terrain, envelope.reach):
        doubt = (
            "The condition is false wherever a variable is far out, and on a bounded region any rate holds."
        )
        return Finding(Verdict.INCONCLUSIVE, envelope, look, envelope.worst, doubt=doubt)
    verdict = Verdict.INCONCLUSIVE if look.verdict == Verdict.VIOLATED else look.verdict
    return Finding(verdict, envelope, look, envelope.worst)


def _is_cut_off(terrain: Terrain, reach: Spot) -> bool:
    """Return whether a measured condition keeps every variable from the edge of the search."""
    is_at_edge = (spot[i] >= reach[i] for spot in terrain.readings for i in terrain.search.open)
    return Gap.OUTSIDE in terrain.gaps.values() and not any(is_at_edge)


def _of_an_inequality(terrain: Terrain, envelope: Envelope) -> Finding:
    """Judge it at every spot that may be over the bound, and at the worst few in any case."""
    search, readings = terrain.search, terrain.readings
    known = sorted(ranked(terrain, envelope.reach), key=lambda spot: -readings[spot].high)
    suspects = sum(readings[spot].high > 0 for spot in known)
    chosen = {*known[: min(max(suspects, FEWEST_SUSPECTS), MOST_SUSPECTS)], envelope.worst[-1]}
    spots = sorted(chosen, key=lambda spot: (-readings[spot].score, spot))
    ranks, along = range(1, len(spots) + 1), "setting, worst first"

    def build(trials: int) -> Check:
        check = search.check_on(search.through(spots, ranks, along, trials))
        return replace(check, drawing=replace(check.drawing, log_x=False), assumptions=search.assumptions)

    look = look_until_decided(terrain, build, spots)
    finding = Finding(look.verdict, envelope, look, spots)
    if look.verdict != Verdict.HOLDS:
        return finding
    if suspects > MOST_SUSPECTS and not search.is_exact:
        doubt = f"But {suspects} settings lie within their noise of the bound."
        return replace(finding, verdict=Verdict.INCONCLUSIVE, doubt=doubt)
    inner, outer = terrain.scores([envelope.worst[0], envelope.worst[-1]])
    if outer < -NO_RATIO / 2 and len(envelope.worst) > 1:  # there is no ratio, so the gap itself is followed
        before, last = (math.sinh(score + NO_RATIO) for score in terrain.scores(envelope.worst[-2:]))
        if last + math.log2(NEAR) * (last - before) > 0:
            return replace(
                finding, verdict=Verdict.INCONCLUSIVE, doubt="But the gap to the bound is still closing."
            )
    may_grow = len(envelope.worst) >= MIN_SIZES and -NO_RATIO / 2 < inner < outer - RISE
    if may_grow and _look_at_envelope(terrain, envelope).verdict == Verdict.VIOLATED:
        doublings = -outer / (outer - inner) * math.log2(envelope.scales[-1] / envelope.scales[0])
        further = max(1, math.ceil(doublings))
        doubt = f"But the worst ratio keeps rising, and at this pace passes 1 in {further} more doublings."
        return replace(finding, verdict=Verdict.INCONCLUSIVE, doubt=doubt)
    return finding


def _look_at_envelope(terrain: Terrain, envelope: Envelope) -> Look:
    search = terrain.search

    def build(trials: int) -> Check:
        path = search.through(envelope.worst, envelope.scales, "scale of the box", trials)
        probe = search.probe(path)
        shares = (
            share_below(probe.probability.at_means(terrain.data), search.side) if probe.probability else ()
        )
        drawing = Drawing(
            measured=Ratio(path, probe.measured, probe.bound),
            y_label="Worst ratio to the bound",
            quantile=tuple(shares),
        )
        one = Evaluated(path, Formula(1), {})
        statement = BigO(
            bound=one, sides=(search.side,), probability=probe.probability, exact=search.is_exact
        )
        return Check(
            case={},
            drawing=drawing,
            statement=statement,
            assumptions=search.assumptions,
            is_exact=search.is_exact,
        )

    return look_until_decided(terrain, build, envelope.worst)
