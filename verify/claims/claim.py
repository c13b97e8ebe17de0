"""A claim: frozen data that says what is measured, where, and what is stated of it."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from verify.claims.domains import Domain, Scatter
from verify.claims.formal import Formal
from verify.claims.places import Place, at
from verify.claims.settings import Settings
from verify.formulas.formula import Formula
from verify.models.model import Model
from verify.verdicts.result import Reason, Side
from verify.verdicts.sequential import Sampling

SOUGHT = "?"  # in place of a rate's formula
RAREST = 1e-3  # the least probability that sampling judges in a lemma
RATES = ("rate", "lower_rate", "exact_rate")
INEQUALITIES = ("at_most", "at_least")
SIDES = {
    "rate": (Side.UPPER,),
    "lower_rate": (Side.LOWER,),
    "exact_rate": (Side.UPPER, Side.LOWER),
    "at_most": (Side.UPPER,),
    "at_least": (Side.LOWER,),
}
SEARCHED = (*SIDES, "equals")  # the statements that can be made throughout a region


@dataclass(frozen=True)
class Bound:
    """A rate or an inequality, by its `key` in a study file.

    function: from Python, gives the bound in place of the formula, which then only names it.
    probability: how often a single run must meet it; None for a bound on the mean. It is 1/2 `of_median`.
    predict_to: how far in n the reference curve goes, if not as far as the model's.
    is_sought: the rate is to be found, and until then its formula is 1.
    """

    key: str
    formula: Formula
    function: Callable[..., float] | None = None
    probability: Formula | None = None
    of_median: bool = False
    predict_to: int | None = None
    is_sought: bool = False

    @property
    def is_rate(self) -> bool:
        return self.key in RATES

    @property
    def sides(self) -> tuple[Side, ...]:
        return SIDES[self.key]

    def as_rate(self) -> "Bound":
        """Return the same side of it, with a hidden constant."""
        return replace(self, key="rate" if self.sides[0] == Side.UPPER else "lower_rate")


@dataclass(frozen=True)
class Equality:
    """The quantity equals the `other` within a relative allowance; an absolute one if the other is 0 throughout."""

    other: Formula
    allowance: float


@dataclass(frozen=True)
class Shape:
    """`name` is increasing, decreasing, unimodal, or peak: highest `at` one x. It is judged within a `window`.

    A departure from it by no more than the share `allowance` does not count.
    """

    name: str
    statistic: str = "mean"
    at: Formula | None = None
    window: tuple[float, float] = (-np.inf, np.inf)
    allowance: float = 0.0


@dataclass(frozen=True)
class Comparison:
    """The quantity is under its `rival` on the same draws: another formula, or itself under other settings."""

    rival: Formula | Settings
    statistic: str = "mean"


@dataclass(frozen=True)
class Count:
    """The points have exactly so many `distinct` means."""

    distinct: int
    allowance: float


Statement = Bound | Equality | Shape | Comparison | Count


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement:
    """A model's quantity over a domain.

    variants: other settings, among which it is the largest at each point.
    known: numbers that stand for some of the model's quantities, as its pooled constants do in a search.
    places: where a study file gave each key, for messages.
    """

    settings: Settings
    quantity: Formula
    domain: Domain
    sampling: Sampling
    variants: tuple[Settings, ...] = ()
    known: Mapping[str, float] = field(default_factory=dict)
    places: Mapping[str, Place] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.settings.model

    def at(self, key: str) -> AbstractContextManager[None]:
        """Blame this key for any bad input."""
        return at(*self.places.get(key, ()))


class Floor(NamedTuple):
    """An unknown that is fitted. The quantity tends to `sign` times it, and the bound is on their distance."""

    name: str
    sign: int = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Claim(Measurement):
    """A statement about a measurement, on one case.

    when: its own condition. assumptions: the names of the model's, assessed on its domain unless `assumed_on` another.
    exact: the values carry no noise. resolution: under it they are round-off.
    is_short: its sizes cannot show a rate, which makes it inconclusive where that would otherwise be an error.
    premise: must hold before it can be decided.
    doubt: why it cannot hold, however its measurements look. remarks: what a reader must be told in any case.
    shows_noise: its trials differ somewhere in its region, so it is no fault if they agree at these points.
    of_ratio: what is judged is that the ratio to the bound does not grow, as a search asks of its worst points.
    formal: it is on formulas alone. weight: its share of a study's budget, beside that of another search.
    may_be_repaired: an edit of its bound would be one of the statement, in that statement's own symbols.
    is_equality: its quantity is the gap between the sides of one, and its bound the allowance.
    tail: a bound on a probability as it was stated. Its own is looser, wherever that is within RAREST of 0 or 1.
    """

    statement: Statement
    when: Formula | None = None
    assumptions: tuple[str, ...] = ()
    assumed_on: Scatter | None = None
    exact: bool = False
    resolution: float = 0.0
    floor: Floor | None = None
    is_short: bool = False
    premise: "Claim | None" = None
    doubt: Reason | None = None
    remarks: tuple[Reason, ...] = ()
    shows_noise: bool = False
    of_ratio: bool = False
    formal: Formal | None = None
    weight: float = 1.0
    may_be_repaired: bool = True
    is_equality: bool = False
    tail: Formula | None = None

    @property
    def bound(self) -> Bound:
        """The statement, where it is known to be a bound."""
        assert isinstance(self.statement, Bound)
        return self.statement

    @property
    def is_for_every_run(self) -> bool:
        """Whether it has probability 1, so that one run refutes it however that run was found."""
        often = self.bound.probability
        return bool(often and not often.names and often.value({}) == 1)
