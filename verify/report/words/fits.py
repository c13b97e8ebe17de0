"""A rate that was fitted: its terms, or why there is none."""

from collections.abc import Mapping, Sequence
from typing import Any

from verify.formulas.names import display_name
from verify.report.words.phrases import Sentence, joined
from verify.report.words.phrases import ranges as range_words

WHY_NO_REPAIR = {
    "form": "the claim has no plain bound that could be edited",
    "sign": "it also breaks where a side is not above 0, and no factor mends that",
    "instances": "it would need a search of all instances as thorough as this one",
    "undecided": "it is not known whether the ratio stays bounded, as a larger constant would need",
    "budget": "the budget ran out before a sharp one could be tested",
    "unsettled": "the search of one ended undecided; a larger budget may settle it",
    "tried": "none of those that were tried held",
    "empty": "the one that held would put a probability at 1 or more",
}


def _terms(terms: Sequence[Mapping[str, Any]], ranges: Mapping[str, tuple[float, float]]) -> str:
    def words(term: str, constant: float, exponents: Mapping[str, Sequence[float]]) -> str:
        powers = [
            f"{power:+.3f} ± {max(high - power, 0.001):.3f} in {display_name(name)}"
            for name, (power, _, high) in exponents.items()
        ]
        return f"The term {term} has the constant {constant:.3g}, and its exponents come out as {joined(powers)}."

    return " ".join([*(words(**each) for each in terms), f"It was fitted with {range_words(dict(ranges))}."])


def _tested(is_fresh: bool) -> str:
    if is_fresh:
        return "It held from both sides on fresh draws."
    return "It holds from both sides on the same table, which has no fresh draws to confirm it."


def _decay(name: str, sign: int, decay: float) -> str:
    shown = display_name(name)
    return f"In {shown} it decays exponentially, about as exp(-{decay:.3g}{'*' if sign > 0 else '/'}{shown})."


SENTENCES: dict[str, Sentence] = {
    "fit.found": lambda rate, is_fresh: f"The rate is {rate}. {_tested(is_fresh)}",
    "fit.sharper": lambda rate, is_fresh: f"The sharper rate is {rate}. {_tested(is_fresh)}",
    "fit.terms": _terms,
    "fit.unconfirmed": "No rate is offered: {rate} fits, but was not shown to hold from both sides.",
    "fit.unsure": lambda rate, names: (
        f"No rate is offered: {rate} fits, but in {joined(list(map(display_name, names)))} this range cannot tell "
        "a log from a small power, or one power from the next."
    ),
    "fit.none": "No sum of up to three products of plain powers and logs fits the measurements.",
    "fit.decay": _decay,
    "fit.slope": lambda name, slope, half: (
        f"The exponent along {display_name(name)} is {slope:+.3f} ± {max(half, 0.001):.3f}."
    ),
    "fit.too_little": "No rate was fitted. That takes up to four open variables, each with four values above 0.",
    "repair.none": lambda why: f"No repair is offered, since {WHY_NO_REPAIR[why]}.",
}
