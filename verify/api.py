"""The checks that can be called from Python."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.errors import InputError
from rfbounds.model.problem import Problem
from rfbounds.model.text import Printed
from rfbounds.model.validation import brief, finite_array, one_of, real, whole
from verify.claims.assumptions import assumptions_of
from verify.claims.claim import INEQUALITIES, RATES, SEARCHED, SOUGHT, Claim, Floor
from verify.claims.design import Design
from verify.claims.series import requests_of
from verify.claims.settings import Entry, StatedSettings, resolve, work_out
from verify.formulas.formula import Formula, plain_form, reading
from verify.formulas.names import symbol_name
from verify.models.builtin import built_in
from verify.models.builtin._problems import setting_of
from verify.models.model import Point
from verify.models.of_size import model_of_size
from verify.referee.sequential import Conclusion
from verify.report.outcome import BoundResult, LemmaResult, RateResult, Results
from verify.report.words.findings import PRECEDENCE
from verify.results.records import Details
from verify.results.verdict import Status, Verdict
from verify.running.instances import as_argument
from verify.running.sampler import Sampler
from verify.running.samples import Samples
from verify.study.reading import Reader
from verify.study.runs import refuse_if_empty, run_study
from verify.study.statements import listed_bound
from verify.tables.labelled import by_size, rows_by_size, spread_by_size
from verify.tables.single import Group, SingleBound
from verify.verdicts.rates.floor import NEAR_ROUND_OFF
from verify.verdicts.rates.measured_rate import Rate, before_judging
from verify.verdicts.rates.scale import check_distinct
from verify.verdicts.sequential import EXACT_TRIALS, MAX_TRIALS, SampleSize, Sampling

Function = Callable[..., Any]
GivenBound = str | Callable[..., float] | ArrayLike


def check_rate(
    sizes: ArrayLike,
    samples: Iterable[ArrayLike] | Function,
    bound: GivenBound = "1",
    *,
    along: str = "n",
    constants: Mapping[str, Any] | None = None,
    to_zero: bool | None = None,
    statement: str = "rate",
    probability: float | str | None = None,
    statistic: str = "mean",
    exact: bool = False,
    std: ArrayLike | None = None,
    stderr: ArrayLike | None = None,
    runs: ArrayLike | None = None,
    optimum: float | None = None,
    fit: str | None = None,
    trials: int = 32,
    seed: int = 0,
    jobs: int = 1,
) -> RateResult:
    """Judge whether the mean of the samples is O(bound) as the size grows, or with `to_zero` shrinks.

    samples: one row of trials for each size; rows may differ in length, or be single numbers. A dict or a pandas
        object is matched by its labels. Or a function (size, rng) -> float, which is called `trials` times a size
        on `jobs` processes. Its violation is confirmed on fresh draws. A parameter named `rng` may stand anywhere, and
        a function with `batched = True` also gets `size`, and returns that many trials.
    bound: a formula such as "m * n^(zeta-1)", in which `along` names the size; a function of the size; or one
        value for each size.
    constants: the bound's other symbols, as numbers, sequences or formulas: {"m": "2*n", "zeta": 0.5}.
    to_zero: by default, sizes of at most 1 shrink and sizes of at least 1 grow.
    statement: "rate" (O), "lower_rate" (Ω), "exact_rate" (Θ), or with the constant included "at_most" or "at_least".
    probability: single runs meet the bound at least this often, as in 0.95 or "1 - delta".
    statistic: "mean" or "median".
    exact: the values carry no noise, so a function is called just twice a size.
    std, runs, stderr: each sample is a mean, of so many runs with this standard deviation, or with this standard error.
    optimum: is subtracted from the samples. What is left under 1e-11 of it counts as round-off.
    fit: names an unknown floor, such as "c", which is fitted and subtracted. The result has it as `floor`.
    """
    points = finite_array("sizes", sizes, 1)
    check_distinct(points)
    if exact not in (False, True):
        raise InputError(f"exact must be True or False, got {brief(exact)}")
    claim = SingleBound(
        value="measurement",
        along=along,
        bound=_as_bound(bound, sizes),
        to_zero=to_zero,
        statement=statement,
        probability=probability,
        statistic=statistic,
        exact=bool(exact),
        floor=Floor(str(fit)) if fit else None,
        label=f"measurement - {fit}" if fit else "",
        resolution=0.0 if optimum is None else NEAR_ROUND_OFF * abs(real("optimum", optimum)),
    )
    known = [symbol_name(name) for name in (along, *(constants or {}))]
    claim, readings = claim.in_plain_form(known)
    typed = {name: value for name, value in (constants or {}).items() if isinstance(value, str)}
    constants = {**(constants or {}), **{name: plain_form(text, known) for name, text in typed.items()}}
    readings += [line for name, text in typed.items() for line in reading(text, constants[name])]
    order = np.argsort(points)
    ascending = points[order].tolist() if np.any(points % 1) else list(map(int, points[order]))
    group = Group(sizes=ascending, symbols=[_symbols(along, size, constants) for size in ascending])
    spread = {"std": std, "stderr": stderr, "runs": runs}
    if callable(samples):
        if given := [name for name, value in {**spread, "optimum": optimum}.items() if value is not None]:
            raise InputError(f"{given[0]} goes with measured values, and not with a function")
        count = EXACT_TRIALS if exact else whole("trials", trials)
        if count > MAX_TRIALS:
            raise InputError(f"trials must be at most {MAX_TRIALS:,}, got {count:,}")
        study = claim.on_model(*model_of_size(samples), group, count)
    else:
        rows, precision = rows_by_size(samples, sizes)
        group = replace(group, rows=[rows[i] - (optimum or 0) for i in order])
        if summary := spread_by_size(rows, sizes, **spread):
            group = replace(group, spread=summary.at(order), paired=False)
        study = claim.on_table([group], precision)
    record, drawn, (conclusion,) = run_study(replace(study, readings=tuple(readings)), _sampler(seed, jobs))
    (judged,) = record.checks
    if judged.details.error:
        raise InputError(judged.details.error)
    words: dict[str, Any] = {"reason": judged.reason, "remarks": judged.details.remarks}
    return RateResult(
        **vars(_as_rate(conclusion, drawn)), **words, _results=Results(record, drawn.by_setting)
    )


def assert_rate(
    sizes: ArrayLike,
    samples: Iterable[ArrayLike] | Function,
    bound: GivenBound = "1",
    *,
    tight: bool = False,
    **options: Any,
) -> RateResult:
    """Raise AssertionError unless `check_rate` says that the bound holds, and with `tight` that it is tight."""
    __tracebackhide__ = True
    if tight and options.get("statement") in INEQUALITIES:
        raise InputError("tight goes with a rate; for an inequality, read the result's constant")
    result = check_rate(sizes, samples, bound, **options)
    if not result:
        raise AssertionError(repr(result))
    if tight and result.tightness != "tight":
        raise AssertionError(f"the bound holds, but is not shown to be tight\n{result!r}")
    return result


def check_bound(
    model: Callable[..., Any] | str,
    bound: str | Callable[..., float],
    *,
    for_all: Mapping[str, Any],
    when: str | None = None,
    quantity: str | None = None,
    statement: str = "rate",
    problem: Mapping[str, Any] | None = None,
    constants: Mapping[str, Any] | None = None,
    probability: float | str | None = None,
    statistic: str = "mean",
    exact: bool = False,
    allowance: float | None = None,
    trials: int | None = None,
    budget: float | None = None,
    seed: int = 0,
    jobs: int = 1,
) -> BoundResult:
    """Search a region for the setting that breaks a bound, and if there is one, for the repair.

    model: a function (rng, settings...) that returns a number or a dict of them, or a built-in model's name.
    for_all: each variable's start and limit, as in {"n": (16, inf), "gamma0": (0.2, 0)}, or a closed range;
        or an instance, as in {"A": {"psd": 3}}.
    when: a condition that cuts the region down, such as "d <= n".
    quantity: what is bounded, if the model returns several things.
    allowance: for the statement "equals", the share by which the two sides may differ.
    problem: the model's other settings. The remaining arguments are those of `check_rate` and `check_study`.
    """
    if not isinstance(for_all, Mapping) or not for_all:
        raise InputError(f'for_all must give some ranges, as in {{"n": (16, inf)}}; got {brief(for_all)}')
    claim: dict[str, Any] = {
        one_of("statement", statement, SEARCHED): bound,
        "id": "bound",
        "statistic": statistic,
    }
    claim |= {
        "when": when,
        "quantity": quantity,
        "probability": probability,
        "exact": exact,
        "allowance": allowance,
        "featured": True,
    }
    study = {
        "model": model,
        "for_all": dict(for_all),
        "problem": dict(problem or {}),
        "constants": dict(constants or {}),
    }
    built = Reader(None, {} if budget is None else {"budget": budget}, trials).build(
        study | {"claims": [claim]}, Path()
    )
    record, drawn, _ = run_study(replace(built, title=built.layout[0].title), _sampler(seed, jobs))
    worst = min(
        record.checks, key=lambda check: (check.verdict != Verdict.VIOLATED, check.verdict == Verdict.HOLDS)
    )
    details = worst.details
    numbers = {
        name: getattr(details, name) for name in BoundResult.__annotations__.keys() & Details.model_fields
    }
    numbers["study"] = details.local_study
    numbers["witness"] = _arguments(built.claims[0], details.witness or details.worst)
    if statement not in RATES:
        numbers |= {"constant": details.ratio, "constant_stderr": details.ratio_stderr}
    return BoundResult(worst.verdict, worst.reason, **numbers, _results=Results(record, drawn.by_setting))


def find_bound(model: Callable[..., Any] | str, *, for_all: Mapping[str, Any], **options: Any) -> BoundResult:
    """Return, as the result's `bound`, the simplest rate that the worst case follows; None if none is confirmed.

    It takes what `check_bound` takes, less the bound.
    """
    return check_bound(model, SOUGHT, for_all=for_all, **options)


def assert_bound(
    model: Callable[..., Any] | str, bound: str | Callable[..., float], **options: Any
) -> BoundResult:
    """Raise AssertionError unless `check_bound` says that the bound holds."""
    __tracebackhide__ = True
    result = check_bound(model, bound, **options)
    if not result:
        raise AssertionError(repr(result))
    return result


def check_lemma(
    lemma: str, *, best: str | None = None, budget: float | None = None, seed: int = 0, jobs: int = 1
) -> LemmaResult:
    r"""Check a lemma as it is printed, such as r"For $x \ge 0$, $\log(1+x) \le x$.", and prove any counterexample.

    best: names a constant in it, whose best value is wanted.
    """
    built = Reader(None, {} if budget is None else {"budget": budget}).lemma(lemma, best)
    record, drawn, _ = run_study(built, _sampler(seed, jobs))
    refuse_if_empty(record)
    check = min(record.checks, key=lambda each: PRECEDENCE.index(each.verdict))
    details, stated = check.details, check.details.witness or check.details.worst
    return LemmaResult(
        check.verdict,
        check.reason,
        witness=stated
        and {
            name: np.array(each["array"]) if isinstance(each, dict) else each for name, each in stated.items()
        },
        reading=record.claims[0].reading,
        _results=Results(record, drawn.by_setting),
        **{
            name: getattr(details, name)
            for name in ("proved", "constant", "in_a_limit", "repair", "review", "script")
        },
    )


def assert_lemma(lemma: str, **options: Any) -> LemmaResult:
    """Raise AssertionError unless `check_lemma` says that the lemma holds."""
    __tracebackhide__ = True
    result = check_lemma(lemma, **options)
    if not result:
        raise AssertionError(repr(result))
    return result


def check_study(
    study: Mapping[str, Any] | str | os.PathLike[str],
    *,
    seed: int | None = None,
    jobs: int = 1,
    model: Callable[..., Any] | None = None,
    preset: str | None = None,
    trials: int | None = None,
    budget: float | None = None,
) -> Results:
    """Run a study file, or a dict with the same keys.

    In a dict, the model may be a function (rng, settings...), and so may the problem's activation, data,
    target, sampler and learner. `model` gives such a function to a file. `trials` and `budget` are the options
    --trials and --budget.
    """
    overrides = {key: value for key, value in {"model": model, "budget": budget}.items() if value is not None}
    reader = Reader(preset, overrides, trials)
    built = reader.build(study, Path()) if isinstance(study, Mapping) else reader.read(Path(study))
    record, drawn, _ = run_study(built, _sampler(built.seed if seed is None else seed, jobs))
    return Results(record, drawn.by_setting, built.inputs)


@dataclass(frozen=True, repr=False)
class Assumptions(Printed):
    """One row an assumption: its name, its status ("met", "not met" or "unknown") and its measured value."""

    rows: list[tuple[str, str, str]]

    @property
    def met(self) -> bool:
        return all(status == Status.MET for _, status, _ in self.rows)

    def __bool__(self) -> bool:
        return self.met

    def __repr__(self) -> str:
        width = max(len(name) for name, _, _ in self.rows)
        return "\n".join(f"{name:<{width}}  {status:<8} {value}" for name, status, value in self.rows)


def check_assumptions(problems: Problem | Sequence[Problem], trials: int = 8, seed: int = 0) -> Assumptions:
    """Measure the theorem's assumptions on one problem, or along several whose n grows.

    Growth can be judged only along at least four problems whose n spans a factor of 8.
    """
    chosen = [problems] if isinstance(problems, Problem) else problems
    if not isinstance(chosen, Sequence) or not chosen or not all(isinstance(p, Problem) for p in chosen):
        raise InputError(f"give a Problem or a list of them, got {brief(problems)}")
    points = tuple(Point(p.n, setting_of(p), {}) for p in sorted(chosen, key=lambda p: p.n))
    model, trials = built_in("random-features"), whole("trials", trials, 2)
    design = Design(
        model=model,
        points=points,
        places=[{"n": point.x} for point in points],
        along="n",
        sampling=Sampling(trials=trials, side_trials=trials),
        size=SampleSize(trials),
    )
    assumptions, sampler = assumptions_of(design, model.assumptions), _sampler(seed, 1)
    sampler.fetch(requests_of(series for each in assumptions for series in each.series))
    assessed = ((each.name, each.assess(sampler.samples)) for each in assumptions)
    return Assumptions([(name, str(status), value) for name, (status, value) in assessed])


def _arguments(claim: Claim, stated: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Return the model's arguments at the values of a search's variables."""
    if not stated:
        return None
    assert isinstance(claim.settings, StatedSettings)
    setting, _ = resolve(
        claim.model, claim.settings.entries | {name: Entry(stated[name], ()) for name in stated}
    )
    return {name: as_argument(value) for name, value in setting.items() if name in claim.settings.entries}


def _sampler(seed: int, jobs: int) -> Sampler:
    return Sampler(whole("seed", seed, 0), whole("jobs", jobs))


def _symbols(along: str, size: float, constants: Mapping[str, Any]) -> dict[str, Any]:
    entries = {symbol_name(name): Entry(value, ("constants", name)) for name, value in constants.items()}
    if symbol_name(along) in entries:
        raise InputError(f"{along} is the size, so it cannot also be among the constants; leave it out")
    return work_out(entries, {}, {symbol_name(along): size})


def _as_bound(bound: Any, sizes: Any) -> Any:
    """Return a formula's text, or a function of the size alone."""
    if callable(bound):
        return lambda size, /: bound(size)
    if isinstance(bound, str) or not np.iterable(bound):
        return bound if isinstance(bound, str) else Formula(bound).text
    return listed_bound(by_size("bound", bound, sizes), np.asarray(sizes).tolist())


def _as_rate(conclusion: Conclusion, samples: Samples) -> Rate:
    """Return the result with the means at each size, which only that of a rate has by itself."""
    check, result = conclusion.check, conclusion.result
    if isinstance(result, Rate):
        return result
    rows, side = check.bounded_rows(samples.with_gaps()), check.claim.bound.sides[0]
    rate = before_judging(check.design.x, rows, check.bound.at_means(samples), side).with_verdict_of(result)
    if "ratio" not in result.details:
        return rate
    left_out = tuple(result.details.get("left_out", ()))
    return replace(
        rate,
        constant=result.details["ratio"],
        constant_stderr=result.details["ratio_stderr"],
        left_out=left_out,
    )
