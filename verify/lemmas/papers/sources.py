"""A paper's LaTeX as one text, with its own files put in and all that TeX would skip left out. TeX is never run."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rfbounds.datasets._files import decode, read_bytes
from rfbounds.errors import InputError
from verify.lemmas.text.macros import without_comments

MAX_BYTES, MOST_FILES = 2**22, 500  # of all its files together, each as often as it is put in
SUFFIXES = {"usepackage": [".sty"], "RequirePackage": [".sty"], "documentclass": [".cls"]}

_INPUT = re.compile(
    r"\\(?:(?P<how>input|include|subfile|InputIfFileExists|usepackage|RequirePackage|documentclass)\s*(?:\[[^\]]*\])?"
    r"|(?:sub)?import\*?\s*\{(?P<folder>[^{}]*)\})\s*\{(?P<names>[^{}]*)\}"
    r"|\\input\s+(?P<bare>[\w./-]+)"
)
_SKIPPED = re.compile(
    r"\\begin\{(comment|verbatim\*?|lstlisting|minted)\}|\\verb\*?(\W).*?\2|\\if(?:false|\s*0)\b|\\endinput\b"
)
CONDITIONAL = re.compile(r"\\(?:newif\s*\\\w+|(?P<opens>if(?!f\b|thenelse)[a-zA-Z]*)|(?P<ends>else|fi)\b)")


class TextLine(NamedTuple):
    file: str
    number: int
    text: str


class PaperText:
    """`lines` are those of the whole paper. `warnings` name the files that were left out."""

    def __init__(self, path: Path) -> None:
        self._folder = path.absolute().parent
        self._size = 0
        self.files: list[Path] = []
        self.warnings: list[str] = []
        self.lines = list(self._lines(path, path.name, ()))

    def _lines(self, path: Path, name: str, outer: tuple[Path, ...]) -> Iterator[TextLine]:
        content = read_bytes(path, MAX_BYTES)
        self._size += len(content)
        self.files.append(path)
        if self._size > MAX_BYTES or len(self.files) > MOST_FILES:
            raise InputError(
                f"the paper has over {MAX_BYTES >> 20} MB or {MOST_FILES} files; check a part of it"
            )
        text = _without_skipped(without_comments(decode(content, path), keeping_hints=True))
        for number, line in enumerate(re.split(r"(?<!\{)\\end\{document\}", text)[0].split("\n"), start=1):
            start = 0
            for found in _INPUT.finditer(line):
                yield TextLine(name, number, line[start : found.start()])
                start, chain = found.end(), (*outer, path.resolve())
                for each in self._files(found, chain):
                    yield from self._lines(each, each.relative_to(self._folder.resolve()).as_posix(), chain)
            yield TextLine(name, number, line[start:])

    def _files(self, command: re.Match[str], outer: tuple[Path, ...]) -> Iterator[Path]:
        """Yield those that it names within the paper's folder. A package that is not there is one of TeX's own."""
        is_package, root = command["how"] in SUFFIXES, self._folder.resolve()
        folders = (
            [outer[-1].parent / command["folder"], root / command["folder"]]
            if command["folder"]
            else [root, outer[-1].parent]
        )
        for name in (each.strip(' "') for each in (command["names"] or command["bare"] or "").split(",")):
            suffixes = SUFFIXES.get(command["how"], [".tex", ""])
            options = [(folder / f"{name}{suffix}").resolve() for folder in folders for suffix in suffixes]
            inside = [each for each in options if each.is_relative_to(root)]
            path = next((each for each in inside if each.is_file()), None)
            if path and path not in outer:
                yield from [path] * (path.stat().st_size > MAX_BYTES or bool(path.read_bytes().strip()))
            elif re.search(r"[#\\]", name) and not is_package:
                self.warnings.append(f"{name} was left out, since a macro makes its name.")
            elif not is_package:
                why = (
                    "puts itself in"
                    if path
                    else "is missing"
                    if inside == options
                    else "lies outside the paper's folder"
                )
                self.warnings.append(f"{Path(name).name} was left out, since it {why}.")


def _without_skipped(text: str) -> str:
    """Return it with as many lines."""
    kept, position = [], 0
    while found := _SKIPPED.search(text, position):
        end = _end_of(found, text)
        kept += [text[position : found.start()], "\n" * text.count("\n", found.start(), end)]
        position = end
    return "".join([*kept, text[position:]])


def _end_of(start: re.Match[str], text: str) -> int:
    if start[1]:
        return len(text) - len(text[start.end() :].partition(rf"\end{{{start[1]}}}")[2])
    is_in_a_definition = re.search(
        r"\\(let|def|newcommand)\b[^\n]*$", text[max(0, start.start() - 80) : start.start()]
    )
    if start[2] or is_in_a_definition:
        return start.end()
    if start[0] == r"\endinput":
        return len(text) if text[: start.start()].rstrip(" \t").endswith("\n") else start.end()
    depth = 1
    for found in CONDITIONAL.finditer(text, start.end()):
        depth += bool(found["opens"]) - (found["ends"] == "fi" or (found["ends"] == "else" and depth == 1))
        if not depth:
            return found.end()
    return start.end()
