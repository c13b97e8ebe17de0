"""A repair in words: what it changes, and the bound as a paper would print it."""

import re

import sympy

from rfbounds.errors import InputError
from verify.formulas.formula import Formula
from verify.formulas.names import display_formula
from verify.formulas.printing import as_text
from verify.formulas.symbolic import OPAQUE
from verify.report.words.phrases import raised

_SIGNS = {" * ": " ", "sqrt(": "√(", "mean(": "E(", "-": "−", "<=": "≤", ">=": "≥"}


def in_print(formula: str) -> str:
    """Return a formula for a reader, such as 4 G²/(T μ). It is not meant to be read back."""
    text = display_formula(re.sub(r"\btrace\^", "(trace)^", formula))
    text = re.sub(r"\^(-?\d+)(?![\d.])", lambda power: raised(power[1]), text)
    for code, sign in _SIGNS.items():
        text = text.replace(code, sign)
    return text


def change_words(stated: Formula, repair: str) -> str:
    """Say how a repair differs from the stated bound, as in "1/γ₀ in place of γ₀"; nothing if they share no part."""
    try:
        return _change(stated.expression, Formula(repair).expression, is_whole=True)
    except InputError:  # it has grown too long to be read again
        return ""


def _change(before: sympy.Basic, after: sympy.Basic, is_whole: bool = False) -> str:
    """Leave out the terms, factors or branches that the two share, for as long as there are any."""
    for join, noun in ((sympy.Add, "term"), (sympy.Mul, "factor")):
        old, new = set(join.make_args(before)), set(join.make_args(after))
        if old < new and is_whole:
            return f"a further {noun} {_shown(join(*new - old))}"
        if old & new and old - new and new - old:
            return _change(join(*old - new), join(*new - old))
    if before.func == after.func and before.func in OPAQUE.values():
        differing = [pair for pair in zip(before.args, after.args, strict=False) if pair[0] != pair[1]]
        if len(differing) == 1:
            return _change(*differing[0])
    return "" if is_whole else f"{_shown(after)} in place of {_shown(before)}"


def _shown(part: sympy.Basic) -> str:
    return in_print(as_text(part))
