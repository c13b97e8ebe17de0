"""What a study file may hold."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rfbounds.model.validation import brief, suggestion
from verify.experiments.problems import ARGUMENTS
from verify.formula import symbol_name

FORMAT = 1
MAX_TRIALS = 100_000
KINDS = ("rate", "at_most", "equals", "shape", "beats")
Place = tuple[str | int, ...]
Text = Annotated[str, Field(max_length=2000)]
Trials = Annotated[int, Field(ge=1, le=MAX_TRIALS)]
_ALIASES = {
    "bound": "rate' or 'at_most",
    "claim": "claims",
    "name": "id",
    "file": "path",
    "value": "quantity",
}


class StudyError(ValueError):
    """A fault at a `place` in a study, such as ("claims", 0, "rate")."""

    def __init__(self, place: Place, problem: str) -> None:
        words = [f"number {part + 1}" if isinstance(part, int) else part for part in place]
        super().__init__(f"{' '.join(words)}: {problem}" if words else problem)
        self.place = place


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    try:
        yield
    except StudyError:
        raise
    except ValueError as error:
        raise StudyError(place, str(error)) from error


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class DataSpec(_Section):
    path: Any  # from Python, also a Dataset
    target: str | int | None = None
    classes: list[str | float] | None = None
    drop: list[str | int] = []
    missing: Literal["drop", "mean"] = "drop"
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    labels: str | None = None
    scaling: Literal["global", "columns", "none"] | None = None
    center_labels: bool = True
    profile: bool = True


class ClaimSpec(_Section):
    id: Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^,]*$")] | None = None
    title: Text = ""
    note: Text = ""
    quantity: str = "excess"
    rate: str | float | None = None
    at_most: str | float | None = None
    equals: str | float | None = None
    shape: Literal["increasing", "decreasing", "unimodal", "peak"] | None = None
    beats: dict[str, Any] | None = None
    allowance: Annotated[float, Field(gt=0)] | None = None
    at: str | float | None = None
    statistic: Literal["mean", "median"] = "mean"
    set: dict[str, Any] = {}
    when: str | None = None
    assumptions: bool = False

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _is_one_statement(self) -> Self:
        given = [kind for kind in KINDS if getattr(self, kind) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS)}; got {' and '.join(given) or 'none'}")
        if (self.allowance is None) == (self.kind == "equals"):
            raise ValueError(
                "equals and allowance go together; allowance = 0.05 lets the two sides differ by 5%"
            )
        if (self.at is None) == (self.shape == "peak"):
            raise ValueError('shape = "peak" and at go together; at is the value of the swept variable')
        if self.statistic == "median" and self.kind not in ("shape", "beats"):
            raise ValueError(f"{self.kind} is judged on the mean; leave statistic out")
        return self


class StudySpec(_Section):
    format: Literal[1] = 1
    title: Text = ""
    note: Text = ""
    seed: Annotated[int, Field(ge=0)] = 0
    trials: Trials = 24
    data: DataSpec | None = None
    problem: dict[str, Any] = {}
    constants: dict[str, Any] = {}
    sweep: dict[str, Any] = {}
    cases: dict[str, Any] = {}
    claims: list[ClaimSpec] = []


def validated(raw: Mapping[str, Any]) -> StudySpec:
    tables = (table for key, table in raw.items() if symbol_name(str(key)).lower() == "constants")
    constants = {symbol_name(str(name)) for table in tables if isinstance(table, Mapping) for name in table}
    plain = _normalised(raw, (), constants)
    if isinstance(plain.get("format"), int) and plain["format"] > FORMAT:
        raise StudyError(
            ("format",), f"this release reads format {FORMAT}, got {plain['format']}; upgrade rfbounds"
        )
    if isinstance(plain.get("claims"), dict):
        plain["claims"] = [plain["claims"]]
    try:
        return StudySpec.model_validate(plain)
    except ValidationError as failure:
        errors = failure.errors()
    error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
    place = error["loc"][: 3 if error["loc"][0] == "claims" else 2 if error["loc"][0] == "data" else 1]
    if error["type"] == "extra_forbidden":
        sections: list[type[BaseModel]] = [StudySpec, DataSpec, ClaimSpec]
        key, known = str(place[-1]), sections[len(place) - 1].model_fields
        alias = _ALIASES.get(key, "")
        hint = f" (did you mean '{alias}'?)" if alias.split("'")[0] in known else suggestion(key, known)
        raise StudyError(place, f"unknown key{hint}; here the keys are {', '.join(known)}")
    if error["type"] in ("value_error", "missing"):
        raise StudyError(
            place, error["msg"].removeprefix("Value error, ").replace("Field required", "is needed")
        )
    expected = (
        "should be a table"
        if error["type"] in ("dict_type", "model_type")
        else error["msg"].removeprefix("Input ")
    )
    raise StudyError(place, f"{expected}, got {brief(error['input'])}")


def _normalised(value: Any, place: Place, constants: set[str]) -> Any:
    """Give keys one spelling. The user's own symbols keep their case, since R and r may differ."""
    if isinstance(value, Mapping):
        result = {}
        for key, item in value.items():
            name = symbol_name(str(key))
            is_swept = place == ("sweep",) and name.lower() not in (*ARGUMENTS, "to_zero", "noise_draws")
            name = name if name in constants or is_swept else name.lower()
            if name in result:
                raise StudyError((*place, name), "is given twice; keep one")
            result[name] = _normalised(item, (*place, name), constants)
        return result
    if isinstance(value, list | tuple | range):
        return [_normalised(item, (*place, i), constants) for i, item in enumerate(value)]
    return value.tolist() if hasattr(value, "tolist") else value
