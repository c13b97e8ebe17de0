"""A lemma as it was read: its unknowns, its hypotheses and its claims, as trees."""

from dataclasses import dataclass
from typing import NamedTuple

from verify.formulas.building import shifted
from verify.formulas.tree import Node, Shape, symbol

ENDS = "the two ends"  # the label of the step that compares those of a chain
RATE_SIGNS = ("≲", "≳", "≍")


class Law(NamedTuple):
    """The distribution of a random variable, or of each one in a sequence."""

    name: str
    parameters: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Variable:
    """A number or an array. In a sequence, the first axis counts the terms from `first`."""

    name: str
    shape: Shape = ()
    is_sequence: bool = False
    first: int = 1
    is_whole: bool = False
    is_symmetric: bool = False
    law: Law | None = None

    @property
    def node(self) -> Node:
        return symbol(self.name, self.shape)

    @property
    def last(self) -> Node:
        """The position of a sequence's last term."""
        return shifted(self.shape[0], self.first - 1)

    @property
    def term_shape(self) -> Shape:
        return self.shape[self.is_sequence :]


class Step(NamedTuple):
    """One comparison that is claimed. Its `label` tells it from the lemma's others. O(…) `is_asymptotic`."""

    left: Node
    sign: str
    right: Node
    label: str = ""
    is_asymptotic: bool = False

    def split(self, sign: str, upper: str, lower: str) -> list["Step"]:
        """Return its upper and its lower side if it has this two-sided sign, and otherwise itself."""
        sides = ((upper, "upper side"), (lower, "lower side")) if self.sign == sign else ((self.sign, ""),)
        return [
            self._replace(sign=own, label=", ".join(filter(None, (self.label, side)))) for own, side in sides
        ]


class Constant(NamedTuple):
    """A symbol for which some value is said to serve."""

    name: str
    is_positive: bool


@dataclass(frozen=True, kw_only=True)
class Lemma:
    """The `steps` are claimed for all `variables` that meet the `hypotheses`. Definitions are written out in both.

    probability: how often the steps hold, if they are about single draws.
    is_cut_short: a hypothesis links the terms of an endless sequence, of which only the first few are unknowns.
    """

    variables: tuple[Variable, ...]
    hypotheses: tuple[Node, ...]
    steps: tuple[Step, ...]
    constants: tuple[Constant, ...] = ()
    probability: Node | None = None
    is_cut_short: bool = False

    @property
    def claimed(self) -> list[Node]:
        """The trees of its claims: their sides, and their probability."""
        sides = (side for each in self.steps for side in (each.left, each.right))
        return [*sides, *filter(None, [self.probability])]

    @property
    def unknowns(self) -> list[Variable]:
        return [each for each in self.variables if not each.law]

    @property
    def random(self) -> list[Variable]:
        return [each for each in self.variables if each.law]
