"""A statement in words and in LaTeX, and what its symbols stand for."""

from collections.abc import Mapping
from typing import Any

from verify.checks.path import Path
from verify.formulas.formula import Formula
from verify.formulas.names import display_name, spellings, symbol_latex
from verify.results.records import Glossary, plain
from verify.study.bounds import formula_of
from verify.study.cases import described
from verify.study.schema import CheckSpec, StudySpec

MOST_LISTED = 4
RELATIONS = {
    "rate": ("is O({})", r"\lesssim"),
    "lower_rate": ("is Ω({})", r"\gtrsim"),
    "exact_rate": ("is Θ({})", r"\asymp"),
    "at_most": ("is at most {}", r"\leq"),
    "at_least": ("is at least {}", r"\geq"),
    "equals": ("equals {}", "="),
    "beats": ("is lower than {}", "<"),
}


def wording(spec: CheckSpec, quantity: Formula, path: Path) -> tuple[str, str]:
    """The LaTeX is empty where the statement has no formula."""
    (key,), along = spec.statements, display_name(path.along)
    left = f"{quantity} with {described(spec.set)}" if spec.set else str(quantity)
    if key == "shape":
        words = f"{left} peaks at {along} = {spec.at}" if spec.at else f"{left} is {spec.shape} in {along}"
        return words + (f", to within {100 * spec.allowance:g}%" if spec.allowance else ""), ""
    if key == "distinct":
        return f"{left} has {spec.distinct} distinct values", ""
    if isinstance(spec.beats, dict):
        return f"{left} is lower than with {described(spec.beats) or 'the defaults'}", ""
    words, latex = related(spec, left, quantity.latex())
    if spec.for_all:
        return throughout(
            words, latex, [name for name, stated in spec.for_all.items() if isinstance(stated, list | tuple)]
        )
    if spec.is_rate:
        latex += rf", \quad {symbol_latex(path.variable)} \to " + ("0" if path.to_zero else r"\infty")
    return words, latex


def scope_of(when: str | None, cases: Mapping[str, Any]) -> str:
    """What narrows one claim, so that its title does not say more than was checked."""
    listed = {name: values if isinstance(values, list) else [values] for name, values in cases.items()}
    limits = [
        f"{display_name(name)} = {', '.join(map(str, plain(values)))}"
        if len(values) <= MOST_LISTED and not any(isinstance(value, dict) for value in values)
        else f"{len(values)} cases of {display_name(name)}"
        for name, values in listed.items()
    ]
    return (f", for {' and '.join(limits)}" if limits else "") + (f", when {when}" if when else "")


def notation_of(study: StudySpec) -> Glossary | None:
    """A constant stands for its definition, unless [notation] says more."""
    terms = {
        spellings(name): f"{len(value)} listed values"
        if isinstance(value, list | tuple)
        else f"= {plain(value)}"
        for name, value in study.constants.items()
    }
    terms |= {spellings(name): meaning for name, meaning in study.notation.items()}
    return Glossary(title=study.title or "This study", terms=terms) if terms else None


def throughout(words: str, latex: str, names: list[str]) -> tuple[str, str]:
    in_words, in_latex = (", ".join(map(spell, names)) for spell in (display_name, symbol_latex))
    return f"{words} for all {in_words}", rf"{latex} \quad \text{{for all}}\; {in_latex}"


def related(spec: CheckSpec, left: str, left_latex: str) -> tuple[str, str]:
    """The left side, the relation and the formula, and how often it holds."""
    (key,) = spec.statements
    right, (relation, sign) = formula_of(getattr(spec, key)), RELATIONS[key]
    if spec.is_of_single_runs and spec.probability is None:
        left, left_latex = f"the median of {left}", rf"\mathrm{{median}}\left({left_latex}\right)"
    words, latex = f"{left} {relation.format(right)}", f"{left_latex} {sign} {right.latex()}"
    if spec.probability is None:
        return words, latex
    often = Formula(spec.probability)
    return f"{words} with probability {often}", rf"{latex} \quad \text{{with probability}}\; {often.latex()}"
