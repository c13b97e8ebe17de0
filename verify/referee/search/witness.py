"""Paths along which the ratio keeps rising: the one that breaks the bound, and any beneath its constant."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, product, takewhile
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.checks.check import Check
from verify.checks.search import Ratio, Spot
from verify.referee.judge import UNMEASURED, Ruling
from verify.referee.search.envelope import Envelope, is_within, moved
from verify.referee.search.terrain import OverBudgetError, Terrain
from verify.referee.search.trails import Trail, line
from verify.results.verdict import Verdict
from verify.running.cells import ModelError
from verify.running.measurements import Measurements
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.inquiry import LEAST_TRIALS
from verify.verdicts.judgement import Judgement
from verify.verdicts.measured_rate import Rate
from verify.verdicts.rate import judge_rate
from verify.verdicts.scale import spans_enough

KEPT_SHARE = 0.7  # of the worst ratio, while its spot is moved back towards the start
RISE, CLEAR_RISE = (
    math.log(1.3),
    math.log(2),
)  # over the innermost worst ratio: to be followed, and to break it
BEHIND, BEYOND, CONTINUES = (
    3,
    6,
    8,
)  # steps before the anchor, past the edge, and that must stay in the region
SHARE_OF_BUDGET, SHARE_FOR_TRIALS = (
    0.2,
    0.2,
)  # of what is left, that a step past the edge may cost, and more trials
TRIED = 3  # paths of one kind
TAIL = 6  # the last spots of a path, which are judged alone if its start bends the whole
MOST_TRIALS, SHARP_TRIALS = 1500, 192
STILL_RISING = 0.15  # in the log of the ratio, over a path's last three steps or so


class Look(NamedTuple):
    """A check's ruling, and the fresh draws that it was made on."""

    check: Check
    ruling: Ruling
    data: Measurements

    @property
    def verdict(self) -> Verdict:
        return self.ruling.judgement.verdict


class Witness(NamedTuple):
    """The slope is that of the ratio, turned so that it is positive, with half its 95% interval.

    `heading` is where it seems to be going, if it still rises.
    """

    trail: Trail
    look: Look
    slope: float
    half: float
    heading: float

    @property
    def is_from_the_start(self) -> bool:
        """Any other may rise only because some variable is far out, and level off as its nearer twins do."""
        return not any(self.trail.spots[0][i] for i in self.trail.search.open)

    @property
    def is_rising(self) -> bool:
        return self.slope - self.half > TOLERANCE


def look_until_decided(terrain: Terrain, build: Callable[[int], Check], spots: Sequence[Spot]) -> Look:
    """Double the trials while noise is in the way and the budget lasts. A violation must show on further draws."""
    start = terrain.search.start
    trials = max(LEAST_TRIALS, *map(terrain.first_trials, spots)) if start.may_add_trials else start.trials
    first, trials = _look(terrain, build, spots, trials, fresh=1)
    if first.verdict != Verdict.VIOLATED or not terrain.can_draw:
        return first
    second, _ = _look(terrain, build, spots, trials, fresh=2)
    if second.verdict != Verdict.HOLDS:
        return second
    unconfirmed = Judgement(
        Verdict.INCONCLUSIVE, f"A violation was not confirmed. {second.ruling.judgement.reason}"
    )
    return second._replace(ruling=second.ruling._replace(judgement=unconfirmed))


def _look(
    terrain: Terrain, build: Callable[[int], Check], spots: Sequence[Spot], trials: int, fresh: int
) -> tuple[Look, int]:
    check = build(trials)
    ruling = terrain.rule(check, spots, fresh)
    while terrain.search.start.may_add_trials and trials < MOST_TRIALS and _lacks_trials(ruling.judgement):
        again = build(2 * trials)
        if terrain.price_of(again, spots, fresh) > SHARE_FOR_TRIALS * terrain.purse.left:
            break
        check, ruling, trials = again, terrain.rule(again, spots, fresh), 2 * trials
    return Look(check, ruling, terrain.draws(fresh)), trials


def _lacks_trials(judgement: Judgement) -> bool:
    return judgement.verdict == Verdict.INCONCLUSIVE and bool(judgement.shortfall.trials)


def find_witness(terrain: Terrain, envelope: Envelope) -> tuple[Witness | None, list[Witness]]:
    """Return the simplest path that breaks the bound, and those that were tried in vain.

    A true bound has rising paths too. So a path must end well above the innermost worst ratio, and above 1.
    The second guards against a transient, as a reference curve does where there is one.
    """
    inner = terrain.score(envelope.worst[0])
    in_vain: list[Witness] = []
    if terrain.score(envelope.worst[-1]) < inner + RISE:
        return None, []
    least_end = max(inner + CLEAR_RISE, 0) if terrain.search.is_rate else 0
    for trails in _candidates(terrain, envelope):
        ends = terrain.scores([spots[-1] for spots in trails])
        rising = sorted((-end, spots) for end, spots in zip(ends, trails, strict=True) if end > inner + RISE)
        for _, spots in rising[:TRIED]:
            if not (tried := _follow(terrain, spots)):
                continue
            if tried.look.verdict == Verdict.INCONCLUSIVE and len(tried.trail.spots) > TAIL:
                tail = _follow(terrain, list(tried.trail.spots[-TAIL:]), steps_beyond=0)
                tried = tail if tail and tail.look.verdict == Verdict.VIOLATED else tried
            is_predicted = tried.look.ruling.evidence.details.predicted_exponent is not None
            least = inner + CLEAR_RISE if is_predicted else least_end
            if tried.look.verdict == Verdict.VIOLATED and terrain.score(tried.trail.spots[-1]) > least:
                return tried, in_vain
            in_vain.append(tried)
    return None, in_vain


def rising_beneath(terrain: Terrain, envelope: Envelope) -> list[Witness]:
    """Paths from the start, or to the far corner, whose ratio still rises at the edge of a region that holds.

    Closed ranges are tried at both ends, and where the worst spot has them.
    """
    reach, axes, found = envelope.reach, terrain.search.open, []
    if not axes:
        return []
    bases = ((0,) * len(reach), reach, envelope.worst[-1])
    origins = dict.fromkeys(moved(base, {i: -base[i] for i in axes}) for base in bases)
    groups = [group for group in _directions(terrain) if max(group[0]) == 1 and sum(group[0]) <= 2]
    pairs = [(origin, each) for origin in origins for group in groups for each in group]
    pairs += [(moved(origin, {i: reach[i] for i in axes}), each) for origin, each in pairs if sum(each) == 1]
    pairs = list(dict.fromkeys(pairs))
    trails = [spots for anchor, each in pairs if (spots := _trail(terrain, anchor, each, reach, max(reach)))]
    scores = np.reshape(
        terrain.scores([spots[i] for spots in trails for i in (max(-5, -len(spots)), -3, -1)]), (-1, 3)
    )
    with np.errstate(invalid="ignore"):
        rises = np.nan_to_num(scores[:, 2] - scores[:, :2].mean(axis=1), posinf=0)
    order = np.argsort(-rises, kind="stable").tolist()
    from_the_start = [i for i in order if trails[i][0] in origins]
    for i in dict.fromkeys([*order[:TRIED], *from_the_start[:TRIED]]):
        with suppress(OverBudgetError):
            if rises[i] > STILL_RISING and (tried := _follow(terrain, trails[i], steps_beyond=0)):
                found += (
                    [tried]
                    if tried.is_rising
                    and not (terrain.search.is_rate and tried.look.verdict == Verdict.HOLDS)
                    else []
                )
    return found


def _candidates(terrain: Terrain, envelope: Envelope) -> Iterator[list[list[Spot]]]:
    """By kind, the simplest first: through the innermost worst spot, and then up to the outermost."""
    for worst, behind in ((envelope.worst[0], BEHIND), (envelope.worst[-1], max(envelope.reach))):
        anchor = _shrunk(terrain, worst)
        for directions in _directions(terrain):
            trails = (_trail(terrain, anchor, each, envelope.reach, behind) for each in directions)
            yield [spots for spots in trails if spots]
    spots = list(dict.fromkeys(envelope.worst))
    if (
        not terrain.can_draw
        and len(spots) > 1
        and (np.diff(spots, axis=0)[:, terrain.search.open] >= 0).all()
    ):
        yield [spots]  # a table's points may lie on no straight line


def _shrunk(terrain: Terrain, spot: Spot) -> Spot:
    """Without this, a path could rise only because another variable is far out, and level off beyond the edge."""
    least = terrain.score(spot) + math.log(KEPT_SHARE)
    for i in reversed(range(len(spot))):
        while terrain.score(back := moved(spot, {i: -1})) > least:
            spot = back
    return spot


def _directions(terrain: Terrain) -> Iterator[list[Spot]]:
    """With the fewest variables first, and equal speeds before unequal ones."""
    axes, count = terrain.search.open, len(terrain.search.axes)
    for moving in range(1, len(axes) + 1):
        unequal = [
            speeds for speeds in product((1, 2), repeat=moving) if len(set(speeds)) > 1 and moving <= 3
        ]
        for kind in filter(None, ([(1,) * moving], unequal)):
            yield [
                moved((0,) * count, dict(zip(chosen, speeds, strict=True)))
                for chosen in combinations(axes, moving)
                for speeds in kind
            ]


def _trail(terrain: Terrain, anchor: Spot, direction: Spot, reach: Spot, behind: int) -> list[Spot]:
    """Up to the edge; empty if the region ends along it, since then it leads to no limit."""
    ahead = list(
        takewhile(lambda spot: is_within(spot, reach), line(anchor, direction, range(max(reach) + 1)))
    )
    beyond = line(ahead[-1], direction, range(1, CONTINUES + 1))
    if not all(map(terrain.is_inside, ahead)) or any(map(terrain.breaks_condition, beyond)):
        return []
    back = takewhile(terrain.is_inside, line(anchor, direction, range(-1, -behind - 1, -1)))
    spots = [*reversed(list(back)), *ahead]
    return (
        spots if len(spots) > (1 if terrain.can_draw and behind == BEHIND and len(ahead) > 1 else 3) else []
    )


def _follow(terrain: Terrain, spots: list[Spot], steps_beyond: int = BEYOND) -> Witness | None:
    """Take it past the edge while that is cheap, and judge it. None if a setting on it has no ratio."""
    search, direction = terrain.search, tuple(np.subtract(spots[-1], spots[-2]).tolist())
    for spot in line(spots[-1], direction, range(1, steps_beyond + 1)) if terrain.can_draw else ():
        looks = 2 * LEAST_TRIALS / terrain.first_trials(spots[-1])
        if (
            not terrain.is_inside(spot)
            or looks * terrain.price(spot, Measurements()) > SHARE_OF_BUDGET * terrain.purse.left
        ):
            break
        spots = [*spots, spot]
    trail = Trail(search, spots)
    if (
        min(terrain.scores(spots)) == -math.inf
        or len(set(trail.x)) < len(spots)
        or not spans_enough(np.array(trail.x))
    ):
        return None
    try:
        look = look_until_decided(terrain, lambda trials: search.check_on(trail.path(trials)), spots)
        growth = _growth(terrain, look)
    except (InputError, *UNMEASURED) as error:
        if hasattr(error, "__notes__") or isinstance(error, ModelError):  # a user's own code is at fault
            raise
        return None
    return _witness(trail, look, growth)


def sharpened(terrain: Terrain, witness: Witness) -> Witness:
    """With many more trials on the end of its path, if they are cheap. A repair's power rests on that slope."""
    trail = Trail(terrain.search, witness.trail.spots[-TAIL:])
    if not terrain.search.start.may_add_trials:
        return witness
    check = terrain.search.check_on(trail.path(SHARP_TRIALS))
    if terrain.price_of(check, trail.spots, 2) > terrain.purse.left / 4:
        return witness
    look = Look(check, terrain.rule(check, trail.spots, 2), terrain.draws(2))
    sharp = look.verdict != Verdict.DIVERGED and _witness(witness.trail, witness.look, _growth(terrain, look))
    return sharp or witness


def _witness(trail: Trail, look: Look, growth: Rate) -> Witness | None:
    if growth.exponent is None or growth.interval is None:
        return None
    turn = trail.search.side * trail.search.axes[trail.lead].sign
    slope = turn * growth.exponent
    half = 0.0 if trail.search.is_exact else growth.interval[1] - growth.exponent
    gain = turn * float(np.mean(growth.read_slopes[-2:])) - slope
    return Witness(trail, look, slope, half, slope + 3 * gain if gain > TOLERANCE / 2 + half else slope)


def _growth(terrain: Terrain, look: Look) -> Rate:
    path = look.check.drawing.measured.path
    probe = terrain.search.probe(path)
    return judge_rate(
        path.x,
        Ratio(path, probe.measured, probe.bound).rows(look.data),
        np.ones(len(path.x)),
        to_zero=bool(path.to_zero),
        paired=path.paired,
        side=terrain.search.side,
        probability=probe.probability.at_means(look.data) if probe.probability else None,
    )
