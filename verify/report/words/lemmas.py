"""A lemma in words: how it was read, and what was found."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from verify.claims.formal import Sought
from verify.formulas.building import described
from verify.formulas.names import display_formula, display_name
from verify.formulas.operations import OPERATIONS
from verify.formulas.tree import TRUE, Node, symbol
from verify.formulas.values import balls
from verify.formulas.values.balls import Ball
from verify.formulas.writing import as_plain, as_typeset, decimal_form
from verify.lemmas.laws import LAWS
from verify.lemmas.lemma import ENDS, Lemma, Step, Variable
from verify.report.words.instances import MOST_PRINTED
from verify.report.words.phrases import Sentence, joined
from verify.report.words.sampled import sampled_words

Stated = Mapping[str, np.ndarray]  # fractions or balls

LONGEST_EXACT = 16  # characters of a number that is printed exactly
CONVENTIONS = {
    ("log", "matrix_log"): "The logarithm is natural.",
    ("norm",): "The norm of a vector is Euclidean.",
    ("operator_norm",): "The norm of a matrix is the operator norm.",
}
RATE_SIGNS = {"≲": r"\lesssim", "≳": r"\gtrsim", "≍": r"\asymp"}
SHOWN_SIGNS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "_prime": "′"}


def plain(node: Node) -> str:
    if node.op == "all":
        term, test, first, last = map(plain, node.args)
        return f"{term} for {plain(symbol(node.value))} = {first}, …, {last}" + f" with {test}" * (
            node.args[1] != TRUE
        )
    text = display_formula(as_plain(node)).replace(" * ", "*")
    text = re.sub(r"mean\(\(1 if (.*?) else 0\)\)", r"Pr(\1)", text)
    for sign, shown in SHOWN_SIGNS.items():
        text = text.replace(sign, shown)
    return text


def step_words(step: Step) -> str:
    return f"{plain(step.left)} {SHOWN_SIGNS.get(step.sign, step.sign)} {plain(step.right)}"


def step_latex(step: Step) -> str:
    form = f"#1 {RATE_SIGNS[step.sign]} #2" if step.sign in RATE_SIGNS else OPERATIONS[step.sign].latex
    return form.replace("#1", as_typeset(step.left)).replace("#2", as_typeset(step.right))


def claim_words(lemma: Lemma) -> str:
    """Return the claim, with each chain on one line."""
    return _chained(lemma, step_words, plain, " and ")


def claim_latex(lemma: Lemma) -> str:
    often = (
        rf" \quad \text{{with probability}}\; {as_typeset(lemma.probability)}" if lemma.probability else ""
    )
    return _chained(lemma, step_latex, as_typeset, r", \quad ") + often


def _chained(lemma: Lemma, whole: Callable[[Step], str], side: Callable[[Node], str], joiner: str) -> str:
    steps, text = [each for each in lemma.steps if not each.label.endswith(ENDS)], ""
    for before, step in zip([None, *steps], steps, strict=False):
        goes_on = before and before.right == step.left
        text += (
            whole(step).removeprefix(side(step.left)) if goes_on else (joiner if before else "") + whole(step)
        )
    return text


def reading_of(lemma: Lemma) -> list[str]:
    """Return a line each for its unknowns, its definitions, its hypotheses and its claim."""
    trees = [*lemma.hypotheses, *lemma.claimed]
    constants = [
        f"{display_name(each.name)}, one {'positive ' * each.is_positive}number for all"
        for each in lemma.constants
    ]
    often = f", with probability at least {plain(lemma.probability)}" if lemma.probability else ""
    parts = {
        "Unknowns": "; ".join(map(_variable_words, lemma.unknowns)),
        "Random": "; ".join(map(_variable_words, lemma.random)),
        "Constant": "; ".join(constants),
        "Definitions": "; ".join(dict(reversed(list(_definitions(trees)))).values()),
        "Hypotheses": "; ".join(map(plain, lemma.hypotheses)),
        "Claim": claim_words(lemma) + often,
    }
    notes = [text for ops, text in CONVENTIONS.items() if any(each.has(*ops) for each in trees)]
    if any(each.sign in RATE_SIGNS for each in lemma.steps):
        notes.append("One hidden constant must serve for all the unknowns.")
    return [*(f"{name}: {text}." for name, text in parts.items() if text), *filter(None, [" ".join(notes)])]


def _variable_words(variable: Variable) -> str:
    kind = described(variable.term_shape).replace("a ", "a symmetric " if variable.is_symmetric else "a ", 1)
    if not variable.term_shape:
        kind = "a whole number" if variable.is_whole else "a real number"
    if law := variable.law:
        given = [
            f"{name} {plain(each)}"
            for name, each in zip(LAWS[law.name].parameters, law.parameters, strict=True)
        ]
        kind = f"{'independent and ' * variable.is_sequence}{law.name}{f' with {joined(given)}' if given else ''}"
    name = display_name(variable.name)
    if not variable.is_sequence:
        return f"{name}, {kind}"
    return f"{name}[{variable.first}], …, {name}[{plain(variable.last)}], each {kind}"


def _definitions(trees: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """Yield each use of a definition, by the name that it defines."""
    for node in (node for tree in trees for node in tree.walk()):
        if node.op == "named":
            body, label = node.args
            yield (label.args[0] if label.op == "entry" else label).value, f"{plain(label)} = {plain(body)}"
        elif node.op == "recurrence":
            (name, index, start), (step, _, *firsts) = node.value, node.args
            terms = [f"{display_name(name)}[{start + k}] = {plain(each)}" for k, each in enumerate(firsts)]
            yield name, f"{', '.join(terms)}, and then {display_name(name)}[{index}] = {plain(step)}"


def exact_form(number: Ball) -> str | None:
    """Return a fraction with all its digits, if they are few."""
    text = (
        decimal_form(Fraction(int(number.p), int(number.q)))
        if isinstance(number, fmpq) and number.height_bits() < 1100
        else ""
    )
    return text if 0 < len(text) <= LONGEST_EXACT else None


def rounded_form(number: Ball, digits: int) -> str:
    with ctx.workprec(4 * digits + 64):
        text = arb(number).mid().str(digits, radius=False)
    mantissa, _, power = text.partition("e")
    if power and -5 < int(power) < digits + 2:
        return format(Decimal(text).normalize(Context(digits)), "f")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + (
        f"e{int(power)}" if power else ""
    )


def number_form(number: Ball) -> str:
    mantissa, mark, power = rounded_form(number, 12).partition("e")
    return exact_form(number) or f"{mantissa}…{mark}{power}"


def sides_apart(left: Ball, right: Ball) -> tuple[str, str]:
    """Return both with four digits, or with as many as show that they differ."""
    forms = ((rounded_form(left, digits), rounded_form(right, digits)) for digits in range(4, 60))
    differ = (each for each in forms if each[0] != each[1] and balls.sign(left - right) != 0)
    return next(differ, (rounded_form(left, 4), rounded_form(right, 4)))


def values_words(stated: Stated) -> str:
    """Return the values, the whole numbers first."""

    def nested(values: np.ndarray) -> str:
        return (
            f"[{', '.join(nested(values[k, ...]) for k in range(len(values)))}]"
            if values.ndim
            else number_form(values.item())
        )

    def words(name: str, values: np.ndarray) -> str:
        if values.size > MOST_PRINTED:
            return f"the {' × '.join(map(str, values.shape))} entries of {display_name(name)} that the report gives"
        return f"{display_name(name)} = {nested(values)}"

    return joined([words(name, each) for name, each in stated.items()])


def _at(stated: Stated) -> str:
    return f"at {values_words(stated)}" if stated else ""


def comparison_words(sign: str, sides: Sequence[Ball], is_of_arrays: bool) -> str:
    """Return how the sides compare. Of arrays, they are a number that the claim wants at 0 or above, and 0."""
    left, right = sides_apart(*sides)
    if not is_of_arrays:
        return (
            f"both sides are {left}"
            if balls.sign(sides[0] - sides[1]) == 0
            else f"the sides are {left} and {right}"
        )
    if sign == "==":
        return f"the difference of the sides has the norm {left}"
    order = ("right", "left")[:: 1 if sign in "≺⪯" else -1]
    return f"the {order[0]} side minus the {order[1]} has the eigenvalue {left}"


def _proved(at: Stated, is_provable: bool, **sides: Any) -> str:
    found = " ".join(filter(None, (_at(at), comparison_words(**sides))))
    if is_provable:
        return f"False, and proved so: {found}."
    return f"False, if these terms can be continued without end under the hypotheses: {found}."


def _best(sought: Sought, value: float, at: Stated, is_limit: bool, is_settled: bool) -> str:
    name = (
        "hidden constant"
        if sought.is_hidden
        else f"{'smallest' if sought.is_smallest else 'largest'} {display_name(sought.name)}"
    )
    start = (
        f"The {name} that serves is {value:.6g}"
        if is_settled
        else f"In the range searched, the {name} that serves is {value:.6g}"
    )
    if is_limit:
        return f"{start}. It is needed only in a limit, on the way through {values_words(at)}."
    return f"{start}; it is needed {_at(at) or 'in any case'}."


def _sharp(name: str, value: Node, at: Stated, **sides: Any) -> str:
    found = f"{_at(at)} {comparison_words(**sides)}".strip()
    return f"It is proved that {display_name(name)} = {plain(value)} fails: {found}."


def _conflict(sought: Sought, at: Stated, is_alone: bool) -> str:
    name = "hidden constant" if sought.is_hidden else f"value of {display_name(sought.name)}"
    if is_alone:
        return f"No {name} serves {_at(at)}, however {'large' if sought.is_smallest else 'small'} it is."
    return f"No {name} serves: the one that other points need fails {_at(at)}."


def _unbounded(sought: Sought, value: float | None, at: Stated) -> str:
    name = "hidden constant" if sought.is_hidden else f"value of {display_name(sought.name)}"
    needed = (
        f": it must be at {'least' if sought.is_smallest else 'most'} {value:.3g} {_at(at)}" if value else ""
    )
    return f"No {name} serves{needed}, and it gets worse further on."


def _covered(count: int, sizes: Mapping[str, tuple[float, float]]) -> str:
    ranges = joined(
        [f"{display_name(name)} from {low:,.0f} to {high:,.0f}" for name, (low, high) in sizes.items()]
    )
    points = f"{count:,} points" if count != 1 else "its one point"
    return f"No counterexample was found at {points}{f', with {ranges}' if ranges else ''}; that is no proof."


SENTENCES: dict[str, Sentence] = {
    "lemma.proved": _proved,
    "lemma.sampled": sampled_words,
    "lemma.covered": _covered,
    "lemma.closest": lambda ratio: (
        "The sides come together, so the claim has no room to spare."
        if abs(ratio - 1) < 1e-6
        else f"The closest ratio of the left side to the right is {ratio:.6g}."
    ),
    "lemma.solved": "Where the digits end in …, the proof has an exact solution of the equations.",
    "lemma.unproved": lambda at: (
        f"It seems to fail {_at(at)}, but no point near that was proved to meet the hypotheses exactly."
    ),
    "lemma.tie": lambda at: (
        f"The sides seem to be equal near {values_words(at)}, which a strict claim does not allow."
    ),
    "lemma.out_of_digits": (
        "But the claim still gets worse towards an edge of its region, where floating point runs out of digits."
    ),
    "lemma.seen": lambda rarest: (
        f"Sampling cannot see what is rarer than {rarest:g}, so the claim was judged as far as that and no further."
    ),
    "lemma.rare": (
        "The claim may rest on draws that are too rare to sample, so it can be violated but cannot hold."
    ),
    "constant.rising": "The constant that is needed was still getting worse where the search ended.",
    "constant.turns": "The ratio of the sides grows throughout the search, but falls again very far beyond it.",
    "lemma.undefined": lambda at: (
        f"A side has no value {_at(at)}, though the hypotheses allow that; such a point is no counterexample."
    ),
    "lemma.not_whole": lambda name: (
        f"The lemma does not say that {display_name(name)} is whole; if it is, write “an integer”."
    ),
    "lemma.empty": "No point was found that meets the hypotheses, so nothing was checked.",
    "lemma.scale": "At each scale, the unknowns stay within that factor of 1, and no nearer to an end of their range.",
    "constant.best": _best,
    "constant.conflict": _conflict,
    "constant.none": _unbounded,
    "constant.any": lambda name, is_hidden: (
        f"Any positive {'constant' if is_hidden else display_name(name)} served."
    ),
    "constant.sharp": _sharp,
}
GISTS = (
    "lemma.proved",
    "lemma.sampled",
    "constant.best",
    "constant.conflict",
    "lemma.covered",
    "lemma.empty",
)  # the first says most
