"""A hidden constant that follows a power of what tells the cases apart, and so is not one constant."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from verify.checks.check import Check
from verify.checks.rate import BigO
from verify.formulas.names import display_name
from verify.results.records import CheckRecord, DriftRecord
from verify.results.verdict import Verdict

FACTOR, FACTOR_OF_TWO_CASES = 2, 4  # by which the constants must differ
MISFIT = 0.25  # of their range in logs


def drifts(judged: Iterable[tuple[Check, CheckRecord]]) -> Iterator[DriftRecord]:
    """Among rates that hold, compare those that differ in one number alone. Give each variable's steepest drift."""
    families = defaultdict(list)
    for check, record in judged:
        if isinstance(check.statement, BigO) and record.verdict == Verdict.HOLDS and record.details.constant:
            what = (
                check.drawing.y_label,
                record.along,
                str(check.statement.bound.formula),
                check.statement.sides,
            )
            for name, value in record.case.items():
                if isinstance(value, int | float) and not isinstance(value, bool):
                    families[name, what, repr(record.case | {name: None})].append(record)
    found = filter(None, (_drift(name, family) for (name, *_), family in families.items()))
    yield from {each.variable: each for each in sorted(found, key=lambda each: abs(each.exponent))}.values()


def _drift(name: str, family: list[CheckRecord]) -> DriftRecord | None:
    rows = sorted((r.case[name], r.details.constant or 0, r.details.constant_stderr or 0) for r in family)
    values, constants, errors = np.array(rows).T
    if (
        len(set(values)) < max(2, len(values)) or min(values.min(), constants.min()) <= 0
    ):  # one that can be 0 is no scale
        return None
    x, y, noise = np.log(values), np.log(constants), errors / constants
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    exponent, error = float(weights @ y), float(np.linalg.norm(weights * noise))
    misfit = np.abs(y - y.mean() - exponent * (x - x.mean())).max()
    least = np.log(FACTOR if len(x) > 2 else FACTOR_OF_TWO_CASES)
    if (abs(exponent) - 3 * error) * np.ptp(x) < least or misfit > MISFIT * np.ptp(y):
        return None
    shown = display_name(name)
    power = f"{shown}^{exponent:.2f}" + (f" (± {1.96 * error:.2f})" if 1.96 * error >= 0.005 else "")
    text = (
        f"The constant is not the same across the cases: it goes from {constants[0]:.3g} at {shown} = {values[0]:g} "
        f"to {constants[-1]:.3g} at {shown} = {values[-1]:g}, like {power}. Check the bound's power of {shown}."
    )
    return DriftRecord(variable=name, exponent=exponent, stderr=error, text=text)
