"""Find the clauses that only give the range of another's index, as "for all t < T" does after a hypothesis on x_t."""

from collections.abc import Sequence
from itertools import takewhile

from verify.formulas.latex_cursor import Cursor
from verify.formulas.latex_tokens import TokenType
from verify.lemmas.clauses import Clause
from verify.lemmas.declarations import subjects_of
from verify.lemmas.vocabulary import Role


def ranges_of(hypotheses: Sequence[Clause], claims: Sequence[Clause]) -> dict[Clause, list[Clause]]:
    """Return, for each hypothesis or definition with an index, the clauses in its sentence that give its range."""
    subjects = (subject for each in hypotheses for side in each.sides for subject in subjects_of(side))
    declared = {
        token.text for each in subjects for token in each.last or ()
    }  # at first, the sequences' lengths
    ranges: dict[Clause, list[Clause]] = {}
    for clause in hypotheses:
        may_be_range = clause.opener == Role.FOR or not clause.is_first
        indices = counted_by(clause) - declared if may_be_range else set()
        covered = _covered_by(clause, indices, hypotheses, claims)
        for each in covered:
            ranges.setdefault(each, []).append(clause)
        if not covered:
            declared |= {each.name for each in clause.letters}
    return ranges


def counted_by(clause: Clause) -> set[str]:
    """Return the letters whose range it may give: t in `t < T`, `1 <= t <= T` and `t = 1, …, T`."""
    if any(letter.subscript for letter in clause.letters):
        return set()
    names = [letter.name for letter in clause.letters]
    ends_at_a_letter = clause.signs[-1:] in (["<"], ["<="]) and [each.kind for each in clause.sides[-1]] == [
        TokenType.NAME
    ]
    return set(names[:-1] if ends_at_a_letter and len(names) > 1 else names)


def _covered_by(
    clause: Clause, indices: set[str], hypotheses: Sequence[Clause], claims: Sequence[Clause]
) -> list[Clause]:
    """Return the hypotheses with these indices that come before it, with no claim between; or else those after it.

    It covers none after it if the claim of its sentence has the index too, as in "for all t with x_t > 0, x_t < 1".
    """
    sentence = sorted(
        (each for each in (*hypotheses, *claims) if each.sentence == clause.sentence),
        key=lambda each: each.place,
    )
    before, after = sentence[: sentence.index(clause)][::-1], sentence[sentence.index(clause) + 1 :]
    earlier = [
        each for each in takewhile(lambda each: each not in claims, before) if indices & _indices(each)
    ]
    if (
        earlier
        or clause.opener != Role.FOR
        or any(indices & _indices(each) for each in sentence if each in claims)
    ):
        return earlier
    later = takewhile(
        lambda each: each not in claims and not (each.opener == Role.FOR and each.is_first), after
    )
    return [each for each in later if indices & _indices(each)]


def _indices(clause: Clause) -> set[str]:
    """Return the letters in the subscripts of its symbols, but for those that a sum or a list of its own binds."""
    free: set[str] = set()
    bound: set[str] = set()
    for i, token in enumerate(clause.tokens[1:-1], start=1):
        if token.text == "_":
            subscript, owner = Cursor(clause.tokens[i:]).scripts()["_"], clause.tokens[i - 1]
            names = [each.text for each in subscript if each.kind == TokenType.NAME]
            if owner.kind == TokenType.COMMAND or owner.text in (")", "⦄"):
                bound.update(names[:1])
            else:
                free.update(names)
    return free - bound
