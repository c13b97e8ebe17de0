"""From a study's description to its claims. Every fault is found here, before any long work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from verify.assumptions import theorem_assumptions
from verify.checks.base import Assumption, Check, Claim, Study
from verify.checks.limits import EqualityCheck, InequalityCheck
from verify.checks.rate import RateCheck
from verify.checks.series import Series, Sweep
from verify.checks.shape import ComparisonCheck, MonotoneCheck, PeakCheck, UnimodalCheck
from verify.custom.data import UserData
from verify.custom.grid import Entries, Grid
from verify.custom.profile import profile_claims
from verify.custom.quantities import MOMENT_TRIALS, Quantities, steady
from verify.custom.schema import ClaimSpec, StudyError, StudySpec, at, validated
from verify.formula import Formula
from verify.predicted import further_sizes, limit_series
from verify.results import plain
from verify.typesetting import display_name, symbol_latex
from verify.verdicts.rate import check_span

MAX_MEASUREMENTS = 10**6
HORIZON, SMALLEST_PREDICTED = 10**4, 16
RISKS = ("excess", "bias", "variance", "B1", "B2", "B3", "V1", "V2", "V3")


def build_study(raw: Mapping[str, Any], folder: Path, name: str, arguments: tuple[str, ...] | None) -> Study:
    """`folder` anchors relative paths. `arguments` rerun the study on the command line, if that is possible."""
    spec = validated(raw)
    if spec.data and "data" in spec.problem:
        raise StudyError(("problem", "data"), "is also given by the [data] section; keep one")
    with at("data"):
        data = UserData(spec.data, folder) if spec.data else None
    claims = _stated_claims(spec, data) if spec.claims else []
    if data and data.spec.profile:
        claims += profile_claims(data, spec)
    if not claims:
        raise StudyError((), "the study has nothing to check; add [[claims]] or [data]")
    ids = [claim.id for claim in claims]
    for i, id_ in enumerate(ids):
        if id_ in (*ids[:i], "findings", "verdicts", "method"):
            raise StudyError(
                ("claims", min(i, len(spec.claims) - 1), "id"), f"{id_!r} is taken; choose another"
            )
    return Study(
        title=spec.title or name or (f"Random features on {data.raw.name}" if data else "A study"),
        note=" ".join(filter(None, (spec.note, data.description if data else ""))),
        claims=tuple(claims),
        seed=spec.seed,
        arguments=arguments,
        warnings=data.warnings if data else (),
        settings={"definition": plain(_as_dict(spec)), "data": data and data.record},
    )


def _as_dict(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_dict(item) for item in value]
    return {key: _as_dict(item) for key, item in value} if hasattr(value, "model_fields_set") else value


def _stated_claims(spec: StudySpec, data: UserData | None) -> list[Claim]:
    grid = Grid(spec, data.prepared if data else None)
    if (count := grid.size * len(spec.claims) * spec.trials) > MAX_MEASUREMENTS:
        raise StudyError(
            ("trials",), f"the study needs {count:,} measurements, over the limit of {MAX_MEASUREMENTS:,}"
        )
    return [_Builder(claim, index, grid, data).claim() for index, claim in enumerate(spec.claims)]


class _Builder:
    """One claim, checked on every case."""

    def __init__(self, spec: ClaimSpec, index: int, grid: Grid, data: UserData | None) -> None:
        self._spec, self._place, self._grid, self._data = spec, ("claims", index), grid, data
        self._id = spec.id or f"claim-{index + 1}"
        with at(*self._place, "quantity"):
            self._quantity = Formula(spec.quantity)
        with at(*self._place, spec.kind):
            self._side = Formula(1 if spec.kind in ("shape", "beats") else getattr(spec, spec.kind))

    def claim(self) -> Claim:
        checks = tuple(map(self._check, self._grid.cases()))
        words, statement = self._wording()
        return Claim(
            id=self._id,
            title=self._spec.title or words,
            statement=statement,
            note=self._spec.note,
            checks=checks,
        )

    def _wording(self) -> tuple[str, str]:
        spec, left, right, along = self._spec, self._quantity, self._side, self._grid.along
        subject = left.text + (f" with {_described(spec.set)}" if spec.set else "")
        if spec.kind == "rate":
            end = "0" if self._grid.to_zero else r"\infty"
            return (
                f"{subject} is O({right.text})",
                rf"{left.latex()} \lesssim {right.latex()}, \quad {symbol_latex(along)} \to {end}",
            )
        if spec.kind in ("at_most", "equals"):
            words, sign = ("is at most", r"\leq") if spec.kind == "at_most" else ("equals", "=")
            return f"{subject} {words} {right.text}", f"{left.latex()} {sign} {right.latex()}"
        if spec.beats is not None:
            return f"{subject} is lower than with {_described(spec.beats) or 'the defaults'}", ""
        along = display_name(along)
        return f"{subject} " + (
            f"peaks at {along} = {spec.at}" if spec.shape == "peak" else f"is {spec.shape} in {along}"
        ), ""

    def _check(self, case: dict[str, Any]) -> Check:
        spec, grid = self._spec, self._grid
        base = grid.entries(case, "cases")
        changes = base | grid.entries(spec.set, *self._place, "set")
        quantities = self._quantities(changes)
        with at(*self._place, "quantity"):
            if not quantities.named(self._quantity):
                raise ValueError(
                    f"{spec.quantity!r} holds nothing that is measured; name one such as excess or bias"
                )
            measured = quantities.series(self._quantity)
        with at(*self._place, "when"):
            assumptions: tuple[Assumption, ...] = (quantities.condition(spec.when),) if spec.when else ()
        if spec.assumptions:
            assumptions += theorem_assumptions(quantities.sweep, MOMENT_TRIALS)
        *outer, inner = [_described({name: value}) for name, value in case.items()] or [""]
        common: dict[str, Any] = {
            "case": case | spec.set,
            "panel": ", ".join(outer),
            "label": inner,
            "measured": measured,
            "statistic": spec.statistic,
            "assumptions": assumptions,
        }
        with at(*self._place, spec.kind):
            prediction = self._prediction(quantities.sweep, changes)
            if spec.kind == "rate":
                return self._rate(quantities, prediction, common)
            common["predicted"] = (prediction,) if prediction else ()
            if spec.beats is not None:
                rival = self._quantities(base | grid.entries(spec.beats, *self._place, "beats"))
                if rival.sweep.settings == quantities.sweep.settings:
                    raise ValueError("the two sides are the same; say in set or in beats what differs")
                series = rival.series(self._quantity)
                return ComparisonCheck(
                    rival=Series(_described(spec.beats) or "the defaults", series.sources, series.combine),
                    **common,
                )
            return self._stated(quantities, common)

    def _quantities(self, changes: Entries) -> Quantities:
        return Quantities(
            self._grid.sweep(changes), self._data.held_out if self._data else lambda setting: setting
        )

    def _rate(self, quantities: Quantities, prediction: Series | None, common: dict[str, Any]) -> Check:
        sweep, bound = quantities.sweep, quantities.limit(self._side)
        if self._grid.to_zero is None:
            raise ValueError(
                f"say where {sweep.along} tends: add to_zero = true or to_zero = false to [sweep]"
            )
        check_span(sweep.x)
        if not bound.constants:
            for known in sweep.symbols:
                self._side.positive_value(**known)
        common["assumptions"] += tuple(steady(name, series) for name, series in bound.constants.items())
        is_risk = self._quantity.text in RISKS and sweep.along == "n"
        untrained = sweep.series("untrained", "untrained risk") if is_risk else None
        return RateCheck(bound=bound, untrained=untrained, prediction=prediction, **common)

    def _stated(self, quantities: Quantities, common: dict[str, Any]) -> Check:
        spec, sweep = self._spec, quantities.sweep
        if spec.kind == "at_most":
            if not quantities.named(self._side) and not spec.when:
                quantities.series(self._side)
            return InequalityCheck(bound=quantities.limit(self._side), **common)
        if spec.allowance is not None:
            return EqualityCheck(other=quantities.series(self._side), allowance=spec.allowance, **common)
        if len(sweep.x) < (least := 3 if spec.shape in ("peak", "unimodal") else 2):
            raise ValueError(
                f"{spec.shape} needs at least {least} points, got {len(sweep.x)}; add some to [sweep]"
            )
        if spec.shape == "unimodal":
            return UnimodalCheck(**common)
        if spec.shape != "peak":
            return MonotoneCheck(direction=1 if spec.shape == "increasing" else -1, **common)
        places = {Formula(spec.at).value(**known) for known in sweep.symbols}
        if len(places) > 1 or not (hit := np.isclose(sweep.x, min(places), rtol=1e-9, atol=0)).any():
            raise ValueError(f"at = {spec.at} is not one of the values of {sweep.along}; add it to [sweep]")
        return PeakCheck(at=float(sweep.x[hit][0]), **common)

    def _prediction(self, sweep: Sweep, changes: Entries) -> Series | None:
        if max(min(setting["m"], setting["d"]) for setting in sweep.settings) < SMALLEST_PREDICTED:
            return None
        sizes: list[Any] = (
            further_sizes(sweep.x.max(), HORIZON) if sweep.along == "n" and self._spec.rate else []
        )
        try:
            further = self._grid.sweep(changes, sizes) if sizes else None
        except ValueError:  # the ties need not make sense beyond the sweep
            further = None
        return limit_series(sweep, self._quantity.text, further)


def _described(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{display_name(name)} = {plain(value)}" for name, value in changes.items())
