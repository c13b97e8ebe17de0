"""The study of one bound, given without a file: on a function's values, or on measurements made elsewhere."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import one_of
from verify.claims.check import check_of
from verify.claims.claim import SIDES, Bound, Claim, Floor
from verify.claims.domains import Domain, Sweep
from verify.claims.settings import ListedSettings
from verify.formulas.formula import Formula, plain_form, reading, usable
from verify.formulas.names import display_name, symbol_latex
from verify.models.model import Model
from verify.models.table import RUNS, STD, table_model
from verify.report.layout import CaseLayout, ClaimLayout, Style
from verify.report.words.statements import bound_wording, described
from verify.running.cells import ModelError, Setting
from verify.running.columns import Column, Columns
from verify.study.statements import bound_of
from verify.study.study import Study
from verify.tables.spread import Spread
from verify.verdicts.intervals import DOUBLE, Array
from verify.verdicts.rates.scale import spans_enough, tends_to_zero
from verify.verdicts.result import Reason, because
from verify.verdicts.sequential import Sampling

CLAIM = "bound"
CASES_PER_PANEL = 4


@dataclass(frozen=True, kw_only=True)
class Group:
    """One case: the bound's symbols and the trials at each size, ascending.

    runs: the number of the run that each trial belongs to; by default, its place in its row.
    spread: makes each row one mean.
    lost: how many more runs have no value. `lost_at` says where they are in the file.
    """

    sizes: Sequence[float]
    symbols: Sequence[Mapping[str, float]]
    rows: Sequence[Array] = ()
    runs: Sequence[np.ndarray] = ()
    spread: Spread | None = None
    case: Mapping[str, Any] = field(default_factory=dict)
    paired: bool = True
    lost: int = 0
    lost_at: str = ""
    remarks: tuple[Reason, ...] = ()

    def columns(self, name: str, precision: float = DOUBLE) -> Iterator[Columns]:
        """Yield what is stored of each size."""
        for i, row in enumerate(self.rows):
            columns = {name: Column.of_array(self.runs[i] if self.runs else range(len(row)), row, precision)}
            if self.spread:
                given = {STD: self.spread.std, RUNS: self.spread.runs}
                columns |= {key: Column.of_array(range(1), each[[i]]) for key, each in given.items()}
            yield columns


@dataclass(frozen=True, kw_only=True)
class SingleBound:
    """One `statement` of a study file about `value`, along the variable `along`. The rest are its keys.

    With `drop_lost` it is about the runs that have a value. With a `floor` it is about their distance from
    that, which the `label` names.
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
    floor: Floor | None = None
    label: str = ""
    resolution: float = 0.0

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
        if self.floor and (bound.probability or bound.is_sought or not bound.is_rate):
            raise InputError(
                "a fitted floor goes with a rate on the mean, since only that says how it is approached"
            )
        return bound

    def in_plain_form(self, known: Collection[str]) -> tuple["SingleBound", list[str]]:
        """Return it with any LaTeX translated, and how that was read."""
        typed = {key: text for key in ("bound", "probability") if isinstance(text := getattr(self, key), str)}
        plain: dict[str, Any] = {key: plain_form(text, known) for key, text in typed.items()}
        return replace(self, **plain), [line for key in typed for line in reading(typed[key], plain[key])]

    @property
    def formulas(self) -> list[Formula]:
        """Those whose symbols each point must give."""
        return list(
            filter(None, (None if self.stated.function else self.stated.formula, self.stated.probability))
        )

    def on_table(self, groups: Sequence[Group], precision: float = DOUBLE) -> Study:
        groups = [self._without_size_zero(group) for group in groups]
        measured: dict[Setting, Columns] = {}
        for group in groups:
            measured.update(
                zip(_settings(group, self.along), group.columns(self.value, precision), strict=True)
            )
        model, recorded = table_model(self.value, measured)
        return replace(
            self._study([self._along(model, group, self.along) for group in groups]), recorded=recorded
        )

    def on_model(self, model: Model, setting: str, group: Group, trials: int) -> Study:
        """Return the study of a model with one setting and one quantity."""
        return self._study([self._along(model, self._without_size_zero(group), setting, trials)])

    def wording(self) -> tuple[str, str]:
        name = self.label or self.value
        try:
            left = Formula(name).latex()
        except InputError:  # a column's name or a pattern
            left = symbol_latex(name)
        is_mean = not (self.stated.probability or self.exact)
        return bound_wording(self.stated, name, rf"\mathbb{{E}}\left[{left}\right]" if is_mean else left)

    def case(self, group: Group, settings: ListedSettings, domain: Domain, trials: int = 0) -> CaseLayout:
        """Return the claim on one group. With no `trials` to draw, it rests on the group's rows."""
        doubt, remarks = None, group.remarks
        if group.spread:
            if self.exact or self.stated.probability:
                raise InputError(
                    "means with a spread are not exact, and say nothing of single runs or their median"
                )
            remarks += (group.spread.remark,)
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
            floor=self.floor,
            resolution=self.resolution,
            doubt=doubt,
            remarks=remarks,
        )
        return CaseLayout(
            claim=claim,
            style=Style(y_label=self.label or self.value, label=described(group.case)),
            case=group.case,
        )

    def _without_size_zero(self, group: Group) -> Group:
        """Drop the value before the first step, which a log often has, and which is nowhere on the way to a limit."""
        if not self.stated.is_rate or len(group.sizes) < 2 or group.sizes[0] != 0 or group.sizes[-1] <= 1:
            return group
        remark = because("table.size_zero", along=self.along)
        return replace(
            group,
            sizes=group.sizes[1:],
            symbols=group.symbols[1:],
            rows=group.rows[1:],
            runs=group.runs[1:],
            spread=group.spread and group.spread.at(slice(1, None)),
            remarks=(*group.remarks, remark),
        )

    def _along(self, model: Model, group: Group, setting: str, trials: int = 0) -> CaseLayout:
        points = zip(_settings(group, setting), group.symbols, strict=True)
        settings = ListedSettings(
            model, {(size,): point for size, point in zip(group.sizes, points, strict=True)}
        )
        for formula in self.formulas:
            formula.require(usable(group.symbols[0]))
        sizes = np.array(group.sizes, float)
        with _naming(group.case):
            to_zero = self.stated.is_rate and tends_to_zero(sizes, self.to_zero)
            positions = tuple({self.along: size} for size in group.sizes)
            layout = self.case(
                group, settings, Sweep(variable=self.along, positions=positions, to_zero=to_zero), trials
            )
            try:
                check_of(layout.claim)
            except InputError:
                if not self.stated.is_rate or sizes.min() <= 0 or spans_enough(sizes):
                    raise
                return replace(layout, claim=replace(layout.claim, is_short=True))
        return layout

    def _study(self, cases: list[CaseLayout]) -> Study:
        if all(case.claim.is_short for case in cases):
            with _naming(cases[0].case):
                check_of(replace(cases[0].claim, is_short=False))  # which says what they lack
        title, statement = self.wording()
        if self.stated.is_rate:
            sweeps = (case.claim.domain for case in cases if not case.claim.is_short)
            limits = sorted({"0" if isinstance(sweep, Sweep) and sweep.to_zero else "∞" for sweep in sweeps})
            title += f" as {display_name(self.along)} → {' or '.join(limits)}"
        if len(cases) > CASES_PER_PANEL:
            panels = (f"Cases, part {i // CASES_PER_PANEL + 1}" for i in range(len(cases)))
            cases = [replace(case, style=replace(case.style, panel=next(panels))) for case in cases]
        layout = ClaimLayout(id=CLAIM, title=title, statement=statement, featured=True, cases=tuple(cases))
        return Study(title=title, layout=(layout,))


@contextmanager
def _naming(case: Mapping[str, Any]) -> Iterator[None]:
    """Say which group any bad input is in."""
    try:
        yield
    except InputError as error:
        if isinstance(error, ModelError) or not case:
            raise
        raise InputError(f"for {described(case)}: {error}") from None


def _settings(group: Group, name: str) -> list[Setting]:
    return [Setting({**group.case, name: size}) for size in group.sizes]
