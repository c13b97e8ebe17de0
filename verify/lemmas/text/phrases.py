"""Cut a lemma's text into known phrases and formulas. What only lays it out on the page is dropped."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from rfbounds.errors import InputError
from verify.formulas.syntax.latex_tokens import Token, split, tokens_of
from verify.lemmas.text.macros import USUAL, Macro, argument_at, definitions_in, expanded, without_comments
from verify.lemmas.text.vocabulary import HINTS, LONGEST_PHRASE, PHRASES, USUAL_HINT, Meaning

MAX_LENGTH = 4000
RELATIONS = ("=", "<", ">", "<=", ">=", "!=", "≺", "≻", "⪯", "⪰", "≲", "≳", "≍", "≔", "∈", "∼")

_DISPLAYS = r"(?:equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math)\*?"
_MATH = re.compile(
    rf"\\begin\{{(?P<display>{_DISPLAYS})\}}(?:\{{\d\}})?(?P<a>.*?)\\end\{{(?P=display)\}}"
    r"|\$\$(?P<b>.*?)\$\$|\$(?P<c>.*?)\$|\\\[(?P<d>.*?)\\\]|\\\((?P<e>.*?)\\\)",
    re.DOTALL,
)
_ENVIRONMENT = re.compile(
    rf"\s*\\begin\{{(?!{_DISPLAYS})(\w+\*?)\}}\s*(?:\[.*?\])?(?P<body>.*)\\end\{{\1\}}\s*", re.DOTALL
)
_HEADING = r"^\W*(?:\\textbf\{)?(?:Lemma|Proposition|Theorem|Corollary|Claim|Fact)\s*[\w.]*\s*(?:\([^()$]*\))?[.:}*\s]+"
_TITLE = r"^[\s{]*(?:\\(?:textbf|emph|textit|bf)\s*\{?\s*)*\((?:[^()$]|\([^()$]*\))*\)[\s}.:]*"
_AROUND_THE_WORDS = {
    r"\\cite[a-z]*\*?\s*(\[[^\]]*\]\s*)*\{[^{}]*\}": " ",
    r"\\(begin|end)\{(itemize|enumerate|compactitem|compactenum)\}(\[[^\]]*\])?": " ",
    r"(?i)(?:normal(?:ly distributed)?|gaussian)s?(?:\s+random\s+variables?)?,?\s+with\s+mean\s+\$([^$]*)\$\s+"
    r"and\s+variance\s+\$([^$]*)\$": r"$\\mathcal{N}(\1, \2)$",
    r"\\item(?![a-zA-Z])(\[[^\]]*\])?": " and ",
}
_TEXT = r"\\(?:text|textrm|textit|textnormal|mbox|intertext|shortintertext)(?![a-zA-Z])"
_WORDS_IN_MATH = {
    r"\\forall|∀": "for all",
    r"\\exists|∃": "there is",
    r"\\implies|\\Rightarrow|\\Longrightarrow": "then",
    r"\\land": "and",
    r"\\q?quad|;": ";",
}
_IN_MATH = re.compile(
    "|".join([rf"(?P<text>{_TEXT})", *(f"(?:{each})(?![a-zA-Z])" for each in _WORDS_IN_MATH)])
    + r"|(?P<opens>\\begin\s*\{d?cases\}|\\?[{(\[])|(?P<closes>\\end\s*\{d?cases\}|\\?[})\]])|\\[a-zA-Z]+|\\.",
    re.DOTALL,
)
_LAYOUT: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\\(begin|end)\{(aligned|split|gathered|multlined)\}(\[\w\])?": " ",
    r"\\\\\s*\[[^\]]*(pt|em|ex|mm|cm)\]": r"\\\\",
    r"\\(overset|stackrel)\s*\{\s*(\\(text|mathrm|rm)\s*)?\{?\s*def\s*\}?\s*\}\s*\{?\s*=\s*\}?": r"\\coloneqq ",
    r"\\m(left|right)(?![a-zA-Z])": r"\\\1",
    r"\\lbrack(?![a-zA-Z])": "[",
    r"\\rbrack(?![a-zA-Z])": "]",
    r"[_^]\s*\{\s*\}": " ",
    r"\\(boldsymbol|bm)\s*\{\s*\\math(?:it|bf|rm)\s*\{([^{}]*)\}\s*\}": r"\\\1{\2}",
    r"\\operatorname\*?\s*\{\s*(\\math[a-z]+\s*\{[^{}]*\})\s*\}": r"\1",
    r"\{\s*(\\(?:Pr|mathbb\s*\{[EP]\}))\s*\}|\{\s*\\rm\s+Pr\s*\}": lambda found: found[1] or r"\Pr",
    r"\{\s*\\(cal|bf)\s+(\w)\s*\}": r"\\math\1{\2}",
}


class Phrase(NamedTuple):
    meaning: Meaning
    text: str


class Math(NamedTuple):
    tokens: list[Token]


Item = Phrase | Math


def items_of(text: str, macros: Mapping[str, Macro]) -> list[Item]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"has {len(text):,} characters, and may have {MAX_LENGTH:,}; shorten it")
    if re.search(r"[\a\x08\f\v]|[\t\r](au|heta|imes|ext|ilde|frac|op|ho|ight|angle)\b|\n(orm\{|eq\b)", text):
        raise InputError("has lost a backslash; in Python write r'…', and in TOML '''…'''")
    own, text = definitions_in(without_comments(text))
    text = expanded(text, {**USUAL, **macros, **own})
    for pattern, spelling in _AROUND_THE_WORDS.items():
        text = re.sub(pattern, spelling, text)
    text = inner["body"] if (inner := _ENVIRONMENT.fullmatch(text)) else re.sub(_HEADING, "", text)
    text = re.sub(_TITLE, "", text)
    if not _MATH.search(text):
        raise InputError("has no formula; put each in $…$, and in a shell put the lemma in single quotes")
    parts = list(_parts(text))
    # All words are looked up first, since one that is unknown says more than the formula that it explains.
    words = {i: list(_phrases(part)) for i, (part, is_math) in enumerate(parts) if not is_math}
    return [
        item for i, (part, _) in enumerate(parts) for item in (words[i] if i in words else _formulas(part))
    ]


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each stretch of it, and whether that is a formula."""
    position = 0
    for found in _MATH.finditer(text):
        yield text[position : found.start()], False
        yield from _math_parts(next(found[key] for key in "abcde" if found[key] is not None))
        position = found.end()
    yield text[position:], False


def _math_parts(math: str) -> Iterator[tuple[str, bool]]:
    r"""Take out the words that stand in a formula outside all brackets, such as \text{for all}."""
    for pattern, spelling in _LAYOUT.items():
        math = re.sub(pattern, spelling, math)
    while labelled := re.search(r"\\(overset|stackrel|underset)(?![a-zA-Z])", math):
        sign, end = argument_at(math, argument_at(math, labelled.end())[1])
        math = f"{math[: labelled.start()]} {sign} {math[end:]}"
    start = depth = 0
    for found in _IN_MATH.finditer(math):
        depth += bool(found["opens"]) - bool(found["closes"])
        if depth or found.start() < start:
            continue
        words, end = argument_at(math, found.end()) if found["text"] else (_as_words(found[0]), found.end())
        is_name = re.fullmatch(r"\s*\w+\s*", words) and not PHRASES.get((words.strip().lower(),))
        is_script = math[: found.start()].rstrip().endswith(("_", "^"))
        is_inside_a_side = words == ";" and re.match(
            r"\s*(&|[-+=<>]|\\(le|ge|cdot|times|q?quad))", math[end:]
        )
        if words and not (is_name or is_script or is_inside_a_side):
            yield math[start : found.start()], True
            yield from _parts(words)
            start = end
    yield math[start:], True


def _as_words(command: str) -> str:
    return next((words for pattern, words in _WORDS_IN_MATH.items() if re.fullmatch(pattern, command)), "")


def _formulas(math: str) -> Iterator[Item]:
    """Yield the formula, or one for each line that starts anew, and the punctuation at its ends."""
    lines: list[list[Token]] = []
    for line in split(tokens_of(math, frozenset()), ["⏎"])[0]:
        line = [token for part in split(line, ["&"])[0] for token in part]
        goes_on = (
            line and lines and lines[-1] and {line[0].text, lines[-1][-1].text} & {*RELATIONS, "+", "-", "*"}
        )
        lines[len(lines) - bool(goes_on) :] = [[*(lines[-1] if goes_on else ()), *line]]
    for line in lines:
        marks = []
        while line and line[-1].text in (",", ".", ":"):
            marks.append(line.pop().text)
        while line and line[0].text in (",", ":"):
            yield from _phrases(line.pop(0).text)
        for i, part in enumerate(split(line, [":"])[0] if line else ()):
            yield from _phrases(":" if i else "")
            yield Math(part)
        yield from _phrases(" ".join(marks))


def _phrases(prose: str) -> Iterator[Phrase]:
    if "$" in prose:
        raise InputError("has a $ that is never closed")
    prose = re.sub(
        r"\\(emph|textit|textbf|textrm|textup|underline|em|it|bf|newline|\\)(?![a-zA-Z])|\\[ ,;!\n]|[{}~]",
        " ",
        prose,
    )
    prose = re.sub(
        r"(?i)\b(?:i\.?\s?i\.?\s?d|s\.\s?t|w\.\s?p|p\.s\.d)\b\.?", lambda at: re.sub(r"\W", "", at[0]), prose
    )
    typed = re.findall(r"\\[a-zA-Z]+|\w+|[^\s()-]", re.sub(r"(?i)\bnon[-\s]+", "non", prose))
    words, start = [each.lower() for each in typed], 0
    while start < len(words):
        if not (end := _end_of_phrase(words, start)):
            known = (k for k in range(start, len(words)) if _end_of_phrase(words, k))
            unknown = " ".join(typed[start : min(next(known, len(words)), start + LONGEST_PHRASE)])
            hint = next((HINTS[each] for each in unknown.lower().split() if each in HINTS), USUAL_HINT)
            raise InputError(f"has “{unknown}”, which is not understood; {hint}")
        yield Phrase(PHRASES[tuple(words[start:end])], " ".join(typed[start:end]))
        start = end


def _end_of_phrase(words: list[str], start: int) -> int | None:
    ends = range(min(len(words), start + LONGEST_PHRASE), start, -1)
    return next((end for end in ends if tuple(words[start:end]) in PHRASES), None)
