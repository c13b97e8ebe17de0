"""The region in which a lemma is searched. What its hypotheses say of one unknown alone shapes that one's family."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.domains import Axis, Closed, Region
from verify.claims.formal import SCALE
from verify.claims.reals import RealUnknown
from verify.claims.settings import Entry, StatedSettings
from verify.claims.unknowns import families_at
from verify.formulas import building
from verify.formulas.building import MIRRORS, call, compared, over, plus, shifted, times
from verify.formulas.formula import Formula
from verify.formulas.names import PLUS
from verify.formulas.tree import ONE, TRUE, ZERO, Node, is_whole, number, substituted, symbol, unused_name
from verify.formulas.values.interpreter import evaluated
from verify.lemmas.lemma import Lemma, Variable
from verify.models.model import Kind, Model

FIRST_REACH = 4
MOST_AXES = 5


class End(NamedTuple):
    value: float
    is_open: bool = False


@dataclass
class Range:
    low: End = End(-math.inf)  # noqa: RUF009  (it is a tuple)
    high: End = End(math.inf)  # noqa: RUF009

    def narrow(self, sign: str, end: End) -> None:
        if sign in (">", ">="):
            self.low = max(self.low, end)
        else:
            self.high = min(self.high, end, key=lambda each: (each.value, not each.is_open))


@dataclass
class Parametrised:
    """A lemma's unknowns as a region's `variables` and `unknowns`. `stated` gives each in terms of those.

    constraints: the hypotheses that are left. open_ends: those that the families meet but for their ends.
    """

    variables: list[Axis | Closed] = field(default_factory=list)
    unknowns: list[RealUnknown] = field(default_factory=list)
    stated: dict[str, Node] = field(default_factory=dict)
    hypotheses: list[Node] = field(default_factory=list)
    constraints: list[Node] = field(default_factory=list)
    open_ends: list[Node] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [each.name for each in (*self.variables, *self.unknowns)]

    @property
    def is_as_stated(self) -> bool:
        """Whether every variable is one of the lemma's own, so that a formula in them is one of the lemma."""
        return all(each.name in self.stated for each in self.variables)


def parametrised(
    lemma: Lemma, *, has_reach: bool = False, has_real_axes: bool = False, has_ranges: bool = False
) -> Parametrised:
    """Return the region. With `has_reach` its unknowns are bounded at each point, and an axis `scale` frees them.

    has_real_axes: a real number that can only grow, or only shrink to 0, is an axis as a whole one is.
    has_ranges: one between two ends is a closed range.
    """
    free = {each.name: each for each in lemma.unknowns}
    result = Parametrised(
        stated={name: each.node for name, each in free.items()}, hypotheses=list(lemma.hypotheses)
    )
    for hypothesis in lemma.hypotheses:
        _eliminate(substituted(hypothesis, result.stated), free, result)
    ranges, kinds = {name: Range() for name in free}, dict.fromkeys(free, "")
    for test in sorted(result.hypotheses, key=lambda each: each.op == "=="):
        if not _absorb(test, free, ranges, kinds):
            result.constraints.append(test)
        elif test.has("<", ">", "≺", "≻") and not any(free[name].is_whole for name in _subjects(test, free)):
            result.open_ends.append(test)
    _pass_on(result.constraints, ranges)
    sizes = {name for each in lemma.variables for size in each.shape for name in size.symbols}
    members = []
    for name, each in list(free.items()):
        if values := _listed(name, result.constraints):
            result.variables.append(Closed(name, values))
        elif each.is_whole:
            ranges[name].narrow(">=", End(1 if name in sizes else -math.inf))
            _add_whole(name, ranges[name], result)
        elif has_real_axes and not each.shape and (axis := _real_axis(name, ranges[name])):
            result.variables.append(axis)
        elif (
            has_ranges
            and not each.shape
            and 0 < (ends := ranges[name]).high.value - ends.low.value < math.inf
        ):
            result.variables.append(Closed(name, (ends.low.value, ends.high.value), is_range=True))
        else:
            members.append(each)
    axes = [each for each in result.variables if isinstance(each, Axis)]
    if has_reach and (members or not axes):
        axes.append(Axis(unused_name(SCALE, set(free)), 1, float(FIRST_REACH)))
        result.variables.append(axes[-1])
    if len(axes) > MOST_AXES:
        raise InputError(
            f"has {len(axes)} sizes and whole numbers with no end, and may have {MOST_AXES}; fix some"
        )
    reach = _reach(axes) if has_reach else None
    result.unknowns = [_unknown(each, ranges[each.name], kinds[each.name], result, reach) for each in members]
    return result


def formula_of(tree: Node) -> Formula:
    formula = Formula.of(tree)
    formula.expression  # noqa: B018  (it refuses a part that can have no value)
    return formula


def region_and_settings(parts: Parametrised, model: Model | None = None) -> tuple[Region, StatedSettings]:
    """Return the region, and its settings for a model that takes them all; by default one that measures nothing."""
    region = Region(tuple(parts.variables), unknowns=tuple(parts.unknowns))
    model = model or Model(settings=dict.fromkeys(parts.names, Kind.NUMBER), quantities={})
    settings = StatedSettings(model, {name: Entry(None, ()) for name in parts.names})
    try:
        families = families_at(region.unknowns, region.position(region.start), model, settings.entries)
    except InputError as error:
        raise InputError(f"cannot be searched at its smallest sizes: {error}") from None
    return replace(
        region, example={name: each.setting(each.typical) for name, each in families.items()}
    ), settings


def _replace(name: str, tree: Node, result: Parametrised) -> None:
    result.stated = {own: substituted(each, {name: tree}) for own, each in result.stated.items()}
    for tests in (result.hypotheses, result.constraints, result.open_ends):
        tests[:] = [substituted(each, {name: tree}) for each in tests]


def _eliminate(test: Node, free: dict[str, Variable], result: Parametrised) -> None:
    """Put a formula in place of an unknown that an equation gives, and A + P in place of B where A ⪯ B."""
    is_order = MIRRORS.get(test.op, test.op) in ("≺", "⪯")
    if not is_order and test.op not in ("==", "equal_arrays"):
        return
    pairs = [test.args[:: 1 if test.op in MIRRORS else -1]] if is_order else [test.args, test.args[::-1]]
    wholes = {name for name, each in free.items() if each.is_whole}
    for target, other in pairs:
        variable = free.get(target.value) if target.op == "symbol" else None
        if variable and other == call("transpose", target) if len(target.shape) == 2 else False:
            free[target.value] = Variable(target.value, target.shape, is_symmetric=True)
        elif not variable or target.value in other.symbols or (is_order and _is_zero(other)):
            continue
        elif is_order:
            excess = Variable(
                unused_name(f"{target.value}_excess", set(free)), target.shape, is_symmetric=True
            )
            del free[target.value]
            free[excess.name] = excess
            result.hypotheses[result.hypotheses.index(test)] = compared(
                excess.node, "≻" if test.op in "≺≻" else "⪰", ZERO
            )
            _replace(target.value, plus(other, excess.node), result)
        elif (is_whole(other, wholes) or not variable.is_whole) and not (
            variable.is_symmetric or _is_size(target, free)
        ):
            del free[target.value]
            result.hypotheses.remove(test)
            _replace(target.value, other, result)
        else:
            continue
        return
    if test.op == "equal_arrays":
        raise InputError("has an equation between arrays that gives none of them; write one alone on a side")


def _is_size(target: Node, free: dict[str, Variable]) -> bool:
    return any(target.value in size.symbols for each in free.values() for size in each.shape)


def _is_zero(node: Node) -> bool:
    return node == ZERO or (node.op == "multiply" and node.args[0] == ZERO)


def _subjects(test: Node, free: dict[str, Variable]) -> list[str]:
    return [
        each.value for each in _for_all_entries(test)[0].args if each.op == "symbol" and each.value in free
    ]


def _for_all_entries(test: Node) -> tuple[Node, list[Node]]:
    """Return the test inside all its quantifiers, and those, the innermost first."""
    quantifiers: list[Node] = []
    while test.op == "all":
        quantifiers, test = [test, *quantifiers], test.args[0]
    return test, quantifiers


def _whole_array(node: Node, quantifiers: Sequence[Node]) -> Node | None:
    """Return the symbol of which this entry is each one in turn."""
    for each in quantifiers:
        _, mask, first, last = each.args
        if node.op != "entry" or node.args[1] != symbol(each.value) or mask != TRUE:
            return None
        if (first, shifted(last, 0)) != (
            building.whole_number(node.value),
            shifted(node.args[0].shape[0], node.value - 1),
        ):
            return None
        node = node.args[0]
    return node if node.op == "symbol" else None


def _absorb(test: Node, free: dict[str, Variable], ranges: dict[str, Range], kinds: dict[str, str]) -> bool:
    """Shape one unknown's family by the test, if that is all that it says."""
    inner, quantifiers = _for_all_entries(test)
    if inner.op == "equal_arrays":  # it is symmetric
        return True
    if inner.op not in ("==", "<", "<=", "≺", "⪯", *MIRRORS):
        return False
    turned = {**MIRRORS, **{sign: mirror for mirror, sign in MIRRORS.items()}, "==": "=="}
    for (side, other), sign in ((inner.args, inner.op), (inner.args[::-1], turned[inner.op])):
        is_size, is_total = (
            side.op == "abs" and sign in ("<", "<="),
            side.op == "sum" and sign == "==" and other == ONE,
        )
        target = _whole_array(
            side.args[0] if is_size or is_total else side, [side, *quantifiers] if is_total else quantifiers
        )
        if not target or target.value not in free or kinds[target.value]:
            continue
        known = ranges[target.value]
        if sign in ("≻", "⪰") and _is_zero(other):
            kinds[target.value] = "psd" if known == Range() else ""
            return known == Range()
        if is_total and len(target.shape) == 1 and known.low.value == 0 and known.high.value >= 1:
            kinds[target.value] = "distribution"
            return True
        if sign in ("<", "<=", ">", ">=") and not other.symbols:
            known.narrow(sign, _end(other, sign))
            if is_size:
                known.narrow(turned[sign], _end(building.negative(other), turned[sign]))
            return True
    return False


def _end(limit: Node, sign: str) -> End:
    """Return the end as a float that prints as a number within the range."""
    value = evaluated(limit, {}).item()
    if not math.isfinite(value):
        raise InputError("has a range whose end has no value, or is too large")
    if float(f"{value:.13g}") != value:
        value += abs(value) * (1e-15 if sign in (">", ">=") else -1e-15)
    return End(value, sign in ("<", ">"))


def _pass_on(constraints: Sequence[Node], ranges: dict[str, Range]) -> None:
    """Give the larger of two unknowns the lower end of the smaller, and the other way round."""
    pairs = [
        [each.value for each in test.args[:: -1 if test.op in MIRRORS else 1]]
        for test in constraints
        if test.op in ("<", "<=", ">", ">=")
        and all(each.op == "symbol" and each.value in ranges for each in test.args)
    ]
    for _, (low, high) in product(pairs, repeat=2):
        ranges[high].narrow(">=", ranges[low].low)
        ranges[low].narrow("<=", ranges[high].high)


def _listed(name: str, constraints: Sequence[Node]) -> tuple[float, ...]:
    for test in (each for each in constraints if each.op == "or" and each.symbols == {name}):
        if all(each.op == "==" and each.args[0] == symbol(name) for each in test.args):
            return tuple(sorted({evaluated(each.args[1], {}).item() for each in test.args}))
    return ()


def _add_whole(name: str, known: Range, result: Parametrised) -> None:
    """Add a whole number. An axis starts above 0, so one that does not is searched by its size plus 1, and its sign."""
    low = np.floor(known.low.value) + 1 if known.low.is_open else np.ceil(known.low.value)
    high = np.ceil(known.high.value) - 1 if known.high.is_open else np.floor(known.high.value)
    if low > high:
        raise empty()
    if math.isfinite(high - low):
        result.variables.append(
            Closed(name, tuple(dict.fromkeys((int(low), int(high)))), is_range=bool(low < high))
        )
    elif low > 0:
        result.variables.append(Axis(name, 1, int(low)))
    else:
        size, sign = f"{'size_of_' * bool(low)}{name}{PLUS}1", f"sign_of_{name}"
        result.variables += [Axis(size, 1, 1), *[Closed(sign, (-1, 1))] * bool(low)]
        ends = [(">=", low), ("<=", high)]
        result.constraints += [
            compared(symbol(name), way, building.whole_number(int(end)))
            for way, end in ends
            if low and math.isfinite(end)
        ]
        _replace(
            name, times(symbol(sign), shifted(symbol(size), -1)) if low else shifted(symbol(size), -1), result
        )


def _real_axis(name: str, known: Range) -> Axis | None:
    if known.high.value == math.inf and known.low.value > 0 and not known.low.is_open:
        return Axis(name, 1, known.low.value)
    is_shrinking = known.low == End(0, True) and known.high.value < math.inf and not known.high.is_open
    return Axis(name, -1, known.high.value) if is_shrinking else None


def _reach(axes: Sequence[Axis]) -> Formula:
    """Return the first reach, times the furthest that any axis has gone."""

    def factors() -> Iterator[Node]:
        for each in axes:
            here, start = symbol(each.name), number(repr(each.start))
            yield over(here, start) if each.sign > 0 else over(start, here)

    return Formula.of(times(number(FIRST_REACH), call("max", ONE, *factors())))


def _unknown(
    variable: Variable, known: Range, kind: str, result: Parametrised, reach: Formula | None
) -> RealUnknown:
    (low, is_low_open), (high, is_high_open) = known.low, known.high
    if low > high or (low == high and (is_low_open or is_high_open)):
        raise empty()
    closed = (*[low] * (not is_low_open), *[high] * (not is_high_open), *[0.0] * (low < 0 < high))
    sizes = tuple(Formula.of(substituted(each, result.stated)) for each in variable.shape)
    kind = kind or ("symmetric" if variable.is_symmetric else "reals")
    return RealUnknown(variable.name, kind, sizes, ends=(low, high), closed=closed, reach=reach)


def empty() -> InputError:
    return InputError("has hypotheses that nothing meets, so there is nothing to check; look at its ranges")
