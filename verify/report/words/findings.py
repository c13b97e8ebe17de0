"""One claim's answer in a line, worded from its checks. The page, the terminal and the LaTeX table all show it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from rfbounds.errors import InputError
from rfbounds.model.estimate import plus_minus
from verify.formulas.formula import Formula
from verify.formulas.names import display_position
from verify.lemmas.lemma import ENDS
from verify.report.words import phrases
from verify.report.words.instances import point_words
from verify.report.words.repairs import in_print
from verify.results.records import CheckRecord, ClaimRecord, Details
from verify.results.verdict import UP_TO_LOGS, Status, Verdict, contradicts

# A claim takes the first of these that any of its checks has. So it holds only if none is undecided.
PRECEDENCE = (Verdict.VIOLATED, Verdict.DIVERGED, Verdict.INCONCLUSIVE, Verdict.HOLDS, Verdict.OUT_OF_SCOPE)
MOST_NAMED = 3
_VERBS = {
    "holds": ("holds", "hold"),
    UP_TO_LOGS: ("holds up to log factors", "hold up to log factors"),
    "violated": ("is violated", "are violated"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "out-of-scope": ("lies outside the assumptions", "lie outside the assumptions"),
    "diverged": ("diverged", "diverged"),
}


@dataclass(frozen=True)
class RepairOffer:
    """Another `bound` with its `change` in words, or else a condition to add. `scope` says where it held."""

    bound: str | None
    when: str | None
    change: str
    scope: str

    @property
    def latex(self) -> str:
        """Empty for a condition, and for a bound that has grown too long to be read again."""
        with suppress(InputError):
            return Formula(self.bound).latex() if self.bound else ""
        return ""

    def __str__(self) -> str:
        return self.change or (
            f"the bound {in_print(self.bound)}"
            if self.bound
            else f"add the condition {in_print(self.when or '')}"
        )


@dataclass(frozen=True)
class Finding:
    """cases: how the verdicts divide, if there are several checks.
    gist: one sentence on how it breaks, or else on how tight it is.
    numbers: the exponents and the constant, where the gist leaves them out.
    reason: that of a deciding check, where those would leave something unsaid.
    expectation: names a verdict that the study states and the measurements contradict.
    """

    verdict: Verdict
    line: str  # the verdict as it is shown
    is_unexpected: bool
    expectation: str
    cases: str
    gist: str
    numbers: str
    repair: RepairOffer | None
    reason: str

    @property
    def measures(self) -> str:
        return " ".join(filter(None, (self.gist, self.numbers)))


def finding(checks: Sequence[CheckRecord]) -> Finding:
    verdict = next(verdict for verdict in PRECEDENCE if _with(checks, verdict))
    deciding, holding = _with(checks, verdict), _with(checks, Verdict.HOLDS)
    if deciding[0].details.gist and any(code.startswith("fit.") for code in deciding[0].codes):
        gists = (f"{each.case_name}: " * (len(checks) > 1) + each.details.gist for each in checks)
        gist, numbers = " ".join(gists).removesuffix("."), ""
    elif deciding[0].details.gist:
        gist, numbers = _of_a_lemma(deciding, checks), ""
    elif verdict == Verdict.VIOLATED:
        gist, numbers = _how_it_breaks(deciding[0]), ""
        if len(checks) > 1:
            first = re.split(r"\.(?: (?=[A-Z])|$)", deciding[0].reason)[0]
            gist = f"for {_named(deciding[:1], checks)}, {gist or first[:1].lower() + first[1:]}"
    else:
        gist, *others = [*_how_it_holds(holding, checks)] or [""]
        gist = f"where it holds, {gist}" if gist and verdict != Verdict.HOLDS else gist
        numbers = " ".join(map(_sentence, others))
    line = max((check.verdict_line for check in deciding), key=len)
    is_unanimous = len(checks) > 1 and all(check.verdict_line == line for check in checks)
    surprises = [check for check in checks if contradicts(check.verdict, check.expected)]
    return Finding(
        verdict=verdict,
        line=line,
        is_unexpected=bool(surprises),
        expectation=next(filter(None, map(expectation, surprises)), ""),
        cases=f"{'Both' if len(checks) == 2 else f'All {len(checks)}'} cases {_VERBS[line][1]}."
        if is_unanimous
        else overview(checks, "case"),
        gist=_sentence(gist),
        numbers=numbers,
        repair=_repair(deciding),
        reason=_reason(deciding, checks, gist),
    )


def expectation(check: CheckRecord) -> str:
    """Say what a study expected in place of this verdict. To hold is the default, which nobody need have stated."""
    is_stated = check.expected not in (Verdict.HOLDS, check.verdict)
    return f"The study expected the verdict {check.expected}." if is_stated else ""


def overview(checks: Sequence[CheckRecord], noun: str = "check") -> str:
    counts = phrases.tally(checks)
    if len(checks) < 2:
        return ""
    parts = [f"{count} {_VERBS[verdict][0 if count == 1 else 1]}" for verdict, count in counts]
    return f"Of {phrases.counted(len(checks), noun)}, {phrases.joined(parts)}."


def case_of(check: CheckRecord, checks: Sequence[CheckRecord]) -> str:
    """Its label, if that tells it from the claim's other checks."""
    is_distinct = check.label and sum(each.label == check.label for each in checks) == 1
    return check.label if is_distinct else check.case_name


def assessed(claim: ClaimRecord, status: Status) -> list[list[str]]:
    """The rows of the claim's tables that give an assumption this status: its name, its value and any remark."""
    rows = (row for table in claim.tables for row in table.rows if row[1:2] == [status])
    return [[str(cell) for cell in (name, *rest)] for name, _, *rest in rows]


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."


def _named(some: Sequence[CheckRecord], checks: Sequence[CheckRecord]) -> str:
    names = [f"“{case_of(check, checks)}”" for check in some[:MOST_NAMED]]
    return phrases.joined([*names, *(["others"] if len(some) > MOST_NAMED else [])])


def _of_a_lemma(deciding: list[CheckRecord], checks: Sequence[CheckRecord]) -> str:
    """Name the first step of a chain that fails, and say whether its two ends still compare."""
    first, gist = deciding[0], deciding[0].details.gist.removesuffix(".")
    if len(checks) == 1 or first.verdict == Verdict.HOLDS:
        is_plain = len(checks) == 1 or any(each.details.constant for each in checks)
        return (
            ". ".join(each.details.gist.removesuffix(".") for each in checks)
            if is_plain
            else "No step has a counterexample that was found; that is no proof"
        )
    ends = [
        each
        for each in checks
        if each.panel.endswith(ENDS) and each.panel.split(",")[:-1] == first.panel.split(",")[:-1]
    ]
    compare = {
        Verdict.HOLDS: "The two ends still compare",
        Verdict.VIOLATED: "The two ends do not compare either",
    }
    told = [
        compare.get(each.verdict, "Whether the two ends compare is open")
        for each in ends
        if each is not first
    ]
    does = "to fail" if first.verdict == Verdict.VIOLATED else "that is undecided"
    return ". ".join([f"The first {does} is {first.panel}", gist, *told])


def _how_it_breaks(first: CheckRecord) -> str:
    """Give both sides at one point, and then say how it gets worse."""
    details, worse = first.details, _how_it_worsens(first)
    if not details.example:
        is_instance = details.witness and first.kind != "rate"
        return f"it breaks at {point_words(details.witness)}" if is_instance else worse
    example = f"at {point_words(details.example.at)}, {phrases.sides(details.example, first.plot.y_label)}"
    return ". ".join(filter(None, (example, worse[:1].upper() + worse[1:])))


def _how_it_worsens(check: CheckRecord) -> str:
    details = check.details
    if details.has_stopped:
        return "the search ends there, so other instances may be far worse"
    if details.breaks:
        return f"the ratio {details.grows}" if details.grows else f"it breaks {details.breaks}"
    if "log.found" in check.codes:
        power = plus_minus(round(details.log_power or 0, 2), details.log_power_stderr or None)
        return f"it lacks a log factor, to the power {power}"
    return "; ".join(filter(None, (_exponents([check]), _size(details))))


def _size(details: Details) -> str:
    """Return the size of a failure: its worst ratio, or else how far a rate's ratio moves."""
    if details.ratio:
        at = f", at {display_position(details.ratio_at)}" if details.ratio_at else ""
        return f"the worst ratio to the bound is {phrases.ratio_with_error(details.ratio, details.ratio_stderr)}{at}"
    return (
        f"across the sweep the ratio to the bound changes {phrases.factor(details.rise)}-fold"
        if details.rise
        else ""
    )


def _how_it_holds(holding: list[CheckRecord], checks: Sequence[CheckRecord]) -> Iterator[str]:
    """Yield what there is to say, the most telling first."""
    constant = ""
    if constants := [check for check in holding if check.details.constant]:
        largest = max(constants, key=lambda check: check.details.constant or 0)
        constant = (
            f"the {'largest ' if len(holding) > 1 else ''}hidden constant is {phrases.constant(largest)}"
        )
    tightness = _tightness(holding, checks)
    if any(
        check.details.region for check in holding
    ):  # a search has no exponent, so all fits in one sentence
        sharper = dict.fromkeys(filter(None, (each.details.fitted for each in holding)))
        rate = f"the sharper rate is {phrases.joined(list(sharper))}" if sharper else ""
        yield from filter(None, ["; ".join(filter(None, (tightness, rate, constant)))])
    else:
        yield from filter(None, (tightness, _exponents(holding) if len(holding) == 1 else "", constant))
    inequalities = [check.details for check in holding if check.kind != "rate"]
    if ratios := [(each.ratio, each.ratio_stderr) for each in inequalities if each.ratio is not None]:
        closest = min(ratios, key=lambda ratio: abs(ratio[0] - 1))
        yield f"the closest ratio to the bound is {phrases.ratio_with_error(*closest)}"
    if holding and all(check.details.peak for check in holding):
        places = [x for check in holding for x in check.details.peak]
        span = " to ".join(dict.fromkeys(f"{x:.3g}" for x in (min(places), max(places))))
        yield f"the peak is at {holding[0].plot.x_label} = {span}"
    if vacuous := [check for check in holding if check.details.vacuous]:
        where = f" for {_named(vacuous, checks)}" if len(vacuous) < len(holding) else ""
        yield f"it is vacuous{where}: the untrained model meets it too"
    if holding and all(check.details.bound_falls is False for check in holding):
        yield "the bound does not fall"


def _tightness(holding: list[CheckRecord], checks: Sequence[CheckRecord]) -> str:
    """Say where it is tight and where loose: by the cases' names if they are few, and else by their number."""
    groups = {
        name: cases
        for name in ("tight", "loose", "unknown")
        if (cases := [check for check in holding if check.details.tightness == name])
    }
    known = [check.details for check in holding if check.details.tightness in ("tight", "loose")]
    if not known:
        return "its tightness is unknown" if groups else ""
    is_predicted = all(each.predicted_exponent is not None for each in known)
    basis = "by the model's formula for large sizes," if is_predicted else "in this range"
    parts = []
    for name, cases in groups.items():
        where = (
            f" for {_named(cases, checks)}"
            if len(holding) <= MOST_NAMED
            else f" in {phrases.counted(len(cases), 'case')}"
        )
        parts.append(
            ("of unknown tightness" if name == "unknown" else name) + (where if len(groups) > 1 else "")
        )
    return f"{basis} it is {phrases.joined(parts)}"


def _exponents(checks: list[CheckRecord]) -> str:
    """Compare the quantity's exponent with the bound's, for the first of these checks that has one."""
    for check in (check for check in checks if not check.details.of_ratio):
        details, name = check.details, check.plot.y_label
        if details.contraction and details.bound_contraction:
            return (
                f"each step multiplies {name} by {phrases.exponent(details)}, "
                f"and the bound by {details.bound_contraction:.5g}"
            )
        if details.exponent is not None and details.bound_exponent is not None:
            return (
                f"the exponent of {name} in {check.plot.x_label} is {phrases.exponent(details)}, "
                f"and the bound's is {phrases.signed(details.bound_exponent)}"
            )
    return ""


def _repair(checks: list[CheckRecord]) -> RepairOffer | None:
    """Return the commonest repair. One that only some of the cases got is said to be so."""
    offers = Counter((each.details.repair, each.details.repair_when) for each in checks)
    del offers[None, None]
    if not offers:
        return None
    ((offer, count),) = offers.most_common(1)
    details = next(
        each.details for each in checks if (each.details.repair, each.details.repair_when) == offer
    )
    if details.repair_region:
        scope = (
            f"It held with {phrases.ranges(details.repair_region)}{phrases.held_fixed(details.repair_fixed)}"
        )
    else:
        scope = "It held in the searched range" if details.region else "It held along this sweep"
    scope += "." if count == len(checks) else f", in {count} of {len(checks)} violated cases."
    return RepairOffer(*offer, details.repair_change, scope)


def _reason(deciding: list[CheckRecord], checks: Sequence[CheckRecord], measures: str) -> str:
    """Of a claim that holds, the first remark that qualifies a search, or every case."""
    check = deciding[0]
    text = check.reason
    cases = len(checks)
    if check.verdict == Verdict.HOLDS and (measures or cases > 1):
        remarked = [each for each in deciding if each.details.remarks]
        check = next(iter(remarked), check)
        text = (
            " ".join(check.details.remarks) if check.details.region or len(remarked) == len(deciding) else ""
        )
    elif check.verdict == Verdict.VIOLATED and measures:
        text = ""
    return f"In “{case_of(check, checks)}”: {text}" if text and cases > 1 and check.case_name else text


def _with(checks: Sequence[CheckRecord], verdict: Verdict) -> list[CheckRecord]:
    return [check for check in checks if check.verdict == verdict]
