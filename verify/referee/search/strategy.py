"""The strategy for a claim on a region: search it, repair it if it breaks, and conclude."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.design import design_of
from verify.claims.domains import Scatter
from verify.claims.regions import first_probe, region_of
from verify.claims.series import requests_of, sampled
from verify.claims.settings import StatedSettings
from verify.referee.budget import Budget, Proposal, Terms
from verify.referee.finding import as_found
from verify.referee.judge import IDENTICAL, SHARED_DRAWS, UNMEASURED, judge
from verify.referee.loop import Strategy, sample
from verify.referee.search.bounded.candidates import SHARE, Candidate
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.simplifying import ROUNDING, simplified
from verify.referee.search.counterexamples import counterexample_in, example_in, made_ordinary
from verify.referee.search.deciding import decide_region
from verify.referee.search.decision import Decision
from verify.referee.search.evidence import details_of, reasons_of, remarks_of
from verify.referee.search.formal import concluded
from verify.referee.search.outwards.exploring import explore
from verify.referee.search.outwards.growth import TestedRay
from verify.referee.search.outwards.mapping import ratio_map
from verify.referee.search.outwards.rises import rise_of
from verify.referee.search.repairs.repair import Repair, find_repair
from verify.referee.search.repairs.true_rate import (
    is_exact_rate,
    is_in_open_variables,
    proposal_for,
    tightness_of,
)
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.running.cells import ModelError
from verify.running.samples import Samples
from verify.verdicts.result import Reason, Result, because
from verify.verdicts.sequential import SURE_TRIALS

WORST_POINTS = 3  # that are measured again on fresh draws, since the worst of many is partly luck


def search(claim: Claim, samples: Samples, budget: Budget, seed: int) -> Strategy[Conclusion]:
    known = yield from _constants(claim, samples)
    plain = replace(claim, known=known, doubt=None, remarks=())
    profile = Profile(plain, samples, budget, np.random.default_rng(seed))
    if claim.bound.is_sought:
        return (yield from _found(claim, profile))
    decision = yield from decide_region(profile, with_map=True)
    if not claim.formal:
        return (yield from _concluded(claim, profile, decision))
    has_rays = claim.bound.is_rate and profile.known
    return (
        yield from concluded(
            profile, decision, (yield from _concluded(claim, profile, decision)) if has_rays else None
        )
    )


def _found(claim: Claim, profile: Profile) -> Strategy[Conclusion]:
    rays = yield from explore(profile)
    proposal = yield from proposal_for(profile, rays, 2 * SHARE)
    is_confirmed, decision = False, Decision(Verdict.INCONCLUSIVE, rays)
    if proposal and proposal.is_sure:
        is_confirmed, profile, decision = yield from is_exact_rate(profile, proposal.with_constants)
    result = as_found(proposal, is_confirmed, claim, tuple(filter(None, [decision.doubt]))).adding(
        *remarks_of(profile, Decision(decision.verdict, []))
    )
    shown = yield from _shown(profile, decision, None)
    return Conclusion(shown.check, result, proposal=proposal)


def _tightness(profile: Profile, decision: Decision) -> Strategy[tuple[dict[str, str], list[Reason]]]:
    """Return the details and the reasons on how tight a rate is that holds."""
    word, ray = tightness_of(profile, decision)
    if not ray:
        return {"tightness": word}, [because("search.tight")] * (word == "tight")
    ray = replace(ray, positions=tuple(profile.witness(each).position for each in ray.landmarks))
    rise, details = rise_of(profile, ray), {"tightness": word}
    reasons = [
        because(
            "search.loose",
            direction=ray.direction,
            factor=math.exp(min(-rise.value, 700)),
            doublings=rise.doublings,
        )
    ]
    budget = profile.budget
    if is_in_open_variables(profile) and budget.left > budget.spent:
        proposal = yield from proposal_for(profile, decision.rays, SHARE)
        if proposal and proposal.is_sure and (yield from is_exact_rate(profile, proposal.with_constants))[0]:
            details["fitted"] = proposal.text
            reasons.append(because("fit.sharper", rate=proposal.text, is_fresh=profile.sampling.can_draw))
    return details, reasons


def _concluded(claim: Claim, profile: Profile, decision: Decision) -> Strategy[Conclusion]:
    if decision.verdict == Verdict.HOLDS and claim.doubt:
        decision = replace(decision, verdict=Verdict.INCONCLUSIVE)
    is_violated = decision.verdict == Verdict.VIOLATED
    if is_violated:
        decision = yield from made_ordinary(profile, decision)
    witness = decision.growth.witness if is_violated else None
    worst = yield from _worst(profile, decision)
    drawn = ratio_map(profile, witness.ray if witness else None, worst.position if worst else None)
    details = details_of(profile, decision, witness, worst)
    details |= {"example": example_in(profile, decision)} if is_violated else {}
    shown = yield from _shown(profile, decision, witness)
    reasons = [
        *reasons_of(profile, decision, witness, worst, details),
        *filter(None, [claim.doubt]),
        *claim.remarks,
    ]
    said = {each.code for each in reasons}
    reasons += [each for each in shown.result.reasons if each.code in {IDENTICAL, SHARED_DRAWS} - said]
    remarks = list(remarks_of(profile, decision))
    repair, why = (yield from _repair(profile, decision)) if is_violated else (Repair(), [])
    if decision.verdict == Verdict.HOLDS and claim.bound.is_rate and not claim.formal:
        tightness, why = yield from _tightness(profile, decision)
        details |= tightness
    result = Result(
        decision.verdict,
        (*reasons, *why, *remarks),
        details={**(shown.result.details if witness or not claim.bound.is_rate else {}), **details},
        assumptions=shown.result.assumptions,
    ).with_details(
        repair=repair.bound,
        repair_when=repair.when,
        repair_region=repair.region,
        **{"repair_fixed": _fixed(profile)} if repair.region else {},
    )
    # The assumptions are assessed on the diagonal, which says nothing of a counterexample, or else on the instances.
    if shown.result.verdict == Verdict.OUT_OF_SCOPE and (not is_violated or profile.region.unknowns):
        result = result.with_verdict_of(
            Result(Verdict.OUT_OF_SCOPE, (shown.result.reasons[0], *result.reasons))
        )
    confirmed = True if is_violated and claim.sampling.can_draw and not claim.is_for_every_run else None
    counterexample = (
        counterexample_in(profile, decision, details["example"])
        if result.verdict == Verdict.VIOLATED
        else None
    )
    return Conclusion(shown.check, result, confirmed, map=drawn, counterexample=counterexample)


def _constants(claim: Claim, samples: Samples) -> Strategy[dict[str, float]]:
    """Measure the model's pooled constants once, along the region's diagonal, unless they may depend on an instance."""
    probe = first_probe(claim)
    names = sorted({*probe.bound.pooled, *(probe.condition.pooled if probe.condition else ())})
    if not names or region_of(claim).unknowns:
        return {}
    design = design_of(replace(claim, domain=region_of(claim).diagonal()))
    sources = {name: claim.model.quantity(name).pooled for name in names}
    series = {name: sampled(design, source(design.points)) for name, source in sources.items() if source}
    yield from sample(requests_of(series.values()))
    return {name: float(f"{each.table(samples).mean(axis=1).max():.4g}") for name, each in series.items()}


def _repair(profile: Profile, decision: Decision) -> Strategy[tuple[Repair, list[Reason]]]:
    """Return the repair of a violated bound, and what to say of it. The verdict stands either way."""
    try:
        repair = yield from find_repair(profile, decision)
    except Exception as error:
        is_users_code = hasattr(error, "__notes__") or isinstance(error, ModelError)
        if not is_users_code and not isinstance(error, (InputError, *UNMEASURED)):
            raise
        return Repair(), [because("repair.failed", in_model=is_users_code)]
    if isinstance(repair, Reason):
        return Repair(), [repair]
    return repair, [
        because(
            "repair.held",
            stated=profile.claim.bound.formula,
            bound=repair.bound,
            when=repair.when,
            region=repair.region,
            fixed=_fixed(profile),
            is_fresh=profile.sampling.can_draw,
        )
    ]


def _fixed(profile: Profile) -> dict[str, float]:
    """Return the model's stated numbers that the search never moved."""
    settings = profile.claim.settings
    if not isinstance(settings, StatedSettings) or not profile.witnesses:
        return {}
    first, *others = (settings.at(each.position)[1] for each in profile.witnesses.values())
    varied = {each.name for each in (*profile.region.variables, *profile.region.unknowns)}
    stated = (name for name, each in settings.entries.items() if each.place and name not in varied)
    return {
        name: first[name]
        for name in stated
        if isinstance(first.get(name), Real)
        and not isinstance(first[name], bool)
        and all(each[name] == first[name] for each in others)
    }


def _worst(profile: Profile, decision: Decision) -> Strategy[Candidate | None]:
    """Return the candidate with the worst ratio anywhere, scored on fresh draws."""
    chosen = [decision.worst] if decision.worst else []
    is_named = decision.worst and (profile.claim.exact or profile.region.unknowns)
    for each in () if is_named else profile.candidates():
        if len(chosen) < WORST_POINTS and (yield from profile.vet(each)):
            chosen.append(each if chosen else (yield from simplified(profile, each)))
    trials = profile.sampling.trials
    if profile.sampling.may_add_trials:
        trials = SURE_TRIALS if profile.scorer.can_afford(chosen, SURE_TRIALS) else 2 * profile.first_trials
    scored = yield from profile.scorer.score(
        chosen, trials, 0 if profile.claim.is_for_every_run else profile.fresh
    )
    values = {each: each.score.value for each in scored if each.score}
    return max(values, key=lambda each: values[each] + ROUNDING * (each is scored[0]), default=None)


def _shown(profile: Profile, decision: Decision, witness: TestedRay | None) -> Strategy[Conclusion]:
    """Return the test to draw. Unless a ray breaks the bound, the model's assumptions are assessed on the diagonal."""
    claim = profile.claim
    if witness and claim.bound.is_rate:
        return witness.conclusion
    rays = sorted(
        decision.growth.tested, key=lambda each: (not each.is_open, -profile.score(each.ray.points[-1]))
    )
    if shown := decision.tested or next((each.conclusion for each in rays), None):
        if not claim.assumptions:
            return shown
        assumed_on = None if profile.region.unknowns else profile.region.diagonal()
        assumed = replace(shown.check.claim, assumptions=claim.assumptions, assumed_on=assumed_on)
        check = check_of(assumed, shown.check.design.size)
        yield [Proposal(check.requests, Terms.FREE)]
        return Conclusion(check, judge(check, profile.samples))
    position = next((each.position for each in profile.witnesses.values()), profile.region.first)
    alone = replace(
        claim, domain=Scatter([position]), statement=replace(claim.bound, key="at_most"), assumptions=()
    )
    yield from sample((check := check_of(alone)).requests)
    return Conclusion(check, Result(Verdict.INCONCLUSIVE))
