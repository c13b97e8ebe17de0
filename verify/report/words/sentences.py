"""Every reason code as a sentence. Nothing decides from these words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rfbounds.model.estimate import plus_minus
from verify.claims.unknowns import Unknown
from verify.formulas.formula import Formula
from verify.formulas.names import display_name
from verify.formulas.names import display_position as place
from verify.referee.advice import Advice
from verify.referee.search.outwards.rays import Direction
from verify.report.words import fits, lemmas
from verify.report.words.instances import family_words, instance_words
from verify.report.words.phrases import (
    counted,
    digits_apart,
    held_fixed,
    joined,
    ranges,
    ratio_with_error,
    within,
)
from verify.report.words.phrases import factor as factor_words
from verify.verdicts.rates.scale import MIN_SIZES, MIN_SPAN, RatioSlope, listed
from verify.verdicts.result import Position, Reason, Side

MOST_ADVISED = 10**9
SUPERSCRIPTS: dict[float, str] = {1: "", 2: "²", 3: "³"}
WRONG_SIDE = {Side.UPPER: "above", Side.LOWER: "under"}
RIGHT_SIDE = {Side.UPPER: "under", Side.LOWER: "above"}
MOVES = {1: "rises", -1: "falls"}
BLOCK_VALUES = {"mean": "the mean", "extremes": "the best and the worst", "last": "the last size"}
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

# Reasons that matter even where the claim holds, by the start of their codes.
REMARKS = (
    "left_out.",
    "log.spare",
    "floor.fitted",
    "tightness.constant",
    "rate.one_run",
    "rate.stalls",
    "inequality.untrained",
    "identical",
    "omission",
    "shared_draws",
    "table.size_zero",
    "table.summary",
    "table.condensed",
    "table.lost",
    "repair.",
    "lemma.undefined",
    "search.few_values",
    "search.rising",
    "search.excluded",
)

Sentence = str | Callable[..., str]  # a text with fields for the reason's facts, or a function of them


def words(reasons: Iterable[Reason]) -> str:
    return " ".join(map(sentence, reasons))


def sentence(reason: Reason) -> str:
    form = SENTENCES[reason.code]
    return form.format(**reason.facts) if isinstance(form, str) else form(**reason.facts)


def remarks(reasons: Iterable[Reason]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(sentence(each) for each in reasons if each.code.startswith(REMARKS)))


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


def advice_words(advice: Advice, along: str) -> str:
    lacks = []
    if advice.trials:
        lacks.append(
            f"about {advice.trials:,} trials" if advice.trials <= MOST_ADVISED else "over a billion trials"
        )
    elif advice.more_trials:
        lacks.append("more trials")
    if advice.beyond is not None:
        lacks.append(f"a sweep beyond {display_name(along)} = {advice.beyond:g}")
    return f"It needs {' or '.join(lacks)}." if lacks else "A larger budget searches further."


def _power(name: str, power: float) -> str:
    raised = name + SUPERSCRIPTS.get(
        abs(power), f"^({Fraction(abs(power)).limit_denominator(36)})" if power % 1 else f"^{abs(power):g}"
    )
    return raised if power > 0 else f"1/{raised}"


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


def _log(text: str) -> Callable[..., str]:
    return lambda power, half: text.format(f"(log size)^p, with p = {round(power, 2) + 0.0:.2f} ± {half:.2f}")


def _left_out(cause: str) -> Callable[..., str]:
    return lambda sizes: (
        f"Left out as {cause}: {'the value' if len(sizes) == 1 else f'the {len(sizes):,} values'} at {listed(sizes)}."
    )


def _contraction(measured: float, bound: float, interval: tuple[float, float]) -> str:
    low, high = (f"{end:.6g}" for end in interval)
    span = "" if low == high else f" ({low} to {high})"
    return f"The measured contraction factor is {measured:.6g} a step{span}; the bound's is {bound:.6g}."


def _limits(mean: float, low: float, high: float, *, digits: int = 3) -> str:
    centre, first, last = (f"{each:.{digits}g}" for each in (mean, low, high))
    if not np.isfinite(high):
        return f"{centre} (too few trials for an interval)"
    return centre if high - low < 1e-9 * max(abs(mean), 1e-3) else f"{centre} ({first} to {last})"


def _judged(facts: Mapping[str, Any]) -> str:
    return "value" if facts["is_exact"] else "mean"


def _against(at: Position, mean: Sequence[float], bound: float, **others: object) -> str:
    (centre, low, high), digits = mean, digits_apart(mean[0], bound)
    return f"at {place(at)}: {_limits(centre, low, high, digits=digits)} against {bound:.{digits}g}"


def _extreme_ratio(ratio: float, stderr: float, of_quantile: bool, side: Side, at: Position) -> str:
    extreme, of = "largest" if side == Side.UPPER else "smallest", "of that quantile " if of_quantile else ""
    size = ratio_with_error(ratio, stderr)
    return f"The {extreme} ratio {of}to the bound is {size}, at {place(at)}."


def _gap(at: Position, gap: Sequence[float], allowance: float) -> str:
    return f"gap is {_limits(*gap)} at {place(at)}; the allowance is ±{allowance:g}."


def _failures(at: Position, failures: float, runs: float, limits: Sequence[float], allowed: float) -> str:
    counted = f"{failures:,.0f} of {runs:,.0f} runs break the bound"
    return f"at {place(at)}: {counted} (a share of {limits[0]:.2g} to {limits[1]:.2g}); the claim allows {allowed:.3g}."


def _span(between: Sequence[Position]) -> str:
    return f"from {place(between[0])} to {place(between[1])}"


def _percent(allowance: float) -> str:
    return f"{100 * allowance:g}%"


def _unimodal(between: Sequence[Position], allowance: float) -> str:
    first, last = map(place, between)
    dip = f", with no dip of more than {_percent(allowance)}" if allowance else ""
    top = f"at {first}" if first == last else f"between {first} and {last}"
    return f"It rises, then falls{dip}; the highest point is {top}."


def _rival(at: Position, rival: Position, values: Sequence[float], statistic: str) -> str:
    return f"the {statistic} is {values[0]:.3g} there and {values[1]:.3g} at {place(rival)}"


def _pair(at: Position, values: Sequence[float], **counts: int) -> str:
    return f"{place(at)}: {values[0]:.3g} against {values[1]:.3g}."


def _count(values: Sequence[float]) -> str:
    number = "is 1 distinct value" if len(values) == 1 else f"are {len(values)} distinct values"
    return f"There {number}: {', '.join(f'{value:.3g}' for value in values)}."


def _omission(
    names: Sequence[str], counted: tuple[float, float], left_out: tuple[float, float], at: Position
) -> str:
    name, part = names
    return (
        f"Note that {name} leaves out the {part} error, which is larger: {plus_minus(*left_out)} against "
        f"{plus_minus(*counted)} at {place(at)}. The quantity {name} + {part} includes it."
    )


def _lost(count: int, total: int, where: str) -> str:
    return f"{count:,} of {total:,} values {'are' if count > 1 else 'is'} lost ({where})"


def _covered(
    count: int, region: dict[str, tuple[float, float]], unknowns: Sequence[Unknown], when: Formula | None
) -> str:
    scope = "; ".join(filter(None, [*map(family_words, unknowns), ranges(region)]))
    tried = counted(f"{count:,}" if count > 1 else count, "instance" if unknowns else "setting")
    return f"No counterexample was found in {tried}, with {scope}{f', where {when.text}' if when else ''}."


def _excluded(cause: str, count: int, at: Position) -> str:
    return f"Left out: settings that {EXCLUSIONS[cause]} ({count:,}){f', such as {place(at)}' if at else ''}."


def _along(direction: Direction, slope: float, half: float, **others: object) -> str:
    return f"{direction_words(direction)} (the ratio's log-log slope is {slope:+.2f} ± {half:.2f})"


def _repair(
    bound: str | None,
    when: str | None,
    region: dict[str, tuple[float, float]],
    fixed: Position,
    is_fresh: bool,
) -> str:
    change = f"the bound {bound}" if bound else f"the added condition {when}"
    where = "in a new search on fresh draws" if is_fresh else "on the same table"
    scope = f"{ranges(region)}{held_fixed(fixed)}"
    return f"Repair: with {change} it held {where}, with {scope}. This is measured, not proved."


_RATES: dict[str, Sentence] = {
    "rate.flat": _ratio("does not grow ({slope})"),
    "rate.level": _ratio("neither grows nor falls ({slope})"),
    "rate.rising": _ratio("is still rising at the {end} ({slope})"),
    "rate.may_level_off": _ratio("rises ({slope}) but may level off"),
    "rate.turns_upward": _ratio("turns upward at the end ({slope})"),
    "rate.noisy": _ratio("may or may not grow ({slope})"),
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
        "By the prediction the ratio ends with the slope {slope:+.2f}, as a log factor would give it. To tell "
        "whether the bound is tight, try it with one log more or less."
    ),
    "rate.gains_shrink": "But its gains shrink with each step, as they do near a limit.",
    "rate.steady": "It shows no sign of levelling off.",
    "log.none": "No log factor shows.",
    "log.found": _log("The bound lacks a log factor, or a small power: the ratio to it goes like {}."),
    "log.open": _log("A log factor is not ruled out: the ratio to the bound goes like {}."),
    "log.spare": _log("The bound has a log factor to spare: the ratio to it goes like {}."),
    "reference.grows": (
        "But by the prediction, which agrees with the measurements, it grows with slope {slope:+.2f} at {size:g}."
    ),
    "reference.levels_off": "But by the prediction, which agrees with the measurements, it levels off by {size:g}.",
}
_INEQUALITIES: dict[str, Sentence] = {
    "inequality.broken": lambda **f: (
        f"The {_judged(f)} is {WRONG_SIDE[f['side']]} the bound {_against(**f)}."
    ),
    "inequality.noisy": lambda **f: f"The interval reaches past the bound {_against(**f)}.",
    "inequality.met": lambda **f: (
        f"The {_judged(f)} is {RIGHT_SIDE[f['side']]} the bound at each measured point; closest {_against(**f)}."
    ),
    "inequality.heavy_tail": "The trials are so heavy-tailed (Hill estimate {tail:.2f}) that their mean may not exist.",
    "inequality.ratio": _extreme_ratio,
    "inequality.untrained": "At {count} of {points} points the untrained model meets it too.",
    "probability.broken": lambda **f: f"Runs fail too often {_failures(**f)}",
    "probability.noisy": lambda **f: f"Runs may fail too often {_failures(**f)}",
    "probability.met": lambda **f: (
        f"Runs fail seldom enough at each measured point; closest {_failures(**f)}"
    ),
    "probability.never": "None of {runs:,} runs breaks the bound, but no sample can show that none ever does.",
    "probability.one_run": lambda trial, at, value, bound: (
        f"Trial {trial:,} breaks the bound at {place(at)}: {value:.6g} against {bound:.6g}. "
        "With probability 1, one run is enough."
    ),
    "equality.broken": lambda **f: f"The {_gap(**f)}",
    "equality.noisy": lambda **f: f"The {_gap(**f)}",
    "equality.met": lambda **f: f"The widest {_gap(**f)}",
    "count.found": _count,
    "count.noisy": "Noise hides whether two of the values agree to within {allowance:.0%}.",
    "unusable": lambda at: (
        f"The other side is 0 or infinite at {place(at)}, so nothing can be compared with it there."
    ),
}
_SHAPES: dict[str, Sentence] = {
    "monotone.broken": lambda direction, count, steps, between: (
        f"It {MOVES[-direction]} at {count} of {steps} steps, first {_span(between)}."
    ),
    "monotone.noisy": lambda direction, count, steps, between: (
        f"It {MOVES[direction]} at {count} of {steps} steps; noise hides the sign of the others, "
        f"first {_span(between)}."
    ),
    "monotone.met": lambda direction, between: f"It {MOVES[direction]} at every step {_span(between)}.",
    "nearly_monotone.broken": lambda direction, allowance, between: (
        f"It {MOVES[-direction]} by more than {_percent(allowance)} {_span(between)}."
    ),
    "nearly_monotone.noisy": lambda direction, allowance, between: (
        f"Noise hides whether it {MOVES[-direction]} by more than {_percent(allowance)} {_span(between)}."
    ),
    "nearly_monotone.met": lambda direction, allowance, between, values: (
        f"It goes from {values[0]:.3g} at {place(between[0])} to {values[1]:.3g} at {place(between[1])}, "
        f"and never {MOVES[-direction]} by more than {_percent(allowance)}."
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
        f"It dips by more than {_percent(allowance)} at {place(at)}."
    ),
    "nearly_unimodal.noisy": lambda at, allowance: (
        f"Noise hides whether it dips by more than {_percent(allowance)} at {place(at)}."
    ),
    "nearly_unimodal.at_an_end": lambda at: f"It is highest at an end, {place(at)}.",
    "nearly_unimodal.noisy_end": "Noise hides whether it is highest at an end.",
    "peak.elsewhere": lambda **f: f"The peak is not at {place(f['at'])}: {_rival(**f)}.",
    "peak.noisy": lambda **f: f"Noise hides whether {place(f['at'])} is the peak: {_rival(**f)}.",
    "peak.met": lambda allowance, **f: (
        f"The peak is at {place(f['at'])}{f', to within {_percent(allowance)}' if allowance else ''}: "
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
_ANY_CLAIM: dict[str, Sentence] = {
    "if_exact": "If the values carry no noise, say so with exact or --exact.",
    "identical": (
        "The trials are identical at every point, so they count as one run. If it is random, draw everything from rng, "
        "with no seed of its own; if it is not, say so with exact or --exact."
    ),
    "shared_draws": (
        "The model shares a draw among the trials of one call, so each block is one trial: these {trials:,} count "
        "as {blocks:,}. Draw anew for each trial, as in rng.normal(size=size), or leave out batched."
    ),
    "agree": "All {trials:,} trials agree at every point, which a few draws can do by chance.",
    "unconfirmed": lambda first, fresh: (
        f"A violation was not confirmed. First: {words(first)} On fresh draws: {words(fresh)}"
    ),
    "longer_sweep": lambda reasons: f"A longer sweep was tried. {words(reasons)}",
    "premise": lambda reasons: f"It rests on a premise that was not confirmed. {words(reasons)}",
    "apart_from_that": "Apart from that:",
    "assumption.noisy": "Noise hides whether {name} ({value}).",
    "assumption.broken": lambda assumptions: (
        f"Not met: {'; '.join(f'{row.name} ({row.value})' for row in assumptions)}. Measured anyway:"
    ),
    "undefined": "It could not be judged: {message}.",
    "failed": "The measurement failed: {message}.",
    "diverged": lambda at: f"It blew up at {place(at)}.",
    "diverged.safe": lambda name, value: f"On those samples {display_name(name)} ≤ {value:.3g} is safe.",
    "omission": _omission,
    "table.size_zero": "The value at {along} = 0 is left out, since a rate has no place for it.",
    "table.summary": lambda assumed_runs: (
        "Each row is a mean with its spread, so the sizes count as independent, and rare large values cannot be seen."
        + (f" The number of runs is not given, so it is taken as {assumed_runs}." if assumed_runs else "")
    ),
    "table.condensed": lambda kept, total, count: (
        f"The {total:,} sizes are judged and stored as {count:,}: {BLOCK_VALUES[kept]} of each narrow block."
    ),
    "table.dropped": lambda **f: f"{_lost(**f)}, and left out by --drop-lost.",
    "table.lost": lambda **f: (
        f"{_lost(**f)}, and the rest may look better than the truth. Repeat those runs, "
        "write inf for one that blew up, or judge the rest with --drop-lost."
    ),
}
_SEARCHES: dict[str, Sentence] = {
    "search.breaks": lambda **f: f"It breaks {_along(**f)}.",
    "search.constant": lambda constant, stderr, at, is_partial: (
        f"{'Where it could be judged, the' if is_partial else 'The'} hidden constant that was needed is "
        f"{plus_minus(constant, stderr if stderr < np.inf else None)}, at {place(at)}."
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
    "search.rising": lambda **f: f"The ratio still rises {_along(**f)}, but may level off.",
    "search.rising_unjudged": lambda direction, reasons: (
        f"The path {direction_words(direction)} could not be judged. {words(reasons)}"
    ),
    "search.rising_noisy": lambda **f: f"The ratio may or may not grow {_along(**f)}.",
    "search.rising_for_now": lambda **f: (
        f"The ratio still rises {_along(**f)}, but by the prediction it levels off."
    ),
    "search.rising_outside": lambda **f: (
        f"The ratio still rises {_along(**f)}, but that path breaks an assumption: {'; '.join(f['broken'])}."
    ),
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
SENTENCES = _RATES | _INEQUALITIES | _SHAPES | _ANY_CLAIM | _SEARCHES | lemmas.SENTENCES | fits.SENTENCES
