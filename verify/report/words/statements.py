"""A claim's statement in words and in LaTeX."""

from collections.abc import Mapping
from typing import Any

from verify.claims.claim import Bound, Claim, Comparison, Count, Equality, Shape
from verify.claims.domains import Region, Sweep
from verify.formulas.formula import Formula
from verify.formulas.names import display_name, symbol_latex
from verify.results.records import plain

MOST_LISTED = 4
RELATIONS = {
    "rate": ("is O({})", r"\lesssim"),
    "lower_rate": ("is Ω({})", r"\gtrsim"),
    "exact_rate": ("is Θ({})", r"\asymp"),
    "at_most": ("is at most {}", r"\leq"),
    "at_least": ("is at least {}", r"\geq"),
}


def described(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{display_name(name)} = {plain(value)}" for name, value in changes.items())


def wording(claim: Claim, changes: Mapping[str, Any], rival: str) -> tuple[str, str]:
    """Return it in words and, if it has a formula, in LaTeX. `changes` are its own settings; `rival` names others."""
    words, latex = _statement_wording(claim, changes, rival)
    if not isinstance(region := claim.domain, Region):
        return words, latex
    everywhere = throughout(words, latex, [each.name for each in (*region.unknowns, *region.variables)])
    if latex and claim.when:
        return everywhere[0], rf"{latex} \quad \text{{if}}\; {claim.when.latex()}"
    return everywhere


def _statement_wording(claim: Claim, changes: Mapping[str, Any], rival: str) -> tuple[str, str]:
    left, domain = (
        f"{claim.quantity} with {described(changes)}" if changes else str(claim.quantity),
        claim.domain,
    )
    match claim.statement:
        case Bound() as bound:
            words, latex = bound_wording(bound, left, claim.quantity.latex())
            if latex and bound.is_rate and isinstance(domain, Sweep):
                latex += rf", \quad {symbol_latex(domain.variable)} \to " + (
                    "0" if domain.to_zero else r"\infty"
                )
            return words, latex
        case Equality(other):
            return f"{left} equals {other}", f"{claim.quantity.latex()} = {other.latex()}"
        case Comparison(Formula() as other):
            return f"{left} is lower than {other}", f"{claim.quantity.latex()} < {other.latex()}"
        case Comparison():
            return f"{left} is lower than with {rival}", ""
        case Count(distinct):
            return f"{left} has {distinct} distinct values", ""
        case Shape(name, at=at, allowance=allowance):
            assert isinstance(domain, Sweep)
            along = display_name(str(domain.axis or domain.variable))
            words = f"{left} peaks at {along} = {at.text}" if at else f"{left} is {name} in {along}"
            return words + (f", to within {100 * allowance:g}%" if allowance else ""), ""


def bound_wording(bound: Bound, left: str, left_latex: str) -> tuple[str, str]:
    """Return the left side, the relation and the bound, and how often it holds."""
    relation, sign = RELATIONS[bound.key]
    if bound.of_median:
        left, left_latex = f"the median of {left}", rf"\mathrm{{median}}\left({left_latex}\right)"
    words, latex = f"{left} {relation.format(bound.formula)}", f"{left_latex} {sign} {bound.formula.latex()}"
    if bound.is_sought:
        words, latex = f"The rate of {left}", ""
    if bound.of_median or bound.is_sought or not (often := bound.probability):
        return words, latex
    return f"{words} with probability {often}", rf"{latex} \quad \text{{with probability}}\; {often.latex()}"


def throughout(words: str, latex: str, names: list[str]) -> tuple[str, str]:
    in_words, in_latex = (", ".join(map(spell, names)) for spell in (display_name, symbol_latex))
    return f"{words} for all {in_words}", latex and rf"{latex} \quad \text{{for all}}\; {in_latex}"


def scope_of(when: str | None, cases: Mapping[str, Any]) -> str:
    """Return what narrows one claim, so that its title does not say more than was checked."""
    listed = {name: values if isinstance(values, list) else [values] for name, values in cases.items()}
    limits = [
        f"{display_name(name)} = {', '.join(map(str, plain(values)))}"
        if len(values) <= MOST_LISTED and not any(isinstance(value, dict) for value in values)
        else f"{len(values)} cases of {display_name(name)}"
        for name, values in listed.items()
    ]
    return (f", for {' and '.join(limits)}" if limits else "") + (f", when {when}" if when else "")
