"""What a claim needs if it is on formulas alone, so that a counterexample can be proved."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verify.formulas.building import MIRRORS, call, compared, minus
from verify.formulas.tree import ZERO, Node, substituted
from verify.formulas.values.balls import Ball

SCALE = "scale"  # the axis that frees a rate's unknowns, which are bounded at each of its values


class Sought(NamedTuple):
    """A constant whose best value is the worst ratio of a rate, or if it need not be positive, follows from that.

    is_hidden: the claim only has a sign such as ≲. is_asymptotic: it need not serve where the bound is 0, as in O(…).
    """

    name: str
    is_smallest: bool = True
    is_positive: bool = True
    is_hidden: bool = False
    is_asymptotic: bool = False

    def value(self, log_ratio: float) -> float:
        turned = min(log_ratio, 700) * (1 if self.is_smallest else -1)
        return math.exp(turned) if self.is_positive else math.sinh(turned) + 0.0


class Disproof(NamedTuple):
    """A proved counterexample: the unknowns as they were stated, the constant's value if there is one, and the sides.

    The sides of arrays are what the claim wants at 0 or above, or at 0, and 0.
    """

    stated: Mapping[str, np.ndarray]
    constants: Mapping[str, Node]
    sides: tuple[Ball, Ball]


@dataclass(frozen=True, kw_only=True)
class Formal:
    """The claim is `left sign right` for all that meets the `hypotheses`. All trees are in the region's symbols.

    constraints: the hypotheses that cut into the region's families. open_ends: those that only exclude their ends.
    stated: each unknown as the claim was stated, in terms of the region's.
    wholes: those of them that are whole numbers.
    is_provable: a counterexample in the region is one to the claim as it was stated.
    """

    left: Node
    sign: str
    right: Node
    hypotheses: Node
    constraints: tuple[Node, ...]
    open_ends: tuple[Node, ...]
    stated: Mapping[str, Node]
    wholes: tuple[str, ...]
    constant: Sought | None = None
    is_provable: bool = True

    @property
    def is_strict(self) -> bool:
        return self.sign in ("<", ">", "≺", "≻")

    def conclusion(self, constants: Mapping[str, Node]) -> Node:
        return substituted(compared(self.left, self.sign, self.right), constants)

    def shown_sides(self, constants: Mapping[str, Node]) -> tuple[Node, Node]:
        left, right = (substituted(each, constants) for each in (self.left, self.right))
        if not left.shape:
            return left, right
        difference = minus(left, right) if self.sign in MIRRORS else minus(right, left)
        if self.sign == "==":
            return call("sqrt", call("dot", difference, difference)), ZERO
        return call("lambda_min", difference), ZERO
