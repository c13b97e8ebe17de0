"""One claim's answer in a line, worded from its checks. The page, the terminal and the LaTeX table all show it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rfbounds.model.estimate import plus_minus
from verify.formulas.names import display_formula, display_position
from verify.report import phrases
from verify.report.instances import instance_words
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
class Finding:
    """cases: how the verdicts divide, if there are several checks.
    measures: how it breaks, or else how tight it is and with what constant.
    reason: that of a deciding check, where the measures would leave something unsaid.
    """

    verdict: Verdict
    line: str  # the verdict as it is shown
    is_unexpected: bool
    cases: str
    measures: str
    repair: str
    reason: str


def finding(checks: Sequence[CheckRecord]) -> Finding:
    verdict = next(verdict for verdict in PRECEDENCE if _with(checks, verdict))
    deciding = _with(checks, verdict)
    if verdict == Verdict.VIOLATED:
        measures = _how_it_breaks(deciding)
        if measures and len(deciding) < len(checks):
            names = [f"“{case_of(check, checks)}”" for check in deciding[:MOST_NAMED]]
            names += ["others"] if len(deciding) > MOST_NAMED else []
            measures = f"in {phrases.joined(names)}: {measures}"
    else:
        measures = "; ".join(_how_it_holds(_with(checks, Verdict.HOLDS)))
        measures = f"where it holds: {measures}" if measures and verdict != Verdict.HOLDS else measures
    line = max((check.verdict_line for check in deciding), key=len)
    is_unanimous = len(checks) > 1 and all(check.verdict_line == line for check in checks)
    return Finding(
        verdict=verdict,
        line=line,
        is_unexpected=any(contradicts(check.verdict, check.expected) for check in checks),
        cases=f"All {len(checks)} cases {_VERBS[line][1]}." if is_unanimous else overview(checks, "case"),
        measures=measures and f"{measures[0].upper()}{measures[1:]}.",
        repair=_repair(deciding),
        reason=_reason(deciding, checks, measures),
    )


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


def _how_it_breaks(violated: list[CheckRecord]) -> str:
    if (first := violated[0]).details.witness and first.kind != "rate":
        size = first.details.ratio and phrases.ratio_with_error(
            first.details.ratio, first.details.ratio_stderr
        )
        ratio = f", with a ratio of {size} to the bound" if size else ""
        return f"it breaks at {instance_words(first.details.witness)}{ratio}"
    if path := next((check.details.breaks for check in violated if check.details.breaks), None):
        return f"it breaks {path}{_size(violated)}"
    logs = [check.details for check in violated if "log.found" in check.codes]
    if len(logs) == len(violated):
        return f"it fails by a log factor, to the power {phrases.joined(list(dict.fromkeys(map(_log_power, logs))))}"
    return "; ".join(_exponents(violated))


def _log_power(details: Details) -> str:
    return plus_minus(round(details.log_power or 0, 2), details.log_power_stderr or None)


def _size(violated: list[CheckRecord]) -> str:
    """Return the size of a failure: the ratio furthest from 1 that any search found, with its setting."""
    found = [
        (check.details.ratio, check.details.ratio_at)
        for check in violated
        if check.details.ratio and check.details.ratio_at
    ]
    if not found:
        return ""
    ratio, at = max(found, key=lambda each: abs(math.log(abs(each[0]))))
    return f"; the ratio to the bound reaches {ratio:.3g} at {display_position(at)}"


def _how_it_holds(holding: list[CheckRecord]) -> Iterator[str]:
    qualities = Counter(quality for check in holding for quality in phrases.qualities(check.details))
    if qualities:
        yield ", ".join(
            name if count == len(holding) else f"{name} in {count}" for name, count in qualities.items()
        )
    yield from _exponents(holding)
    several = len(holding) > 1
    if constants := [check for check in holding if check.details.constant]:
        largest = max(constants, key=lambda check: check.details.constant or 0)
        yield f"{'largest ' if several else ''}constant {phrases.constant(largest)}"
    inequalities = [check.details for check in holding if check.kind != "rate"]
    if ratios := [(each.ratio, each.ratio_stderr) for each in inequalities if each.ratio is not None]:
        closest = min(ratios, key=lambda ratio: abs(ratio[0] - 1))
        yield f"closest ratio to the bound {phrases.ratio_with_error(*closest)}"
    if holding and all(check.details.peak for check in holding):
        places = [x for check in holding for x in check.details.peak]
        span = " to ".join(dict.fromkeys(f"{x:.3g}" for x in (min(places), max(places))))
        yield f"the peak is at {holding[0].plot.x_label} = {span}"


def _exponents(checks: list[CheckRecord]) -> Iterator[str]:
    rates = [check for check in checks if check.details.bound_exponent is not None]
    if measured := phrases.exponent_range(rates):
        measured = phrases.exponent(rates[0].details) if len(rates) == 1 else measured
        along = phrases.joined(list(dict.fromkeys(check.plot.x_label for check in rates)))
        yield f"exponent in {along} {measured}, the bound's {phrases.exponent_range(rates, 'bound_exponent')}"
        if limit := phrases.exponent_range(rates, "predicted_exponent"):
            yield f"predicted limit {limit}"
    if len(checks) == 1 and checks[0].details.contraction and checks[0].details.bound_contraction:
        details = checks[0].details
        yield f"factor a step {phrases.exponent(details)}, the bound's {details.bound_contraction:.5g}"


def _repair(checks: list[CheckRecord]) -> str:
    """A repair that only some of the cases got is said to be so."""
    offers = Counter(filter(None, map(_offer, checks)))
    if not offers:
        return ""
    ((offer, count),) = offers.most_common(1)
    return offer if count == len(checks) else f"{offer} (in {count} of {len(checks)} violated cases)"


def _offer(check: CheckRecord) -> str:
    details = check.details
    if details.repair:
        return display_formula(details.repair) + (
            ", in the searched range" if details.region else ", along this sweep"
        )
    return f"add the condition {details.repair_when}" if details.repair_when else ""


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
