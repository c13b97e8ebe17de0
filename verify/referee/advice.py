"""What each check that stays undecided still needs, and the command that would measure it."""

import math
from collections.abc import Callable, Sequence

from verify.referee.hearing import Hearing
from verify.referee.identical import IDENTICAL
from verify.results.records import CheckRecord, NextRecord
from verify.results.verdict import Verdict
from verify.running.budget import price
from verify.running.measurements import Measurements
from verify.verdicts.inquiry import MANY, MAX_LOOKS, MAX_TRIALS

Command = Callable[[str | None, float | None], str]  # reruns one claim or the whole study, with this budget
SMALLEST_BUDGET = 60  # seconds. The need is a guess, and a run stops anyway once all is decided.


def next_steps(hearings: Sequence[Hearing], spent: float, command: Command) -> dict[Hearing, NextRecord]:
    """One command serves them all: the same run with a larger budget, which reuses its cells and its report."""
    prices = {
        hearing: _price_of_settling(hearing)
        for hearing in hearings
        if hearing.inquiry.judgement.verdict == Verdict.INCONCLUSIVE and hearing.inquiry.wishes()
    }
    budget = _rounded_up(max(spent + sum(prices.values()), SMALLEST_BUDGET))
    return {
        hearing: NextRecord(**_lack(hearing), budget=budget, command=command(None, budget))
        if seconds
        else NextRecord(**_lack(hearing), budget=None, command="")
        for hearing, seconds in prices.items()
    }


def with_advice(search: CheckRecord, budget: float, command: Command) -> CheckRecord:
    """An undecided search goes about one doubling further on four times the budget, unless settings are missing."""
    is_no_help = any(each == IDENTICAL or each.startswith("Left out") for each in search.details.remarks)
    if search.verdict != Verdict.INCONCLUSIVE or is_no_help:
        return search
    more = _rounded_up(max(4 * budget, SMALLEST_BUDGET))
    step = NextRecord(more_trials=False, beyond=None, budget=more, command=command(None, more))
    return search.model_copy(
        update={"next": step, "reason": f"{search.reason} A larger budget searches further."}
    )


def _lack(hearing: Hearing) -> dict:
    factor, needs_range = hearing.inquiry.judgement.shortfall
    measured = hearing.check(hearing.inquiry.look).drawing.measured
    rows = measured.rows(hearing.data(hearing.inquiry.look).with_gaps())
    last = float(measured.path.x[0 if measured.path.to_zero else -1])
    lack: dict = {"beyond": last if needs_range and not hearing.inquiry.end else None}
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
