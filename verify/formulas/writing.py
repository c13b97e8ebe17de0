"""A tree as it stands, in plain text, in LaTeX or as Python code for mpmath."""

import re
from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise

from verify.formulas.names import symbol_latex
from verify.formulas.operations import OPERATIONS, Binding
from verify.formulas.tree import NO_VALUE, ONE, REDUCTIONS, TRUE, ZERO, Node, symbol

_UNSEEN = ("flat", "only_entry")  # they only change how entries are held


def as_plain(node: Node) -> str:
    """Return it in the grammar of plain formulas, with each definition by its name."""
    return _Plain().write(node)


def as_typeset(node: Node) -> str:
    return _Typeset().write(node)


def as_code(node: Node, name_of: Callable[[str], str]) -> str:
    return _Code(name_of).write(node)


def decimal_form(value: Fraction) -> str:
    """Return a fraction with all its decimals, or as p/q if they do not end."""
    with localcontext(prec=4 * len(str(value))):
        decimal = (Decimal(value.numerator) / Decimal(value.denominator)).normalize()
    if Fraction(decimal) != value:
        return str(value)
    return f"{decimal:f}" if -5 < decimal.adjusted() < 12 else f"{decimal:e}".replace("e+", "e")


def decimal_latex(text: str) -> str:
    """Return a number such as 2e-9 as LaTeX."""
    return re.sub(r"e\+?(-?)0*(\d+)$", r" \\cdot 10^{\1\2}", text)


class _Plain:
    _column = "plain"
    _brackets, _function = "(#)", "{}(#)"
    _joiners = {"multiply": "*", "and": " and ", "or": " or "}  # noqa: RUF012

    def write(self, node: Node, within: Binding = Binding.OR) -> str:
        """Return it in brackets if it binds less tightly than its place asks."""
        text = self._text(node)
        return self._brackets.replace("#", text) if self._binding(node) < within else text

    def _binding(self, node: Node) -> Binding:
        if node.op in ("named", *_UNSEEN):
            return self._binding(node.args[-1])
        if node.op == "number":
            return Binding.PRODUCT if "/" in self._number(node.value) else Binding.ATOM
        return OPERATIONS[node.op].binding if node.op in OPERATIONS else Binding.ATOM

    def _text(self, node: Node) -> str:
        match node.op:
            case "number":
                return self._number(node.value)
            case "symbol" | "name":
                return self._symbol(node.value)
            case "named" | "flat" | "only_entry":
                return self._text(node.args[-1])
            case "add":
                return self.write(node.args[0], Binding.SUM) + "".join(map(self._further_term, node.args[1:]))
            case "multiply" if node.args[0] == ZERO and node.shape:
                return self._zero(node)
            case "multiply" | "and" | "or":
                return self._joined(node)
            case op if op in REDUCTIONS:
                return self._reduction(node)
            case "entry" | "cases" | "recurrence":
                return getattr(self, f"_{node.op}")(node)
        return self._by_table(node)

    def _further_term(self, term: Node) -> str:
        sign, term = (" - ", term.args[0]) if term.op == "negate" else (" + ", term)
        return sign + self.write(term, Binding.PRODUCT)

    def _joined(self, node: Node) -> str:
        within = OPERATIONS[node.op].binding
        parts = [self.write(each, Binding(within + (i > 0))) for i, each in enumerate(node.args)]
        return self._joiners[node.op].join(sorted(parts) if node.op == "or" else parts) or "0 < 1"

    def _by_table(self, node: Node) -> str:
        row = OPERATIONS.get(node.op)
        form = (row and getattr(row, self._column)) or self._function.format(node.value or node.op)
        arguments = [self.write(each, self._place(node, form, i)) for i, each in enumerate(node.args)]
        return re.sub(
            r"#(\d?)", lambda at: arguments[int(at[1]) - 1] if at[1] else ", ".join(arguments), form
        )

    def _place(self, node: Node, form: str, argument: int) -> Binding:
        """Return how tightly an argument must bind."""
        binding = OPERATIONS[node.op].binding if node.op in OPERATIONS else Binding.ATOM
        if binding == Binding.ATOM or form.endswith("(#)"):
            return Binding.OR
        return binding if binding == Binding.PRODUCT and not argument else Binding(binding + 1)

    def _number(self, value: Fraction) -> str:
        return decimal_form(value)

    def _symbol(self, name: str) -> str:
        return name

    def _zero(self, node: Node) -> str:
        return "0"

    def _entry(self, node: Node) -> str:
        return f"{self.write(node.args[0], Binding.ATOM)}[{self.write(node.args[1])}]"

    def _recurrence(self, node: Node) -> str:
        return f"{node.value[0]}[{self.write(node.args[1])}]"

    def _cases(self, node: Node) -> str:
        test, body, otherwise = map(self.write, node.args)
        return f"({body} if {test} else {'undefined' if NO_VALUE in node.args[2].walk() else otherwise})"

    def _reduction(self, node: Node) -> str:
        term, test, first, last = map(self.write, node.args)
        condition = "" if node.args[1] == TRUE else f" if {test}"
        return f"{node.op.removesuffix('_over')}({term} for {node.value} in {first}..{last}{condition})"


class _Typeset(_Plain):
    _column = "latex"
    _brackets, _function = r"\left(#\right)", r"\mathrm{{{}}}\left(#\right)"
    _joiners = {"multiply": r" \, ", "and": r",\; ", "or": r" \text{ or } "}  # noqa: RUF012

    def _binding(self, node: Node) -> Binding:
        if node.op == "all":
            return Binding.TEST
        if node.op == "number" and r"\cdot" in self._number(node.value):
            return Binding.PRODUCT
        if node.op == "negate":
            return Binding.SUM
        if node.op in REDUCTIONS or node == symbol("trace"):  # each takes what stands to its right
            return Binding.PRODUCT
        return Binding.POWER if node.op in ("divide", "exp", "matrix_exp") else super()._binding(node)

    def _text(self, node: Node) -> str:
        forms = {"identity": "I", "infinity": r"\infty"}
        if node.op == "mean" and node.args[0].op == "cases" and node.args[0].args[1:] == (ONE, ZERO):
            return rf"\Pr\left({self.write(node.args[0].args[0])}\right)"
        if node.op == "mean":
            return rf"\mathbb{{E}}\left[{self.write(node.args[0])}\right]"
        return "e" if node == Node("exp", (ONE,)) else forms.get(node.op) or super()._text(node)

    def _joined(self, node: Node) -> str:
        if node.op != "multiply":
            return super()._joined(node)
        # A sum takes all that stands to its right.
        is_last = [False] * (len(node.args) - 1) + [True]
        parts = [
            self.write(each, Binding.PRODUCT if last or each.op not in REDUCTIONS else Binding.POWER)
            for each, last in zip(node.args, is_last, strict=True)
        ]
        signs = [r" \cdot " if re.match(r"[\d{]*\d|\\frac", b) else r" \, " for _, b in pairwise(parts)]
        return "".join(part + sign for part, sign in zip(parts, [*signs, ""], strict=True))

    def _place(self, node: Node, form: str, argument: int) -> Binding:
        is_enclosed = node.op == "divide" or (argument and form.endswith("^{#2}"))
        return Binding.OR if is_enclosed else super()._place(node, form, argument)

    def _by_table(self, node: Node) -> str:
        if node.op != "call":
            return super()._by_table(node)
        return symbol_latex(node.value) + self._brackets.replace("#", ", ".join(map(self.write, node.args)))

    def _number(self, value: Fraction) -> str:
        return decimal_latex(decimal_form(value))

    def _symbol(self, name: str) -> str:
        return symbol_latex(name)

    def _entry(self, node: Node) -> str:
        return f"{{{self.write(node.args[0], Binding.ATOM)}}}_{{{self.write(node.args[1])}}}"

    def _recurrence(self, node: Node) -> str:
        return f"{{{symbol_latex(node.value[0])}}}_{{{self.write(node.args[1])}}}"

    def _cases(self, node: Node) -> str:
        test, body, otherwise = map(self.write, node.args)
        rest = "" if NO_VALUE in node.args[2].walk() else rf" \\ {otherwise} & \text{{otherwise}}"
        return rf"\begin{{cases}} {body} & \text{{if }}\, {test}{rest} \end{{cases}}"

    def _reduction(self, node: Node) -> str:
        (test, first, last), index = map(self.write, node.args[1:]), symbol_latex(node.value)
        condition = "" if node.args[1] == TRUE else rf",\; {test}"
        if node.op == "all":
            return rf"{self.write(node.args[0])} \text{{ for }} {first} \leq {index} \leq {last}{condition}"
        limits = f"_{{{index} = {first}{condition}}}^{{{last}}}"
        if node.op.endswith("_over"):
            limits = rf"_{{{first} \leq {index} \leq {last}{condition}}}"
        return rf"\{node.op.removesuffix('_over')}{limits} {self.write(node.args[0], Binding.PRODUCT)}"


class _Code(_Plain):
    """Every number is an mpf. A vector is a matrix of one column, and a sequence of vectors or matrices a list."""

    _column = "code"

    def __init__(self, name_of: Callable[[str], str]) -> None:
        self._name_of = name_of

    def _binding(self, node: Node) -> Binding:
        if node.op == "named":
            return self._binding(node.args[0])
        return Binding.ATOM if node.op in ("number", "only_entry") else super()._binding(node)

    def _text(self, node: Node) -> str:
        if node.op == "identity":
            return f"eye(int({self.write(node.args[0])}))"
        if node.op == "only_entry":
            return self._by_table(node)
        return self._text(node.args[0]) if node.op == "named" else super()._text(node)

    def _number(self, value: Fraction) -> str:
        return f"mpf({value})" if value.denominator == 1 else f"mpf('{decimal_form(value)}')"

    def _symbol(self, name: str) -> str:
        return self._name_of(name)

    def _zero(self, node: Node) -> str:
        return self._joined(node)

    def _entry(self, node: Node) -> str:
        array, position = map(self.write, node.args)
        return f"{'part' if node.shape else 'entry'}({array}, {position}, {node.value})"

    def _recurrence(self, node: Node) -> str:
        (step, position, *firsts), (name, index, start) = map(self.write, node.args), node.value
        step = f"lambda {self._symbol(name)}, {self._symbol(index)}: {step}"
        return f"recurrence([{', '.join(firsts)}], {step}, {position}, {start})"

    def _cases(self, node: Node) -> str:
        test, body, otherwise = map(self.write, node.args)
        return f"({body} if {test} else {otherwise})"

    def _reduction(self, node: Node) -> str:
        term, test, first, last = map(self.write, node.args)
        condition = "" if node.args[1] == TRUE else f" if {test}"
        name = {"prod": "fprod"}.get(node.op, node.op.removesuffix("_over"))
        return f"{name}({term} for {self._symbol(node.value)} in span({first}, {last}){condition})"
