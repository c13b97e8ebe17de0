"""The figures that help to choose a sampler."""

from collections.abc import Iterator

from rfbounds.kernels.sampling import SUPPORT
from verify.checks.base import Claim, Drawn, Study
from verify.checks.series import Sweep
from verify.claims.presets import doubling
from verify.experiments.kernels import RIDGE, SAMPLERS
from verify.running.cells import Setting

TIMED_TRIALS, TIMED_COLUMNS = 8, doubling(32, 1024)
ERRORS = {"kernel_error": "Relative kernel error", "ridge_mse": "Ridge test MSE"}


def samplers_claim(
    base: Setting, name: str, columns: tuple[int, ...], trials: int, *, timed: bool = False
) -> Claim:
    def figures() -> Iterator[Drawn]:
        for quantity, label in ERRORS.items():
            for sampler in SUPPORT:
                sweep = Sweep.over(SAMPLERS, Setting(base, sampler=sampler), "columns", columns, trials)
                measured = sweep.series(quantity, label)
                exact = (sweep.series("exact_mse", "the exact kernel"),) * (
                    quantity == "ridge_mse" and sampler == "iid"
                )
                yield Drawn(
                    panel=f"{label} against columns", label=sampler, measured=measured, references=exact
                )
                if timed:
                    yield Drawn(
                        panel=f"{label} against time",
                        label=sampler,
                        measured=measured,
                        x=sweep.series("seconds"),
                    )

    timing = (
        "Time is that of choosing the features and applying them to all rows, on one thread."
        if timed
        else "Timings differ from run to run, so they are not drawn here; python -m verify.rates --samplers adds them."
    )
    return Claim(
        id="kernel.samplers",
        title="Which sampler to choose",
        note=f"{name}, with the Gaussian kernel of bandwidth √d. Ridge trains on {base['n']} rows with "
        f"λ = {RIDGE:g}, and both errors are taken on held-out rows. {timing}",
        figures=tuple(figures()),
    )


def samplers_study(base: Setting, name: str, note: str, arguments: tuple[str, ...]) -> Study:
    claim = samplers_claim(base, name, TIMED_COLUMNS, TIMED_TRIALS, timed=True)
    return Study(
        title=f"Kernel samplers on {name}", note=note, claims=(claim,), arguments=("--samplers", *arguments)
    )
