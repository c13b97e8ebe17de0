"""The strategy for a rate that is not given: fit one, and offer it only if it then holds from both sides."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import Check, check_of
from verify.claims.claim import Claim
from verify.claims.domains import Axis, Sweep
from verify.formulas.formula import Formula
from verify.referee.budget import Proposal
from verify.referee.judge import UNMEASURED, judge
from verify.referee.loop import Strategy, sample
from verify.referee.proposals import RateProposal
from verify.referee.sequential import Conclusion, sequential_test
from verify.results.verdict import Verdict
from verify.running.samples import Samples
from verify.verdicts.intervals import per_row, standard_errors
from verify.verdicts.result import Reason, Result, because
from verify.verdicts.sequential import SURE_TRIALS, SampleSize

FRESH = 2  # the stream of draws on which a sweep's proposal is judged
MOST_FITTED = 200  # points of a dense log
LONGER = (16, 8, 4, 2)  # further points of an open sweep, as many as can be afforded
SECONDS = 5.0  # that they may cost


def as_found(
    proposal: RateProposal | None, is_confirmed: bool, claim: Claim, otherwise: tuple[Reason, ...] = ()
) -> Result:
    """Return the result of seeking a rate. `otherwise` says what the test of one that is not confirmed found."""
    if not proposal:
        return Result(Verdict.INCONCLUSIVE, (because("fit.too_little"),))
    ranges = {
        axis.name: (float(ends.min()), float(ends.max()))[:: axis.sign]
        for axis, ends in zip(proposal.axes, proposal.points.T, strict=True)
    }
    fitted = because("fit.terms", terms=proposal.described, ranges=ranges)
    if is_confirmed and not claim.doubt:
        found = because("fit.found", rate=proposal.text, is_fresh=claim.sampling.can_draw)
        details = {"fitted": proposal.text, "fitted_terms": proposal.described, "region": ranges}
        return Result(Verdict.HOLDS, (found, fitted, *claim.remarks), details=details)
    doubts = (
        [because("fit.unconfirmed", rate=proposal.text), *otherwise]
        if proposal.is_sure
        else proposal.doubts()
    )
    reasons = (*doubts, *[fitted] * proposal.fit.is_good, *filter(None, [claim.doubt]), *claim.remarks)
    return Result(Verdict.INCONCLUSIVE, reasons, details={"region": ranges})


def find_on_sweep(claim: Claim, samples: Samples) -> Strategy[Conclusion]:
    yield from sample((check := check_of(claim)).requests)
    if larger := _larger(claim):
        offers = [Proposal(each.requests, cap=SECONDS) for each in larger]
        granted = yield offers
        check = next((each for each, offer in zip(larger, offers, strict=True) if offer is granted), check)
    try:
        proposal = _proposal(check, samples)
    except UNMEASURED:
        return Conclusion(check, judge(check, samples))
    if not proposal or not proposal.is_sure:
        return Conclusion(check, as_found(proposal, False, claim), proposal=proposal)
    stated = replace(claim.bound, key="exact_rate", formula=Formula(proposal.with_constants), is_sought=False)
    size = check.design.size._replace(stream=FRESH * claim.sampling.can_draw)
    tested = yield from sequential_test(replace(claim, statement=stated), samples, size)
    result = as_found(proposal, tested.result.verdict == Verdict.HOLDS, claim, tested.result.reasons)
    return Conclusion(tested.check, result, proposal=proposal)


def _larger(claim: Claim) -> list[Check]:
    """Return the sweep with more trials and, if it is open, more points; the largest first."""
    assert isinstance(claim.domain, Sweep)
    sampling, found = claim.sampling, []
    trials = max(sampling.trials, SURE_TRIALS * sampling.may_add_trials)
    for extensions in (*(LONGER if claim.domain.is_open and sampling.may_extend else ()), 0):
        with suppress(InputError):
            found.append(check_of(claim, SampleSize(trials, extensions)))
    return found if sampling.can_draw else []


def _proposal(check: Check, samples: Samples) -> RateProposal | None:
    design, rows = check.design, check.bounded_rows(samples)
    means, errors = per_row(np.mean, rows), standard_errors(rows)
    kept = np.unique(
        np.searchsorted(design.x, np.geomspace(design.x[0], design.x[-1], MOST_FITTED)).clip(
            0, len(means) - 1
        )
    )
    name = next(
        (name for name, each in design.numbers.items() if np.array_equal(np.ravel(each), design.x)),
        design.variable,
    )
    name = design.variable if design.variable in design.numbers else name
    axis = Axis(name, -1, design.x[-1]) if design.to_zero else Axis(name, 1, design.x[0])
    with np.errstate(all="ignore"):
        return RateProposal.of([axis], design.x[kept], means[kept], (errors / np.abs(means))[kept])
