"""Find a paper's lemmas, propositions, theorems, corollaries, claims and facts, each with the macros in force there."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from verify.lemmas.macros import Macro, definitions_in
from verify.lemmas.sources import TextLine

KINDS = ("Lemma", "Proposition", "Theorem", "Corollary", "Claim", "Fact")

_DECLARED = re.compile(
    r"\\(?:sp)?new(?:md)?theorem(?:env)?\*?\s*(?:\[[^\]]*\])?\s*\{(?P<name>[^{}]*)\}\s*(?:\[[^\]]*\])?\s*\{(?P<printed>.{0,40}?)\}"
    r"|\\declaretheorem\*?\s*(?:\[(?P<before>[^\]]*)\])?\s*\{(?P<named>[^{}]*)\}\s*(?:\[(?P<after>[^\]]*)\])?"
)
_TITLE = r"\s*(?:\[(?P<title>(?:[^\[\]]|\[[^\[\]]*\]){0,400})\])?"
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
    text, starts = (
        "\n".join(each.text for each in lines),
        list(accumulate((len(each.text) + 1 for each in lines), initial=0)),
    )
    kinds, bare = _kinds(text), definitions_in(text)[1]
    macros: dict[str, Macro] = {}
    position = 0
    for begin in _BEGIN.finditer(bare):
        is_restated = begin["name"].startswith("restatable") and begin["restated"]
        kind = kinds.get(begin["kind"] if is_restated else begin["name"].removesuffix("*"))
        if kind and (
            end := re.compile(rf"\\end\s*\{{{re.escape(begin['name'])}\}}").search(bare, begin.end())
        ):
            macros, position = definitions_in(text[position : begin.start()], macros)[0], begin.start()
            body = text[
                begin.end() if is_restated or not begin["restated"] else begin.start("restated") : end.start()
            ]
            label = _LABEL.search(_DISPLAY.sub("", body))
            line = lines[bisect_right(starts, begin.start()) - 1]
            yield Statement(
                kind, plain_words(begin["title"] or ""), label[1].strip() if label else "", line, body, macros
            )


def _kinds(text: str) -> dict[str, str]:
    """Return the kind of each environment. Many classes declare the usual ones themselves."""
    printed = {each.lower(): each for each in KINDS}
    for found in _DECLARED.finditer(text):
        option = re.search(r"\b(?:name|title|heading)\s*=([^,]*)", f"{found['before']},{found['after']}")
        printed[(found["name"] or found["named"] or "").removesuffix("*")] = found["printed"] or (
            option[1] if option else found["named"] or ""
        )
    short = {each.lower(): each for each in KINDS} | {
        "lem.": "Lemma",
        "prop.": "Proposition",
        "thm": "Theorem",
        "cor.": "Corollary",
    }
    return {
        name: kind
        for name, words in printed.items()
        for start, kind in short.items()
        if start in words.lower()
    }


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
