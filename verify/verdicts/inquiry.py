"""Sampling until decided: after each look at a check, what to look at next. It sees only judgements."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from verify.results.verdict import Verdict
from verify.verdicts.judgement import SOME_TRIALS, Judgement

FIRST_TRIALS, MAX_TRIALS = 12, 100_000
TIGHTNESS_TRIALS = 48  # unless trials are stated, a rate that holds may get so many to tell tight from loose
MAX_LOOKS = 10  # the rules share their allowed error among so many
MANY = 16  # times the trials; if it needs more, a longer path is tried first


class Look(NamedTuple):
    """So many trials, on the path with so many more points; `is_fresh` for draws that confirm a violation."""

    trials: int
    extensions: int = 0
    is_fresh: bool = False


@dataclass
class Inquiry:
    """One check's looks. Set `look`, take it, and `hear` its judgement, for as long as there are `options`."""

    look: Look
    may_add_trials: bool
    may_extend: bool
    tightness_trials: int = 0
    can_draw: bool = True
    judgement: Judgement = Judgement(Verdict.INCONCLUSIVE, "")  # noqa: RUF009  (it is frozen)
    confirmed: bool | None = None
    looks: int = 0

    def hear(self, judgement: Judgement) -> None:
        """A violation stands only if it shows again on draws that played no part in finding it."""
        if not self.look.is_fresh:
            self.judgement, self.confirmed = judgement, None
            self.looks += 1
            return
        self.look = self.look._replace(is_fresh=False)
        self.confirmed = judgement.verdict == Verdict.VIOLATED
        if not self.confirmed:
            both = f"First: {self.judgement.reason} On fresh draws: {judgement.reason}"
            self.judgement = replace(
                judgement,
                verdict=Verdict.INCONCLUSIVE,
                reason=f"A violation was not confirmed. {both}",
                shortfall=SOME_TRIALS if judgement.shortfall.trials is None else judgement.shortfall,
            )

    def options(self) -> list[Look]:
        """The looks that could come next, best first."""
        if self.judgement.verdict == Verdict.VIOLATED and self.confirmed is None and self.can_draw:
            return [self.look._replace(is_fresh=True)]
        is_enough = self.judgement.verdict == Verdict.HOLDS and self.look.trials >= self.tightness_trials
        if is_enough or self.looks >= MAX_LOOKS:
            return []
        return [look for look in self.wishes() if self._is_allowed(look)]

    def wishes(self) -> list[Look]:
        """Twice the trials where noise is in the way, and one more point where range is."""
        factor, needs_range = self.judgement.shortfall
        more = [self.look._replace(trials=2 * self.look.trials)] if factor else []
        longer = [self.look._replace(extensions=self.look.extensions + 1)] if needs_range else []
        return more + longer if factor and factor <= MANY else longer + more

    def _is_allowed(self, look: Look) -> bool:
        if look.trials == self.look.trials:
            return self.may_extend
        return self.may_add_trials and look.trials <= MAX_TRIALS
