"""The study of one bound, given without a file: on a function's values, or on measurements made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rfbounds.errors import InputError
from verify.checks.check import Check, Claim, Study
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
from verify.study.schema import CheckSpec
from verify.verdicts.intervals import Array
from verify.verdicts.rate import tends_to_zero

CLAIM = "bound"
CASES_PER_PANEL = 4


@dataclass(frozen=True, kw_only=True)
class Group:
    """One case: the bound's symbols and the trials at each size, and the sizes that `lost` every trial."""

    sizes: Sequence[float]
    symbols: Sequence[Mapping[str, float]]
    rows: Sequence[Array] = ()
    case: Mapping[str, Any] = field(default_factory=dict)
    paired: bool = True
    lost: Sequence[float] = ()


@dataclass(frozen=True, kw_only=True)
class Bounded:
    """`value` is O(`bound`), or with `inequality` at most that, along the variable `along`."""

    value: str
    along: str
    bound: Formula
    to_zero: bool | None = None
    inequality: bool = False

    def on_table(self, groups: Sequence[Group]) -> Study:
        trials: dict[Setting, Array] = {}
        for group in groups:
            trials |= dict(zip(self._settings(group, self.along), group.rows, strict=True))
        model, recorded = table_model(self.value, trials)
        return replace(
            self._study([self._check(model, group, self.along) for group in groups]), recorded=recorded
        )

    def on_model(self, model: Model, group: Group, trials: int) -> Study:
        """The model has one setting, called size, and one quantity."""
        return self._study([self._check(model, group, "size", trials)])

    def _settings(self, group: Group, key: str) -> list[Setting]:
        return [Setting({**group.case, key: size}) for size in group.sizes]

    def _check(self, model: Model, group: Group, key: str, trials: int = 0) -> Check:
        points = tuple(map(Point, group.sizes, self._settings(group, key), group.symbols))
        path = Path(variable=self.along, along=self.along, points=points, trials=trials, paired=group.paired)
        if not self.inequality:
            path = replace(path, to_zero=tends_to_zero(path.x, self.to_zero))
        self.bound.require(path.numbers)
        statement = {"at_most" if self.inequality else "rate": self.bound.text}
        item = Item(CheckSpec, [Layer(CheckSpec.model_construct(None, y_label=self.value, **statement), ())])
        subject = Subject(model=model, path=path, case=group.case, label=described(group.case))
        try:
            check = build_check(item, subject)
        except StudyError as error:
            raise InputError(
                f"for {subject.label}: {error.problem}" if group.case else error.problem
            ) from None
        lost = ", ".join(f"{size:g}" for size in group.lost)
        return replace(
            check, doubt=lost and f"Every trial is missing at {self.along} = {lost}. Rerun or remove them."
        )

    def _study(self, checks: list[Check]) -> Study:
        title, sign = f"{self.value} is at most {self.bound}", r"\leq"
        if not self.inequality:
            limits = sorted({"0" if check.drawing.measured.path.to_zero else "∞" for check in checks})
            title = f"{self.value} is O({self.bound}) as {display_name(self.along)} → {' or '.join(limits)}"
            sign = r"\lesssim"
        if len(checks) > CASES_PER_PANEL:
            checks = [
                replace(
                    check, drawing=replace(check.drawing, panel=f"Cases, part {i // CASES_PER_PANEL + 1}")
                )
                for i, check in enumerate(checks)
            ]
        statement = rf"\text{{mean}} {sign} {self.bound.latex()}"
        claim = Claim(id=CLAIM, title=title, statement=statement, featured=True, checks=tuple(checks))
        return Study(title=title, claims=(claim,))
