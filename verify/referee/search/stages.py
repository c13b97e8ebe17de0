"""The stages at a point: every combination of the listed values, the few whole numbers and the sizes."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.domains import Closed, Coordinates
from verify.claims.regions import region_of
from verify.claims.settings import StatedSettings
from verify.claims.unknowns import TooLargeError, families_at, needed_by
from verify.referee.search.candidates import Stage
from verify.referee.search.scores import Exclusion

FEW_WHOLE = 32  # numbers of a range, which are then all tried, as if they were listed
FEW_COMBINATIONS = 1024  # of such ranges
MOST_STAGES = 10_000


class Stages:
    """Makes the stages of a claim. `in_sizes` are the variables on which the size of an instance depends."""

    def __init__(self, claim: Claim) -> None:
        self._claim, self._region = claim, region_of(claim)
        self.in_sizes = self.sources({name for each in self._region.unknowns for name in each.size_names})
        self._listed: dict[str, Sequence[float]] = {}
        combinations = 1
        for each in sorted(
            self._region.closed, key=lambda each: (each.is_range, each.values[-1] - each.values[0])
        ):
            if values := self._values(each, min(FEW_WHOLE, FEW_COMBINATIONS // combinations)):
                self._listed[each.name] = values
                combinations *= len(values)
        self._ranges = {
            each.name: each.family for each in self._region.closed if each.name not in self._listed
        }
        self.searched = {*self._ranges, *(each.name for each in self._region.unknowns)}

    def sources(self, names: set[str]) -> set[str]:
        """Return these names, and all from which a study works them out."""
        settings = self._claim.settings
        return (
            names | needed_by(names, settings.entries, {}).keys()
            if isinstance(settings, StatedSettings)
            else names
        )

    def at(self, point: Coordinates) -> list[Stage]:
        """Return them in ascending order. One that cannot be searched says why, in what it has left out."""
        region = self._region
        if region.rows:
            return [Stage(region, point, row, {}) for row in region.rows_at.get(point, ())]
        stages = list(islice(self._combined(point), MOST_STAGES + 1))
        for stage in stages[MOST_STAGES:]:
            stage.leave_out(stage.position({}), Exclusion.SKIPPED)
        return sorted(stages, key=lambda each: sum(each.place))

    def _combined(self, point: Coordinates) -> Iterator[Stage]:
        region, settings = self._region, self._claim.settings
        for choice in product(*map(enumerate, self._listed.values())):
            listed = {name: value for name, (_, value) in zip(self._listed, choice, strict=True)}
            place = (*region.depths(point), *(step for step, _ in choice))
            stage = Stage(region, point, listed, self._ranges, place)
            try:
                if region.unknowns and isinstance(settings, StatedSettings):
                    instances = families_at(
                        region.unknowns, stage.position({}), settings.model, settings.entries
                    )
                    stage.families = {**self._ranges, **instances}
            except TooLargeError:
                stage.leave_out(stage.position({}), Exclusion.TOO_LARGE)
            except InputError:  # these sizes make no instance
                stage.leave_out(stage.position({}), Exclusion.INVALID)
            yield stage

    def _values(self, closed: Closed, most: int) -> Sequence[float]:
        """Return the values at which a variable is tried; none if it is searched."""
        low, high = closed.values[0], closed.values[-1]
        if not closed.is_range:
            return closed.values
        if closed.is_whole and high - low < most:
            return range(int(low), int(high) + 1)
        return sorted(closed.family.ladder(0)[:FEW_WHOLE]) if closed.name in self.in_sizes else ()
