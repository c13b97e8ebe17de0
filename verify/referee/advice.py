"""What each claim that stays undecided still needs, and the budget that should pay for it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.referee.budget import Budget, cost_of_a_trial
from verify.referee.judge import IDENTICAL
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.running.samples import Samples
from verify.verdicts.sequential import MANY, MAX_LOOKS, MAX_TRIALS, SequentialTest

SMALLEST_BUDGET = 60  # seconds. The need is a guess, and a run stops anyway once all is decided.


class Advice(NamedTuple):
    """`more_trials`, about so many `trials`, or a sweep `beyond` a size. No `budget` means that none would do."""

    budget: int | None
    more_trials: bool = False
    trials: int | None = None
    beyond: float | None = None


def advice_on(
    conclusions: Sequence[Conclusion], samples: Samples, budget: Budget, scale: float = 1
) -> dict[Conclusion, Advice]:
    """Return one larger budget for all the sweeps, since the same run then reuses its cells and its report.

    scale: the budget of a whole run, over the share of it that these claims get.
    """
    undecided = [each for each in conclusions if each.result.verdict == Verdict.INCONCLUSIVE]
    sweeps = {each: each.test for each in undecided if each.test and each.test.wishes()}
    prices = {each: _price_of_settling(each, test, samples) for each, test in sweeps.items()}
    needed = _rounded_up(scale * max(budget.spent + sum(prices.values()), SMALLEST_BUDGET))
    advice = {
        each: _lack(each, test, samples, needed if prices[each] else None) for each, test in sweeps.items()
    }
    further = Advice(_rounded_up(scale * max(4 * budget.seconds, SMALLEST_BUDGET)))
    return advice | {each: further for each in undecided if not each.test and _may_go_further(each)}


def _may_go_further(search: Conclusion) -> bool:
    """Return whether a larger budget could help, which it cannot where settings or noise are missing."""
    return search.check.claim.sampling.can_draw and not {
        IDENTICAL,
        "search.excluded",
        "search.open_end",
        "search.all_rare",
        "search.gaining",
        "lemma.undefined",
        "lemma.unproved",
        "lemma.tie",
        "lemma.out_of_digits",
        "fit.none",
        "lemma.rare",
        "constant.rising",
        "constant.turns",
    } & set(search.result.codes)


def _lack(conclusion: Conclusion, test: SequentialTest, samples: Samples, budget: int | None) -> Advice:
    factor, needs_range = test.result.shortfall
    design, rows = conclusion.check.design, conclusion.check.measured.rows(samples.with_gaps())
    return Advice(
        budget,
        more_trials=factor is not None,
        trials=_rounded_up(max(map(len, rows)) * max(2, factor))
        if factor and math.isfinite(factor)
        else None,
        beyond=float(design.x[0 if design.to_zero else -1]) if needs_range and not test.end else None,
    )


def _price_of_settling(conclusion: Conclusion, test: SequentialTest, samples: Samples) -> float:
    """Forecast it from the first trial on, and twice over for a confirmation; 0 if no budget would get there."""
    factor = test.result.shortfall.trials or math.inf
    for wish in test.wishes() if test.sampling.can_draw else ():
        doublings = 0
        if wish.trials > test.size.trials:
            doublings = max(1, math.ceil(math.log2(factor if math.isfinite(factor) else MANY)))
        if test.looks + max(1, doublings) <= MAX_LOOKS and test.size.trials * 2**doublings <= MAX_TRIALS:
            with suppress(InputError):
                requests = check_of(conclusion.check.claim, wish).requests
                if math.isfinite(seconds := cost_of_a_trial(requests, samples).seconds * wish.trials):
                    return seconds * max(2, 2**doublings)
    return 0.0


def _rounded_up(number: float) -> int:
    """Round up to a whole number with two digits."""
    unit = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return math.ceil(number / unit) * unit
