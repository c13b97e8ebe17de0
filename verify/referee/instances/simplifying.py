"""Make an instance easy to print: with few digits and many zeros, for as long as it still serves."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from verify.referee.instances.candidates import Candidate, Scorer
from verify.referee.loop import Strategy
from verify.verdicts.intervals import Array

DIGITS = (1, 2, 3, 4, 6, 9)
MOST_CANDIDATES = 1200  # that are tried with one entry changed

Serves = Callable[[Candidate], bool]


def simplified(scorer: Scorer, candidate: Candidate, serves: Serves) -> Strategy[Candidate]:
    """Round all its numbers as far as it still serves, then each unknown further, and then each entry."""
    changes = [
        {name: _rounded(each, digits) for name, each in candidate.members.items()} for digits in DIGITS
    ]
    candidate = (yield from _first_that_serves(scorer, candidate, changes, serves)) or candidate
    for name in candidate.members:
        changes = [{name: _rounded(candidate.members[name], digits)} for digits in DIGITS[:3]]
        candidate = (yield from _first_that_serves(scorer, candidate, changes, serves)) or candidate
    stop = scorer.count + MOST_CANDIDATES
    for name, member in candidate.members.items():
        for index in np.ndindex(member.shape):
            if scorer.count < stop and scorer.budget.left:
                changes = [{name: each} for each in _with_rounder_entry(candidate.members[name], index)]
                candidate = (yield from _first_that_serves(scorer, candidate, changes, serves)) or candidate
    return candidate


def _first_that_serves(
    scorer: Scorer, candidate: Candidate, changes: Sequence[Mapping[str, Array]], serves: Serves
) -> Strategy[Candidate | None]:
    options = []
    for change in changes:
        mended = {name: candidate.stage.families[name].mend(each) for name, each in change.items()}
        kept = {name: each + 0.0 for name, each in mended.items() if each is not None}
        members = {**candidate.members, **kept}
        if len(kept) == len(change) and _length(members) <= _length(candidate.members):
            options.append(Candidate(candidate.stage, members))
    before = scorer.excluded.copy()
    scored = (yield from scorer.score(options)) if options else []
    scorer.excluded = before
    for each in filter(serves, scored):
        if each.value <= 0 or (yield from scorer.is_clear(each)):
            return each
    return None


def _rounded(member: Array, digits: int) -> Array:
    """Keep so many digits of each entry, and none of one that is negligible beside the largest."""
    kept = np.where(np.abs(member) < 10.0 ** (-digits - 1) * np.abs(member).max(), 0, member)
    return np.array([float(f"{entry:.{digits}g}") for entry in kept.flat]).reshape(member.shape)


def _with_rounder_entry(member: Array, index: tuple[int, ...]) -> Iterator[Array]:
    entry = float(member[index])
    for value in dict.fromkeys([0.0, float(np.sign(entry)), float(f"{entry:.1g}"), float(f"{entry:.2g}")]):
        if value == entry:
            return
        changed = np.array(member)
        changed[index] = value
        yield changed


def _length(members: Mapping[str, Array]) -> int:
    """Return about how many digits it takes to print them."""
    return sum(len(f"{abs(entry):.12g}".strip("0.")) for each in members.values() for entry in each.flat)
