"""What a rule returns."""

from dataclasses import dataclass

from verify.results.verdict import Verdict


@dataclass(frozen=True)
class Judgement:
    """A verdict and the evidence for it, as a sentence."""

    verdict: Verdict
    reason: str
