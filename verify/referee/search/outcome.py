"""From a search to the record that is stored: its verdict in words, its repair and its map."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.estimate import plus_minus
from verify.checks.check import Check, Evidence
from verify.checks.curves import Drawing
from verify.checks.inequality import Inequality
from verify.checks.rate import BigO
from verify.checks.search import Search, Spot
from verify.checks.series import needs_of
from verify.formulas.names import display_name
from verify.referee import judge
from verify.referee.identical import IDENTICAL
from verify.referee.mending import MEASURED
from verify.referee.search.envelope import ranked
from verify.referee.search.mapping import ratio_map
from verify.referee.search.repair import Repair, find_repair
from verify.referee.search.rounds import Finding, run_rounds
from verify.referee.search.terrain import Gap, Purse, Terrain
from verify.referee.search.witness import Look, Witness
from verify.results.counterexamples import shareable_study
from verify.results.records import CheckRecord, Details
from verify.results.verdict import Status, Verdict
from verify.running.measurements import Measurements
from verify.running.runner import Runner
from verify.verdicts.judgement import Judgement


def run_search(claim: str, search: Search, runner: Runner, data: Measurements, purse: Purse) -> CheckRecord:
    runner.measure(needs_of(search.pooled), data, "Searching")
    constants = {
        name: float(series.samples(data).mean(axis=1).max()) for name, series in search.pooled.items()
    }
    terrain = Terrain(replace(search, constants=constants), runner, data, purse)
    finding = run_rounds(terrain)
    if not terrain.can_draw and Gap.DIVERGED in terrain.gaps.values():  # as in a table with one swept column
        blown = min(spot for spot, gap in terrain.gaps.items() if gap == Gap.DIVERGED)
        finding = Finding(Verdict.DIVERGED, finding.envelope, doubt=f"It blew up at {search.place(blown)}.")
    repair, no_repair = _repair(terrain, finding)
    verdict, look = _verdict(terrain, finding), finding.look or _at_the_start(terrain)
    worst = _worst(terrain, finding)
    details = look.ruling.evidence.details.model_dump(exclude_unset=True)
    details |= _details(terrain, finding, repair, worst)
    if not finding.witness:  # the slopes of an envelope are not those of the claim
        details |= dict.fromkeys(("tightness", "exponent", "interval", "bound_exponent")) | {
            "local_slopes": ()
        }
    remarks = [*_remarks(terrain, finding, repair), *no_repair]
    evidence = replace(look.ruling.evidence, details=Details.model_validate(details | {"remarks": remarks}))
    reason = _reason(terrain, finding, verdict, worst)
    judgement = Judgement(verdict, " ".join([reason, *(each for each in remarks if each not in reason)]))
    shown = search.shown
    drawing = replace(look.check.drawing, panel=shown["panel"], label="")
    check = replace(
        look.check, drawing=drawing, case=shown["case"], expected=shown["expected"], because=shown["because"]
    )
    ruling = judge.Ruling(judgement, evidence, look.ruling.assumptions)
    confirmed = True if verdict == Verdict.VIOLATED and terrain.can_draw else None
    record = judge.record(claim, check, look.data, ruling, confirmed, None)
    ratios = ratio_map(terrain, finding, worst)
    return record.model_copy(update={"map": ratios}) if ratios else record


def _repair(terrain: Terrain, finding: Finding) -> tuple[Repair | None, list[str]]:
    """Return the repair of a violated bound, or a remark on what stopped it. The verdict stands either way."""
    if finding.verdict != Verdict.VIOLATED:
        return None, []
    try:
        return find_repair(terrain, finding), []
    except Exception as error:
        is_users_code = hasattr(error, "__notes__")
        if not is_users_code and not isinstance(error, (InputError, *judge.UNMEASURED)):
            raise
        cause = "the model raised an error" if is_users_code else "a repaired bound could not be worked out"
        return None, [f"No repair is offered, since {cause}."]


def _at_the_start(terrain: Terrain) -> Look:
    """Something to draw, where too little could be measured to judge."""
    search = terrain.search
    spot = next(iter(terrain.readings or terrain.gaps), (0,) * len(search.axes))
    path = search.through([spot], [1], "setting", terrain.first_trials(spot))
    probe = search.probe(path)
    drawing = Drawing(measured=probe.measured, y_label=search.shown["y_label"])
    statement = BigO(bound=probe.bound) if search.is_rate else Inequality(bound=probe.bound)
    terrain.runner.measure(needs_of(drawing), terrain.draws(), "Searching")
    nothing = Judgement(Verdict.INCONCLUSIVE, "")
    return Look(
        Check(case={}, drawing=drawing, statement=statement),
        judge.Ruling(nothing, Evidence(nothing), []),
        terrain.draws(),
    )


def _verdict(terrain: Terrain, finding: Finding) -> Verdict:
    gaps = set(terrain.gaps.values())
    if finding.verdict == Verdict.OUT_OF_SCOPE and not finding.look and Gap.DIVERGED in gaps:
        return Verdict.DIVERGED
    if finding.verdict == Verdict.DIVERGED:
        return finding.verdict
    is_open = finding.verdict == Verdict.HOLDS or not finding.look
    return (
        Verdict.INCONCLUSIVE
        if is_open and (terrain.search.doubt or gaps & {Gap.FAILED, Gap.UNDEFINED})
        else finding.verdict
    )


def _worst(terrain: Terrain, finding: Finding) -> Spot | None:
    """On the fresh draws that were judged."""
    if finding.witness or not finding.look:
        return finding.spots[-1] if finding.spots else None
    measured = finding.look.check.drawing.measured
    probe, data = terrain.search.probe(measured.path), finding.look.data.with_gaps()
    curve = next(each for each in finding.look.check.drawing.plot(data).curves if each.role == "measured")
    values = np.array(curve.y, float)
    if not terrain.search.is_rate:
        bound = probe.bound.at_means(data)
        values = (values - bound) / np.where(bound == 0, 1, np.abs(bound))
    return finding.spots[int(np.argmax(np.nan_to_num(terrain.search.side * values, nan=-np.inf)))]


def _region(terrain: Terrain, reach: Spot) -> dict[str, tuple[float, float]]:
    """The ends of what was measured."""
    spots = np.array(ranked(terrain, reach) or [(0,) * len(reach)])
    ends = zip(terrain.search.axes, spots.min(axis=0).tolist(), spots.max(axis=0).tolist(), strict=True)
    return {axis.name: (axis.value(first), axis.value(last)) for axis, first, last in ends}


def _details(terrain: Terrain, finding: Finding, repair: Repair | None, worst: Spot | None) -> dict[str, Any]:
    search, witness = terrain.search, finding.witness
    details: dict[str, Any] = {
        "path": witness.trail.exponents if witness else None,
        "repair": repair.bound if repair else None,
        "repair_when": repair.when if repair else None,
        "region": _region(terrain, finding.envelope.reach),
        "worst": search.values(worst) if worst else None,
        "rising": [each.trail.exponents for each in finding.rising if each.is_rising],
    }
    if witness:
        trail = witness.trail
        return details | {
            "breaks": trail.words(),
            "slope": witness.slope,
            **_study(trail.as_study()),
            "constant": None,
        }
    if worst and finding.verdict == Verdict.VIOLATED:
        values, name = search.values(worst), search.axes[0].name
        details |= _study(search.as_sweep(values, name, [values[name]]))
    return details


def _study(text: str) -> dict[str, str]:
    return {"study": shareable_study(text), "local_study": text}


def _reason(terrain: Terrain, finding: Finding, verdict: Verdict, worst: Spot | None) -> str:
    search, look, witness = terrain.search, finding.look, finding.witness
    if witness:
        slope = f"log-log slope {witness.slope:+.2f} ± {witness.half:.2f}"
        if search.is_rate:
            return f"It breaks {witness.trail.words()} ({slope})."
        excess = witness.look.ruling.judgement.reason
        return f"It breaks {witness.trail.words()} ({slope} at the path's end). {excess}"
    if not look:
        return finding.doubt or "No setting in the region could be measured."
    ends = _region(terrain, finding.envelope.reach).items()
    region = ", ".join(f"{display_name(name)} from {first:.6g} to {last:.6g}" for name, (first, last) in ends)
    region += f", where {search.when}" if search.when else ""
    covered = f"The search tried {len(terrain.readings):,} settings, with {region}."
    details = look.ruling.evidence.details
    if not search.is_rate or look.verdict in (Verdict.OUT_OF_SCOPE, Verdict.DIVERGED):
        return " ".join(filter(None, (look.ruling.judgement.reason, finding.doubt, covered)))
    if finding.verdict == Verdict.HOLDS and worst and details.constant is not None:
        constant = plus_minus(details.constant, details.constant_stderr)
        serves = (
            "One constant serves"
            if verdict == Verdict.HOLDS
            else "Where it could be judged, one constant serves"
        )
        return f"{serves}: {constant}, which is needed at {search.place(worst)}. {covered}"
    if finding.doubt or details.exponent is None:
        return f"{finding.doubt or look.ruling.judgement.reason} {covered}"
    grows = "rises as the region widens, but no path was shown to break the bound"
    does = grows if look.verdict == Verdict.VIOLATED else "may or may not grow as the region widens"
    return f"The worst ratio {does} (log-log slope {search.side * details.exponent:+.2f}). {covered}"


def _remarks(terrain: Terrain, finding: Finding, repair: Repair | None) -> list[str]:
    remarks = list(filter(None, (terrain.search.doubt, terrain.search.note)))
    if finding.look and IDENTICAL in finding.look.ruling.evidence.details.remarks:
        remarks.append(IDENTICAL)
    closed = [display_name(axis.name) for axis in terrain.search.axes if not axis.sign]
    if closed and terrain.search.is_rate and not terrain.can_draw:
        remarks.append(
            f"Growth in {', '.join(closed)} was not tested, since the table has too few values of it."
        )
    if repair:
        change = f"the bound {repair.bound}" if repair.bound else f"the added condition {repair.when}"
        where = "in a new search on fresh draws" if terrain.can_draw else "on the same table"
        remarks.append(f"Repair: with {change} it held {where}. {MEASURED}")
    rising = {each.trail.words(): each for each in finding.rising if each.is_rising}.values()
    remarks += [
        _rising_words(terrain, finding, each) for each in sorted(rising, key=lambda each: -each.slope)[:2]
    ]
    by_cause = defaultdict(list)
    for spot, gap in sorted(terrain.gaps.items()):
        by_cause[gap].append(spot)
    for gap, spots in by_cause.items():
        remarks.append(
            f"Left out: settings that {gap} ({len(spots)}), such as {terrain.search.place(spots[0])}."
        )
    return remarks


def _rising_words(terrain: Terrain, finding: Finding, witness: Witness) -> str:
    trail, ruling = witness.trail, witness.look.ruling
    words = f"The ratio still rises {trail.words()} (log-log slope {witness.slope:+.2f} ± {witness.half:.2f})"
    if ruling.judgement.verdict == Verdict.OUT_OF_SCOPE:
        broken = "; ".join(row.name for row in ruling.assumptions if row.status == Status.NOT_MET)
        return f"{words}, but that path breaks an assumption: {broken}."
    is_constant = finding.verdict == Verdict.HOLDS and terrain.search.is_rate
    scores = {spot: reading.score for spot, reading in terrain.readings.items()}
    needed = scores[finding.envelope.worst[-1]] if is_constant else 0
    if (room := needed - scores.get(trail.spots[-1], needed)) <= 0:
        return f"{words}, but may level off." if finding.verdict != Verdict.HOLDS else f"{words}."
    lead = terrain.search.axes[trail.lead]
    passing = trail.x[-1] * math.exp(lead.sign * min(room / witness.slope, 100))
    what = "the constant" if is_constant else "the bound"
    return f"{words}. Unless it levels off, it passes {what} near {display_name(lead.name)} = {passing:.2g}."
