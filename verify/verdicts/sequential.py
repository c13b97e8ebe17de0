"""The sequential test: after each look at a claim, which sample size to take next. It sees only results."""

from dataclasses import dataclass
from typing import NamedTuple

from verify.results.verdict import Verdict
from verify.verdicts.result import SOME_TRIALS, Result, because

FIRST_TRIALS = 12
MAX_TRIALS = 100_000
LEAST_TRIALS = 24  # for a claim to hold, unless trials are stated, since few trials miss rare large values
SURE_TRIALS = 48  # the same, where its rule says that more trials would make it surer
BATCHED_TRIALS = 6144  # the same for a batched model: some twenty blocks, which show if each shares a draw
EXACT_TRIALS = 2  # the second shows that there is no noise
FURTHER_POINTS = 2  # that a violation must last on an open sweep
LOG_TRIALS = 3072  # up to which the question of a log factor is worth more trials
ONE_RUN = "probability.one_run"  # breaks a claim with probability 1, and needs no confirmation
MAX_LOOKS = 14
MANY = 16  # times the trials; if a claim needs more, a longer sweep is tried first


class SampleSize(NamedTuple):
    """So many trials, on the sweep with so many more points. Each `stream` has draws of its own."""

    trials: int
    extensions: int = 0
    stream: int = 0


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How a claim is sampled at first, and how its sample may grow.

    side_trials: for what is measured on the side, such as a constant in an assumption.
    paired: a trial shares its draws across the points.
    can_draw: false for measurements that were made elsewhere.
    chooses_trials: the study states no number of trials.
    is_searched: a search chose the points, so the model may have no value at some.
    is_fresh: it starts on the draws on which a search judges what it has found.
    """

    trials: int
    side_trials: int = 8
    paired: bool = True
    can_draw: bool = True
    may_add_trials: bool = False
    may_extend: bool = False
    chooses_trials: bool = False
    is_searched: bool = False
    is_fresh: bool = False

    @property
    def first(self) -> SampleSize:
        return SampleSize(self.trials, stream=int(self.is_fresh))

    @property
    def is_sequential(self) -> bool:
        return self.may_add_trials or self.may_extend


@dataclass
class SequentialTest:
    """The looks at one claim. Take one of the `options` and `record` its result, for as long as there are any.

    is_open: the sweep has no stated end. end: why it can go no further.
    """

    sampling: Sampling
    size: SampleSize
    is_open: bool = False
    is_batched: bool = False
    result: Result = Result(Verdict.INCONCLUSIVE)  # noqa: RUF009  (it is frozen)
    confirmed: bool | None = None
    looks: int = 0
    end: Result | None = None

    def is_confirmation(self, size: SampleSize) -> bool:
        return size.stream != self.size.stream

    def record(self, size: SampleSize, result: Result) -> None:
        """Take in a look. A violation stands only if it shows again on draws that played no part in finding it."""
        if not self.is_confirmation(size):
            self.size = size
            self.result = result
            self.confirmed = None
            self.looks += 1
            return
        self.confirmed = result.verdict == Verdict.VIOLATED
        if not self.confirmed:
            reason = because("unconfirmed", first=self.result.reasons, fresh=result.reasons)
            shortfall = SOME_TRIALS if result.shortfall.trials is None else result.shortfall
            self.result = self.result.with_verdict_of(Result(Verdict.INCONCLUSIVE, (reason,), shortfall))

    def options(self) -> list[SampleSize]:
        """Return the sample sizes that could come next, best first."""
        if ONE_RUN in self.result.codes:
            return []
        further = list(filter(self._is_allowed, self.wishes())) if self.looks < MAX_LOOKS else []
        if self.result.verdict == Verdict.VIOLATED and self.confirmed is None and self.sampling.can_draw:
            return [*further, self.size._replace(stream=self.size.stream + 1)]
        return further

    def wishes(self) -> list[SampleSize]:
        """Return twice the trials where noise is in the way, and one more point where range is."""
        factor, needs_range = self.result.shortfall
        more = [self.size._replace(trials=2 * self.size.trials)]
        longer = [] if self.end else [self.size._replace(extensions=self.size.extensions + 1)]
        if self.result.verdict == Verdict.HOLDS:
            is_few = self.size.trials < (
                BATCHED_TRIALS if self.is_batched else SURE_TRIALS if factor else LEAST_TRIALS
            )
            if (self.sampling.chooses_trials or (self.is_batched and self.sampling.is_searched)) and is_few:
                return more
            if "log.open" not in self.result.codes:
                return []
            more = more if factor and self.size.trials < LOG_TRIALS else []
            return longer + more if needs_range else more
        if self.result.verdict == Verdict.VIOLATED:
            may_be_transient = needs_range or self.size.extensions < FURTHER_POINTS
            return longer if self.is_open and may_be_transient and self.confirmed is None else []
        if not factor:
            return longer if needs_range else []
        if not needs_range:
            return more
        return more + longer if factor <= MANY else longer + more

    def _is_allowed(self, size: SampleSize) -> bool:
        if size.trials == self.size.trials:
            return self.sampling.may_extend
        return self.sampling.may_add_trials and size.trials <= MAX_TRIALS
