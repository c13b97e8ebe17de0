"""Tell a lemma's claims from its hypotheses. Where the words leave that open, the lemma is refused."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from rfbounds.errors import InputError
from verify.formulas.syntax.latex_tokens import TokenType
from verify.lemmas.text.clauses import ADVICE, Clause, is_range, letters_of, unclear
from verify.lemmas.text.vocabulary import OPENERS, Role, Trait

SHORT = 3  # tokens of a side that may be the end of a range, as n - 1 is


class Parts(NamedTuple):
    """`constants` are said to exist, and `probability` is how often the claims hold."""

    hypotheses: list[Clause]
    claims: list[Clause]
    constants: list[Clause]
    probability: Clause | None


def parts_of(clauses: Sequence[Clause]) -> Parts:
    probabilities = [each for each in clauses if each.opener == Role.PROBABILITY]
    constants = list(filter(_is_constant, clauses))
    rest = [each for each in clauses if each not in (*probabilities, *constants)]
    claims: list[Clause] = []
    for _, sentence in groupby(clauses, lambda each: each.sentence):
        claims += _claims_in(list(sentence), rest, has_claim=bool(claims))
    if not claims:
        raise InputError(f"has no claim; {ADVICE}")
    hypotheses = [each for each in rest if each not in claims]
    for clause in hypotheses:
        if claims[0].place < clause.place < claims[-1].place and not clause.is_equation:
            raise InputError(
                f"has {clause} between two claims, where it may be meant for either; check each alone"
            )
        narrows = clause.letters and {each.name for each in clause.letters} <= clause.known
        if narrows and not clause.is_equation and clause.sentence == claims[0].sentence < claims[-1].sentence:
            raise InputError(f"has {clause}, which may be meant for its first claim alone; check each alone")
    for constant in constants:
        _check_order(constant, hypotheses)
    if len(probabilities) > 1:
        raise InputError("gives two probabilities; check each claim alone")
    return Parts(hypotheses, claims, constants, next(iter(probabilities), None))


def _is_constant(clause: Clause) -> bool:
    if clause.opener == Role.EXISTS and not clause.after_comma:
        is_c = bool(clause.letters) and all(each.stem in ("c", "C") for each in clause.letters)
        if not clause.traits & {Trait.CONSTANT, Trait.UNIVERSAL} and not is_c:
            raise InputError(
                f"says that {clause} exists, which only a constant can; write “there is a constant”"
            )
        return True
    if (
        clause.opener == Role.WITH
        and Trait.CONSTANT in clause.traits
        and Trait.UNIVERSAL not in clause.traits
    ):
        raise InputError(
            f"does not say whether the constant {clause} is any or some; write “for all” or “for some constant”"
        )
    return Trait.UNIVERSAL in clause.traits


def _claims_in(sentence: list[Clause], rest: list[Clause], has_claim: bool) -> list[Clause]:
    """Return the claims of a sentence: those that its words mark, or else the one that a comma sets off."""
    own, opener = [each for each in sentence if each in rest], sentence[0].lead
    later = [each for each in rest if each.sentence > sentence[0].sentence]
    # What follows "there is a constant such that" is claimed, though "such that" elsewhere opens a hypothesis.
    asserted = [b for a, b in pairwise(sentence) if (a.opener, b.opener) == (Role.EXISTS, Role.WITH)]
    marked = [each for each in own if each.opener not in OPENERS or each in asserted]
    set_off = [each for each in own if each not in marked and each.after_comma and not _declares(each, rest)]
    if then := next((each for each in marked if each.opener == Role.THEN), None):
        marked, set_off = (
            [each for each in listed if each.place >= then.place] for listed in (marked, set_off)
        )
    elif not has_claim and any(each.opener == Role.THEN for each in later):
        if (marked or set_off) and opener not in (Role.LET, Role.IF, Role.DEFINE):
            raise unclear((marked or set_off)[0])
        return []
    if marked:
        _check_trailing([each for each in own if each.place > marked[-1].place], rest)
        claims = [each for each in marked if each.is_first or not _declares(each, rest)]
        for before, each in pairwise(claims):
            if each.after_comma and is_range(each.tokens) and not (each.after_and or is_range(before.tokens)):
                raise unclear(each)
        return claims
    if later and opener in (Role.LET, Role.DEFINE, Role.WITH):
        return []
    if not all(each.after_and and each.opener == set_off[0].opener for each in set_off[1:]):
        raise unclear(set_off[0])
    if set_off:
        _check_trailing([each for each in own if each.place > set_off[-1].place], rest)
        return set_off
    return [] if later or has_claim else [each for each in own if each.after_comma and each.signs][-1:]


def _check_trailing(clauses: list[Clause], rest: list[Clause]) -> None:
    """Refuse what may be a second claim after the hypotheses of the first, as in "A for x > 0, and B for x < 0"."""
    for i, clause in enumerate(clauses):
        may_be_claim = not clause.is_first and clause.opener != Role.WITH and not _declares(clause, rest)
        if may_be_claim and (clause.after_comma or any(each.is_first for each in clauses[i:])):
            raise unclear(clause)


def _declares(clause: Clause, clauses: list[Clause]) -> bool:
    """Return whether it only defines, or gives the range of, a symbol that no other clause declares."""
    others = (
        each for each in clauses if each.place < clause.place or (each.is_first and each.opener in OPENERS)
    )
    known = {letter.name for each in others if each is not clause for letter in each.letters}
    new = {letter.stem for letter in clause.letters if letter.name not in known}
    if not clause.signs or clause.signs == ["≔"]:
        return True
    if not new or clause.signs[-1] in ("∈", "∼"):
        return bool(new)
    if clause.signs == ["="] and any(each.name not in known for each in letters_of(clause.sides[0])):
        return True
    formulas = [side for side in clause.sides if not letters_of(side)]
    names = [{token.text for token in side if token.kind == TokenType.NAME} for side in formulas]
    return all(
        not used or (len(side) <= SHORT and not used & new)
        for side, used in zip(formulas, names, strict=True)
    )


def _check_order(constant: Clause, hypotheses: list[Clause]) -> None:
    """Refuse a constant that stands between two quantifiers, since it may then depend on the first."""
    earlier = [each for each in hypotheses if each.place < constant.place and not each.is_equation]
    is_quantified = any(each.opener == Role.FOR and each.place > constant.place for each in hypotheses)
    if earlier and is_quantified and Trait.UNIVERSAL not in constant.traits:
        raise InputError(
            f"lets the constant {constant} depend on {earlier[0]}; give that one value, or write “a universal constant”"
        )
