"""The search for the features' fourth-moment constants."""

from collections.abc import Sequence
from typing import Any

from rfbounds.empirics import moments
from rfbounds.model.problem import draw_weights
from rfbounds.model.streams import stream
from verify.checks.path import Path
from verify.checks.series import Series, measure
from verify.models.builtin._costs import dense
from verify.models.builtin._problems import FEATURE_SETTINGS, dimensions, problem_of
from verify.running.cells import Cost, Experiment, Job, Setting
from verify.verdicts.scale import spans_enough


def r_prime(path: Path, **more: Any) -> Series:
    """With `fixed_W=True` it is that of each trial's W, and not of the average over W."""
    return measure(
        path, MOMENTS, "r_prime", (Setting(s.only(*FEATURE_SETTINGS), **more) for s in path.settings)
    )


def pooled_r_prime(path: Path) -> Series:
    """On the fewest leading points that can show a rate, since the search is costly."""
    count = next((count for count in range(1, len(path.x)) if spans_enough(path.x[:count])), len(path.x))
    if len({setting.only(*FEATURE_SETTINGS) for setting in path.settings[:count]}) == 1:
        count = 1
    return r_prime(path.first(count).on_the_side())


def _moments(jobs: Sequence[Job], seed: int, trial: int) -> list[dict[str, float]]:
    (job,) = jobs
    problem = problem_of(job.setting)
    W = draw_weights(problem, stream(seed, "W", trial)) if job.setting.get("fixed_W") else None
    values = moments.search(problem, seed, trial, W)[0]
    if "printed_r_prime" in job.quantities:
        values["printed_r_prime"] = moments.printed_r_prime(problem, seed, trial)
    return [values]


def _moments_cost(jobs: Sequence[Job]) -> Cost:
    rows = 4 * max(1024, 8 * dimensions(jobs[0].setting)[3]) + moments.SCORING_PAIRS // 2
    return dense(jobs[0].setting, rows, products=2, eighs=2, calls=10_000)


MOMENTS = Experiment("moments", _moments, _moments_cost)
