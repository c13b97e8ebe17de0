"""The study of one bound, given without a file: on a function's values, or on measurements made elsewhere."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rfbounds.errors import InputError
from rfbounds.model.validation import one_of
from verify.checks.check import Check, Claim, Reading, Study
from verify.checks.path import Path, Point
from verify.formulas.formula import Formula
from verify.formulas.names import display_name
from verify.models.model import Model
from verify.models.table import table_model
from verify.running.cells import Setting
from verify.study.cases import Subject, described
from verify.study.checks import build_check
from verify.study.items import Item, Layer
from verify.study.places import StudyError
from verify.study.schema import INEQUALITIES, RATES, CheckSpec
from verify.study.wording import related
from verify.verdicts.intervals import Array
from verify.verdicts.scale import tends_to_zero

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
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Bounded:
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

    @property
    def formulas(self) -> list[Formula]:
        """Those whose symbols each point must give."""
        return [
            Formula(text)
            for text in (self.bound, self.probability)
            if text is not None and not callable(text)
        ]

    def on_table(self, groups: Sequence[Group]) -> Study:
        groups = [self._without_size_zero(group) for group in groups]
        trials: dict[Setting, Array] = {}
        for group in groups:
            trials |= dict(zip(self._settings(group, self.along), group.rows, strict=True))
        model, recorded = table_model(self.value, trials)
        study = self._study([self._check(model, group, self.along) for group in groups])
        return replace(study, recorded=recorded)

    def on_model(self, model: Model, group: Group, trials: int) -> Study:
        """The model has one setting, called size, and one quantity."""
        return self._study([self._check(model, self._without_size_zero(group), "size", trials)])

    @cached_property
    def spec(self) -> CheckSpec:
        keys: dict[str, Any] = {
            one_of("statement", self.statement, RATES + INEQUALITIES): self.bound,
            "statistic": one_of("statistic", self.statistic, ("mean", "median")),
        }
        return CheckSpec.model_construct(
            y_label=self.value, probability=self.probability, exact=self.exact, **keys
        )

    def wording(self) -> tuple[str, str]:
        left = "value" if self.spec.is_of_single_runs or self.exact else "mean"
        return related(self.spec, self.value, rf"\text{{{left}}}")

    def on_lost_runs(self, group: Group) -> tuple[str, str]:
        """Return why lost runs keep the claim from holding, or else a note that they were dropped."""
        if not group.lost:
            return "", ""
        total = group.lost + sum(map(len, group.rows))
        lost = (
            f"{group.lost:,} of {total:,} values {'are' if group.lost > 1 else 'is'} lost ({group.lost_at})"
        )
        if self.drop_lost:
            return "", f"{lost}, and left out by --drop-lost."
        ways_out = "Repeat those runs, write inf for one that blew up, or judge the rest with --drop-lost."
        return f"{lost}, and the rest may look better than the truth. {ways_out}", ""

    def _without_size_zero(self, group: Group) -> Group:
        """A log often begins before the first step, which is nowhere on the way to a limit."""
        if not self.spec.is_rate or len(group.sizes) < 2 or group.sizes[0] != 0 or group.sizes[-1] <= 1:
            return group
        note = f"The value at {self.along} = 0 is left out, since a rate has no place for it."
        return replace(
            group, sizes=group.sizes[1:], symbols=group.symbols[1:], rows=group.rows[1:], note=note
        )

    def _settings(self, group: Group, key: str) -> list[Setting]:
        return [Setting({**group.case, key: size}) for size in group.sizes]

    def _check(self, model: Model, group: Group, key: str, trials: int = 0) -> Check:
        points = tuple(map(Point, group.sizes, self._settings(group, key), group.symbols))
        path = Path(variable=self.along, along=self.along, points=points, trials=trials, paired=group.paired)
        if self.spec.is_rate:
            path = replace(path, to_zero=tends_to_zero(path.x, self.to_zero))
        for formula in self.formulas:
            formula.require(path.numbers)
        item = Item(CheckSpec, [Layer(self.spec, ())])
        subject = Subject(model=model, path=path, case=group.case, label=described(group.case))
        try:
            check = build_check(item, subject)
        except StudyError as error:
            raise InputError(
                f"for {subject.label}: {error.problem}" if group.case else error.problem
            ) from None
        doubt, dropped = self.on_lost_runs(group)
        return replace(
            check, doubt=doubt, remarks=(Reading(lambda data: group.note), Reading(lambda data: dropped))
        )

    def _study(self, checks: list[Check]) -> Study:
        title, statement = self.wording()
        if self.spec.is_rate:
            limits = sorted({"0" if check.drawing.measured.path.to_zero else "∞" for check in checks})
            title += f" as {display_name(self.along)} → {' or '.join(limits)}"
        if len(checks) > CASES_PER_PANEL:
            checks = [
                replace(
                    check, drawing=replace(check.drawing, panel=f"Cases, part {i // CASES_PER_PANEL + 1}")
                )
                for i, check in enumerate(checks)
            ]
        claim = Claim(id=CLAIM, title=title, statement=statement, featured=True, checks=tuple(checks))
        return Study(title=title, claims=(claim,))
