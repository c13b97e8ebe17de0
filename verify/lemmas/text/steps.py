"""A lemma's claims as steps: each comparison of a chain, and its two ends."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from rfbounds.errors import InputError
from verify.formulas import building
from verify.formulas.syntax.from_latex import RELATIONS
from verify.formulas.syntax.latex_tokens import Token, split
from verify.formulas.tree import REDUCTIONS, Node, conjuncts
from verify.lemmas.lemma import ENDS, RATE_SIGNS, Step
from verify.lemmas.text.clauses import Clause
from verify.lemmas.text.conditions import conditions_of
from verify.lemmas.text.declarations import spaces_of
from verify.lemmas.text.scope import LemmaSymbols
from verify.lemmas.text.vocabulary import Trait

HIDDEN_CONSTANTS = {"O": "≲", "Omega": "≳", "Theta": "≍"}
WAYS = {"<": 1, "<=": 1, "≺": 1, "⪯": 1, "≲": 1, ">": -1, ">=": -1, "≻": -1, "⪰": -1, "≳": -1}


def steps_of(claims: Sequence[Clause], scope: LemmaSymbols, *, with_ends: bool) -> list[Step]:
    chains = [chain for clause in claims for chain in _chains(clause, scope)]
    steps = []
    for number, chain in enumerate(chains, start=1):
        labels = [f"step {k}" for k in range(1, len(chain) + 1)] if len(chain) > 1 else [""]
        if len(chain) > 1 and with_ends and (sign := _overall([each.sign for each in chain])):
            chain, labels = [*chain, chain[0]._replace(sign=sign, right=chain[-1].right)], [*labels, ENDS]
        claim = f"claim {number}" if len(chains) > 1 else ""
        steps += [
            each._replace(label=", ".join(filter(None, (claim, label))))
            for each, label in zip(chain, labels, strict=True)
        ]
    return steps


def _chains(clause: Clause, scope: LemmaSymbols) -> Iterator[list[Step]]:
    if not clause.signs or (clause.signs == ["∈"] and not _hidden_constant(clause.sides[1], scope)):
        yield from ([each] for each in _in_words(clause, scope))
        return
    if clause.traits - {Trait.PLURAL}:
        raise InputError(f"describes the claim {clause} in words; put those in a hypothesis")
    sides, signs = [scope.read(clause.sides[0])], []
    for sign, tokens in zip(clause.signs, clause.sides[1:], strict=True):
        hidden = _hidden_constant(tokens, scope) if sign in ("=", "∈", "<=", ">=") else None
        if hidden and hidden[0] == "≲" and sign in ("=", "∈") and len(sides) == 1:
            sides[0] = building.call("abs", sides[0])
        sides.append(scope.read(hidden[1] if hidden else tokens))
        signs.append(hidden[0] if hidden else RELATIONS.get(sign, sign))
    for side in sides:
        for name in sorted(side.symbols & {each.value for each in side.walk() if each.op in REDUCTIONS}):
            if not scope.has(name):
                raise InputError(
                    f"has the index {name} outside its sum too; put all the sum's terms in brackets"
                )
    is_asymptotic = set(clause.signs).isdisjoint(RATE_SIGNS)
    yield [
        _step(left, sign, right, is_asymptotic)
        for (left, right), sign in zip(pairwise(sides), signs, strict=True)
    ]


def _in_words(clause: Clause, scope: LemmaSymbols) -> list[Step]:
    """Return the steps of a claim such as "A - B is positive definite", or that a number lies in an interval."""
    tests = [each for test in conditions_of(clause, scope) for each in conjuncts(test)]
    is_definite = bool(clause.traits & {Trait.DEFINITE, Trait.SEMIDEFINITE})
    tests = [each for each in tests if not (is_definite and each.op == "equal_arrays")]
    is_whole = Trait.WHOLE in clause.traits.union(*(each.traits for each in spaces_of(clause)))
    if not tests or is_whole or any(each.op not in WAYS for each in tests):
        raise InputError(f"claims {clause}, which is no comparison; write one, as in $x \\le y$")
    return [Step(each.args[0], each.op, each.args[1]) for each in tests]


def _hidden_constant(side: Sequence[Token], scope: LemmaSymbols) -> tuple[str, list[Token]] | None:
    """Return the sign and the inside of a side such as O(1/n)."""
    if (
        len(side) < 4
        or side[0].text not in HIDDEN_CONSTANTS
        or scope.has(side[0].text)
        or side[1].text != "("
    ):
        return None
    inside = split(side[2:], [], until_closed=True)[0][0]
    if len(inside) != len(side) - 3:
        raise InputError(r"has O(…) as a part of a side; write the whole claim with \lesssim")
    return HIDDEN_CONSTANTS[side[0].text], inside


def _step(left: Node, sign: str, right: Node, is_asymptotic: bool) -> Step:
    if sign not in (*WAYS, "≍", "=="):
        raise InputError(
            rf"claims a relation that cannot be checked, {sign}; write one such as \le, = or \preceq"
        )
    left, right = building.compared(left, "<=" if sign in RATE_SIGNS else sign, right).args
    return Step(left, sign, right, is_asymptotic=is_asymptotic)


def _overall(signs: list[str]) -> str | None:
    """Return how the two ends of a chain compare, if all its steps go one way."""
    others = [each for each in signs if each not in ("==", "≍")]
    if len({WAYS[each] for each in others}) > 1:
        return None
    if set(signs) & set(RATE_SIGNS):
        return {1: "≲", -1: "≳"}[WAYS[others[0]]] if others else "≍"
    return next((each for each in others if each in "<>≺≻"), others[0] if others else "==")
