"""The budget. It is charged in the cost of trials and never by the clock, so that a resumed run makes the choices
of an unbroken one, and a model that declares its cost those of any other machine."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from verify.running.cells import Cell, Request
from verify.running.columns import Cost
from verify.running.forecast import PROCESS_BYTES, room_for_one_worker
from verify.running.plan import Work, plan, work_of
from verify.running.samples import Samples

ALIKE = 3  # proposals whose efforts are within this factor go together, which keeps the workers busy

Asker = TypeVar("Asker", bound=Hashable)


class Terms(Enum):
    FREE = auto()  # it belongs to the study itself
    REQUIRED = auto()  # it is charged, even if that overdraws the budget
    OPTIONAL = auto()


class Proposal(NamedTuple):
    """Samples that a strategy would like next.

    effort: a guess at how many times their price it will take to settle the claim; with luck, `least_effort`.
    cap: the most seconds that they are worth.
    """

    requests: Sequence[Request]
    terms: Terms = Terms.OPTIONAL
    effort: float = 1
    least_effort: float = 0
    cap: float = math.inf


def price(requests: Iterable[Request], have: Samples) -> float:
    """Forecast the seconds of one core for what is missing; infinite if it cannot fit in memory."""
    return _seconds(plan(requests, have), have)


def cost_of_a_trial(requests: Iterable[Request], have: Samples) -> Cost:
    """Forecast one trial of all that is requested, whether or not it has been sampled."""
    costs = [have.timings.cost(cell) for cell in plan(requests, Samples())]
    return Cost(sum(each.seconds for each in costs), max((each.memory for each in costs), default=0))


def _seconds(cells: list[Cell], have: Samples) -> float:
    costs = list(map(have.timings.cost, cells))
    if any(cost.memory + PROCESS_BYTES > room_for_one_worker() for cost in costs):
        return math.inf
    return sum(cost.seconds * len(cell.trials) for cost, cell in zip(costs, cells, strict=True))


class Budget:
    """Seconds to spend. It can `lend` some as a budget of their own, and gets back what is left of them."""

    def __init__(self, seconds: float, lender: "Budget | None" = None) -> None:
        self.seconds, self.spent = seconds, 0.0
        self._lender, self._loans = lender, 0
        self._is_exhausted = False
        self._bill: _Bill | None = None

    @property
    def left(self) -> float:
        return max(0.0, self.seconds - self.spent)

    def lend(self, seconds: float) -> "Budget":
        self.spent += seconds
        self._loans += 1
        return Budget(seconds, self)

    def charge(self, seconds: float) -> None:
        """Pay for work other than trials."""
        self.spent += seconds

    @contextmanager
    def reserving(self, share: float) -> Iterator[None]:
        """Count a share of what is left as spent, for the time being."""
        reserve = share * self.left if math.isfinite(self.left) else 0
        self.spent += reserve
        yield
        self.spent -= reserve

    def repay(self) -> None:
        if self._lender:
            self._lender.spent -= self.left
            self._lender._loans -= 1

    def settle(self) -> None:
        """Charge what the last round's trials really cost, in place of their forecast."""
        if self._bill:
            self.spent += self._bill.correction()
            self._bill = None

    def grant(self, asked: Mapping[Asker, Sequence[Proposal]], have: Samples) -> dict[Asker, Proposal | None]:
        """Give one of its proposals to each asker that is cheapest to settle, or None to all if nothing is left.

        The others wait, so that one costly look cannot starve many cheap claims that each need several.
        """
        if self._is_exhausted and self._loans:
            return {}
        efforts, bill = _efforts(asked, have), _Bill(have)
        self._bill = bill
        granted: dict[Asker, Proposal | None] = {}
        for asker in sorted(asked, key=efforts.__getitem__):
            if granted and efforts[asker] > max(self.left / len(asked), ALIKE * efforts[next(iter(granted))]):
                break
            if proposal := next((each for each in asked[asker] if self._pay(each, bill)), None):
                granted[asker] = proposal
        self._is_exhausted = not granted
        return granted or ({} if self._loans else dict.fromkeys(asked))

    def _pay(self, proposal: Proposal, bill: "_Bill") -> bool:
        if proposal.terms == Terms.FREE:
            return True
        alone, added = bill.quote(proposal)
        is_affordable = alone <= proposal.cap and max(added, alone * proposal.least_effort) <= self.left
        if proposal.terms == Terms.OPTIONAL and not is_affordable:
            return False
        self.spent += added if math.isfinite(added) else 0  # the sampler refuses what cannot fit
        bill.accept()
        return True


class _Item(NamedTuple):
    requests: list[Request]
    cells: list[Cell]
    seconds: float


class _Bill:
    """What one round has granted. It is sampled together, so work that proposals share is charged once."""

    def __init__(self, have: Samples) -> None:
        self._have = have
        self._accepted: dict[Work, _Item] = {}
        self._quoted: dict[Work, _Item] = {}

    def quote(self, proposal: Proposal) -> tuple[float, float]:
        """Return its price alone, and what it adds to the bill."""
        by_work = defaultdict(list)
        for request in proposal.requests:
            by_work[work_of(request)].append(request)
        alone = added = 0.0
        self._quoted = {}
        for work, requests in by_work.items():
            own, earlier = self._item(requests), self._accepted.get(work)
            self._quoted[work] = self._item(earlier.requests + requests) if earlier else own
            alone += own.seconds
            added += self._quoted[work].seconds - (earlier.seconds if earlier else 0)
        return alone, added

    def accept(self) -> None:
        """Add the last quote."""
        self._accepted |= self._quoted

    def correction(self) -> float:
        """Return by how much the cells have cost more than their forecast, now that they have been timed."""
        timed = (item for (experiment, _), item in self._accepted.items() if not experiment.cost)
        errors = (sum(map(self._have.seconds_taken, item.cells)) - item.seconds for item in timed)
        return sum(error for error in errors if math.isfinite(error))

    def _item(self, requests: list[Request]) -> _Item:
        cells = plan(requests, self._have)
        return _Item(requests, cells, _seconds(cells, self._have))


def _efforts(asked: Mapping[Asker, Sequence[Proposal]], have: Samples) -> dict[Asker, float]:
    """Guess the seconds that would settle each, by its first choice. Those who want the same draws share them."""
    wanted = {
        asker: first
        for asker, (first, *_) in asked.items()
        if first.terms == Terms.OPTIONAL and len(asked) > 1
    }
    draws = {
        asker: frozenset((work_of(each), each.trials) for each in first.requests if have.missing(each))
        for asker, first in wanted.items()
    }
    sharers = Counter(draws.values())
    return dict.fromkeys(asked, 0.0) | {
        asker: first.effort * price(first.requests, have) / sharers[draws[asker]]
        for asker, first in wanted.items()
    }
