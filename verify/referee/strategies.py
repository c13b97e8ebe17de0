"""Decide some claims together: each gets the strategy of its domain, and all share one loop and one budget."""

import math
from collections.abc import Sequence

from verify.claims.claim import Bound, Claim
from verify.claims.domains import Region
from verify.referee.budget import Budget
from verify.referee.finding import find_on_sweep
from verify.referee.loop import Task, run, sample
from verify.referee.search.strategy import search
from verify.referee.sequential import Conclusion, sequential_test
from verify.running.cells import Request
from verify.running.sampler import Sampler


def decide(
    claims: Sequence[Claim],
    sampler: Sampler,
    budget: Budget,
    for_searches: float = 0,
    beside: Sequence[Request] = (),
) -> list[Conclusion]:
    """Return each claim's conclusion. What is wanted `beside` them is sampled with their first looks.

    The searches share their part of the budget by their weights, and the sweeps get what they leave.
    """
    searches = sum(claim.weight for claim in claims if isinstance(claim.domain, Region))
    tasks = []
    for claim in claims:
        if isinstance(claim.domain, Region):
            share = (
                budget.lend(for_searches * claim.weight / searches)
                if claim.sampling.can_draw
                else Budget(math.inf)
            )
            tasks.append(Task(search(claim, sampler.samples, share, sampler.seed), share))
        else:
            is_sought = isinstance(claim.statement, Bound) and claim.statement.is_sought
            strategy = (
                find_on_sweep(claim, sampler.samples)
                if is_sought
                else sequential_test(claim, sampler.samples)
            )
            tasks.append(Task(strategy, budget))
    return run([*tasks, Task(sample(beside), budget)], sampler)[:-1]
