"""A formula in LaTeX, cut into names, numbers, signs and commands. What only sets sizes and spaces is dropped."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream, LatexWalkerError

from rfbounds.errors import InputError
from verify.formulas.names import GREEK, symbol_name

FUNCTIONS = (
    *("log", "ln", "exp", "min", "max", "sqrt", "Tr", "tr", "det", "diag", "sign", "sgn"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan"),
)
LETTERS = {*GREEK.values(), "chi", "iota", "upsilon", "ell"}
OPENERS, CLOSERS = (
    ("(", "[", "{", "⦃", "⟨", "⌊", "⌈", "cases"),
    (")", "]", "}", "⦄", "⟩", "⌋", "⌉", "endcases"),
)
LONGEST_PRODUCT = 40  # letters
LONGEST_NUMBER = 60  # digits
_UPRIGHT = ("mathrm", "text", "textrm", "textnormal", "textit", "mathit", "mathsf", "operatorname", "mbox")
_STYLED = ("mathcal", "mathbf", "mathbb", "mathbbm", "mathds", "mathscr", "boldsymbol", "bm")
_OPERATORS = {  # letters that their font makes a command
    **dict.fromkeys((("mathbb", "E"), ("mathbf", "E")), "mean"),
    ("mathbb", "P"): "Pr",
    **{("mathbb", letter): f"set{letter}" for letter in "RNZ"},
    **{(font, "1"): "indicator" for font in ("mathbb", "mathbf", "mathbbm", "mathds")},
    ("mathbb", "I"): "indicator",
}
_SPACES = {",", ";", ":", " ", "\n", "quad", "qquad", "enspace", "thinspace"}
_SILENT = re.compile(r"left|right|middle|[bB]igg?[lrm]?|!|(display|text)style|(no)?limits|rm|bf")
_SIGNS = {
    **dict.fromkeys(("cdot", "times", "ast", "star", "·", "⋅", "×"), "*"),
    **dict.fromkeys(("le", "leq", "leqslant", "leqq", "≤"), "<="),
    **dict.fromkeys(("ge", "geq", "geqslant", "geqq", "≥"), ">="),
    **dict.fromkeys(("ne", "neq", "≠"), "!="),
    **dict.fromkeys(("vert", "lvert", "rvert", "mid"), "|"),
    **dict.fromkeys(("Vert", "lVert", "rVert", "‖"), "‖"),
    **dict.fromkeys(("dots", "ldots", "cdots", "dotsc", "dotsb", "dotsm"), "…"),
    **dict.fromkeys(("coloneqq", "triangleq", "doteq"), "≔"),
    **dict.fromkeys(("top", "intercal"), "⊤"),
    **{"lt": "<", "gt": ">", "vee": "∨", "wedge": "∧", "infty": "∞", "in": "∈", "sim": "∼"},
    **{"preceq": "⪯", "preccurlyeq": "⪯", "succeq": "⪰", "succcurlyeq": "⪰", "prec": "≺", "succ": "≻"},
    **{"lesssim": "≲", "gtrsim": "≳", "asymp": "≍", "langle": "⟨", "rangle": "⟩"},
    **{"lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉", "lbrace": "⦃", "rbrace": "⦄"},
    **{"lor": "or", "land": "and", "prime": "'", "′": "'", "−": "-", "–": "-"},
}
_ESCAPED = {
    "{": "⦃",
    "}": "⦄",
    "|": "‖",
    "\\": "⏎",
}  # \{ and \} are printed brackets, where { and } only group
_SPELLINGS = {
    "[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+": r"^{\g<0>}",
    "[₀-₉]+": r"_{\g<0>}",
    r"(?<![\w\\])log(2|10)(?=\()": r"\\log_{\1}",
    r"\\begin\s*\{d?cases\}": r"\\cases ",
    r"\\end\s*\{d?cases\}": r"\\endcases ",
    r"\\operatorname\*": r"\\operatorname",
    r"\{\s*\\rm\s+([A-Za-z]+)\s*\}": r"{\\mathrm{\1}}",
    r"\\(left|right)\s*\.": "",
    r"\.\.\.|…|⋯": r"\\dots ",
    **{letter: rf"\\mathbb{{{unicodedata.normalize('NFKC', letter)}}}" for letter in "ℝℕℤ𝔼ℙ"},
    **{"∑": r"\\sum ", "∏": r"\\prod ", "√": r"\\sqrt ", "<=": "≤", ">=": "≥", r":\s*=": "≔", r"\|\|": "‖"},
}
_THOUSANDS = r"(?<![\d^_.])\d{1,3}(?:(?:\\,|\{,\})\d{3}(?!\d))+"  # but T^2\,128 is a product


class TokenType(Enum):
    NAME = auto()
    NUMBER = auto()
    SIGN = auto()
    COMMAND = auto()


class Token(NamedTuple):
    kind: TokenType
    text: str
    source: str = ""  # as it was typed, with the sizes and spaces before it
    follows_space: bool = False  # one that is printed, such as \,
    font: str = ""


def tokens_of(text: str, words: frozenset[str]) -> list[Token]:
    """Return the tokens. A run of letters is one of the known `words`, or else a product of them."""
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    text = re.sub(
        _THOUSANDS, lambda digits: re.sub(r"\D", "", digits[0]), unicodedata.normalize("NFKC", text)
    )
    tokens, follows_space, start = [], False, 0
    for token, end in _raw(text, words):
        if token:
            tokens.append(token._replace(source=text[start:end], follows_space=follows_space))
            start = end
        follows_space = not token
    return tokens


def check_fonts(tokens: Sequence[Token]) -> None:
    """Refuse a letter in two fonts. That of a bold vector's entries may be plain."""
    fonts: dict[str, set[str]] = {}
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        is_entry = not token.font and after and after.text == "_"
        if token.kind == TokenType.NAME and token.font not in _UPRIGHT:
            fonts.setdefault(token.text, set()).add("entry" if is_entry else token.font)
    for letter, used in fonts.items():
        if len({"" if each == "entry" else each for each in used}) > 1 and not _is_bold_with_entries(used):
            raise InputError(
                f"has {letter} in two fonts, which would be one symbol; give one of them another name"
            )


def _is_bold_with_entries(fonts: set[str]) -> bool:
    return len(fonts) == 2 and "entry" in fonts and not fonts.isdisjoint(("mathbf", "boldsymbol", "bm"))


def typed(tokens: Sequence[Token]) -> str:
    return " ".join("".join(token.source for token in tokens).split())


def split(
    tokens: Sequence[Token], signs: Sequence[str], *, until_closed: bool = False
) -> tuple[list[list[Token]], list[str]]:
    """Return the parts between those of these signs that stand outside all brackets, and the signs.

    With `until_closed` the tokens begin inside a bracket, and end where that closes.
    """
    parts: list[list[Token]] = [[]]
    found, depth = [], 0
    for token in tokens:
        is_mark = token.kind != TokenType.NAME
        depth += is_mark and (token.text in OPENERS) - (token.text in CLOSERS)
        if depth < 0 and until_closed:
            break
        if not depth and is_mark and token.text in signs:
            parts.append([])
            found.append(token.text)
        else:
            parts[-1].append(token)
    return parts, found


def _raw(text: str, words: frozenset[str]) -> Iterator[tuple[Token | None, int]]:
    """Yield each token with where it ends, and None for a printed space."""
    walker, position = LatexWalker(text, tolerant_parsing=False), 0
    while True:
        try:
            token = walker.get_token(position, environments=False)
        except LatexWalkerEndOfStream:
            return
        except (LatexWalkerError, IndexError):
            raise InputError("ends in the middle of a command") from None
        position, rest = token.pos + token.len, text[token.pos :]
        if token.tok == "macro" and token.arg in (*_UPRIGHT, *_STYLED):
            word = re.match(r"\{\s*(\\?(?:\w|\\_| (?=\w))+)[\s.,]*\}|(\\[a-zA-Z]+|\w)", text[position:])
            if not word:
                raise InputError(f"needs a plain name after \\{token.arg}")
            position += word.end()
            yield _word((word[1] or word[2]).replace("\\_", "_"), token.arg), position
        elif token.tok == "macro":
            yield from ((each, position) for each in _command(token.arg))
        elif number := re.match(r"(\d+(\.\d+)?|\.\d+)(e[-+]?\d)?", rest, re.ASCII):
            if number[3] or re.match(r"0\d", number[0]) or number.end() > LONGEST_NUMBER:
                raise InputError(
                    f"has the number {number[0]}, which has two readings; write numbers as in 10000 or 10^{{-3}}"
                )
            position = token.pos + number.end()
            yield Token(TokenType.NUMBER, number[0]), position
        elif letters := re.match("[a-zA-Z]+", rest):
            identifier = re.match(r"\w+(\.\w+)?", rest)
            assert identifier
            position = token.pos
            is_whole = identifier[0] != letters[0] and identifier[0] in words
            for name in [identifier[0]] if is_whole else _split(letters[0], words):
                yield _word(name), (position := position + len(name))
        elif token.tok == "comment":
            raise InputError("has a %, which starts a comment in LaTeX; take it out")
        elif not token.tok.startswith("mathmode") and not rest[0].isspace():
            position, sign = token.pos + 1, rest[0]
            if sign.isalpha():
                yield Token(TokenType.NAME, symbol_name(sign)), position
            else:
                yield None if sign == "~" else Token(TokenType.SIGN, _SIGNS.get(sign, sign)), position


def _command(name: str) -> Iterator[Token | None]:
    if name in _SPACES:
        yield None
    elif sign := _ESCAPED.get(name) or _SIGNS.get(name):
        yield Token(TokenType.SIGN, sign)
    elif name.removeprefix("var").lower() in LETTERS:
        yield Token(TokenType.NAME, name)
    elif not _SILENT.fullmatch(name):
        yield Token(TokenType.COMMAND, name)


def _word(word: str, font: str = "") -> Token:
    if word.startswith("\\"):
        return (next(_command(word[1:]), None) or Token(TokenType.COMMAND, word[1:]))._replace(font=font)
    if (font, word) in _OPERATORS:
        return Token(TokenType.COMMAND, _OPERATORS[font, word])
    if word.isdecimal():
        if word != "0" and font in _STYLED:
            raise InputError(f"has {word} in a special font, which is not known; write it out")
        return Token(TokenType.NUMBER, word)
    if font and word in ("and", "or"):
        return Token(TokenType.SIGN, word)
    is_command = word in FUNCTIONS or (font and word in ("Var", "Pr"))
    return Token(TokenType.COMMAND if is_command else TokenType.NAME, word.replace(" ", "_"), font=font)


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
