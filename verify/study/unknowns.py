"""The tables of [for_all] that stand for an instance, such as { psd = 3, count = 2 }."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from verify.claims.families import ANYWHERE, Ends
from verify.claims.unknowns import Unknown
from verify.formulas.formula import Formula
from verify.formulas.tree import Shape, number
from verify.study.schema import StudySpec

# Each kind's number of sizes, an example, and the keys that it may add beside count.
KINDS = {
    "vector": (1, "3", ("range", "norm", "decreasing")),
    "matrix": (2, "[3, 2]", ("range", "norm")),
    "symmetric": (1, "3", ("eigenvalues",)),
    "psd": (1, "3", ("eigenvalues",)),
    "orthonormal": (2, "[4, 2]", ()),
    "distribution": (1, "3", ()),
    "convex": (0, "[0, 1]", ()),
}


def unknown_of(name: str, stated: Mapping[str, Any]) -> Unknown:
    kinds = [key for key in stated if key in KINDS]
    if len(kinds) != 1:
        hint = "".join(check.suggestion(str(key), KINDS) for key in stated if not kinds)
        raise InputError(
            f"must name one kind, as in {{ vector = 3 }}, got {' and '.join(map(str, stated)) or 'none'}{hint}; "
            f"the kinds are {', '.join(KINDS)}. A range of numbers is a list, such as [16, inf]."
        )
    (kind,) = kinds
    count, example, options = KINDS[kind]
    for key in stated.keys() - {kind, "count", *options}:
        known = ["count", *options]
        raise InputError(
            f"has the unknown key {key!r}{check.suggestion(str(key), known)}; it may add {', '.join(known)}"
        )
    sizes = list(stated[kind]) if isinstance(stated[kind], list | tuple) else [stated[kind]]
    if count and len(sizes) != count:
        raise InputError(f"is written {{ {kind} = {example} }}, got {check.brief(stated[kind])}")
    if not isinstance(decreasing := stated.get("decreasing", False), bool):
        raise InputError(f"decreasing must be true or false, got {check.brief(decreasing)}")
    return Unknown(
        name,
        kind,
        tuple(map(Formula, sizes[:count])),
        Formula(stated["count"]) if "count" in stated else None,
        _ends_of(kind, stated),
        check.positive("norm", stated["norm"]) if "norm" in stated else None,
        decreasing,
    )


def shapes_of(study: StudySpec, for_all: Mapping[str, Any]) -> dict[str, Shape]:
    """Return the shapes of the arrays that a claim's formulas can use: its unknowns, and those that the study gives."""
    shapes = {}
    for name, stated in (study.constants | study.problem | dict(for_all)).items():
        with suppress(InputError, ValueError):  # it is refused later, with its place
            if isinstance(stated, Mapping) and stated.keys() == {"array"}:
                shapes[name] = tuple(map(number, np.shape(stated["array"])))
            elif isinstance(stated, Mapping) and (unknown := unknown_of(name, stated)).kind != "convex":
                sizes = unknown.sizes * (2 if unknown.kind in ("symmetric", "psd") else 1)
                shapes[name] = tuple(each.tree for each in (unknown.count, *sizes) if each)
    return shapes


def _ends_of(kind: str, stated: Mapping[str, Any]) -> Ends:
    key = next((key for key in ("range", "eigenvalues", "convex") if key in stated), None)
    if key is None:
        return (0, math.inf) if kind == "psd" else ANYWHERE
    ends = stated[key]
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise InputError(f"{key} is written [low, high], got {check.brief(ends)}")
    low, high = (end if end in ANYWHERE else float(check.real(f"an end of {key}", end)) for end in ends)
    if not low < high:
        raise InputError(
            f"{key} = [{low:g}, {high:g}] leaves nothing to search; its first end must be the lower"
        )
    if kind in ("psd", "convex") and low < 0:
        raise InputError(f"{key} must start at 0 or above, got {low:g}")
    if key == "eigenvalues" and low == -math.inf:
        raise InputError("eigenvalues needs a finite lower end")
    return low, high
