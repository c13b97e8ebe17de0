"""The verdict on an inequality: by a test of every candidate that may be over the bound, and by where rays head."""

from dataclasses import replace

from verify.claims.domains import Scatter
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate
from verify.referee.search.bounded.heading import is_heading_over, is_rising
from verify.referee.search.bounded.maximising import GAIN
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.scores import Exclusion
from verify.referee.search.bounded.simplifying import simplified
from verify.referee.search.decision import Decision
from verify.referee.search.formal import by_proof
from verify.referee.search.outwards.climbing import climb, try_first_values
from verify.referee.search.outwards.exploring import MOST_POINTS, explore
from verify.referee.search.outwards.growth import RayTests, find_growth
from verify.referee.search.outwards.judging import alone_on, judge_at
from verify.referee.search.outwards.mapping import fill_plane
from verify.referee.search.outwards.rays import Ray
from verify.referee.search.outwards.rises import is_new_term_leading
from verify.referee.search.tails import doubt_on_tails
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.verdicts.sequential import BATCHED_TRIALS

FEWEST_SUSPECTS, MOST_SUSPECTS = 5, 32  # candidates at which it is judged
RESERVE, NOISY_RESERVE = 0.1, 0.3  # of the budget, for simplifying and judging


def decide_inequality(profile: Profile, with_map: bool) -> Strategy[Decision]:
    growth = RayTests()
    with profile.budget.reserving(RESERVE if profile.claim.exact else NOISY_RESERVE):
        rays = yield from explore(profile)
        skipped = yield from try_first_values(profile)
        yield from profile.deepen(profile.known, 0.9, most=2)
        is_broken = profile.claim.formal and any(each.rank > 0 for each in profile.known.values())
        if profile.known and not (profile.maximiser.has_stopped or is_broken):
            growth = yield from find_growth(profile, rays, only_clear=profile.score(profile.ranked()[0]) <= 0)
            for start in dict.fromkeys([*profile.ranked()[:1], profile.region.start]):
                yield from climb(profile, start)
        if with_map and not profile.claim.formal:
            yield from fill_plane(profile, growth.witness.ray if growth.witness else None)
    untested = 0
    if profile.claim.formal:
        decision = replace((yield from by_proof(profile)), rays=rays, growth=growth)
    else:
        suspects, untested = yield from _suspects(profile)
        if not suspects:
            return Decision(Verdict.INCONCLUSIVE, rays, growth)
        tested, worst = yield from _tested(profile, suspects)
        decision = Decision(tested.result.verdict, rays, growth, tested, worst)
    if decision.verdict != Verdict.HOLDS:
        return decision
    if skipped:
        at = profile.witness(skipped[0]).position
        return decision.in_doubt("search.excluded", cause=Exclusion.SKIPPED, count=len(skipped), at=at)
    if untested:
        return decision.in_doubt("search.many_suspects", count=untested)
    if growth.witness:
        return decision.in_doubt("search.grows", **growth.witness.facts)
    for ray in rays:
        if (yield from _is_heading_over(profile, ray)):
            return decision.in_doubt("search.heading_over", at=profile.witness(ray.points[-1]).position)
    if profile.claim.tail and (doubt := (yield from doubt_on_tails(profile, profile.claim.tail))):
        return decision.in_doubt(doubt.code, **doubt.facts)
    return decision


def _suspects(profile: Profile) -> Strategy[tuple[list[Candidate], int]]:
    """Return the candidates to test, the worst first, and how many more are within their noise of the bound.

    If those are many, narrow that noise. Where the worst is surely over the bound, a few are enough.
    """
    if profile.maximiser.has_stopped and (found := profile.maximiser.counterexample):
        return found.stage.kept[:1], 0
    yield from _look_closer_where_cheap(profile)
    trials = profile.first_trials
    while True:
        near = [
            each for each in profile.candidates(1 if profile.region.unknowns else None) if each.may_be_over
        ]
        most = FEWEST_SUSPECTS if near and near[0].is_surely_over else MOST_SUSPECTS
        trials *= 4
        can_narrow = profile.sampling.may_add_trials and profile.scorer.can_afford(near, trials)
        if len(near) <= MOST_SUSPECTS or most == FEWEST_SUSPECTS or not can_narrow:
            break
        yield from profile.rescore(near, trials)
    suspects: list[Candidate] = []
    while near and len(suspects) < most:
        if (yield from profile.vet(each := near.pop(0))):
            suspects.append(each)
    ranked = profile.candidates(1)
    # One with noise shows that trials which agree elsewhere are no fault of the model's.
    noisy = [each for each in ranked if each.has_spread][:1]
    others = [each for each in ranked if not each.may_be_over][: max(0, FEWEST_SUSPECTS - len(suspects))]
    return list(dict.fromkeys([*suspects, *others, *noisy])), len(near)


def _look_closer_where_cheap(profile: Profile) -> Strategy[None]:
    """Give a batched model's cheap candidates many more trials, which a test beside costly ones could not."""
    for trials in (BATCHED_TRIALS // 16, BATCHED_TRIALS) if profile.scorer.is_batched else ():
        near = [each for each in profile.candidates() if each.may_be_over]
        cheap = [each for each in near if profile.scorer.can_afford([each], trials, SHARE / len(near))]
        yield from profile.rescore(cheap, trials)


def _tested(profile: Profile, suspects: list[Candidate]) -> Strategy[tuple[Conclusion, Candidate]]:
    """Simplify the first, and judge all. Where noise undoes the simple form of an instance, judge it as it was."""
    for worst in dict.fromkeys([(yield from simplified(profile, suspects[0])), suspects[0]]):
        chosen = [worst, *suspects[1:]]
        scatter = Scatter(
            [each.position for each in chosen], range(1, len(chosen) + 1), "setting, worst first"
        )
        tested = yield from judge_at(profile, alone_on(profile, scatter), chosen, 1)
        if tested.result.verdict == Verdict.VIOLATED or not profile.maximiser.has_stopped:
            break
    if (
        tested.result.verdict == Verdict.VIOLATED and not profile.claim.exact
    ):  # fresh draws may single out another
        named = tested.result.reasons[0].facts["at"]
        worst = next(each for each in chosen if each.position == named)
    return tested, worst


def _is_heading_over(profile: Profile, ray: Ray) -> Strategy[bool]:
    """Return whether the ratio still rises at the ray's end, towards a limit over the bound.

    As for a rate, a rise under the worst ratio does not count if one of the bound's terms taking over explains it.
    Nor does it where ascents end at ever other distances from a case of equality.
    Where the maximiser ran out of time the profile may only seem to level off, so it is judged without those too.
    """
    points = [each for each in dict.fromkeys((ray.points[0], *ray.landmarks)) if each in profile.known]
    if ray.is_cut or not profile.sampling.can_draw or len(points) < 2:
        return False
    before, last = (profile.known[each] for each in points[-2:])
    if not (profile.region.unknowns or is_rising(before, last)):
        return False
    yield from profile.sharpen(profile.contenders(points[-3:]))
    points = [each for each in points if each in profile.known]
    is_beneath = profile.known[points[-1]].high < profile.known[profile.ranked()[0]].rank
    is_rough = profile.claim.formal and profile.witness(points[-1]).stage.has_runs
    is_level = is_rough and last.value <= profile.score(points[0]) + GAIN
    if is_level or (is_beneath and (is_rough or is_new_term_leading(profile, *ray.landmarks[1:]))):
        return False
    even = ray.thinned(MOST_POINTS).points
    if not last.has_spread and profile.seconds(even[-5:]) <= profile.budget.left / 2:
        yield from profile.measure(even[-5:])
        points = [each for each in even if each in profile.known]
    scores = [(ray.doublings(points[0], each), profile.known[each]) for each in points]
    sure = max((i for i, each in enumerate(points, 1) if profile.witness(each).stage.is_settled), default=0)
    return any(is_heading_over(profile.claim, scores[:count]) for count in range(sure, len(points) + 1))
