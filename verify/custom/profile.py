"""What the report says about any data set: assumptions, r', spectrum, step sizes and held-out error."""

from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.model.problem import activation_of, is_plain
from rfbounds.theory.fixed_data import COVERED
from verify.assumptions import theorem_assumptions, with_error
from verify.checks.base import NOT_MET, Axes, Claim, Drawn, Table
from verify.checks.limits import EqualityCheck
from verify.checks.series import Sweep
from verify.custom.data import UserData
from verify.custom.grid import KEYS, NUMERIC, Entry, resolve
from verify.custom.quantities import MOMENT_TRIALS
from verify.custom.schema import StudyError, StudySpec
from verify.experiments.features import EIGENVALUES, MOMENTS
from verify.experiments.holdout import HOLDOUT
from verify.experiments.predictions import FIXED_DATA, PREDICTION
from verify.experiments.problems import FEATURE_ARGUMENTS, problem_of
from verify.experiments.risk import RISK
from verify.running.cells import Setting
from verify.running.measurements import Measurements
from verify.steps import step_table

MIN_ROWS, MAX_TRAINING, MAX_PREDICTED, COLUMNS = 20, 800, 1500, 128
RATIOS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 0.8, 1, 1.25, 2, 3)  # p over the distinct training rows
ALLOWANCE = 0.1


def profile_claims(data: UserData, spec: StudySpec) -> list[Claim]:
    base = _base_setting(data, spec)
    n, m = base["n"], base["m"]
    sizes = f"n = {n}, m = {m}, activation {activation_of(problem_of(base)).name} and γ₀ = {base['gamma0']:g}"
    claims = [_assumptions(base, sizes), _features(base, data), _held_out(base, data, spec.trials)]
    if is_plain(problem_of(base)) and base.get("init") != "min-norm":
        claims += [_steps(base, data, spec.trials), _prediction(base, spec.trials, sizes)]
    return claims


def training_rows(data: UserData) -> int:
    rows = len(data.raw.X)
    if rows < MIN_ROWS:
        raise StudyError(
            ("data",),
            f"a profile needs at least {MIN_ROWS} rows, got {rows}; add rows, or set profile = false",
        )
    return min(rows * 3 // 4, MAX_TRAINING)


def _base_setting(data: UserData, spec: StudySpec) -> Setting:
    """The study's problem where it gives plain values, and otherwise sizes that suit the table."""
    rows = len(data.raw.X)
    entries = {"n": Entry(training_rows(data), ()), "m": Entry(min(COLUMNS, rows // 8), ())}
    entries["data"] = Entry(data.prepared, ("data",))
    for name, value in spec.problem.items():
        if name not in KEYS and not spec.claims:
            raise StudyError(("problem", name), f"unknown key; the keys are {', '.join(KEYS)}")
        if name in KEYS and not (spec.claims and name in NUMERIC and isinstance(value, str)):
            entries[name] = Entry(value, ("problem", name))
    setting = resolve(entries)[0]
    if setting["target"] != "labels":
        raise StudyError(
            ("problem", "target"), "the profile needs the labels as target; set profile = false in [data]"
        )
    if setting["n"] >= rows:
        raise StudyError(
            ("problem", "n"),
            f"n = {setting['n']} leaves no test rows out of {rows}; lower it, or set profile = false",
        )
    return setting if "gamma0" in entries else Setting(setting, gamma0=_cautious_step(setting))


def _cautious_step(setting: Setting) -> float:
    """One over the largest |phi|^2, on average over W, to two digits."""
    problem, X = problem_of(setting), setting["data"].X
    z = np.sqrt(np.mean(X**2, axis=1).max()) * np.linspace(-6, 6, 1201)
    weights = np.exp(-(np.linspace(-6, 6, 1201) ** 2) / 2)
    longest = sum(np.average(f(z) ** 2, weights=weights) for f in activation_of(problem).blocks)
    return float(f"{1 / longest:.2g}")


def _assumptions(base: Setting, sizes: str) -> Claim:
    _, *assumptions = theorem_assumptions(Sweep(RISK, (base,), "n", MOMENT_TRIALS), MOMENT_TRIALS)
    fixed = ["n, m and d grow in proportion", NOT_MET, f"d is fixed at {base['d']}"]
    return Claim(
        id="data.assumptions",
        title="The theorem's assumptions on this data",
        note="These are the assumptions of Liu, Suykens and Cevher's bounds for averaged SGD. A data set's d is "
        f"fixed, so their rates are out of scope. The rest is measured at {sizes}.",
        tables=(
            Table(
                title="",
                columns=("Assumption", "Status", "Measured"),
                rows=lambda data: [fixed, *([each.name, *each.assessed(data)] for each in assumptions)],
                series=tuple(series for each in assumptions for series in each.series),
            ),
        ),
    )


def _features(base: Setting, data: UserData) -> Claim:
    features, p = base.only(*FEATURE_ARGUMENTS), problem_of(base).p
    ranks = np.unique(np.geomspace(1, p, 24).round().astype(int)).tolist()
    spectrum = Sweep.over(EIGENVALUES, features, "rank", ranks, MOMENT_TRIALS).series(
        "eigenvalue", "Eigenvalue of Σ"
    )
    widths = sorted({max(1, min(base["m"], COLUMNS) >> k) for k in range(5)})
    return Claim(
        id="data.features",
        title="The fourth-moment constant r′ and the spectrum",
        note="r′ is a lower bound, from a search for the worst direction. Here the table itself is the "
        f"distribution, so as p nears its {len(data.raw.X):,} rows the residual vanishes, ‖f*‖ explodes and r′ for "
        "one W reaches the number of rows.",
        figures=(
            *(
                Drawn(
                    panel="r′ (lower bound)",
                    label=label,
                    measured=Sweep.over(
                        MOMENTS, Setting(features, **more), "m", widths, MOMENT_TRIALS
                    ).series("r_prime", "r′"),
                )
                for label, more in (("averaged over W", {}), ("for one W", {"fixed_W": True}))
            ),
            Drawn(panel=f"The spectrum at m = {base['m']}", measured=spectrum),
        ),
    )


def _held_out(base: Setting, data: UserData, trials: int) -> Claim:
    problem, n = problem_of(base), base["n"]
    counts = np.unique(data.raw.X, axis=0, return_counts=True)[1]
    distinct = np.sum(1 - (1 - n / counts.sum()) ** counts) / (problem.p // problem.m)  # expected, as a width
    widths = sorted({max(1, round(ratio * distinct)) for ratio in RATIOS})
    sweep = Sweep.over(HOLDOUT, data.held_out(base), "m", widths, trials)
    sweep = replace(sweep, along="m/n", ticks=tuple(sweep.x / n))
    covered = problem.activation in COVERED and problem.sampler == "iid" and n <= MAX_PREDICTED
    predicted = replace(sweep, experiment=FIXED_DATA, trials=1).series(
        "min_norm_mse", "predicted, on the first split"
    )

    def summary(measurements: Measurements) -> str:
        def lowest(name: str) -> str:
            samples = sweep.series(name).samples(measurements)
            best = int(np.argmin(np.nan_to_num(samples.mean(axis=1), nan=np.inf)))
            if np.isnan(samples[best]).any():
                return "no finite value"
            return with_error(samples[best]) + f" at m = {widths[best]}" * (
                name in ("sgd_mse", "min_norm_mse")
            )

        return (
            f"At its best width the test MSE of SGD is {lowest('sgd_mse')}, and that of the min-norm fit "
            f"{lowest('min_norm_mse')}. Least squares gives {lowest('linear_mse')}, and the mean label "
            f"{lowest('constant_mse')}."
        )

    shared: dict[str, Any] = {
        "statistic": "median",
        "axes": Axes(y_label="Test MSE (median, 10–90%)", marks=((distinct / n, "p = distinct rows"),)),
        "references": _baselines(sweep),
    }
    return Claim(
        id="data.held-out",
        summary=summary,
        title="Held-out error against m/n",
        note=f"Each trial trains on {n} rows, drawn without replacement, and tests on others. The min-norm fit "
        "peaks where p is the number of distinct training rows. Its prediction has gaps where the kernel "
        "is too close to singular.",
        figures=(
            Drawn(
                panel="The min-norm fit",
                measured=sweep.series("min_norm_mse"),
                predicted=(predicted,) * covered,
                **shared,
            ),
            Drawn(panel=f"SGD with γ₀ = {problem.gamma0:g}", measured=sweep.series("sgd_mse"), **shared),
        ),
    )


def _baselines(sweep: Sweep) -> Any:
    return sweep.series("constant_mse", "the mean label"), sweep.series("linear_mse", "least squares")


def _steps(base: Setting, data: UserData, trials: int) -> Claim:
    steps = [_cautious_step(base) * 2.0**k for k in range(-7, 6)]
    sweep = Sweep.over(HOLDOUT, data.held_out(base), "gamma0", steps, trials)
    return Claim(
        id="data.step-sizes",
        title="Three meanings of a safe step size",
        note="The curve ends where a trial diverges. The noise in real labels is unknown, so the prediction "
        "counts all that the features cannot fit as noise.",
        tables=(step_table("", {f"n = {base['n']}, m = {base['m']}": base}, MOMENT_TRIALS),),
        figures=(
            Drawn(
                panel="Held-out error of SGD",
                measured=sweep.series("sgd_mse", "Test MSE"),
                references=_baselines(sweep),
            ),
        ),
    )


def _prediction(base: Setting, trials: int, sizes: str) -> Claim:
    widths = sorted({max(1, base["m"] >> k) for k in range(3)})
    sweep = Sweep.over(RISK, base, "m", widths, 2 * trials)
    approximation = sweep.series("approximation").sources
    error = sweep.derived("Mean squared error", np.add, "excess", "approximation")
    predicted = replace(
        error, label="predicted", sources=((replace(sweep, experiment=PREDICTION), "excess"), *approximation)
    )
    return Claim(
        id="data.prediction",
        title=f"SGD's error on this table is predicted to within {ALLOWANCE:.0%}",
        note=f"Samples are drawn from the table with replacement, and the error is taken over all its rows; "
        f"{sizes} at the widest.",
        checks=(EqualityCheck(case={}, measured=error, other=predicted, allowance=ALLOWANCE),),
    )
