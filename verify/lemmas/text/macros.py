r"""Expand the macros of some LaTeX, such as \R and \norm{x}, as text. TeX itself is never run."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from rfbounds.errors import InputError

MOST_EXPANSIONS, MOST_EXPANDED = 5000, 50_000  # and characters, in one statement

HINT = re.compile(r"%+\s*rfbounds\s*:(.*)", re.IGNORECASE)  # a comment that adds a hypothesis
_COMMAND = re.compile(r"\\(?:[a-zA-Z]+|.)", re.DOTALL)
_DEFINITION = re.compile(
    r"\\(?P<how>(?:re)?newcommand|providecommand|DeclareRobustCommand|DeclareMathOperator|DeclarePairedDelimiter"
    r"|[gex]?def|let|(?P<other>(?:New|Renew|Provide|Declare)\w*Command\w*|DeclarePairedDelimiterX\w*|(?:re)?newrobustcmd))"
    r"(?![a-zA-Z])\*?\s*(?P<brace>\{)?\s*(?P<name>\\(?:[a-zA-Z@]+|.))\s*(?(brace)\})"
    r"(?P<parameters>(?:#\d)*)\s*=?\s*(?:\[(?P<count>\d)\])?\s*(?:\[(?P<default>[^\]]{0,200})\])?"
)


class Macro(NamedTuple):
    """Its body has #1 for its first argument. That is optional if there is a `default`."""

    body: str
    arguments: int = 0
    default: str | None = None


UNREAD = Macro("", -1)  # it is defined in a way that is not followed


def _delimited(opener: str, closer: str) -> Macro:
    """Return a pair of brackets. Its optional argument is only their size."""
    return Macro(rf"{opener} #2 {closer}", 2, "")


# So many papers define these that a lemma which is pasted without its preamble may use them.
USUAL: Mapping[str, Macro] = {
    **{
        f"\\{name}": Macro(rf"\mathbb{{{name[0]}}}")
        for name in ("R", "N", "Z", "E", "P", "RR", "NN", "ZZ", "EE", "PP")
    },
    **{f"\\{name}": Macro(rf"\mathrm{{{name}}}") for name in ("tr", "Tr", "Var", "diag", "sign", "sgn")},
    r"\eps": Macro(r"\varepsilon"),
    r"\norm": _delimited(r"\lVert", r"\rVert"),
    r"\abs": _delimited(r"\lvert", r"\rvert"),
    **dict.fromkeys((r"\defeq", r"\eqdef", r"\coloneq"), Macro(r"\coloneqq")),
    **dict.fromkeys(
        (r"\ensuremath", r"\mathop", r"\mathrel", r"\mathbin", r"\smash", r"\boxed"), Macro("#1", 1)
    ),
    **dict.fromkeys(
        (r"\label", r"\tag", r"\index", r"\hspace", r"\vspace", r"\phantom", r"\vphantom"), Macro("", 1)
    ),
    **dict.fromkeys(
        (
            r"\nonumber",
            r"\notag",
            r"\noindent",
            r"\xspace",
            r"\allowbreak",
            r"\qedhere",
            r"\par",
            r"\@",
            r"\/",
        ),
        Macro(""),
    ),
}


def without_comments(text: str, *, keeping_hints: bool = False) -> str:
    """Return it with as many lines."""
    return re.sub(
        r"(\\.)|%.*",
        lambda found: found[0] if found[1] or (keeping_hints and HINT.match(found[0])) else "",
        text,
    )


def definitions_in(text: str, earlier: Mapping[str, Macro] = {}) -> tuple[dict[str, Macro], str]:
    """Return the macros in force after the text, and the text with blanks in place of its definitions."""
    macros, kept, position = dict(earlier), [], 0
    while found := _DEFINITION.search(text, position):
        try:
            macro, end = _defined(found, text)
        except InputError:  # it never ends, and nor would any later one
            break
        if found["how"] == "let":
            macro = macros.get(macro.body, macro)
        is_kept = found["name"] in (r"\[", r"\]") or (
            found["how"] == "providecommand" and found["name"] in macros
        )
        if macro.body != r"\relax" and not is_kept:
            macros[found["name"]] = macro
        kept += [text[position : found.start()], re.sub(".", " ", text[found.start() : end])]
        position = end
    return macros, "".join([*kept, text[position:]])


def _defined(start: re.Match[str], text: str) -> tuple[Macro, int]:
    """Return the macro whose definition starts so, and where that ends."""
    body, end = argument_at(text, start.end())
    if start["other"]:
        is_plain = start["how"].endswith("DocumentCommand") and not body.strip("m ")
        own, after = argument_at(text, end) if is_plain else ("", end)
        return Macro(own, body.count("m")) if is_plain else UNREAD, after
    if start["how"] == "DeclarePairedDelimiter":
        closer, end = argument_at(text, end)
        return _delimited(body, closer), end
    if start["how"] == "DeclareMathOperator":
        return Macro(rf"\operatorname{{{body}}}" if body.isalnum() else body), end
    return Macro(body, int(start["count"] or len(start["parameters"]) // 2), start["default"]), end


def expanded(text: str, macros: Mapping[str, Macro]) -> str:
    position, count = 0, 0
    while found := _COMMAND.search(text, position):
        if (macro := macros.get(found[0])) is None:
            position = found.end()
            continue
        if macro == UNREAD:
            raise InputError(f"has the macro {found[0]}, whose definition cannot be followed; write it out")
        body, end = _applied(macro, text, found.end())
        text, position, count = f"{text[: found.start()]} {body} {text[end:]}", found.start(), count + 1
        if count > MOST_EXPANSIONS or len(text) > MOST_EXPANDED:
            raise InputError(f"has the macro {found[0]}, which expands without end; write it out")
    return text


def argument_at(text: str, position: int) -> tuple[str, int]:
    """Return the group in braces or the one token that comes next, and where it ends."""
    depth, start = 0, position
    for token in re.compile(r"\\[a-zA-Z]+|\\.|\S", re.DOTALL).finditer(text, position):
        if not depth and token[0] != "{":
            return token[0], token.end()
        start = start if depth else token.end()
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return text[start : token.start()], token.end()
    raise InputError("has a { that is never closed, or ends where a command needs its argument")


def _applied(macro: Macro, text: str, position: int) -> tuple[str, int]:
    """Return its body with the arguments that stand at this position, and where those end."""
    arguments = []
    position += bool(macro.arguments and text.startswith("*", position))
    if macro.default is not None:
        given = re.compile(r"\s*\[([^\]]*)\]").match(text, position)
        arguments.append(given[1] if given else macro.default)
        position = given.end() if given else position
    while len(arguments) < macro.arguments:
        argument, position = argument_at(text, position)
        arguments.append(argument)
    by_number = {f"#{k}": f" {each} " for k, each in enumerate(arguments, start=1)}
    return re.sub(r"#\d", lambda found: by_number.get(found[0], found[0]), macro.body), position
