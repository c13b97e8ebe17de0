"""The laws of random variables: how each is written, its mean, and how it is drawn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from verify.formulas.building import over, plus, times
from verify.formulas.syntax.latex_cursor import BRACKETS
from verify.formulas.syntax.latex_tokens import Token, TokenType
from verify.formulas.tree import ONE, ZERO, Node, number
from verify.formulas.values import floats
from verify.lemmas.text.vocabulary import Trait


class LawKind(NamedTuple):
    """`draw` takes a generator, a shape and the parameters. Words without a formula give it its `usual` ones."""

    spellings: tuple[str, ...]
    parameters: tuple[str, ...]
    mean: Callable[..., Node]
    draw: Callable[..., np.ndarray]
    trait: Trait | None = None
    usual: tuple[Node, ...] = ()


def _normal(
    rng: np.random.Generator, shape: tuple[int, ...], mean: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    return mean + np.sqrt(variance) * rng.standard_normal(shape)


def _normal_vectors(
    rng: np.random.Generator, shape: tuple[int, ...], mean: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    return mean + rng.standard_normal(shape) @ floats.matrix_power(covariance, np.array(0.5))


LAWS = {
    "normal": LawKind(
        ("N", "Normal"), ("mean", "variance"), lambda mean, _: mean, _normal, Trait.NORMAL, (ZERO, ONE)
    ),
    "normal vector": LawKind((), ("mean", "covariance"), lambda mean, _: mean, _normal_vectors),
    "Bernoulli": LawKind(
        ("Bernoulli", "Bern", "Ber"),
        ("probability",),
        lambda p: p,
        lambda rng, shape, p: np.where((p >= 0) & (p <= 1), rng.random(shape) < p, np.nan),
        Trait.BERNOULLI,
    ),
    "Rademacher": LawKind(
        ("Rademacher", "Rad"),
        (),
        lambda: ZERO,
        lambda rng, shape: np.copysign(1, rng.random(shape) - 0.5),
        Trait.RADEMACHER,
    ),
    "uniform": LawKind(
        ("Uniform", "Unif", "U"),
        ("lower end", "upper end"),
        lambda low, high: over(plus(low, high), number(2)),
        lambda rng, shape, low, high: np.where(low <= high, low + (high - low) * rng.random(shape), np.nan),
        Trait.UNIFORM,
    ),
    "exponential": LawKind(
        ("Exponential", "Exp"),
        ("rate",),
        lambda rate: over(ONE, rate),
        lambda rng, shape, rate: np.where(rate > 0, rng.standard_exponential(shape) / rate, np.nan),
        Trait.EXPONENTIAL,
        (ONE,),
    ),
    "binomial": LawKind(
        ("Binomial", "Binom", "Bin"),
        ("count", "probability"),
        times,
        lambda rng, shape, n, p: np.where(
            (p >= 0) & (p <= 1) & (n >= 0),
            rng.binomial(np.maximum(n, 0).astype(int), np.clip(p, 0, 1), shape),
            np.nan,
        ),
    ),
}


def law_named(tokens: Sequence[Token]) -> tuple[str, list[Token]] | None:
    """Return the law whose name the tokens start with, and the tokens after that."""
    count = next((k for k, each in enumerate(tokens) if each.kind != TokenType.NAME), len(tokens))
    word = "".join(each.text for each in tokens[:count])
    return next(((name, list(tokens[count:])) for name, each in LAWS.items() if word in each.spellings), None)


def is_law(tokens: Sequence[Token]) -> bool:
    """Return whether a formula is surely a law, as a plain N or U alone is not."""
    found = law_named(tokens)
    if not found or (found[1] and found[1][0].text not in BRACKETS):
        return False
    return len(tokens) - len(found[1]) > 1 or bool(tokens[0].font) or "," in (each.text for each in found[1])
