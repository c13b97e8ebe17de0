"""What goes where in a report: the main statements, the main figures, and the rest by topic."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from verify.report.pages.panels import Panel, panels_of
from verify.report.words.findings import Finding, finding
from verify.results.records import CheckRecord, ClaimRecord, Details, StudyRecord
from verify.results.verdict import Verdict

FEW_CLAIMS = 8  # so many are all main statements
FEW_PANELS = 6  # so many are not folded away
MOST_LINES = 12


@dataclass(frozen=True, eq=False)
class Section:
    claim: ClaimRecord
    checks: list[CheckRecord]
    panels: list[Panel]

    @cached_property
    def finding(self) -> Finding | None:
        return finding(self.checks) if self.checks else None

    def anchor(self, check: CheckRecord) -> str:
        """No claim's id has a comma, so this is never one."""
        number = next(k for k, each in enumerate(self.checks, start=1) if each is check)
        return f"{self.claim.id},{number}"


class Part(NamedTuple):
    """The source's claims, or the study's own.

    main: get a line among the findings. `further` ones are only named there, as violated or unexpected.
    topics: all but the main figures. Those under "" have no topic.
    """

    title: str
    is_own: bool
    checks: list[CheckRecord]
    main: list[Section]
    further: list[Section]
    topics: dict[str, list[Section]]


class Outline:
    def __init__(self, results: StudyRecord) -> None:
        taken: set[str] = set()
        self.readings, self.paper = results.study.readings, results.study.paper
        self.sections = [Section(c, checks, panels_of(c, checks, taken)) for c, checks in results.by_claim()]
        self.panels = [panel for section in self.sections for panel in section.panels]
        self.figures = [
            each for each in self.sections if each.claim.featured and each.panels and not each.checks
        ]
        self.is_short = len(self.sections) <= FEW_CLAIMS and (
            len(self.panels) <= FEW_PANELS or len(self.sections) == 1
        )
        theirs = [each for each in self.sections if not each.claim.own]
        ours = [each for each in self.sections if each.claim.own]
        named = {"The source's claims" if ours else "": theirs, "Our own checks, not the source's": ours}
        self.parts = [self._part(title, sections) for title, sections in named.items() if sections]

    @property
    def counterexamples(self) -> dict[str, Details]:
        """The details that hold a study file which shows a violation as a plain sweep, by that file's name."""
        named = ((panel.name, check.details) for panel in self.panels for check in panel.checks)
        return {f"{name}.toml": details for name, details in named if details.study}

    @property
    def proofs(self) -> dict[str, str]:
        """The script and the paragraph of each proved counterexample, by their files' names."""
        named = [
            (panel.name, check.details)
            for panel in self.panels
            for check in panel.checks
            if check.details.script
        ]
        return {
            f"{name}.{suffix}": text
            for name, each in named
            for suffix, text in (("py", each.script), ("tex", each.review))
        }

    def anchor(self, name: str) -> str:
        """The id of one of the report's own sections. A claim that has the same name keeps it."""
        return f"{name}," if any(each.claim.id == name for each in self.sections) else name

    def _part(self, title: str, sections: list[Section]) -> Part:
        judged = [each for each in sections if each.finding]
        alarming = [each for each in judged if _is_alarming(each)]
        main = judged
        if len(self.sections) > FEW_CLAIMS:
            main = [each for each in judged if each.claim.featured] or _first_lines(judged, alarming)
        main = sorted(main, key=lambda each: (each not in alarming, bool(self.paper) and _holds(each)))
        topics = defaultdict(list)
        for each in sections:
            if each not in self.figures:
                topics[each.claim.topic].append(each)
        checks = [check for each in judged for check in each.checks]
        further = [each for each in alarming if each not in main]
        return Part(title, sections[0].claim.own, checks, main, further, dict(topics))


def _first_lines(judged: list[Section], alarming: list[Section]) -> list[Section]:
    """With no claim featured, the alarming ones come first. The others follow, unless a topic sums them up."""
    others = [each for each in judged if each not in alarming and not each.claim.topic]
    return [*alarming, *others][:MOST_LINES]


def _is_alarming(section: Section) -> bool:
    assert section.finding
    return section.finding.verdict == Verdict.VIOLATED or section.finding.is_unexpected


def _holds(section: Section) -> bool:
    assert section.finding
    return section.finding.verdict == Verdict.HOLDS
