"""Search along one number: try a ladder of its values, and then close in on each peak."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from verify.claims.ranges import SMALL
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import Candidate
from verify.referee.search.bounded.heading import rises_steadily
from verify.referee.search.bounded.round_off import REMOTE
from verify.referee.search.bounded.scores import Exclusion, Score

FEWEST_RUNGS = 9  # that are tried whatever they cost
FIRST_SHARE = 0.6  # of a search's calls, for the rungs
PEAKS = 3
MOST_HALVINGS = 30
RESOLVED = 1e-8  # in the log of the ratio, between a peak and its neighbours
RETREAT = 4  # doublings before a value at round-off, from which on none is believed


@dataclass
class Line:
    """The `ladder` has the values to try, the coarse ones first.

    evaluate: gives the scored candidate at each of some values. is_clear: tests one for round-off.
    remoteness: gives the end that a value is nearest to, and by how many doublings it is extreme.
    """

    ladder: Sequence[float]
    evaluate: Callable[[Sequence[float]], Strategy[list[Candidate]]]
    is_clear: Callable[[Candidate], Strategy[bool]]
    remoteness: Callable[[float], tuple[float, float]]
    is_whole: bool = False
    tried: dict[float, Candidate] = field(default_factory=dict)

    def search(self, calls: float, also: Sequence[float] = ()) -> Strategy[list[Candidate]]:
        """Return the candidates at its highest peaks, after about so many calls. Try these values `also`.

        Should the peaks prove to be round-off, the highest rung, ordinary value and value under the bound follow.
        """
        yield from self._try(
            [*self.ladder[: max(FEWEST_RUNGS + SMALL * self.is_whole, int(FIRST_SHARE * calls))], *also]
        )
        yield from self._cut_off_round_off()
        rungs, highest = sorted(self.ladder), self._peaks()[:1]
        for _ in range(MOST_HALVINGS):
            if len(self.tried) >= calls or not (values := self._beside_peaks(rungs)):
                break
            yield from self._try(values)
        ranked = sorted(self._scored(), key=lambda x: -self.tried[x].rank)
        highest += [x for x in ranked if self.remoteness(x)[1] <= REMOTE][:1]
        highest += [x for x in ranked if self.tried[x].rank <= 0][:1]
        return [self.tried[x] for x in dict.fromkeys([*self._peaks(), *highest])]

    def open_ends(self) -> Iterator[list[tuple[float, Score]]]:
        """Yield the rungs' scores by their remoteness, on the way to each end that has no score of its own.

        They must rise steadily towards it, or else to the highest of all.
        """
        scored = set(self._scored())
        ways: dict[float, dict[float, Score]] = defaultdict(dict)
        for x in sorted(scored.intersection(self.ladder), key=lambda x: self.tried[x].rank):
            (end, depth), score = self.remoteness(x), self.tried[x].score
            assert score
            ways[end][depth] = score  # of two sides, the worse
        highest = max((score.rank for way in ways.values() for score in way.values()), default=0)
        for end, by_depth in ways.items():
            way = sorted(by_depth.items())
            depth, last = way[-1]
            if end not in scored and depth > REMOTE and (last.rank >= highest or rises_steadily(way)):
                yield way

    def _scored(self) -> list[float]:
        return [x for x, each in self.tried.items() if each.score]

    def _try(self, values: Sequence[float]) -> Strategy[None]:
        new = [x for x in dict.fromkeys(values) if x not in self.tried]
        self.tried |= zip(new, (yield from self.evaluate(new)), strict=True)

    def _peaks(self) -> list[float]:
        """Return the highest few values that neither neighbour passes. Among equals, the least extreme is first."""
        values = sorted(self.tried)
        ranks = [round(self.tried[x].rank, 9) for x in values]
        heights = {
            x: ranks[i]
            for i, x in enumerate(values)
            if max(ranks[max(0, i - 1) : i + 2]) == ranks[i] > -math.inf
        }
        return sorted(heights, key=lambda x: (-heights[x], self.remoteness(x)[1]))[:PEAKS]

    def _cut_off_round_off(self) -> Strategy[None]:
        """Forget the values from which on the highest peak is round-off, which would crowd out the real ones."""
        while peaks := self._peaks():
            end, depth = self.remoteness(peaks[0])
            if depth <= REMOTE or (yield from self.is_clear(self.tried[peaks[0]])):
                return
            for x, each in self.tried.items():
                if (place := self.remoteness(x))[0] == end and place[1] >= depth - RETREAT and each.score:
                    self.tried[x] = each.at_round_off()

    def _beside_peaks(self, rungs: list[float]) -> list[float]:
        """Return the values halfway from each peak to its neighbours, unless they are as high, within their noise."""
        values, halves = sorted(self.tried), []
        for x in self._peaks():
            peak, i = self.tried[x], values.index(x)
            assert peak.score
            others = [
                values[k]
                for k in (i - 1, i + 1)
                if 0 <= k < len(values) and self.tried[values[k]].cause != Exclusion.ROUND_OFF
            ]
            if any(
                peak.rank - self.tried[each].rank > RESOLVED + min(peak.score.error, 1) / 2 for each in others
            ):
                halves += [self._halfway(rungs, *sorted((x, each))) for each in others]
        return [x for x in halves if x not in self.tried]

    def _halfway(self, rungs: list[float], low: float, high: float) -> float:
        if between := rungs[bisect_right(rungs, low) : bisect_left(rungs, high)]:
            return between[len(between) // 2]
        return round((low + high) / 2) if self.is_whole else (low + high) / 2
