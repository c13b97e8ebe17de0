"""Every reason code as a sentence. Nothing decides from these words."""

from collections.abc import Iterable, Sequence

from rfbounds.model.estimate import plus_minus
from verify.formulas.names import display_name
from verify.formulas.names import display_position as place
from verify.referee.advice import Advice
from verify.report.words import fits, inequalities, lemmas, rates, searches, shapes
from verify.report.words.phrases import Sentence
from verify.verdicts.result import Position, Reason

MOST_ADVISED = 10**9


BLOCK_VALUES = {"mean": "the mean", "extremes": "the best and the worst", "last": "the last size"}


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


def words(reasons: Iterable[Reason]) -> str:
    return " ".join(map(sentence, reasons))


def sentence(reason: Reason) -> str:
    form = SENTENCES[reason.code]
    return form.format(**reason.facts) if isinstance(form, str) else form(**reason.facts)


def remarks(reasons: Iterable[Reason]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(sentence(each) for each in reasons if each.code.startswith(REMARKS)))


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
    "search.rising_unjudged": lambda direction, reasons: (
        f"The path {searches.direction_words(direction)} could not be judged. {words(reasons)}"
    ),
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


_TOPICS = (rates, inequalities, shapes, searches, lemmas, fits)
SENTENCES = _ANY_CLAIM | {code: form for topic in _TOPICS for code, form in topic.SENTENCES.items()}
