"""How far the built-in study goes. The grids follow from the time budgets alone."""

from dataclasses import dataclass


def doubling(first: int, last: int) -> tuple[int, ...]:
    return tuple(first << k for k in range((last // first).bit_length()))


@dataclass(frozen=True, kw_only=True)
class Preset:
    name: str
    sizes: tuple[int, ...]  # n, in the sweeps where n, m and d grow together
    trials: int
    zetas: tuple[float, ...]
    activations: tuple[str, ...]
    thorough: bool  # whether each claim gets all its cases, or only the first few
    moment_trials: int
    shape_trials: int
    widest: int  # m, in the sweeps over the width
    mnist_columns: tuple[int, ...]
    mnist_trials: int
    fit_trials: int
    sampler_columns: tuple[int, ...]
    horizon: int  # n, where the predicted curves end


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            name="quick",
            sizes=doubling(16, 256),
            trials=12,
            zetas=(0.0, 0.5),
            activations=("relu",),
            thorough=False,
            moment_trials=4,
            shape_trials=20,
            widest=256,
            mnist_columns=(150, 300, 600, 900),
            fit_trials=16,
            sampler_columns=(32, 128),
            horizon=1000,
            mnist_trials=16,
        ),
        Preset(
            name="standard",
            sizes=doubling(16, 512),
            trials=24,
            zetas=(0.0, 0.25, 0.5, 0.75),
            activations=("relu", "cos_sin"),
            thorough=True,
            moment_trials=8,
            shape_trials=96,
            widest=512,
            mnist_columns=(60, 150, 300, 450, 540, 600, 660, 840, 1200, 1800),
            fit_trials=64,
            sampler_columns=doubling(32, 512),
            horizon=10**4,
            mnist_trials=16,
        ),
        Preset(
            name="full",
            sizes=doubling(16, 1024),
            trials=48,
            zetas=(0.0, 0.25, 0.5, 0.75),
            activations=("relu", "cos_sin"),
            thorough=True,
            moment_trials=32,
            shape_trials=384,
            widest=1024,
            mnist_columns=(30, 60, 150, 300, 450, 540, 570, 600, 630, 660, 840, 1200, 1800, 2400),
            fit_trials=192,
            sampler_columns=doubling(32, 2048),
            horizon=10**6,
            mnist_trials=48,
        ),
    )
}
