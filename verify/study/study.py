"""A compiled study: its claims, its budget, and the groups in which they are run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rfbounds.errors import InputError
from rfbounds.model.validation import suggestion
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.domains import Region
from verify.claims.series import requests_of
from verify.profile.advice import Pilot
from verify.report.layout import ClaimLayout
from verify.results.records import PaperRecord
from verify.running.cells import Request
from verify.running.samples import Samples
from verify.study.schema import BUDGET


@dataclass(frozen=True, kw_only=True)
class Study:
    """Claims that are run and reported together, each under its place in the `layout`.

    budget: the seconds of forecast work that further looks may take, of which searches get `for_searches`.
    has_own_budget: it was stated, and does not follow from the claims.
    warnings: printed before the run. readings: say how each formula in LaTeX was read.
    pilots: each is measured first, and settles what some of the claims are about.
    description: what the results record of how the study was defined.
    paper: if it is one, where its statements stand, and those that could not be read.
    recorded: the samples of a model that cannot draw. Such a study has no seed.
    inputs: the files that it was read from, which no output may replace.
    """

    title: str
    layout: tuple[ClaimLayout, ...]
    note: str = ""
    seed: int = 0
    budget: float = 0.0
    for_searches: float = 0.0
    has_own_budget: bool = True
    warnings: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()
    pilots: tuple[Pilot, ...] = ()
    description: Mapping[str, Any] = field(default_factory=dict)
    paper: PaperRecord | None = None
    recorded: Samples | None = None
    inputs: tuple[Path, ...] = ()

    @property
    def claims(self) -> list[Claim]:
        return [case.claim for each in self.layout for case in each.cases]

    @property
    def searches(self) -> list[Claim]:
        return [claim for claim in self.claims if isinstance(claim.domain, Region)]

    def with_budget(self, stated: float | None) -> "Study":
        """Return it with this budget, or else with the default for each search and once for all sweeps."""
        searches = sum(each.weight for each in self.searches)
        has_sweeps = len(self.searches) < len(self.claims)
        if stated is None:
            budget = BUDGET * (searches + has_sweeps or 1)
            return replace(self, budget=budget, for_searches=BUDGET * searches, has_own_budget=False)
        return replace(self, budget=stated, for_searches=stated / 3 if has_sweeps else stated)

    def groups(self) -> list["Study"]:
        """Return each group of its claims as a study, with its share of the budget. Those in none are first."""
        names = sorted(dict.fromkeys(each.group for each in self.layout), key=bool)
        groups = [
            replace(self, layout=tuple(each for each in self.layout if each.group == name)) for name in names
        ]
        if len(groups) == 1:
            return groups
        alone = [each.with_budget(None) for each in groups]
        total = sum(each.budget for each in alone)
        return (
            [each.with_budget(self.budget * each.budget / total) for each in alone]
            if self.has_own_budget
            else alone
        )

    def first_requests(self) -> list[Request]:
        """Return what is sampled in any case. A search chooses its own points."""
        checks = (check_of(claim) for claim in self.claims if not isinstance(claim.domain, Region))
        return [*(request for check in checks for request in check.requests), *self.shown_requests()]

    def shown_requests(self) -> list[Request]:
        return requests_of(series for each in self.layout for series in each.series())

    def selected(self, wanted: Sequence[str]) -> "Study":
        """Keep the claims whose id is, or else begins with, one of the wanted names."""
        ids = [each.id for each in self.layout]
        chosen: set[str] = set()
        for name in wanted:
            matches = (
                [name] if name in ids else [id_ for id_ in ids if id_.startswith(name.removesuffix("*"))]
            )
            if not matches:
                hint = suggestion(name, [*ids, *(id_.split(".")[0] for id_ in ids)])
                raise InputError(f"unknown claim {name!r}{hint}; --list shows the claims")
            chosen.update(matches)
        kept = replace(self, layout=tuple(each for each in self.layout if each.id in chosen))
        return kept if self.has_own_budget else kept.with_budget(None)
