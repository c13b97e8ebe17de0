"""Judge a claim at the witnesses that a search has chosen, on draws that played no part in choosing them."""

from collections.abc import Sequence
from dataclasses import replace

from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.domains import Scatter, Sweep
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate
from verify.referee.search.bounded.profile import Profile
from verify.referee.sequential import Conclusion, sequential_test
from verify.verdicts.sequential import FIRST_TRIALS, LEAST_TRIALS, SampleSize


def alone_on(profile: Profile, domain: Sweep | Scatter) -> Claim:
    """Return the claim at some positions of the region, without its condition and its assumptions."""
    sampling = replace(profile.sampling, chooses_trials=False)
    shows_noise = sampling.can_draw and profile.scorer.has_seen_noise
    return replace(
        profile.claim, domain=domain, sampling=sampling, when=None, assumptions=(), shows_noise=shows_noise
    )


def as_rate_on(profile: Profile, sweep: Sweep) -> Claim:
    bound = profile.claim.bound.as_rate()
    if profile.stages.searched & set(sweep.listed):  # no reference curve can follow a witness that moves
        bound = replace(bound, predict_to=0)
    return replace(alone_on(profile, sweep), statement=bound)


def judge_at(
    profile: Profile, claim: Claim, witnesses: Sequence[Candidate], share: float = SHARE
) -> Strategy[Conclusion]:
    """Test the claim. A further look may cost this share of what is left of the budget."""
    trials, scorer = profile.sampling.trials, profile.scorer
    if profile.sampling.may_add_trials:
        trials = LEAST_TRIALS if scorer.can_afford(witnesses, LEAST_TRIALS, SHARE / 2) else FIRST_TRIALS
        trials = max(trials, *(scorer.probe(each).trials for each in witnesses))
    first = SampleSize(trials, stream=profile.fresh)
    if claim.is_for_every_run:  # the very run that broke it is enough
        first = SampleSize(max([trials, *(each.score.trials for each in witnesses if each.score)]))
    check_of(claim, first)  # which refuses a sweep that cannot be judged, before anything is sampled
    return (yield from sequential_test(claim, profile.samples, first, share * profile.budget.left))
