"""The study of one bound, given without a file: on a function's values, or on measurements made elsewhere."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import one_of
from verify.claims.check import check_of
from verify.claims.claim import SIDES, Bound, Claim
from verify.claims.domains import Domain, Sweep
from verify.claims.settings import ListedSettings
from verify.formulas.formula import Formula, usable
from verify.formulas.names import display_name
from verify.models.model import Model
from verify.models.table import table_model
from verify.report.layout import CaseLayout, ClaimLayout, Style
from verify.report.statements import bound_wording, described
from verify.running.cells import Setting
from verify.study.statements import bound_of
from verify.study.study import Study
from verify.verdicts.intervals import DOUBLE, Array
from verify.verdicts.result import Reason, because
from verify.verdicts.scale import tends_to_zero
from verify.verdicts.sequential import Sampling

CLAIM = "bound"
CASES_PER_PANEL = 4


@dataclass(frozen=True, kw_only=True)
class Group:
    """One case: the bound's symbols and the trials at each size, ascending.

    lost: how many more runs have no value. `lost_at` says where they are in the file.
    """

    sizes: Sequence[float]
    symbols: Sequence[Mapping[str, float]]
    rows: Sequence[Array] = ()
    case: Mapping[str, Any] = field(default_factory=dict)
    paired: bool = True
    lost: int = 0
    lost_at: str = ""
    remarks: tuple[Reason, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SingleBound:
    """One `statement` of a study file about `value`, along the variable `along`. The rest are its keys.

    With `drop_lost` it is about the runs that have a value.
    """

    value: str
    along: str
    bound: str | Callable[..., float]
    to_zero: bool | None = None
    statement: str = "rate"
    probability: str | float | None = None
    statistic: str = "mean"
    exact: bool = False
    drop_lost: bool = False

    @cached_property
    def stated(self) -> Bound:
        key, statistic = (
            one_of("statement", self.statement, SIDES),
            one_of("statistic", self.statistic, ("mean", "median")),
        )
        if self.probability is not None and statistic == "median":
            raise InputError(f"probability goes with {', '.join(SIDES)}, and without statistic")
        bound = bound_of(
            key, self.bound, None if self.probability is None else Formula(self.probability), statistic
        )
        if self.exact and bound.probability:
            raise InputError("exact values have no quantile or probability; leave one of them out")
        return bound

    @property
    def formulas(self) -> list[Formula]:
        """Those whose symbols each point must give."""
        return list(
            filter(None, (None if self.stated.function else self.stated.formula, self.stated.probability))
        )

    def on_table(self, groups: Sequence[Group], precision: float = DOUBLE) -> Study:
        groups = [self._without_size_zero(group) for group in groups]
        trials: dict[Setting, Array] = {}
        for group in groups:
            trials |= dict(zip(_settings(group, self.along), group.rows, strict=True))
        model, recorded = table_model(self.value, trials, precision)
        return replace(
            self._study([self._along(model, group, self.along) for group in groups]), recorded=recorded
        )

    def on_model(self, model: Model, setting: str, group: Group, trials: int) -> Study:
        """Return the study of a model with one setting and one quantity."""
        return self._study([self._along(model, self._without_size_zero(group), setting, trials)])

    def wording(self) -> tuple[str, str]:
        left = "value" if self.stated.probability or self.exact else "mean"
        return bound_wording(self.stated, self.value, rf"\text{{{left}}}")

    def case(self, group: Group, settings: ListedSettings, domain: Domain, trials: int = 0) -> CaseLayout:
        """Return the claim on one group. With no `trials` to draw, it rests on the group's rows."""
        doubt, remarks = None, group.remarks
        if group.lost:
            lost = {
                "count": group.lost,
                "total": group.lost + sum(map(len, group.rows)),
                "where": group.lost_at,
            }
            if self.drop_lost:
                remarks += (because("table.dropped", **lost),)
            else:
                doubt = because("table.lost", **lost)
        claim = Claim(
            settings=settings,
            quantity=Formula(next(iter(settings.model.quantities), "value")),
            domain=domain,
            sampling=Sampling(trials=trials, paired=group.paired, can_draw=bool(trials)),
            statement=self.stated,
            exact=self.exact,
            doubt=doubt,
            remarks=remarks,
        )
        return CaseLayout(
            claim=claim, style=Style(y_label=self.value, label=described(group.case)), case=group.case
        )

    def _without_size_zero(self, group: Group) -> Group:
        """Drop the value before the first step, which a log often has, and which is nowhere on the way to a limit."""
        if not self.stated.is_rate or len(group.sizes) < 2 or group.sizes[0] != 0 or group.sizes[-1] <= 1:
            return group
        remark = because("table.size_zero", along=self.along)
        return replace(
            group, sizes=group.sizes[1:], symbols=group.symbols[1:], rows=group.rows[1:], remarks=(remark,)
        )

    def _along(self, model: Model, group: Group, setting: str, trials: int = 0) -> CaseLayout:
        points = zip(_settings(group, setting), group.symbols, strict=True)
        settings = ListedSettings(
            model, {(size,): point for size, point in zip(group.sizes, points, strict=True)}
        )
        to_zero = self.stated.is_rate and tends_to_zero(np.array(group.sizes, float), self.to_zero)
        sweep = Sweep(
            variable=self.along, positions=tuple({self.along: size} for size in group.sizes), to_zero=to_zero
        )
        for formula in self.formulas:
            formula.require(usable(group.symbols[0]))
        layout = self.case(group, settings, sweep, trials)
        try:
            check_of(layout.claim)
        except InputError as error:
            if hasattr(error, "__notes__"):  # a user's own code raised it
                raise
            raise InputError(f"for {layout.style.label}: {error}" if group.case else str(error)) from None
        return layout

    def _study(self, cases: list[CaseLayout]) -> Study:
        title, statement = self.wording()
        if self.stated.is_rate:
            sweeps = (case.claim.domain for case in cases)
            limits = sorted({"0" if isinstance(sweep, Sweep) and sweep.to_zero else "∞" for sweep in sweeps})
            title += f" as {display_name(self.along)} → {' or '.join(limits)}"
        if len(cases) > CASES_PER_PANEL:
            panels = (f"Cases, part {i // CASES_PER_PANEL + 1}" for i in range(len(cases)))
            cases = [replace(case, style=replace(case.style, panel=next(panels))) for case in cases]
        layout = ClaimLayout(id=CLAIM, title=title, statement=statement, featured=True, cases=tuple(cases))
        return Study(title=title, layout=(layout,))


def _settings(group: Group, name: str) -> list[Setting]:
    return [Setting({**group.case, name: size}) for size in group.sizes]
