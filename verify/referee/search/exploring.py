"""Explore a region: follow each ray as far as its trials can be afforded, and climb to the worst point."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse, product

from verify.claims.domains import Coordinates, Region
from verify.referee.loop import Strategy
from verify.referee.scores import Exclusion
from verify.referee.search.directions import FINE, directions, edge_starts, lattice
from verify.referee.search.edges import edge_rays
from verify.referee.search.objective import SHARE, Objective
from verify.referee.search.rays import MOST_DOUBLINGS, Ray
from verify.running.columns import Cost
from verify.running.costs import LEAST_SECONDS
from verify.running.forecast import room_for_one_worker
from verify.running.sampler import PILOT_TRIALS
from verify.verdicts.sequential import LEAST_TRIALS

LEAST_POINTS = 5  # of a ray, which may cost more than the budget would allow
FIRST_SECONDS = 0.2  # a trial at those
TRIALS_IN_BUDGET = 300  # at the end of a ray, where the tests of a few rays spend most of the budget
EXPLORING_SHARE = 0.4  # of the budget, for the first trials at the rays' ends
MEMORY_SHARE = 0.125  # of the machine's, for one trial. Its forecast is rough, and other workers need theirs.
MOST_ORIGINS = 8
NEAR_UNDERFLOW = 1e-40  # an exponential that is this small may be 0 at the next point
ROUNDED_OUT = 4  # fewer points in a row may leave a condition's edge only because sizes are whole
GAIN = 0.03  # in the log of the ratio; a climb takes no step for less
MOST_STEPS = 24


def explore(objective: Objective) -> Strategy[list[Ray]]:
    """Return the rays of the region, each cut to where it can be measured, and scored at its landmarks."""
    region = objective.region
    starts = _starts(region)
    yield from objective.measure(region.rows or starts)
    rays = [ray for start in starts if region.open for ray in _rays_from(objective, start)]
    for start in () if region.rows else starts:
        straight = [set(ray.points) for ray in rays]
        rays += [
            ray
            for ray in edge_rays(objective.claim, start)
            if not any(set(ray.points) <= each for each in straight)
        ]
    if not objective.limit:
        objective.limit = _limit(objective, starts, len(rays))
    return (yield from follow(objective, list(dict.fromkeys(rays))))


def follow(objective: Objective, rays: list[Ray]) -> Strategy[list[Ray]]:
    rays = [inside for ray in rays if (inside := _inside(objective, ray)).points]
    if objective.sampling.can_draw:
        rays = yield from _affordable(objective, rays)
    landmarks = [point for ray in rays for point in (ray.points[0], *ray.landmarks)]
    is_cheap = objective.sampling.may_add_trials and objective.can_afford(landmarks, LEAST_TRIALS, 0.1)
    trials = LEAST_TRIALS if is_cheap else objective.first_trials
    yield from objective.measure(landmarks, trials)
    broken = [
        ray for ray in rays if not all(point in objective.known for point in (ray.points[0], *ray.landmarks))
    ]
    yield from objective.measure((point for ray in broken for point in ray.points), trials)
    return [each for ray in rays if (each := _measurable(objective, ray) if ray in broken else ray).points]


def finer_rays(objective: Objective, rays: list[Ray]) -> list[Ray]:
    """Return rays at speeds between those that were followed, if they are cheap."""
    region, taken = objective.region, {ray.speeds for ray in rays}
    finer = [
        Ray.from_point(region, region.start, each) for each in lattice(region, FINE) if each not in taken
    ]
    return _if_cheap(objective, finer, rays)


def inner_rays(objective: Objective, rays: list[Ray]) -> list[Ray]:
    """Return rays from the values between the ends of each closed range, if they are cheap."""
    region, taken = objective.region, _starts(objective.region)
    starts = (
        (*region.start[:i], level, *region.start[i + 1 :])
        for i, axis in enumerate(region.axes)
        for level in axis.levels
    )
    inner = [ray for start in starts if start not in taken for ray in _rays_from(objective, start)]
    return _if_cheap(objective, inner, rays)


def _if_cheap(objective: Objective, more: list[Ray], rays: list[Ray]) -> list[Ray]:
    """Return them if they could be afforded with every end as costly as the costliest so far."""
    if not rays or not objective.sampling.can_draw:
        return []
    costliest = max((ray.points[-1] for ray in rays), key=lambda point: objective.cost(point).seconds)
    each = objective.cost(costliest).seconds * (1 if objective.claim.exact else LEAST_TRIALS)
    return more if len(more) * each <= SHARE * objective.budget.left else []


def climb(objective: Objective) -> Strategy[None]:
    """Go from the worst point to a worse neighbour, for as long as there is one that can be afforded."""
    for _ in range(MOST_STEPS if objective.known and objective.sampling.can_draw else 0):
        point = objective.ranked()[0]
        score = objective.known[point]
        near = [each for each in _neighbours(objective.region, point) if objective.is_inside(each)]
        near = [each for each in near if is_within_reach(objective, each)]
        yield from objective.measure(near, score.trials)
        gain = max(map(objective.score, near), default=-math.inf) - score.value
        if gain <= GAIN + score.error or not objective.can_afford(near, 2 * score.trials):
            return


def is_within_reach(objective: Objective, point: Coordinates) -> bool:
    assert objective.limit
    cost = objective.cost(point)
    is_near = max(objective.region.depths(point)) <= MOST_DOUBLINGS + 1e-9
    return is_near and cost.seconds <= objective.limit.seconds and cost.memory <= objective.limit.memory


def _starts(region: Region) -> list[Coordinates]:
    """Return the open variables' starts, with the closed ones at the corners of their ranges; in a table, anywhere."""
    ends = [(axis.start,) if axis.sign else (axis.levels[0], axis.levels[-1]) for axis in region.axes]
    every = [(axis.start,) if axis.sign else axis.levels for axis in region.axes]
    is_small = math.prod(map(len, every)) <= (MOST_ORIGINS // 2 if region.open else 100)
    corners = list(product(*(every if region.rows or is_small else ends)))
    if len(corners) <= MOST_ORIGINS or region.rows or not region.open:
        return corners
    # Those with an even number of upper ends still have every pair of ends.
    return [
        each
        for each in corners
        if sum(x != axis.start for x, axis in zip(each, region.axes, strict=True)) % 2 == 0
    ]


def _rays_from(objective: Objective, start: Coordinates) -> Iterator[Ray]:
    claim, region = objective.claim, objective.region
    yield from (Ray.from_point(region, start, speeds) for speeds in directions(claim, start))
    for origin, parallel in () if region.rows else edge_starts(claim, start):
        if objective.is_inside(origin):
            # Where the start itself is outside, the region begins here.
            speeds = parallel if objective.is_inside(start) else directions(claim, origin)
            yield from (Ray.from_point(region, origin, each) for each in speeds)


def _limit(objective: Objective, starts: Sequence[Coordinates], rays: int) -> Cost:
    """Return the most that a trial may cost. One that costs hardly more than at the start is always allowed."""
    at_start = max((objective.cost(each).seconds for each in starts if each in objective.known), default=0)
    trials = max(TRIALS_IN_BUDGET, rays * objective.first_trials / EXPLORING_SHARE)
    return Cost(max(1.5 * at_start, objective.budget.seconds / trials), MEMORY_SHARE * room_for_one_worker())


def _inside(objective: Objective, ray: Ray) -> Ray:
    """Return the part of a ray that has settings of the model and meets the condition."""
    points = ray.points
    if objective.region.rows:
        return replace(ray, points=tuple(filter(objective.is_inside, points)))
    stop = len(points)
    while stop and objective.ruled_out(points[stop - 1]) == Exclusion.INVALID:
        stop -= 1
    ray = ray.part(0, stop)
    if not stop or not any(map(objective.ruled_out, (points[0], *ray.landmarks))):
        return ray
    is_cut = all(map(objective.ruled_out, ray.points[-ROUNDED_OUT:]))
    return replace(ray, points=tuple(filterfalse(objective.ruled_out, ray.points)), is_cut=is_cut)


def _affordable(objective: Objective, rays: list[Ray]) -> Strategy[list[Ray]]:
    """Cut each ray where its trials get too costly. A model that declares no cost is timed on the way out."""
    if not rays:
        return []
    experiments = {request.experiment for request in objective.probe(rays[0].points[0]).requests}
    if all(experiment.cost for experiment in experiments):
        return [ray.part(0, _declared_reach(objective, ray)) for ray in rays]
    # If neither one variable nor all together make a trial costly, nothing in between does.
    counts = (1, len(objective.region.open))
    first = [ray for ray in rays if set(ray.speeds) <= {0, 1} and sum(ray.speeds) in counts]
    reach = yield from _timed_reach(objective, first)
    is_whole = len({ray.speeds for ray in first if not ray.is_cut}) >= counts[1] + (counts[1] > 1)
    is_free = is_whole and not any(map(objective.samples.timings.is_costly, experiments))
    if not is_free or any(stop < len(ray.points) for ray, stop in reach.items()):
        reach |= yield from _timed_reach(objective, [ray for ray in rays if ray not in reach])
    return [ray.part(0, reach.get(ray)) for ray in rays]


def _may_step(objective: Objective, ray: Ray, step: int) -> bool:
    point = ray.points[step]
    if objective.ruled_out(point):
        return True  # it is never measured
    if step < LEAST_POINTS:
        seconds, memory = objective.cost(point)
        return memory <= room_for_one_worker() / 2 and seconds <= max(
            FIRST_SECONDS, objective.budget.seconds / 150
        )
    return is_within_reach(objective, point)


def _declared_reach(objective: Objective, ray: Ray) -> int:
    return max(
        1, bisect_left(range(len(ray.points)), True, key=lambda step: not _may_step(objective, ray, step))
    )


def _timed_reach(objective: Objective, rays: list[Ray]) -> Strategy[dict[Ray, int]]:
    """Return how many points of each ray can be afforded. No step goes far beyond a point that has been timed."""
    reach = dict.fromkeys(rays, 1)
    going = list(rays)
    while going:
        steps = {}
        for ray in going:
            last = ray.points[reach[ray] - 1]
            is_light = objective.ruled_out(last) or objective.cost(last) <= Cost(LEAST_SECONDS)
            step = min(reach[ray] + bool(is_light), len(ray.points) - 1)
            if step >= reach[ray] and _may_step(objective, ray, step):
                steps[ray] = step
        points = dict.fromkeys(ray.points[step] for ray, step in steps.items())
        yield from objective.sample(
            list(filter(objective.is_inside, points)), min(PILOT_TRIALS, objective.first_trials)
        )
        going = []
        for ray, step in steps.items():
            cause = objective.excluded.get(ray.points[step])
            if cause == Exclusion.TOO_LARGE or not (cause or _may_step(objective, ray, step)):
                reach[ray] = max(reach[ray], step - bool(cause))
            else:
                reach[ray] = step + 1
                # A ray that has not yet entered the region goes on, and one that has left it ends.
                going += [ray] if not cause or not objective.is_inside(ray.points[0]) else []
    return reach


def _measurable(objective: Objective, ray: Ray) -> Ray:
    """Return the ray's points that have a score. A lack of memory is an edge of the region, and cuts nothing."""
    points = tuple(point for point in ray.points if point in objective.known)
    beyond = ray.points[ray.points.index(points[-1]) + 1 :] if points else ()
    if beyond and 0 < objective.known[points[-1]].bound < NEAR_UNDERFLOW:
        objective.exclude(beyond, Exclusion.ROUND_OFF)
    is_cut = bool(beyond) and objective.excluded.get(beyond[0]) not in (
        Exclusion.TOO_LARGE,
        Exclusion.ROUND_OFF,
    )
    return replace(ray, points=points, is_cut=ray.is_cut or is_cut)


def _neighbours(region: Region, point: Coordinates) -> Iterator[Coordinates]:
    """Yield the points a doubling away in one open variable or in all, and at any other level of a closed one."""
    for sign in (1, -1):
        yield region.moved(point, [sign] * len(point))
        yield from (region.moved(point, (sign * (k == i) for k in range(len(point)))) for i in region.open)
    for i, axis in enumerate(region.axes):
        yield from ((*point[:i], level, *point[i + 1 :]) for level in axis.levels if level != point[i])
