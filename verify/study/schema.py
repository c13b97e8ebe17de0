"""What a study may hold. docs/study-files.md says what each key means."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rfbounds.errors import InputError
from rfbounds.model.validation import brief, suggestion
from verify.claims.claim import INEQUALITIES, RATES
from verify.claims.places import StudyError
from verify.formulas.names import symbol_name
from verify.profile.data_set import DataSpec
from verify.verdicts.sequential import MAX_TRIALS

FORMAT = 1
ANCHORS = ("findings", "verdicts", "method")  # the report's own sections, which no claim may have as its id
BUDGET = 30.0  # seconds, unless the study states its own
STATEMENTS = (*RATES, *INEQUALITIES, "equals", "shape", "beats", "distinct")
_ALIASES = {
    "bound": ["rate", "at_most"],
    "claim": ["claims"],
    "name": ["id"],
    "file": ["path"],
    "value": ["quantity"],
}


def _respelled(table: Any, spell: Callable[[str], str] = symbol_name) -> Any:
    if not isinstance(table, Mapping):
        return table
    names = [spell(str(key)) for key in table]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{name} is given twice; keep one")
    return dict(zip(names, table.values(), strict=True))


def lower_keys(table: Any) -> Any:
    """Return the table with our own keys, which ignore case, in lower case.

    A user's symbols keep theirs, since R and r may differ.
    """
    return _respelled(table, lambda key: symbol_name(key).lower())


Text = Annotated[str, Field(max_length=2000)]
Trials = Annotated[int, Field(ge=1, le=MAX_TRIALS)]
Symbols = Annotated[dict[str, Any], BeforeValidator(_respelled)]
Expression = str | float | None
StatedBound = Any  # a formula or a list of values; from Python, also a function
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True, defer_build=True)

    _lower_keys = model_validator(mode="before")(lower_keys)


class Scope(Keys):
    """Where something is measured."""

    model: Any = "random-features"  # from Python, also a function
    sweep: Symbols = {}
    cases: Symbols = {}
    set: Symbols = {}
    only: bool | str = True
    trials: Trials = 24
    side_trials: Trials = 8
    axis: str | None = None


class Drawn(Scope):
    """What is measured there, and how it is drawn."""

    quantity: str | None = None
    largest_over: list[Symbols] = []
    statistic: Literal["mean", "median"] = "mean"
    panel: Text | None = None
    label: Text | None = None
    y_label: Text = ""
    legend: Text = ""
    log_x: bool = True
    log_y: bool = True
    marks: dict[Text, float] = {}
    references: dict[Text, str] = {}


class Judged(Drawn):
    """What goes with any statement."""

    for_all: Symbols = {}
    when: str | None = None
    assumptions: bool | list[str] = False
    expect: Literal["holds", "violated", "out-of-scope", "diverged"] = "holds"
    because: Text = ""
    exact: bool = False
    fresh: bool = False
    record: list[str | dict[str, Any]] | None = None
    predict_to: Annotated[int, Field(ge=0, le=10**8)] | None = None

    @model_validator(mode="after")
    def _one_region(self) -> Self:
        if self.for_all and self.sweep:
            raise InputError("give sweep or for_all, not both; a claim can have its own")
        return self


class CheckSpec(Judged):
    rate: StatedBound = None
    lower_rate: StatedBound = None
    exact_rate: StatedBound = None
    at_most: StatedBound = None
    at_least: StatedBound = None
    probability: Expression = None
    equals: Expression = None
    shape: Literal["increasing", "decreasing", "unimodal", "peak"] | None = None
    beats: Symbols | str | None = None
    distinct: Annotated[int, Field(ge=1)] | None = None
    allowance: Annotated[float, Field(gt=0)] | None = None
    at: Expression = None
    window: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    given: "CheckSpec | None" = None

    @property
    def statements(self) -> list[str]:
        return [key for key in STATEMENTS if getattr(self, key) is not None]

    @property
    def is_rate(self) -> bool:
        return any(key in RATES for key in self.statements)

    @property
    def is_of_single_runs(self) -> bool:
        is_bound = any(key in RATES + INEQUALITIES for key in self.statements)
        return is_bound and (self.probability is not None or self.statistic == "median")


class FigureSpec(Drawn):
    predicted: str | None = None
    parts: dict[Text, str] = {}


class TableSpec(Scope):
    title: Text = ""
    columns: list[Text] = []
    rows: list[list[Text | list[str] | dict[Literal["quantity"], str]]] = []
    assess: bool | list[str] | dict[str, Text] = False


class ClaimSpec(CheckSpec):
    id: Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^,]*$")] | None = None
    title: Text = ""
    note: Text = ""
    source: Text | None = None
    statement: Annotated[str, Field(max_length=500)] | None = None
    own: bool | None = None
    topic: Text | None = None
    caption: Text = ""
    summary: Text = ""
    lemma: str | None = None
    best: bool | str = False
    cautions: dict[str, Text] = {}
    featured: bool = False
    checks: Annotated[list[CheckSpec], OneOrMore] = []
    figures: Annotated[list[FigureSpec], OneOrMore] = []
    tables: Annotated[list[TableSpec], OneOrMore] = []


class StudySpec(Judged):
    format: Literal[1] = 1
    title: Text = ""
    note: Text = ""
    source: Text = ""
    own: bool = False
    topic: Text = ""
    notation: dict[Text, Text] = {}
    seed: Annotated[int, Field(ge=0)] = 0
    budget: Annotated[float, Field(ge=0)] | None = None
    include: Annotated[list[str], Field(max_length=100)] = []
    data: Annotated[DataSpec | None, BeforeValidator(lower_keys)] = None
    problem: Symbols = {}
    constants: Symbols = {}
    claims: Annotated[list[ClaimSpec], OneOrMore] = []


_SECTIONS: dict[str | int, type[BaseModel]] = {
    "data": DataSpec,
    "claims": ClaimSpec,
    "checks": CheckSpec,
    "given": CheckSpec,
    "figures": FigureSpec,
    "tables": TableSpec,
}


def validated(raw: Mapping[str, Any]) -> StudySpec:
    if isinstance(raw.get("format"), int) and raw["format"] > FORMAT:
        raise StudyError(
            ("format",), f"this release reads format {FORMAT}, got {raw['format']}; upgrade rfbounds"
        )
    try:
        return StudySpec.model_validate(raw)
    except ValidationError as failure:
        errors = failure.errors()
    error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
    # Beyond the first key that is no section, pydantic names the branches of a union.
    keys = [i for i, part in enumerate(error["loc"]) if isinstance(part, str) and part not in _SECTIONS]
    place = error["loc"][: keys[0] + 1] if keys else error["loc"]
    if error["type"] == "extra_forbidden":
        sections: list[type[BaseModel]] = [
            StudySpec,
            *(_SECTIONS[part] for part in place[:-1] if part in _SECTIONS),
        ]
        raise StudyError(place, _unknown_key(str(place[-1]), sorted(sections[-1].model_fields)))
    if error["type"] == "missing":
        raise StudyError(place, "is needed")
    if error["type"] == "value_error":
        raise StudyError(place, error["msg"].removeprefix("Value error, "))
    is_table = error["type"] in ("dict_type", "model_type")
    expected = "should be a table" if is_table else error["msg"].removeprefix("Input ")
    raise StudyError(place, f"{expected}, got {brief(error['input'])}")


def _unknown_key(key: str, known: list[str]) -> str:
    aliases = [repr(alias) for alias in _ALIASES.get(key, ()) if alias in known]
    hint = f" (did you mean {' or '.join(aliases)}?)" if aliases else suggestion(key, known)
    return f"unknown key{hint}; here the keys are {', '.join(known)}"
