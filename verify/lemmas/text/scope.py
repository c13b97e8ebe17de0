"""A lemma's symbols, as the table with which its formulas are read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from rfbounds.errors import InputError
from verify.formulas import building
from verify.formulas.names import symbol_latex
from verify.formulas.syntax.from_latex import LatexParser
from verify.formulas.syntax.latex_cursor import Letter
from verify.formulas.syntax.latex_tokens import Token, TokenType, split, typed
from verify.formulas.syntax.symbols import Symbols
from verify.formulas.tree import ONE, UNKNOWN, UNSIZED, Node, Shape, substituted, symbol, unused_name
from verify.lemmas.laws import LAWS, law_named
from verify.lemmas.lemma import Law, Variable
from verify.lemmas.text.declarations import Declaration, Declarations, Definition
from verify.lemmas.text.vocabulary import Trait

MOST_NESTED = 12  # definitions inside each other
MOST_FIRST_TERMS = 4  # of a recurrence
ENDLESS = "length of "  # starts the name of a size that only the claim will show


class LemmaSymbols(Symbols):
    """`countable` are the names that stand in a subscript or a size somewhere, and so need no declaration.

    `letters` are all that the lemma has, so that the `spare_letters` can be indices of our own.
    """

    TO_GET_AROUND = "define it, as in “where $f(x) := x^2$”"
    IS_A_PAPERS = True

    def __init__(
        self, declared: Declarations, constants: Sequence[str], countable: set[str], letters: set[str]
    ) -> None:
        super().__init__()
        self._declared, self._definitions = declared.variables, declared.definitions
        self._constants, self._countable = constants, countable
        self._variables: dict[str, Variable] = {}
        self._bound: Mapping[str, Node] = {}
        self._open: list[str] = []
        self._bodies: dict[tuple[str, tuple[Shape, ...]], Node] = {}
        self.has_arrays = True
        self.spare_letters = [
            each for each in ("i", "j", "k", "l", "r", "s", "i′", "j′", "k′") if each not in letters
        ][:3]
        given = {typed(size) for each in self._declared.values() for size in each.sizes}
        is_one_letter = len(given) == 1 and given <= letters and not min(given).isdecimal()
        self.size = min(given) if is_one_letter else unused_name("d", letters)  # where none is given

    def read(self, tokens: Sequence[Token], indices: Sequence[str] = ()) -> Node:
        if not tokens:
            raise InputError("has a comparison or a list with an empty side")
        return LatexParser(tokens, self, indices).whole()

    def variable(self, name: str) -> Variable:
        if name not in self._variables:
            with self._working_on(name, {}):
                self._variables[name] = self._variable(self._declared[name])
        return self._variables[name]

    def has(self, name: str) -> bool:
        return any(name in each for each in (self._bound, self._declared, self._definitions, self._constants))

    def is_sequence(self, name: str) -> bool:
        return name in self._declared and self._declared[name].is_sequence

    def spellings(self, letter: str) -> Sequence[str]:
        return (letter,)

    def value(self, name: str) -> Node:
        if name in self._bound:
            return self._bound[name]
        if name in self._declared:
            return self.variable(name).node
        if definition := self._definitions.get(name):
            if definition.parameters or definition.position:
                raise InputError(
                    f"has {_shown(name)} with no argument or index, though it is defined with one"
                )
            return self._applied(name, Node("name", value=name), {})
        if name in ("e", "pi") and name not in self._constants:
            return building.call("exp", ONE) if name == "e" else Node("pi")
        if name not in (*self._constants, *self._countable):
            raise undeclared(name)
        return symbol(name)

    def has_entries(self, name: str) -> bool:
        definition = self._definitions.get(name)
        return bool(definition and definition.position) or (
            self.has(name) and not self.is_function(name) and bool(self.value(name).shape)
        )

    def rank(self, name: str) -> int:
        is_defined_by_terms = name in self._definitions and self._definitions[name].position
        return len(self.value(name).shape) if self.has(name) and not is_defined_by_terms else 1

    def entry(self, name: str, position: Node) -> Node:
        if name in self._bound and name in self._open:  # an earlier term of a recurrence
            return building.entry(self._bound[name], position, min(self._first_terms(name)))
        if (definition := self._definitions.get(name)) and definition.position:
            return self._term(name, definition, position)
        if not self.has(name):
            raise undeclared(name)
        is_variable = name in self._declared and name not in self._bound
        return building.entry(self.value(name), position, self.variable(name).first if is_variable else 1)

    def is_function(self, name: str) -> bool:
        return name in self._definitions and bool(self._definitions[name].parameters)

    def call(self, name: str, arguments: Sequence[Node]) -> Node:
        parameters = self._definitions[name].parameters
        if len(arguments) != len(parameters):
            raise InputError(
                f"gives {_shown(name)} {len(arguments)} arguments, but defines it with {len(parameters)}"
            )
        return self._applied(
            name, Node("call", tuple(arguments), name), dict(zip(parameters, arguments, strict=True))
        )

    def measured_norm(self, inside: Node, index: Node | None) -> Node:
        raise InputError(
            r"has the norm of a number; say what it is, as in $x \in \mathbb{R}^d$, or write $|x|$"
        )

    def measured_trace(self, inside: Node) -> Node:
        raise InputError(r"has the trace of a number; say what it is, as in $A \in \mathbb{R}^{d \times d}$")

    def may_be_position(self, name: str) -> bool:
        return len(name) == 1

    def check_sum(self) -> None:
        pass

    def _variable(self, declared: Declaration) -> Variable:
        traits, law = declared.traits, self._law(declared)
        sizes, last = (
            tuple(map(self.read, declared.sizes)),
            self.read(declared.last) if declared.last else None,
        )
        is_of_arrays = bool(traits & {Trait.MATRIX, Trait.SQUARE, Trait.VECTOR, Trait.REAL})
        if declared.is_sequence and len(sizes) == 1 and (sizes[0] == last or not (last or is_of_arrays)):
            last, sizes = sizes[0], ()  # as in x = (x_1, …, x_n) in R^n, or a sequence of length n
        if law and law.name == "normal vector" and not sizes:
            sizes = (next((each for each in law.parameters[1].shape if each != UNSIZED), symbol(self.size)),)
        shape = self._term_shape(declared, sizes)
        first = 1 if declared.first is None else declared.first
        if declared.is_sequence:
            shape = (building.shifted(last, 1 - first) if last else symbol(ENDLESS + declared.name), *shape)
        if shape and Trait.WHOLE in traits:
            raise InputError(
                f"has whole numbers as the entries of {_shown(declared.name)}; only real ones are searched"
            )
        return Variable(
            declared.name,
            shape,
            declared.is_sequence,
            first,
            Trait.WHOLE in traits,
            Trait.SYMMETRIC in traits,
            law,
        )

    def _term_shape(self, declared: Declaration, sizes: Shape) -> Shape:
        """Return the shape of a variable, or of each term of a sequence. A size that is not given is any."""
        traits, size = declared.traits, symbol(self.size)
        if Trait.SQUARE in traits:
            shape = sizes * 2 if len(sizes) == 1 else sizes or (size, size)
        elif Trait.MATRIX in traits:
            shape = (
                sizes * 2 if len(sizes) == 1 else sizes or (size, symbol(unused_name(self.size, {self.size})))
            )
        else:  # "a probability vector (p_1, …, p_n)" lists its own entries
            lists_entries = declared.is_sequence and Trait.SIMPLEX in traits and Trait.PLURAL not in traits
            shape = sizes or ((size,) if Trait.VECTOR in traits and not lists_entries else ())
        if len(shape) > 2 or (Trait.SQUARE in traits and len(set(shape)) > 1):
            raise InputError(f"gives {_shown(declared.name)} sizes that its kind of matrix cannot have")
        return shape

    def _law(self, declared: Declaration) -> Law | None:
        by_words = next((name for name, each in LAWS.items() if each.trait in declared.traits), None)
        name, given = law_named(declared.law or ()) or (by_words, declared.law or [])
        shown = _shown(declared.name)
        if name is None:
            if declared.law or Trait.RANDOM in declared.traits:
                laws = ", ".join(each for each in LAWS if LAWS[each].spellings)
                raise InputError(
                    rf"gives {shown} no known law, as in $X \sim \mathcal{{N}}(0,1)$; those are {laws}"
                )
            return None
        parameters = tuple(map(self.read, split(_unbracketed(given), [","])[0])) if given else ()
        parameters = parameters or (LAWS[name].usual if Trait.STANDARD in declared.traits else ())
        if len(parameters) != len(wanted := LAWS[name].parameters):
            raise InputError(
                f"must give the {' and '.join(wanted) or 'name alone'} of the {name} law of {shown}"
            )
        if name == "normal" and (parameters[1].shape or declared.sizes or Trait.VECTOR in declared.traits):
            return Law(
                "normal vector",
                parameters
                if parameters[1].shape
                else (parameters[0], building.times(parameters[1], building.call("identity", UNSIZED))),
            )
        return Law(name, parameters)

    def _applied(self, name: str, label: Node, arguments: Mapping[str, Node]) -> Node:
        """Return a definition's body with these arguments. It is read once for each choice of their shapes."""
        holders = {each: symbol(f"{each} of {name}", value.shape) for each, value in arguments.items()}
        key = name, tuple(each.shape for each in holders.values())
        if key not in self._bodies:
            with self._working_on(name, holders):
                self._bodies[key] = self.read(self._definitions[name].body)
        body = substituted(self._bodies[key], {holders[each].value: arguments[each] for each in holders})
        return Node("named", (body, label), shape=body.shape)

    def _term(self, name: str, definition: Definition, position: Node) -> Node:
        """Return a term of a sequence that a formula or a recurrence defines."""
        assert definition.position
        (index,) = (each.text for each in definition.position if each.kind == TokenType.NAME)
        base, offset = building.without_offset(self.read(definition.position, [index]))
        if base != symbol(index):
            raise InputError(
                f"defines {_shown(name)} at {typed(definition.position)}; write that as t or t + 1"
            )
        firsts, label = self._first_terms(name), Node("entry", (Node("name", value=name), position), 1)
        if not any(each.text == name.partition("_")[0] for each in definition.body):
            term = self._applied(name, label, {index: building.shifted(position, -offset)}).args[0]
            for place, first in firsts.items():
                term = building.cases(
                    building.compared(position, "==", building.whole_number(place)), first, term
                )
            return Node("named", (term, label), shape=term.shape)
        if not firsts or len(firsts) != max(firsts) - min(firsts) + 1:
            raise InputError(f"does not give the first terms of {_shown(name)}; write as in “Let $x_1 = 1$.”")
        shape = next(iter(firsts.values())).shape
        earlier = {name: symbol(name, (UNKNOWN, *shape)), index: building.shifted(symbol(index), -offset)}
        with self._working_on(name, earlier):
            step = self.read(definition.body)
        sizes = {UNSIZED.value: step.shape[0]} if UNSIZED in shape and step.shape else {}
        step, *starts = (substituted(each, sizes) for each in (step, *firsts.values()))
        if any(each.shape != step.shape for each in starts):
            raise InputError(
                f"gives the terms of {_shown(name)} different shapes; give the first its size, as in $I_d$"
            )
        return Node("recurrence", (step, position, *starts), (name, index, min(firsts)), step.shape)

    def _first_terms(self, name: str) -> dict[int, Node]:
        stem, *marks = name.split("_")
        names = {
            k: Letter(stem, [Token(TokenType.NUMBER, str(k))], marks).name for k in range(MOST_FIRST_TERMS)
        }
        return {k: self.value(each) for k, each in names.items() if self.has(each)}

    @contextmanager
    def _working_on(self, name: str, bound: Mapping[str, Node]) -> Iterator[None]:
        if name in self._open or len(self._open) >= MOST_NESTED:
            raise InputError(
                f"defines {_shown(name)} in terms of itself, or through over {MOST_NESTED} others"
            )
        outer, self._bound = self._bound, bound
        self._open.append(name)
        yield
        self._open.pop()
        self._bound = outer


def _unbracketed(tokens: list[Token]) -> list[Token]:
    """Return them without any brackets that enclose them all."""
    is_enclosed = (
        tokens
        and tokens[0].text in ("(", "[", "{")
        and len(split(tokens[1:], [], until_closed=True)[0][0]) == len(tokens) - 2
    )
    return _unbracketed(tokens[1:-1]) if is_enclosed else tokens


def undeclared(name: str) -> InputError:
    shown = _shown(name)
    return InputError(
        f"has {shown}, which it never declares; say what that is, as in “Let {shown[:-1]} > 0$.”"
    )


def _shown(name: str) -> str:
    return f"${symbol_latex(name)}$"
