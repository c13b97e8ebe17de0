"""Symbols and parsed formulas, written the way the field prints them."""

import ast
import re

GREEK = dict(
    zip(
        "αβγδεζηθκλμνξπρστφψω",
        "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi psi omega".split(),  # noqa: SIM905
        strict=True,
    )
)
_LETTERS = {name: letter for letter, name in GREEK.items()}
_MEASURED = {"r_prime": "r'", "trace": r"\mathrm{Tr}\,\Sigma_m", "f_norm": r"\Vert{f^*}\Vert"}
_RELATIONS = {ast.Lt: "<", ast.LtE: r"\leq", ast.Gt: ">", ast.GtE: r"\geq", ast.Eq: "="}
_FENCES = {
    "sqrt": (r"\sqrt{", "}"),
    "abs": (r"\left|", r"\right|"),
    "floor": (r"\lfloor ", r"\rfloor"),
    "ceil": (r"\lceil ", r"\rceil"),
}
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def display_name(name: str) -> str:
    """Return a symbol for plain text: gamma0 is γ₀."""
    stem = name.removesuffix("0")
    return _LETTERS[stem] + "₀" * (stem != name) if stem in _LETTERS else name


def symbol_latex(name: str) -> str:
    if name in _MEASURED:
        return _MEASURED[name]
    stem = name.rstrip("0123456789")
    index = f"_{{{name[len(stem) :]}}}" if stem != name else ""
    if stem in _LETTERS:
        return rf"\{stem}{index}"
    if len(stem) == 1 and stem.isalpha():
        return stem + index
    return r"\text{" + re.sub(r"[\W_]+", " ", name) + "}"


def to_latex(node: ast.expr, least: int = _SUM) -> str:
    """Typeset a tree that `Formula` has accepted, in brackets if it binds less tightly than `least`."""
    text, binding = _typeset(node)
    return text if binding >= least else rf"\left({text}\right)"


def _typeset(node: ast.expr) -> tuple[str, int]:
    match node:
        case ast.Constant(value):
            mantissa, _, power = str(value).partition("e")
            return (rf"{mantissa} \cdot 10^{{{int(power)}}}", _PRODUCT) if power else (mantissa, _ATOM)
        case ast.Name(name):
            return symbol_latex(name), _PRODUCT if name == "trace" else _ATOM
        case ast.UnaryOp(op, operand):
            return "-" * isinstance(op, ast.USub) + to_latex(operand, _PRODUCT), _SUM
        case ast.BinOp(left, ast.Div(), right):
            return rf"\frac{{{to_latex(left)}}}{{{to_latex(right)}}}", _PRODUCT
        case ast.BinOp(left, ast.Pow(), right):
            return f"{{{to_latex(left, _ATOM)}}}^{{{_exponent(right)}}}", _POWER
        case ast.BinOp(left, ast.Mult(), right):
            second = to_latex(right, _PRODUCT)
            times = r" \cdot " if re.match(r"\{*(\d|\\frac|\\text)", second) else r"\, "
            return to_latex(left, _PRODUCT) + times + second, _PRODUCT
        case ast.BinOp(left, op, right):
            return (
                f"{to_latex(left)} {'+' if isinstance(op, ast.Add) else '-'} {to_latex(right, _PRODUCT)}",
                _SUM,
            )
        case ast.Call(ast.Name(name), arguments):
            opening, closing = _FENCES.get(name, (rf"\mathrm{{{name}}}\left(", r"\right)"))
            return opening + ", ".join(map(to_latex, arguments)) + closing, _POWER
        case ast.Compare(left, ops, rest):
            steps = (f" {_RELATIONS[type(op)]} {to_latex(side)}" for op, side in zip(ops, rest, strict=True))
            return to_latex(left) + "".join(steps), _SUM
        case ast.BoolOp(joiner, tests):
            word = rf"\;\text{{{'and' if isinstance(joiner, ast.And) else 'or'}}}\; "
            return word.join(
                to_latex(test, _ATOM if isinstance(test, ast.BoolOp) else _SUM) for test in tests
            ), _SUM
        case ast.IfExp(test, body, otherwise):
            rows = rf"{to_latex(body)} & \text{{if }}\, {to_latex(test)} \\ {to_latex(otherwise)} & \text{{otherwise}}"
            return rf"\begin{{cases}} {rows} \end{{cases}}", _SUM
    raise AssertionError(node)


def _exponent(node: ast.expr) -> str:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        top = to_latex(node.left, _SUM if isinstance(node.left, ast.UnaryOp) else _PRODUCT)
        return f"{top}/{to_latex(node.right, _POWER)}"
    return to_latex(node)
