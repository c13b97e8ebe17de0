"""The reasons for the verdict on a rate, as sentences."""

from collections.abc import Callable

from rfbounds.model.estimate import plus_minus
from verify.report.words.phrases import (
    Sentence,
    within,
)
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.rates.scale import MIN_SIZES, MIN_SPAN, RatioSlope, listed
from verify.verdicts.result import Side


def _ratio(does: str) -> Callable[..., str]:
    """Return the sentence on what the ratio does, where `does` has fields for its slope and the sweep's end."""

    def say(slope: RatioSlope, is_local: bool = False) -> str:
        number = "{:+.3g}".format if slope.is_per_step else lambda value: f"{round(value, 2) + 0.0:+.2f}"
        size = within(slope.value, slope.low, slope.high, number)
        shown = f"its log changes each step by {size}" if slope.is_per_step else f"log-log slope {size}"
        ratio = (
            "The ratio to the bound" if slope.side == Side.UPPER else "The bound's ratio to the measurements"
        )
        end = "smallest value" if slope.to_zero else "largest size"
        return f"{ratio} {does.format(slope=f'in the last step, {shown}' if is_local else shown, end=end)}."

    return say


def _noisy_ratio(slope: RatioSlope, is_local: bool = False) -> str:
    if slope.is_per_step or slope.high > TOLERANCE:
        return _ratio("may or may not grow ({slope})")(slope, is_local)
    seems = _ratio("seems not to grow ({slope})")(slope, is_local)
    return f"{seems} But a check that is looked at again and again, or has few runs, needs more than 95% certainty."


def _log(text: str) -> Callable[..., str]:
    return lambda power, half: text.format(
        power=f"{round(power, 2) + 0.0:.2f} ± {half:.2f}", span=f"{power - half:.1f} and {power + half:.1f}"
    )


def _left_out(cause: str) -> Callable[..., str]:
    return lambda sizes: (
        f"Left out as {cause}: {'the value' if len(sizes) == 1 else f'the {len(sizes):,} values'} at {listed(sizes)}."
    )


def _contraction(measured: float, bound: float, interval: tuple[float, float]) -> str:
    low, high = (f"{end:.6g}" for end in interval)
    span = "" if low == high else f" ({low} to {high})"
    return f"The measured contraction factor is {measured:.6g} a step{span}; the bound's is {bound:.6g}."


SENTENCES: dict[str, Sentence] = {
    "rate.flat": _ratio("does not grow ({slope})"),
    "rate.level": _ratio("neither grows nor falls ({slope})"),
    "rate.rising": _ratio("is still rising at the {end} ({slope})"),
    "rate.may_level_off": _ratio("rises ({slope}) but may level off"),
    "rate.turns_upward": _ratio("turns upward at the end ({slope})"),
    "rate.noisy": _noisy_ratio,
    "rate.unsettled": _ratio("has local slopes that have not settled ({slope})"),
    "rate.scattered": _ratio("has local slopes that scatter too widely to tell whether it grows ({slope})"),
    "rate.side": lambda side: f"As a bound on the {side.name.lower()} side:",
    "rate.contraction": _contraction,
    "rate.read_as_exact": "These single values are regular, so they are read as exact.",
    "rate.one_run": "The sizes do not all have the same named runs, so the log counts as one run.",
    "rate.outruns": "The values fall faster than the bound, and reach round-off before they show a rate.",
    "rate.few_sizes": "Too few sizes are left to show a rate.",
    "rate.short": lambda sizes: (
        f"It is too short: a rate needs at least {MIN_SIZES} sizes spanning a factor of {MIN_SPAN}, and it has "
        f"{listed(sizes)}."
    ),
    "rate.worse_beyond": "But the few runs that go further end clearly worse; run the others as far.",
    "rate.worse_runs_leave": (
        "But the runs that stop early are clearly worse than those that go on, so the mean falls when they leave; "
        "run them as far."
    ),
    "rate.jumps": "But the ratio more than doubles in the very last rows.",
    "rate.largest_trials": (
        "The trials are heavy-tailed (Hill estimate {tail:.2f}), but even the largest ones fall well away from "
        "the bound (log-log slope of their ratio to it {slope:+.2f} ± {half:.2f})."
    ),
    "rate.few_trials": lambda share: f"There are too few trials to place the {100 * share:.6g}% quantile.",
    "rate.hardly_fallen": "The bound has hardly fallen yet, and the measured contraction still changes.",
    "rate.heavy_tail": "The trials are heavy-tailed (Hill estimate {tail:.2f}), so their mean is unreliable.",
    "rate.all_negative": "All values are negative, so they have no rate. Judge their negative, as in --value=-score.",
    "rate.all_zero": "Every measurement is zero.",
    "rate.all_zero_so_far": "Every measurement is zero, which does not rule out rare values.",
    "coarse_floor": (
        "But the values stop falling at a level that may be real, or round-off of their low precision; "
        "compute them in double precision to tell."
    ),
    "rate.all_round_off": "But every value is small enough to be round-off; if it is not, rescale them.",
    "rate.stalls": "It stalls near {level:.1g}; if that is round-off, leave those rows out.",
    "rate.negative_mean": (
        "The mean is negative at some size, so it has no exponent. Judge its distance from its limit."
    ),
    "rate.zero_mean": "The mean is zero or less at some size, or rests on one trial, so it has no exponent.",
    "left_out.round_off": _left_out("at round-off"),
    "left_out.zero": _left_out("exactly 0"),
    "left_out.underflow": _left_out("under a bound too small for floating point"),
    "left_out.few_runs": _left_out("reached by too few of the runs"),
    "floor.few_sizes": "A floor and an exponent together need at least {least} sizes.",
    "floor.not_falling": "The values do not fall towards a floor. If they rise to a limit c, judge c minus them.",
    "floor.confounded": (
        "The floor and the exponent cannot be told apart: a very low floor and a slow fall fit these values too."
    ),
    "floor.fitted": lambda name, value, half, may_hide_a_log: (
        f"The fit gives {name} = {plus_minus(value, half)}, and the exponent's interval allows for that."
        + (f" A log factor could be mistaken for another {name}." if may_hide_a_log else "")
    ),
    "tightness.constant": (
        "As a rate this bound is O(1), so its term {terms} is not tested. To test it, judge the distance from "
        "the limit; in a table, --fit finds an unknown one."
    ),
    "tightness.drifting": "The slope has not settled, so it takes a longer sweep to tell whether the bound is tight.",
    "tightness.noisy": (
        "Noise hides whether the ratio falls, so it takes more trials to tell whether the bound is tight."
    ),
    "tightness.predicted": (
        "By the model's formula for large sizes the ratio ends with the slope {slope:+.2f}, as a log factor would "
        "give it. To tell whether the bound is tight, try it with one log more or less."
    ),
    "rate.gains_shrink": "But its gains shrink with each step, as they do near a limit.",
    "rate.steady": "It shows no sign of levelling off.",
    "log.none": "No log factor shows.",
    "log.found": _log(
        "The bound lacks a log factor, or a small power: the ratio to it goes like the log to the power {power}."
    ),
    "log.open": _log(
        "A log factor is not ruled out: the bound may lack any power of the log between {span}, where 0 is none."
    ),
    "log.spare": _log(
        "The bound has a log factor, or a small power, to spare: the ratio to it goes like the log to the power "
        "{power}."
    ),
    "reference.tight": (
        "It falls in the measured range. But the model's formula for large sizes, which agrees with the "
        "measurements, has it level off by {size:g}."
    ),
    "reference.grows": (
        "But the model's formula for large sizes, which agrees with the measurements, has it grow with slope "
        "{slope:+.2f} at {size:g}."
    ),
    "reference.levels_off": (
        "But the model's formula for large sizes, which agrees with the measurements, has it level off by {size:g}."
    ),
}
