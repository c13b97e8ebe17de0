r"""From a formula as a paper prints it, such as \frac{d \log n}{n}, to its tree.

Each method reads one level of precedence. What could be read in two ways is refused.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from rfbounds.errors import InputError
from verify.formulas import building
from verify.formulas.building import INFINITY, call, over, power, times
from verify.formulas.syntax.indices import over_indices, with_dots
from verify.formulas.syntax.latex_cursor import ACCENTS, BRACKETS, Cursor, Letter
from verify.formulas.syntax.latex_tokens import (
    FUNCTIONS,
    Token,
    TokenType,
    check_fonts,
    split,
    tokens_of,
    typed,
)
from verify.formulas.syntax.parser import MAX_DEPTH
from verify.formulas.syntax.symbols import Symbols
from verify.formulas.tree import NO_VALUE, ONE, REDUCTIONS, UNSIZED, ZERO, Node, conjuncts, number, symbol
from verify.formulas.writing import as_plain

FENCES = {"|": ("|", "abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil")}
LATTICE = {"∨": "max", "∧": "min"}
RELATIONS = {"=": "=="} | {sign: sign for sign in ("<", ">", "<=", ">=", "!=", "≺", "≻", "⪯", "⪰")}
OVER_AN_INDEX = {"sum": "sum", "prod": "prod", "max": "max_over", "min": "min_over"}
FUNCTION_NAMES = {"Tr": "trace", "tr": "trace", "sgn": "sign"}
MATRIX_NORMS = {"op": "norm", "F": "frobenius_norm", "*": "nuclear_norm", "nuc": "nuclear_norm"}


def from_latex(text: str, symbols: Symbols) -> str:
    """Return a study's formula in the plain grammar, which keeps an enclosing O(…)."""
    tokens = tokens_of(re.sub(r"(?<!\\)(?<!\\right)[$., ]+$", "", text), symbols.words)
    check_fonts(tokens)
    texts = [token.text for token in tokens]
    if "O" in texts[1:3] and texts[0] in ACCENTS:
        raise InputError("has an O with a tilde, which hides log factors; write them out")
    if texts[:1] in (["Omega"], ["Theta"]) and not symbols.has(texts[0]):
        key = "lower_rate" if texts[0] == "Omega" else "exact_rate"
        raise InputError(f"has {texts[0]}(...); state it as {key}, and write the bound without that")
    if texts[:1] == ["O"] and not symbols.has("O"):
        parser = LatexParser(tokens[1:], symbols)
        return f"O({as_plain(parser.whole(parser.in_brackets))})"
    parser = LatexParser(tokens, symbols)
    return as_plain(parser.whole(parser.condition))


class LatexParser(Cursor):
    """Reads some tokens. `indices` are the names that stand for themselves, as those of an enclosing sum do."""

    def __init__(
        self, tokens: Sequence[Token], symbols: Symbols, indices: Sequence[str] = (), depth: int = 0
    ) -> None:
        super().__init__(tokens, symbols.TO_GET_AROUND)
        self._symbols, self._indices = symbols, list(indices)
        self._letters = {token.text for token in tokens if token.kind == TokenType.NAME}
        self._closers: list[str] = [""] * depth  # of the brackets that are open

    def whole(self, read: Callable[[], Node] | None = None) -> Node:
        """Return what all its tokens say, by default as a value."""
        node = (read or self._sum)()
        if self._tokens:
            self._refuse()
        return node

    def condition(self) -> Node:
        """Read comparisons that are joined by `and` and `or`, or else a value."""
        choices = [[self._chain()]]
        while (joiner := self._next.text) in ("and", "or") and self._take():
            choices += [[]] if joiner == "or" else []
            choices[-1].append(self._chain())
        parts = tuple(building.every(*each) for each in choices)
        return parts[0] if len(parts) == 1 else Node("or", parts)

    def in_brackets(self) -> Node:
        return self._one(self._bracketed())

    def _chain(self) -> Node:
        left, tests = self._sum(), []
        while (sign := self._next.text) in RELATIONS and self._take():
            ahead = split(self._tokens[::-1], [*RELATIONS, "and", "or"])[0][0]
            right = self._sum()
            if self._next.text in RELATIONS and split(ahead, list(LATTICE))[1]:
                raise InputError(
                    r"could be read in two ways, with \vee and \wedge as max and min, or as or and and; "
                    r"write \max and \min, or \lor and \land"
                )
            tests.append(building.compared(left, RELATIONS[sign], right))
            left = right
        return building.every(*tests) if tests else left

    def _test(self) -> Node:
        if not (test := self.condition()).has(*RELATIONS.values(), "equal_arrays"):
            raise InputError(f"has {as_plain(test)} where a comparison is needed")
        return test

    def _sum(self) -> Node:
        """Read a + b or a ∨ b. The latter binds more loosely than a product, and has no agreed order beside a sum."""
        terms = [self._product()]
        signs: list[str] = []
        while self._next.text in ("+", "-", *LATTICE):
            sign = self._take().text
            if sign == "+" and self._skip("…"):
                self._expect("+")
                *earlier, last = with_dots("sum", _signed(terms, signs), self._product())
                terms, signs = [*earlier, last], ["+"] * len(earlier)
            else:
                terms.append(self._product())
                signs.append(sign)
        for i in range(len(signs) - 1):
            if signs[i] != signs[i + 1] and LATTICE.keys() & signs[i : i + 2]:
                (a, b, c), (first, second) = terms[i : i + 3], signs[i : i + 2]
                _two_ways(_joined(_joined(a, first, b), second, c), _joined(a, first, _joined(b, second, c)))
        if signs and signs[0] in LATTICE:
            return call(LATTICE[signs[0]], *terms)
        return building.plus(*_signed(terms, signs))

    def _product(self) -> Node:
        is_negative = self._next.text in ("+", "-") and self._take().text == "-"
        product = times(*self._factors())
        return building.negative(product) if is_negative else product

    def _factors(self) -> list[Node]:
        factors = [self._factor()]
        while self._next.text in ("*", "/", "…") or self._starts_a_factor():
            first = self._next
            sign = self._take().text if first.text in ("*", "/") else ""
            if sign != "/" and self._skip("…"):
                self._skip("*")
                factors = with_dots("prod", factors, self._factor())
                continue
            factor = self._factor()
            if not sign:
                _refuse_if_no_product(factors[-1], first, factor)
            if sign == "/" and self._starts_a_factor():
                top, further = times(*factors), self._factor()
                _two_ways(times(over(top, factor), further), over(top, times(factor, further)))
            factors = [over(times(*factors), factor)] if sign == "/" else [*factors, factor]
        return factors

    def _factor(self) -> Node:
        token = self._next
        if token.kind == TokenType.COMMAND:
            if token.text in ("sum", "prod") or (token.text in OVER_AN_INDEX and self._ahead(1) == "_"):
                return self._reduction(OVER_AN_INDEX[self._take().text])
            if token.text in FUNCTIONS and token.text != "sqrt":
                return self._function(self._take().text)
            if token.text in ("mean", "Pr", "Var"):
                return self._expectation(self._take().text)
        is_symbol = token.kind == TokenType.NAME or token.text in ACCENTS
        return self._with_scripts(self._symbol() if is_symbol else self._atom())

    def _atom(self) -> Node:
        token = self._next
        if token.text in BRACKETS:
            inside = self.in_brackets()
            if token.text == "⦃" and self._symbols.IS_A_PAPERS and inside.op in ("symbol", "divide"):
                _two_ways(inside, building.minus(inside, call("floor", inside)))
            return inside
        if token.text in FENCES:
            closer, function = FENCES[self._take().text]
            return call(function, self._one(self._until(closer)))
        if token.kind == TokenType.NUMBER:
            return number(self._take().text)
        if self._skip("‖"):
            return self._norm()
        if self._skip("⟨"):
            return call("dot", *self._until("⟩"))
        if token.kind != TokenType.COMMAND:
            self._refuse()
        if self._skip("frac", "dfrac", "tfrac", "cfrac", "nicefrac"):
            return over(self._argument(one_digit=True), self._argument(one_digit=True))
        if self._skip("binom", "dbinom", "tbinom"):
            return call("binomial", self._argument(one_digit=True), self._argument(one_digit=True))
        if self._skip("sqrt"):
            degree = self.in_brackets() if self._next.text == "[" else None
            return call("root", self._argument(), degree) if degree else call("sqrt", self._argument())
        if self._skip("indicator"):
            self._skip("_")
            return building.cases(self._event(), ONE, ZERO)
        if self._skip("cases"):
            return self._cases()
        self._refuse()

    def _with_scripts(self, base: Node) -> Node:
        """Read the powers, transposes, factorials and entries that follow a factor."""
        is_raised = False
        while self._next.text in ("^", "_", "!"):
            sign = self._take().text
            if sign == "!" and self._next.text == "!":
                raise InputError(r"has a double factorial; write it with \prod")
            if sign == "!":
                base = call("factorial", base)
            elif self._group_is("+") and not base.shape:
                base = call("max", base, ZERO)
            elif sign == "_":
                for position in self._positions(self._group(), len(base.shape)):
                    base = building.entry(base, position)
            elif is_raised:
                raise InputError("has two powers on one symbol; add brackets")
            else:
                base, is_raised = self._raised(base), True
        return base

    def _raised(self, base: Node) -> Node:
        is_a_number_too = len(base.shape) == 2 and self._symbols.has("T") and not self._peek_group()[0].font
        if base.shape and is_a_number_too and [token.text for token in self._peek_group()] == ["T"]:
            raise InputError(
                rf"could be read in two ways, with {as_plain(base)}^T as a power or a transpose; write ^\top"
            )
        if self._group_is("⊤") or (base.shape and self._group_is("T")):
            return call("transpose", base)
        exponent = self._argument()
        return call("exp", exponent) if base == Node("exp", (ONE,)) else power(base, exponent)

    def _function(self, name: str) -> Node:
        base = exponent = None
        while self._next.text in ("_", "^"):
            if self._take().text == "_":
                base = self._argument()
            elif [token.text for token in self._peek_group()][:3:2] == ["(", ")"]:
                raise InputError(
                    rf"has \{name} with a power in brackets, which may mean that it is repeated; write it out"
                )
            else:
                exponent = self._argument()
        if (base and name != "log") or (name not in ("log", "ln") and exponent and exponent.has("negate")):
            raise InputError(rf"has an index or an inverse on \{name}; write it in the plain form")

        def apply(*arguments: Node) -> Node:
            if FUNCTION_NAMES.get(name) == "trace" and not self._one(arguments).shape:
                return self._symbols.measured_trace(arguments[0])
            if base and base.value in (2, 10):
                return call(f"log{base.value}", *arguments)
            if name in LATTICE.values() and len(arguments) == 1 and arguments[0].op == f"{name}_over":
                return arguments[0]
            return (
                call("logarithm", *arguments, base)
                if base
                else call(FUNCTION_NAMES.get(name, name), *arguments)
            )

        is_bare = self._next.text not in BRACKETS or (self._next.text == "{" and self._ahead(2) == "}")
        arguments = [] if is_bare else self._bracketed(dots=f"{name}_over")
        value = self._of_bare_argument(apply) if is_bare else apply(*arguments)
        needs_brackets = name in ("log", "ln", "Tr", "tr") and any(each.op != "symbol" for each in arguments)
        if needs_brackets and self._symbols.IS_A_PAPERS and self._next.text in ("^", "!"):
            raise InputError(
                f"could be read in two ways, with the {self._next.text} after {as_plain(value)} inside or outside "
                "the function; add brackets"
            )
        value = power(value, exponent) if exponent else value
        return value if is_bare else self._with_scripts(value)

    def _of_bare_argument(self, apply: Callable[[Node], Node]) -> Node:
        r"""Read the n of \log n. Nothing says where it ends, so only a sign, a space or a function may follow."""
        with self._inside():
            argument, token = self._factor(), self._next
        is_apart = token.follows_space or (token.text in (*FUNCTIONS, "sum", "prod") and token.text != "sqrt")
        if token.text in ("/", *LATTICE) or (self._starts_a_factor() and not is_apart):
            sign = self._take().text if token.text in ("/", *LATTICE) else "*"
            with self._inside():
                further = self._factor()
            _two_ways(_joined(apply(argument), sign, further), apply(_joined(argument, sign, further)))
        return apply(argument)

    def _expectation(self, name: str) -> Node:
        if name == "Pr":
            return self._with_scripts(call("mean", building.cases(self._event(), ONE, ZERO)))
        has_brackets = self._next.text in BRACKETS
        with self._inside():
            inner = self.in_brackets() if has_brackets else times(*self._factors())
        if name == "Var":
            return self._with_scripts(
                call("mean", power(building.minus(inner, call("mean", inner)), number(2)))
            )
        if has_brackets and self._skip("^"):
            exponent = self._argument()
            _two_ways(power(call("mean", inner), exponent), call("mean", power(inner, exponent)))
        return call("mean", inner)

    def _event(self) -> Node:
        tokens = self._group() if self._next.text == "{" else self._enclosed()
        parser = self._part(tokens[1:-1] if tokens and tokens[0].text == "⦃" else tokens)
        return parser.whole(parser._test)

    def _cases(self) -> Node:
        rows = []
        while not self._skip("endcases"):
            with self._inside():
                body = self._sum()
            self._skip(",")
            self._expect("&")
            self._skip("if", "for", "when")
            with self._inside():
                rows.append((None if self._skip("otherwise", "else") else self._test(), body))
            self._skip(",", ".", ";")
            self._skip("⏎")
        result = times(NO_VALUE, rows[0][1]) if rows else self._refuse()
        for test, body in reversed(rows):
            result = building.cases(test, body, result) if test else body
        return result

    def _reduction(self, op: str) -> Node:
        """Read a sum, a product or an extreme over an index. Its term is the product that follows."""
        self._symbols.check_sum()
        under: list[Token] = []
        last = None
        while self._next.text in ("_", "^"):
            if self._take().text == "_":
                under = self._group()
            else:
                last = self._argument()
        indices, conditions = self._range_of(under)
        conditions += [building.compared(symbol(index), "<=", last) for index in indices if last]
        self._indices += indices
        with self._inside():
            factors = self._factors()
        del self._indices[-len(indices) :]
        if op not in ("sum", "prod") and self._symbols.IS_A_PAPERS and not split(under, ["=", "∈"])[1]:
            _refuse_if_real(indices, factors)
        if op == "prod" and times(*factors).shape:
            raise InputError(
                "has a product of matrices over an index, whose order is open; write it as a recurrence"
            )
        count = 1 + max((i for i, each in enumerate(factors) if each.symbols & {*indices}), default=0)
        if op == "sum" or count == len(factors):
            return over_indices(op, times(*factors), indices, conditions)
        shorter = times(over_indices(op, times(*factors[:count]), indices, conditions), *factors[count:])
        if factors[count].op not in REDUCTIONS:
            _two_ways(shorter, over_indices(op, times(*factors), indices, conditions))
        return shorter

    def _range_of(self, under: list[Token]) -> tuple[list[str], list[Node]]:
        r"""Read what stands under a sum, such as i = 1, s < t, i, j or i \in [n]: its indices, and their conditions."""
        parts, signs = split(under, ["=", "∈"])
        names = list(dict.fromkeys(token.text for token in parts[0] if token.kind == TokenType.NAME))
        if not names or "cyc" in "".join(names) or len(signs) > 1:
            raise InputError(
                r"has a sum, product or extreme with no plain index; write it as in \sum_{i=1}^n"
            )
        if not signs and split(under, list(RELATIONS))[1]:
            free = [name for name in names if name not in self._indices and self._symbols.is_index(name)]
            is_used = len(split(under, list(RELATIONS))[1]) == 1 and under[-1].text in (
                t.text for t in self._tokens
            )
            if len(free) > 1 and under[-1].text == free[-1] and not is_used:
                free.pop()  # the n of 1 <= i <= n
            indices = free or names[:1]
            parser = self._part(
                [token._replace(text="and") if token.text == "," else token for token in under], indices
            )
            return indices, list(conjuncts(parser.whole(parser._test)))
        if any(len(each) != 1 for each in split(parts[0], [","])[0]):
            raise InputError(rf"has {typed(under)} under a sum; write it as in \sum_{{i=1}}^n")
        if signs == ["∈"]:
            first, last = self._part(parts[1]).whole_numbers()
            return names, [
                building.compared(symbol(n), sign, end)
                for n in names
                for sign, end in ((">=", first), ("<=", last))
            ]
        start, *rest = split(parts[-1], [","])[0]
        firsts = [self._part(start).whole()] if signs else []
        tests = [(parser := self._part(each, names)).whole(parser._test) for each in (rest if signs else ())]
        return names, [
            *(building.compared(symbol(name), ">=", first) for name in names for first in firsts),
            *tests,
        ]

    def whole_numbers(self) -> tuple[Node, Node]:
        r"""Read all its tokens as [n], \{1, …, n\} or 1, 2, …, n, and return the first and the last."""
        tokens = self._tokens[::-1]
        opener = tokens[0].text if tokens and BRACKETS.get(tokens[0].text) == tokens[-1].text else ""
        parts, _ = split(tokens[1:-1] if opener in ("[", "⦃") else tokens, [","])
        if opener == "[" and len(parts) == 1:
            return ONE, self._part(parts[0]).whole()
        if len(parts) > 2 and [token.text for token in parts[-2]] == ["…"]:
            *firsts, last = (self._part(each).whole() for each in (*parts[:-2], parts[-1]))
            if all(
                building.shifted(each, 0) == building.shifted(firsts[0], k) for k, each in enumerate(firsts)
            ):
                return firsts[0], last
        raise InputError(rf"has {typed(tokens)} for an index; write [n] or \{{1, \dots, n\}}")

    def _symbol(self) -> Node:
        """Read a letter with its marks, and its position or its arguments if it takes any."""
        letter, symbols = self.letter(), self._symbols
        if letter.name in self._indices:
            return symbol(letter.name)
        letter = self._as_known(letter)
        name, family, subscript = letter.name, letter.family, letter.subscript
        if symbols.is_function(name) and self._next.text == "(":
            return symbols.call(name, self._bracketed())
        if not symbols.has(name) and (known := self._well_known(*letter)):
            return known
        may_be_entry = subscript and symbols.has_entries(family) and not symbols.has(name)
        if self._is_position(subscript) or (may_be_entry and all(map(self._may_be_index, subscript))):
            first, *rest = self._positions(subscript, symbols.rank(family))
            node = symbols.entry(family, first)
            for position in rest:
                node = building.entry(node, position)
            return self._unless_called(node)
        return self._unless_called(symbols.value(name))

    def _as_known(self, letter: Letter) -> Letter:
        r"""Return it under a spelling that the symbols have, such as lam for \lambda, unless that is another's."""
        own, *others = self._symbols.spellings(letter.stem)
        spellings = [
            letter._replace(stem=each) for each in (own, *others) if each == own or each not in self._letters
        ]
        is_variant = len(spellings) > 1 and own.startswith("var")
        known = (each for each in spellings if self._symbols.has(each.stem) or self._symbols.has(each.name))
        return next(known, spellings[is_variant])

    def _well_known(self, stem: str, subscript: list[Token], marks: list[str]) -> Node | None:
        """Return e, the identity matrix or an extreme eigenvalue, if that is what an unknown symbol must be."""
        word = "".join(token.text for token in subscript)
        if marks:
            return None
        if stem == "e" and not subscript and self._next.text == "^":
            return call("exp", ONE)
        if stem in ("P", "E") and not subscript and self._symbols.IS_A_PAPERS and self._next.text in BRACKETS:
            is_event = bool(split(self._peek_enclosed(), list(RELATIONS))[1])
            return self._expectation("Pr" if is_event else "mean") if is_event == (stem == "P") else None
        if stem == "I" and self._symbols.has_arrays:
            return call("identity", self._part(subscript).whole() if subscript else UNSIZED)
        if (
            stem == "lambda"
            and word in ("max", "min")
            and self._next.text in ("(", "[")
            and self._symbols.has_arrays
        ):
            return call(f"lambda_{word}", self.in_brackets())
        return None

    def _is_position(self, subscript: list[Token]) -> bool:
        return (
            any(token.text in ("+", "-", "^", *self._indices) for token in subscript)
            and len([token for token in subscript if token.text not in ("+", "-")]) > 0
        )

    def _may_be_index(self, token: Token) -> bool:
        return token.kind != TokenType.NAME or self._symbols.may_be_position(token.text)

    def _positions(self, subscript: list[Token], rank: int) -> list[Node]:
        """Read one position, or several with commas between. Those of a matrix may also be single letters in a row."""
        parts, _ = split(subscript, [","])
        if (
            len(parts) == 1
            and len(subscript) == 2 <= rank
            and all(each.kind == TokenType.NAME for each in subscript)
        ):
            parts = [[each] for each in subscript]
        elif rank >= 2 and re.fullmatch(r"[1-9]{2}", typed(subscript)):
            return list(map(number, typed(subscript)))
        return [self._part(each).whole() for each in parts]

    def _unless_called(self, node: Node) -> Node:
        """Refuse a symbol that may be a function of what follows it in brackets."""
        if self._next.text == "(" and not self._next.follows_space and not self._symbols.IS_A_PAPERS:
            inside = self._peek_enclosed()
            is_one_symbol = (
                bool(inside)
                and inside[0].kind == TokenType.NAME
                and (
                    len(inside) == 1
                    or (inside[1].text == "_" and len(self._part(inside[2:])._braced()) == len(inside) - 2)
                )
            )
            if is_one_symbol or split(inside, [","])[1]:
                raise InputError(
                    f"could be read in two ways, with {as_plain(node)} as a function of ({typed(inside)}) or as a "
                    rf"factor; {self._symbols.TO_NAME_A_FUNCTION}, or write \cdot"
                )
        return node

    def _norm(self) -> Node:
        inside, index, function = self._one(self._until("‖")), None, "norm"
        raised = [self._take(), *self._braced()] if self._next.text == "^" else []
        if self._skip("_"):
            tokens = self._group()
            word = "".join(token.text for token in tokens if token.text not in "{}")
            if word in MATRIX_NORMS and len(inside.shape) == 2 and not self._symbols.has(word):
                function = MATRIX_NORMS[word]
            else:
                index = INFINITY if word == "∞" else self._part(tokens).whole()
        self._tokens += raised[::-1]
        if not inside.shape or (
            not index and inside.op == "symbol" and self._symbols.has(f"{inside.value}_norm")
        ):
            return self._symbols.measured_norm(inside, index)
        if index and index.shape:  # as in ‖x‖_A
            return call("sqrt", call("dot", inside, times(index, inside)))
        return call(function, inside, *filter(None, [index]))

    def _argument(self, one_digit: bool = False) -> Node:
        r"""Read a group or one token. With `one_digit`, \frac12 is a half."""
        token = self._next
        with self._inside():
            if self._skip("-"):
                return building.negative(self._argument())
            if token.kind == TokenType.NUMBER and one_digit and token.text[1:].isdecimal():
                self._tokens[-1] = Token(TokenType.NUMBER, token.text[1:])
                return number(token.text[0])
            if token.kind == TokenType.NAME:
                return self._part([self._take()]).whole()
            if token.text not in BRACKETS:
                return self._atom()
        return self.in_brackets()

    def _part(self, tokens: Sequence[Token], indices: Sequence[str] = ()) -> "LatexParser":
        with self._inside():
            part = LatexParser(tokens, self._symbols, [*self._indices, *indices], len(self._closers))
        part._letters = self._letters
        return part

    def _bracketed(self, dots: str = "") -> list[Node]:
        if self._next.text not in BRACKETS:
            self._refuse()
        return self._until(BRACKETS[self._take().text], dots)

    def _until(self, closer: str, dots: str = "") -> list[Node]:
        """Read the parts between commas, and the closing bracket. Dots among them may stand for a reduction."""
        with self._inside(closer):
            parts = [self._sum()]
            if closer == "}" and self._skip("choose"):
                parts = [call("binomial", parts[0], self._sum())]
            while self._skip(","):
                if dots in REDUCTIONS and self._skip("…"):
                    self._expect(",")
                    parts = with_dots(dots, parts, self._sum())
                else:
                    parts.append(self._sum())
        self._expect(closer)
        return parts

    @contextmanager
    def _inside(self, closer: str | None = None) -> Iterator[None]:
        if len(self._closers) >= MAX_DEPTH:
            raise InputError(f"is nested more than {MAX_DEPTH} deep; simplify it")
        self._closers.append("".join(self._closers[-1:]) if closer is None else closer)
        yield
        self._closers.pop()

    def _one(self, parts: Sequence[Node]) -> Node:
        if len(parts) > 1:
            raise InputError(r"has a comma outside \min and \max; write decimals with a point")
        return parts[0]

    def _starts_a_factor(self) -> bool:
        token = self._next
        if token.text in ("|", "‖"):
            return self._closers[-1:] != [token.text]
        if token.text in ("choose", "endcases"):
            return False
        return token.kind != TokenType.SIGN or token.text in (*BRACKETS, *FENCES, "⟨")


def _refuse_if_no_product(left: Node, first: Token, right: Node) -> None:
    """Refuse neighbours that may be a mixed fraction, or a formula and its number."""
    is_number = all(each.op in ("number", "divide") for each in right.walk())
    if is_number and (left.op == "number" or (first.follows_space and first.text == "(")):
        raise InputError(
            rf"has the number {as_plain(right)} with no sign before it; write \cdot, or take it out"
        )


def _refuse_if_real(indices: Sequence[str], factors: Sequence[Node]) -> None:
    """Refuse an extreme over a range, unless its variable picks a term and so must be whole."""
    picking = (
        each
        for factor in factors
        for each in factor.walk()
        if each.op in ("entry", "recurrence", *REDUCTIONS)
    )
    if real := set(indices).difference(*(each.symbols for each in picking)):
        raise InputError(
            rf"has an extreme over {min(real)}, which may be real; write “for all”, or \in [n] if it is whole"
        )


def _signed(terms: Sequence[Node], signs: Sequence[str]) -> list[Node]:
    return [
        building.negative(term) if sign == "-" else term
        for sign, term in zip(["+", *signs], terms, strict=True)
    ]


def _joined(left: Node, sign: str, right: Node) -> Node:
    if sign in LATTICE:
        return call(LATTICE[sign], left, right)
    return {"+": building.plus, "-": building.minus, "*": times, "/": over}[sign](left, right)  # type: ignore[operator]


def _two_ways(first: Node, second: Node) -> NoReturn:
    raise InputError(
        f"could be read in two ways, as {as_plain(first)} or as {as_plain(second)}; add brackets"
    )
