"""What a study found, as typed records. Their fields are the keys of results.json."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from verify.results.paths import without_local_path
from verify.results.verdict import UP_TO_LOGS, Status, Verdict

FORMAT = 1
GENERATOR = "rfbounds"


def plain(value: Any) -> Any:
    """Return value as strict JSON data that can be shared.

    A number that is not finite becomes null, a function its name, and an absolute path a relative one.
    """
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return without_local_path(str(getattr(value, "__name__", value)))


def _interval(ends: Any) -> Any:
    return ends if ends is None or None not in plain(ends) else None


Data = Annotated[Any, BeforeValidator(plain)]
Number = Annotated[float | None, BeforeValidator(plain)]  # None if it is not finite
Interval = Annotated[tuple[float, float] | None, BeforeValidator(_interval)]  # None if an end is not
Role = Literal["measured", "rival", "mean", "bound", "predicted", "reference", "part", "left"]


class Record(BaseModel):
    """A field that was never given is left out of the file."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class Curve(Record):
    """`role` sets the line style. The rest are lists of numbers, with null for a gap."""

    role: Role
    label: str
    x: Data
    y: Data
    low: Data = None
    high: Data = None


class Plot(Record):
    """`marks` are labelled vertical lines, and `best` is one labelled point.

    settings: for each variable that a search chose, its value at each point of the measured curve.
    failing: the stretches of x on which a lemma is false.
    """

    x_label: str
    y_label: str
    log_x: bool
    log_y: bool
    marks: list[tuple[float, str]]
    curves: list[Curve]
    best: tuple[float, float, str] | None = None
    settings: dict[str, list[int | float]] = {}
    failing: list[tuple[float, float]] = []
    is_ranking: bool = False  # x only ranks some settings, so no line joins them


class RatioMap(Record):
    """`ratios[j][i]` is the worst in the cell around `x[i]` and `y[j]`, with null where nothing was measured.

    `settings[name][j][i]` is where it was measured. `path` lists such (i, j), and `line` its own points (x, y).
    worst: the point with the worst ratio. has_constant: the bound has its constant, so a ratio past 1 breaks it.
    """

    x_label: str
    y_label: str
    label: str
    quantity: str = "the quantity"
    x: list[float]
    y: list[float]
    ratios: Data
    path: list[tuple[int, int]]
    settings: dict[str, Data] = {}
    line: list[tuple[float, float]] = []
    worst: tuple[float, float] | None = None
    has_constant: bool = False


class FigureRecord(Record):
    """Those of one claim with the same `panel` are drawn together, told apart by `label`."""

    panel: str
    label: str
    plot: Plot


class AssumptionRecord(Record):
    name: str
    status: Status
    value: str


class Example(Record):
    """Both sides of a violated bound `at` one point. An instance is as a study file would state it.

    quantile: the share of runs under the `value`, if that is no mean.
    rise: for a rate, the ratio of the two sides over what it was at its best, nearer the start.
    """

    at: Data
    value: Number
    stderr: Number
    bound: Number
    quantile: Number = None
    rise: Number = None


class Details(Record):
    """The numbers behind a verdict. A diverged run adds `safe_NAME`, a value of that setting that is safe."""

    model_config = ConfigDict(extra="allow")

    # A rate
    tightness: str | None = None
    exponent: Number = None
    interval: Interval = None
    bound_exponent: Number = None
    constant: Number = None
    constant_stderr: Number = None
    local_slopes: tuple[Number, ...] = ()
    predicted_exponent: Number = None  # if there is one, the tightness is predicted too
    contraction: Number = None  # the factor a step, which an exponential bound has in place of an exponent
    contraction_interval: Interval = None
    bound_contraction: Number = None
    floor: Number = None  # the value of a fitted unknown, with half its 95% interval
    floor_half: Number = None
    log_power: Number = None
    log_power_stderr: Number = None
    up_to_logs: bool = False  # it holds, but a log factor is not ruled out
    rise: Number = None  # the factor by which a violated rate's ratio worsens across its sweep
    of_ratio: bool = False  # the exponent is that of the worst ratio to the bound, and not of the quantity
    to_zero: bool = False
    bound_falls: bool | None = None
    # A rate or an inequality
    vacuous: bool = False
    left_out: tuple[float, ...] = ()
    remarks: tuple[str, ...] = ()  # the sentences of the reason that matter even if it holds
    example: Example | None = None
    repair: str | None = None  # a bound that held in its place
    repair_change: str = ""  # how that differs, in words
    # A search. A path gives each moving variable's exponent, and `study` is a file that sweeps along it.
    path: dict[str, int | float] | None = None
    breaks: str = ""  # the path in words
    grows: str = ""  # and what the ratio does along it, as in "grows like n as n grows"
    slope: Number = None
    has_stopped: bool = (
        False  # at the first instance that breaks the bound, so its ratio need not be the worst
    )
    study: str = ""
    local_study: str = Field(
        default="", exclude=True
    )  # the same with this machine's paths, which are never stored
    repair_when: str | None = None
    repair_fixed: dict[str, int | float] = {}  # the settings that its search did not vary
    # A rate that was found, or the sharper one beside a loose bound. Each term has its constant and free exponents.
    fitted: str | None = None
    fitted_terms: Data = None
    repair_region: dict[str, tuple[int | float, int | float]] | None = None  # where the repair was searched
    region: dict[str, tuple[int | float, int | float]] | None = None
    worst: dict[str, int | float] | None = None
    witness: Data = None  # the worst instance, as a study file would state it
    rising: list[dict[str, int | float]] = []
    # An inequality or a search: the largest ratio to an upper bound, or the smallest to a lower one
    ratio: Number = None
    ratio_stderr: Number = None
    ratio_at: dict[str, int | float] | None = None
    # A lemma. The `gist` is the sentence that says most. The `review` and the `script` give what was proved.
    proved: bool = False
    in_a_limit: bool = False  # its best constant is needed only there
    gist: str = ""
    review: str = ""
    script: str = ""
    # An equality, a count or a shape
    allowance: float | None = None
    gaps: Data = None
    gap_stderrs: Data = None
    count: int | None = None
    peak: Data = None
    # A measurement that failed, or a formula with no value
    error: str | None = None


class NextRecord(Record):
    """What an undecided check needs: `more_trials`, about so many `trials`, or a path that goes `beyond` a size.

    The `command` has a `budget` that should be enough. It is empty where no run could get there.
    """

    more_trials: bool
    trials: int | None = None
    beyond: float | None
    budget: float | None
    command: str


class CheckRecord(FigureRecord):
    claim: str
    case: Annotated[dict[str, Any], BeforeValidator(plain)]
    verdict: Verdict
    expected: Verdict
    reason: str
    codes: list[str] = []  # of the reason's sentences, for programs
    kind: str
    because: str
    statistic: str
    trials: int | str  # "12 to 16" where the points differ
    along: str
    settings: Annotated[list[dict[str, Any]], BeforeValidator(plain)]
    assumptions: list[AssumptionRecord]
    details: Details
    confirmed: bool | None = None
    next: NextRecord | None = None
    map: RatioMap | None = None

    @property
    def verdict_line(self) -> str:
        return UP_TO_LOGS if self.verdict == Verdict.HOLDS and self.details.up_to_logs else str(self.verdict)

    @property
    def case_name(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (self.panel, self.label))))


class TableRecord(Record):
    """A cell is text, or a list of claim ids whose verdicts are shown there."""

    title: str
    columns: list[str]
    rows: list[list[str | list[str]]]


class DriftRecord(Record):
    """The hidden constant follows this power of a variable that differs between a claim's cases."""

    variable: str
    exponent: float
    stderr: float
    text: str


class ClaimRecord(Record):
    """`origin` is the sentence that the report makes of `source`. An `own` claim is the study's, not its source's."""

    id: str
    title: str
    statement: str
    reading: list[str] = []
    note: str
    source: str = ""
    origin: str = ""
    own: bool = False
    topic: str = ""
    caption: str = ""
    summary: str
    featured: bool
    command: str
    figures: list[FigureRecord]
    tables: list[TableRecord]
    drifts: list[DriftRecord] = []


class Glossary(Record):
    """What a model's or a study's symbols mean. A term may list several spellings, as in "γ₀ (gamma0)"."""

    title: str
    terms: dict[str, str]


class StatementRecord(Record):
    """One of a paper's statements, by its label or its line. A `refusal` is why it was not read."""

    id: str
    title: str
    place: str
    refusal: str = ""


class PaperRecord(Record):
    name: str
    statements: list[StatementRecord]


class Description(Record):
    """What was studied, and the command that studies it again."""

    title: str
    note: str
    command: str
    preset: Data = None
    definition: Data = None
    data: Data = None
    notation: list[Glossary] = []
    readings: list[str] = []  # how each formula in LaTeX was read
    paper: PaperRecord | None = None


class StudyRecord(Record):
    format: int
    generator: str
    study: Description
    seed: int | None  # None where nothing was drawn
    versions: dict[str, str]
    claims: list[ClaimRecord]
    checks: list[CheckRecord]

    def by_claim(self) -> list[tuple[ClaimRecord, list[CheckRecord]]]:
        return [(claim, [check for check in self.checks if check.claim == claim.id]) for claim in self.claims]
