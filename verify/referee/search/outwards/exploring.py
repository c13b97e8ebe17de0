"""Explore a region: follow each ray as far as its trials can be afforded."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import filterfalse, product

import numpy as np

from verify.claims.domains import Coordinates
from verify.claims.regions import first_probe
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.scores import Exclusion, Score
from verify.referee.search.outwards.directions import FINE, directions, lattice
from verify.referee.search.outwards.edges import edge_rays, edge_starts
from verify.referee.search.outwards.rays import MOST_DOUBLINGS, Ray
from verify.running.columns import Cost
from verify.running.costs import LEAST_SECONDS
from verify.running.forecast import room_for_one_worker
from verify.running.sampler import PILOT_TRIALS
from verify.verdicts.sequential import BATCHED_TRIALS, LEAST_TRIALS

LEAST_POINTS = 5  # of a ray, which may cost more than the budget would allow
MOST_POINTS = 13  # of a ray, at which it is judged
FIRST_SECONDS = 0.2  # a trial at the first
TRIALS_IN_BUDGET = 300  # at the end of a ray, where the tests of a few rays spend most of the budget
INSTANCES_IN_BUDGET = 1000  # the same where instances are searched
EXPLORING_SHARE = 0.4  # of the budget, for the first trials at the rays' ends
MEMORY_SHARE = 0.125  # of the machine's, for one trial. Its forecast is rough, and other workers need theirs.
EXTREME = 1e40  # an exponential that is this large or small may overflow or be 0 at the next point
EDGES = (Exclusion.TOO_LARGE, Exclusion.OVERFLOW, Exclusion.ROUND_OFF)  # of the machine, and not of the claim
ROUNDED_OUT = 4  # fewer points in a row may leave a condition's edge only because sizes are whole


def explore(profile: Profile) -> Strategy[list[Ray]]:
    """Return the rays of the region, each cut to where it can be measured, and scored at its landmarks."""
    region = profile.region
    yield from _time(profile, [] if region.rows else [region.start])
    yield from profile.measure(
        region.rows_at or [region.start], share=SHARE / 4 if region.axes else 2 * SHARE
    )
    rays = list(dict.fromkeys(_rays(profile))) if region.axes and not profile.maximiser.has_stopped else []
    profile.limit = profile.limit or _limit(profile, len(rays))
    return (yield from follow(profile, rays))


def follow(profile: Profile, rays: list[Ray]) -> Strategy[list[Ray]]:
    rays = [inside for ray in rays if (inside := _inside(profile, ray)).points]
    if profile.sampling.can_draw:
        rays = yield from _affordable(profile, rays)
    landmarks = [point for ray in rays for point in (ray.points[0], *ray.landmarks)]
    is_cheap = profile.sampling.may_add_trials and profile.can_afford(landmarks, LEAST_TRIALS, 0.1)
    trials = LEAST_TRIALS if is_cheap else profile.first_trials
    # An instance is found from those at the sizes before it, so the way to it cannot be skipped.
    steps = [
        point
        for ray in rays
        if profile.region.unknowns and sum(ray.speeds) == 1
        for point in ray.thinned(MOST_POINTS).points
    ]
    yield from profile.measure([*landmarks, *steps], trials, EXPLORING_SHARE)
    if profile.maximiser.has_stopped:
        return []
    broken = [
        ray for ray in rays if not all(point in profile.known for point in (ray.points[0], *ray.landmarks))
    ]
    yield from profile.measure((point for ray in broken for point in ray.points), trials)
    return [each for ray in rays if (each := _measurable(profile, ray) if ray in broken else ray).points]


def finer_rays(profile: Profile, rays: list[Ray]) -> list[Ray]:
    """Return rays at speeds between those that were followed, if they are cheap even at the costliest end."""
    if not rays or not profile.sampling.can_draw:
        return []
    region, taken = profile.region, {ray.speeds for ray in rays}
    finer = [
        Ray.from_point(region, region.start, each) for each in lattice(region, FINE) if each not in taken
    ]
    each = max(
        profile.stages.cost(ray.points[-1]).seconds * profile.stages.calls(ray.points[-1]) for ray in rays
    )
    return (
        finer
        if len(finer) * each * (1 if profile.claim.exact else LEAST_TRIALS) <= SHARE * profile.budget.left
        else []
    )


def is_within_reach(profile: Profile, point: Coordinates) -> bool:
    assert profile.limit
    cost = profile.stages.cost(point)
    is_near = max(profile.region.depths(point)) <= MOST_DOUBLINGS + 1e-9
    return is_near and cost.seconds <= profile.limit.seconds and cost.memory <= profile.limit.memory


def is_covered(profile: Profile, point: Coordinates) -> bool:
    """Return whether some measured point is as far out in every variable. Only then is its cost known."""
    signs = [axis.sign for axis in profile.region.axes]
    return bool(profile.known) and bool(
        (np.subtract(list(profile.known), point) * signs >= 0).all(axis=1).any()
    )


def _rays(profile: Profile) -> Iterator[Ray]:
    """Yield the rays that the formulas suggest, at each corner of the closed variables, on which they may depend."""
    region, straight = profile.region, []
    for corner in product(*((each.values[0], each.values[-1]) for each in region.closed)):
        example = {
            **region.example,
            **{each.name: value for each, value in zip(region.closed, corner, strict=True)},
        }
        claim = replace(profile.scorer.claim, domain=replace(region, example=example))
        starts = [(region.start, directions(claim, region.start))]
        for origin, parallel in () if region.rows else edge_starts(claim):
            if profile.is_inside(origin):  # where the start itself is outside, the region begins here
                starts.append(
                    (origin, parallel if profile.is_inside(region.start) else directions(claim, origin))
                )
        rays = [Ray.from_point(region, origin, each) for origin, speeds in starts for each in speeds]
        straight += [set(ray.points) for ray in rays]
        yield from rays
        curved = () if region.rows else edge_rays(claim)
        yield from (ray for ray in curved if not any(set(ray.points) <= each for each in straight))


def _limit(profile: Profile, rays: int) -> Cost:
    """Return the most that a trial may cost. One that costs hardly more than at the start is always allowed."""
    start, stages = profile.region.start, profile.stages
    at_start, calls = (stages.cost(start).seconds, stages.calls(start)) if start in profile.known else (0, 1)
    least = INSTANCES_IN_BUDGET if profile.region.unknowns else TRIALS_IN_BUDGET
    if (
        not profile.claim.bound.is_rate and profile.scorer.is_batched
    ):  # an inequality must be settled at every point
        least = BATCHED_TRIALS
    trials = max(least, rays * calls * profile.scorer.most_trials / EXPLORING_SHARE)
    return Cost(max(1.5 * at_start, profile.budget.seconds / trials), MEMORY_SHARE * room_for_one_worker())


def _inside(profile: Profile, ray: Ray) -> Ray:
    """Return the part of a ray that has settings of the model and meets the condition."""
    points = ray.points
    if profile.region.rows:
        return replace(ray, points=tuple(filter(profile.is_inside, points)))
    stop = len(points)
    while stop and profile.stages.ruled_out(points[stop - 1]) == Exclusion.INVALID:
        stop -= 1
    if not stop or not any(map(profile.stages.ruled_out, (points[0], *ray.part(0, stop).landmarks))):
        return ray.part(0, stop)
    is_cut = all(map(profile.stages.ruled_out, points[:stop][-ROUNDED_OUT:]))
    return replace(ray, points=tuple(filterfalse(profile.stages.ruled_out, points[:stop])), is_cut=is_cut)


def _affordable(profile: Profile, rays: list[Ray]) -> Strategy[list[Ray]]:
    """Cut each ray where its trials get too costly. A model that declares no cost is timed on the way out."""
    if not rays:
        return []
    experiments = {request.experiment for request in first_probe(profile.claim).requests}
    if all(experiment.cost for experiment in experiments):
        return [ray.part(0, _declared_reach(profile, ray)) for ray in rays]
    # If neither one variable nor all together make a trial costly, nothing in between does.
    counts = (1, len(profile.region.axes))
    first = [ray for ray in rays if set(ray.speeds) <= {0, 1} and sum(ray.speeds) in counts]
    reach = yield from _timed_reach(profile, first)
    is_whole = len({ray.speeds for ray in first if not ray.is_cut}) >= counts[1] + (counts[1] > 1)
    is_free = is_whole and not any(map(profile.samples.timings.is_costly, experiments))
    if not is_free or any(stop < len(ray.points) for ray, stop in reach.items()):
        reach |= yield from _timed_reach(profile, [ray for ray in rays if ray not in reach])
    return [ray.part(0, reach.get(ray)) for ray in rays]


def _may_step(profile: Profile, ray: Ray, step: int) -> bool:
    point = ray.points[step]
    if profile.stages.ruled_out(point):
        return True  # it is never measured
    if step < LEAST_POINTS:
        seconds, memory = profile.stages.cost(point)
        return memory <= room_for_one_worker() / 2 and seconds <= max(
            FIRST_SECONDS, profile.budget.seconds / 150
        )
    return is_within_reach(profile, point)


def _declared_reach(profile: Profile, ray: Ray) -> int:
    return max(
        1, bisect_left(range(len(ray.points)), True, key=lambda step: not _may_step(profile, ray, step))
    )


def _timed_reach(profile: Profile, rays: list[Ray]) -> Strategy[dict[Ray, int]]:
    """Return how many points of each ray can be afforded. No step goes far beyond a point that has been timed."""
    reach = dict.fromkeys(rays, 1)
    going = list(rays)
    while going:
        steps = {}
        for ray in going:
            last = ray.points[reach[ray] - 1]
            is_light = profile.stages.ruled_out(last) or profile.stages.cost(last) <= Cost(LEAST_SECONDS)
            step = min(reach[ray] + bool(is_light), len(ray.points) - 1)
            if step >= reach[ray] and _may_step(profile, ray, step):
                steps[ray] = step
        yield from _time(profile, {ray.points[step]: None for ray, step in steps.items()})
        going = []
        for ray, step in steps.items():
            cause = profile.excluded.get(ray.points[step])
            if cause == Exclusion.TOO_LARGE or not (cause or _may_step(profile, ray, step)):
                reach[ray] = max(reach[ray], step - bool(cause))
            else:
                reach[ray] = step + 1
                # A ray that has not yet entered the region goes on, and one that has left it ends.
                going += [ray] if not cause or not profile.is_inside(ray.points[0]) else []
    return reach


def _time(profile: Profile, points: Iterable[Coordinates]) -> Strategy[None]:
    """Run a few trials at each point, so that its cost is known. Exclude one that they show to have no score."""
    examples = [profile.stages.examples(point)[-1] for point in points if profile.is_inside(point)]
    for each in (yield from profile.scorer.score(examples, min(PILOT_TRIALS, profile.sampling.trials))):
        is_alone = not (profile.region.closed or profile.region.unknowns)
        if each.cause and (is_alone or each.cause == Exclusion.TOO_LARGE):
            profile.exclude([each.stage.point], each.cause)


def _measurable(profile: Profile, ray: Ray) -> Ray:
    """Return the ray's points that have a score. A lack of memory is an edge of the region, and cuts nothing."""
    points = tuple(point for point in ray.points if point in profile.known)
    beyond = ray.points[ray.points.index(points[-1]) + 1 :] if points else ()
    if beyond and _is_extreme(profile.known[points[-1]]):
        profile.exclude(beyond, Exclusion.ROUND_OFF)
    is_cut = bool(beyond) and profile.excluded.get(beyond[0]) not in EDGES
    return replace(ray, points=points, is_cut=ray.is_cut or is_cut)


def _is_extreme(score: Score) -> bool:
    return bool(score.bound) and not 1 / EXTREME < abs(score.bound) < EXTREME
