"""The budget. It is charged in forecast cost and never by the clock, so that a seed gives the same numbers on
any machine, and a resumed run those of an unbroken one."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from verify.running.cells import Cell, Request
from verify.running.forecast import NOMINAL_SECONDS, peak_memory, room_for_one_worker
from verify.running.plan import Work, plan, work_of
from verify.running.samples import Samples

NOMINAL_GROWTH = 4  # of the cost that a model does not declare, with each doubling
ALIKE = 3  # proposals whose efforts are within this factor go together, which keeps the workers busy

Asker = TypeVar("Asker", bound=Hashable)


class Terms(Enum):
    FREE = auto()  # it belongs to the study itself
    REQUIRED = auto()  # it is charged, even if that overdraws the budget
    OPTIONAL = auto()


class Proposal(NamedTuple):
    """Samples that a strategy would like next.

    doublings: how far beyond the stated sizes they lie, which sets the cost of a model that declares none.
    effort: a guess at how many times their price it will take to settle the claim; with luck, `least_effort`.
    cap: the most seconds that they are worth.
    """

    requests: Sequence[Request]
    terms: Terms = Terms.OPTIONAL
    doublings: float = 0
    effort: float = 1
    least_effort: float = 0
    cap: float = math.inf


def price(requests: Iterable[Request], have: Samples, doublings: float) -> float:
    """Forecast the seconds of one core for what is missing; infinite if it cannot fit in memory."""
    cells = plan(requests, have)
    if peak_memory(cells, 1) > room_for_one_worker():
        return math.inf
    return sum(_seconds(cell, doublings) for cell in cells)


def _seconds(cell: Cell, doublings: float) -> float:
    return cell.seconds if cell.cost else len(cell.trials) * NOMINAL_SECONDS * NOMINAL_GROWTH**doublings


class Budget:
    """Seconds to spend. It can `lend` some as a budget of their own, and gets back what is left of them."""

    def __init__(self, seconds: float, lender: "Budget | None" = None) -> None:
        self.seconds, self.spent = seconds, 0.0
        self._lender, self._loans = lender, 0
        self._is_exhausted = False

    @property
    def left(self) -> float:
        return max(0.0, self.seconds - self.spent)

    def lend(self, seconds: float) -> "Budget":
        self.spent += seconds
        self._loans += 1
        return Budget(seconds, self)

    def repay(self) -> None:
        if self._lender:
            self._lender.spent -= self.left
            self._lender._loans -= 1

    def grant(self, asked: Mapping[Asker, Sequence[Proposal]], have: Samples) -> dict[Asker, Proposal | None]:
        """Give one of its proposals to each asker that is cheapest to settle, or None to all if nothing is left.

        The others wait, so that one costly look cannot starve many cheap claims that each need several.
        """
        if self._is_exhausted and self._loans:
            return {}
        efforts, bill = _efforts(asked, have), _Bill(have)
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
        self.spent += added
        bill.accept()
        return True


class _Bill:
    """What one round has granted. It is sampled together, so work that proposals share is charged once."""

    def __init__(self, have: Samples) -> None:
        self._have = have
        self._accepted: dict[Work, tuple[list[Request], float]] = {}
        self._quoted: dict[Work, tuple[list[Request], float]] = {}

    def quote(self, proposal: Proposal) -> tuple[float, float]:
        """Return its price alone, and what it adds to the bill."""
        by_work = defaultdict(list)
        for request in proposal.requests:
            by_work[work_of(request)].append(request)
        alone = added = 0.0
        self._quoted = {}
        for work, requests in by_work.items():
            earlier, paid = self._accepted.get(work, ([], 0.0))
            own = price(requests, self._have, proposal.doublings)
            whole = price(earlier + requests, self._have, proposal.doublings) if earlier else own
            self._quoted[work] = (earlier + requests, whole)
            alone += own
            added += whole - paid
        return alone, added

    def accept(self) -> None:
        """Add the last quote."""
        self._accepted |= self._quoted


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
        asker: first.effort * price(first.requests, have, first.doublings) / sharers[draws[asker]]
        for asker, first in wanted.items()
    }
