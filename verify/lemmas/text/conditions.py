"""What one clause says, as tests on trees: by its signs, its sets and its words."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import pairwise, product

from rfbounds.errors import InputError
from verify.formulas.building import MIRRORS, call, compared, entry, minus, plus, reduction, shifted
from verify.formulas.syntax.from_latex import RELATIONS
from verify.formulas.syntax.indices import over_indices
from verify.formulas.syntax.latex_tokens import Token, split
from verify.formulas.tree import ONE, ZERO, Node, number, symbol
from verify.formulas.writing import as_plain
from verify.lemmas.text.clauses import Clause
from verify.lemmas.text.declarations import (
    Subject,
    declared_sides,
    is_named_tuple,
    monotone_run,
    spaces_of,
    subjects_of,
)
from verify.lemmas.text.scope import LemmaSymbols
from verify.lemmas.text.vocabulary import Trait

SIGNS = {Trait.POSITIVE: ">", Trait.NONNEGATIVE: ">=", Trait.NEGATIVE: "<", Trait.NONPOSITIVE: "<="}
TRENDS = {Trait.INCREASING: "<", Trait.NONDECREASING: "<=", Trait.DECREASING: ">", Trait.NONINCREASING: ">="}
ORDERS = {Trait.SEMIDEFINITE: "⪰", Trait.DEFINITE: "≻"}


class Tests:
    """Builds tests with three spare letters: as the `index` of a sequence's terms, and for their entries."""

    def __init__(self, letters: Sequence[str]) -> None:
        self.index, *self._inner = map(symbol, letters)

    def closed(self, tests: Iterable[Node]) -> list[Node]:
        """Return them with each that has the index made for all its values."""
        name = self.index.value
        return [over_indices("all", each, [name], []) if name in each.symbols else each for each in tests]

    def compared(self, left: Node, sign: str, right: Node) -> Node:
        """Return a comparison. That of an array with a number is one of each entry."""
        if MIRRORS.get(sign, sign) in ("<", "<=") and bool(left.shape) != bool(right.shape):
            if left.shape:
                return self._for_entries(left, lambda each: compared(each, sign, right))
            return self._for_entries(right, lambda each: compared(left, sign, each))
        if sign == "!=" and left.shape:
            difference = left if right == ZERO else minus(left, right)
            return compared(call("dot", difference, difference), ">", ZERO)
        return compared(left, sign, right)

    def by_traits(self, node: Node, traits: Set[Trait]) -> Iterator[Node]:
        for trait in sorted(traits, key=lambda each: each.value):
            if trait in SIGNS:
                yield self.compared(node, SIGNS[trait], ZERO)
            elif trait in ORDERS:
                yield compared(node, ORDERS[trait], ZERO)
            elif trait in TRENDS:
                yield self.with_next(entry(node, self.index) if node.shape else node, TRENDS[trait])
            elif trait == Trait.NONZERO:
                yield self.compared(node, "!=", ZERO)
            elif trait == Trait.WHOLE and node.op not in ("symbol", "entry"):
                yield compared(call("floor", node), "==", node)
            elif trait == Trait.UNIT:
                yield compared(call("dot", node, node), "==", ONE)
            elif trait == Trait.INVERTIBLE:
                yield compared(call("det", node), "!=", ZERO)
            elif trait == Trait.SIMPLEX:
                yield from self._in_simplex(node.args[0] if node.op == "entry" and not node.shape else node)
            elif trait == Trait.ORTHOGONAL:
                yield from self._with_orthonormal_columns(node)
            elif trait == Trait.SYMMETRIC and node.op not in ("symbol", "entry"):
                yield compared(node, "==", call("transpose", node))

    def with_next(self, term: Node, sign: str) -> Node:
        """Return the comparison of a sequence's term with the next."""
        if term.op != "entry":
            raise InputError(f"calls {as_plain(term)} monotone, which is no sequence of unknowns")
        return self.compared(term, sign, entry(term.args[0], plus(term.args[1], ONE), term.value))

    def _for_entries(self, array: Node, test: Callable[[Node], Node]) -> Node:
        if not array.shape:
            return test(array)
        index = [self.index, *self._inner][-len(array.shape)]
        return reduction(
            "all", self._for_entries(entry(array, index), test), index.value, ONE, array.shape[0]
        )

    def _in_simplex(self, vector: Node) -> Iterator[Node]:
        index = self._inner[-1]
        yield self.compared(vector, ">=", ZERO)
        yield compared(reduction("sum", entry(vector, index), index.value, ONE, vector.shape[0]), "==", ONE)

    def _with_orthonormal_columns(self, matrix: Node) -> Iterator[Node]:
        (i, j), count = self._inner, matrix.shape[1]
        first, second = (entry(call("transpose", matrix), each) for each in (i, j))
        yield reduction("all", compared(call("dot", first, first), "==", ONE), i.value, ONE, count)
        are_apart = reduction(
            "all", compared(call("dot", first, second), "==", ZERO), j.value, ONE, shifted(i, -1)
        )
        yield reduction("all", are_apart, i.value, number(2), count)


def conditions_of(clause: Clause, scope: LemmaSymbols, indices: Sequence[str] = ()) -> list[Node]:
    """Return the tests. One on the terms of a listed sequence is made for each."""
    reader = _ClauseReader(clause, scope, indices)
    return reader.closed(reader.tests())


class _ClauseReader(Tests):
    def __init__(self, clause: Clause, scope: LemmaSymbols, indices: Sequence[str]) -> None:
        super().__init__(scope.spare_letters)
        self._clause, self._scope, self._indices = clause, scope, indices

    def tests(self) -> Iterator[Node]:
        clause = self._clause
        written = clause.sides[1:2] if is_named_tuple(clause) else declared_sides(clause)
        signs = clause.signs[: len(written) - 1]
        if unknown := set(signs) - RELATIONS.keys():
            raise InputError(
                f"has {unknown.pop()} in the hypothesis {clause}, where only a plain comparison can stand"
            )
        if run := monotone_run(clause):
            subject, start, stop = run
            if len(set(signs[start:stop])) > 1:
                raise InputError(
                    f"has different signs around the dots of {clause}; write “for all $i$” in their place"
                )
            sides = [
                *map(self._values, written[:start]),
                [self._each_term(subject)],
                *map(self._values, written[stop + 1 :]),
            ]
            subjects = sides[start]
            yield self.with_next(subjects[0], RELATIONS[signs[start]])
            del signs[start:stop]
        else:
            sides = list(map(self._values, written))
            named = (
                side
                for side, tokens in zip(sides, written, strict=True)
                if len(sides) == 1
                or (subjects_of(tokens) and (clause.describes(tokens) or not clause.traits))
            )
            subjects = [node for side in named for node in side if node.symbols and node.op != "identity"]
        for (lefts, rights), sign in zip(pairwise(sides), signs, strict=True):
            for left, right in product(lefts, rights):
                if sign in ("<", "<=", ">", ">=") and (
                    square := next(filter(_is_square, (left, right)), None)
                ):
                    raise InputError(
                        rf"compares the matrix {as_plain(square)} in {clause}; write \succeq, or compare its entries"
                    )
                yield self.compared(left, RELATIONS[sign], right)
        for subject_node in subjects:
            yield from self._described(subject_node)

    def _described(self, node: Node) -> Iterator[Node]:
        """Yield what the clause's words and sets say of one of its subjects."""
        spaces = spaces_of(self._clause)
        if len(node.shape) == 2 and SIGNS.keys() & self._clause.traits:
            raise InputError(
                f"gives the matrix {as_plain(node)} a sign; write “positive definite”, or compare its entries"
            )
        yield from self.by_traits(node, self._clause.traits.union(*(each.traits for each in spaces)))
        for space in spaces:
            yield from (self.compared(node, sign, self._read(end)) for sign, end in space.limits)
            if space.values and (node.shape or node.op == "entry"):
                raise InputError(
                    f"lists the values of the entries in {self._clause}; only a range can be searched"
                )
            if space.values:
                yield Node(
                    "or",
                    tuple(compared(node, "==", self._read(each)) for each in _with_both_signs(space.values)),
                )

    def _values(self, side: Sequence[Token]) -> list[Node]:
        subjects = subjects_of(side)
        if any(each.is_sequence and not each.position for each in subjects):
            return [
                self._each_term(each) if each.is_sequence else self._scope.value(each.name)
                for each in subjects
            ]
        if subjects and all(self._scope.is_sequence(each.name) and not each.is_sequence for each in subjects):
            return list(map(self._each_term, subjects))
        return list(map(self._read, split(side, [","])[0]))

    def _each_term(self, subject: Subject) -> Node:
        """Return the term at our own index. A hypothesis may list only all the terms that there are."""
        term = self._scope.entry(subject.name, self.index)
        if subject.last and term.op == "entry":
            last = shifted(term.args[0].shape[0], term.value - 1)
            if subject.first != term.value or shifted(self._read(subject.last), 0) != last:
                raise InputError(
                    f"lists only some terms of {subject.name}; write “for all $i \\le k$” for those"
                )
        return term

    def _read(self, tokens: Sequence[Token]) -> Node:
        return self._scope.read(tokens, self._indices)


def _is_square(node: Node) -> bool:
    return len(node.shape) == 2 and node.shape[0] == node.shape[1]


def _with_both_signs(values: list[list[Token]]) -> Iterator[list[Token]]:
    for first, *rest in filter(None, values):
        signs = [first._replace(text=each) for each in "-+"] if first.text in ("pm", "±") else [first]
        yield from ([sign, *rest] for sign in signs)
