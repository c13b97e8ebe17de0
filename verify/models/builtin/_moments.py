"""The search for the features' fourth-moment constants."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.empirics import moments
from rfbounds.model.problem import draw_weights
from rfbounds.model.streams import stream
from verify.models.builtin._costs import dense
from verify.models.builtin._problems import FEATURE_SETTINGS, dimensions, problem_of
from verify.models.model import Output, Points
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost
from verify.verdicts.rates.scale import spans_enough


def r_prime(points: Points, **more: Any) -> Output:
    """Return r′ of the average over W, or with `fixed_W=True` that of each trial's W."""
    return Output(
        MOMENTS, "r_prime", [Setting(each.setting.only(*FEATURE_SETTINGS), **more) for each in points]
    )


def pooled_r_prime(points: Points) -> Output:
    """Return r′ on the fewest leading points that can show a rate, since the search for it is costly."""
    x = np.array([point.x for point in points])
    count = next((count for count in range(1, len(x)) if spans_enough(x[:count])), len(x))
    if len(set(r_prime(points[:count]).settings)) == 1:
        count = 1
    return replace(r_prime(points[:count]), on_the_side=True)


def _moments(queries: Sequence[Query], seed: int, trial: int) -> list[dict[str, float]]:
    (query,) = queries
    problem = problem_of(query.setting)
    W = draw_weights(problem, stream(seed, "W", trial)) if query.setting.get("fixed_W") else None
    values = moments.search(problem, seed, trial, W)[0]
    if "printed_r_prime" in query.quantities:
        values["printed_r_prime"] = moments.printed_r_prime(problem, seed, trial)
    return [values]


def _moments_cost(queries: Sequence[Query]) -> Cost:
    rows = 4 * max(1024, 8 * dimensions(queries[0].setting)[3]) + moments.SCORING_PAIRS // 2
    return dense(queries[0].setting, rows, products=2, eighs=2, calls=10_000)


MOMENTS = Experiment("moments", EachTrial(_moments), _moments_cost)
