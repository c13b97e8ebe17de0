"""What each check that stays undecided still needs, and the command that would measure it."""

import math
from collections.abc import Callable, Sequence

from verify.referee.hearing import Hearing
from verify.results.records import NextRecord
from verify.results.verdict import Verdict
from verify.running.budget import price
from verify.running.measurements import Measurements
from verify.verdicts.inquiry import MANY, MAX_LOOKS, MAX_TRIALS

Command = Callable[[str | None, float | None], str]  # reruns one claim or the whole study, with this budget
SMALLEST_BUDGET = 60  # seconds. The need is a guess, and a run stops anyway once all is decided.


def next_steps(hearings: Sequence[Hearing], spent: float, command: Command) -> dict[Hearing, NextRecord]:
    """A claim's command has the budget for all its undecided checks, on top of what this run spent."""
    prices = {
        hearing: _price_of_settling(hearing)
        for hearing in hearings
        if hearing.inquiry.judgement.verdict == Verdict.INCONCLUSIVE and hearing.inquiry.wishes()
    }
    steps = {}
    for hearing, seconds in prices.items():
        of_claim = sum(price for other, price in prices.items() if other.claim == hearing.claim)
        budget = _rounded_up(max(spent + of_claim, SMALLEST_BUDGET)) if seconds else None
        rerun = command(hearing.claim, budget) if budget else ""
        steps[hearing] = NextRecord(**_lack(hearing), budget=budget, command=rerun)
    return steps


def _lack(hearing: Hearing) -> dict:
    factor, needs_range = hearing.inquiry.judgement.shortfall
    check = hearing.check(hearing.inquiry.look)
    path, rows = (
        check.drawing.measured.path,
        check.drawing.measured.rows(hearing.data(hearing.inquiry.look).with_gaps()),
    )
    lack: dict = {"beyond": float(path.x[0] if path.to_zero else path.x[-1]) if needs_range else None}
    lack["more_trials"] = factor is not None
    if factor and math.isfinite(factor):
        lack["trials"] = _rounded_up(min(map(len, rows)) * max(2, factor))
    return lack


def _price_of_settling(hearing: Hearing) -> float:
    """From the first trial on, and twice over for a confirmation; 0 if no budget would get there."""
    inquiry = hearing.inquiry
    factor = inquiry.judgement.shortfall.trials or math.inf
    for wish in filter(hearing.can_build, inquiry.wishes() if inquiry.can_draw else ()):
        doublings = 0
        if wish.trials > inquiry.look.trials:
            doublings = max(1, math.ceil(math.log2(factor if math.isfinite(factor) else MANY)))
        if (
            inquiry.looks + max(1, doublings) <= MAX_LOOKS
            and inquiry.look.trials * 2**doublings <= MAX_TRIALS
        ):
            seconds = price(hearing.needs(wish), Measurements(), wish.extensions) * max(2, 2**doublings)
            if math.isfinite(seconds):
                return seconds
    return 0.0


def _rounded_up(number: float) -> int:
    """To a whole number with two digits."""
    unit = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return math.ceil(number / unit) * unit
