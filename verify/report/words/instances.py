"""Instances and their families in words."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from verify.claims.unknowns import Unknown
from verify.formulas.names import display_name, display_position

MOST_PRINTED = 60  # numbers of one unknown


def family_words(unknown: Unknown) -> str:
    """Return what it ranges over, as in "A: 2 positive semidefinite 3 × 3 matrices"."""
    sizes, (low, high) = [each.text for each in unknown.sizes], unknown.ends
    square, ends = " × ".join(sizes * 2 if len(sizes) == 1 else sizes), f"[{low:g}, {high:g}]"
    one, several = {
        "vector": ("vector", "vectors"),
        "distribution": ("distribution", "distributions"),
        "convex": ("convex function", "convex functions"),
    }.get(unknown.kind, (f"{square} matrix", f"{square} matrices"))
    adjective = {"psd": "positive semidefinite ", "symmetric": "symmetric "}.get(unknown.kind, "")
    is_bounded = math.isfinite(high) or low > (0 if unknown.kind == "psd" else -math.inf)
    facts = [
        (unknown.kind == "vector", f"of length {''.join(sizes)}"),
        (unknown.kind == "distribution", f"on {''.join(sizes)} points"),
        (unknown.kind == "orthonormal", "with orthonormal columns"),
        (unknown.kind == "convex", f"on the line with curvature in {ends}, in up to four quadratic pieces"),
        (is_bounded and bool(adjective), f"with eigenvalues in {ends}"),
        (is_bounded and unknown.kind in ("vector", "matrix"), f"with entries in {ends}"),
        (unknown.decreasing, "in decreasing order"),
        (unknown.norm is not None, f"of norm {unknown.norm or 0:g}"),
    ]
    noun = f"{unknown.count.text} {adjective}{several}" if unknown.count else f"a {adjective}{one}"
    return " ".join([f"{display_name(unknown.name)},", noun, *(words for is_so, words in facts if is_so)])


def instance_words(stated: Mapping[str, Any]) -> str:
    """Return an instance with all its digits, from the form in which a study file gives it."""
    return "; ".join(_words(display_name(name), value) for name, value in stated.items())


def point_words(stated: Mapping[str, Any]) -> str:
    """Return a point with any instance in full."""
    return instance_words(stated) if has_instance(stated) else display_position(stated)


def has_instance(stated: Mapping[str, Any]) -> bool:
    return any(isinstance(each, dict | list) for each in stated.values())


def _words(name: str, value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(_words(f"{name}[{k}]", each) for k, each in enumerate(value))
    if not isinstance(value, Mapping):
        return f"{name} = {value:.12g}"
    if "array" not in value:
        *inner, last = value["curvatures"]
        pieces = [
            f"{each:.12g} up to x = {knot:.12g}" for each, knot in zip(inner, value["knots"], strict=True)
        ]
        return f"{name}″ = " + ", ".join([*pieces, f"{last:.12g} {'beyond' if pieces else 'everywhere'}"])
    array = np.array(value["array"])
    if array.size > MOST_PRINTED:
        return f"{name} has {' × '.join(map(str, array.shape))} entries, which its study file and results.json list"
    return f"{name} = {_nested(value['array'])}"


def _nested(array: Any) -> str:
    return f"[{', '.join(map(_nested, array))}]" if isinstance(array, list) else f"{array:.12g}"
