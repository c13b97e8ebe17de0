"""The budget for further looks. It is charged in forecast cost, never by the clock, so that a seed gives the
same numbers on any machine, and a resumed run those of an unbroken one."""

from collections import defaultdict
from collections.abc import Iterable

from verify.running.cells import Cell, Experiment, Need, Setting
from verify.running.forecast import peak_memory, room_for_one_worker
from verify.running.measurements import Measurements
from verify.running.plan import plan

# Where a model declares no cost: a trial, and the factor for each point that its path was extended by.
NOMINAL_SECONDS, NOMINAL_GROWTH = 0.02, 4

Work = tuple[Experiment, Setting]


def work_of(need: Need) -> Work:
    """Needs that differ in this share no cell."""
    return need.experiment, need.setting.without(*need.experiment.free)


def price(needs: Iterable[Need], have: Measurements, extensions: float) -> float:
    """The seconds of one core that are forecast for what is missing; infinite if it cannot fit in memory."""
    cells = plan(needs, have)
    if peak_memory(cells, 1) > room_for_one_worker():
        return float("inf")
    return sum(_seconds(cell, extensions) for cell in cells)


def _seconds(cell: Cell, extensions: float) -> float:
    return cell.seconds if cell.cost else len(cell.trials) * NOMINAL_SECONDS * NOMINAL_GROWTH**extensions


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.spent = seconds, 0.0
        self.start_round()

    @property
    def left(self) -> float:
        return max(0.0, self.seconds - self.spent)

    def start_round(self) -> None:
        """The looks of one round are measured together, so work that they share is charged once."""
        self._needs: dict[tuple[Work, int], list[Need]] = defaultdict(list)
        self._prices: dict[tuple[Work, int], float] = defaultdict(float)

    def pay(self, needs: Iterable[Need], have: Measurements, extensions: int, *, overdraw: bool) -> bool:
        """Charge for these needs if enough is left, and say whether it was."""
        added = defaultdict(list)
        for need in needs:
            added[work_of(need), have.first_trial].append(need)
        prices = {work: price(self._needs[work] + new, have, extensions) for work, new in added.items()}
        cost = sum(seconds - self._prices[work] for work, seconds in prices.items())
        if cost > self.left and not overdraw:
            return False
        self.spent += cost
        self._prices.update(prices)
        for work, new in added.items():
            self._needs[work] += new
        return True
