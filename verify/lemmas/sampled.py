"""Compile a step with random variables to an ordinary noisy claim. Sampling judges it, and nothing is proved."""

from collections.abc import Iterator
from dataclasses import replace

from rfbounds.errors import InputError
from verify.claims.claim import RAREST, Bound, Claim
from verify.formulas.building import call, cases, compared, every, minus, over, times
from verify.formulas.tree import (
    ONE,
    REDUCTIONS,
    TRUE,
    UNSIZED,
    ZERO,
    Node,
    number,
    rewritten,
    substituted,
    symbol,
    unused_name,
)
from verify.lemmas.constants import TINY, linear_parts
from verify.lemmas.drawing import model_of
from verify.lemmas.lemma import RATE_SIGNS, Lemma, Step, Variable
from verify.lemmas.means import Random, is_chance, is_random, rare_ways, with_exact_means, with_ties
from verify.lemmas.region import Parametrised, formula_of, parametrised, region_and_settings
from verify.lemmas.text.steps import WAYS
from verify.verdicts.result import because
from verify.verdicts.sequential import FIRST_TRIALS, Sampling

FIRST_EVENTS = 1536  # the draws with which a search first tries a setting, where they estimate a probability
_RARE, _USUAL = number(repr(RAREST)), number(repr(1 - RAREST))


def sampled_steps(lemma: Lemma) -> list[Step]:
    """Return the steps to judge. Those that hold together with some probability are one, on how often they fail."""
    random = {each.name: each for each in lemma.random}
    if not random:
        raise InputError(
            r"has an expectation or a probability, but no law; give one, as in $X \sim \mathcal{N}(0,1)$"
        )
    laws = (each for variable in lemma.random if variable.law for each in variable.law.parameters)
    if any(each.has("mean") or each.symbols & random.keys() for each in (*lemma.hypotheses, *laws)):
        raise InputError("has a random variable in a hypothesis or in a law; say all of it in one plain law")
    has_constant = lemma.constants or any(each.sign in RATE_SIGNS for each in lemma.steps)
    if lemma.probability and has_constant and len(lemma.steps) > 1:
        raise InputError("has several claims with constants and one probability; check each alone")
    if lemma.probability and not has_constant:
        event = every(*(compared(each.left, each.sign, each.right) for each in lemma.steps))
        return [Step(call("mean", cases(event, ONE, ZERO)), ">=", lemma.probability)]
    return [side for each in lemma.steps for side in each.split("==", "<=", ">=")]


def sampled_claim(lemma: Lemma, step: Step) -> Claim:
    if step.left.shape:
        raise InputError("compares random vectors or matrices; compare a norm or an eigenvalue")
    is_rate = step.sign in RATE_SIGNS or bool(lemma.constants)
    parts = parametrised(lemma, has_reach=is_rate, has_real_axes=is_rate, has_ranges=not is_rate)
    random = {each.name: _in_region(each, parts) for each in lemma.random}
    left, way, right = _oriented(lemma, step, parts, random)
    gap = minus(left, right)
    is_of_draws, has_chance = is_random(gap, random), any(map(is_chance, gap.walk()))
    probability = substituted(lemma.probability, parts.stated) if lemma.probability and is_of_draws else None
    _refuse_what_sampling_cannot_judge(left, way, right, random)
    if is_rate and is_of_draws and not probability:
        raise InputError("has a constant in a claim on single draws; say with what probability it holds")
    of_coins = [test for each in random.values() for test in _seen(each)]
    tests = [*parts.constraints, *parts.open_ends, *of_coins]
    if probability:
        tests.append(compared(probability, ">=", _RARE))
    bound, tail = right, None
    if not right.symbols.isdisjoint(random):
        left, bound = (over(left, call("max", right, TINY)), ONE) if is_rate else (left, right)
    elif is_rate and step.is_asymptotic:
        tests.append(compared(right, ">", ZERO))
    elif is_chance(left) and not is_rate and right.symbols:
        bound, tail = _where_seen(right, way), formula_of(right)
    is_doubtful = any(rare_ways(minus(left, right), random)) or (has_chance and is_rate)
    trees = _Quantities(random, set(parts.stated))
    quantity, bound = trees.named(left), trees.named(bound)
    model = model_of(
        list(random.values()),
        {name: with_ties(each) for name, each in trees.by_name.items()},
        parts.names,
        compared(probability, "<=", _USUAL) if probability else TRUE,
    )
    region, settings = region_and_settings(parts, model)
    trials = FIRST_EVENTS if has_chance else FIRST_TRIALS
    return Claim(
        settings=settings,
        quantity=formula_of(quantity.args[0] if quantity.op == "mean" else quantity),
        domain=region,
        sampling=Sampling(
            trials=trials, side_trials=trials, may_add_trials=True, chooses_trials=True, is_searched=True
        ),
        statement=Bound(
            (("at_least", "at_most"), ("lower_rate", "rate"))[is_rate][way > 0],
            formula_of(bound),
            probability=formula_of(probability or ONE) if is_of_draws else None,
        ),
        when=formula_of(every(*tests)) if tests else None,
        doubt=because("lemma.rare") if is_doubtful else None,
        remarks=(because("lemma.seen", rarest=RAREST),) if tail or probability or of_coins else (),
        may_be_repaired=bound == right and parts.is_as_stated and bool(parts.names),
        shows_noise=True,
        tail=tail,
    )


def _refuse_what_sampling_cannot_judge(left: Node, way: int, right: Node, random: Random) -> None:
    gap = minus(left, right)
    if set(rare_ways(gap, random)) - {way}:
        raise InputError(
            "bounds from below the mean of an exponential, a high power or the like, which may rest on draws too rare "
            "to sample; write that mean in closed form"
        )
    stands_alone = is_chance(left) and (is_chance(right) or not any(map(is_chance, right.walk())))
    if any(map(is_chance, gap.walk())) and not stands_alone:
        raise InputError("has a probability that is not alone on its side; move all else to the other")


def _oriented(lemma: Lemma, step: Step, parts: Parametrised, random: Random) -> tuple[Node, int, Node]:
    """Return the sides with a sampled one on the left and no constant, and 1 if that is said to be the smaller."""
    left, right = (substituted(each, parts.stated) for each in (step.left, step.right))
    way = WAYS[step.sign]
    if left.symbols.isdisjoint(random) or (is_chance(right) and not is_chance(left)):
        left, way, right = right, -way, left
    if left.symbols.isdisjoint(random):
        raise InputError("has a comparison with no random variable among some that have one; check it alone")
    for name in (each.name for each in lemma.constants if each.name in left.symbols | right.symbols):
        rest, right = linear_parts(right, name) or (ONE, right)
        if rest != ZERO or name in left.symbols:
            raise InputError(
                f"has random variables, so its constant {name} can only multiply the bound; give it a value"
            )
    exact = with_exact_means(left, random)
    if exact.symbols.isdisjoint(random):  # it is still sampled, as every claim on random variables is
        exact = rewritten(left, lambda node: node.args[0] if node.op == "named" else None)
    return exact, way, with_exact_means(right, random)


def _where_seen(bound: Node, way: int) -> Node:
    """Return a bound on a probability, loosened where it lies nearer to 0 or 1 than sampling can see."""
    if way > 0:
        return cases(compared(bound, ">", _USUAL), call("max", bound, ONE), call("max", bound, _RARE))
    return cases(
        compared(bound, "<", _RARE), ZERO, cases(compared(bound, ">", ONE), bound, call("min", bound, _USUAL))
    )


def _seen(variable: Variable) -> Iterator[Node]:
    """Yield the test that each value of a coin shows often enough to be seen, unless it never does."""
    if (
        variable.law
        and variable.law.name in ("Bernoulli", "binomial")
        and variable.law.parameters[-1].symbols
    ):
        *counts, p = variable.law.parameters
        spread = times(*variable.shape, *counts, p, minus(ONE, p))
        yield Node("or", (compared(spread, ">=", _RARE), compared(spread, "==", ZERO)))


def _in_region(variable: Variable, parts: Parametrised) -> Variable:
    """Return it with its sizes and its law in the region's symbols."""
    assert variable.law
    shape = tuple(substituted(each, parts.stated) for each in variable.shape)
    known = {**parts.stated, **({UNSIZED.value: shape[-1]} if shape else {})}
    parameters = tuple(substituted(each, known) for each in variable.law.parameters)
    return replace(variable, shape=shape, law=variable.law._replace(parameters=parameters))


class _Quantities:
    """Gives a name to each largest part of a tree that one draw settles. The model measures those."""

    def __init__(self, random: Random, taken: set[str]) -> None:
        self._random, self._taken = random, taken
        self.by_name: dict[str, Node] = {}

    def named(self, tree: Node) -> Node:
        return rewritten(tree, self._name)

    def _name(self, node: Node) -> Node | None:
        if node.symbols.isdisjoint(self._random):
            return node
        if node.shape or (node.op in REDUCTIONS and node.has("mean")):
            raise InputError(
                "has the expectation of an array, or one for each value of an index; write it in closed form"
            )
        if node.has("mean"):
            return None
        known = (name for name, each in self.by_name.items() if each == node)
        name = next(known, unused_name(f"Y{len(self.by_name) + 1}", self._taken))
        self.by_name[name] = node
        return symbol(name)
