"""Sampling until decided: after each look at a check, what to look at next. It sees only judgements."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from verify.results.verdict import Verdict
from verify.verdicts.judgement import SOME_TRIALS, Judgement

FIRST_TRIALS, MAX_TRIALS = 12, 100_000
# Unless trials are stated, a check that holds goes on to the first number, since few trials miss rare large
# values. It goes on to the second if its rule has a shortfall.
LEAST_TRIALS, SURE_TRIALS = 24, 48
EXACT_TRIALS = 2  # the second shows that there is no noise
FURTHER_POINTS = 2  # that a violation must last on an open sweep
MAX_LOOKS = 10
MANY = 16  # times the trials; if it needs more, a longer path is tried first


class Look(NamedTuple):
    """So many trials, on the path with so many more points; `is_fresh` for draws that confirm a violation."""

    trials: int
    extensions: int = 0
    is_fresh: bool = False


@dataclass
class Inquiry:
    """One check's looks. Set `look`, take it, and `hear` its judgement, for as long as there are `options`.

    chooses_trials: the study states none. is_open: its sweep has no end.
    """

    look: Look
    may_add_trials: bool
    may_extend: bool
    chooses_trials: bool = False
    is_open: bool = False
    can_draw: bool = True
    judgement: Judgement = Judgement(Verdict.INCONCLUSIVE, "")  # noqa: RUF009  (it is frozen)
    confirmed: bool | None = None
    looks: int = 0
    end: str = ""  # why the path can go no further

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

    def step_back(self, failure: Judgement) -> None:
        """The newest point could not be judged, so the path ends before it."""
        self.look = self.look._replace(extensions=self.look.extensions - 1)
        self.end = failure.reason

    def options(self) -> list[Look]:
        """The looks that could come next, best first."""
        further = list(filter(self._is_allowed, self.wishes())) if self.looks < MAX_LOOKS else []
        is_unconfirmed = self.judgement.verdict == Verdict.VIOLATED and self.confirmed is None
        return [*further, self.look._replace(is_fresh=True)] if is_unconfirmed and self.can_draw else further

    def wishes(self) -> list[Look]:
        """Twice the trials where noise is in the way, and one more point where range is."""
        factor, needs_range = self.judgement.shortfall
        more = [self.look._replace(trials=2 * self.look.trials)]
        longer = [] if self.end else [self.look._replace(extensions=self.look.extensions + 1)]
        if self.judgement.verdict == Verdict.HOLDS:
            is_few = self.look.trials < (SURE_TRIALS if factor else LEAST_TRIALS)
            return more if self.chooses_trials and is_few else []
        if self.judgement.verdict == Verdict.VIOLATED:
            may_be_transient = needs_range or self.look.extensions < FURTHER_POINTS
            return longer if self.is_open and may_be_transient and self.confirmed is None else []
        if not factor:
            return longer if needs_range else []
        if not needs_range:
            return more
        return more + longer if factor <= MANY else longer + more

    def _is_allowed(self, look: Look) -> bool:
        if look.trials == self.look.trials:
            return self.may_extend
        return self.may_add_trials and look.trials <= MAX_TRIALS
