r"""From a formula as a paper prints it, such as \frac{d \log n}{n}, to the plain grammar.

Each method reads one level of precedence and returns plain text, with a product's factors in brackets.
"""

import re
import unicodedata
from collections.abc import Collection
from typing import NoReturn

from rfbounds.errors import InputError
from verify.formulas.latex_tokens import FUNCTIONS, Token, TokenType, tokens_of
from verify.formulas.names import symbol_name
from verify.formulas.parser import MAX_DEPTH, parse, respelled
from verify.formulas.printing import as_text

END = Token(TokenType.SIGN, "the end")
BRACKETS = {"(": ")", "[": "]", "{": "}", "⦃": "⦄"}
FENCES = {"|": ("|", "abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil")}
LATTICE = {"∨": "max", "∧": "min"}
RELATIONS = {"<": "<", ">": ">", "<=": "<=", ">=": ">=", "=": "=="}
ACCENTS = {
    "hat": "hat",
    "widehat": "hat",
    "bar": "bar",
    "overline": "bar",
    "tilde": "tilde",
    "widetilde": "tilde",
}
OTHER_NAMES = {"lambda": "lam", "epsilon": "eps", "ell": "l"}  # that a model may have for these letters
_SPELLINGS = {
    "[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+": r"^{\g<0>}",
    "[₀-₉]+": r"_{\g<0>}",
    r"(?<=\d)(\\,|\{,\})(?=\d{3}(?!\d))": "",  # between thousands
    r"(?<![\w\\])log(2|10)(?=\()": r"\\log_{\1}",
    "<=": "≤",
    ">=": "≥",
    r"(?<!\\)(?<!\\right)[$., ]+$": "",
}
SHOWN = {"⦃": r"\{", "⦄": r"\}", "‖": r"\|"}


def from_latex(text: str, known: Collection[str]) -> str:
    """Return the plain form, which keeps an enclosing O(…). Refuse what could be read in two ways."""
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    tokens = tokens_of(unicodedata.normalize("NFKC", text), known)
    return _Translator(tokens, known).formula()


class _Translator:
    def __init__(self, tokens: list[Token], known: Collection[str]) -> None:
        self._tokens, self._known = tokens[::-1], known
        self._closers: list[str] = []  # of the brackets that are open

    def formula(self) -> str:
        texts = [token.text for token in self._tokens[::-1]]
        if "O" in texts[1:3] and texts[0] in ACCENTS:
            raise InputError("has an O with a tilde, which hides log factors; write them out")
        if texts[:1] in (["Omega"], ["Theta"]) and texts[0] not in self._known:
            key = "lower_rate" if texts[0] == "Omega" else "exact_rate"
            raise InputError(f"has {texts[0]}(...); state it as {key}, and write the bound without that")
        if texts[:1] == ["O"] and "O" not in self._known and self._take():
            plain = f"O({_tidy(self._one(self._bracketed()))})"
        else:
            plain = self._condition()
            plain = _tidy(plain, is_test=bool({*RELATIONS} & {*texts}))
        if self._tokens:
            self._refuse()
        return plain

    def _condition(self) -> str:
        text = self._lattice()
        while (sign := self._next.text) in (*RELATIONS, "and", "or"):
            self._take()
            side = self._lattice()
            if sign in RELATIONS and self._next.text in RELATIONS and side.startswith(("max(", "min(")):
                raise InputError(
                    r"could be read in two ways, with \vee and \wedge as max and min, or as or and and; "
                    r"write \max and \min, or \lor and \land"
                )
            text += f" {RELATIONS.get(sign, sign)} {side}"
        return text

    def _lattice(self) -> str:
        """Read a ∨ b. It binds more loosely than a product, but there is no agreed order between it and a sum."""
        terms, signs = [self._product()], []
        while self._next.text in ("+", "-", *LATTICE):
            signs.append(self._take().text)
            terms.append(self._product())
        if len(set(signs)) > 1 and LATTICE.keys() & signs:
            i = next(
                i
                for i in range(len(signs) - 1)
                if signs[i] != signs[i + 1] and LATTICE.keys() & signs[i : i + 2]
            )
            (a, b, c), (first, second) = terms[i : i + 3], signs[i : i + 2]
            _two_ways(_joined(_joined(a, first, b), second, c), _joined(a, first, _joined(b, second, c)))
        if signs and signs[0] in LATTICE:
            return f"{LATTICE[signs[0]]}({', '.join(terms)})"
        return terms[0] + "".join(f" {sign} {term}" for sign, term in zip(signs, terms[1:], strict=True))

    def _product(self) -> str:
        text = self._take().text if self._next.text in ("+", "-") else ""
        text += (factor := self._factor())
        while self._next.text in ("*", "/") or self._starts_a_factor():
            first, before = self._next, factor
            sign = self._take().text if first.text in ("*", "/") else "*"
            factor = self._factor()
            if first.text not in ("*", "/"):
                _refuse_if_no_product(before, first, factor)
            if sign == "/" and self._starts_a_factor():
                further = self._factor()
                _two_ways(f"{text}/{factor}*{further}", f"{text}/({factor}*{further})")
            text += sign + factor
        return text

    def _factor(self) -> str:
        if (
            self._next.kind == TokenType.COMMAND
            and self._next.text in FUNCTIONS
            and self._next.text != "sqrt"
        ):
            return self._function(self._take().text)
        if self._next.kind == TokenType.NAME or self._next.text in ACCENTS:
            return self._symbol()
        return self._raised(self._atom())

    def _atom(self) -> str:
        token = self._next
        if token.text in BRACKETS:
            return f"({self._one(self._bracketed())})"
        if token.text in FENCES:
            closer, function = FENCES[self._take().text]
            return f"{function}({self._one(self._until(closer))})"
        if token.kind == TokenType.NUMBER:
            return self._take().text
        if token.text == "‖":
            return self._norm()
        if token.text in ("frac", "dfrac", "tfrac", "nicefrac") and self._take():
            return f"({self._argument(one_digit=True)}/{self._argument(one_digit=True)})"
        if token.text == "sqrt" and self._take():
            degree = self._one(self._bracketed()) if self._next.text == "[" else "2"
            return f"({self._argument()}^(1/({degree})))"
        if token.text == "mean" and self._take():
            inner = self._one(self._bracketed())
            if power := self._raised(""):
                _two_ways(f"mean({inner}){power}", f"mean(({inner}){power})")
            return f"mean({inner})"
        self._refuse()

    def _function(self, name: str) -> str:
        base = power = ""
        while self._next.text in ("_", "^"):
            if self._take().text == "_":
                base = self._argument()
            else:
                power = f"^{self._argument()}"
        if re.fullmatch(r"\^\(\(\w+\)\)", power):
            raise InputError(
                rf"has \{name} with a power in brackets, which may mean that it is repeated; write it out"
            )
        if name in ("Tr", "tr"):
            return self._raised(self._trace()) + power
        if (base and name != "log") or (name != "log" and name != "ln" and "-" in power):
            raise InputError(rf"has an index or an inverse on \{name}; write it in the plain form")
        is_bare = self._next.text not in BRACKETS or (self._next.text == "{" and self._is_one_token())
        arguments = [self._bare_argument(name)] if is_bare else self._bracketed()
        call = f"{name}({', '.join(arguments)})"
        if base:
            call = (
                f"log{base.strip('()')}({self._one(arguments)})"
                if base in ("(2)", "(10)")
                else f"({call}/log{base})"
            )
        return f"({call}{power})" if is_bare else self._raised(f"({call}{power})")

    def _bare_argument(self, name: str) -> str:
        r"""Read the n of \log n. Nothing says where it ends, so only a sign, a space or a function may follow."""
        argument, token = self._nested_factor(), self._next
        is_apart = token.follows_space or (token.text in FUNCTIONS and token.text != "sqrt")
        if token.text in ("/", *LATTICE) or (self._starts_a_factor() and not is_apart):
            sign = self._take().text if token.text in ("/", *LATTICE) else "*"
            further = self._factor()
            _two_ways(
                _joined(f"{name}({argument})", sign, further), f"{name}({_joined(argument, sign, further)})"
            )
        return argument

    def _symbol(self) -> str:
        """Read a letter with its accent, subscript, primes, star and power, in any order."""
        if accent := ACCENTS.get(self._next.text):
            self._take()
        stem, subscript, marks, power = "".join(self._plain_group()), [], [accent] if accent else [], ""
        while self._next.text in ("_", "^", "'"):
            sign = self._take().text
            if sign == "_":
                subscript = self._plain_group()
            elif mark := "prime" if sign == "'" else self._mark():
                marks.append(mark)
            elif power:
                raise InputError("has two powers on one symbol; add brackets")
            else:
                power = f"^{self._argument()}"
        if stem == "e" and power and "e" not in self._known and not subscript:
            return f"exp{power[1:]}"
        parts = ["".join(subscript).replace("*", "star"), *marks]
        if not {stem, _name(stem, *parts)} & {*self._known} and (other := OTHER_NAMES.get(stem)):
            stem = other if {other, _name(other, *parts)} & {*self._known} else stem
        name = _name(stem, *parts)
        is_entry = {"+", "-"} & {*subscript} or (name not in self._known and stem in self._known)
        is_index = all(each in self._known or not each[0].isalpha() for each in subscript)
        if subscript and is_entry and is_index and not marks:
            name = f"{stem}[{from_latex(' '.join(subscript), self._known)}]"
        return name + power

    def _mark(self) -> str:
        """Take a raised star or prime, if that comes next."""
        count = 3 if self._is_one_token() else 1
        mark = {"*": "star", "'": "prime"}.get(self._tokens[-1 - count // 2].text if self._tokens else "", "")
        if mark:
            del self._tokens[-count:]
        return mark

    def _norm(self) -> str:
        """Read ‖f*‖ as the symbol f_norm, since a formula has no vectors."""
        self._take()
        name = self._symbol()
        name = "f" if name == "f_star" and "f_star_norm" not in self._known else name
        if not name.isidentifier() or self._take().text != "‖":
            raise InputError(
                "has the norm of more than a symbol; let the model return that norm, and name it"
            )
        if self._next.text == "_" and self._take() and self._plain_group() != ["2"]:
            raise InputError("has a norm with an index; let the model return that norm, and name it")
        return f"{name}_norm"

    def _trace(self) -> str:
        """Read Tr Σ as the symbol trace."""
        closer = BRACKETS[self._take().text] if self._next.text in BRACKETS else None
        if self._symbol() not in ("Sigma", "Sigma_m") or (closer and self._take().text != closer):
            raise InputError(
                r"has the trace of something other than \Sigma; let the model return it, and name it"
            )
        return "trace"

    def _raised(self, base: str) -> str:
        return f"{base}^{self._argument()}" if self._next.text == "^" and self._take() else base

    def _argument(self, one_digit: bool = False) -> str:
        r"""Read a group or one token, in brackets. With `one_digit`, \frac12 is a half."""
        token = self._next
        if token.text == "-" and self._take():
            return f"(-{self._argument()})"
        if token.kind == TokenType.NUMBER and one_digit and token.text[1:].isdecimal():
            self._tokens[-1] = Token(TokenType.NUMBER, token.text[1:])
            return f"({token.text[0]})"
        if token.kind == TokenType.NAME:
            alone = _Translator([self._take()], self._known)
            return f"({alone._symbol()})"
        return f"({self._atom()})" if token.text not in BRACKETS else self._atom()

    def _plain_group(self) -> list[str]:
        """Take one token, or all of those in braces, as they stand."""
        if self._next.text != "{":
            return [self._take().text]
        self._take()
        texts, depth = [], 1
        while depth:
            text = self._take().text
            depth += {"{": 1, "}": -1}.get(text, 0)
            texts += [] if text in ("{", "}") else [text]
        return texts

    def _bracketed(self) -> list[str]:
        if self._next.text not in BRACKETS:
            self._refuse()
        return self._until(BRACKETS[self._take().text])

    def _until(self, closer: str) -> list[str]:
        """Read the parts between commas, and the bracket that closes them."""
        self._open(closer)
        parts = [self._lattice()]
        while self._next.text == "," and self._take():
            parts.append(self._lattice())
        if self._next.text != closer:
            self._refuse()
        self._take()
        self._closers.pop()
        return parts

    def _nested_factor(self) -> str:
        self._open(self._closers[-1] if self._closers else "")
        factor = self._factor()
        self._closers.pop()
        return factor

    def _open(self, closer: str) -> None:
        if len(self._closers) >= MAX_DEPTH:
            raise InputError(f"is nested more than {MAX_DEPTH} deep; simplify it")
        self._closers.append(closer)

    def _one(self, parts: list[str]) -> str:
        if len(parts) > 1:
            raise InputError(r"has a comma outside \min and \max; write decimals with a point")
        return parts[0]

    def _starts_a_factor(self) -> bool:
        token = self._next
        if token.text == "|":
            return self._closers[-1:] != ["|"]
        return token.kind != TokenType.SIGN or token.text in (*BRACKETS, *FENCES, "‖")

    def _is_one_token(self) -> bool:
        """Return whether braces with a single token come next."""
        return len(self._tokens) >= 3 and (self._tokens[-1].text, self._tokens[-3].text) == ("{", "}")

    @property
    def _next(self) -> Token:
        return self._tokens[-1] if self._tokens else END

    def _take(self) -> Token:
        if not self._tokens:
            self._refuse()
        return self._tokens.pop()

    def _refuse(self) -> NoReturn:
        token = self._next
        if token.kind == TokenType.COMMAND:
            advice = "as in sum(l[i] for i in 1..d)" if token.text == "sum" else "or name it in [constants]"
            raise InputError(
                rf"has \{token.text}, which cannot be read; write it in the plain form, {advice}"
            )
        raise InputError(f"cannot be read at {SHOWN.get(token.text, token.text)}; check the brackets")


def _refuse_if_no_product(left: str, first: Token, right: str) -> None:
    """Refuse neighbours that may be a function and its argument, a mixed fraction, or an equation's number."""
    if left.isidentifier() and first.text == "(" and re.match(r"\([^\W\d]\w*\)", right):
        raise InputError(
            f"could be read in two ways, with {left} as a function of {right} or as a factor; name the function's "
            r"value in [constants], or write \cdot"
        )
    is_number = re.fullmatch(r"[\d.()/]+", right)
    if is_number and (re.fullmatch(r"[\d.]+", left) or (first.follows_space and first.text == "(")):
        raise InputError(
            rf"has the number {respelled(right)} with no sign before it; write \cdot, or take it out"
        )


def _name(*parts: str) -> str:
    return symbol_name("_".join(filter(None, parts)))


def _joined(left: str, sign: str, right: str) -> str:
    return f"{LATTICE[sign]}({left}, {right})" if sign in LATTICE else f"(({left}) {sign} ({right}))"


def _two_ways(first: str, second: str) -> NoReturn:
    raise InputError(
        f"could be read in two ways, as {respelled(first)} or as {respelled(second)}; add brackets"
    )


def _tidy(plain: str, is_test: bool = False) -> str:
    return as_text(parse(plain, is_test))
