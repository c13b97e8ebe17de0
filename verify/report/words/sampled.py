"""What sampling found of a lemma with random variables, in the lemma's own terms."""

from dataclasses import replace

from verify.claims.claim import RAREST
from verify.formulas.names import display_position
from verify.lemmas.lemma import Lemma, Step
from verify.lemmas.means import is_chance
from verify.report.words.phrases import with_error
from verify.results.records import Example
from verify.verdicts.result import Result, because

_OF_MODELS = ("if_exact", "identical", "search.sharp")  # the codes of what is only true of a user's own model
_ASIDES = (
    "search.size",
    "search.stopped",
    "search.excluded",
)  # the codes of what adds nothing to a counterexample


def as_sampled(result: Result, lemma: Lemma, step: Step, is_rate: bool) -> Result:
    is_broken, reasons = "search.example" in result.codes and not is_rate, []
    has_arrays, wholes = (
        any(each.shape for each in lemma.unknowns),
        {each.name for each in lemma.unknowns if each.is_whole},
    )
    for each in result.reasons:
        if each.code == "search.example" and is_broken:
            reasons.append(because("lemma.sampled", what=_what(lemma, step), **each.facts))
        elif each.code == "search.covered":
            sizes = {name: ends for name, ends in each.facts["region"].items() if name in wholes}
            reasons.append(because("lemma.covered", count=each.facts["count"], sizes=sizes))
        elif each.code not in (*_OF_MODELS, *_ASIDES * is_broken) and (
            has_arrays or each.code != "search.witness"
        ):
            reasons.append(each)
    return replace(result, reasons=tuple(reasons))


def sampled_words(what: str, example: Example, **others: object) -> str:
    where, bound = f"at {display_position(example.at)}, " if example.at else "", example.bound or 0
    shown = {RAREST: f"{RAREST:g} or less", 1 - RAREST: f"{1 - RAREST:g} or more"}.get(bound, f"{bound:.3g}")
    return f"False, by sampling: {where}{what} is {with_error(example.value or 0, example.stderr)} against {shown}."


def _what(lemma: Lemma, step: Step) -> str:
    if lemma.probability:
        return "the probability that it holds"
    if is_chance(step.left) or is_chance(step.right):
        return "the probability"
    return "the left side" if step.left.has("mean") else "the right side"
