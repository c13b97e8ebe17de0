"""A rate that is proposed for some measurements: as a formula, and as the reasons that describe it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from verify.claims.domains import Axis
from verify.verdicts.fitting import MOST_VARIABLES, FittedRate, decay_of, fit_rate
from verify.verdicts.intervals import Array
from verify.verdicts.result import Reason, because

FEWEST_POINTS = 4  # for each variable
UNKNOWN_NOISE = 0.05  # the relative error that is assumed of a single run


@dataclass(frozen=True, eq=False)
class RateProposal:
    """Positive `values` at some `points` of the axes, with their relative errors."""

    axes: Sequence[Axis]
    points: Array
    values: Array
    errors: Array
    is_cut: bool = False  # by a condition

    @classmethod
    def of(
        cls, axes: Sequence[Axis], points: Any, values: Any, errors: Any, is_cut: bool = False
    ) -> "RateProposal | None":
        """Return None if there are too many variables, or too few positive values along one."""
        points, values = np.array(points, float).reshape(-1, len(axes)), np.array(values, float)
        kept = np.isfinite(values) & (values > 0)
        if (
            not 0 < len(axes) <= MOST_VARIABLES
            or min(len(set(each)) for each in points[kept].T) < FEWEST_POINTS
        ):
            return None
        # An error from a few trials is itself noisy, and a small one would pull the fit to its point.
        errors = np.where(np.isfinite(errors), errors, UNKNOWN_NOISE)[kept]
        return cls(axes, points[kept], values[kept], np.maximum(errors, np.median(errors)), is_cut)

    @cached_property
    def fit(self) -> FittedRate:
        return fit_rate(*growing(self.axes, self.points), self.values, self.errors, is_cut=self.is_cut)

    @cached_property
    def terms(self) -> Array:
        return self.fit.terms[self.fit.leading]

    @property
    def is_sure(self) -> bool:
        return self.fit.is_good and not self.fit.unsure

    @property
    def text(self) -> str:
        return " + ".join(sorted(term_text(each, self.axes) for each in self.terms))

    @property
    def with_constants(self) -> str:
        """The same rate with its constants and lesser terms, so that a change of the leading one is no growth."""
        terms = self.terms if self.is_cut else self.fit.terms
        constants = np.exp((terms[:, 0] - terms[:, 0].max()).clip(-200))
        return " + ".join(
            f"{c:.3g} * {term_text(each, self.axes)}" for c, each in zip(constants, terms, strict=True)
        )

    @property
    def described(self) -> list[dict[str, Any]]:
        """Each term with its constant, and with each variable's free power and its 95% interval."""
        free, signs = self.fit.free, [axis.sign for axis in self.axes]
        return [
            {
                "term": term_text(self.fit.terms[k], self.axes),
                "constant": float(np.exp(min(self.fit.terms[k, 0], 700))),
                "exponents": {
                    axis.name: [power, power - 1.96 * error, power + 1.96 * error]
                    for axis, power, error in zip(
                        self.axes, free.terms[k, 1:][: len(signs)] * signs, free.errors[k, 1:], strict=False
                    )
                },
            }
            for k in self.fit.leading
        ]

    def doubts(self) -> Iterator[Reason]:
        """Yield why it offers no rate, and what each variable does instead."""
        if self.fit.is_good:
            yield because("fit.unsure", rate=self.text, names=[self.axes[i].name for i in self.fit.unsure])
            return
        yield because("fit.none")
        variables = growing(self.axes, self.points)[0]
        for i, axis in enumerate(self.axes):
            others = np.delete(self.points, i, axis=1)
            lines = np.unique(others, axis=0, return_inverse=True)[1].ravel()
            on_line = lines == np.bincount(lines).argmax()
            x, y = variables[on_line, i], self.values[on_line]
            if decay := decay_of(x, y):
                yield because("fit.decay", name=axis.name, sign=axis.sign, decay=decay)
            elif len(x) >= FEWEST_POINTS:
                (slope, _), covariance = np.polyfit(np.log(x), np.log(y), 1, cov=True)
                yield because(
                    "fit.slope", name=axis.name, slope=axis.sign * slope, half=1.96 * covariance[0, 0] ** 0.5
                )


def growing(axes: Sequence[Axis], points: Array) -> tuple[Array, Array]:
    """Return the variables turned so that they grow, and their logs as a rate has them."""
    variables = points ** [axis.sign for axis in axes]
    return variables, np.log(variables + [needs_one(axis) for axis in axes])


def needs_one(axis: Axis) -> bool:
    """Return whether the variable starts so near 1 that its log must be written log(1 + x)."""
    return bool(axis.start**axis.sign < 2)


def term_text(term: Array, axes: Sequence[Axis]) -> str:
    """Return it without its constant, as a paper would write it."""
    logs = (f"log({'1/' * (axis.sign < 0)}{axis.name}{' + 1' * needs_one(axis)})" for axis in axes)
    bases, signs = [*(axis.name for axis in axes), *logs], [*(axis.sign for axis in axes), *[1] * len(axes)]
    powers = {
        base: Fraction(each).limit_denominator(12)
        for base, each in zip(bases, term[1:] * signs, strict=True)
        if each
    }
    if len(powers) > 1 and all(abs(each) == Fraction(1, 2) for each in powers.values()):
        return f"sqrt({_quotient({base: 2 * each for base, each in powers.items()})})"
    return _quotient(powers)


def _quotient(powers: dict[str, Fraction]) -> str:
    def raised(base: str, power: Fraction) -> str:
        if power in (1, Fraction(1, 2)):
            return base if power == 1 else f"sqrt({base})"
        return f"{base}^{power}" if power.denominator == 1 else f"{base}^({power})"

    top, bottom = (
        [raised(base, way * each) for base, each in powers.items() if way * each > 0] for way in (1, -1)
    )
    under = f"({'*'.join(bottom)})" if len(bottom) > 1 else "".join(bottom)
    return ("*".join(top) or "1") + (f"/{under}" if under else "")
