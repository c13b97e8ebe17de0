"""A study's data set, and the record of how it was prepared."""

import re
import warnings
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import joblib
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from rfbounds import datasets
from rfbounds.datasets import Dataset
from rfbounds.errors import InputError
from verify.models.builtin._problems import MNIST, StudyData
from verify.report.stored.counterexamples import DATA_FILES

READER_OPTIONS = (
    "target",
    "classes",
    "drop",
    "missing",
    "delimiter",
    "decimal",
    "header",
    "sheet",
    "one_hot",
    "n_features",
    "zero_based",
)
SCALINGS = {
    "global": "The inputs are centred and scaled by one factor to mean |x|² = d",
    "columns": "Each input column is centred and scaled to the same variance, with mean |x|² = d",
    "none": "The inputs are used as they are",
}


class DataSpec(BaseModel):
    """The [data] section of a study."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True, defer_build=True)

    path: Any  # from Python, also a Dataset
    target: str | int | None = None
    classes: list[str | int | float] | None = None
    drop: list[str | int] = []
    missing: Literal["drop", "mean"] = "drop"
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    labels: str | None = None
    sheet: str | None = None
    one_hot: bool | list[str | int] = False
    n_features: Annotated[int, Field(ge=1)] | None = None
    zero_based: bool | None = None
    scaling: Literal["global", "columns", "none"] | None = None
    center_labels: bool = True
    profile: bool = True


class UserData:
    """A data set as read. `section` is a [data] section that reads it again, from any folder."""

    def __init__(self, spec: DataSpec, folder: Path) -> None:
        self.raw = _load(spec, folder)
        if self.raw.y is None:
            columns = f"; its columns are {', '.join(self.raw.columns[:20])}" if self.raw.columns else ""
            raise InputError(f"{self.raw.name} has no labels; name their column as target{columns}")
        named = {key: name for key in DATA_FILES if isinstance(name := getattr(spec, key), str | Path)}
        places = {key: (folder / Path(name).expanduser()).resolve() for key, name in named.items()}
        self.files = {key: path for key, path in places.items() if path.exists()}
        self.section = spec.model_dump(exclude_unset=True, exclude_none=True) | {"profile": False}
        self.section |= {key: str(path) for key, path in self.files.items()}
        self.target = "the labels" if spec.target is None else _target_words(spec.target)
        scaling = spec.scaling or ("global" if _is_images(self.raw.X) else "columns")
        self.for_models = StudyData(self.raw, scaling, spec.center_labels)
        self.warnings = tuple(f"{self.raw.name}: {note}" for note in self.raw.notes)
        rows, d = self.for_models.prepared.X.shape
        # Rows as bytes sort far faster than as numbers. Adding 0 makes -0.0 the same as 0.0.
        as_bytes = np.ascontiguousarray(self.raw.X + 0.0).view(f"V{8 * d}")
        self.repeats = np.unique(as_bytes, return_counts=True)[1]  # of each distinct row
        self.record = {
            "name": self.raw.name,
            "rows": rows,
            "distinct_rows": len(self.repeats),
            "d": d,
            "columns": self.raw.columns,
            "digest": joblib.hash([self.raw.X, self.raw.y]),
            "notes": self.raw.notes,
            "scaling": scaling,
            "center_labels": spec.center_labels,
        }

    def sampled(self, most_rows: int) -> "UserData":
        """Return the same data set, with at most so many of its rows as the distribution."""
        if len(self.raw.X) <= most_rows:
            return self
        smaller = copy(self)
        smaller.for_models = replace(self.for_models, most_rows=most_rows)
        return smaller

    @property
    def description(self) -> str:
        read = f" While reading, rfbounds {'; '.join(self.raw.notes)}." if self.raw.notes else ""
        labels = ", and the labels are centred" if self.for_models.center_labels else ""
        return (
            f"The data set {self.raw.name} has {self.record['rows']:,} rows "
            f"({self.record['distinct_rows']:,} distinct) and d = {self.record['d']} inputs. "
            f"The target is {self.target}.{read} "
            f"{SCALINGS[self.for_models.scaling]}{labels}. For held-out errors this is fitted to the "
            "training rows alone."
        )


def _target_words(target: str | int) -> str:
    """Name it for a summary, in which braces and $ would be taken for fields."""
    return (
        f"column {target}"
        if str(target).lstrip("-").isdecimal()
        else f"“{re.sub('[{}$]', '', str(target))[:80]}”"
    )


def _load(spec: DataSpec, folder: Path) -> Dataset:
    if isinstance(spec.path, Dataset):
        return spec.path
    if not isinstance(spec.path, str | Path):
        raise InputError(f"path must be text, got {spec.path!r}")
    if spec.path == MNIST and not (folder / MNIST).exists():
        for name in (*READER_OPTIONS, "labels"):
            if name != "classes" and getattr(spec, name) != DataSpec.model_fields[name].default:
                raise InputError(f"{name} does not apply to the built-in MNIST; leave it out")
        digits: Any = [
            int(float(digit)) if re.fullmatch(r"\d(\.0)?", str(digit)) else digit
            for digit in spec.classes or (3, 7)
        ]
        return datasets.mnist(tuple(digits))
    remote = str(spec.path).lower().startswith("openml:")
    options: dict[str, Any] = {name: getattr(spec, name) for name in READER_OPTIONS} | {
        "labels": spec.labels and folder / Path(spec.labels).expanduser()
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the same notes are printed and reported
        return datasets.load(spec.path if remote else folder / Path(spec.path).expanduser(), **options)


def _is_images(X: np.ndarray) -> bool:
    """Return whether the columns look like pixels.

    Those share a unit, and scaling a nearly constant one on its own would blow it up.
    """
    return X.shape[1] >= 64 and X.min() >= 0 and X.max() <= 255 and np.median(X.max(axis=0)) >= 0.9 * X.max()
