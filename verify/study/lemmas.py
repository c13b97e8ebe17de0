"""A study's claims that are lemmas: in words, or as formulas in the unknowns of [for_all] with no model."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rfbounds.errors import InputError
from verify.claims.domains import Axis
from verify.claims.places import Place, StudyError, at
from verify.claims.unknowns import Unknown
from verify.formulas.building import call, compared, entry, minus, negative, times
from verify.formulas.formula import CONSTANTS, Formula
from verify.formulas.tree import ONE, ZERO, Node, Shape, conjuncts, number, substituted, symbol
from verify.lemmas.compiling import claims_of
from verify.lemmas.lemma import Lemma, Step, Variable
from verify.lemmas.text.conditions import Tests
from verify.lemmas.text.reading import read_lemma
from verify.lemmas.text.vocabulary import Trait
from verify.report.layout import CaseLayout, ClaimLayout, Style
from verify.report.words.lemmas import claim_latex, claim_words, reading_of
from verify.results.verdict import Verdict
from verify.study.domains import variable_of
from verify.study.schema import CheckSpec, ClaimSpec, StudySpec
from verify.study.unknowns import shapes_of, unknown_of

BESIDE_A_LEMMA = {
    "lemma",
    "best",
    "id",
    "title",
    "note",
    "source",
    "own",
    "topic",
    "featured",
    "expect",
    "because",
    "only",
    "caption",
}
BESIDE_FORMULAS = {"for_all", "quantity", "when", "exact", "allowance", "statement", "y_label"}
SIGNS = {"at_most": "<=", "at_least": ">=", "rate": "≲", "lower_rate": "≳", "exact_rate": "≍", "equals": "<="}
TRAITS = {"psd": {Trait.SEMIDEFINITE}, "distribution": {Trait.SIMPLEX}, "orthonormal": {Trait.ORTHOGONAL}}


def is_lemma(study: StudySpec, claim: ClaimSpec) -> bool:
    """Return whether it has a lemma, or else no model and a quantity in its own unknowns."""
    if claim.lemma is not None:
        return True
    names = {*(claim.for_all or study.for_all), *study.constants, *CONSTANTS}
    quantity, has_model = (
        claim.quantity or study.quantity,
        "model" in claim.model_fields_set | study.model_fields_set,
    )
    if has_model or not quantity or not (claim.for_all or study.for_all):
        return False
    try:
        return (
            Formula(quantity, shapes=shapes_of(study, claim.for_all or study.for_all)).tree.symbols <= names
        )
    except InputError:  # it is refused later, with its place
        return False


def lemma_layout(study: StudySpec, index: int) -> ClaimLayout:
    spec, place = study.claims[index], ("claims", index)
    allowed = BESIDE_A_LEMMA | (set() if spec.lemma is not None else {*BESIDE_FORMULAS, *SIGNS})
    for key in sorted(spec.model_fields_set - allowed):
        raise StudyError(
            (*place, key),
            f"does not go with a claim that has no model, whose keys are {', '.join(sorted(allowed))}",
        )
    if spec.best is True:
        raise StudyError((*place, "best"), 'names the constant of a lemma, as in best = "C"')
    with at(*place, "lemma") if spec.lemma is not None else at(*place):
        lemma = (
            read_lemma(spec.lemma, spec.best or None)
            if spec.lemma is not None
            else _from_keys(study, spec, place)
        )
        shown = {
            key: getattr(study if getattr(spec, key) is None else spec, key)
            for key in ("source", "own", "topic")
        }
        shown |= {key: getattr(spec, key) for key in ("note", "caption", "featured")}
        expected = Verdict((spec if "expect" in spec.model_fields_set else study).expect)
        return layout_of(lemma, spec.id or f"claim-{index + 1}", spec.title, expected, spec.because, **shown)


def layout_of(
    lemma: Lemma,
    name: str,
    title: str = "",
    expected: Verdict = Verdict.HOLDS,
    because: str = "",
    **shown: Any,
) -> ClaimLayout:
    cases = tuple(
        CaseLayout(
            claim=claim,
            style=Style(y_label=_quantity_label(step), label=step.label),
            expected=expected,
            because=because,
            lemma=lemma,
            step=step,
        )
        for step, claim in claims_of(lemma)
    )
    return ClaimLayout(
        id=name,
        title=title or claim_words(lemma),
        statement=claim_latex(lemma),
        reading=tuple(reading_of(lemma)),
        cases=cases,
        group=f"lemma {name}",
        **shown,
    )


def _quantity_label(step: Step) -> str:
    return "The right side" if step.sign == "≳" else "The left side"


def _from_keys(study: StudySpec, spec: ClaimSpec, place: Place) -> Lemma:
    for_all = spec.for_all or study.for_all
    shapes, named = shapes_of(study, for_all), {"e": call("exp", ONE), "pi": Node("pi")}
    ties = {
        name: value
        for name, value in (study.constants | for_all).items()
        if isinstance(value, str | int | float)
    }
    named = {name: each for name, each in named.items() if name not in for_all}
    named |= {name: Formula(value, shapes=shapes).tree for name, value in ties.items()}

    def written_out(tree: Node) -> Node:
        for _ in named:
            tree = substituted(tree, named)
        if unknown := sorted(tree.symbols - (for_all.keys() - ties.keys())):
            raise InputError(
                f"has the unknown symbol {unknown[0]!r}; give it a range in [for_all], or a value in [constants]"
            )
        return tree

    def read(key: str, *, is_test: bool = False) -> Node:
        with at(*place, key):
            stated = getattr(spec, key)
            return written_out(
                Formula(
                    getattr(study, key) if stated is None else stated, is_test=is_test, shapes=shapes
                ).tree
            )

    variables = []
    hypotheses: list[Node] = []
    for name, stated in ((name, each) for name, each in for_all.items() if name not in ties):
        with at(*place, "for_all", name):
            variable, tests = _variable(name, stated, tuple(map(written_out, shapes.get(name, ()))))
        variables.append(variable)
        hypotheses += map(written_out, tests)
    hypotheses += conjuncts(read("when", is_test=True)) if spec.when or study.when else []
    return Lemma(variables=tuple(variables), hypotheses=tuple(hypotheses), steps=(_step(spec, read),))


def _step(spec: CheckSpec, read: Callable[[str], Node]) -> Step:
    if len(spec.statements) != 1 or (spec.allowance is None) == (spec.equals is not None):
        raise InputError(f"give exactly one of {', '.join(SIGNS)}, and an allowance with equals alone")
    (key,) = spec.statements
    left, right = read("quantity"), read(key)
    if key == "equals":
        allowed = times(_number(spec.allowance or 0), ONE if right == ZERO else call("abs", right))
        left, right = call("abs", minus(left, right)), allowed
    return Step(left, SIGNS[key], right)


def _variable(name: str, stated: Any, shape: Shape) -> tuple[Variable, list[Node]]:
    if isinstance(stated, Mapping):
        unknown = unknown_of(name, stated)
        variable = Variable(
            name, shape, bool(unknown.count), is_symmetric=unknown.kind in ("symmetric", "psd")
        )
        return variable, list(_of_an_instance(unknown, variable))
    found, node = variable_of(name, stated, None), symbol(name)
    if isinstance(found, Axis):
        ends = [(">=", found.start)] if found.sign > 0 else [(">", 0), ("<=", found.start)]
    elif found.is_range:
        ends = list(zip((">=", "<="), found.values, strict=True))
    else:
        return Variable(name, is_whole=found.is_whole), [
            Node("or", tuple(compared(node, "==", _number(each)) for each in found.values))
        ]
    return Variable(name, is_whole=found.is_whole), [compared(node, sign, _number(end)) for sign, end in ends]


def _of_an_instance(unknown: Unknown, variable: Variable) -> Iterator[Node]:
    if unknown.kind == "convex":
        raise InputError("is a function, which only a model can use")
    if unknown.decreasing and unknown.count:
        raise InputError("cannot be decreasing and have a count without a model; state it as a lemma")
    tests, traits = (
        Tests(("i′", "j′", "k′")),
        TRAITS.get(unknown.kind, set()) if unknown.ends[0] <= 0 else set(),
    )
    term = entry(variable.node, tests.index) if unknown.count else variable.node
    found = list(tests.by_traits(term, traits | ({Trait.NONINCREASING} if unknown.decreasing else set())))
    for sign, order, end in zip((">=", "<="), "⪰⪯", unknown.ends, strict=True):
        if math.isfinite(end) and not (unknown.kind == "psd" and end == 0):
            multiple = times(_number(end), call("identity", term.shape[0]))
            found.append(
                compared(term, order, multiple)
                if variable.is_symmetric
                else tests.compared(term, sign, _number(end))
            )
    if unknown.norm:
        found.append(
            compared(call("dot", term, term), "==", times(_number(unknown.norm), _number(unknown.norm)))
        )
    yield from tests.closed(found)


def _number(value: float) -> Node:
    return negative(_number(-value)) if value < 0 else number(repr(value))
