"""The numbers of a figure: the curves of a check with its bound, or of a figure with no verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
from scipy.special import stdtrit

from verify.claims.check import DRAWN_REACH, Check
from verify.claims.claim import Bound, Comparison, Equality, Shape
from verify.claims.domains import Scatter
from verify.claims.quantities import reference_of, series_of
from verify.claims.series import Shifted
from verify.formulas.names import display_name
from verify.referee.proposals import RateProposal
from verify.referee.rules import predicted_curve
from verify.referee.sequential import Conclusion
from verify.report.layout import FigureLayout, Labelled, Style
from verify.results.records import Curve, Plot, Role, plain
from verify.results.verdict import Verdict
from verify.running.samples import Samples
from verify.verdicts.intervals import Array, Rows, per_row, quantile_limits, standard_errors
from verify.verdicts.quantiles import share_below
from verify.verdicts.rates.scale import exponential_rate
from verify.verdicts.result import Result


def figure_of(check: Check, style: Style) -> FigureLayout:
    """Return what is drawn of a check apart from its statement: the measurement, and curves that no rule reads."""
    claim, design = check.claim, check.design
    if claim.of_ratio:
        return FigureLayout(measured=check.measured, style=style)
    is_of_mean = not check.is_rate and check.probability is None
    has_curve = is_of_mean and isinstance(claim.statement, Bound | Shape | Comparison)
    reference = reference_of(claim, design) if has_curve else None
    with claim.at("references"):
        references = {label: series_of(design, formula) for label, formula in style.references.items()}
    predicted = {"predicted": reference} if reference else {}
    return FigureLayout(measured=check.measured, style=style, predicted=predicted, references=references)


def check_plot(conclusion: Conclusion, style: Style, samples: Samples) -> Plot:
    check, result = conclusion.check, conclusion.result
    if check.claim.floor and (fitted := result.details.get("floor")) is not None:
        check = replace(
            check, measured=Shifted(check.design, check.measured, -check.claim.floor.sign * fitted)
        )
    has_values = "error" not in result.details and not {"diverged", "unusable", "search.nothing"} & {
        *result.codes
    }
    beside = _statement_curves(check, result, style, samples) if has_values else []
    shares = (
        ()
        if check.probability is None
        else share_below(check.probability, check.claim.bound.sides[0]).tolist()
    )
    plot = figure_plot(figure_of(check, style), samples, beside, shares, result.details.get("left_out", ()))
    changes: dict[str, object] = {"y_label": "Worst ratio to the bound"} if check.claim.of_ratio else {}
    if conclusion.test is None:  # a search chose the points
        changes["settings"] = _settings(check)
        changes["is_ranking"] = isinstance(check.claim.domain, Scatter) and not check.claim.of_ratio
    return plot.model_copy(
        update={**changes, "log_x": _is_log_x(check) if style.log_x is None else style.log_x}
    )


def _settings(check: Check) -> dict[str, list[float]]:
    """Return the values of each variable that is a number, at the check's points."""
    positions = check.positions
    names = (name for name in positions[0] if all(isinstance(each.get(name), Real) for each in positions))
    return {display_name(name): [plain(each[name]) for each in positions] for name in names}


def figure_plot(
    figure: FigureLayout,
    samples: Samples,
    beside: Iterable[Curve] = (),
    quantiles: Sequence[float] = (),
    left_out: Sequence[float] = (),
) -> Plot:
    """Return its curves, with these `quantiles` in place of the mean. A log axis loses what is `left_out` at 0."""
    samples, style, design = samples.with_gaps(), figure.style, figure.measured.design
    x = figure.axis.table(samples).mean(axis=1) if figure.axis else design.x
    rows = figure.measured.rows(samples)
    if left_out:
        is_lost = np.isin(x, left_out) & (per_row(np.mean, rows) <= 0)
        rows = [row * np.nan if lost else row for row, lost in zip(rows, is_lost, strict=True)]
    measured = (
        [_quantile_curve(x, rows, quantiles)] if quantiles else _measured_curves(x, rows, style.statistic)
    )
    return Plot(
        x_label=display_name(str(figure.axis.formula) if figure.axis else design.along),
        y_label=style.y_label,
        log_x=style.log_x is not False,
        log_y=style.log_y,
        marks=list(style.marks),
        curves=[
            *_curves("part", figure.parts, samples),
            *measured,
            *beside,
            *_curves("predicted", figure.predicted, samples),
            *_curves("reference", figure.references, samples),
        ],
    )


def fit_plot(proposal: RateProposal, quantity: str) -> Plot:
    """Return the measurements along their one variable, or else against the fit, which is then the diagonal."""
    is_along = len(proposal.axes) == 1
    fitted, name = proposal.fit.fitted, f"fit: {proposal.text}" if proposal.fit.is_good else "closest fit"
    order = np.argsort(x := proposal.points[:, 0] if is_along else fitted)
    x, y, half = x[order], proposal.values[order], 1.96 * proposal.errors[order]
    return Plot(
        x_label=display_name(proposal.axes[0].name) if is_along else "The fit, with its constants",
        y_label=quantity,
        log_x=True,
        log_y=True,
        marks=[],
        curves=[
            Curve(role="measured", label="measured", x=x, y=y, low=y * np.exp(-half), high=y * np.exp(half)),
            Curve(role="bound", label=name, x=x, y=fitted[order]),
        ],
        settings={
            display_name(axis.name): each[order].tolist()
            for axis, each in zip(proposal.axes, proposal.points.T, strict=True)
        },
    )


def _is_log_x(check: Check) -> bool:
    """Return False for an exponential bound, and for points in the order of their rank."""
    design = check.design
    if isinstance(check.claim.domain, Scatter):
        return check.claim.of_ratio
    if (
        not isinstance(check.claim.statement, Bound)
        or check.bound.inputs
        or design.to_zero
        or design.x.min() < 0
    ):
        return True
    return not exponential_rate(design.x, check.bound.at_means(Samples()))


def _statement_curves(check: Check, result: Result, style: Style, samples: Samples) -> list[Curve]:
    x, statement = check.design.x, check.claim.statement
    if isinstance(statement, Bound):
        untrained = _curves(
            "reference", {"untrained risk": check.untrained} if check.untrained else {}, samples
        )
        if check.is_rate:
            return [*_rate_curves(check, result, samples), *untrained]
        kept = ~np.isin(x, result.details.get("left_out", ()))
        bound = check.bound.table(samples.with_gaps()).mean(axis=1)
        return [Curve(role="bound", label="bound", x=x[kept], y=bound[kept]), *untrained]
    if not check.other:
        return []
    if isinstance(statement, Equality) and not check.other.table(samples).any():
        return [Curve(role="bound", label="allowance", x=x, y=np.full(len(x), statement.allowance))]
    return _curves(
        "predicted" if isinstance(statement, Equality) else "rival", {style.legend: check.other}, samples
    )


def _rate_curves(check: Check, result: Result, samples: Samples) -> list[Curve]:
    """Return the bound, scaled to touch the measurements or if it is violated the first, and the reference curve."""
    design, curves = check.design, []
    drawn = design
    if check.reference and (predicted := predicted_curve(check, samples)) is not None:
        far = check.reference.design
        drawn = far.part(0, int(np.sum(far.x <= DRAWN_REACH * design.x[-1])))
        curves.append(Curve(role="predicted", label="predicted", x=drawn.x, y=predicted[: len(drawn.x)]))
    bound, side = check.bound.as_rate(samples, drawn), check.claim.bound.sides[0]
    bound = np.where(np.isin(drawn.x, result.details.get("left_out", ())) | (bound == 0), np.nan, bound)
    centres = per_row(np.mean, check.bounded_rows(samples))
    ratios = centres / bound[: len(centres)]
    ratios = ratios[np.isfinite(ratios)][:: -1 if design.to_zero else 1]
    scale = (
        1 if not len(ratios) else ratios[0] if result.verdict == Verdict.VIOLATED else (side * ratios).max()
    )
    return [
        Curve(role="bound", label="bound, scaled to touch", x=drawn.x, y=bound * (abs(scale) or 1)),
        *curves,
    ]


def _curves(role: Role, labelled: Labelled, samples: Samples) -> list[Curve]:
    gaps = samples.with_gaps()
    return [
        _mean_curve(role, label, series.design.x, series.rows(gaps)) for label, series in labelled.items()
    ]


def _mean_curve(role: Role, label: str, x: Array, rows: Rows) -> Curve:
    """Return the mean, in its 95% Student interval."""
    mean, counts = per_row(np.mean, rows), np.array([len(row) for row in rows])
    if counts.min() < 2:
        return Curve(role=role, label=label, x=x, y=mean)
    with np.errstate(invalid="ignore"):  # an infinite mean has no band
        half = stdtrit(counts - 1, 0.975) * standard_errors(rows)
        return Curve(role=role, label=label, x=x, y=mean, low=mean - half, high=mean + half)


def _quantile_curve(x: Array, rows: Rows, shares: Sequence[float]) -> Curve:
    """Return the quantile, between the order statistics that make its 95% interval."""
    y, low, high = quantile_limits(rows, 0.025, shares)
    name = f"{100 * shares[0]:.6g}% quantile" if len(set(shares)) == 1 else "the claim's quantile"
    return Curve(
        role="measured", label="median" if set(shares) == {0.5} else name, x=x, y=y, low=low, high=high
    )


def _measured_curves(x: Array, rows: Rows, statistic: str) -> list[Curve]:
    """Return the mean with its interval; or the median within the 10% and 90% quantiles, beside mean ± std."""
    if statistic == "mean":
        return [_mean_curve("measured", "measured", x, rows)]
    low, median, high = np.quantile(rows, [0.1, 0.5, 0.9], axis=1)
    mean = np.mean(rows, axis=1)
    spread = np.std(rows, axis=1, ddof=min(1, len(rows[0]) - 1))
    return [
        Curve(role="measured", label="median, 10–90%", x=x, y=median, low=low, high=high),
        Curve(role="mean", label="mean ± std", x=x, y=mean, low=mean - spread, high=mean + spread),
    ]
