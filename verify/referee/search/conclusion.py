"""The strategy for a claim on a region: search it, repair it if it breaks, and conclude."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.design import design_of
from verify.claims.domains import Index, Sweep
from verify.claims.regions import first_probe, region_of
from verify.claims.series import requests_of, sampled
from verify.referee.budget import Budget
from verify.referee.judge import IDENTICAL, UNMEASURED
from verify.referee.loop import Strategy, sample
from verify.referee.search.envelope import ranked
from verify.referee.search.mapping import ratio_grid
from verify.referee.search.objective import Exclusion, Objective
from verify.referee.search.repair import Repair, find_repair
from verify.referee.search.rounds import Round, run_rounds
from verify.referee.search.witness import Witness
from verify.referee.sequential import Conclusion
from verify.results.verdict import Status, Verdict
from verify.running.samples import Samples
from verify.verdicts.intervals import per_row
from verify.verdicts.quantiles import pseudo_values, share_below
from verify.verdicts.result import Reason, Result, because


def search(claim: Claim, samples: Samples, budget: Budget, seed: int) -> Strategy[Conclusion]:
    known = yield from _constants(claim, samples)
    objective = Objective(replace(claim, known=known, doubt=None, remarks=()), samples, budget, seed)
    found = yield from run_rounds(objective)
    blown = [point for point, cause in objective.excluded.items() if cause == Exclusion.DIVERGED]
    if blown and not objective.can_draw:  # as in a table with one swept column
        found = Round(
            Verdict.DIVERGED,
            found.envelope,
            doubt=because("diverged", at=objective.region.position(min(blown))),
        )
    repair, no_repair = yield from _repair(objective, found)
    tested = found.tested or (yield from _at_the_start(objective))
    verdict, worst = _verdict(claim, objective, found), _worst(objective, found)
    details = {**tested.result.details, **_details(objective, found, repair, worst)}
    reasons = [*_reasons(objective, found, verdict, worst), *filter(None, [claim.doubt]), *claim.remarks]
    if IDENTICAL in tested.result.codes and because(IDENTICAL) not in reasons:
        reasons.append(because(IDENTICAL))
    reasons += [*_remarks(objective, found, repair), *no_repair]
    return Conclusion(
        tested.check,
        Result(verdict, tuple(reasons), details=details, assumptions=tested.result.assumptions),
        confirmed=True if verdict == Verdict.VIOLATED and objective.can_draw else None,
        grid=(yield from ratio_grid(objective, found, worst)),
        counterexample=_counterexample(objective, found, worst),
    )


def _constants(claim: Claim, samples: Samples) -> Strategy[dict[str, float]]:
    """Measure the model's pooled constants once, along the region's diagonal."""
    probe = first_probe(claim)
    if not (names := sorted({*probe.bound.pooled, *(probe.condition.pooled if probe.condition else ())})):
        return {}
    design = design_of(replace(claim, domain=region_of(claim).diagonal()))
    sources = {name: claim.model.quantity(name).pooled for name in names}
    series = {name: sampled(design, source(design.points)) for name, source in sources.items() if source}
    yield from sample(requests_of(series.values()))
    return {name: float(each.table(samples).mean(axis=1).max()) for name, each in series.items()}


def _repair(objective: Objective, found: Round) -> Strategy[tuple[Repair | None, list[Reason]]]:
    """Return the repair of a violated bound, or the reason why it has none. The verdict stands either way."""
    if found.verdict != Verdict.VIOLATED:
        return None, []
    try:
        return (yield from find_repair(objective, found)), []
    except Exception as error:
        is_users_code = hasattr(error, "__notes__")
        if not is_users_code and not isinstance(error, (InputError, *UNMEASURED)):
            raise
        return None, [because("repair.failed", in_model=is_users_code)]


def _at_the_start(objective: Objective) -> Strategy[Conclusion]:
    """Return something to draw, where too little could be measured to judge."""
    point = next(iter(objective.known or objective.excluded), objective.region.start)
    claim = objective.claim
    inequality = replace(claim.bound, key="at_most")
    check = check_of(
        replace(claim, domain=objective.region.scatter([point]), statement=inequality, assumptions=())
    )
    yield from sample(check.requests)
    return Conclusion(check, Result(Verdict.INCONCLUSIVE))


def _verdict(claim: Claim, objective: Objective, found: Round) -> Verdict:
    causes = set(objective.excluded.values())
    if found.verdict == Verdict.DIVERGED:
        return found.verdict
    if found.verdict == Verdict.OUT_OF_SCOPE and not found.tested and Exclusion.DIVERGED in causes:
        return Verdict.DIVERGED
    is_open = found.verdict == Verdict.HOLDS or not found.tested
    has_doubt = claim.doubt or causes & {Exclusion.FAILED, Exclusion.UNDEFINED}
    return Verdict.INCONCLUSIVE if is_open and has_doubt else found.verdict


def _worst(objective: Objective, found: Round) -> Index | None:
    """Return the worst of the points that were tested, on those fresh draws."""
    if found.witness or not found.tested:
        return found.points[-1] if found.points else None
    check, samples = found.tested.check, objective.samples.with_gaps()
    rows = check.measured.rows(samples)
    if check.probability is not None:
        rows = list(map(pseudo_values, rows, share_below(check.probability, objective.side)))
    bound = check.bound.at_means(samples)
    excess = (per_row(np.mean, rows) - bound) / np.where(bound == 0, 1, np.abs(bound))
    return found.points[int(np.argmax(np.nan_to_num(objective.side * excess, nan=-np.inf)))]


def _covered(objective: Objective, reach: Index) -> dict[str, tuple[float, float]]:
    """Return the ends of what was measured."""
    points = np.array(ranked(objective, reach) or [(0,) * len(reach)])
    ends = zip(objective.region.axes, points.min(axis=0).tolist(), points.max(axis=0).tolist(), strict=True)
    return {axis.name: (axis.value(first), axis.value(last)) for axis, first, last in ends}


def _details(
    objective: Objective, found: Round, repair: Repair | None, worst: Index | None
) -> dict[str, Any]:
    details: dict[str, Any] = {
        "path": found.witness.ray.exponents if found.witness else None,
        "repair": repair.bound if repair else None,
        "repair_when": repair.when if repair else None,
        "region": _covered(objective, found.envelope.reach),
        "worst": objective.region.position(worst) if worst else None,
        "rising": [each.ray.exponents for each in found.rising if each.is_rising],
    }
    if found.witness:
        return details | {"slope": found.witness.slope, "constant": None}
    # The slopes of an envelope are not those of the claim.
    return (
        details
        | dict.fromkeys(("tightness", "exponent", "interval", "bound_exponent"))
        | {"local_slopes": ()}
    )


def _counterexample(objective: Objective, found: Round, worst: Index | None) -> Sweep | None:
    if found.witness:
        return found.witness.ray.straight.sweep
    if worst and found.verdict == Verdict.VIOLATED:
        return Sweep(variable=objective.region.axes[0].name, positions=(objective.region.position(worst),))
    return None


def _reasons(objective: Objective, found: Round, verdict: Verdict, worst: Index | None) -> list[Reason]:
    claim, tested, witness = objective.claim, found.tested, found.witness
    doubt = [found.doubt] if found.doubt else []
    if witness:
        slope = {"slope": witness.slope, "half": witness.half, "is_at_end": not claim.bound.is_rate}
        breaks = because("search.breaks", direction=witness.ray.direction, **slope)
        return [breaks] if claim.bound.is_rate else [breaks, *witness.tested.result.reasons]
    if not tested:
        return doubt or [because("search.nothing")]
    region = _covered(objective, found.envelope.reach)
    covered = because("search.covered", count=len(objective.known), region=region, when=claim.when)
    result, details = tested.result, tested.result.details
    if not claim.bound.is_rate or result.verdict in (Verdict.OUT_OF_SCOPE, Verdict.DIVERGED):
        return [*result.reasons, *doubt, covered]
    if found.verdict == Verdict.HOLDS and worst and math.isfinite(details["constant"]):
        facts = {"constant": details["constant"], "stderr": details["constant_stderr"]}
        at = objective.region.position(worst)
        return [because("search.constant", at=at, is_partial=verdict != Verdict.HOLDS, **facts), covered]
    if doubt or details.get("exponent") is None:
        return [*(doubt or result.reasons), covered]
    code = "search.no_path" if result.verdict == Verdict.VIOLATED else "search.noisy"
    return [because(code, slope=objective.side * details["exponent"]), covered]


def _remarks(objective: Objective, found: Round, repair: Repair | None) -> Iterator[Reason]:
    closed = [axis.name for axis in objective.region.axes if not axis.sign]
    if closed and objective.claim.bound.is_rate and not objective.can_draw:
        yield because("search.few_values", names=closed)
    if repair:
        yield because("repair.held", bound=repair.bound, when=repair.when, is_fresh=objective.can_draw)
    rising = {repr(each.ray.direction): each for each in found.rising if each.is_rising}.values()
    yield from (
        _still_rising(objective, found, each) for each in sorted(rising, key=lambda each: -each.slope)[:2]
    )
    by_cause = defaultdict(list)
    for point, cause in sorted(objective.excluded.items()):
        by_cause[cause].append(point)
    for cause, points in by_cause.items():
        yield because(
            "search.excluded", cause=cause, count=len(points), at=objective.region.position(points[0])
        )


def _still_rising(objective: Objective, found: Round, witness: Witness) -> Reason:
    ray, result = witness.ray, witness.tested.result
    facts = {"direction": ray.direction, "slope": witness.slope, "half": witness.half}
    if result.verdict == Verdict.OUT_OF_SCOPE:
        broken = [row.name for row in result.assumptions if row.status == Status.NOT_MET]
        return because("search.rising_outside", broken=broken, **facts)
    is_constant = found.verdict == Verdict.HOLDS and objective.claim.bound.is_rate
    needed = objective.score(found.envelope.worst[-1]) if is_constant else 0
    if (room := needed - objective.score(ray.points[-1])) <= 0 or math.isinf(room):
        return because("search.rising", may_level_off=found.verdict != Verdict.HOLDS, **facts)
    passing = ray.x[-1] * math.exp(objective.region.axes[ray.lead].sign * min(room / witness.slope, 100))
    return because("search.rising_to_pass", passing=passing, is_constant=is_constant, **facts)
