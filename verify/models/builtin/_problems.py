"""From a study's values to a setting, and from a setting to the Problem that it describes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np

from rfbounds.datasets import Dataset, mnist
from rfbounds.empirics.targets import LinearTarget
from rfbounds.errors import InputError
from rfbounds.model.problem import Problem
from rfbounds.model.streams import stream
from rfbounds.model.validation import finite_array
from verify.models.model import Kind
from verify.running.cells import Setting

MNIST = "mnist"
MNIST_SHAPE = (1000, 784)

FEATURE_SETTINGS = {  # these alone fix the law of phi
    "m": Kind.SIZE,
    "d": Kind.SIZE,
    "activation": Kind.CHOICE,
    "data": Kind.CHOICE,
    "spectrum": Kind.VECTOR,
    "sampler": Kind.CHOICE,
}
TRAINING_SETTINGS = {
    **dict.fromkeys(("gamma0", "zeta", "tau", "init_noise", "tail", "momentum"), Kind.NUMBER),
    **dict.fromkeys(("batch", "epochs"), Kind.SIZE),
    **dict.fromkeys(("target", "init", "output", "learner"), Kind.CHOICE),
}
PROBLEM_SETTINGS = {"n": Kind.SIZE, **FEATURE_SETTINGS, **TRAINING_SETTINGS}
PREPROCESSING = ("scaling", "center_labels")  # the held-out experiments fit these to the training rows

_ALWAYS = ("activation", "data", "gamma0", "zeta")
_RARELY_SET = [(field.name, field.default) for field in fields(Problem) if field.name not in _ALWAYS]


@dataclass(frozen=True, eq=False)
class StudyData:
    """A study's data set, and how it is to be prepared. As a distribution it has `most_rows`, chosen once."""

    raw: Dataset
    scaling: str
    center_labels: bool
    most_rows: int | None = None

    @cached_property
    def prepared(self) -> Dataset:
        whole = self.raw.standardized(self.scaling, center_labels=self.center_labels)
        if not self.most_rows or len(whole.X) <= self.most_rows:
            return whole
        return whole.stand_in(self.most_rows, stream(0, "rows", 0))


@cache
def standard_mnist() -> Dataset:
    return mnist().standardized()


def problem_of(setting: Mapping[str, Any]) -> Problem:
    """Build the problem. Experiments that train nothing leave n out."""
    arguments = {name: value for name, value in {"n": 1, **setting}.items() if name in PROBLEM_SETTINGS}
    if isinstance(data := arguments.get("data"), StudyData):
        arguments["data"] = data.prepared
    elif isinstance(data, str) and data == MNIST:
        arguments["data"] = standard_mnist()
    if isinstance(weights := arguments.get("target"), tuple):
        if len(finite_array("target", weights, 1)) != arguments.get("d", len(weights)):
            raise InputError(f"target must have d = {arguments['d']} weights, got {len(weights)}")
        arguments["target"] = LinearTarget(weights)
    return Problem(**arguments)


def setting_of(problem: Problem) -> Setting:
    """The inverse of `problem_of`. Arrays become tuples, and rarely used arguments stay out at their defaults."""
    arguments = {field.name: getattr(problem, field.name) for field in fields(Problem) if field.init}
    hashable = {name: tuple(v.tolist()) if isinstance(v, np.ndarray) else v for name, v in arguments.items()}
    return Setting({name: value for name, value in hashable.items() if (name, value) not in _RARELY_SET})


def resolved(values: Mapping[str, Any]) -> tuple[Setting, dict[str, Any]]:
    """Return the one spelling of the problem's setting, and each of its values with p."""
    problem = problem_of(values)
    setting = setting_of(problem)
    if isinstance(values.get("data"), str):
        setting = Setting(setting, data=values["data"])  # MNIST travels to the workers by its name
    numbers = [name for name, kind in PROBLEM_SETTINGS.items() if kind in (Kind.SIZE, Kind.NUMBER)]
    return setting, {**setting, **{name: getattr(problem, name) for name in (*numbers, "p")}}


def held_out(setting: Setting, values: Mapping[str, Any]) -> Setting:
    """Held-out experiments prepare a study's data themselves, from each trial's training rows."""
    if not isinstance(data := values.get("data"), StudyData):
        return setting
    return Setting(setting, data=data.raw, scaling=data.scaling, center_labels=data.center_labels)


def table_shape(setting: Setting) -> tuple[int, int] | None:
    """Return the rows and columns of the setting's data set, without loading it; None for synthetic data."""
    data = setting.get("data")
    if isinstance(data, Dataset):
        return len(data.X), data.X.shape[1]
    return MNIST_SHAPE if data == MNIST else None


def dimensions(setting: Setting) -> tuple[int, int, int, int]:
    """Return n, m, d and p, for forecasts."""
    m = setting.get("m", 1)
    blocks = 2 if setting.get("activation") == "cos_sin" else 1
    return setting.get("n", 1), m, setting["d"], m * blocks
