"""The results as lines of text, for the terminal and for print()."""

from collections.abc import Iterator

from rfbounds.model.text import printable
from verify.report import findings, phrases
from verify.report.outline import Outline, Section
from verify.results.records import CheckRecord
from verify.results.verdict import Status, Verdict, contradicts

FEW_CHECKS = 8  # so many are each printed with their reason


def text_lines(outline: Outline, *, strict: bool = False) -> Iterator[str]:
    """A line for each claim, with its repair and its checks under it. Of many checks only surprises are shown."""
    is_few = sum(len(part.checks) for part in outline.parts) <= FEW_CHECKS
    for part in outline.parts:
        if heading := ". ".join(filter(None, (part.title, findings.overview(part.checks)))):
            yield heading
        for section in outline.sections:
            if section.claim.own == part.is_own:
                yield from map(printable, _claim_lines(section, section in part.main, is_few, strict))


def is_surprise(check: CheckRecord, strict: bool) -> bool:
    """A formula need have no value outside its assumptions, so only inside them is that an error."""
    has_error = bool(check.details.error) and check.verdict != Verdict.OUT_OF_SCOPE
    return has_error or contradicts(check.verdict, check.expected, strict=strict)


def _claim_lines(section: Section, is_main: bool, is_few: bool, strict: bool) -> Iterator[str]:
    claim, found = section.claim, section.finding
    if claim.summary:
        yield f"{claim.id}: {claim.summary}"
    for name, *rest in findings.assessed(claim, Status.NOT_MET):
        cause = "".join(f" It depends on {each}." for each in rest[1:2])
        yield f"{claim.id}: not met: {name} ({''.join(rest[:1])}).{cause}"
    if not found:
        return
    yield f"{claim.id}: {_verdicts(section.checks)}"
    if found.measures:
        yield f"    {found.measures}"
    if found.verdict == Verdict.HOLDS and found.measures and found.reason and not is_few:
        yield f"    {found.reason}"
    if found.repair:
        yield f"    Repair: {found.repair}"
    for check in section.checks:
        surprise = f"Expected {check.expected}, got " if is_surprise(check, strict) else ""
        if is_few or surprise:
            case = f" for {findings.case_of(check, section.checks)}" if check.case_name else ""
            yield f"    {surprise}{check.verdict_line}{case}. {check.reason}"
    if is_main:
        yield from (f"    {drift.text}" for drift in claim.drifts)


def _verdicts(checks: list[CheckRecord]) -> str:
    parts = []
    for verdict, count in phrases.tally(checks):
        is_expected = all(check.expected == verdict for check in checks if check.verdict == verdict)
        remark = " (expected)" if is_expected and verdict in (Verdict.VIOLATED, Verdict.DIVERGED) else ""
        parts.append(f"{count} {verdict}{remark}")
    return ", ".join(parts)
