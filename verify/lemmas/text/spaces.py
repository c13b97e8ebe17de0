r"""The sets that a symbol can lie in, such as [0, 1), \mathbb{N} and \mathbb{R}^{m \times n}."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from rfbounds.errors import InputError
from verify.formulas.syntax.latex_cursor import Cursor
from verify.formulas.syntax.latex_tokens import Token, TokenType, split, typed
from verify.lemmas.text.clauses import DOTS, is_dots
from verify.lemmas.text.vocabulary import Trait

Tokens = list[Token]

_SETS = {"setR": {Trait.REAL}, "setZ": {Trait.WHOLE}, "setN": {Trait.WHOLE, Trait.POSITIVE}}
_SIGNED = {
    **dict.fromkeys(("+", "++", ">0", "*+"), Trait.POSITIVE),
    **dict.fromkeys(("0", ">=0"), Trait.NONNEGATIVE),
    **dict.fromkeys(("-", "<0"), Trait.NEGATIVE),
    ">=1": Trait.POSITIVE,
}
_DEFINITE = {"": Trait.SYMMETRIC, "+": Trait.SEMIDEFINITE, "++": Trait.DEFINITE}
_ONE = [Token(TokenType.NUMBER, "1", "1")]


@dataclass(frozen=True)
class Space:
    """Arrays of these `sizes`, whose entries compare so with some `limits`, or else are among some `values`."""

    traits: frozenset[Trait] = frozenset()
    sizes: list[Tokens] = field(default_factory=list)
    limits: list[tuple[str, Tokens]] = field(default_factory=list)
    values: list[Tokens] = field(default_factory=list)


def space_of(tokens: Sequence[Token], *, may_be_size: bool = False) -> Space:
    """Return the set; or with `may_be_size`, as after "of size", arrays of that size if it is none."""
    tokens = list(tokens)
    if [each.text for each in tokens[:3:2]] == ["{", "}"]:
        tokens = [tokens[1], *tokens[3:]]
    first = tokens[0].text if tokens else ""
    read: Callable[[Tokens], Space | None] = _named
    if first in ("(", "[", "⦃"):
        read = _bracketed
    if space := read(tokens) or _listed([Token(TokenType.SIGN, "⦃")], tokens):
        return space
    if may_be_size:
        return Space(sizes=split(tokens, ["*"])[0])
    raise InputError(
        rf"has the set ${typed(tokens)}$, which is not known; write one such as $[0,1)$, $\mathbb{{N}}$, "
        r"$\{1, \dots, n\}$ or $\mathbb{R}^d$"
    )


def _named(tokens: Tokens) -> Space | None:
    cursor = Cursor(tokens[1:])
    scripts, name = cursor.scripts(), tokens[0].text if tokens else ""
    under, over = ("".join(each.text for each in scripts.get(sign, ())) for sign in "_^")
    if cursor.rest:
        return None
    if name == "Delta" and len(scripts) == 1 and "-" not in under + over:
        return Space(frozenset({Trait.VECTOR, Trait.SIMPLEX}), list(scripts.values()))
    if name == "S" and tokens[0].font == "mathbb" and over and "-" not in over and under in _DEFINITE:
        return Space(frozenset({Trait.SQUARE, Trait.SYMMETRIC, _DEFINITE[under]}), [scripts["^"]] * 2)
    sign, has_sizes = under or (over if over in _SIGNED else ""), bool(over) and over not in _SIGNED
    if name not in _SETS or (sign and sign not in _SIGNED) or (sign == ">=1" and name == "setR"):
        return None
    traits = {*(_SETS[name] - {Trait.POSITIVE}), _SIGNED[sign]} if sign else _SETS[name]
    return Space(frozenset(traits), split(scripts["^"], ["*"])[0] if has_sizes else [])


def _bracketed(tokens: Tokens) -> Space | None:
    inside = split(tokens[1:], [], until_closed=True)[0][0]
    cursor = Cursor(tokens[len(inside) + 2 :])
    scripts, parts = cursor.scripts(), split(inside, [","])[0]
    if cursor.rest or "_" in scripts or len(inside) + 1 >= len(tokens):
        return None
    opener, closer = tokens[0].text, tokens[len(inside) + 1].text
    if opener == "[" and len(parts) == 1:
        space: Space | None = Space(frozenset({Trait.WHOLE}), limits=[(">=", _ONE), ("<=", inside)])
    elif opener != "⦃" and len(parts) == 2:
        ends = zip((">" if opener == "(" else ">=", "<" if closer == ")" else "<="), parts, strict=True)
        limits = [(sign, end) for sign, end in ends if not (end and end[-1].text == "∞")]
        space = Space(frozenset({Trait.REAL}), limits=limits)
    elif opener == "⦃" and not any(map(is_dots, parts)):
        space = Space(values=parts)
    else:
        space = _listed(tokens, inside)
    return space and replace(space, sizes=split(scripts["^"], ["*"])[0] if scripts else [])


def _listed(opener: Tokens, inside: Tokens) -> Space | None:
    """Return the whole numbers 1, 2, …, n, or with no n all from the first on."""
    parts = split(inside, [","])[0]
    if len(parts) > 1 and typed(parts[-1]).isdecimal() and not any(map(is_dots, parts)):  # as in 1, 2, 3
        is_next = typed(parts[-2]) == str(int(typed(parts[-1])) - 1)
        parts[-1:-1] = [[Token(TokenType.SIGN, DOTS)]] * is_next
    count = next((k for k, each in enumerate(parts) if is_dots(each)), 0)
    firsts = [typed(each) for each in parts[:count]]
    are_in_steps = count <= 1 or (
        all(map(str.isdecimal, firsts)) and firsts == [str(int(firsts[0]) + k) for k in range(count)]
    )
    if opener[0].text != "⦃" or not count or len(parts) > count + 2 or not are_in_steps:
        return None
    return Space(
        frozenset({Trait.WHOLE}), limits=[(">=", parts[0]), *(("<=", each) for each in parts[count + 1 :])]
    )
