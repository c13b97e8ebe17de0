"""Make a witness easy to print: with few digits and many zeros, for as long as it still serves."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from verify.claims.families import rounded
from verify.referee.examples import VISIBLE
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate, Members
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.scores import NO_RATIO
from verify.verdicts.intervals import Array

DIGITS = (1, 2, 3, 4, 6, 9)
ROUNDING = 1e-4  # in the log of the ratio, which it may cost any other witness
MOST_CANDIDATES = 1200  # that are tried with one entry changed
MOST_ENTRIES = 300  # of an unknown whose entries are rounded one by one

Serves = Callable[[Candidate], bool]


def simplified(profile: Profile, witness: Candidate, rounding: float = ROUNDING) -> Strategy[Candidate]:
    """Bring it to an ordinary scale, and round all its numbers, then each unknown's, and then each entry.

    It stays on its side of the bound. An instance that breaks the bound may lose half of its excess.
    """
    rank = witness.rank
    excess = abs(rank) if abs(rank) < NO_RATIO / 2 else 1
    loss = max(excess / 2, excess - 1) if profile.maximiser.has_stopped else min(rounding, excess / 2)
    if profile.claim.formal and rank > 0:  # a proof needs only an excess that shows in print
        loss = rank - min(rank / 2, VISIBLE)

    def serves(option: Candidate) -> bool:
        if profile.claim.formal and profile.claim.bound.is_rate:
            return option.rank >= rank - rounding
        return option.rank >= rank - loss and (option.rank > 0) == (rank > 0)

    for name in witness.members:
        witness = yield from _first_that_serves(profile, witness, list(_milder(witness, name)), serves)
    changes = [{name: rounded(each, digits) for name, each in witness.members.items()} for digits in DIGITS]
    witness = yield from _first_that_serves(profile, witness, changes, serves)
    stop = profile.scorer.count + MOST_CANDIDATES
    for name, member in witness.members.items():
        changes = [{name: rounded(member, digits)} for digits in DIGITS[:4]]
        witness = yield from _first_that_serves(profile, witness, changes, serves)
        for index in np.ndindex(member.shape) if member.size <= MOST_ENTRIES else ():
            if profile.scorer.count < stop and profile.budget.left:
                changes = [{name: each} for each in _with_rounder_entry(witness.members[name], index)]
                witness = yield from _first_that_serves(profile, witness, changes, serves)
    return witness


def _first_that_serves(
    profile: Profile, witness: Candidate, changes: Sequence[Members], serves: Serves
) -> Strategy[Candidate]:
    """Return the witness with the first change that makes it simpler and still serves, or else as it is."""
    assert witness.score
    options = []
    for change in changes:
        mended = {name: witness.stage.families[name].mend(each) for name, each in change.items()}
        option = witness.changed({name: each + 0.0 for name, each in mended.items() if each is not None})
        if _clumsiness(option.members) < _clumsiness(witness.members):
            options.append(option)
    if witness.score.has_spread and not profile.scorer.can_afford(options, witness.score.trials, SHARE / 2):
        return witness
    for each in filter(serves, (yield from profile.scorer.score(options, witness.score.trials))):
        if (yield from profile.round_off.is_clear(each)):
            return each
    return witness


def _with_rounder_entry(member: Array, index: tuple[int, ...]) -> Iterator[Array]:
    entry = float(member[index])
    for value in dict.fromkeys([0.0, float(np.sign(entry)), float(f"{entry:.1g}"), float(f"{entry:.2g}")]):
        if value == entry:
            return
        changed = np.array(member)
        changed[index] = value
        yield changed


def _milder(witness: Candidate, name: str) -> Iterator[Members]:
    """Yield an unbounded instance at the powers of 10 from 1 to its own scale."""
    family, member = witness.stage.families[name], witness.members[name]
    scale = _scale(member)
    for power in range(0, scale, 1 if scale > 0 else -1):
        if (scaled := family.scaled(member, 10.0 ** (power - scale))) is not None:
            yield {name: scaled}


def _scale(member: Array) -> int:
    return round(np.log10(np.abs(member).max() or 1))


def _clumsiness(members: Members) -> tuple[int, int]:
    """Return how many powers of 10 they are from an ordinary size, and about how many digits it takes to print them."""
    digits = sum(
        len(f"{abs(entry):.11e}"[:13].strip("0.")) for each in members.values() for entry in each.flat
    )
    return sum(abs(_scale(each)) // 3 for each in members.values() if each.ndim), digits
