"""Find a paper's lemmas, propositions, theorems, corollaries, claims and facts, each with the macros in force there."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from rfbounds.errors import InputError
from verify.lemmas.papers.sources import CONDITIONAL, TextLine
from verify.lemmas.text.macros import UNREAD, Macro, argument_at, definitions_in

KINDS = {
    "Lemma": "lemma|lem",
    "Proposition": "proposition|prop",
    "Theorem": "theorem|thm",
    "Corollary": "corollary|cor",
    "Claim": "claim",
    "Fact": "fact",
}
OTHER_KINDS = (
    "remark|definition|example|assumption|algorithm|note|problem|exercise|conjecture|question|condition"
)

_ENVIRONMENT = re.compile(r"\\(?:re)?newenvironment\*?\s*\{([^{}]*)\}\s*(?:\[[^\]]*\]\s*)*")
_DECLARED = re.compile(
    r"\\(?:sp)?new(?:md)?theorem(?:env)?\*?\s*(?:\[[^\]]*\])?\s*\{(?P<name>[^{}]*)\}\s*(?:\[[^\]]*\])?\s*\{(?P<printed>.{0,40}?)\}"
    r"|\\declaretheorem\*?\s*(?:\[(?P<before>[^\]]*)\])?\s*\{(?P<named>[^{}]*)\}\s*(?:\[(?P<after>[^\]]*)\])?"
)
_TITLE = r"\s*(?:\[(?P<title>(?:\{[^{}]*\}|[^\[\]{]|\{(?![^{}]*\})|\[[^\[\]]*\]){0,400})\])?"
_BEGIN = re.compile(
    r"\\begin\s*\{(?P<name>[^{}]*)\}" + _TITLE + r"(?P<restated>\s*\{(?P<kind>\w+)\}\s*\{\w+\})?"
)
_LABEL = re.compile(r"\\label\s*(?:\[\w+\])?\s*\{([^{}]*)\}")
_DISPLAY = re.compile(r"\\begin\s*\{(\w+\*?)\}.*?\\end\s*\{\1\}|\\\[.*?\\\]", re.DOTALL)


class Statement(NamedTuple):
    """`line` is where it begins."""

    kind: str
    title: str
    label: str
    line: TextLine
    body: str
    macros: Mapping[str, Macro]


def statements_in(lines: Sequence[TextLine]) -> Iterator[Statement]:
    lines = _with_environments_written_out(lines)
    starts = list(accumulate((len(each.text) + 1 for each in lines), initial=0))
    kinds, text = _kinds("\n".join(each.text for each in lines))
    bare = definitions_in(text)[1]
    for begin, macros in _beginnings(text, bare):
        is_restated = begin["name"].startswith("restatable") and begin["restated"]
        kind = kinds.get(begin["kind"] if is_restated else begin["name"].removesuffix("*"))
        if kind and (
            end := re.compile(rf"\\end\s*\{{{re.escape(begin['name'])}\}}").search(bare, begin.end())
        ):
            body = text[
                begin.end() if is_restated or not begin["restated"] else begin.start("restated") : end.start()
            ]
            label = _LABEL.search(_DISPLAY.sub("", body))
            line = lines[bisect_right(starts, begin.start()) - 1]
            yield Statement(
                kind, plain_words(begin["title"] or ""), label[1].strip() if label else "", line, body, macros
            )


def _beginnings(text: str, bare: str) -> Iterator[tuple[re.Match[str], Mapping[str, Macro]]]:
    """Yield where each environment begins, with the macros in force there. `bare` is the text without definitions.

    A definition ends with its environment. One that a condition may or may not replace is not followed.
    """
    macros: Mapping[str, Macro] = {}
    outer: list[Mapping[str, Macro]] = []
    position = conditions = 0
    for found in re.finditer(rf"\\(?P<edge>begin|end)\s*\{{|{CONDITIONAL.pattern}", bare):
        if text[position : found.start()] != bare[position : found.start()]:
            new = definitions_in(text[position : found.start()], macros)[0]
            macros = {
                name: UNREAD if conditions and macros.get(name, each) != each else each
                for name, each in new.items()
            }
        position, conditions = (
            found.end(),
            max(0, conditions + bool(found["opens"]) - (found["ends"] == "fi")),
        )
        if found["edge"] == "end" and outer:
            macros = outer.pop()
        elif found["edge"] == "begin" and (begin := _BEGIN.match(bare, found.start())):
            outer.append(macros)
            yield begin, macros


def _kinds(text: str) -> tuple[dict[str, str], str]:
    """Return the kind of each environment, and the text with blanks in place of their definitions.

    Many classes declare the usual ones themselves, and a paper may print those in any language.
    """
    kinds = {name: kind for kind, names in KINDS.items() for name in names.split("|")}
    for found in _DECLARED.finditer(text):
        name = (found["name"] or found["named"] or "").removesuffix("*")
        option = re.search(r"\b(?:name|title|heading)\s*=([^,]*)", f"{found['before']},{found['after']}")
        printed = (found["printed"] or (option[1] if option else name)).lower()
        for kind in (kind for kind, words in KINDS.items() if re.search(rf"\b({words})(name)?\b", printed)):
            kinds[name] = kind
        if re.search(OTHER_KINDS, printed):
            kinds.pop(name, None)
    for found in _ENVIRONMENT.finditer(text):
        with suppress(InputError):
            opening, end = argument_at(text, found.end())
            end = argument_at(text, end)[1]
            for inner in (each["name"] for each in _BEGIN.finditer(opening) if each["name"] in kinds):
                kinds[found[1]] = kinds[inner]
            text = text[: found.start()] + re.sub(".", " ", text[found.start() : end]) + text[end:]
    return kinds, text


def _with_environments_written_out(lines: Sequence[TextLine]) -> list[TextLine]:
    r"""Return them with \begin{lemma} in place of a macro that stands for just that."""
    macros = definitions_in("\n".join(each.text for each in lines))[0]
    short = {
        name: each.body
        for name, each in macros.items()
        if re.fullmatch(r"\s*\\(begin|end)\{\w+\}\s*", each.body)
    }

    def written_out(text: str) -> str:
        is_definition = re.search(r"\\(def|(re)?newcommand)\b", text)
        return (
            text if is_definition else re.sub(r"\\[a-zA-Z]+", lambda name: short.get(name[0], name[0]), text)
        )

    return [each._replace(text=written_out(each.text)) for each in lines] if short else list(lines)


def plain_words(latex: str) -> str:
    """Return a title as text, without its citations."""
    from pylatexenc.latex2text import LatexNodes2Text  # which is slow to import

    words = LatexNodes2Text().latex_to_text(
        re.sub(r"\\(cite\w*|[cC]?ref|label)\*?\s*(\[[^\]]*\])*\s*\{[^{}]*\}", "", latex)
    )
    return " ".join(words.split()).strip(" ,;")
