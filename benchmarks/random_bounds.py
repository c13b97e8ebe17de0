"""Bounds that nobody chose: sums of random monomials in n, d and a step g, half of them with a slip."""

from itertools import product

import numpy as np

from benchmarks.planted_bounds import RANGES, Truth
from verify.formulas.formula import Formula

POWERS = {"n": (-2, -1, -0.5, 0), "d": (0, 0.5, 1, 2), "g": (-1, 0, 0.5, 1)}
KINDS = ("plain", "saturating", "with a condition", "with a log")
CONDITIONS = ("d <= n", "g*n >= 1", "g*d <= 1", "d^2 <= 16*n")
LOGS = ("log(n)", "sqrt(log(n))", "log(d)", "sqrt(log(d))", "log(1/g)")
CONSTANTS, UNITS = 1, 4  # powers of 10 either way

Term = dict[str, float]


def random_bound(seed: int) -> tuple[str, Truth]:
    """Return the kind of bound, and the bound. Kinds take turns, and so do true and false bounds."""
    rng = np.random.default_rng([seed, 1])
    kind, has_slip = KINDS[seed % len(KINDS)], seed // len(KINDS) % 2 == 1
    while True:
        truth = _drawn(kind, has_slip, rng)
        if not has_slip or not truth.is_true:  # a slip in a term that never leads does no harm
            return kind, truth


def _drawn(kind: str, has_slip: bool, rng: np.random.Generator) -> Truth:
    every = [dict(zip(POWERS, each, strict=True)) for each in product(*POWERS.values()) if any(each)]
    terms = [every[i] for i in rng.choice(len(every), rng.integers(2, 4), replace=False)]
    texts = list(map(_text, terms))
    if kind == "with a log":
        texts[0] += f"*{rng.choice(LOGS)}"
    origin = " + ".join(texts)
    mean = " + ".join(f"{10 ** rng.uniform(-CONSTANTS, CONSTANTS):.3g}*{text}" for text in texts)
    if kind == "saturating":
        at_start = Formula(mean).value({name: RANGES[name][0] for name in POWERS})
        mean = f"1/(1/({mean}) + {10 ** -rng.uniform(0, 2) / at_start:.3g})"
    if has_slip:
        texts = [_text(terms[0]), *texts[1:]] if kind == "with a log" else _with_a_slip(terms, rng)
    truth = Truth(
        mean=f"{10 ** rng.uniform(-UNITS, UNITS):.3g}*({mean})",
        bound=" + ".join(texts),
        is_true=True,
        when=str(rng.choice(CONDITIONS)) if kind == "with a condition" else None,
        origin=origin,
    )
    return truth._replace(is_true=not has_slip or truth.is_bounded(truth.mean, truth.bound))


def _with_a_slip(terms: list[Term], rng: np.random.Generator) -> list[str]:
    """Return the terms without the first, or with one of its powers moved."""
    first, *others = terms
    if rng.random() < 0.5:
        return list(map(_text, others))
    name = str(rng.choice(list(POWERS)))
    moved = first | {name: first[name] + float(rng.choice([-1, -0.5, 0.5, 1]))}
    return list(map(_text, [moved, *others]))


def _text(term: Term) -> str:
    return "*".join(f"{name}^({power:g})" for name, power in term.items() if power) or "1"
