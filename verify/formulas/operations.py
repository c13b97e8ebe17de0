"""The table of operations: each one in floating point and in balls, and as LaTeX, as mpmath code and as plain text."""

from collections.abc import Callable
from enum import IntEnum, auto
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq
from scipy import special

from verify.formulas.values import ball_matrices, balls, floats


class Binding(IntEnum):
    """How tightly an operation holds its arguments."""

    OR = auto()
    AND = auto()
    TEST = auto()
    SUM = auto()
    PRODUCT = auto()
    POWER = auto()
    ATOM = auto()


class Operation(NamedTuple):
    """Its functions take batches, with an array's own axes last. In its forms, # is all arguments, and #1 the first.

    A form that is left empty calls it by its name. One that does not bracket its arguments has a lower `binding`.
    """

    floats: Callable[..., Any]
    balls: Callable[..., Any]
    latex: str = ""
    code: str = ""
    plain: str = ""
    binding: Binding = Binding.ATOM


def _folded(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *values: reduce(function, values)


def _either(function: Callable[..., Any], *forms: Any) -> Operation:
    """Return an operation that only moves, adds and multiplies entries, and so is the same in both arithmetics."""
    return Operation(function, function, *forms)


def _test(test: Callable[..., Any], signs: tuple[int, ...], latex: str, plain: str, code: str) -> Operation:
    forms = (f"#1 {latex} #2", code, f"#1 {plain} #2")
    return Operation(floats.comparison(test), balls.comparison(*signs), *forms, Binding.TEST)


def _order(latex: str, plain: str, *, is_strict: bool, way: int) -> Operation:
    low, high = ("#1", "#2")[::way]
    in_balls = ball_matrices.is_definite if is_strict else ball_matrices.is_semidefinite
    return Operation(
        lambda A, B: floats.is_semidefinite((B - A) * way, strictly=is_strict),
        lambda A, B: in_balls((B - A) * way),
        f"#1 {latex} #2",
        f"{'less' if is_strict else 'at_most'}(0, min(eigenvalues({high} - ({low}))))",
        f"#1 {plain} #2",
        Binding.TEST,
    )


def _all(*tests: np.ndarray) -> np.ndarray:
    """One test that is false decides it, even if another has no value."""
    return reduce(lambda a, b: np.where((a == 0) | (b == 0), 0, a * b), tests, np.ones(()))


def _any(*tests: np.ndarray) -> np.ndarray:
    return 1 - _all(*(1 - each for each in tests))


def _spectral(pick: Callable[[Any], Any], values: str, latex: str, code: str, plain: str = "") -> Operation:
    in_floats, in_balls = (getattr(each, values) for each in (floats, ball_matrices))
    return Operation(lambda A: pick(in_floats(A)), lambda A: pick(in_balls(A)), latex, code, plain)


def _flat(A: np.ndarray) -> np.ndarray:
    return A.reshape(*A.shape[:-2], -1)


def _are_equal(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _all(*np.moveaxis(balls.comparison(0)(x, y), -1, 0))


_TRIGONOMETRIC = {name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_TRIGONOMETRIC |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan")}
_NORM = r"\left\| # \right\|"

OPERATIONS: dict[str, Operation] = {
    "add": Operation(_folded(np.add), _folded(balls.add), binding=Binding.SUM),
    "negate": _either(np.negative, "-#", "-#", "-#", Binding.SUM),
    "multiply": Operation(_folded(np.multiply), _folded(balls.multiply), binding=Binding.PRODUCT),
    "divide": Operation(np.divide, balls.divide, r"\frac{#1}{#2}", "#1/#2", "#1/#2", Binding.PRODUCT),
    "power": Operation(np.power, balls.power, "{#1}^{#2}", "#1**#2", "#1^#2", Binding.POWER),
    "sqrt": Operation(np.sqrt, balls.sqrt, r"\sqrt{#}"),
    "root": Operation(floats.root, balls.root, r"\sqrt[#2]{#1}", "real_root(#)"),
    "exp": Operation(np.exp, balls.by_arb("exp"), "e^{#}"),
    "log": Operation(np.log, balls.by_arb("log"), r"\log\left(#\right)"),
    "log2": Operation(np.log2, lambda x: balls.logarithm(x, fmpq(2)), r"\log_2\left(#\right)", "log(#, 2)"),
    "log10": Operation(np.log10, lambda x: balls.logarithm(x, fmpq(10)), r"\log_{10}\left(#\right)"),
    "logarithm": Operation(
        lambda x, b: np.log(x) / np.log(b), balls.logarithm, r"\log_{#2}\left(#1\right)", "log(#)"
    ),
    **{
        name: Operation(getattr(np, name), balls.by_arb(short), rf"\{name}\left(#\right)", f"{short}(#)")
        for name, short in _TRIGONOMETRIC.items()
    },
    "pi": Operation(lambda: np.array(np.pi), lambda: np.array(arb.pi(), dtype=object), r"\pi", "pi", "pi"),
    "abs": _either(np.abs, r"\left|#\right|"),
    "sign": Operation(np.sign, balls.signum),
    "floor": Operation(np.floor, balls.floor, r"\lfloor # \rfloor", "floor(# + TIE)"),
    "ceil": Operation(np.ceil, balls.ceil, r"\lceil # \rceil", "ceil(# - TIE)"),
    "round": Operation(
        lambda x: np.floor(floats.snapped(x + 0.5)),
        lambda x: balls.floor(x + fmpq(1, 2)),
        code="floor(# + 0.5 + TIE)",
    ),
    "min": Operation(_folded(np.minimum), _folded(balls.minimum), r"\min\left\{#\right\}"),
    "max": Operation(_folded(np.maximum), _folded(balls.maximum), r"\max\left\{#\right\}"),
    "factorial": Operation(floats.factorial, balls.factorial, r"\left(#\right)!"),
    "binomial": Operation(special.binom, balls.binomial, r"\binom{#1}{#2}"),
    # Tests
    "<": _test(np.less, (-1,), "<", "<", "less(#1, #2)"),
    "<=": _test(np.less_equal, (-1, 0), r"\leq", "<=", "at_most(#1, #2)"),
    ">": _test(np.greater, (1,), ">", ">", "less(#2, #1)"),
    ">=": _test(np.greater_equal, (0, 1), r"\geq", ">=", "at_most(#2, #1)"),
    "==": _test(np.equal, (0,), "=", "==", "equal(#)"),
    "!=": _test(np.not_equal, (-1, 1), r"\neq", "!=", "(not equal(#))"),
    "≺": _order(r"\prec", "≺", is_strict=True, way=1),
    "⪯": _order(r"\preceq", "⪯", is_strict=False, way=1),
    "≻": _order(r"\succ", "≻", is_strict=True, way=-1),
    "⪰": _order(r"\succeq", "⪰", is_strict=False, way=-1),
    "equal_arrays": Operation(
        floats.are_equal, _are_equal, "#1 = #2", "equal_arrays(#)", "#1 == #2", Binding.TEST
    ),
    "and": _either(_all, "", "", "", Binding.AND),
    "or": _either(_any, "", "", "", Binding.OR),
    # Vectors and matrices
    "row": _either(lambda x: x[..., None, :], r"{#}^\top", "#.T", "transpose(#)", Binding.POWER),
    "transpose": _either(lambda A: A.mT, r"{#}^\top", "#.T", "transpose(#)", Binding.POWER),
    "flat": _either(_flat),
    "only_entry": _either(lambda x: x[..., 0], "", "(#)[0]"),
    "matmul": _either(np.matmul, r"#1 \, #2", "#1*#2", "#1*#2", Binding.PRODUCT),
    "apply": _either(lambda A, x: (A @ x[..., None])[..., 0], r"#1 \, #2", "#1*#2", "#1*#2", Binding.PRODUCT),
    "outer": _either(lambda x, row: x[..., None] * row, r"#1 \, #2", "#1*#2", "#1*#2", Binding.PRODUCT),
    "dot": _either(lambda x, y: (x * y).sum(axis=-1), r"\langle # \rangle", "fdot(#)"),
    "diag": _either(lambda x: x[..., None] * np.eye(x.shape[-1], dtype=int)),
    "trace": _either(lambda A: np.trace(A, axis1=-2, axis2=-1), r"\mathrm{Tr}\left(#\right)"),
    "det": Operation(floats.det, ball_matrices.det, r"\det\left(#\right)"),
    "inverse": Operation(floats.inverse, ball_matrices.inverse, "{#}^{-1}", "#**-1", "#^-1", Binding.POWER),
    "matrix_power": Operation(
        floats.matrix_power,
        ball_matrices.matrix_power,
        "{#1}^{#2}",
        "matrix_power(#)",
        "#1^#2",
        Binding.POWER,
    ),
    "matrix_exp": Operation(floats.matrix_exp, ball_matrices.matrix_exp, "e^{#}", "expm(#)", "exp(#)"),
    "matrix_log": Operation(
        floats.matrix_log, ball_matrices.matrix_log, r"\log\left(#\right)", "of_spectrum(log, #)", "log(#)"
    ),
    "norm": Operation(lambda x: np.sqrt((x * x).sum(axis=-1)), balls.norm, _NORM),
    "p_norm": Operation(floats.p_norm, balls.p_norm, r"\left\| #1 \right\|_{#2}", "p_norm(#)", "norm(#)"),
    "max_norm": Operation(
        lambda x: np.abs(x).max(axis=-1),
        lambda x: balls.maximum.reduce(np.abs(x), axis=-1),
        rf"{_NORM}_\infty",
        "norm(#, inf)",
        "norm(#, inf)",
    ),
    "frobenius_norm": Operation(
        lambda A: np.sqrt((A * A).sum(axis=(-2, -1))),
        lambda A: balls.norm(_flat(A)),
        f"{_NORM}_F",
        "mnorm(#, 'F')",
    ),
    "operator_norm": _spectral(
        lambda s: s[..., 0], "singular_values", _NORM, "max(singular_values(#))", "norm(#)"
    ),
    "nuclear_norm": _spectral(
        lambda s: s.sum(axis=-1), "singular_values", f"{_NORM}_*", "sum(singular_values(#))"
    ),
    "lambda_min": _spectral(
        lambda s: s[..., 0], "eigenvalues", r"\lambda_{\min}\left(#\right)", "min(eigenvalues(#))"
    ),
    "lambda_max": _spectral(
        lambda s: s[..., -1], "eigenvalues", r"\lambda_{\max}\left(#\right)", "max(eigenvalues(#))"
    ),
}
TESTS = {name for name, each in OPERATIONS.items() if each.binding <= Binding.TEST} | {"all"}
