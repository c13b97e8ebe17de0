"""From a lemma's text to its trees. Every word is understood, or the lemma is refused; nothing in it is ever run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rfbounds.errors import InputError
from verify.formulas.building import compared
from verify.formulas.names import symbol_name
from verify.formulas.syntax.indices import entry_ranges, over_indices
from verify.formulas.syntax.latex_cursor import Cursor
from verify.formulas.syntax.latex_tokens import Token, TokenType, check_fonts
from verify.formulas.tree import ONE, REDUCTIONS, UNSIZED, ZERO, Node, conjuncts, rewritten, symbol
from verify.lemmas.lemma import Constant, Lemma, Variable
from verify.lemmas.text.clauses import COUNTING_LETTERS, Clause, clauses_of, letters_of
from verify.lemmas.text.conditions import conditions_of
from verify.lemmas.text.declarations import Declarations, declared_sides
from verify.lemmas.text.lengths import is_endless, with_lengths
from verify.lemmas.text.macros import HINT, Macro
from verify.lemmas.text.parts import parts_of
from verify.lemmas.text.phrases import Math, Phrase, items_of
from verify.lemmas.text.quantifiers import counted_by, ranges_of
from verify.lemmas.text.scope import ENDLESS, LemmaSymbols, undeclared
from verify.lemmas.text.steps import WAYS, steps_of
from verify.lemmas.text.vocabulary import Role, Trait

MOST_VARIABLES, MOST_STEPS = 24, 12
SIZE_LETTERS = set(COUNTING_LETTERS) - set("st")
POSITIVE = ("C>0", "0<C", "C>=0", "0<C<∞", "C∈(0,∞)", "C<∞")  # all that may be said of a constant


def read_lemma(text: str, best: str | None = None, macros: Mapping[str, Macro] | None = None) -> Lemma:
    """Return the lemma, with `best` as a constant whose best value is wanted. Raise InputError if it cannot be read."""
    try:
        return _Reader(text, best, macros or {}).lemma()
    except InputError as error:
        raise InputError(f"the lemma {error}") from None


class _Reader:
    def __init__(self, text: str, best: str | None, macros: Mapping[str, Macro]) -> None:
        items = items_of(text, macros)
        hints = [each for hint in HINT.findall(text) for each in items_of(f"Suppose {hint}.", macros)]
        formulas, clauses = (
            [each.tokens for each in (*items, *hints) if isinstance(each, Math)],
            clauses_of(items),
        )
        check_fonts([token for each in clauses for side in declared_sides(each) for token in side])
        self._parts = parts_of(clauses)
        self._is_almost_sure = any(
            isinstance(each, Phrase) and each.text == "almost surely" for each in items
        )
        self._parts.hypotheses.extend(
            replace(each, sentence=each.sentence + len(clauses), place=each.place + len(clauses))
            for each in clauses_of(hints)
        )
        about_best = [
            each
            for each in self._parts.hypotheses
            if best and [x.name for x in each.letters] == [symbol_name(best)]
        ]
        self._constants = {symbol_name(best): Constant(symbol_name(best), False)} if best is not None else {}
        self._constants |= {
            each.name: each
            for clause in (*self._parts.constants, *about_best)
            for each in _constants_of(clause)
        }
        hypotheses = [each for each in self._parts.hypotheses if each not in about_best]
        self._ranges = ranges_of(hypotheses, self._parts.claims)
        self._index_ranges = list(dict.fromkeys(each for own in self._ranges.values() for each in own))
        indices = {clause: set().union(*map(counted_by, own)) for clause, own in self._ranges.items()}
        self._declared = Declarations(
            [each for each in hypotheses if each not in self._index_ranges], formulas, indices
        )
        described = (token.text for each in clauses for tokens in each.descriptions for token in tokens)
        in_ranges = (token.text for each in self._index_ranges for token in each.tokens)
        countable = {*described, *in_ranges, *(name for tokens in formulas for name in _in_scripts(tokens))}
        letters = {each.text for tokens in formulas for each in tokens}
        self._scope = LemmaSymbols(self._declared, list(self._constants), countable, letters)

    def lemma(self) -> Lemma:
        for name in sorted(self._constants.keys() & {*self._declared.variables, *self._declared.definitions}):
            raise InputError(
                f"has {name} as an unknown or a definition, and also as its constant; rename one"
            )
        if len(self._declared.variables) > MOST_VARIABLES:
            raise InputError(f"has over {MOST_VARIABLES} unknowns; make some of them a sequence")
        lemma = Lemma(
            steps=tuple(steps_of(self._parts.claims, self._scope, with_ends=not self._constants)),
            variables=tuple(map(self._scope.variable, self._declared.variables)),
            hypotheses=tuple(
                test for clause in self._declared.conditions for test in self._hypotheses(clause)
            ),
            constants=tuple(self._constants.values()),
            probability=self._probability(),
        )
        if len(lemma.steps) > MOST_STEPS:
            raise InputError(f"has over {MOST_STEPS} steps; split it")
        self._check_independence(lemma)
        self._check_event(lemma)
        lemma, counting = self._with_whole_numbers(lemma)
        further = (
            test for each in lemma.variables if each.name in counting for test in self._range_of(each, lemma)
        )
        return with_lengths(replace(lemma, hypotheses=tuple(dict.fromkeys((*lemma.hypotheses, *further)))))

    def _hypotheses(self, clause: Clause) -> Iterator[Node]:
        """Yield its tests. One with an index that is no unknown holds for all its values, or for those of its range."""
        ranges = self._ranges.get(clause, [])
        named = [
            each.name
            for own in ranges
            for each in own.letters
            if each.name in counted_by(own) and (each is own.letters[0] or not self._scope.has(each.name))
        ]
        # A symbol that is declared only in a later sentence is not the index of this one.
        here = (each for each in self._declared.conditions if each.sentence <= clause.sentence)
        taken = {letter.name for each in here for letter in each.letters} | self._declared.definitions.keys()
        for test in conditions_of(clause, self._scope):
            in_positions = {
                name for each in test.walk() if each.op == "entry" for name in each.args[1].symbols
            }
            free = sorted(test.symbols & in_positions - taken)
            indices = [
                name for name in dict.fromkeys([*named, *free]) if name in test.symbols - self._sizes()
            ]
            limits = [
                each
                for own in ranges
                for each in conditions_of(own, self._scope, indices)
                if each.symbols & {*indices}
            ]
            started = {name for name in indices for each in limits if _is_lower_end(each, Variable(name))}
            limits += [
                compared(symbol(name), ">=", ONE) for name in indices if name not in in_positions | started
            ]
            yield from conjuncts(over_indices("all", test, indices, limits))

    def _sizes(self) -> set[str]:
        variables = map(self._scope.variable, self._declared.variables)
        return {name for each in variables for size in each.shape for name in size.symbols}

    def _probability(self) -> Node | None:
        if not (clause := self._parts.probability):
            return None
        if clause.signs and (clause.signs not in ([">="], [">"]) or clause.sides[0]):
            raise InputError(
                rf"has {clause} as a probability; write as in “with probability at least $1 - \delta$”"
            )
        return self._scope.read(clause.sides[-1])

    def _with_whole_numbers(self, lemma: Lemma) -> tuple[Lemma, set[str]]:
        """Return it with its sizes and indices as whole numbers, declared or not, and the names of those."""
        laws = [each.law for each in lemma.random if each.law]
        parameters = [each for law in laws for each in law.parameters]
        trees = [*lemma.claimed, *lemma.hypotheses, *(each.node for each in lemma.variables), *parameters]
        counting = {name for tree in trees for name in _counting(tree)}
        counting |= {name for law in laws if law.name == "binomial" for name in law.parameters[0].symbols}
        combined = (node for tree in trees for node in tree.walk() if node.op in ("binomial", "factorial"))
        wholes = counting.union(*(_whole_symbols(each) for each in combined))
        declared = {each.node for each in lemma.variables if each.is_whole}
        limits = (each.args[1] for each in lemma.hypotheses if each.op == "<=" and each.args[0] in declared)
        counting |= {
            name for each in limits if each.op == "symbol" and not self._scope.has(name := each.value)
        }
        variables = []
        for each in lemma.variables:
            can_be_whole = each.is_whole or not (
                Trait.REAL in self._declared.variables[each.name].traits or each.shape or each.law
            )
            if each.name in counting and not can_be_whole:
                raise InputError(f"counts up to {each.name}, which is no whole number; write “an integer”")
            variables.append(replace(each, is_whole=each.is_whole or (can_be_whole and each.name in wholes)))
        used = {name for tree in trees for name in tree.symbols} | self._sizes()
        if UNSIZED.value in {name for tree in (*lemma.claimed, *lemma.hypotheses) for name in tree.symbols}:
            raise InputError("has an identity matrix of no known size; write $I_d$")
        for name in sorted(used - self._declared.variables.keys() - self._constants.keys() - {UNSIZED.value}):
            if name not in counting:
                raise undeclared(name)
            if not name.startswith(ENDLESS):
                variables.append(Variable(name, is_whole=True))
        return replace(lemma, variables=tuple(variables)), counting

    def _range_of(self, count: Variable, lemma: Lemma) -> Iterator[Node]:
        """Yield the range of a size or an index: as it was stated of a hypothesis, from 1, and where entries exist."""
        tests = list(self._ranges_as_stated(count, lemma)) if count.name not in self._sizes() else []
        yield from tests
        if not any(_is_lower_end(each, count) for each in (*tests, *lemma.hypotheses)):
            yield compared(count.node, ">=", ONE)
        for first, last in (ends for tree in lemma.claimed for ends in entry_ranges(tree, count.name)):
            if first.op == "number" and first.value > 1:
                yield compared(count.node, ">=", first)
            if count.name not in last.symbols and not is_endless(last):
                yield compared(count.node, "<=", last)

    def _ranges_as_stated(self, count: Variable, lemma: Lemma) -> Iterator[Node]:
        """Yield what the ranges of hypotheses say of an index in the claim.

        One that links terms may start after the first. One that the claim declares itself learns only of a term 0.
        """
        names, is_declared = {each.name for each in lemma.variables}, count.name in self._declared.variables
        has_start = any(_is_lower_end(each, count) for each in lemma.hypotheses)
        for clause, ranges in self._ranges.items():
            is_explicit = clause.is_equation and not any(
                each.has("recurrence", "cases") for each in lemma.claimed
            )
            stated = (each for each in ranges if count.name in counted_by(each))
            for test in (
                test for each in stated for test in conditions_of(each, self._scope) if test.symbols <= names
            ):
                if not _is_lower_end(test, count):
                    yield from [test] * (not is_declared)
                elif not has_start and (is_explicit or {ZERO, ONE} & {*test.args}):
                    yield test

    def _check_event(self, lemma: Lemma) -> None:
        """Refuse a claim with a probability, if it is open what that is the probability of."""
        if not (often := self._parts.probability) or not lemma.probability:
            return
        places = {(each.sentence, each.place < often.place) for each in self._parts.claims}
        if self._is_almost_sure or len(places) > 1 or min(places)[0] != often.sentence:
            raise InputError("does not say which of its claims the probability is of; check each alone")
        in_laws = (each for variable in lemma.random if variable.law for each in variable.law.parameters)
        outside = lemma.probability.symbols.union(*(each.symbols for each in in_laws))
        for each in self._parts.hypotheses:
            is_inside = (
                each.opener == Role.FOR and each.sentence == often.sentence and each.place > often.place
            )
            if is_inside and each.letters and not counted_by(each) <= outside:
                raise InputError(
                    rf"has “for all” {each} within an event; take a maximum, as in $\max_i |X_i|$, or put it first"
                )

    def _check_independence(self, lemma: Lemma) -> None:
        is_many = len(lemma.random) > 1 or any(each.is_sequence for each in lemma.random)
        for each in lemma.random if is_many else ():
            if Trait.INDEPENDENT not in self._declared.variables[each.name].traits:
                raise InputError(
                    f"does not say that {each.name} is independent; write “independent” or “i.i.d.”"
                )


def _constants_of(clause: Clause) -> Iterator[Constant]:
    sides = ["C" if letters_of(side) else "".join(each.text for each in side) for side in clause.sides]
    form = "".join(side + sign for side, sign in zip(sides, [*clause.signs, ""], strict=True))
    if form not in ("C", "C∈setR", *POSITIVE):
        raise InputError(f"limits the constant in {clause}; write just “a constant $C > 0$”")
    yield from (
        Constant(each.name, form in POSITIVE or Trait.POSITIVE in clause.traits) for each in clause.letters
    )


def _in_scripts(tokens: Sequence[Token]) -> Iterator[str]:
    """Yield the names that may count something: in subscripts, over sums, in sets and laws, and after dots."""
    for i, token in enumerate(tokens[:-1]):
        found: Sequence[Token] = tokens[i:] if token.text in ("∈", "∼", "…") else ()
        if token.text == "_" or (token.text == "^" and i and tokens[i - 1].kind == TokenType.COMMAND):
            found = [each for group in Cursor(tokens[i:]).scripts().values() for each in group]
        yield from (each.text for each in found if each.kind == TokenType.NAME)


def _counting(tree: Node) -> set[str]:
    """Return the free symbols in its sizes, its limits and its positions."""
    sizes = {name for node in tree.walk() for size in node.shape for name in size.symbols}
    limits = (each for node in tree.walk() if node.op in REDUCTIONS for each in node.args[2:])
    positions = (node.args[1] for node in tree.walk() if node.op in ("entry", "recurrence"))
    return sizes | {name for each in (*limits, *positions) for name in _unrounded(each) & tree.symbols}


def _unrounded(tree: Node) -> set[str]:
    """Return its symbols, but for a real one under a floor or a ceiling. The n of floor(n/2) is whole by convention."""
    outside = rewritten(tree, lambda node: ZERO if node.op in ("floor", "ceil") else None)
    return {name for name in tree.symbols if name in outside.symbols or name in SIZE_LETTERS}


def _whole_symbols(combined: Node) -> set[str]:
    """Return those that a factorial or a binomial coefficient shows to be whole, as k but not alpha in C(alpha, k)."""
    last = combined.args[-1]
    return (_unrounded(combined) & set(COUNTING_LETTERS)) | ({last.value} if last.op == "symbol" else set())


def _is_lower_end(test: Node, variable: Variable) -> bool:
    return test.op in WAYS and test.args[WAYS[test.op] > 0] == variable.node
