"""A check's numbers and settings, in the few words that fit a table."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from rfbounds.model.estimate import NEGLIGIBLE, plus_minus
from verify.formulas.names import display_name
from verify.results.records import CheckRecord, Details, Example
from verify.results.verdict import UP_TO_LOGS, Verdict

Sentence = str | Callable[..., str]  # a text with fields for the reason's facts, or a function of them

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def tally(checks: Sequence[CheckRecord]) -> list[tuple[str, int]]:
    """Count the verdicts, in their fixed order."""
    counts = Counter(check.verdict_line for check in checks)
    lines = dict.fromkeys([Verdict.HOLDS.value, UP_TO_LOGS, *(verdict.value for verdict in Verdict)])
    return [(line, counts[line]) for line in lines if counts[line]]


def signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}".replace("-", "−")


def within(value: float, low: float, high: float, number: Callable[[float], str] = signed) -> str:
    """Write a value with its interval: as 0.50 ± 0.02, or where that is lopsided as 0.50, from 0.41 to 1.20."""
    above, below = (number(distance).lstrip("+") for distance in (high - value, value - low))
    if above == below:
        return f"{number(value)} ± {above}"
    return f"{number(value)}, from {number(low)} to {number(high)}"


def digits_apart(first: float, second: float) -> int:
    """Return how many digits show that two numbers differ; three if they do so already, or only by round-off."""
    return next((n for n in range(3, 9) if f"{first:.{n}g}" != f"{second:.{n}g}"), 3)


def with_error(value: float, stderr: float | None, finest: float = math.inf) -> str:
    """Write it with its error. One beyond the fourth digit is rounded up to that, or to the `finest` that matters."""
    if not stderr or not value or not NEGLIGIBLE * abs(value) < stderr < math.inf:
        return _with_powers(plus_minus(value))
    least = min(10.0 ** (math.floor(math.log10(abs(value))) - 3), finest)
    return _with_powers(plus_minus(value, max(stderr, least)))


def raised(digits: str) -> str:
    return digits.translate(_RAISED)


def _with_powers(text: str) -> str:
    return re.sub(r"e([+-]\d+)", lambda power: f"·10{raised(str(int(power[1])))}", text)


def sides(example: Example, name: str) -> str:
    """Say what the quantity and its bound are at an example."""
    value, bound = example.value or 0, example.bound or 0
    digits = digits_apart(value, bound)
    shown = f"{value:.{digits}g}"
    if example.stderr and example.stderr > NEGLIGIBLE * abs(value):
        shown = with_error(value, example.stderr, finest=abs(value - bound) / 10)
    if example.quantile:
        name = f"the {'median' if example.quantile == 0.5 else f'{percent(example.quantile)} quantile'} of {name}"
    text = _with_powers(f"{name} is {shown} against a bound of {bound:.{digits}g}")
    if example.rise and (value - bound) * (example.rise - 1) <= 0:  # only the hidden constant is passed
        return f"{text}; that ratio is {factor(example.rise)} times what it was near the start"
    return text


def ratio_with_error(ratio: float, stderr: float | None) -> str:
    """Write a ratio to a bound. An exact one gets the digits that tell it from 1."""
    if stderr and NEGLIGIBLE * abs(ratio) < stderr < math.inf:
        return with_error(ratio, stderr, finest=abs(ratio - 1) / 10)
    return f"{ratio:.{digits_apart(ratio, 1)}g}" if 1e-3 < abs(ratio) < 100 else factor(ratio)


def factor(value: float) -> str:
    """Write 3.11, 4,100 or 1.6·10⁹."""
    if 1e-3 <= abs(value) < 1e5 or not value:
        return f"{float(f'{value:.3g}'):,g}"
    return _with_powers(f"{value:.1e}")


def ranges(region: Mapping[str, Sequence[float]]) -> str:
    return ", ".join(
        f"{display_name(name)} from {_end(first)} to {_end(last)}"
        if first != last
        else f"{display_name(name)} = {_end(first)}"
        for name, (first, last) in region.items()
    )


def _end(value: float) -> str:
    return f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e9 else factor(value)


def counted(number: int | str, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def exponent(details: Details) -> str:
    """The exponent, or the factor a step, with its interval."""
    if details.contraction_interval and details.contraction is not None:
        low, high = details.contraction_interval
        return (
            plus_minus(details.contraction, (high - low) / 2)
            if high < 2 * low
            else f"{details.contraction:.2g}"
        )
    if details.exponent is None or details.interval is None:
        return "–"
    return within(details.exponent, *details.interval)


def qualities(details: Details) -> list[str]:
    """What is said of a bound beside its verdict, if it holds."""
    tightness = details.tightness
    if tightness == "unknown":
        tightness = "tightness unknown"
    elif tightness:
        tightness += " in this range" if details.predicted_exponent is None else " in the limit"
    flat = "the bound does not fall" if details.bound_falls is False else ""
    return list(filter(None, (tightness, "vacuous" if details.vacuous else "", flat)))


def constant(check: CheckRecord) -> str:
    """Return the hidden constant with its standard error. A violated bound has none."""
    if not check.details.constant or check.verdict == Verdict.VIOLATED:
        return ""
    return with_error(check.details.constant, check.details.constant_stderr)


def sweep_summary(check: CheckRecord) -> str:
    """Say which settings a check ran on: what stayed fixed, and the ends of what moved."""
    first, last = check.settings[0], check.settings[-1]
    parts = [
        f"{display_name(name)} = {_short(value)}"
        + (f" … {_short(last.get(name))}" if last.get(name) != value else "")
        for name, value in first.items()
    ]
    return f"{', '.join(parts)}; {counted(len(check.settings), 'point')} of {counted(check.trials, 'trial')}"


def _short(value: object) -> str:
    if isinstance(value, list):
        return f"{len(value)} values"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def held_fixed(settings: Mapping[str, float]) -> str:
    """Return the end of a sentence on a search, which names what it did not vary."""
    listed = joined([f"{display_name(name)} = {value:.4g}" for name, value in settings.items()])
    return f", and with {listed} held fixed" if settings else ""


def percent(share: float) -> str:
    return f"{100 * share:g}%"
