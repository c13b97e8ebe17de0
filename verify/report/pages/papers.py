"""A paper's first screen: its false statements, then those that are undecided or hold, then those not read."""

from collections.abc import Iterator

from verify.lemmas.sampled import RAREST
from verify.report.pages.outline import Outline, Section
from verify.report.words.phrases import counted, joined
from verify.report.words.sentences import words
from verify.results.records import PaperRecord, StatementRecord
from verify.results.verdict import Verdict
from verify.verdicts.result import because

ALONE = (
    "A counterexample answers the statement as it stands alone. If the paper restricts a symbol elsewhere, "
    r"add that inside the statement, as in % rfbounds: $d \ge 2$"
)
HEADINGS = {
    Verdict.VIOLATED: "False",
    Verdict.INCONCLUSIVE: "Undecided",
    Verdict.HOLDS: "No counterexample found",
}


def paper_lines(outline: Outline, paper: PaperRecord, *, verbose: bool) -> Iterator[str]:
    by_id = {each.id: each for each in paper.statements}
    groups = {
        heading: [each for each in outline.sections if _heading(each) == heading]
        for heading in HEADINGS.values()
    }
    counts = {heading.lower(): len(each) for heading, each in groups.items()}
    counts["not read"] = sum(bool(each.refusal) for each in paper.statements)
    tally = joined(
        [
            f"{count} {'with ' * heading.startswith('no c')}{heading}"
            for heading, count in counts.items()
            if count
        ]
    )
    yield f"{paper.name} has {counted(len(paper.statements), 'statement')}: {tally}."
    for heading, sections in groups.items():
        yield from ["", f"{heading}:"] if sections else ()
        for section in sections:
            yield f"  {_named(by_id[section.claim.id])}"
            if verbose or heading != HEADINGS[Verdict.HOLDS] or section.checks[0].details.constant:
                yield from (f"      {line}" for line in _findings(section, verbose) if line)
            elif any("lemma.seen" in each.codes for each in section.checks):
                yield f"      {words([because('lemma.seen', rarest=RAREST)])}"
        yield from [ALONE] if sections and heading == HEADINGS[Verdict.VIOLATED] else ()
    yield from unread_lines(paper)


def unread_lines(paper: PaperRecord) -> Iterator[str]:
    if unread := [each for each in paper.statements if each.refusal]:
        yield from ("", "Not read:")
        yield from (f"  {_named(each)}: {cause_of(each)}" for each in unread)


def cause_of(statement: StatementRecord) -> str:
    """Return what stopped it, without the advice that follows."""
    return f"{statement.refusal.rpartition('; ')[0] or statement.refusal}."


def _heading(section: Section) -> str:
    assert section.finding
    return HEADINGS.get(section.finding.verdict, HEADINGS[Verdict.INCONCLUSIVE])


def _named(statement: StatementRecord) -> str:
    return f"{statement.id}: {statement.title}, {statement.place}"


def _findings(section: Section, verbose: bool) -> Iterator[str]:
    found = section.finding
    assert found
    yield from section.claim.reading if verbose else ()
    yield (
        found.reason
        if found.verdict not in (Verdict.VIOLATED, Verdict.HOLDS) and found.reason
        else found.gist or found.reason
    )
    yield f"Repair: {found.repair}." if found.repair else ""
