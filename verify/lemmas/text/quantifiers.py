"""Find the clauses that only give the range of another's index, as "for all t < T" does after a hypothesis on x_t."""

from collections.abc import Sequence
from itertools import takewhile

from rfbounds.errors import InputError
from verify.formulas.syntax.latex_cursor import Cursor
from verify.formulas.syntax.latex_tokens import TokenType
from verify.lemmas.text.clauses import Clause, is_range
from verify.lemmas.text.declarations import subjects_of
from verify.lemmas.text.vocabulary import Role


def ranges_of(hypotheses: Sequence[Clause], claims: Sequence[Clause]) -> dict[Clause, list[Clause]]:
    """Return, for each hypothesis or definition with an index, the clauses in its sentence that give its range."""
    subjects = (subject for each in hypotheses for side in each.sides for subject in subjects_of(side))
    lengths = {token.text for each in subjects for token in each.last or ()}
    declared = set(lengths)
    ranges: dict[Clause, list[Clause]] = {}
    for clause in hypotheses:
        may_be_range = clause.opener == Role.FOR or not clause.is_first
        indices = counted_by(clause) - declared if may_be_range else set()
        covered = _covered_by(clause, indices, hypotheses, claims)
        if not covered and clause.opener == Role.FOR and clause.is_first and counted_by(clause):
            covered = _quantified(clause, {clause.letters[0].name} - lengths, hypotheses, claims)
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


def _quantified(
    clause: Clause, names: set[str], hypotheses: Sequence[Clause], claims: Sequence[Clause]
) -> list[Clause]:
    """Return the hypotheses that a "for all" within them is about, though it may repeat a symbol of the lemma.

    Only an index can be bound so. Any other symbol would become one more unknown, and "for all" then "for some".
    """
    own = (each for each in hypotheses if each.sentence == clause.sentence and each is not clause)
    ends = [each.place for each in claims if each.sentence == clause.sentence]
    within = [
        each
        for each in own
        if (each.place < clause.place and not each.is_equation and each.opener != Role.FOR)
        or (
            each.place > clause.place
            and clause.is_inner
            and (each.after_comma or each.opener == Role.WE_HAVE)
        )
        if not any(min(each.place, clause.place) < end < max(each.place, clause.place) for end in ends)
    ]
    about = [
        each for each in within if names & {token.text for token in each.tokens} and not is_range(each.tokens)
    ]
    about = [each for each in about if each.signs]
    for each in about:
        if not names & _indices(each):
            raise InputError(
                f"assumes {each} for all {clause}, which no search can meet; assume it at the one value that is needed"
            )
    return [each for each in within if names & _indices(each)]


def _indices(clause: Clause) -> set[str]:
    """Return the letters in its subscripts and its sums' limits, but for those that it binds itself."""
    free: set[str] = set()
    bound: set[str] = set()
    for i, token in enumerate(clause.tokens[1:-1], start=1):
        if token.text == "_":
            scripts, owner = Cursor(clause.tokens[i:]).scripts(), clause.tokens[i - 1]
            names = [each.text for each in scripts["_"] if each.kind == TokenType.NAME]
            if owner.kind == TokenType.COMMAND:
                free.update(
                    names, (each.text for each in scripts.get("^", ()) if each.kind == TokenType.NAME)
                )
            if owner.kind == TokenType.COMMAND or owner.text in (")", "⦄"):
                bound.update(names[:1])
            else:
                free.update(names)
    return free - bound
