"""The checks that can be called from Python."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.model.validation import Array, finite_array
from verify.formula import Formula, symbol_name
from verify.verdicts.rate import Rate, check_span, judge_rate


def check_rate(
    sizes: ArrayLike,
    samples: Iterable[ArrayLike],
    bound: str = "1",
    *,
    along: str = "n",
    constants: Mapping[str, float | str] | None = None,
    to_zero: bool = False,
) -> Rate:
    """Judge whether the mean of the samples is O(bound) as the size grows, or with `to_zero` shrinks.

    samples: one row of trials for each size. Rows may differ in length, or be single numbers.
    bound: a formula such as "m * n^(zeta-1)", in which `along` names the size.
    constants: the bound's other symbols, as numbers or as formulas in the size: {"m": "2*n", "zeta": 0.5}.
    """
    points = finite_array("sizes", sizes, 1)
    check_span(points)
    if not isinstance(samples, Iterable):
        raise ValueError(f"samples must hold one row of trials for each size, got {samples!r}")
    table = np.asarray(samples) if hasattr(samples, "__array__") else samples  # a DataFrame iterates columns
    rows = [np.atleast_1d(finite_array(f"samples[{i}]", row, 0, 1)) for i, row in enumerate(table)]
    if len(rows) != len(points):
        raise ValueError(
            f"there are {len(points)} sizes but samples has {len(rows)} rows; give one row a size"
        )
    return judge_rate(points, rows, bound_values(bound, along, points, constants or {}), to_zero=to_zero)


def bound_values(bound: str, along: str, points: Array, constants: Mapping[str, float | str]) -> Array:
    formula, ties = Formula(bound), {symbol_name(name): Formula(tie) for name, tie in constants.items()}
    values = []
    for point in points.tolist():
        known = {symbol_name(along): point}
        for name, tie in ties.items():
            known[name] = tie.value(**known)
        values.append(formula.positive_value(**known))
    return np.array(values)
