"""The table of symbols with which LaTeX is read: which names there are, and what they stand for."""

from collections.abc import Collection, Mapping, Sequence

from rfbounds.errors import InputError
from verify.formulas import building
from verify.formulas.tree import UNKNOWN, Node, Shape, symbol

# The other names that a study may have for some letters
OTHER_NAMES = {
    "lambda": ("lam",),
    "epsilon": ("eps",),
    "ell": ("l",),
    "varepsilon": ("epsilon", "eps"),
    **{f"var{letter}": (letter,) for letter in ("phi", "theta", "rho", "sigma", "pi", "kappa")},
}


class Symbols:
    """Those of a study. Its model may measure further ones, so a name that is not known is a number."""

    TO_NAME_A_FUNCTION = "name the function's value in [constants]"
    TO_GET_AROUND = "write it in the plain form, or name it in [constants]"
    IS_A_PAPERS = False  # in a lemma all functions are known, and a reading that is only usual is not taken

    def __init__(self, known: Collection[str] = (), shapes: Mapping[str, Shape] = {}) -> None:
        self.words = frozenset({*known, *shapes})  # which a run of letters may spell
        self.has_arrays = bool(shapes)
        self._shapes = shapes

    def has(self, name: str) -> bool:
        return name in self.words

    def spellings(self, letter: str) -> Sequence[str]:
        """Return the names under which a letter is looked for. The first is its own."""
        return (letter, *OTHER_NAMES.get(letter, ()))

    def value(self, name: str) -> Node:
        return symbol(name, self._shapes.get(name, ()))

    def has_entries(self, name: str) -> bool:
        return name in self.words

    def rank(self, name: str) -> int:
        """Return how many positions an entry of it may have."""
        return len(self._shapes.get(name, ()))

    def entry(self, name: str, position: Node) -> Node:
        return building.entry(symbol(name, self._shapes.get(name, (UNKNOWN,))), position)

    def is_function(self, name: str) -> bool:
        return False

    def call(self, name: str, arguments: Sequence[Node]) -> Node:
        raise NotImplementedError

    def measured_norm(self, inside: Node, index: Node | None) -> Node:
        """Return what a norm stands for if it is not that of a vector or a matrix: ‖f*‖ is the symbol f_norm."""
        if inside.op != "symbol":
            raise InputError(
                "has the norm of more than a symbol; let the model return that norm, and name it"
            )
        if index and index.value != 2:
            raise InputError("has a norm with an index; let the model return that norm, and name it")
        is_target = inside.value == "f_star" and not self.has("f_star_norm")
        return symbol("f_norm" if is_target else f"{inside.value}_norm")

    def measured_trace(self, inside: Node) -> Node:
        if inside.op != "symbol" or inside.value not in ("Sigma", "Sigma_m"):
            raise InputError(
                r"has the trace of something other than \Sigma; let the model return it, and name it"
            )
        return symbol("trace")

    def may_be_position(self, name: str) -> bool:
        """Return whether a name in a subscript picks an entry, and is no part of the symbol's own name."""
        return self.has(name)

    def is_index(self, name: str) -> bool:
        """Return whether a name under a sum is free to be its index."""
        return not self.has(name)

    def check_sum(self) -> None:
        """Refuse a sum that only the plain grammar can state here."""
        if not self._shapes:
            raise InputError(
                r"has a sum or a product in LaTeX, with no vector or matrix to go over; write it in the plain form, "
                "as in sum(l[i] for i in 1..d)"
            )
