"""The one spelling of a symbol, and how it is shown."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from numbers import Real
from typing import Any

GREEK = dict(
    zip(
        "αβγδεζηθκλμνξπρστφψω",
        "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi psi omega".split(),  # noqa: SIM905
        strict=True,
    )
)
OVER, PLUS = "_over_", "_plus_"
_SHORT = {"lam": "lambda", "eps": "epsilon"}  # as a program spells them
_LETTERS = {name: letter for letter, name in GREEK.items()}
_FURTHER_LETTERS = (
    "Gamma",
    "Delta",
    "Theta",
    "Lambda",
    "Xi",
    "Pi",
    "Sigma",
    "Phi",
    "Psi",
    "Omega",
    "chi",
    "ell",
)
_MARKS = {"hat": r"\hat{#}", "bar": r"\bar{#}", "tilde": r"\tilde{#}", "prime": "{#}'", "star": "{#}^*"}
_PRINTED = {"r_prime": "r′", "f_norm": "‖f*‖", "trace": "Tr Σ"}
_TYPESET = {"r_prime": "r'", "trace": r"\mathrm{Tr}\,\Sigma_m", "f_norm": r"\Vert{f^*}\Vert"}


@lru_cache(maxsize=4096)
def symbol_name(text: str) -> str:
    """Return the one spelling of a name: ζ is zeta, `γ_0` is gamma0, and `Batch size` is Batch_size."""
    text = unicodedata.normalize("NFKC", text).strip()
    text = re.sub(r"\W+", "_", "".join(GREEK.get(letter, letter) for letter in text))
    return re.sub(r"(?<=[a-zA-Z])_(?=\d+$)", "", text.strip("_"))


def display_name(name: str) -> str:
    """Return a symbol for plain text: gamma0 is γ₀, and m_over_n is m/n."""
    return "/".join(" + ".join(map(_greek, each.split(PLUS))) for each in name.split(OVER))


def _greek(name: str) -> str:
    name = _SHORT.get(name, name)
    stem = name.removesuffix("0")
    if stem not in _LETTERS:
        return name
    return _LETTERS[stem] if stem == name else f"{_LETTERS[stem]}₀"


def display_position(position: Mapping[str, Any]) -> str:
    """Return a point in words, as in "n = 64, γ₀ = 0.1". An instance is too long for that, so it is only named."""
    numbers = [
        f"{display_name(name)} = {_display_number(float(value))}"
        for name, value in position.items()
        if isinstance(value, Real)
    ]
    if len(numbers) == len(position):
        return ", ".join(numbers) or "its one setting"
    return f"an instance with {', '.join(numbers)}" if numbers else "this instance"


def _display_number(value: float) -> str:
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e10 else f"{value:.6g}"


def spellings(name: str) -> str:
    """Return a term of a glossary: gamma0 and γ₀ are both "γ₀ (gamma0)"."""
    shown = display_name(symbol_name(name))
    return name if shown == symbol_name(name) else f"{shown} ({symbol_name(name)})"


def display_formula(text: str) -> str:
    """Return a formula with its symbols as a paper prints them."""
    spaced = text.replace("*", " * ")
    return re.sub(r"\b(?!trace\()[^\W\d]\w*", lambda name: _PRINTED.get(name[0], _greek(name[0])), spaced)


def symbol_latex(name: str) -> str:
    if name in _TYPESET:
        return _TYPESET[name]
    name = _SHORT.get(name, name)
    if OVER in name:
        return f"({'/'.join(map(symbol_latex, name.split(OVER)))})"
    stem, _, mark = name.rpartition("_")
    if stem and mark in _MARKS:
        return _MARKS[mark].replace("#", symbol_latex(stem))
    if stem and (len(mark) == 1 or mark in ("min", "max")) and "text" not in (letter := symbol_latex(stem)):
        return f"{letter}_{{{mark}}}" if len(mark) == 1 else rf"{letter}_{{\{mark}}}"
    stem = name.rstrip("0123456789")
    index = f"_{{{name[len(stem) :]}}}" if stem != name else ""
    if stem.removeprefix("var") in _LETTERS or stem in _FURTHER_LETTERS:
        return rf"\{stem}{index}"
    if len(stem) == 1 and stem.isalpha():
        return stem + index
    return r"\text{" + re.sub(r"[\W_]+", " ", name) + "}"
