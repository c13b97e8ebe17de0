"""What the hypotheses declare and define, as far as their tokens show. No formula is read yet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rfbounds.errors import InputError
from verify.formulas.syntax.latex_cursor import Cursor, Letter, letter_of
from verify.formulas.syntax.latex_tokens import Token, TokenType, split, typed
from verify.lemmas.laws import is_law
from verify.lemmas.text.clauses import COUNTING_LETTERS, Clause, is_dots, letters_of
from verify.lemmas.text.spaces import Space, Tokens, space_of
from verify.lemmas.text.vocabulary import Role, Trait

ORDERS = ("≺", "≻", "⪯", "⪰")
OF_ANY_SEQUENCE = {Trait.SEQUENCE, Trait.REAL, Trait.PLURAL, Trait.FUNCTION}  # which a definition may go with


class Subject(NamedTuple):
    """What a side names: a symbol; the terms of a sequence from `first` to `last`; or its term at some `position`."""

    name: str
    is_sequence: bool = False
    first: int | None = None
    last: Tokens | None = None
    position: Tokens | None = None


@dataclass
class Declaration:
    name: str
    is_sequence: bool = False
    first: int | None = None
    last: Tokens | None = None
    traits: set[Trait] = field(default_factory=set)
    sizes: list[Tokens] = field(default_factory=list)
    law: Tokens | None = None


@dataclass
class Definition:
    """The `body` of a number, of a function with these `parameters`, or of a sequence's term at this `position`."""

    body: Tokens
    parameters: list[str] = field(default_factory=list)
    position: Tokens | None = None


def subjects_of(side: Sequence[Token]) -> list[Subject]:
    """Return what a side lists, such as `a, b`, `x_1, …, x_n` or `(x_t)_{t=1}^T`; nothing for any other formula."""
    parts, subjects = split(side, [","])[0], []
    while parts:
        if run := _run_with_dots(parts):
            subjects.append(run[0])
            parts = parts[run[1] :]
        elif subject := _one_subject(parts.pop(0)):
            subjects.append(subject)
        else:
            return []
    return subjects


def _run_with_dots(parts: list[Tokens]) -> tuple[Subject, int] | None:
    """Return the sequence that the first parts list, and how many they are."""
    count = next((k for k, each in enumerate(parts) if is_dots(each)), 0)
    letters = [each for each in map(letter_of, parts[:count]) if each and typed(each.subscript).isdecimal()]
    if not count or len(letters) < count or len({each.family for each in letters}) > 1:
        return None
    first, *others = (int(typed(each.subscript)) for each in letters)
    if others != list(range(first + 1, first + count)):
        return None
    last = letter_of(parts[count + 1]) if len(parts) > count + 1 else None
    if last and last.family == letters[0].family and last.subscript:
        return Subject(last.family, True, first, last.subscript), count + 2
    return Subject(letters[0].family, True, first), count + 1


def _one_subject(tokens: Tokens) -> Subject | None:
    if letter := letter_of(tokens):
        if is_position(letter):
            return Subject(letter.family, True, position=letter.subscript)
        return Subject(letter.name)
    if not tokens or tokens[0].text not in ("(", "⦃"):
        return None
    inside = split(tokens[1:], [], until_closed=True)[0][0]
    cursor = Cursor(tokens[len(inside) + 2 :])
    scripts, listed = cursor.scripts(), subjects_of(inside)
    if cursor.rest or len(listed) != 1 or not listed[0].is_sequence:
        return None
    if not listed[0].position:
        return listed[0] if not scripts else None
    (_, *ends), signs = split(scripts.get("_", ()), ["=", ">=", "∈"])
    last = scripts.get("^") if typed(scripts.get("^", ())) != r"\infty" else None
    if not signs or [each.text for each in ends[0]] == ["setN"]:
        return Subject(listed[0].name, True, 1 if signs else None, last)
    if [each.text for each in ends[0][::2]] == ["[", "]"]:
        return Subject(listed[0].name, True, 1, ends[0][1:2])
    return Subject(listed[0].name, True, int(typed(ends[0])), last) if typed(ends[0]).isdecimal() else None


def is_position(letter: Letter) -> bool:
    """Return whether its subscript picks a term, as in x_t and x_{t+1}, but not in x_0, x_{max} or sigma_x."""
    names = [each.text for each in letter.subscript if each.kind == TokenType.NAME]
    return len(names) == 1 and names[0] in COUNTING_LETTERS and len(names[0]) == 1


def monotone_run(clause: Clause) -> tuple[Subject, int, int] | None:
    """Return the sequence of `a_1 >= … >= a_n >= 0`, and the places of its first and last term among the sides."""
    for start in range(len(clause.sides)):
        if run := _run_with_dots(clause.sides[start:]):
            return run[0], start, start + run[1] - 1
    return None


def spaces_of(clause: Clause) -> list[Space]:
    """Return the sets that its formula and its words put its subjects in."""
    spaces = [
        space_of(each, may_be_size=True) for each in clause.descriptions if not _is_parameter(each, clause)
    ]
    if clause.signs[-1:] == ["∈"] or clause.is_counting:
        spaces.append(space_of(clause.sides[-1]))
    return spaces


def _is_parameter(description: Tokens, clause: Clause) -> bool:
    return is_law(description) or bool(clause.traits & {Trait.UNIFORM, Trait.BERNOULLI, Trait.EXPONENTIAL})


def declared_sides(clause: Clause) -> list[Tokens]:
    """Return those of its sides that may name its subjects."""
    ends_in_a_set = clause.signs[-1:] in (["∈"], ["∼"]) or clause.is_counting
    return clause.sides[:-1] if ends_in_a_set else clause.sides


class Declarations:
    """`variables` and `definitions` by name. `conditions` are the clauses that are no definitions."""

    def __init__(
        self, hypotheses: Sequence[Clause], formulas: Sequence[Tokens], indices: Mapping[Clause, set[str]]
    ) -> None:
        """`formulas` are all that the lemma has, and `indices` those for which a hypothesis is made."""
        self.variables: dict[str, Declaration] = {}
        self.definitions: dict[str, Definition] = {}
        self.conditions: list[Clause] = []
        equations = [each for each in hypotheses if _defined_by(each)]
        for clause in hypotheses:
            if clause not in equations:
                self._declare(clause, indices.get(clause, set()))
        by_terms = {
            each.family for clause in equations for each in letters_of(clause.sides[0]) if is_position(each)
        }
        self._unknown_sequences = {
            name for name, each in self.variables.items() if each.is_sequence
        } - by_terms
        for name in sorted(self._unknown_sequences):
            self._join_numbered_terms(self.variables[name], formulas)
        for clause in hypotheses:
            if clause not in equations or not self._define(clause):
                self.conditions.append(clause)
            elif clause.descriptions or clause.traits - OF_ANY_SEQUENCE:  # its words still say something
                self.conditions.append(replace(clause, tokens=clause.sides[0]))

    def _join_numbered_terms(self, sequence: Declaration, formulas: Sequence[Tokens]) -> None:
        """Make x_0 and x_2 terms of a sequence x_t, and no unknowns of their own."""
        texts = (" ".join(each.text for each in tokens if each.text not in "{}") for tokens in formulas)
        if sequence.first is None and any(f" {sequence.name} _ 0 " in f" {each} " for each in texts):
            sequence.first = 0
        for name, term in list(self.variables.items()):
            if (number := name.removeprefix(sequence.name)).isdecimal() and int(number) >= (
                sequence.first or 0
            ):
                sequence.sizes, sequence.law = sequence.sizes or term.sizes, sequence.law or term.law
                sequence.traits |= term.traits
                del self.variables[name]

    def _declare(self, clause: Clause, indices: set[str]) -> None:
        if Trait.FUNCTION in clause.traits:
            raise InputError(
                f"has the function {clause} with no formula; define it, as in “Let $f(x) = x^2$.”"
            )
        spaces = spaces_of(clause)
        traits = clause.traits.union(*(each.traits for each in spaces))
        if set(clause.signs) & set(ORDERS):
            traits |= {Trait.SQUARE, Trait.SYMMETRIC}
        laws = [each for each in clause.descriptions if _is_parameter(each, clause)]
        laws += clause.sides[-1:] if clause.signs == ["∼"] else []
        for subject in (each for each in self._subjects(clause) if each.name not in indices):
            known = self.variables.setdefault(subject.name, Declaration(subject.name))
            # In x_i > 0, after x was called a vector, the words and the set are about its entry.
            is_entry = (
                subject.position and not known.is_sequence and (known.sizes or Trait.VECTOR in known.traits)
            )
            if is_entry:
                continue
            known.is_sequence |= subject.is_sequence or Trait.SEQUENCE in traits
            known.first = subject.first if known.first is None else known.first
            known.last = known.last or subject.last
            known.traits |= traits
            known.sizes = known.sizes or next((each.sizes for each in spaces if each.sizes), [])
            known.law = known.law or next(iter(laws), None)

    def _subjects(self, clause: Clause) -> Iterator[Subject]:
        if run := monotone_run(clause):
            yield run[0]
            return
        if is_named_tuple(clause):
            yield subjects_of(clause.sides[1])[0]
            return
        sides = declared_sides(clause)
        for side in sides[:1] if clause.signs == ["="] else sides:
            is_size = [each.text for each in (*side[:1], *side[-1:])] == ["|", "|"] and side is sides[0]
            subjects = subjects_of(side[1:-1] if is_size else side)
            if clause.describes(side) or not (
                clause.traits and all(each.name in self.variables for each in subjects)
            ):
                yield from (each for each in subjects if not _is_e(each, side, clause))

    def _define(self, clause: Clause) -> bool:
        """Take an equation as a definition, unless its left side is a variable already."""
        defined = _defined_by(clause)
        assert defined
        letter, parameters = defined
        name = letter.family if is_position(letter) else letter.name
        declared = self.variables.get(letter.family if letter.subscript else name) or self.variables.get(name)
        is_open = (
            declared and declared.is_sequence and not declared.last and declared.traits <= OF_ANY_SEQUENCE
        )
        if declared and (not is_open or declared.name in self._unknown_sequences):
            if clause.signs == ["≔"] or parameters:
                raise InputError(f"declares {name} and also defines it in {clause}; keep one of them")
            return False
        if name in self.definitions:
            raise InputError(f"defines {name} twice, the second time in {clause}; keep one")
        if name in self.variables:
            del self.variables[name]
        self.definitions[name] = Definition(
            clause.sides[1], parameters, letter.subscript if is_position(letter) else None
        )
        return True


def is_named_tuple(clause: Clause) -> bool:
    """Return whether it starts as `x = (x_1, …, x_n)` does."""
    if clause.signs[:1] != ["="]:
        return False
    left, right = (subjects_of(each) for each in clause.sides[:2])
    return len(left) == len(right) == 1 and right[0].name == left[0].name and bool(right[0].last)


def _defined_by(clause: Clause) -> tuple[Letter, list[str]] | None:
    """Return the symbol on the left of an equation, and its parameters if it is a function."""
    if not clause.is_equation or clause.is_counting or is_named_tuple(clause):
        return None
    left = clause.sides[0]
    cut = next((k for k, each in enumerate(left) if each.text == "("), len(left))
    letter, parameters = letter_of(left[:cut]), letters_of(left[cut + 1 : -1])
    if not letter or (cut < len(left) and not parameters):
        return None
    is_about_all = clause.opener == Role.FOR and clause.traits
    return None if is_about_all else (letter, [each.name for each in parameters])


def _is_e(subject: Subject, side: Sequence[Token], clause: Clause) -> bool:
    """Return whether it is the number e or pi, as at the end of `x > e`, or the identity matrix."""
    is_alone = len(subjects_of(side)) == 1 and bool(clause.signs)
    is_subject = side is clause.sides[0] and len(clause.signs) == 1 and not letters_of(clause.sides[1])
    return is_alone and not is_subject and (subject.name in ("e", "pi") or side[0].text == "I")
