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

from verify.claims.families import Family, Several, Symmetric
from verify.claims.ranges import Number
from verify.referee.loop import Strategy
from verify.referee.search.candidates import Candidate, Scorer
from verify.verdicts.intervals import Array, round_off

NUDGES, NUDGE = 6, 1e4  # changes to every number, each by up to so many roundings
CLEAR = 10  # times what those move it, by which a bound must be broken
SLIGHT = 1e-3  # a relative excess under this must also stand out from the noise along a line
LINE, STEP = 12, 30  # its points, and their spacing in multiples of that excess
REMOTE = 10  # doublings from ordinary numbers, within which no formula loses all its digits
STRIDE, SHORT_LINE = 4, 8  # doublings between the places on the way there, and the points of the line at each
FAINT, LOUD, SPACING = (
    (0.8, 0.43),
    1 / 3,
    0.2,
)  # powers of the precision: 3e-13 to 2e-7, 6e-6 and 7e-4 in double
MOVABLE = 1000  # a smaller whole number is taken as it is, since a step of 1 is no nudge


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


class RoundOff:
    """Tests the candidates of one claim, on a single trial. It cannot move the variables that are `held`."""

    def __init__(self, scorer: Scorer, held: set[str]) -> None:
        claim = scorer.stated
        self._is_rate, self._side, self._held = claim.bound.is_rate, claim.bound.sides[0], held
        single = replace(claim.bound, key="at_most" if self._side > 0 else "at_least", probability=None)
        self._scorer = Scorer(replace(claim, statement=single), scorer.samples, scorer.budget)
        self._answers: dict[tuple, bool] = {}

    def is_clear(self, witness: Candidate) -> Strategy[bool]:
        """Return whether its score is more than round-off."""
        key = tuple(witness.position.values())
        if key not in self._answers and self._scorer.claim.sampling.can_draw:
            self._answers[key] = (yield from self._stands_out(witness)) and not (
                yield from self._is_lost(witness)
            )
        return self._answers.get(key, True)

    def _stands_out(self, witness: Candidate) -> Strategy[bool]:
        """Compare the noise at the witness with its excess over an inequality, or with its size in a rate."""
        assert (score := witness.score)
        if score.has_spread or not (self._is_rate or score.rank > 0):
            return True
        size = max(abs(score.measured), abs(score.bound))
        margin = self._side * (score.measured - score.bound)
        is_slight = not self._is_rate and (margin < SLIGHT * size or not score.bound)
        nudged = yield from self._line(witness, min(NUDGE * score.precision, 1e-3) / NUDGES, NUDGES)
        # A large excess may sit on a jump, so there only the nudged values count.
        if len(nudged) and CLEAR * np.ptp([*nudged, margin] if is_slight else nudged) >= (
            size if self._is_rate else margin
        ):
            return False
        if not is_slight:
            return True
        line = yield from self._line(witness, STEP * margin / size if score.bound else SLIGHT, LINE)
        if len(line) < LINE:
            return bool(len(nudged) or score.bound) or margin > round_off(score.precision)
        return margin > np.median(np.abs(np.diff(line, 4)))

    def _is_lost(self, witness: Candidate) -> Strategy[bool]:
        """Return whether noise grows from faint to loud on the way to it. A step or a kink is loud from the first."""
        assert witness.score
        precision, depth = witness.score.precision, self._depth(witness)
        has_been_faint = False
        for share in np.linspace(1, 0, math.ceil(min(depth, 100) / STRIDE) + 1) if depth > REMOTE else ():
            scored = yield from self._nudged(self._pulled(witness, share), precision**SPACING, SHORT_LINE)
            if len(scored) == SHORT_LINE:
                differences = np.diff(scored[:, 0] - scored[:, 1], 4)
                is_noise = differences.min() < 0 < differences.max()
                noise = np.median(np.abs(differences)) / np.abs(scored).max() if is_noise else 0
                if has_been_faint and noise > precision**LOUD:
                    return True
                has_been_faint |= precision ** FAINT[0] < noise < precision ** FAINT[1]
        return False

    def _line(self, witness: Candidate, step: float, count: int) -> Strategy[Array]:
        """Return the margins at evenly spaced settings that start beside the witness, since that may sit on a kink."""
        sides = yield from self._nudged(witness, step, count)
        return self._side * (sides[:, 0] - sides[:, 1])

    def _nudged(self, witness: Candidate, step: float, count: int) -> Strategy[Array]:
        """Return the two sides at those settings that have them, shape (settings, 2); none if nothing can move."""
        stage, line = witness.stage, []
        for k in range(1, count + 1):
            point = tuple(
                value if axis.name in self._held else _stepped(value, step, k, axis.is_whole, axis.start)
                for axis, value in zip(stage.region.axes, stage.point, strict=True)
            )
            members = {
                name: _nudged(stage.families[name], each, step, k) for name, each in witness.members.items()
            }
            line.append(Candidate(replace(stage, point=point), members))
        scored = [] if line[-1].position == witness.position else (yield from self._scorer.score(line, 1))
        return np.reshape([(each.score.measured, each.score.bound) for each in scored if each.score], (-1, 2))

    def _offsets(self, witness: Candidate) -> Sequence[Offset]:
        """Return those of its open variables, which are ordinary at their starts."""
        return [
            Offset(np.zeros(()), np.array(float(value)), value if axis.name in self._held else axis.start)
            for axis, value in zip(witness.stage.region.axes, witness.stage.point, strict=True)
        ]

    def _depth(self, witness: Candidate) -> float:
        bounded = (_offset(witness.stage.families[name], each) for name, each in witness.members.items())
        return max((each.depth for each in (*self._offsets(witness), *bounded)), default=0)

    def _pulled(self, witness: Candidate, share: float) -> Candidate:
        stage, members = witness.stage, dict(witness.members)
        values = (float(each.pulled(share)) for each in self._offsets(witness))
        point = tuple(
            round(x) if axis.is_whole else x for axis, x in zip(stage.region.axes, values, strict=True)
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


def _stepped(value: float, step: float, count: int, is_whole: bool, start: float) -> float:
    """Return a number after so many equal steps, which go towards its start unless it is there."""
    length = step * value
    if is_whole:
        length = max(1, round(length)) if value >= MOVABLE else 0
    towards = 1 if start > value else -1
    is_at_start = abs(start - value) < LINE * length
    return value + count * length * (towards if not is_at_start else 1 if is_whole or value > start else -1)


def _nudged(family: Family, member: Array, step: float, count: int) -> Array:
    """Return a member after so many equal steps, each of a different share of every number's distance to its anchor."""
    if isinstance(family, Number) and family.is_whole:
        return family.mend(np.array(_stepped(float(member), step, count, True, family.ends[0])))
    change = count * step * np.random.default_rng(0).uniform(0.5, 1, member.shape)
    if matrices := _spectrum(family):
        origin, shrink = matrices.origin, 1 - change[..., :1]
        return origin + shrink * np.swapaxes(shrink, -1, -2) * (member - origin)
    anchor, distance, _ = Offset.of(family, member)
    inwards = np.clip(family.typical - member, -np.abs(anchor), np.abs(anchor))
    nudged = family.mend(member + change * np.where(distance, distance, inwards))
    return member if nudged is None else nudged
