"""Expectations in a lemma's trees: those that the laws give exactly, and those that sampling cannot be trusted with."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from verify.formulas.building import call, cases, compared, every, minus, plus, times
from verify.formulas.tree import ONE, ZERO, Node, number, rewritten
from verify.formulas.values.interpreter import evaluated
from verify.lemmas.laws import LAWS
from verify.lemmas.lemma import Variable

Random = Mapping[str, Variable]

HIGHEST_MOMENT = 4  # that sampling is trusted with
TIE = number("1e-14")  # of the size of their terms, by which two sides that are equal may differ in floats

_LINEAR = ("add", "negate", "transpose", "trace")
_PRODUCTS = ("multiply", "divide", "dot", "outer")
_EXPLOSIVE = ("exp", "cosh", "sinh", "matrix_exp", "prod")
_TAMING = ("log", "log2", "log10", "tanh", "sin", "cos", "sign")


def is_random(node: Node, random: Random) -> bool:
    """Return whether it has a random variable outside all expectations."""
    if node.op == "mean" or node.symbols.isdisjoint(random):
        return False
    return node.op == "symbol" or any(is_random(each, random) for each in node.args)


def is_chance(node: Node) -> bool:
    return node.op == "mean" and node.args[0].op == "cases" and node.args[0].args[1:] == (ONE, ZERO)


def with_exact_means(tree: Node, random: Random) -> Node:
    """Return it with each expectation that linearity gives written out, and with a sum of others as one of a sum."""

    def rule(node: Node) -> Node | None:
        if node.op == "named":
            return with_exact_means(node.args[0], random)
        if node.op == "mean":
            inner = with_exact_means(node.args[0], random)
            return _expected(inner, random) or call("mean", inner)
        if node.op == "sum" and (term := with_exact_means(node.args[0], random)).op == "mean":
            return call("mean", replace(node, args=(term.args[0], *node.args[1:])))
        return None

    return rewritten(tree, rule)


def _expected(node: Node, random: Random) -> Node | None:
    if not is_random(node, random):
        return node
    array = node
    while array.op == "entry" and not is_random(array.args[1], random):
        array = array.args[0]
    if array.op == "symbol" and (law := random[array.value].law):
        mean = LAWS[law.name].mean(*law.parameters)
        if mean == ZERO and node.shape:
            return times(ZERO, node)  # which has its shape
        return mean if mean.shape == node.shape else None
    holders = [i for i, each in enumerate(node.args) if is_random(each, random)]
    is_factor = (node.op in _PRODUCTS and len(holders) == 1) or node.op == "sum"
    if node.op not in _LINEAR and not (is_factor and (holders == [0] or node.op not in ("divide", "sum"))):
        return None
    args = [_expected(each, random) for each in node.args]
    return replace(node, args=tuple(filter(None, args))) if all(args) else None


def rare_ways(node: Node, random: Random, way: int = 1, is_in_a_mean: bool = False) -> Iterator[int]:
    """Yield, for each part whose mean may rest on draws too rare to sample, whether it raises the tree or lowers it."""
    if node.symbols.isdisjoint(random) or (is_in_a_mean and node.op in _TAMING):
        return
    if is_in_a_mean and _is_explosive(node, random):
        yield way
        return
    for i, each in list(enumerate(node.args))[node.op == "cases" :]:
        is_turned = node.op == "negate" or (node.op == "divide" and i == 1)
        yield from rare_ways(each, random, -way if is_turned else way, is_in_a_mean or node.op == "mean")


def _is_explosive(node: Node, random: Random) -> bool:
    used = [random[name] for name in node.symbols & random.keys()]
    laws = {each.law.name for each in used if each.law and not each.shape}
    if all(not each.shape for each in used) and laws <= {"Bernoulli", "Rademacher"}:
        return False  # all its few values are seen
    if node.op in ("divide", "inverse"):
        return is_random(node.args[-1], random)
    if node.op == "power":
        return bool(node.args[1].symbols) or not 0 <= evaluated(node.args[1], {}).item() <= HIGHEST_MOMENT
    is_bounded = laws == {"uniform"} and node.symbols <= {each.name for each in used if not each.shape}
    return node.op in _EXPLOSIVE and not is_bounded


def with_ties(tree: Node) -> Node:
    """Return it with each comparison taking sides that differ only by round-off as equal, as 7/10 - 0.5 and 0.2 are.

    A side that is itself that small is taken at its word, unless the other is written as 0.
    """

    def rule(node: Node) -> Node | None:
        if node.op not in ("<", "<=", ">", ">=", "==", "!="):
            return None
        left, right = map(with_ties, node.args)
        doubt = times(TIE, plus(_size(left), _size(right)))
        are_large = (
            [] if ZERO in node.args else [compared(call("abs", each), ">", doubt) for each in (left, right)]
        )
        is_tie = every(compared(call("abs", minus(left, right)), "<=", doubt), *are_large)
        return cases(
            is_tie, ONE if node.op in ("<=", ">=", "==") else ZERO, replace(node, args=(left, right))
        )

    return rewritten(tree, rule)


def _size(node: Node) -> Node:
    """Return its size before its terms cancel."""
    if node.op in ("add", "negate", "abs"):
        return plus(*map(_size, node.args))
    return call("abs", node)
