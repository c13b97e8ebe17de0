"""The reasons for the verdict on a shape or a comparison, as sentences."""

from collections.abc import Sequence

from verify.formulas.names import display_position as place
from verify.report.words.phrases import Sentence, percent
from verify.report.words.phrases import factor as factor_words
from verify.verdicts.result import Position

MOVES = {1: "rises", -1: "falls"}


def _span(between: Sequence[Position]) -> str:
    return f"from {place(between[0])} to {place(between[1])}"


def _wrong_way(direction: int, between: Sequence[Position], values: Sequence[float], allowance: float) -> str:
    change = max(values) / min(values) if min(values) > 0 else 0
    by = (
        f" {factor_words(change)}-fold,"
        if change >= 2
        else f" by {abs(values[1] / values[0] - 1):.0%},"
        if change
        else ""
    )
    return (
        f"It {MOVES[-direction]}{by} from {values[0]:.3g} at {place(between[0])} to {values[1]:.3g} at "
        f"{place(between[1])}; the claim allows {percent(allowance)}."
    )


def _unimodal(between: Sequence[Position], allowance: float) -> str:
    first, last = map(place, between)
    dip = f", with no dip of more than {percent(allowance)}" if allowance else ""
    top = f"at {first}" if first == last else f"between {first} and {last}"
    return f"It rises, then falls{dip}; the highest point is {top}."


def _rival(at: Position, rival: Position, values: Sequence[float], statistic: str) -> str:
    return f"the {statistic} is {values[0]:.3g} there and {values[1]:.3g} at {place(rival)}"


def _pair(at: Position, values: Sequence[float], **counts: int) -> str:
    return f"{place(at)}: {values[0]:.3g} against {values[1]:.3g}."


SENTENCES: dict[str, Sentence] = {
    "monotone.broken": lambda direction, count, steps, between: (
        f"It {MOVES[-direction]} at {count} of {steps} steps, first {_span(between)}."
    ),
    "monotone.noisy": lambda direction, count, steps, between: (
        f"It {MOVES[direction]} at {count} of {steps} steps; noise hides the sign of the others, "
        f"first {_span(between)}."
    ),
    "monotone.met": lambda direction, between: f"It {MOVES[direction]} at every step {_span(between)}.",
    "nearly_monotone.broken": _wrong_way,
    "nearly_monotone.noisy": lambda direction, allowance, between: (
        f"Noise hides whether it {MOVES[-direction]} by more than {percent(allowance)} {_span(between)}."
    ),
    "nearly_monotone.met": lambda direction, allowance, between, values: (
        f"It goes from {values[0]:.3g} at {place(between[0])} to {values[1]:.3g} at {place(between[1])}, "
        f"and never {MOVES[-direction]} by more than {percent(allowance)}."
    ),
    "unimodal.dips": lambda falls, rises: (
        f"It falls after {place(falls)}, then rises again after {place(rises)}."
    ),
    "unimodal.monotone": lambda direction, between: f"It only {MOVES[direction]} {_span(between)}.",
    "unimodal.noisy": lambda count, steps, at: (
        f"Noise hides the sign of {count} of {steps} steps, first after {place(at)}."
    ),
    "unimodal.met": _unimodal,
    "nearly_unimodal.dips": lambda at, allowance: (
        f"It dips by more than {percent(allowance)} at {place(at)}."
    ),
    "nearly_unimodal.noisy": lambda at, allowance: (
        f"Noise hides whether it dips by more than {percent(allowance)} at {place(at)}."
    ),
    "nearly_unimodal.at_an_end": lambda at: f"It is highest at an end, {place(at)}.",
    "nearly_unimodal.noisy_end": "Noise hides whether it is highest at an end.",
    "peak.elsewhere": lambda **f: f"The peak is not at {place(f['at'])}: {_rival(**f)}.",
    "peak.noisy": lambda **f: f"Noise hides whether {place(f['at'])} is the peak: {_rival(**f)}.",
    "peak.met": lambda allowance, **f: (
        f"The peak is at {place(f['at'])}{f', to within {percent(allowance)}' if allowance else ''}: "
        f"{_rival(**f)}, the highest of the rest."
    ),
    "comparison.higher": lambda **f: (
        f"It is higher at {f['count']} of {f['points']} points, most of all at {_pair(**f)}"
    ),
    "comparison.noisy": lambda **f: (
        f"Noise hides which is lower at {f['count']} of {f['points']} points, such as {_pair(**f)}"
    ),
    "comparison.lower": lambda **f: f"It is lower at every point; closest at {_pair(**f)}",
}
