"""Generated rates with a known form, and models that measure them with noise."""

from collections.abc import Callable
from fractions import Fraction
from inspect import Parameter, Signature
from itertools import product
from typing import NamedTuple

import numpy as np

from verify.formulas.formula import Formula
from verify.verdicts.fitting import is_dominated
from verify.verdicts.intervals import Array

STARTS = {"n": 16, "d": 2, "m": 4, "k": 2}
POWERS = (0, 0, 0, 1, 1, -1, -1, 0.5, -0.5, -0.5, 2, -2, 1.5, -1.5, 1 / 3, -2 / 3, 0.25, -0.75)
LOGS = (0,) * 10 + (1, 0.5)
NOISE = 0.05


class Truth(NamedTuple):
    """Its terms are rows as in `verify.verdicts.power_sums`, and none is outgrown by the others."""

    terms: Array

    @property
    def names(self) -> list[str]:
        return list(STARTS)[: self.terms.shape[1] // 2]

    def value(self, points: Array) -> Array:
        features = np.column_stack([np.ones(len(points)), np.log(points), np.log(np.log(points))])
        return np.exp(features @ self.terms.T).sum(axis=1)

    def model(self) -> Callable[..., float]:
        def simulate(rng: np.random.Generator, **sizes: int) -> float:
            own = np.random.default_rng(
                [int(rng.integers(2**32)), *sizes.values()]
            )  # so that points share no noise
            return self.value(np.array([[sizes[each] for each in self.names]], float))[0] * (
                1 + NOISE * own.normal()
            )

        parameters = [
            Parameter(each, Parameter.KEYWORD_ONLY, annotation=int) for each in ("rng", *self.names)
        ]
        vars(simulate).update(__signature__=Signature(parameters), cost=lambda **sizes: 1e-4)
        return simulate

    def __str__(self) -> str:
        def written(term: Array) -> str:
            bases = [*self.names, *(f"log({each})" for each in self.names)]
            powers = (Fraction(each).limit_denominator(100) for each in term[1:])
            return (
                "*".join(f"{base}^({power})" for base, power in zip(bases, powers, strict=True) if power)
                or "1"
            )

        return " + ".join(map(written, self.terms))

    def is_written_as(self, rate: str) -> bool:
        return _agree(rate, str(self), self.names)


def _agree(first: str, second: str, names: list[str]) -> bool:
    points = np.exp(np.random.default_rng(0).uniform(1, 12, (20, len(names))))
    values = [
        [Formula(text).value(dict(zip(names, each.tolist(), strict=True))) for each in points]
        for text in (first, second)
    ]
    return bool(np.allclose(values[0], values[1], rtol=1e-9, atol=0))


def _each_leads(terms: Array) -> bool:
    """Return whether each term is needed in the limit, and is most of the sum somewhere within 24 doublings."""
    starts = list(STARTS.values())[: terms.shape[1] // 2]
    points = starts * 2.0 ** np.array(list(product(range(0, 25, 4), repeat=len(starts))))
    sizes = np.array([Truth(each[None]).value(points) for each in terms])
    is_needed = not any(is_dominated(each, np.delete(terms, k, axis=0)) for k, each in enumerate(terms))
    return is_needed and bool(((sizes / sizes.sum(axis=0)).max(axis=1) > 0.5).all())


def truth_of(seed: int, count: int, *, is_plain: bool = True) -> Truth:
    """Return one with so many terms. Unless it `is_plain`, one power is a number that no fit may offer."""
    rng = np.random.default_rng([seed, count])
    size = int(rng.integers(1 if count == 1 else 2, 5))
    while True:
        terms = np.hstack(
            [
                rng.uniform(-1, 1, (count, 1)),
                rng.choice(POWERS, (count, size)),
                rng.choice(LOGS, (count, size)),
            ]
        )
        if _each_leads(terms):
            terms[0, 1] = (
                terms[0, 1] if is_plain else np.round(terms[0, 1]) + rng.choice([-0.12, 0.12, 0.41, -0.41])
            )
            return Truth(terms)
