"""From a claim's layout and conclusions to the records that are stored, with their sentences and plots."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from verify.claims.check import Check
from verify.claims.claim import Bound, Comparison, Count, Equality, Shape
from verify.claims.domains import Region
from verify.formulas.formula import Formula
from verify.formulas.names import display_name
from verify.referee.advice import Advice
from verify.referee.sequential import Conclusion
from verify.report.layout import CaseLayout, ClaimLayout, Recommendation
from verify.report.stored.counterexamples import shareable_study, study_of
from verify.report.stored.plots import check_plot, figure_plot, fit_plot
from verify.report.stored.review import paragraph_of, script_of
from verify.report.stored.sides import sides_plot
from verify.report.stored.summaries import best_point, cell_text, summary_of
from verify.report.words import lemmas, searches, sentences
from verify.report.words.repairs import change_words
from verify.report.words.sampled import as_sampled
from verify.results.records import (
    CheckRecord,
    ClaimRecord,
    Details,
    DriftRecord,
    FigureRecord,
    NextRecord,
    Plot,
    TableRecord,
)
from verify.results.verdict import Verdict
from verify.running.samples import Samples
from verify.verdicts.rates.drift import Drift, drift_of

Command = Callable[[str | None, float | None], str]  # reruns one claim or the whole study, with this budget
KINDS = {Equality: "equality", Shape: "shape", Comparison: "comparison", Count: "count"}


def check_record(
    claim_id: str,
    layout: CaseLayout,
    conclusion: Conclusion,
    samples: Samples,
    advice: Advice | None,
    command: Command,
    seed: int,
) -> CheckRecord:
    if layout.lemma and layout.step and not layout.claim.formal:
        worded = as_sampled(conclusion.result, layout.lemma, layout.step, layout.claim.bound.is_rate)
        conclusion = replace(conclusion, result=worded)
    check, result, style = conclusion.check, conclusion.result, layout.style
    statement, is_search = layout.claim.statement, isinstance(layout.claim.domain, Region)
    optional: dict[str, Any] = {"confirmed": conclusion.confirmed}
    if advice:
        lack = {key: value for key, value in advice._asdict().items() if key != "trials" or value}
        optional["next"] = NextRecord(**lack, command=command(None, advice.budget) if advice.budget else "")
    if conclusion.map:
        optional["map"] = conclusion.map.model_copy(update={"quantity": style.y_label})
    if isinstance(statement, Bound):
        kind = "rate" if statement.is_rate else "inequality"
        statistic = "median" if statement.of_median else "quantile" if statement.probability else "mean"
    else:
        kind, statistic = KINDS[type(statement)], style.statistic
    needs = [sentences.advice_words(advice, check.design.along)] if advice else []
    return CheckRecord(
        claim=claim_id,
        case=dict(layout.case),
        verdict=result.verdict,
        expected=layout.expected,
        reason=" ".join([sentences.words(result.reasons), *needs]),
        codes=result.codes,
        kind=kind,
        because=layout.because,
        panel=", ".join(dict.fromkeys(filter(None, (style.panel, style.label))))
        if is_search
        else style.panel,
        label="" if is_search else style.label,
        statistic=statistic,
        trials=_trials(check, samples),
        along=check.design.along,
        settings=[dict(point.setting) for point in check.design.points],
        assumptions=list(result.assumptions),
        details=_details(layout, conclusion, seed),
        plot=_plot(layout, conclusion, samples),
        **{key: value for key, value in optional.items() if value is not None},
    )


def claim_record(
    layout: ClaimLayout, checks: Sequence[CheckRecord], samples: Samples, command: Command
) -> ClaimRecord:
    return ClaimRecord(
        id=layout.id,
        title=layout.title,
        statement=layout.statement,
        **{"reading": list(layout.reading)} if layout.reading else {},
        note=layout.note,
        source=layout.source,
        origin=f"Source: {layout.source.removesuffix('.')}." if layout.source else "",
        own=layout.own,
        topic=layout.topic,
        caption=layout.caption,
        summary=summary_of(layout, samples),
        featured=layout.featured,
        command=command(layout.id, None),
        figures=_figure_records(layout, samples),
        tables=[
            TableRecord(
                title=title,
                columns=columns,
                rows=[[cell_text(cell, samples) for cell in row] for row in rows],
            )
            for title, columns, rows in layout.tables
        ],
        drifts=list(_drifts(layout.cases, checks)),
    )


def with_chains_as_expected(
    layouts: Sequence[ClaimLayout], checks: Sequence[CheckRecord]
) -> list[CheckRecord]:
    """Return the checks. A lemma that is expected to be violated is so by any one step, whatever its others are."""
    lemmas = {each.id for each in layouts if each.reading}
    broken = lemmas & {each.claim for each in checks if each.verdict == each.expected == Verdict.VIOLATED}
    return [
        each.model_copy(update={"expected": Verdict.HOLDS})
        if each.claim in broken and each.verdict != Verdict.VIOLATED
        else each
        for each in checks
    ]


def _plot(layout: CaseLayout, conclusion: Conclusion, samples: Samples) -> Plot:
    if conclusion.proposal:
        return fit_plot(conclusion.proposal, layout.style.y_label)
    if layout.lemma and layout.step and layout.claim.formal and not conclusion.check.is_rate:
        return sides_plot(
            layout.lemma, layout.step, conclusion.stated if not layout.claim.bound.is_rate else None
        )
    return check_plot(conclusion, layout.style, samples)


def _trials(check: Check, samples: Samples) -> int | str:
    counts = [len(samples.column(request).trials) for request in check.measured.requests]
    if not check.claim.sampling.can_draw and not check.claim.exact:  # a row may stand for several
        counts = list(map(len, check.measured.rows(samples.with_gaps())))
    if check.claim.sampling.can_draw or min(counts) == max(counts):
        return max(counts, default=1)
    return f"{min(counts)} to {max(counts)}"


def _details(layout: CaseLayout, conclusion: Conclusion, seed: int) -> Details:
    reasons = conclusion.result.reasons
    details = {**conclusion.result.details, "remarks": sentences.remarks(reasons)}
    for reason in reasons:
        if reason.code == "search.breaks":
            facts = dict(reason.facts)
            details["breaks"] = searches.direction_words(facts["direction"])
            if layout.claim.bound.is_rate:  # its example lies on the path, and names what stays fixed
                facts["direction"] = facts["direction"]._replace(fixed={})
            details["grows"] = searches.growth_words(**facts)
        elif reason.code == "repair.held" and reason.facts["bound"]:
            details["repair_change"] = change_words(reason.facts["stated"], reason.facts["bound"])
    if isinstance(layout.claim.statement, Bound) and layout.claim.statement.is_sought:
        details["gist"] = sentences.words(reasons[:1])
    if layout.lemma and layout.step:
        gists = [each for code in lemmas.GISTS for each in reasons if each.code == code]
        details |= {"gist": sentences.words(gists[:1]), "proved": bool(details.get("proved"))}
        if found := conclusion.disproof:
            details |= {
                "review": paragraph_of(layout.step, found),
                "script": script_of(layout.lemma, layout.step, found),
            }
    elif conclusion.counterexample:
        text = study_of(layout, conclusion, seed)
        details |= {"study": shareable_study(text), "local_study": text}
    return Details.model_validate(details)


def _figure_records(layout: ClaimLayout, samples: Samples) -> list[FigureRecord]:
    plots = [figure_plot(figure, samples) for figure in layout.figures]
    if isinstance(layout.summary, Recommendation) and (best := best_point(layout.figures, samples)):
        curve = next(curve for curve in plots[best.figure].curves if curve.role == "measured")
        mark = (curve.x[best.point], curve.y[best.point], "best")
        plots[best.figure] = plots[best.figure].model_copy(update={"best": mark})
    return [
        FigureRecord(panel=figure.style.panel, label=figure.style.label, plot=plot)
        for figure, plot in zip(layout.figures, plots, strict=True)
    ]


def _drifts(cases: Sequence[CaseLayout], checks: Sequence[CheckRecord]) -> Iterator[DriftRecord]:
    """Compare the rates that hold and differ in one number alone, and yield each variable's steepest drift."""
    families = defaultdict(list)
    for case, check in zip(cases, checks, strict=True):
        if (
            check.kind == "rate"
            and check.verdict == Verdict.HOLDS
            and check.details.constant
            and not check.details.region
        ):
            bound = case.claim.bound
            what = (case.style.y_label, check.along, str(bound.formula), bound.key)
            for name, value in check.case.items():
                if isinstance(value, int | float) and not isinstance(value, bool):
                    row = (value, check.details.constant, check.details.constant_stderr or 0)
                    families[name, what, repr(check.case | {name: None})].append(row)
    found = [
        (name, drift)
        for (name, *_), rows in families.items()
        if (drift := drift_of(*np.array(sorted(rows)).T))
    ]
    for name, drift in dict(sorted(found, key=lambda each: abs(each[1].exponent))).items():
        text = _drift_words(name, drift)
        if all(
            _has_power(case.claim.bound.formula, name)
            for case in cases
            if isinstance(case.claim.statement, Bound)
        ):
            text += f" Check the bound's power of {display_name(name)}."
        yield DriftRecord(variable=name, exponent=drift.exponent, stderr=drift.stderr, text=text)


def _has_power(bound: Formula, name: str) -> bool:
    """Return whether the variable stands in the bound other than in an exponent."""
    in_exponents = {
        each.name for power in bound.expression.atoms(sympy.Pow) for each in power.exp.free_symbols
    }
    return name in set(bound.names) - in_exponents


def _drift_words(name: str, drift: Drift) -> str:
    shown, half = display_name(name), 1.96 * drift.stderr
    power = f"{shown}^{drift.exponent:.2f}" + (f" (± {half:.2f})" if half >= 0.005 else "")
    first, last = (f"{drift.constants[i]:.3g} at {shown} = {drift.values[i]:g}" for i in (0, -1))
    return f"The constant is not the same across the cases: it goes from {first} to {last}, like {power}."
