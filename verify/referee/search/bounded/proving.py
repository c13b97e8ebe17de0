"""The test for round-off where a claim is on formulas alone: a candidate passes if it is a proved counterexample."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from verify.claims.families import rounded
from verify.claims.formal import Disproof
from verify.claims.reals import Reals
from verify.formulas.tree import Node
from verify.formulas.values.proof import Failure, Place, Point, Proof, disprove, exact_point
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import Candidate
from verify.referee.search.bounded.formulas import FormulaScorer

ALL_DIGITS = 17
SHORTEST_FIRST = (1, 2, 3, 4, 6, 9, 12, ALL_DIGITS)
LIKELIEST_FIRST = (ALL_DIGITS, 12, 6, 3)
CLEAR = 1e-5  # a rank at which a candidate that cannot be proved keeps the claim from holding


class Prover:
    """`unproved` is a candidate that clearly breaks the claim, but was not shown to meet the hypotheses exactly."""

    def __init__(self, scorer: FormulaScorer) -> None:
        self._scorer = scorer
        self._known: dict[Candidate, bool] = {}
        self.unproved: Candidate | None = None

    def is_clear(self, witness: Candidate) -> Strategy[bool]:
        yield from ()  # nothing is sampled
        if self._scorer.claim.bound.is_rate or witness.rank <= 0:
            return True
        if witness not in self._known:
            self._known[witness] = bool(self.refutation(witness, digits=LIKELIEST_FIRST))
        return self._known[witness]

    def refutation(
        self, witness: Candidate, constants: Mapping[str, Node] = {}, digits: Sequence[int] = SHORTEST_FIRST
    ) -> Disproof | None:
        """Return the proof for the first of these roundings of it that has one."""
        formal, stage, failures = self._scorer.formal, witness.stage, set()
        for option in _roundings(witness, digits):
            self._scorer.budget.charge(self._scorer.work(stage).in_balls)
            found = disprove(
                formal.hypotheses, formal.conclusion(constants), self._point(option), list(_movable(option))
            )
            if isinstance(found, Proof):
                left, right = (found.value(each).item() for each in formal.shown_sides(constants))
                return Disproof(self._stated(found), constants, (left, right))
            failures.add(found)
        if failures == {Failure.OUTSIDE} and witness.rank > CLEAR and not constants:
            self.unproved = self.unproved or witness
        return None

    def stated_at(self, candidate: Candidate) -> dict[str, np.ndarray]:
        """Return the unknowns as the claim states them, in fractions or balls."""
        return self._stated(Proof(self._point(candidate), 0))

    def _stated(self, proof: Proof) -> dict[str, np.ndarray]:
        return {name: proof.value(tree) for name, tree in self._scorer.formal.stated.items()}

    def _point(self, candidate: Candidate) -> Point:
        return exact_point({**self._scorer.numbers(candidate.stage), **candidate.members})


def _roundings(witness: Candidate, digits: Sequence[int]) -> Iterator[Candidate]:
    families, seen = witness.stage.families, set()
    for count in digits:
        mended = {name: families[name].mend(rounded(each, count)) for name, each in witness.members.items()}
        option = witness.changed(
            {name: np.asarray(each) + 0.0 for name, each in mended.items() if each is not None}
        )
        if (key := b"".join(np.asarray(each).tobytes() for each in option.members.values())) not in seen:
            seen.add(key)
            yield option


def _movable(candidate: Candidate) -> Iterator[Place]:
    """Yield the places that can change alone, as an entry off the diagonal of a symmetric matrix cannot."""
    for name, family in candidate.stage.families.items():
        if isinstance(family, Reals):
            places = np.ndindex(family.shape)
            yield from ((name, each) for each in places if not family.is_symmetric or each[-1] == each[-2])
