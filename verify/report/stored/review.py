"""What a reviewer can send of a proved counterexample: a paragraph of LaTeX, and a script that needs only mpmath."""

import builtins
import keyword
import re
import textwrap
from fractions import Fraction

import numpy as np
from flint import arb, ctx, fmpq

from verify.claims.formal import Disproof
from verify.formulas.building import compared
from verify.formulas.names import symbol_latex
from verify.formulas.tree import Node, substituted
from verify.formulas.values import balls
from verify.formulas.values.balls import Ball
from verify.formulas.values.proof import PRECISIONS
from verify.formulas.writing import as_code, as_typeset, decimal_form, decimal_latex
from verify.lemmas.lemma import Lemma, Step
from verify.report.words.instances import MOST_PRINTED
from verify.report.words.lemmas import comparison_words, exact_form, number_form, rounded_form, step_latex
from verify.report.words.phrases import joined
from verify.results.ledger import STUDY_MARK

SCRIPT_DIGITS = 45  # of a number that no short decimal gives
_FROM_MPMATH = [
    "acos",
    "asin",
    "atan",
    "binomial",
    "ceil",
    "cos",
    "cosh",
    "det",
    "diag",
    "eigsy",
    "exp",
    "expm",
    "eye",
    "factorial",
    "fdot",
    "floor",
    "fprod",
    "inf",
    "log",
    "log10",
    "matrix",
    "mnorm",
    "mp",
    "mpf",
    "norm",
    "pi",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "svd_r",
    "tan",
    "tanh",
]
_HELPERS = {
    "TIE": "TIE = mpf(10) ** (68 - mp.dps)  # sides that are nearer than this share of their size count as equal",
    "equal": "def equal(a, b): return abs(a - b) <= TIE * (max(abs(a), abs(b)) if a and b else 1)",
    "less": "def less(a, b): return a < b and not equal(a, b)",
    "at_most": "def at_most(a, b): return a < b or equal(a, b)",
    "equal_arrays": "def equal_arrays(A, B): return mnorm(A - B, 1) <= TIE * (mnorm(A, 1) + mnorm(B, 1))",
    "span": "def span(first, last): return map(mpf, range(int(ceil(first - TIE)), int(floor(last + TIE)) + 1))",
    "entry": "def entry(x, i, first): return x[int(i) - first]",
    "part": "def part(x, i, first): return x[int(i) - first] if isinstance(x, list) else x[int(i) - first, :].T",
    "recurrence": "def recurrence(terms, step, last, first):\n    for t in span(first + len(terms), last):\n"
    "        terms.append(step(terms, t))\n    return terms[int(last) - first]",
    "real_root": "def real_root(x, n): return sign(x) * abs(x) ** (1 / n)",
    "p_norm": "def p_norm(x, p): return sum(abs(each) ** p for each in x) ** (1 / p)",
    "trace": "def trace(A): return sum(A[i, i] for i in range(A.rows))",
    "eigenvalues": "def eigenvalues(A): return eigsy((A + A.T) / 2)[0]",
    "singular_values": "def singular_values(A): return svd_r(A, compute_uv=False)",
    "of_spectrum": "def of_spectrum(f, A):\n    values, Q = eigsy((A + A.T) / 2)\n"
    "    return Q * diag([f(abs(x)) for x in values]) * Q.T",
    "matrix_power": "def matrix_power(A, p): return A ** int(p) if p == int(p) else of_spectrum(lambda x: x ** p, A)",
}


def _with_constant(step: Step, found: Disproof) -> Step:
    return step._replace(
        left=substituted(step.left, found.constants), right=substituted(step.right, found.constants)
    )


def paragraph_of(step: Step, found: Disproof) -> str:
    """Return the paragraph. It needs amsmath."""
    values = joined([_value_latex(name, each) for name, each in found.stated.items()])
    compare = comparison_words(step.sign, found.sides, bool(step.left.shape))
    compare = re.sub(r"-?\d[\d.]*(e-?\d+)?", lambda number: f"${decimal_latex(number[0])}$", compare)
    constants = "".join(
        f" with ${symbol_latex(name)} = {as_typeset(each)}$" for name, each in found.constants.items()
    )
    take = (
        f"Take {values}. All the hypotheses hold there, but {compare}." if values else f"In fact {compare}."
    )
    text = f"The claim ${step_latex(step)}$ is false{constants or ' as stated'}. {take}"
    text += " This was verified in ball arithmetic."
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False) + "\n"


def _value_latex(name: str, values: np.ndarray) -> str:
    def number(each: Ball) -> str:
        return (
            decimal_latex(exact)
            if (exact := exact_form(each))
            else decimal_latex(number_form(each).replace("…", r"\ldots "))
        )

    def array(part: np.ndarray) -> str:
        if part.ndim == 2:
            return (
                r"\begin{pmatrix} "
                + r" \\ ".join(" & ".join(map(number, row)) for row in part)
                + r" \end{pmatrix}"
            )
        return (
            f"({', '.join(array(part[k, ...]) for k in range(len(part)))})"
            if part.ndim
            else number(part.item())
        )

    if values.size > MOST_PRINTED or (values.ndim > 1 and values.shape[-1] > 10):
        return f"${symbol_latex(name)}$ as in the attached script"
    return f"${symbol_latex(name)} = {array(values)}$"


def script_of(lemma: Lemma, step: Step, found: Disproof) -> str:
    """Return a program that checks the hypotheses and prints both sides. It holds nothing of the lemma's own text."""
    step = _with_constant(step, found)
    sequences = {each.name for each in lemma.variables if each.is_sequence and len(each.shape) == 3}

    def code(node: Node) -> str:
        return as_code(node, _identifier)

    conclusion = compared(
        Node("symbol", value="left", shape=step.left.shape),
        step.sign,
        Node("symbol", value="right", shape=step.left.shape),
    )
    lines = [
        *(
            f"{_identifier(name)} = {_literal(each, name in sequences)}"
            for name, each in found.stated.items()
        ),
        "",
        *(f"assert {code(each)}" for each in lemma.hypotheses),
        f"left = {code(step.left)}",
        f"right = {code(step.right)}",
        "print('The hypotheses hold. The sides are', mp.nstr(left, 25), 'and', mp.nstr(right, 25), sep='\\n')",
        f"assert not {as_code(conclusion, str)}",
        "print('So the claim is false.')",
    ]
    text = "\n".join(lines)
    needed: set[str] = set()
    while (
        more := (
            set(re.findall(r"\w+", " ".join([text, *(_HELPERS[each] for each in needed)]))) & _HELPERS.keys()
        )
        - needed
    ):
        needed |= more
    helpers = "\n".join(each for name, each in _HELPERS.items() if name in needed)
    imported = ", ".join(each for each in _FROM_MPMATH if re.search(rf"\b{each}\b", f"{helpers} {text}"))
    head = f"{STUDY_MARK} It checks a counterexample, and needs only mpmath."
    return f"{head}\nfrom mpmath import {imported}\n\nmp.dps = {_digits(found)}\n{helpers}\n\n{text}\n"


def _digits(found: Disproof) -> int:
    """Return a precision at which sides that differ are no tie, and no number of the witness passes for 0."""
    left, right = found.sides
    with ctx.workprec(PRECISIONS[-1]):
        gap = (left - right) / (right if balls.sign(left) and balls.sign(right) else 1)
    numbers = [gap, *(number for each in found.stated.values() for number in each.flat)]
    logs = [balls.as_float(abs(arb(each)).log()) for each in numbers if balls.sign(each) in (-1, 1)]
    return int(np.clip(75 - min(logs, default=0) / np.log(10), 100, 100_000))


def _identifier(name: str) -> str:
    spelled = re.sub(r"\W", "_", name, flags=re.ASCII)
    is_taken = (
        keyword.iskeyword(spelled)
        or spelled in (*_FROM_MPMATH, *_HELPERS, "left", "right")
        or hasattr(builtins, spelled)
    )
    return f"{spelled}_" if is_taken else spelled if spelled.isidentifier() else f"_{spelled}"


def _literal(values: np.ndarray, is_list: bool = False) -> str:
    def nested(part: np.ndarray) -> str:
        if part.ndim:
            return f"[{', '.join(nested(part[k, ...]) for k in range(len(part)))}]"
        number = part.item()
        is_short = isinstance(number, fmpq) and number.height_bits() < 1100
        return repr(
            decimal_form(Fraction(int(number.p), int(number.q)))
            if is_short
            else rounded_form(number, SCRIPT_DIGITS)
        )

    if is_list:
        return f"[{', '.join(map(_literal, values))}]"
    return f"matrix({nested(values)})" if values.ndim else f"mpf({nested(values)})"
