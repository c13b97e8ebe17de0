"""The terms of a study's glossaries that its report uses."""

import re
from collections.abc import Iterator
from itertools import chain

from verify.formulas.names import symbol_latex
from verify.results.records import Glossary, StudyRecord


def used_notation(results: StudyRecord) -> list[Glossary]:
    """What a used term's meaning names counts as used too."""
    text = " ".join(dict.fromkeys(_texts(results)))
    glossaries = []
    for glossary in results.study.notation:
        meanings = " ".join(meaning for term, meaning in glossary.terms.items() if _occurs(term, text))
        terms = {
            term: meaning for term, meaning in glossary.terms.items() if _occurs(term, f"{text} {meanings}")
        }
        if terms:
            glossaries.append(Glossary(title=glossary.title, terms=terms))
    return glossaries


def _occurs(term: str, text: str) -> bool:
    """Any of its spellings will do, and a word may be in any case."""
    names = [name for name in map(str.strip, re.split("[,()]", term)) if name]
    forms = [f"(?i:{re.escape(name)})" if len(name) > 2 else re.escape(name) for name in names]
    forms += [re.escape(symbol_latex(name)) for name in names]
    return bool(names and re.search(rf"(?<![^\W_])({'|'.join(forms)})(?![^\W_])", text))


def _texts(results: StudyRecord) -> Iterator[str]:
    yield from (results.study.title, results.study.note)
    for claim in results.claims:
        yield from (claim.title, claim.statement, claim.note, claim.caption, claim.summary)
        for table in claim.tables:
            yield from map(str, chain(table.columns, *table.rows))
    for item in (*results.checks, *(figure for claim in results.claims for figure in claim.figures)):
        yield from (item.panel, item.label, item.plot.x_label, item.plot.y_label)
    for check in results.checks:
        yield from (check.reason, check.because, *(row.name for row in check.assumptions))
        yield from (name for setting in check.settings[:1] for name in setting)
