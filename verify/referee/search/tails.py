"""Whether a bound on a probability is heading for failure where that gets too rare to sample."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from verify.claims.claim import RAREST
from verify.claims.regions import Probe, probe_at
from verify.formulas.formula import Formula
from verify.referee.budget import Proposal, Terms, price
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import Candidate
from verify.referee.search.bounded.heading import is_heading_over, is_rising
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.scores import Score, log_ratio
from verify.running.cells import Request
from verify.running.samples import MissingError
from verify.verdicts.intervals import DOUBLE, Array, standard_errors
from verify.verdicts.result import Position, Reason, because
from verify.verdicts.sequential import MAX_TRIALS, SampleSize

DISTANCES = np.exp2(np.arange(-40, 40, 1 / 32))  # from an anchor, at which the bound is worked out
LIKELY = 1 / 4  # a probability above this is no part of a tail
FALL = 8  # the least factor by which the bound falls along a tail, for a trend to show
IN_A_BAND = 4  # settings, whose mean smooths the steps of a discrete law


class BoundAlong(NamedTuple):
    """The `bounds` at ascending `values` of one variable, with all else as at a `position`."""

    position: Position
    name: str
    values: Array
    bounds: Array


class Tail(NamedTuple):
    """Three `bands` of settings, on the way to where the bound is at its `end`, 0 or 1."""

    end: int
    bands: list[list[Position]]


def doubt_on_tails(profile: Profile, bound: Formula) -> Strategy[Reason | None]:
    """Follow each variable from the cheapest witnesses to where the stated bound is out of sight."""
    lines = [list(_lines(profile, bound, profile.witness(each))) for each in profile.outwards(profile.known)]
    bounds = np.concatenate([[], *(line.bounds for of_witness in lines for line in of_witness)])
    if not _is_between(bounds, RAREST).any():
        measured = np.array([each.measured for each in profile.known.values()])
        is_unseen = _is_between(bounds, 0).any() and not _is_between(measured, FALL * RAREST).all()
        return because("search.all_rare", rarest=RAREST) if is_unseen else None
    by_witness = ([tail for line in of_witness for tail in _tails(line)] for of_witness in lines)
    for followed, tails in enumerate(filter(None, by_witness)):
        seconds = sum(price(_requests(_probes(profile, each, MAX_TRIALS)), profile.samples) for each in tails)
        if followed > 0 and seconds > profile.budget.left:
            continue
        # Those of the first are always followed, with fewer trials if they would cost more than the whole budget.
        trials = max(2, int(MAX_TRIALS * min(1, profile.budget.seconds / seconds))) if seconds else MAX_TRIALS
        for tail in tails:
            if (yield from _is_gaining(profile, bound, tail, trials)):
                return because("search.gaining", at=tail.bands[-1][-1])
    return None


def _is_between(probabilities: Array, margin: float) -> np.ndarray:
    return (probabilities > margin) & (probabilities < 1 - margin)


def _is_gaining(profile: Profile, bound: Formula, tail: Tail, trials: int) -> Strategy[bool]:
    bands = _probes(profile, tail, trials)
    yield [Proposal(_requests(bands), Terms.REQUIRED)]
    try:
        scores = [_score(profile, bound, tail.end, *each) for each in zip(tail.bands, bands, strict=True)]
    except MissingError:
        return False
    first, last = scores[0], scores[-1]
    has_caught_up = last.value > 0 or (last.high > 0 and is_rising(first, last))
    return has_caught_up or is_heading_over(profile.claim, list(enumerate(scores)))


def _probes(profile: Profile, tail: Tail, trials: int) -> list[list[Probe]]:
    size = SampleSize(trials, stream=profile.fresh)
    return [[probe_at(profile.claim, each, size) for each in band] for band in tail.bands]


def _requests(bands: list[list[Probe]]) -> list[Request]:
    return [request for band in bands for probe in band for request in probe.requests]


def _lines(profile: Profile, bound: Formula, witness: Candidate) -> Iterator[BoundAlong]:
    claim, region = profile.claim, profile.region
    symbols = claim.settings.at(witness.position)[1]
    ends = {name: each.entry_ends for name, each in witness.stage.families.items() if not each.typical.ndim}
    ends |= profile.ends
    wholes = {each.name for each in region.variables if each.is_whole}
    for name in sorted(ends.keys() & set(bound.names) - profile.stages.in_sizes):
        low, high = ends[name]
        anchors = np.array([0, *filter(math.isfinite, (low, high))], float)[:, None]
        values = np.concatenate([anchors - DISTANCES, anchors + DISTANCES], axis=None)
        values = np.unique(values.round().astype(int) if name in wholes else values)
        values = values[(values >= low) & (values <= high)]
        along = {**symbols, name: values[:, None]}
        is_inside = np.broadcast_to(claim.when.at_means(along) == 1 if claim.when else True, values.shape)
        yield BoundAlong(witness.position, name, values[is_inside], bound.at_means(along)[is_inside])


def _tails(line: BoundAlong) -> Iterator[Tail]:
    """Yield the last stretch, in each direction, on which the bound runs out of sight towards 0 or towards 1."""
    for end, way in ((0, 1), (0, -1), (1, 1), (1, -1)):
        values, shares = line.values[::way], np.abs(line.bounds[::way] - end)
        is_seen = (shares > RAREST / 2) & _is_between(line.bounds[::way], 0)
        leaving = np.flatnonzero(is_seen[:-1] & (shares[1:] <= RAREST / 2))
        if not len(leaving):
            continue
        first, last = _stretch(shares, leaving[-1])
        if shares[first] <= FALL * shares[last]:
            continue
        places = np.arange(first, last + 1)
        wanted = np.geomspace(shares[first], shares[last], 3 * IN_A_BAND)
        chosen = places[np.abs(np.log(shares[places] / wanted[:, None])).argmin(axis=1)]
        positions: list[Position] = [{**line.position, line.name: values[each].item()} for each in chosen]
        yield Tail(end, [positions[k : k + IN_A_BAND] for k in range(0, len(positions), IN_A_BAND)])


def _stretch(shares: Array, last_seen: int) -> tuple[int, int]:
    """Return where the fall to the last seen share starts and ends. One that is faint from its start goes further."""
    first = last = last_seen
    while first and shares[first] <= shares[first - 1] < LIKELY:
        first -= 1
    while (
        last + 1 < len(shares)
        and shares[last] >= shares[first] / FALL
        and shares[last] / 2 < shares[last + 1] <= shares[last]
    ):
        last += 1
    return first, last


def _score(
    profile: Profile, bound: Formula, end: int, positions: Sequence[Position], probes: Sequence[Probe]
) -> Score:
    """Compare how often the rare outcome is seen with how often the bound has it."""
    stated = np.array([bound.value(profile.claim.settings.at(each)[1]) for each in positions])
    draws = np.array([each.measured.rows(profile.samples)[0] for each in probes])
    ratios = np.mean(np.abs(draws - end) / np.abs(stated - end)[:, None], axis=0)
    mean = float(ratios.mean())
    measured, claimed = (1, mean) if end else (mean, 1)  # a probability is larger where its opposite is rarer
    value = log_ratio(measured, claimed, profile.side)
    error = float(standard_errors([ratios])[0]) / (mean or 1)
    high = value + 3 * error
    return Score(value, error, high, value, len(ratios), measured, claimed, has_spread=True, precision=DOUBLE)
