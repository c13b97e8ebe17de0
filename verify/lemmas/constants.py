"""A step with a constant in it, as a rate: the worst ratio of two trees is then the constant that it needs."""

from collections.abc import Callable

import numpy as np

from rfbounds.errors import InputError
from verify.claims.formal import Sought
from verify.formulas.building import call, cases, compared, minus, negative, over, plus, times
from verify.formulas.tree import ONE, ZERO, Node, number, substituted
from verify.lemmas.lemma import Constant

TINY = number("1e-300")  # stands for 0 as a divisor


def needed(gap: Node, constant: Constant, sampled: Callable[[Node], np.ndarray]) -> tuple[Node, Node, Sought]:
    """Return the quantity and the bound of that rate, for the claim that the gap is at most 0.

    sampled: gives a tree's values at some ordinary points. They tell whether a larger constant helps or harms.
    """
    name = constant.name
    changes = sampled(minus(*(substituted(gap, {name: number(each)}) for each in ("2", "1/2"))))
    helps, harms = np.sum(changes < 0), np.sum(changes > 0)
    if helps == harms:
        raise InputError(f"does not get clearly easier or harder as {name} grows; give it a value")
    is_smallest, parts = bool(helps > harms), linear_parts(gap, name)
    if parts is None:
        value = Node("threshold", (gap,), name)
        return value if is_smallest else over(ONE, value), ONE, Sought(name, is_smallest)
    rest, factor = parts
    if constant.is_positive or factor.symbols:
        sides = (rest, _negative(factor)) if is_smallest else (factor, _negative(rest))
        return *sides, Sought(name, is_smallest)
    value = over(rest, _negative(factor) if is_smallest else factor)
    return _made_positive(value), ONE, Sought(name, is_smallest, is_positive=False)


def _made_positive(value: Node) -> Node:
    """Return exp(arcsinh(value)), which grows as the value does."""
    root = call("sqrt", plus(times(value, value), ONE))
    return cases(compared(value, ">", ZERO), plus(root, value), over(ONE, minus(root, value)))


def linear_parts(node: Node, name: str) -> tuple[Node, Node] | None:
    """Return A and B where the tree is A + B times the symbol; None if it is not written so."""
    if name not in node.symbols or node.op == "symbol":
        return (node, ZERO) if name not in node.symbols else (ZERO, ONE)
    holders = [each for each in node.args[: 1 if node.op == "named" else None] if name in each.symbols]
    is_factor = len(holders) == 1 and (
        node.op == "multiply" or (node.op in ("divide", "sum") and holders[0] is node.args[0])
    )
    if not is_factor and node.op not in ("add", "negate", "named"):
        return None
    found = [linear_parts(each, name) for each in (node.args if node.op == "add" else holders)]
    if not all(found):
        return None
    rest, factor = (_rebuilt(node, holders[0], [each[k] for each in found if each]) for k in (0, 1))
    return rest, factor


def _rebuilt(node: Node, holder: Node, parts: list[Node]) -> Node:
    """Return the node on these parts in place of its terms, or of the one argument that held the symbol."""
    if not (parts := [each for each in parts if each != ZERO]):
        return ZERO
    if node.op in ("add", "named"):
        return plus(*parts)
    if node.op == "negate":
        return _negative(parts[0])
    return Node(
        node.op, tuple(parts[0] if each is holder else each for each in node.args), node.value, node.shape
    )


def _negative(node: Node) -> Node:
    if node.op == "add":
        return plus(*map(_negative, node.args))
    return node.args[0] if node.op == "negate" else negative(node)
