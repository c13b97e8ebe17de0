"""Compile each step of a lemma to an ordinary claim on a region."""

from dataclasses import replace
from functools import partial

import numpy as np

from rfbounds.errors import InputError
from verify.claims.claim import Bound, Claim
from verify.claims.domains import Region
from verify.claims.families import ANYWHERE
from verify.claims.formal import Formal, Sought
from verify.claims.reals import Reals
from verify.claims.settings import StatedSettings
from verify.claims.unknowns import families_at
from verify.formulas.building import MIRRORS, call, every, minus, over, plus, times
from verify.formulas.tree import ZERO, Node, substituted, symbol, unused_name
from verify.formulas.values.interpreter import evaluated
from verify.formulas.values.work import work_of
from verify.lemmas.constants import TINY, needed
from verify.lemmas.lemma import RATE_SIGNS, Lemma, Step
from verify.lemmas.region import formula_of, parametrised, region_and_settings
from verify.lemmas.sampled import sampled_claim, sampled_steps
from verify.verdicts.sequential import EXACT_TRIALS, Sampling

WEIGHT = 0.5  # of a whole lemma in a study's budget, beside one search of a model
MOST_SECONDS = 0.2  # to work a lemma out once, at its smallest sizes
ORDINARY_POINTS = 101


def claims_of(lemma: Lemma) -> list[tuple[Step, Claim]]:
    """Return each step with its claim. A step with ≍ is there once for each side."""
    try:
        _check_constants(lemma)
        is_sampled = (
            lemma.random
            or lemma.probability
            or any(each.has("mean") for each in (*lemma.claimed, *lemma.hypotheses))
        )
        steps = [
            side
            for each in (sampled_steps(lemma) if is_sampled else lemma.steps)
            for side in each.split("≍", "≲", "≳")
        ]
        claim_of, weight = (sampled_claim, 1) if is_sampled else (_claim_of, WEIGHT)
        return [(each, replace(claim_of(lemma, each), weight=weight / len(steps))) for each in steps]
    except InputError as error:
        raise InputError(f"the lemma {error}") from None


def _check_constants(lemma: Lemma) -> None:
    names = {each.name for each in lemma.constants}
    for name in sorted(names):
        steps = [each for each in lemma.steps if name in each.left.symbols | each.right.symbols]
        if len(steps) != 1 or any(name in each.symbols for each in lemma.hypotheses):
            raise InputError(
                f"must have the constant {name} in just one comparison of its claim, and in no hypothesis"
            )
        (step,) = steps
        if len(names & (step.left.symbols | step.right.symbols)) > 1 or step.sign in ("==", *RATE_SIGNS):
            raise InputError(
                f"must have the constant {name} in an inequality with no other constant; give those values"
            )


def _claim_of(lemma: Lemma, step: Step) -> Claim:
    constant = next(
        (each for each in lemma.constants if each.name in step.left.symbols | step.right.symbols), None
    )
    is_rate = step.sign in RATE_SIGNS
    parts = parametrised(lemma, has_reach=is_rate or bool(constant), has_real_axes=is_rate)
    region, settings = region_and_settings(parts)
    left, right = (substituted(each, parts.stated) for each in (step.left, step.right))
    if work_of((left, right, *parts.hypotheses), region.position(region.start, {})).of(1) > MOST_SECONDS:
        raise InputError(
            f"takes over {MOST_SECONDS} s to work out once; give it smaller sizes, or shorter sums"
        )
    sign, sought = step.sign, None
    quantity, key, bound = _as_numbers(left, sign, right)
    if is_rate:
        sought = Sought(unused_name("C", set(parts.stated)), is_hidden=True, is_asymptotic=step.is_asymptotic)
        left, sign, right = quantity, "<=", times(symbol(sought.name), bound)
    elif constant:
        gap = minus(quantity, bound) if key == "at_most" else minus(bound, quantity)
        quantity, bound, sought = needed(gap, constant, partial(_at_ordinary_points, region, settings))
    names = {each.name for each in parts.unknowns}
    on_axes = [each for each in parts.constraints if not each.symbols & names]
    formal = Formal(
        left=left,
        sign=sign,
        right=right,
        hypotheses=every(*parts.hypotheses),
        constraints=tuple(each for each in parts.constraints if each not in on_axes),
        open_ends=tuple(parts.open_ends),
        stated={
            each.name: parts.stated[each.name]
            for each in sorted(lemma.unknowns, key=lambda each: not each.is_whole)
        },
        wholes=tuple(each.name for each in lemma.unknowns if each.is_whole),
        constant=sought,
        is_provable=not lemma.is_cut_short,
    )
    return Claim(
        settings=settings,
        quantity=formula_of(quantity),
        domain=region,
        sampling=Sampling(trials=EXACT_TRIALS, is_searched=True),
        statement=Bound("rate" if sought else key, formula_of(bound)),
        when=formula_of(every(*on_axes)) if on_axes else None,
        exact=True,
        formal=formal,
        may_be_repaired=is_rate and parts.is_as_stated,
    )


def _as_numbers(left: Node, sign: str, right: Node) -> tuple[Node, str, Node]:
    """Return the comparison as a quantity, a statement's key and a bound. That of matrices is free of their scale."""
    if sign in ("<", "<=", ">", ">="):
        return left, "at_least" if sign in MIRRORS else "at_most", right
    if sign in (*MIRRORS, "≳"):
        left, right = right, left
    if sign in RATE_SIGNS:
        return left, "rate", right
    size = partial(call, ("abs", "norm", "frobenius_norm")[len(left.shape)])
    if sign == "==":
        return size(minus(left, right)), "at_most", ZERO
    return over(call("lambda_max", minus(left, right)), plus(size(left), size(right), TINY)), "at_most", ZERO


def _at_ordinary_points(region: Region, settings: StatedSettings, tree: Node) -> np.ndarray:
    """Return its values near the region's start, with positive numbers where any are allowed.

    The stream is fixed, since they decide only how a claim is read.
    """
    rng, found = np.random.default_rng(0), []
    for depth in (0, 1, 2):
        position = region.position(region.moved(region.start, [depth] * len(region.axes)), {})
        values = {name: np.array(float(each)) for name, each in position.items()}
        for name, family in families_at(region.unknowns, position, settings.model, settings.entries).items():
            assert isinstance(family, Reals)
            free = rng.standard_normal((1, ORDINARY_POINTS, *family.shape))
            values[name] = family.decode(np.abs(free) if family.ends == ANYWHERE else free)
        found.append(evaluated(tree, values).ravel())
    return np.concatenate(found)
