"""The checks that can be called from Python."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.model.streams import stream
from rfbounds.model.validation import Array, brief, finite_array, real, whole
from verify.checks.judging import confirmed
from verify.checks.series import Series, Sweep
from verify.custom.records import Sample, results_of
from verify.formula import Formula, symbol_name
from verify.outcome import Results
from verify.running.cells import Cost, Experiment, Job, Setting, Values
from verify.running.measurements import Measurements
from verify.running.runner import Runner
from verify.study import run_study
from verify.verdicts.rate import Rate, check_span, tends_to_zero
from verify.verdicts.verdict import Judgement, Verdict

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

Function = Callable[[Any, np.random.Generator], float]


@dataclass(frozen=True, eq=False, repr=False)
class RateResult(Rate):
    """A `Rate` that can be shown, tabulated, drawn and written as a report."""

    _results: Results = field(kw_only=True)

    def to_frame(self) -> "pandas.DataFrame":
        """Return one row a size."""
        import pandas

        columns = {"size": self.sizes, "mean": self.mean, "stderr": self.stderr, "bound": self.bound}
        return pandas.DataFrame(columns | {"ratio": self.mean / self.bound})

    def figure(self) -> "Figure":
        return self._results.figure()

    def write(self, out: str | os.PathLike[str]) -> Path:
        """Write the report into a folder, and return its path."""
        return self._results.write(out)

    def _repr_html_(self) -> str:
        return self._results._repr_html_()

    def __repr__(self) -> str:
        verdict = self.verdict + (f" ({self.tightness})" if self.tightness in ("tight", "loose") else "")
        lines = [f"{self._results.record['study']['title']}: {verdict}. {self.reason}"]
        if self.interval:
            lines.append(
                f"exponent {self.exponent:.2f} (95% interval {self.interval[0]:.2f} to {self.interval[1]:.2f}), "
                f"the bound's {self.bound_exponent:.2f}; constant {self.constant:.3g} ± {self.constant_stderr:.1g}"
            )
        lines.append("".join(f"{name:>12}" for name in ("size", "mean", "stderr", "mean/bound")))
        for size, *row in zip(self.sizes, self.mean, self.stderr, self.mean / self.bound, strict=True):
            lines.append(f"{size:>12g}" + "".join(f"{number:>12.3g}" for number in row))
        return "\n".join(lines)


def check_rate(
    sizes: ArrayLike,
    samples: Iterable[ArrayLike] | Function,
    bound: str = "1",
    *,
    along: str = "n",
    constants: Mapping[str, float | str] | None = None,
    to_zero: bool | None = None,
    trials: int = 32,
    seed: int = 0,
    jobs: int = 1,
) -> RateResult:
    """Judge whether the mean of the samples is O(bound) as the size grows, or with `to_zero` shrinks.

    samples: one row of trials for each size; rows may differ in length, or be single numbers. Or a function
        (size, rng) -> float, which is called `trials` times a size on `jobs` processes. Its violation is
        confirmed on fresh draws.
    bound: a formula such as "m * n^(zeta-1)", in which `along` names the size.
    constants: the bound's other symbols, as numbers or as formulas in the size: {"m": "2*n", "zeta": 0.5}.
    to_zero: by default, sizes of at most 1 shrink and sizes of at least 1 grow.
    """
    points, formula = finite_array("sizes", sizes, 1), Formula(bound)
    check_span(points)
    to_zero = tends_to_zero(points, to_zero)
    order = np.argsort(points)
    limit = _bound_values(formula, along, points[order], constants or {})

    def sample(rows: Iterable[Array]) -> Sample:
        return Sample("measurement", along, points[order], list(rows), limit)

    if callable(samples):
        runner = Runner(whole("seed", seed, 0), whole("jobs", jobs))
        series = _function_series(samples, points[order], whole("trials", trials))
        found = sample(_measure(series, runner))
    else:
        rows = _rows(samples, len(points))
        found = sample(rows[i] for i in order)
    rate = found.rate(to_zero)
    record = found.rate_record(rate)
    if callable(samples) and rate.verdict == Verdict.VIOLATED:
        again = sample(_measure(series.on_fresh_draws(), runner)).rate(to_zero)
        record = confirmed(record, Judgement(again.verdict, again.reason))
    outcome = {name: record[name] for name in ("verdict", "reason")}
    return RateResult(**vars(rate) | outcome, _results=results_of([found], [record], formula))


def assert_rate(
    sizes: ArrayLike,
    samples: Iterable[ArrayLike] | Function,
    bound: str = "1",
    *,
    tight: bool = False,
    **options: Any,
) -> RateResult:
    """Raise AssertionError unless `check_rate` says that the bound holds, and with `tight` that it is tight."""
    __tracebackhide__ = True
    result = check_rate(sizes, samples, bound, **options)
    if result.verdict != Verdict.HOLDS:
        raise AssertionError(repr(result))
    if tight and result.tightness != "tight":
        raise AssertionError(f"the bound holds, but is not shown to be tight\n{result!r}")
    return result


def check_study(
    study: Mapping[str, Any] | str | os.PathLike[str], *, seed: int | None = None, jobs: int = 1
) -> Results:
    """Run a study file, or a dict with the same keys.

    In a dict, the problem's activation, data, target, sampler and learner may be functions.
    """
    from verify.custom.building import build_study
    from verify.custom.reading import read_study

    built = build_study(study, Path(), "", None) if isinstance(study, Mapping) else read_study(Path(study))
    runner = Runner(built.seed if seed is None else whole("seed", seed, 0), whole("jobs", jobs))
    record, data = run_study(built, runner)
    return Results(record, data.rows)


def _rows(samples: Any, count: int) -> list[Array]:
    table = np.asarray(samples) if hasattr(samples, "to_numpy") else samples  # a DataFrame iterates columns
    if not np.iterable(table) or isinstance(table, str | Mapping):
        raise ValueError(
            f"samples must be a function or hold one row of trials for each size, got {brief(samples)}"
        )
    rows = [np.atleast_1d(finite_array(f"samples[{i}]", row, 0, 1)) for i, row in enumerate(table)]
    if len(rows) != count:
        raise ValueError(f"there are {count} sizes but samples has {len(rows)} rows; give one row a size")
    return rows


def _bound_values(bound: Formula, along: str, points: Array, constants: Mapping[str, float | str]) -> Array:
    ties, values = {symbol_name(name): Formula(tie) for name, tie in constants.items()}, []
    if symbol_name(along) in ties:
        raise ValueError(f"{along} is the size, so it cannot also be among the constants; leave it out")
    for point in points.tolist():
        known = {symbol_name(along): point}
        for name, tie in ties.items():
            known[name] = tie.value(**known)
        values.append(bound.positive_value(**known))
    return np.array(values)


def _function_series(function: Function, sizes: Array, trials: int) -> Series:
    experiment = Experiment("function", partial(_call, function), lambda jobs: Cost(0.1))
    whole_sizes = not np.any(sizes % 1)
    settings = tuple(Setting(size=int(size) if whole_sizes else size) for size in sizes.tolist())
    return Sweep(experiment, settings, "size", trials).series("value")


def _call(function: Function, jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    size = jobs[0].setting["size"]
    value = function(size, stream(seed, "function", trial))
    number = np.asarray(value).item() if np.size(value) == 1 else value
    return [
        {
            "value": real(
                f"the function's value at size {size}", int(number) if isinstance(number, bool) else number
            )
        }
    ]


def _measure(series: Series, runner: Runner) -> Array:
    data = Measurements()
    runner.measure(series.needs(), data)
    return series.samples(data)
