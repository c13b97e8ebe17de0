"""A formula in LaTeX, cut into names, numbers, signs and commands. What only sets sizes and spaces is dropped."""

import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream, LatexWalkerError

from rfbounds.errors import InputError
from verify.formulas.names import GREEK, symbol_name

FUNCTIONS = ("log", "ln", "exp", "sin", "cos", "min", "max", "sqrt", "Tr", "tr")
LETTERS = {*GREEK.values(), "chi", "iota", "upsilon", "ell"}
LONGEST_PRODUCT = 40  # letters
_FONTS = {
    "mathrm",
    "text",
    "textrm",
    "textit",
    "mathit",
    "mathsf",
    "operatorname",
    "mathcal",
    "mathbf",
    "mathbb",
}
_SPACES = {",", ";", ":", " ", "quad", "qquad", "enspace", "thinspace"}
_SILENT = re.compile(
    r"left|right|middle|[bB]igg?[lrm]?|!|(display|text)style|(no)?limits|rm|bf|boldsymbol|bm"
)
_SIGNS = {
    **dict.fromkeys(("cdot", "times", "ast", "star", "·", "⋅", "×"), "*"),
    **dict.fromkeys(("le", "leq", "leqslant", "≤"), "<="),
    **dict.fromkeys(("ge", "geq", "geqslant", "≥"), ">="),
    **dict.fromkeys(("vee", "∨"), "∨"),
    **dict.fromkeys(("wedge", "∧"), "∧"),
    **dict.fromkeys(("vert", "lvert", "rvert"), "|"),
    **dict.fromkeys(("Vert", "lVert", "rVert", "‖"), "‖"),
    **{"lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉", "lbrace": "⦃", "rbrace": "⦄"},
    **{"lor": "or", "land": "and", "prime": "'", "′": "'", "−": "-", "–": "-"},
}
_ESCAPED = {"{": "⦃", "}": "⦄", "|": "‖"}  # \{ and \} are printed brackets, where { and } only group


class TokenType(Enum):
    NAME = auto()
    NUMBER = auto()
    SIGN = auto()
    COMMAND = auto()


class Token(NamedTuple):
    kind: TokenType
    text: str
    follows_space: bool = False  # one that is printed, such as \,


def tokens_of(text: str, known: Collection[str]) -> list[Token]:
    """Return the tokens. A run of letters is one of the `known` symbols, or else a product of them."""
    for letter in re.findall(r"\\math(?:cal|bb|bf)\s*\{?([A-Za-z])\b", text):
        if re.search(rf"(?<![A-Za-z\\]){letter}(?![A-Za-z])", re.sub(r"\\math\w\w+\s*\{?\w+", "", text)):
            raise InputError(
                f"has {letter} in two fonts, which would be one symbol; give one of them another name"
            )
    tokens, follows_space = [], False
    for token in _raw(text, frozenset(known)):
        if token:
            tokens.append(token._replace(follows_space=follows_space))
        follows_space = not token
    return tokens


def _raw(text: str, known: frozenset[str]) -> Iterator[Token | None]:
    """Yield None for a printed space."""
    walker, position = LatexWalker(text, tolerant_parsing=False), 0
    while True:
        try:
            token = walker.get_token(position, environments=False)
        except LatexWalkerEndOfStream:
            return
        except (LatexWalkerError, IndexError):
            raise InputError("ends in the middle of a command") from None
        position, rest = token.pos + token.len, text[token.pos :]
        if token.tok == "macro" and token.arg in _FONTS:
            if not (word := re.match(r"\{\s*((?:\w|\\_| (?=\w))+)\s*\}|([a-zA-Z])", text[position:])):
                raise InputError(f"needs a plain name after \\{token.arg}")
            position += word.end()
            yield _word((word[1] or word[2]).replace("\\_", "_"), is_upright=True, font=token.arg)
        elif token.tok == "macro":
            yield from _command(token.arg)
        elif number := re.match(r"(\d+(\.\d+)?|\.\d+)(e[-+]?\d)?", rest):
            if number[3] or re.match(r"0\d", number[0]):
                raise InputError(
                    f"has the number {number[0]}, which has two readings; write numbers as in 10000 or 10^{{-3}}"
                )
            position = token.pos + number.end()
            yield Token(TokenType.NUMBER, number[0])
        elif letters := re.match("[a-zA-Z]+", rest):
            identifier = re.match(r"\w+(\.\w+)?", rest)
            assert identifier
            is_whole = identifier[0] != letters[0] and identifier[0] in known
            position = token.pos + (identifier if is_whole else letters).end()
            yield from map(_word, [identifier[0]] if is_whole else _split(letters[0], known))
        elif token.tok == "comment":
            raise InputError("has a %, which starts a comment in LaTeX; take it out")
        elif not token.tok.startswith("mathmode"):
            position, sign = token.pos + 1, rest[0]
            if sign.isalpha():
                yield Token(TokenType.NAME, symbol_name(sign))
            else:
                yield None if sign == "~" else Token(TokenType.SIGN, _SIGNS.get(sign, sign))


def _command(name: str) -> Iterator[Token | None]:
    letter = name.removeprefix("var")
    if name in _SPACES:
        yield None
    elif sign := _ESCAPED.get(name) or _SIGNS.get(name):
        yield Token(TokenType.SIGN, sign)
    elif letter.lower() in LETTERS:
        yield Token(TokenType.NAME, letter)
    elif not _SILENT.fullmatch(name):
        yield Token(TokenType.COMMAND, name)


def _word(word: str, is_upright: bool = False, font: str = "") -> Token:
    if word == "E" and font in ("mathbb", "mathbf"):
        return Token(TokenType.COMMAND, "mean")
    if is_upright and word in ("and", "or"):
        return Token(TokenType.SIGN, word)
    return Token(TokenType.COMMAND if word in FUNCTIONS else TokenType.NAME, word.replace(" ", "_"))


def _split(letters: str, known: frozenset[str]) -> tuple[str, ...]:
    """Return the symbols that these letters spell. If they spell none, they are one name that is not known yet."""
    if letters in FUNCTIONS or letters in LETTERS or len(letters) > LONGEST_PRODUCT:
        return (letters,)
    if not known:
        return tuple(letters)
    stems = {re.split(r"[\W_\d]", name)[0] for name in known} | {"e", "log"}

    @cache
    def readings(rest: str) -> list[tuple[str, ...]]:
        if not rest:
            return [()]
        starts = (rest[:count] for count in range(len(rest), 0, -1) if rest[:count] in stems)
        return [(start, *others) for start in starts for others in readings(rest[len(start) :])][:2]

    first, *others = readings(letters) or [(letters,)]
    if others:
        raise InputError(
            f"could be read in two ways, with {letters} as {' * '.join(first)} or as {' * '.join(others[0])}; "
            r"put a name in \mathrm{…}, and a space in a product"
        )
    return first
