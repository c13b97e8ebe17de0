"""What sampling found of a lemma with random variables, in the lemma's own terms."""

from dataclasses import replace

from verify.formulas.names import display_position
from verify.lemmas.lemma import Lemma, Step
from verify.lemmas.means import is_chance
from verify.lemmas.sampled import RAREST
from verify.verdicts.result import Position, Result, because

_OF_MODELS = ("if_exact", "identical", "search.sharp")  # the codes of what is only true of a user's own model
_ASIDES = ("search.size", "search.excluded")  # the codes of what adds nothing to a counterexample


def as_sampled(result: Result, lemma: Lemma, step: Step) -> Result:
    is_broken, reasons = "inequality.broken" in result.codes, []
    has_arrays, wholes = (
        any(each.shape for each in lemma.unknowns),
        {each.name for each in lemma.unknowns if each.is_whole},
    )
    for each in result.reasons:
        if each.code == "inequality.broken":
            reasons.append(because("lemma.sampled", what=_what(lemma, step), **each.facts))
        elif each.code == "search.covered":
            sizes = {name: ends for name, ends in each.facts["region"].items() if name in wholes}
            reasons.append(because("lemma.covered", count=each.facts["count"], sizes=sizes))
        elif each.code not in (*_OF_MODELS, *_ASIDES * is_broken) and (
            has_arrays or each.code != "search.witness"
        ):
            reasons.append(each)
    return replace(result, reasons=tuple(reasons))


def sampled_words(
    what: str, at: Position, mean: tuple[float, float, float], bound: float, **others: object
) -> str:
    where, (centre, low, high) = f"at {display_position(at)}, " if at else "", mean
    shown = {RAREST: f"{RAREST:g} or less", 1 - RAREST: f"{1 - RAREST:g} or more"}.get(bound, f"{bound:.3g}")
    return f"False, by sampling: {where}{what} is {centre:.3g} ({low:.3g} to {high:.3g}) against {shown}."


def _what(lemma: Lemma, step: Step) -> str:
    if lemma.probability:
        return "the probability that it holds"
    if is_chance(step.left) or is_chance(step.right):
        return "the probability"
    return "the left side" if step.left.has("mean") else "the right side"
