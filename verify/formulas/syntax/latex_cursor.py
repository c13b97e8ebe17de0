"""Step through the tokens of some LaTeX: by one, by a group in braces, or by a letter with all its marks."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from rfbounds.errors import InputError
from verify.formulas.names import symbol_name
from verify.formulas.syntax.latex_tokens import Token, TokenType, split, typed

END = Token(TokenType.SIGN, "the end")
BRACKETS = {"(": ")", "[": "]", "{": "}", "⦃": "⦄"}
ACCENTS = {
    "hat": "hat",
    "widehat": "hat",
    "bar": "bar",
    "overline": "bar",
    "tilde": "tilde",
    "widetilde": "tilde",
}
SHOWN = {"⦃": r"\{", "⦄": r"\}", "‖": r"\|"}


class Letter(NamedTuple):
    """A symbol as it is written. Its `marks` are accents, primes and stars."""

    stem: str
    subscript: list[Token]
    marks: list[str]

    @property
    def name(self) -> str:
        """Its name if the subscript is a part of that, as in x_0."""
        subscript = "".join(token.text for token in self.subscript if token.text not in "{}")
        return symbol_name("_".join(filter(None, (self.stem, subscript.replace("*", "star"), *self.marks))))

    @property
    def family(self) -> str:
        """The name of the sequence, if the subscript picks an entry."""
        return self._replace(subscript=[]).name


def letter_of(tokens: Sequence[Token]) -> Letter | None:
    """Return the one symbol that these tokens spell, if they do."""
    if not tokens or not (tokens[0].kind == TokenType.NAME or tokens[0].text in ACCENTS):
        return None
    cursor = Cursor(tokens)
    letter = cursor.letter()
    return None if cursor.rest else letter


class Cursor:
    def __init__(self, tokens: Sequence[Token], to_get_around: str = "write it in another way") -> None:
        self._tokens, self._to_get_around = list(tokens)[::-1], to_get_around

    @property
    def rest(self) -> list[Token]:
        return self._tokens[::-1]

    def scripts(self) -> dict[str, list[Token]]:
        """Read a subscript and a superscript, in either order, by their signs."""
        found = {}
        while self._next.text in ("_", "^") and self._next.text not in found:
            sign = self._take().text
            found[sign] = self._group()
        return found

    def letter(self) -> Letter:
        """Read a symbol. A power that stands between its parts is left to come next."""
        marks = [ACCENTS[self._take().text]] if self._next.text in ACCENTS else []
        stem_tokens = self._group()
        subscript: list[Token] = []
        raised: list[Token] = []
        if any(token.kind == TokenType.SIGN for token in stem_tokens) or not stem_tokens:
            raise InputError(f"has an accent on {typed(stem_tokens) or 'nothing'}; put it on one letter")
        while self._next.text in ("_", "^", "'"):
            sign = self._take()
            if sign.text == "_" and not subscript:
                subscript = self._group()
            elif sign.text == "'" or self._group_is("'"):
                marks.append("prime")
            elif sign.text == "^" and self._group_is("*"):
                marks.append("star")
            elif raised or sign.text == "_":
                raise InputError(
                    f"has two {'powers' if raised else 'subscripts'} on one symbol; add brackets"
                )
            else:
                raised = [sign, *self._braced()]
        self._tokens += raised[::-1]
        return Letter("".join(token.text for token in stem_tokens), subscript, marks)

    def _peek_enclosed(self) -> list[Token]:
        """Return the tokens inside the brackets that come next."""
        return split(self._tokens[-2::-1], [], until_closed=True)[0][0]

    def _enclosed(self) -> list[Token]:
        if (closer := BRACKETS.get(self._next.text)) is None:
            self._refuse()
        inside = self._peek_enclosed()
        del self._tokens[-1 - len(inside) :]
        self._expect(closer)
        return inside

    def _peek_group(self) -> list[Token]:
        return (self._peek_enclosed() if self._next.text == "{" else []) or [self._next]

    def _group(self) -> list[Token]:
        """Take one token, or all of those in braces, as they stand."""
        return self._enclosed() if self._next.text == "{" else [self._take()]

    def _braced(self) -> list[Token]:
        """Take the tokens of one argument, with any braces and a leading minus."""
        if self._next.text in BRACKETS:
            opener = self._next
            return [opener, *self._enclosed(), Token(TokenType.SIGN, BRACKETS[opener.text])]
        return [self._take(), *self._group()] if self._next.text == "-" else [self._take()]

    def _group_is(self, text: str) -> bool:
        """Take the next group if it is just this token."""
        is_so = [token.text for token in self._peek_group()] == [text]
        return is_so and bool(self._group())

    @property
    def _next(self) -> Token:
        return self._tokens[-1] if self._tokens else END

    def _ahead(self, count: int) -> str:
        return self._tokens[-1 - count].text if len(self._tokens) > count else ""

    def _take(self) -> Token:
        if not self._tokens:
            self._refuse()
        return self._tokens.pop()

    def _skip(self, *texts: str) -> bool:
        """Take the next token if it is one of these."""
        return self._next.text in texts and bool(self._take())

    def _expect(self, text: str) -> None:
        if not self._skip(text):
            self._refuse()

    def _refuse(self) -> NoReturn:
        token = self._next
        if token.kind == TokenType.COMMAND:
            shown = token.source.strip() or f"\\{token.text}"
            raise InputError(f"has {shown}, which cannot be read; {self._to_get_around}")
        raise InputError(
            f"cannot be read at {token.source.strip() or SHOWN.get(token.text, token.text)}; check the brackets"
        )
