"""A paper as a study: each of its statements that can be read is a claim."""

import re
from collections.abc import Container
from pathlib import Path

from rfbounds.errors import InputError
from verify.lemmas.papers.sources import PaperText
from verify.lemmas.papers.statements import Statement, statements_in
from verify.lemmas.text.reading import read_lemma
from verify.report.pages.papers import ALONE, unread_lines
from verify.results.records import PaperRecord, StatementRecord
from verify.study.lemmas import layout_of
from verify.study.schema import ANCHORS
from verify.study.study import Study

MOST_STATEMENTS = 2000


def paper_study(path: Path) -> Study:
    source, layout = PaperText(path), []
    records: dict[str, StatementRecord] = {}
    for number, each in enumerate(statements_in(source.lines), start=1):
        if number > MOST_STATEMENTS:
            raise InputError(f"{path} has over {MOST_STATEMENTS:,} statements; check a part of it")
        name, title = (
            _id_of(each, {*records, *ANCHORS}),
            f"{each.kind} ({each.title})" if each.title else each.kind,
        )
        place = f"{each.line.file}, line {each.line.number}"
        record = StatementRecord(id=name, title=title, place=place)
        try:
            lemma = read_lemma(each.body, macros=each.macros)
            layout.append(layout_of(lemma, name, f"{title} {name}, in {place}", featured=True))
        except InputError as error:
            record = record.model_copy(update={"refusal": re.sub("^the lemma ", "it ", str(error))})
        records[name] = record
    paper = PaperRecord(name=path.name, statements=list(records.values()))
    refuse_if_unread(paper, is_any_read=bool(layout), notes=source.warnings)
    return Study(
        title=f"The statements of {path.name}",
        note=" ".join([ALONE, *source.warnings]),
        layout=tuple(layout),
        warnings=tuple(f"warning: {each}" for each in source.warnings),
        paper=paper,
        inputs=tuple(source.files),
    )


def refuse_if_unread(paper: PaperRecord, *, is_any_read: bool, notes: list[str] | None = None) -> None:
    if is_any_read:
        return
    error = InputError(
        f"nothing in {paper.name} could be read, so nothing was checked"
        if paper.statements
        else rf"{paper.name} has no lemma, proposition, theorem, corollary, claim or fact, as in \begin{{lemma}}"
    )
    for line in (*(notes or ()), *unread_lines(paper)):
        error.add_note(line)
    raise error


def _id_of(statement: Statement, taken: Container[str]) -> str:
    """Return its label, or else its kind and its line. A comma would split it in --claims."""
    name = statement.label.replace(",", "-")[:80] or f"{statement.kind.lower()}-line-{statement.line.number}"
    return next(
        each for k in range(1, MOST_STATEMENTS + 2) if (each := f"{name}-{k}" if k > 1 else name) not in taken
    )
