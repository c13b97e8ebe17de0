"""The findings in plain sentences, generated from the results."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from verify.results.records import CheckRecord, ClaimRecord, StudyRecord
from verify.results.verdict import Verdict, contradicts

FEW_CLAIMS = 8


class Finding(NamedTuple):
    """A sentence, with the verdict that marks it and the claims that it links to."""

    verdict: str
    headline: str
    text: str = ""
    claims: tuple[str, ...] = ()


def tally(checks: list[CheckRecord]) -> list[tuple[str, int]]:
    """Count the verdicts, in their fixed order."""
    counts = Counter(check.verdict for check in checks)
    return [(verdict.value, counts[verdict]) for verdict in Verdict if counts[verdict]]


def signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}".replace("-", "−")


def exponent_range(checks: list[CheckRecord], name: str = "exponent") -> str:
    """Return the span of an exponent over the checks that are in scope, or nothing if they have none."""
    values = [getattr(check.details, name) for check in checks if check.verdict != Verdict.OUT_OF_SCOPE]
    known = [value for value in values if value is not None]
    return " to ".join(dict.fromkeys(map(signed, (min(known), max(known))))) if known else ""


def overview(checks: list[CheckRecord]) -> str:
    phrases = {
        "holds": ("holds", "hold"),
        "violated": ("is violated", "are violated"),
        "inconclusive": ("is inconclusive", "are inconclusive"),
        "out-of-scope": ("lies outside the assumptions", "lie outside the assumptions"),
        "diverged": ("diverged", "diverged"),
    }
    parts = [f"{count} {phrases[verdict][0 if count == 1 else 1]}" for verdict, count in tally(checks)]
    return f"Of {_count(len(checks), 'check')}, {_joined(parts)}." if len(checks) > 1 else ""


def findings(results: StudyRecord) -> Iterator[Finding]:
    claims = [(claim, checks) for claim, checks in results.by_claim() if checks]
    for claim, checks in claims:
        if violated := _with(checks, Verdict.VIOLATED):
            yield _violation(claim, checks, violated)
    for claim, checks in claims:
        for check in checks:
            if check.verdict == Verdict.HOLDS and contradicts(check.verdict, check.expected):
                text = (
                    f"It holds for {check.case_name or 'its one case'}, where {check.expected} was expected."
                )
                yield Finding(Verdict.HOLDS, f"{claim.title}: unexpected.", text, (claim.id,))
    held = [(claim, checks) for claim, checks in claims if _stands(checks)]
    yield from (
        _holding(claim, checks) for claim, checks in held if claim.featured or len(claims) <= FEW_CLAIMS
    )
    if len(claims) > FEW_CLAIMS:
        yield from _holding_in_brief(held)
    for claim in results.claims:
        if claim.drifts and (claim.featured or len(claims) <= FEW_CLAIMS):
            text = " ".join(drift.text for drift in claim.drifts)
            yield Finding("", f"{claim.title}: its constant drifts.", text, (claim.id,))
        if claim.summary:
            yield Finding("", f"{claim.title}.", claim.summary, (claim.id,))
    for verdict, headline in (
        (Verdict.INCONCLUSIVE, "could not be decided."),
        (Verdict.OUT_OF_SCOPE, "broke an assumption."),
        (Verdict.DIVERGED, "diverged."),
    ):
        if found := _with(results.checks, verdict):
            text = found[0].reason if len(found) == 1 else _WHERE_TO_LOOK[verdict]
            yield Finding(verdict, f"{_count(len(found), 'check')} {headline}", text, _ids(found))


_WHERE_TO_LOOK = {
    Verdict.INCONCLUSIVE: "Each says what would settle it.",
    Verdict.OUT_OF_SCOPE: "They are measured and drawn, but not judged.",
    Verdict.DIVERGED: "Each says where.",
}


def _stands(checks: list[CheckRecord]) -> bool:
    """A claim is not summed up as holding while a case that is known to be false is undecided."""
    expected_false = (check for check in checks if check.expected == Verdict.VIOLATED)
    doubted = any(check.verdict not in (Verdict.VIOLATED, Verdict.HOLDS) for check in expected_false)
    return bool(_with(checks, Verdict.HOLDS)) and not _with(checks, Verdict.VIOLATED) and not doubted


def _violation(claim: ClaimRecord, checks: list[CheckRecord], violated: list[CheckRecord]) -> Finding:
    share = "" if len(checks) == 1 else f" in {len(violated)} of {len(checks)} cases"
    if searched := [check for check in violated if check.details.region]:
        evidence = searched[0].reason
    elif measured := exponent_range(violated):
        claimed = exponent_range(violated, "bound_exponent")
        evidence = (
            f"The measured exponent of {violated[0].plot.x_label} is {measured}; the bound's is {claimed}."
            f"{_predicted(violated)}"
        )
        evidence += "".join(f" {remark}" for remark in violated[0].details.remarks if len(violated) == 1)
    else:
        evidence = violated[0].reason if len(violated) == 1 or not violated[0].because else ""
    text = " ".join(dict.fromkeys([evidence, *(check.because for check in violated)])).strip()
    return _about(claim, Verdict.VIOLATED, share, text)


def _holding(claim: ClaimRecord, checks: list[CheckRecord]) -> Finding:
    holding = _with(checks, Verdict.HOLDS)
    share = "" if len(checks) == 1 else f" in {len(holding)} of {len(checks)} cases"
    text = holding[0].reason if len(holding) == 1 else ""
    if measured := exponent_range(holding):
        text = f"The measured exponent is {measured}; the bound's is {exponent_range(holding, 'bound_exponent')}."
        text += _predicted(holding)
        text += "".join(f" {remark}" for remark in holding[0].details.remarks if len(holding) == 1)
    elif len(holding) > 1 and all(check.details.peak for check in holding):
        text = f"The peak is at {'; '.join(map(_peak, holding))}."
    if vacuous := sum(check.details.vacuous for check in holding):
        some = f" in {vacuous} of them" if vacuous < len(holding) else ""
        text += f" The untrained model meets the bound too{some}."
    if all(check.details.bound_falls is False for check in holding):
        text += " The bound does not fall."
    return _about(claim, Verdict.HOLDS, share, text)


def _predicted(checks: list[CheckRecord]) -> str:
    limit = exponent_range(checks, "predicted_exponent")
    return f" In the limit the predicted one is {limit}." if limit else ""


def _about(claim: ClaimRecord, verdict: Verdict, share: str, text: str) -> Finding:
    text = f"{text} {claim.origin}".strip()
    return Finding(verdict, f"{claim.title}: {verdict.value}{share}.", text, (claim.id,))


def _peak(check: CheckRecord) -> str:
    places = " to ".join(dict.fromkeys(f"{x:.3g}" for x in check.details.peak))
    return f"{check.plot.x_label} = {places} for {check.label or check.panel}"


def _holding_in_brief(held: list[tuple[ClaimRecord, list[CheckRecord]]]) -> Iterator[Finding]:
    holding = [check for _, checks in held for check in _with(checks, Verdict.HOLDS)]
    if not holding:
        return
    tightness = Counter(check.details.tightness for check in holding)
    rates = sum(tightness[name] for name in ("tight", "loose", "unknown"))
    text = (
        f"Of their {rates} rates, {tightness['tight']} are tight and {tightness['loose']} are loose."
        if rates
        else ""
    )
    if vacuous := sum(check.details.vacuous for check in holding):
        text += f" {vacuous} are vacuous: the untrained model meets them too."
    yield Finding(Verdict.HOLDS, f"In all, {_count(len(held), 'claim')} held in every decided case.", text)


def _with(checks: list[CheckRecord], verdict: Verdict) -> list[CheckRecord]:
    return [check for check in checks if check.verdict == verdict]


def _ids(checks: list[CheckRecord]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(check.claim for check in checks))


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
