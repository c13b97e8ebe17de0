"""The results as lines of text, for the terminal and for print()."""

from collections.abc import Iterator

from rfbounds.model.text import printable
from verify.report.pages.outline import Outline, Part, Section
from verify.report.pages.papers import paper_lines
from verify.report.words import findings
from verify.results.records import CheckRecord
from verify.results.verdict import Status, Verdict, contradicts

FEW_CHECKS = 8  # so many are each printed with their reason
MOST_NAMED = 8  # claims that are only named


def text_lines(outline: Outline, *, strict: bool = False, verbose: bool = False) -> Iterator[str]:
    """Yield each main statement with its verdict and one sentence. If they are few, or `verbose`, yield all."""
    if outline.paper:
        yield from map(printable, paper_lines(outline, outline.paper, verbose=verbose))
        return
    is_whole = prints_everything(outline, verbose)
    yield from map(printable, outline.readings)
    for part in outline.parts:
        if len(outline.sections) > 1 and (overview := findings.overview(part.checks)):
            yield ". ".join(filter(None, (part.title, overview)))
        yield from map(printable, _part_lines(outline, part, is_whole, strict))


def prints_everything(outline: Outline, verbose: bool) -> bool:
    return verbose or sum(len(part.checks) for part in outline.parts) <= FEW_CHECKS


def is_surprise(check: CheckRecord, strict: bool) -> bool:
    """A formula need have no value outside its assumptions, so only inside them is that an error."""
    has_error = bool(check.details.error) and check.verdict != Verdict.OUT_OF_SCOPE
    return has_error or contradicts(check.verdict, check.expected, strict=strict)


def _part_lines(outline: Outline, part: Part, is_whole: bool, strict: bool) -> Iterator[str]:
    sections = [each for each in outline.sections if each.claim.own == part.is_own]
    for claim in (each.claim for each in sections):
        if claim.summary:
            yield f"{claim.id}: {claim.summary}"
        for name, *rest in findings.assessed(claim, Status.NOT_MET):
            cause = "".join(f" It depends on {each}." for each in rest[1:2])
            yield f"{claim.id}: not met: {name} ({''.join(rest[:1])}).{cause}"
    others = [each for each in sections if each.finding and each not in part.main]
    failing = [each for each in others if any(is_surprise(check, strict) for check in each.checks)]
    for section in (*part.main, *(others if is_whole else failing)):
        assert section.finding
        yield f"{section.claim.id}: {section.finding.line}. {section.claim.title.removesuffix('.')}."
        lines = _in_full(section) if is_whole else _in_brief(section, strict)
        yield from (f"    {line}" for line in lines if line)
    if named := [each.claim.id for each in part.further if not is_whole and each not in failing]:
        more = f" and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else ""
        yield f"Also violated: {', '.join(named[:MOST_NAMED])}{more}."
    if undecided := [
        each.claim.id
        for each in others
        if not is_whole and each.finding and each.finding.verdict == Verdict.INCONCLUSIVE
    ]:
        yield f"Inconclusive: {', '.join(undecided[:MOST_NAMED])}{' and more' if undecided[MOST_NAMED:] else ''}."


def _in_brief(section: Section, strict: bool) -> Iterator[str]:
    """Yield one sentence and the repair. A check that fails the run and is not explained by them gets its reason."""
    found = section.finding
    assert found
    cases = found.cases if found.verdict == Verdict.VIOLATED or not (found.gist or found.reason) else ""
    yield " ".join(filter(None, (found.expectation, cases, found.gist or found.reason)))
    if (
        found.verdict == Verdict.HOLDS
        and found.gist
        and any(check.details.rising for check in section.checks)
    ):
        yield found.reason
    if found.repair:
        yield f"Repair: {found.repair}."
    unexplained = (
        each for each in section.checks if is_surprise(each, strict) and each.verdict != Verdict.VIOLATED
    )
    for check in unexplained:
        if check.reason not in found.reason or found.gist:
            yield _check_line(check, section)
    yield from (drift.text for drift in section.claim.drifts)


def _in_full(section: Section) -> Iterator[str]:
    """Yield each check's reason. That of a sweep lacks its example, exponent and constant, so they come first."""
    found = section.finding
    assert found
    yield from section.claim.reading
    if section.claim.reading and len(section.checks) > 1:
        yield found.gist
    are_sweeps = all(check.details.region is None for check in section.checks)
    if are_sweeps and all(check.kind == "rate" or check.details.example for check in section.checks):
        yield found.measures
    yield from (_check_line(check, section) for check in section.checks)
    yield from (drift.text for drift in section.claim.drifts)


def _check_line(check: CheckRecord, section: Section) -> str:
    case = findings.case_of(check, section.checks)
    head = f"{case}: {check.verdict_line}." if len(section.checks) > 1 else f"For {case}:" if case else ""
    return " ".join(filter(None, (head, findings.expectation(check), check.reason)))
