"""The structure and the eigenvalues of the mean covariance, measured by Monte Carlo alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from verify.assumptions import lipschitz
from verify.checks.base import NOT_MET, Assessment, Assumption, Axes, Check, Claim
from verify.checks.bounds import Limit
from verify.checks.limits import CountCheck, EqualityCheck
from verify.checks.rate import RateCheck
from verify.checks.series import Series, Sweep, largest
from verify.claims.grid import NAMES
from verify.claims.presets import Preset
from verify.experiments.features import SPECTRUM, STRUCTURE
from verify.experiments.predictions import FORMULA
from verify.formula import Formula
from verify.running.cells import Experiment, Setting
from verify.verdicts.verdict import Verdict

EIGENSPACES = {"relu": 2, "tanh": 2, "cos_sin": 4}  # along and across the ones vector of each block
STRUCTURE_WIDTHS = (8, 32)
COUNT_WIDTH, COUNT_DRAWS = 32, 256
OTHER_COUNTS = {
    "tanh": "An odd activation has mean 0, so the two eigenvalues coincide. The rates are unaffected.",
    "cos_sin": "cos_sin has three, from its two blocks. The slide assumes a scalar σ, but the talk's summary "
    "drops that condition and its experiment uses cos_sin.",
}
NOT_SCALAR = Assumption("σ is scalar", lambda data: Assessment(NOT_MET, "cos_sin gives two values"))


def claims(preset: Preset) -> Iterator[Claim]:
    def sweep(experiment: Experiment, activation: str, widths: tuple[int, ...]) -> Sweep:
        settings = tuple(Setting(m=m, d=m, activation=activation, data="gaussian") for m in widths)
        return Sweep(experiment, settings, "m", preset.trials)

    def levels(activation: str) -> Sweep:
        return sweep(SPECTRUM, activation, tuple(n // 2 for n in preset.sizes[: 4 + preset.thorough]))

    def structure(activation: str, quantity: str, **more: Any) -> Check:
        measured = sweep(STRUCTURE, activation, STRUCTURE_WIDTHS if preset.thorough else (8, 16)).series(
            quantity, "Squared departure"
        )
        return EqualityCheck(allowance=0.01, axes=Axes(log_y=False), **(_fields(measured) | more))

    def eigenvalue(activation: str, rank: int, bound: str) -> Check:
        names = [f"level{i + 1}" for i in range(EIGENSPACES[activation])]
        measured = levels(activation).derived(
            f"Eigenvalue λ{'₁₂'[rank]}", partial(largest, rank=rank), *names
        )
        exact = replace(measured.sweep, experiment=FORMULA, trials=1).series(
            f"lambda{rank + 1}", "closed form"
        )
        return RateCheck(bound=Limit(Formula(bound)), prediction=exact, **_fields(measured))

    def count(activation: str) -> Check:
        base = Setting(
            m=COUNT_WIDTH, d=COUNT_WIDTH, activation=activation, data="gaussian", draws=COUNT_DRAWS
        )
        settings = tuple(Setting(base, eigenspace=i + 1) for i in range(EIGENSPACES[activation]))
        return CountCheck(
            claimed=2,
            allowance=0.05,
            premise=structure(activation, "block_gap"),
            axes=Axes(log_x=False),
            expected=Verdict.VIOLATED if activation in OTHER_COUNTS else Verdict.HOLDS,
            because=OTHER_COUNTS.get(activation, ""),
            **_fields(Sweep(SPECTRUM, settings, "eigenspace", preset.trials).series("level", "Eigenvalue")),
        )

    entries = [
        RateCheck(
            bound=Limit(Formula("1/m")),
            **_fields(
                levels("relu").series(name, "Entry of E Σ"),
                "Size of the entries, ReLU",
                name.replace("_", "-"),
            ),
        )
        for name in ("diagonal", "off_diagonal")
    ]
    whole = {"panel": "cos_sin as a whole", "assumptions": (NOT_SCALAR,), "expected": Verdict.OUT_OF_SCOPE}
    yield Claim(
        id="spectrum.structure",
        title="The mean covariance has one diagonal and one off-diagonal value, both O(1/m)",
        statement=r"\tilde{\Sigma}_m = a I + b\,\mathbf{1}\mathbf{1}^{\top}, \quad a, b = O(1/m)",
        note="The departure from this form is measured as the product of two independent estimates, so that "
        "sampling noise cancels. It is in units of the squared bulk eigenvalue; cos_sin is tested block by block.",
        checks=(
            structure("relu", "gap"),
            structure("tanh", "gap"),
            structure("cos_sin", "block_gap"),
            structure("cos_sin", "gap", **whole),
            *entries,
        ),
    )
    yield Claim(
        id="spectrum.two-eigenvalues",
        title="The mean covariance has exactly two distinct eigenvalues",
        statement=r"\mathrm{spec}\,\tilde{\Sigma}_m = \{\tilde{\lambda}_1, \tilde{\lambda}_2\}, \quad "
        r"\tilde{\lambda}_1 \neq \tilde{\lambda}_2",
        note="Once the structure is confirmed, each block of m columns has one eigenvalue along the vector of "
        f"ones (eigenspaces 1 and 3) and one across it (2 and 4). Here m = d = {COUNT_WIDTH}, and values within "
        "5% count as equal.",
        checks=tuple(map(count, EIGENSPACES)),
    )
    for rank, bound, title in (
        (0, "1", "largest eigenvalue is O(1)"),
        (1, "1/m", "second eigenvalue is O(1/m)"),
    ):
        yield Claim(
            id=f"spectrum.lambda{rank + 1}",
            title=f"The mean covariance's {title}",
            statement=rf"\tilde{{\lambda}}_{rank + 1} = O({bound})",
            note="Gaussian data with d = m.",
            checks=tuple(eigenvalue(activation, rank, bound) for activation in EIGENSPACES),
        )


def _fields(measured: Series, panel: str = "", label: str = "") -> dict[str, Any]:
    setting = measured.sweep.settings[0]
    return {
        "measured": measured,
        "case": {**setting.only("activation", "data"), "quantity": measured.sources[0][1]}
        if len(measured.sources) == 1
        else dict(setting.only("activation", "data")),
        "panel": panel or "By activation",
        "label": label or NAMES.get(setting["activation"], setting["activation"]),
        "assumptions": (lipschitz(setting),),
    }
