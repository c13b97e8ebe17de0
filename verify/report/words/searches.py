"""What a search found, as sentences."""

import math
from collections.abc import Sequence
from fractions import Fraction

from verify.claims.unknowns import Unknown
from verify.formulas.formula import Formula
from verify.formulas.names import display_name
from verify.formulas.names import display_position as place
from verify.referee.search.outwards.rays import Direction
from verify.report.words.instances import family_words, instance_words, point_words
from verify.report.words.phrases import (
    Sentence,
    counted,
    held_fixed,
    joined,
    raised,
    ranges,
    ratio_with_error,
    sides,
    with_error,
)
from verify.report.words.phrases import factor as factor_words
from verify.report.words.repairs import change_words, in_print
from verify.results.records import Example
from verify.verdicts.result import Position, Side

EXCLUSIONS = {
    "outside": "lie outside the condition",
    "invalid": "are not settings of the model",
    "too_large": "are too large to try, or would not fit in memory",
    "diverged": "diverged",
    "overflow": "overflow",
    "round_off": "are at round-off, or beyond floating point",
    "failed": "failed",
    "undefined": "give the claim no value",
    "skipped": "the budget could not pay for",
}


def direction_words(direction: Direction) -> str:
    """Return a ray in words, as in "as n grows with γ₀ ∝ 1/n, at d = 16"."""
    name = display_name(direction.variable)
    ties = " and ".join(f"{display_name(other)} ∝ {_power(name, p)}" for other, p in direction.tied.items())
    if direction.on_edge:
        ties = f"{display_name(direction.on_edge)} at the edge of the condition"
    text = f"as {name} {'shrinks' if direction.to_zero else 'grows'}{f' with {ties}' if ties else ''}"
    if direction.at_worst:
        text += f", for the worst {joined(list(map(display_name, direction.at_worst)))} at each point"
    return f"{text}, at {place(direction.fixed)}" if direction.fixed else text


def growth_words(direction: Direction, slope: float, half: float, side: Side, pace: str) -> str:
    """Return what the ratio does along a ray, as in "grows like 1/τ² as τ shrinks"."""
    plain = round(2 * slope) / 2
    power = plain if abs(plain - slope) <= max(half, 0.02) else round(slope, 2)
    how = {"exponential": "exponentially", "log": "by a power of the logarithm"}.get(pace, "")
    if pace == "power" and power > 0:
        how = f"like {_power(display_name(direction.variable), side * (-power if direction.to_zero else power))}"
    return " ".join(
        filter(None, ("grows" if side == Side.UPPER else "falls", how, direction_words(direction)))
    )


def _power(name: str, power: float) -> str:
    size, fraction = abs(power), Fraction(abs(power)).limit_denominator(6)
    if size % 1 == 0:
        text = name if size == 1 else name + raised(f"{size:.0f}")
    else:
        text = f"{name}^({fraction})" if math.isclose(fraction, size, rel_tol=1e-5) else f"{name}^{size:.3g}"
    return text if power > 0 else f"1/{text}"


def _covered(
    count: int, region: dict[str, tuple[float, float]], unknowns: Sequence[Unknown], when: Formula | None
) -> str:
    scope = "; ".join(filter(None, [*map(family_words, unknowns), ranges(region)]))
    tried = counted(f"{count:,}" if count > 1 else count, "instance" if unknowns else "setting")
    return f"No counterexample was found in {tried}, with {scope}{f', where {when.text}' if when else ''}."


def _excluded(cause: str, count: int, at: Position) -> str:
    return f"Left out: settings that {EXCLUSIONS[cause]} ({count:,}){f', such as {place(at)}' if at else ''}."


def _along(
    direction: Direction, slope: float, half: float, side: Side, pace: str = "", **others: object
) -> str:
    if pace == "exponential":
        return f"{direction_words(direction)}, exponentially"
    return f"{direction_words(direction)} ({_ratio(side)}'s log-log slope is {slope:+.2f} ± {half:.2f})"


def _ratio(side: Side) -> str:
    """Name the ratio that must not rise."""
    return "the ratio" if side == Side.UPPER else "the inverse ratio"


def _rising(does: str, but: str = "") -> Sentence:
    return lambda **f: f"{_ratio(f['side']).capitalize()} {does} {_along(**f)}{but.format(**f)}."


def _example(example: Example, name: str, is_of_witness: bool) -> str:
    """The witness has a sentence of its own, with all its digits."""
    at = (
        place(example.at).replace("an instance", "this instance")
        if is_of_witness
        else point_words(example.at)
    )
    return f"At {at}, {sides(example, name)}."


def _repair(
    stated: Formula,
    bound: str | None,
    when: str | None,
    region: dict[str, tuple[float, float]],
    fixed: Position,
    is_fresh: bool,
) -> str:
    change = change_words(stated, bound) if bound else f"the further condition {in_print(when or '')}"
    repair = (
        change if not bound else f"{f'{change}, which gives' if change else 'the bound'} {in_print(bound)}"
    )
    where = "in a new search on fresh draws" if is_fresh else "on the same table"
    return (
        f"Repair: {repair}. That held {where}, with {ranges(region)}{held_fixed(fixed)}. "
        "This is measured, not proved."
    )


SENTENCES: dict[str, Sentence] = {
    "search.example": _example,
    "search.stopped": "The search ends at the first instance that breaks the bound, so others may be far worse.",
    "search.breaks": lambda **f: f"It breaks {_along(**f)}.",
    "search.constant": lambda constant, stderr, at, is_partial: (
        f"{'Where it could be judged, the' if is_partial else 'The'} hidden constant that was needed is "
        f"{with_error(constant, stderr)}, at {place(at)}."
    ),
    "search.covered": _covered,
    "search.nothing": "No setting in the region could be measured.",
    "search.too_little": "Too little of the region could be measured.",
    "search.bounded": "The condition is false wherever a variable is far out, and on a bounded region any rate holds.",
    "search.blocked": lambda name: (
        f"No path could be measured on which {display_name(name)} tends to its limit."
    ),
    "search.heading_over": lambda at: (
        f"But the worst ratio still rises where the search ends, at {place(at)}, and is heading past the bound."
    ),
    "search.gaining": lambda at: (
        f"But the probability is gaining on the bound at {place(at)}, beyond which sampling cannot follow them."
    ),
    "search.all_rare": "But the bound is nowhere more than {rarest:g} inside 0 and 1, as sampling needs it to be.",
    "search.open_end": lambda name: (
        f"But the ratio still rises at the most extreme {display_name(name)} that could be tried, with no limit "
        "that the bound allows."
    ),
    "inequality.zeros": lambda at: (
        f"Every trial gave 0 at {place(at)}, but they are too few to rule out a rare large value."
    ),
    "search.many_suspects": "But {count} further settings lie within their noise of the bound.",
    "search.grows": lambda **f: (
        f"But it keeps gaining on the bound {_along(**f)}, and may pass it further on."
    ),
    "search.no_path": "The worst ratio may grow as the table goes on, but no path was shown to break the bound.",
    "search.untested": "The budget ran out before every path that rises was tested.",
    "search.size": lambda ratio, stderr, at, side: (
        f"The {'largest' if side == Side.UPPER else 'smallest'} ratio to the bound that was found is "
        f"{ratio_with_error(ratio, stderr)}, at {place(at)}."
    ),
    "search.tight": "It is tight: the ratio falls in no direction that was searched.",
    "search.loose": lambda direction, factor, doublings: (
        f"It is loose {direction_words(direction)}: the ratio falls {factor_words(factor)}-fold "
        f"over the last {doublings:.0f} doublings."
    ),
    "search.up_to_logs": lambda direction: f"A log factor is not ruled out {direction_words(direction)}.",
    "search.few_values": lambda names: (
        f"Growth in {', '.join(map(display_name, names))} was not tested, since the table has too few values of it."
    ),
    "search.rising": _rising("still rises", ", but may level off"),
    "search.rising_late": _rising("falls at first", ", but may turn upward at the end"),
    "search.rising_noisy": _rising("may or may not grow"),
    "search.rising_for_now": _rising(
        "still rises", ", but by the model's formula for large sizes it levels off"
    ),
    "search.rising_outside": _rising("still rises", ", but that path breaks an assumption: {broken}"),
    "search.excluded": _excluded,
    "search.as_gap": "The equality is judged as a bound on the gap between its sides: {gap} is at most {allowed}.",
    "search.incomplete": "But a part of the region could not be measured.",
    "search.sharp": "So the bound's constant is sharp, if it is true.",
    "search.witness": lambda stated, is_violated: (
        f"{'The counterexample' if is_violated else 'The worst instance'}: {instance_words(stated)}."
    ),
    "repair.held": _repair,
    "repair.failed": lambda in_model: (
        "No repair is offered, since "
        + ("the model raised an error." if in_model else "a repaired bound could not be worked out.")
    ),
}
