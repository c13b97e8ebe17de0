"""From the keys of a study's check, and one of its cases, to a claim."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import finite_array, one_of
from verify.claims.claim import (
    SEARCHED,
    SIDES,
    SOUGHT,
    Bound,
    Claim,
    Comparison,
    Count,
    Equality,
    Shape,
    Statement,
)
from verify.claims.domains import Sweep
from verify.claims.places import StudyError
from verify.claims.series import GIVEN
from verify.formulas.formula import Formula
from verify.models.model import Model
from verify.study.cases import Case
from verify.study.inheritance import Item
from verify.study.schema import STATEMENTS, CheckSpec
from verify.verdicts.quantiles import MEDIAN


def statement_key(item: Item[CheckSpec]) -> str:
    """Return the one key that makes the statement, and refuse keys that do not go with it."""
    spec, place = item.spec, item.layers[-1].place
    if len(spec.statements) != 1:
        given = " and ".join(spec.statements) or "none"
        raise StudyError(place, f"give exactly one of {', '.join(STATEMENTS)}; got {given}")
    (key,) = spec.statements
    if key != "shape" and (spec.allowance is None) == (key in ("equals", "distinct")):
        pair = (
            f"{key} needs an allowance"
            if spec.allowance is None
            else "allowance goes with equals, distinct or shape"
        )
        raise StudyError(place, f"{pair}; allowance = 0.05 lets two values differ by 5%")
    if key == "shape" and (spec.allowance or 0) >= 1:
        raise StudyError(
            item.place("allowance"), f"is a share under 1, as 0.05 is 5%; got {spec.allowance:g}"
        )
    if (spec.at is None) == (spec.shape == "peak"):
        raise StudyError(place, 'shape = "peak" and at go together; at is the value of the swept variable')
    if spec.window and key != "shape":
        raise StudyError(place, "window goes with shape; leave it out")
    if spec.probability is not None and (key not in SIDES or spec.statistic == "median"):
        raise StudyError(place, f"probability goes with {', '.join(SIDES)}, and without statistic")
    if spec.exact and spec.is_of_single_runs:
        raise StudyError(place, "exact values have no quantile or probability; leave one of them out")
    if spec.statistic == "median" and key in ("equals", "distinct"):
        raise StudyError(place, f"{key} is judged on the mean; leave statistic out")
    return key


def claim_of(item: Item[CheckSpec], case: Case, premise: Claim | None = None) -> Claim:
    spec, key, measurement = item.spec, statement_key(item), case.measurement
    if spec.for_all and key not in SEARCHED:
        raise StudyError(
            item.place("for_all"), f"cannot search for {key}; use a sweep, or one of {', '.join(SEARCHED)}"
        )
    if spec.for_all and (spec.given or spec.largest_over or spec.axis):
        raise StudyError(
            item.place("for_all"), "cannot stand beside given, largest_over or axis; use a sweep for those"
        )
    if spec.axis and isinstance(measurement.domain, Sweep) and not measurement.domain.axis:
        raise StudyError(item.place("axis"), "a measured axis is for figures alone; use the settings")
    with item.at("when"):
        when = item.formula(spec.when, is_test=True) if spec.when else None
    with item.at("assumptions"):
        assumptions = assumption_names(measurement.model, spec.assumptions)
    with item.at(key):
        statement = _statement(item, key, case)
    keys: dict[str, Any] = vars(measurement) | {
        "places": {**measurement.places, "statement": item.place(key)}
    }
    return Claim(
        **keys, statement=statement, when=when, assumptions=assumptions, exact=spec.exact, premise=premise
    )


def assumption_names(model: Model, wanted: bool | list[str]) -> tuple[str, ...]:
    if wanted and not model.assumptions:
        raise InputError('this model states no assumptions; write your own, as in when = "d <= n"')
    if isinstance(wanted, bool):
        return tuple(model.assumptions) if wanted else ()
    return tuple(one_of("assumption", name, model.assumptions) for name in wanted)


def bound_of(
    key: str, stated: Any, probability: Formula | None, statistic: str, predict_to: int | None = None
) -> Bound:
    """Return a bound that is stated as a formula or as a function."""
    of_median, is_sought = statistic == "median", stated == SOUGHT
    if is_sought and key not in ("rate", "exact_rate"):
        raise InputError(f'only a rate can be found; write rate = "{SOUGHT}", or give {key} its formula')
    key, stated = ("rate", "1") if is_sought else (key, stated)
    formula = stated if isinstance(stated, Formula) else Formula(GIVEN if callable(stated) else stated)
    if formula.is_big_o and key != "rate":
        raise InputError(
            f"O(...) is an upper bound with a hidden constant, so state it as rate and not as {key}"
        )
    return Bound(
        key,
        formula,
        stated if callable(stated) else None,
        Formula(MEDIAN) if of_median else probability,
        of_median,
        0 if is_sought else predict_to,
        is_sought,
    )


def listed_bound(values: Any, sweep: Any) -> Callable[[float], float]:
    """Return the function that gives each value at the number that stands in its place in the sweep."""
    numbers = finite_array("the bound", values, 1).tolist()
    if not isinstance(sweep, list) or len(sweep) != len(numbers):
        raise InputError(f"the bound has {len(numbers)} values, so there must be a list of as many sizes")
    by_size = dict(zip(sweep, numbers, strict=True))

    def bound(size: float, /) -> float:
        if size not in by_size:
            raise InputError(
                f"the bound has no value for {size:g}; list the sizes as numbers, or give a formula"
            )
        return by_size[size]

    return bound


def _statement(item: Item[CheckSpec], key: str, case: Case) -> Statement:
    spec, stated = item.spec, getattr(item.spec, key)
    if key == "equals":
        return Equality(item.formula(stated), spec.allowance or 0)
    if key == "distinct":
        return Count(stated, spec.allowance or 0)
    if key == "beats":
        return Comparison(case.rival or Formula(stated), spec.statistic)
    if key == "shape":
        low, high = spec.window or (-np.inf, np.inf)
        peak = None if spec.at is None else Formula(spec.at)
        return Shape(stated, spec.statistic, peak, (low, high), spec.allowance or 0)
    if np.iterable(stated) and not isinstance(stated, str | dict):
        if spec.for_all:
            raise InputError("must be a formula here, since a search chooses its own points")
        stated = listed_bound(stated, spec.sweep[case.design.variable])
    with item.at("probability"):
        probability = None if spec.probability is None else Formula(spec.probability)
    return bound_of(
        key,
        stated if callable(stated) or stated == SOUGHT else item.formula(stated),
        probability,
        spec.statistic,
        spec.predict_to,
    )
