"""The five verdicts, and how one is compared with the verdict that was expected."""

from enum import StrEnum


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"
    OUT_OF_SCOPE = "out-of-scope"
    DIVERGED = "diverged"


UP_TO_LOGS = "holds up to log factors"  # how holds is shown where a log factor is not ruled out


class Status(StrEnum):
    """What is known of an assumption."""

    MET = "met"
    NOT_MET = "not met"
    UNKNOWN = "unknown"


STATUS = {Verdict.HOLDS: Status.MET, Verdict.VIOLATED: Status.NOT_MET, Verdict.INCONCLUSIVE: Status.UNKNOWN}


def contradicts(verdict: str, expected: str, *, strict: bool = False) -> bool:
    """Say whether a verdict counts as a failure. An undecided one does only under `strict`."""
    if verdict == expected:
        return False
    if verdict in (Verdict.INCONCLUSIVE, Verdict.OUT_OF_SCOPE):
        return strict
    return not (verdict == Verdict.DIVERGED and expected == Verdict.OUT_OF_SCOPE)
