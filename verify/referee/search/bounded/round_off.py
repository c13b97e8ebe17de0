"""The one test for round-off, which every witness passes.

Noise in the last digits shows when the witness's numbers are nudged. A formula that has lost all its digits can be
perfectly smooth, as log(1 + x) is 0 for every x under 1e-16. That shows on the way there from ordinary numbers, along
which the noise grows from faint to loud. Noise is read from high differences along a line (Moré and Wild 2011).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from verify.claims.domains import Axis
from verify.claims.families import Family, Several, Symmetric
from verify.claims.ranges import Number
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import Candidate, Scorer
from verify.verdicts.intervals import DOUBLE, Array, round_off

NUDGE = 1e3  # roundings in a step, which no sound formula feels
CLEAR = 10  # times the noise, by which a bound must be broken
SLIGHT = 1e-3  # a relative excess under this must also stand out along a longer line
LEAST_STEP = 1e-5  # of that line; round-off in wider steps shows on the way there
STRETCHES = np.array(
    [1, 2.3, 5.9]
)  # of that step, since one line may keep time with the digits that are lost
REMOTE = 10  # doublings from ordinary numbers, within which no formula loses all its digits
STRIDE = 3  # doublings between the places on the way there
FAINT, LOUD, SPACING = 0.8, 1 / 3, 0.22  # powers of the precision: 3e-13, 6e-6 and 4e-4 in double
MOVABLE = 1000  # a smaller whole number is taken as it is, since a step of 1 is no nudge
LINE = np.array([1, 2, 4, 7, 8, 10, 13, 15])  # in steps, and uneven, so that no sawtooth keeps time with it


class Offset(NamedTuple):
    """Numbers as their signed `distance` from an `anchor`, beside the `unit` distance that is ordinary."""

    anchor: Array
    distance: Array
    unit: float

    @classmethod
    def of(cls, family: Family, member: Array) -> "Offset":
        anchors = np.array(family.anchors)
        anchor = anchors[np.abs(member[..., None] - anchors).argmin(axis=-1)]
        return cls(anchor, member - anchor, min(1, np.ptp(anchors) / 4 or 1))

    @property
    def depth(self) -> float:
        """The most doublings by which one of them is nearer than ordinary, or further."""
        sizes = np.abs(self.distance[self.distance != 0]) / self.unit
        return float(np.abs(np.log2(sizes)).max(initial=0))

    def pulled(self, share: float) -> Array:
        """Return them this share of the way to ordinary, in logs."""
        return self.anchor + np.sign(self.distance) * np.abs(self.distance) ** (1 - share) * self.unit**share


class Beside(NamedTuple):
    """The two sides of a claim at some steps from a witness."""

    steps: Array
    measured: Array
    bound: Array

    @property
    def gaps(self) -> Array:
        return self.measured - self.bound

    @property
    @np.errstate(over="ignore")
    def ratios(self) -> Array:
        return self.measured / np.where(self.bound, self.bound, 1)


class RoundOff:
    """Tests the candidates of one claim, on a single trial. It cannot move the variables that are `held`."""

    def __init__(self, scorer: Scorer, held: set[str]) -> None:
        claim = scorer.stated
        self._is_rate, self._side, self._held = claim.bound.is_rate, claim.bound.sides[0], held
        single = replace(claim.bound, key="at_most" if self._side > 0 else "at_least", probability=None)
        self._scorer = Scorer(replace(claim, statement=single), scorer.samples, scorer.budget)
        self._lost: dict[tuple, bool] = {}

    def is_clear(self, witness: Candidate) -> Strategy[bool]:
        """Return whether its score is more than round-off."""
        if not self._scorer.claim.sampling.can_draw:
            return True
        with np.errstate(divide="ignore"):  # what is lost at one place is lost nearby
            sizes = [np.log2(np.abs(each.distance)).round().tobytes() for each in self._offsets(witness)]
        if (key := (*witness.stage.listed.values(), *sizes)) not in self._lost:
            self._lost[key] = yield from self._is_lost(witness)
        return not self._lost[key] and (yield from self._stands_out(witness))

    def _stands_out(self, witness: Candidate) -> Strategy[bool]:
        """Compare the noise at the witness with its excess over an inequality, or with its size in a rate."""
        assert witness.score
        score = witness.score
        if score.has_spread or not (self._is_rate or score.rank > 0):
            return True
        near = yield from self._line(witness, min(NUDGE * score.precision, 1e-4))
        if self._is_rate:
            return abs(score.measured / score.bound) >= CLEAR * _noise(near.steps, near.ratios)
        gap, size = score.measured - score.bound, max(abs(score.measured), abs(score.bound))
        noises = [_noise(near.steps, near.gaps)]
        if len(near.steps) > 1:  # the witness's own last digit moves the quantity so much
            noises.append(np.median(np.abs(np.diff(near.measured) / np.diff(near.steps))) / NUDGE)
        if abs(gap) < SLIGHT * size or not score.bound:
            if len(near.steps) == len(LINE):  # a large excess may sit on a jump, but a slight one may not
                noises.append(abs(gap - np.polyfit(near.steps, near.gaps, 2)[-1]))
            if abs(gap) > CLEAR * max(noises):
                noises.append(
                    (yield from self._noise_further(witness, abs(gap) / size if score.bound else 0))
                )
        if not (
            score.bound or len(near.steps)
        ):  # beside a bound of 0, one that cannot move has no scale but 1
            noises.append(round_off(score.precision) / CLEAR)
        return self._side * gap >= CLEAR * max(noises)

    def _noise_further(self, witness: Candidate, excess: float) -> Strategy[float]:
        """Return the noise along longer lines. Between whole numbers, what is loud is the quantity's own variation."""
        assert witness.score
        loud, noises = witness.score.precision**LOUD * (abs(witness.score.bound) or 1), []
        for step in max(LEAST_STEP, excess) * STRETCHES:
            line = yield from self._line(witness, step, moves_whole=True)
            if _noise(line.steps, line.gaps) > loud:
                line = yield from self._line(witness, step)
            noises.append(_noise(line.steps, line.gaps))
        return max(noises)

    def _is_lost(self, witness: Candidate) -> Strategy[bool]:
        """Return whether noise grows from faint to loud on the way to it. A step or a kink is loud from the first."""
        assert witness.score
        score, precision = witness.score, witness.score.precision
        depth = max((each.depth for each in self._offsets(witness)), default=0)
        # A quantity as small as a last digit may be noise all the way, so it is held against the bound.
        least = float(not self._is_rate and abs(score.measured) < round_off(precision))
        faint = 0
        for share in np.linspace(1, 0, math.ceil(min(depth, 100) / STRIDE) + 1) if depth > REMOTE else ():
            line = yield from self._line(self._pulled(witness, share), precision**SPACING, moves_whole=True)
            noise, size = _noise(line.steps, line.ratios), np.abs(line.ratios).max(initial=least)
            if faint > 1 and noise > precision**LOUD * size:
                return True
            faint += bool(precision**FAINT * size < noise < precision**LOUD * size)
        return False

    def _line(self, witness: Candidate, step: float, *, moves_whole: bool = False) -> Strategy[Beside]:
        """Measure settings to one side of the witness, which may itself sit on a kink."""
        stage, line = witness.stage, []
        held = self._held | {axis.name for axis in stage.region.axes if axis.is_whole and not moves_whole}
        for k in LINE.tolist():
            point = tuple(
                value if axis.name in held else _stepped(axis, value, step, k)
                for axis, value in zip(stage.region.axes, stage.point, strict=True)
            )
            members = {
                name: _nudged(stage.families[name], each, step, k) for name, each in witness.members.items()
            }
            line.append(Candidate(replace(stage, point=point), members))
        scored = [] if line[-1].position == witness.position else (yield from self._scorer.score(line, 1))
        found = [
            (k, each.score.measured, each.score.bound)
            for k, each in zip(LINE, scored, strict=False)
            if each.score
        ]
        return Beside(*np.reshape(found, (-1, 3)).T)

    def _offsets(self, witness: Candidate) -> Sequence[Offset]:
        """Return those of its open variables, which are ordinary at their starts, and then those of its members."""
        stage = witness.stage
        along_axes = (
            Offset(np.zeros(()), np.array(float(value)), value if axis.name in self._held else axis.start)
            for axis, value in zip(stage.region.axes, stage.point, strict=True)
        )
        return [*along_axes, *(_offset(stage.families[name], each) for name, each in witness.members.items())]

    def _pulled(self, witness: Candidate, share: float) -> Candidate:
        stage, members = witness.stage, dict(witness.members)
        values = (float(each.pulled(share)) for each in self._offsets(witness))
        point = tuple(
            round(x) if axis.is_whole else x for axis, x in zip(stage.region.axes, values, strict=False)
        )
        for name, member in members.items():
            family, offset = stage.families[name], _offset(stage.families[name], member)
            if not _spectrum(family):
                pulled = family.mend(offset.pulled(share))
            else:
                pulled = family.scaled(member, float(offset.distance or 1) ** -share)
            members[name] = member if pulled is None else pulled
        return Candidate(replace(stage, point=point), members)


def _spectrum(family: Family) -> Symmetric | None:
    """Return the family of its matrices, if they are bound by their eigenvalues and so cannot move entry by entry."""
    each = family.each if isinstance(family, Several) else family
    return each if isinstance(each, Symmetric) else None


def _offset(family: Family, member: Array) -> Offset:
    return Offset.of(family, np.abs(member).max() if _spectrum(family) else member)


@np.errstate(over="ignore", invalid="ignore")
def _noise(steps: Array, values: Array) -> float:
    """Return the noise's standard deviation, from divided differences of order 4. Those of one sign are no noise."""
    weights = np.eye(len(steps))
    for order in range(1, 5):
        weights = np.diff(weights, axis=0) / (steps[order:] - steps[:-order])[:, None]
    differences = weights @ (values - values[:1]) / np.linalg.norm(weights, axis=1)
    is_noise = len(differences) and differences.min() < 0 < differences.max()
    return float(np.median(np.abs(differences))) / 0.67 if is_noise else 0.0


def _stepped(axis: Axis, value: float, step: float, count: int) -> float:
    """Return an open variable after so many steps, which go towards its start unless it is there."""
    length = step * value
    if axis.is_whole:  # by twos, since odd and even ones may really differ
        length = 2 * math.ceil(length / 2) if value >= MOVABLE else 0
    is_at_start = abs(axis.start - value) < LINE[-1] * length
    return value + count * length * (axis.sign if is_at_start else -axis.sign)


def _nudged(family: Family, member: Array, step: float, count: int) -> Array:
    """Return a member after so many steps, each of about this share of every number's distance to its anchor."""
    if isinstance(family, Number) and family.is_whole:
        return member
    counts = count * (1 - np.sin(np.arange(member.size)).reshape(member.shape) ** 2 / 2)
    if matrices := _spectrum(family):
        origin, shrink = matrices.origin, 1 - step * counts[..., :1]
        return origin + shrink * np.swapaxes(shrink, -1, -2) * (member - origin)
    anchor, distance, _ = Offset.of(family, member)
    way = np.where(distance, distance, np.clip(family.typical - member, -np.abs(anchor), np.abs(anchor)))
    length = np.maximum(step * np.abs(way), NUDGE * DOUBLE * np.abs(member))
    nudged = family.mend(member + counts * np.sign(way) * length)
    return member if nudged is None else nudged
