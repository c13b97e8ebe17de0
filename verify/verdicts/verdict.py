"""The five verdicts, and how one is compared with the verdict that was expected."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"
    OUT_OF_SCOPE = "out-of-scope"
    DIVERGED = "diverged"


@dataclass(frozen=True)
class Judgement:
    """A verdict and the evidence for it, as a sentence."""

    verdict: Verdict
    reason: str


def contradicts(verdict: str, expected: str, *, strict: bool = False) -> bool:
    """Say whether a verdict counts as a failure. An undecided one does only under `strict`."""
    if verdict == expected:
        return False
    if verdict in (Verdict.INCONCLUSIVE, Verdict.OUT_OF_SCOPE):
        return strict
    return not (verdict == Verdict.DIVERGED and expected == Verdict.OUT_OF_SCOPE)
