"""The one loop. In each round every strategy proposes samples, the budget grants some, and all are drawn together."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from verify.referee.budget import Budget, Proposal, Terms
from verify.running.cells import Request
from verify.running.sampler import Sampler

T = TypeVar("T")

# It yields proposals, the best first. It is resumed with the one that has been sampled, or with None if all
# were refused, and then ends with what it has.
Strategy = Generator[Sequence[Proposal], Proposal | None, T]


class Task(NamedTuple):
    strategy: Strategy[Any]
    budget: Budget


def run(tasks: Sequence[Task], sampler: Sampler) -> list[Any]:
    """Return what each task's strategy ends with."""
    ends: list[Any] = [None] * len(tasks)
    waiting: dict[Budget, dict[int, Sequence[Proposal]]] = defaultdict(dict)
    answers: dict[int, Proposal | None] = dict.fromkeys(range(len(tasks)))
    is_first = True
    while answers:
        for number, answer in sorted(answers.items()):
            strategy, budget = tasks[number]
            waiting[budget].pop(number, None)
            try:
                waiting[budget][number] = strategy.send(answer)
            except StopIteration as end:
                ends[number] = end.value
                budget.repay()
        answers = {}
        for budget, asked in waiting.items():
            answers |= budget.grant(asked, sampler.samples) if asked else {}
        sampler.fetch(
            (request for each in answers.values() if each for request in each.requests), is_first=is_first
        )
        for budget in waiting:
            budget.settle()
        is_first = False
    return ends


def sample(requests: Sequence[Request]) -> Strategy[None]:
    """Ask for what the study needs in any case."""
    yield [Proposal(requests, Terms.FREE)]
