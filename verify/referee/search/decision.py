"""What a search found, before it is put into reasons and numbers."""

from dataclasses import dataclass, field, replace

from verify.claims.formal import Disproof
from verify.referee.search.bounded.candidates import Candidate
from verify.referee.search.outwards.growth import RayTests
from verify.referee.search.outwards.rays import Ray
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.verdicts.result import Reason, because


@dataclass(frozen=True)
class Decision:
    """`doubt` says why the claim does not hold, though no test is against it.

    tested: for an inequality, its test at the `worst` candidate and those next to it. On formulas alone, a
        `disproof` takes its place.
    """

    verdict: Verdict
    rays: list[Ray]
    growth: RayTests = field(default_factory=RayTests)
    tested: Conclusion | None = None
    worst: Candidate | None = None
    doubt: Reason | None = None
    disproof: Disproof | None = None

    @property
    def to_limits(self) -> list[Ray]:
        """The rays that lead to a limit, and can be swept."""
        return [ray for ray in self.rays if not ray.is_cut and ray.lead is not None]

    def in_doubt(self, code: str, **facts: object) -> "Decision":
        return replace(self, verdict=Verdict.INCONCLUSIVE, doubt=because(code, **facts))
