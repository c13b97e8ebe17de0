"""Why the tightness of a rate that holds is unknown."""

from dataclasses import replace

import numpy as np
import sympy

from verify.claims.check import Check
from verify.formulas.formula import Formula
from verify.verdicts.rates.growth import MARGIN
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.result import because


def with_tightness_explained(rate: Rate, check: Check) -> Rate:
    """Add the cause of an unknown tightness. A bound such as 1.7 + 90/n² is O(1), so it is never called tight."""
    if rate.tightness != "loose" and (fading := _fading_terms(check)):
        return replace(rate, tightness="unknown").adding(because("tightness.constant", terms=fading.text))
    if rate.tightness != "unknown" or "log.spare" in rate.codes:
        return rate
    if rate.predicted_slope is not None:
        return rate.adding(because("tightness.predicted", slope=rate.predicted_slope))
    if rate.is_drifting or rate.shortfall.trials is None or np.ptp(rate.interval or 0) < MARGIN:
        return rate.adding(because("tightness.drifting"))
    return rate.adding(because("tightness.noisy"))


def _fading_terms(check: Check) -> Formula | None:
    """Return the terms of the bound that fall along the sweep, if it has others and they are all constant."""
    bound, design = check.bound, check.design
    if not bound.formula.expression.is_Add or bound.inputs:
        return None
    fading, terms = [], bound.formula.expression.args
    for term in terms:
        values = np.abs(Formula.of(term).at_means(design.numbers))
        first, last = values[[-1, 0] if design.to_zero else [0, -1]]
        if last < first:
            fading.append(term)
        elif np.ptp(values):
            return None
    return Formula.of(sympy.Add(*fading)) if 0 < len(fading) < len(terms) else None
