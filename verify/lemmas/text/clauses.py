"""Join a lemma's phrases and formulas into clauses: each one formula, with the words that open and describe it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, dropwhile

from rfbounds.errors import InputError
from verify.formulas.syntax.latex_cursor import Letter, letter_of
from verify.formulas.syntax.latex_tokens import Token, TokenType, split, typed
from verify.lemmas.laws import is_law
from verify.lemmas.text.phrases import RELATIONS, Item, Math, Phrase
from verify.lemmas.text.vocabulary import OPENERS, Role, Trait

COMMA = Token(TokenType.SIGN, ",", ",")
DOTS = "…"
COUNTING_LETTERS = "ijklmnstdKMNT"  # by convention
ADVICE = "open each hypothesis with “let”, “if” or “and”, and the claim with “then”"


@dataclass(eq=False)
class Clause:
    """A formula such as `a, b > 0`.

    opener: the last phrase in its sentence that opens a hypothesis or a claim. is_first: it is the first after that.
    after_comma: a comma with no "and" stands between that phrase and it. after_and: "and" stands just before it.
    lead: the first phrase in its sentence that opens anything.
    descriptions: the sets, sizes and laws that words give it, as in "vectors in R^d".
    is_inner: it is in a "for all" that stands within a hypothesis, as in "suppose that for all x".
    known: the symbols that earlier clauses have declared.
    """

    tokens: list[Token]
    sentence: int
    opener: Role | None
    is_first: bool = True
    after_comma: bool = False
    after_and: bool = False
    lead: Role | None = None
    traits: set[Trait] = field(default_factory=set)
    descriptions: list[list[Token]] = field(default_factory=list)
    is_inner: bool = False
    known: frozenset[str] = frozenset()
    place: int = 0  # among all the lemma's clauses

    @cached_property
    def sides(self) -> list[list[Token]]:
        return split(self.tokens, RELATIONS)[0]

    @cached_property
    def signs(self) -> list[str]:
        return split(self.tokens, RELATIONS)[1]

    @cached_property
    def letters(self) -> list[Letter]:
        """The symbols that stand alone, or in a list, as one of its sides."""
        return [each for side in self.sides for each in letters_of(side)]

    @property
    def is_equation(self) -> bool:
        return self.signs in (["="], ["≔"])

    @property
    def is_counting(self) -> bool:
        """Whether it is written as `t = 1, …, T` or `i = 1, 2, 3`."""
        return self.signs == ["="] and bool(split(self.sides[1], [","])[1])

    def describes(self, side: Sequence[Token]) -> bool:
        """Return whether its words are about this side. In "an integer n > x" they are not about a known x."""
        is_known = {each.name for each in letters_of(side)} <= self.known
        return not (is_known and letters_of(side) and {each.name for each in self.letters} - self.known)

    def __str__(self) -> str:
        return f"${typed(self.tokens)}$"


def letters_of(side: Sequence[Token]) -> list[Letter]:
    """Return the symbols of a list such as `a, b` or `x_1, …, x_n`; none if it holds anything else."""
    letters = [letter_of(each) for each in split(side, [","])[0] if not is_dots(each)]
    return [each for each in letters if each] if all(letters) else []


def is_dots(tokens: Sequence[Token]) -> bool:
    return [each.text for each in tokens] == [DOTS]


def clauses_of(items: Sequence[Item]) -> list[Clause]:
    clauses: list[Clause] = []
    sentence: list[Item] = []
    for item in [*items, Phrase(Role.STOP, ".")]:
        if _role(item) == Role.STOP:
            clauses += _Sentence(clauses[-1].sentence + 1 if clauses else 0).read(
                _with_lists_joined(sentence)
            )
            sentence = []
        else:
            sentence.append(item)
    known = accumulate(
        ({letter.name for letter in each.letters} for each in clauses),
        frozenset.union,
        initial=frozenset[str](),
    )
    return [
        replace(each, place=place, known=names)
        for place, (each, names) in enumerate(zip(clauses, known, strict=False))
    ]


class _Sentence:
    def __init__(self, number: int) -> None:
        self._number = number
        self._clauses: list[Clause] = []
        self._opener: Role | None = None
        self._lead: Role | None = None
        self._group: list[Clause] = []  # since the last opener, or the last words that described them
        self._is_first, self._after_comma = True, False
        self._words: list[Item] = []  # since the last formula or opener
        self._last_prefix: list[Item] = []
        self._is_inner = False
        self._has_subject = False  # it starts as "every x > 0" does, and "satisfies" opens its claim

    def read(self, items: list[Item]) -> list[Clause]:
        for i, item in enumerate(items):
            role = self._role_here(item)
            if isinstance(item, Math) and not self._is_description(item, items[i + 1 :]):
                self._add(item)
            elif role in (*OPENERS, Role.THEN, Role.WE_HAVE, Role.PROBABILITY):
                self._open(role)
            else:
                self._words.append(item)
        self._describe_earlier(self._words)
        return self._clauses

    def _role_here(self, item: Item) -> Role | None:
        text = item.text.lower() if isinstance(item, Phrase) else ""
        if text in ("every", "any", "each", "all") and self._is_first and self._opener in (None, Role.THEN):
            self._has_subject = True
            return Role.FOR
        return Role.WE_HAVE if self._has_subject and text in ("satisfy", "satisfies") else _role(item)

    def _open(self, role: Role | None) -> None:
        self._describe_earlier(self._words)
        if role == self._opener == Role.THEN and not self._is_first:
            raise unclear(self._clauses[-1])
        self._is_inner = role == Role.FOR and self._is_first and self._opener in (Role.IF, Role.WITH)
        is_inside_hypothesis = (
            role == Role.WE_HAVE and self._is_first and self._opener in (Role.IF, Role.THEN)
        )
        self._lead = self._lead if self._lead or self._clauses else role
        self._opener = self._opener if is_inside_hypothesis else role
        self._group, self._words, self._last_prefix = [], [], []
        self._is_first, self._after_comma = True, False

    def _is_description(self, math: Math, following: list[Item]) -> bool:
        """Return whether a formula is a set after "in", a size before a noun, or a law."""
        if split(math.tokens, RELATIONS)[1]:
            return False
        before = next((each for each in reversed(self._words) if _role(each) != Role.FILLER), None)
        after = _traits(following[:1])
        has_times = any(token.source.strip().endswith((r"\times", "×")) for token in math.tokens)
        is_size = Trait.DIMENSIONAL in after or (has_times and bool(after))
        return _role(before) == Role.IN or is_size or is_law(math.tokens)

    def _add(self, math: Math) -> None:
        """Add its clauses. Words after the last comma or "and" describe them, and those before it earlier ones."""
        roles = list(map(_role, self._words))
        cut = max((i + 1 for i, role in enumerate(roles) if role in (Role.AND, Role.COMMA)), default=0)
        if not self._group and Role.BE not in roles:
            cut = 0
        self._describe_earlier(self._words[:cut])
        prefix, joiner = self._words[cut:], roles[cut - 1] if cut else Role.COMMA
        if Role.BE in roles[cut:] and self._group:  # as in "let $d$ be $d = a + b$"
            raise InputError(
                f"has “is” or “be” before ${typed(math.tokens)}$; write one equation, as in $d = a + b$"
            )
        if self._opener == Role.PROBABILITY and not self._is_first:
            self._opener, self._is_first = Role.WE_HAVE, True
        self._after_comma = not self._is_first and (self._after_comma or joiner == Role.COMMA)
        for tokens in _formulas_in(math.tokens):
            clause = Clause(
                tokens,
                self._number,
                self._opener,
                self._is_first,
                self._after_comma,
                joiner == Role.AND,
                self._lead,
                is_inner=self._is_inner,
            )
            if _describes(prefix):
                self._last_prefix, self._group = prefix, []
            elif not (self._group and _goes_on(_traits(self._last_prefix), self._group[-1], clause)):
                self._last_prefix = []
            _describe(clause, self._last_prefix)
            self._clauses.append(clause)
            self._group.append(clause)
            self._is_first, prefix = False, []
        self._words = []

    def _describe_earlier(self, words: list[Item]) -> None:
        """Give the words to the last clause, and to those before it that a plural or a bare symbol calls for."""
        if not _describes(words):
            return
        if not self._clauses:
            named = " ".join(each.text for each in words if isinstance(each, Phrase))
            raise InputError(f"has “{named}” with no symbol; name it, as in “a positive number $x$”")
        *earlier, last = self._group or self._clauses[-1:]
        texts = {each.text for each in words if isinstance(each, Phrase)}
        is_plural = Trait.PLURAL in _traits(words) or "are" in texts
        is_singular = not is_plural and not texts.isdisjoint(("a", "an", "is"))
        if Trait.REAL in _traits(words) and Trait.WHOLE in last.traits:  # as in "integers n and x real"
            raise InputError(f"calls {last} both whole and real; put each word before its own symbol")
        needs_more = is_plural and len(last.letters) == 1 and not last.letters[0].subscript
        _describe(last, words)
        for clause in reversed(earlier):
            is_alike = not is_singular and _form(clause) == _form(last)
            if clause.traits or clause.descriptions or (clause.signs and not (needs_more or is_alike)):
                break
            _describe(clause, words)
        self._group = []


def unclear(clause: Clause) -> InputError:
    return InputError(f"does not say whether {clause} is assumed or claimed; {ADVICE}")


def _form(clause: Clause) -> list[str]:
    """Return what it says apart from its letters, which is the same for `A in R^{m x m}` and `B in R^{n x n}`."""
    return [token.text for token in clause.tokens if token.kind != TokenType.NAME]


def _describes(words: Sequence[Item]) -> bool:
    return any(isinstance(each, Math) or not isinstance(each.meaning, Role) for each in words)


def _describe(clause: Clause, words: Sequence[Item]) -> None:
    clause.traits |= _traits(words)
    clause.descriptions += [each.tokens for each in words if isinstance(each, Math)]


def _goes_on(traits: set[Trait], before: Clause, clause: Clause) -> bool:
    """Return whether a plural such as "integers" covers the next clause too, as it does m but not x after n."""
    if Trait.PLURAL not in traits or not clause.letters or not before.letters:
        return False
    if not clause.signs:
        return True
    if not all(map(_is_plain, clause.sides)) or clause.signs == ["∈"] or Trait.WHOLE not in traits:
        return False
    first, second = (each.letters[0].stem for each in (before, clause))
    may_be_whole = len(second) == 1 and second < "x"
    if may_be_whole and first in COUNTING_LETTERS and second not in COUNTING_LETTERS:
        raise InputError(f"does not say whether {clause} is whole; write “an integer” or “a real” before it")
    return may_be_whole


def _is_plain(side: Sequence[Token]) -> bool:
    return bool(letters_of(side)) or all(token.kind != TokenType.NAME for token in side)


def _with_lists_joined(items: list[Item]) -> list[Item]:
    """Read `$a$, $b > 0$` and `$a$ and $b > 0$` as `$a, b > 0$`, unless words have said what a is."""
    joined: list[Item] = []
    for item in items:
        earlier = list(dropwhile(lambda each: _role(each) in (Role.COMMA, Role.AND), reversed(joined)))
        before = earlier[0] if 0 < len(earlier) < len(joined) else None
        is_set = _role(next(iter(earlier[1:]), None)) == Role.IN
        is_described = bool(_traits(earlier[1:2]))
        if isinstance(item, Math) and isinstance(before, Math) and not is_set:
            is_list = _is_list(before.tokens) and (
                _is_list(item.tokens) or (is_range(item.tokens) and not is_described)
            )
            if is_list:
                joined[len(earlier) - 1 :] = [Math([*before.tokens, COMMA, *item.tokens])]
                continue
        joined.append(item)
    return joined


def _is_list(tokens: Sequence[Token]) -> bool:
    return bool(letters_of(tokens)) or is_dots(tokens)


def is_range(tokens: Sequence[Token]) -> bool:
    """Return whether it puts some symbols in a set, or compares them with a plain number."""
    (first, *others), signs = split(tokens, RELATIONS)
    has_no_names = all(token.kind != TokenType.NAME for side in others for token in side)
    return (
        bool(signs and letters_of(first)) and signs[0] not in ("=", "≔") and (signs[0] == "∈" or has_no_names)
    )


def _formulas_in(tokens: list[Token]) -> Iterator[list[Token]]:
    """Split `a > 0, b > 0` at its comma, but not `a, b > 0`, `0 < a, b < 1` or `t = 1, …, T`."""
    current: list[list[Token]] = []
    waiting: list[list[Token]] = []  # parts with no relation, whose formula is not known yet
    for part in split(tokens, [","])[0]:
        waiting.append(part)
        if not split(part, RELATIONS)[1]:
            continue
        if current and not _share_ends(_listed(current), _listed(waiting)):
            is_counting = (
                split(_listed(current), RELATIONS)[1] == ["="] and current[-1][-1].kind == TokenType.NUMBER
            )
            count = next((k + 2 for k, each in enumerate(waiting[:-2]) if is_dots(each) and is_counting), 0)
            yield _listed(current + waiting[:count])
            current, waiting = [], waiting[count:]
        current, waiting = current + waiting, []
    yield _listed(current + waiting)


def _listed(parts: Sequence[list[Token]]) -> list[Token]:
    return [token for part in parts for token in (COMMA, *part)][1:]


def _share_ends(first: list[Token], second: list[Token]) -> bool:
    """Return whether they are the halves of `0 < a, b < 1`."""
    (sides, signs), (others, further) = split(first, RELATIONS), split(second, RELATIONS)
    are_alike = {*signs, *further} <= {"<", "<="} or {*signs, *further} <= {">", ">="}
    is_open = len(signs) == len(further) == 1 and not letters_of(sides[0])
    return are_alike and is_open and bool(letters_of(sides[1]) and letters_of(others[0]))


def _role(item: Item | None) -> Role | None:
    return item.meaning if isinstance(item, Phrase) and isinstance(item.meaning, Role) else None


def _traits(items: Sequence[Item]) -> set[Trait]:
    meanings = (each.meaning for each in items if isinstance(each, Phrase))
    return {trait for meaning in meanings if not isinstance(meaning, Role) for trait in meaning}
