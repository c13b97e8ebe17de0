"""Entries of a sequence, as in `l[i]`, and sums and extremes over an index."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy

from rfbounds.errors import InputError
from rfbounds.model.validation import Array
from verify.formulas.rounding import snapped

SEQUENCE = "[]"  # ends a sequence's symbol. Its value has one row a point, padded with NaN.
MAX_RANGE, MAX_TERMS = 10**6, 10**8
TERMS_PER_CALL = 2000  # what it costs to start one sum
MAX_NESTING = 2

Values = Mapping[str, Array]
Evaluate = Callable[[sympy.Basic, Values], Array]


class Element(sympy.Expr):
    """Its arguments are a sequence's symbol and a position, which counts from 1."""

    is_commutative = True


class Reduction(sympy.Expr):
    """Its arguments are a term, the index, its first and last value, and a test that picks the terms."""

    is_commutative = True
    word: str

    @property
    def free_symbols(self) -> set[sympy.Basic]:
        term, index, first, last, test = self.args
        return (term.free_symbols | test.free_symbols) - {index} | first.free_symbols | last.free_symbols

    @property
    def nesting(self) -> int:
        return 1 + max((each.nesting for arg in self.args for each in arg.atoms(Reduction)), default=0)

    def of(self, terms: Array, first: float, last: float) -> float:
        raise NotImplementedError


class SumOver(Reduction):
    word = "sum"

    def of(self, terms: Array, first: float, last: float) -> float:
        return float(terms.sum())


class MaxOver(Reduction):
    """Where no index passes the test, "the largest i such that" is the one before the first."""

    word = "max"

    def of(self, terms: Array, first: float, last: float) -> float:
        return float(terms.max()) if len(terms) else (first - 1 if self.args[0] == self.args[1] else np.nan)


class MinOver(Reduction):
    word = "min"

    def of(self, terms: Array, first: float, last: float) -> float:
        return float(terms.min()) if len(terms) else (last + 1 if self.args[0] == self.args[1] else np.nan)


REDUCTIONS = {kind.word: kind for kind in (SumOver, MaxOver, MinOver)}


def is_sequence(value: Any) -> bool:
    return (
        isinstance(value, tuple) and bool(value) and all(isinstance(each, int | float) for each in value[:2])
    )


def padded(sequences: list[tuple[float, ...]]) -> Array:
    rows = np.full((len(sequences), max(map(len, sequences))), np.nan)
    for row, sequence in zip(rows, sequences, strict=True):
        row[: len(sequence)] = sequence
    return rows


def worked_out(expression: sympy.Basic, values: Values, evaluate: Evaluate) -> tuple[sympy.Basic, Values]:
    """Put a new symbol for each outermost entry or reduction. Return the result, and the values with theirs."""
    outer, parts = _outermost(expression)
    found = {}
    for name, part in parts.items():
        found[name] = (_entries if isinstance(part, Element) else _reduced)(part, values, evaluate)
    return outer, {**values, **found}


@sympy.cacheit
def _outermost(expression: sympy.Basic) -> tuple[sympy.Basic, dict[str, Any]]:
    parts = sympy.ordered(expression.atoms(Element, Reduction))
    symbols = {part: sympy.Symbol(f"part {i}") for i, part in enumerate(parts)}
    outer = expression.xreplace(symbols)
    return outer, {symbol.name: part for part, symbol in symbols.items() if outer.has(symbol)}


def _entries(entry: Element, values: Values, evaluate: Evaluate) -> Array:
    """NaN for a position that the sequence does not have."""
    sequence, position = values[entry.args[0].name], snapped(evaluate(entry.args[1], values))
    exists = (position >= 1) & (position <= sequence.shape[1]) & (position == np.floor(position))
    taken = np.take_along_axis(sequence, np.where(exists, position - 1, 0).astype(int), axis=1)
    return np.where(exists, taken, np.nan)


def _reduced(reduction: Reduction, values: Values, evaluate: Evaluate) -> Array:
    """One point and trial at a time, with the index running along the axis of the trials."""
    term, index, first, last, test = reduction.args
    used = {symbol.name: values[symbol.name] for symbol in reduction.free_symbols}
    shape = np.broadcast_shapes(
        (1, 1), *((len(v), 1) if n.endswith(SEQUENCE) else v.shape for n, v in used.items())
    )
    starts = np.broadcast_to(np.ceil(snapped(evaluate(first, values))), shape)
    ends = np.broadcast_to(np.floor(snapped(evaluate(last, values))), shape)
    _check_size(reduction, np.nan_to_num(np.maximum(ends - starts + 1, 0), posinf=0))
    result = np.full(shape, np.nan)
    for point, trial in np.argwhere(np.isfinite(starts + ends)):
        start, end = starts[point, trial], ends[point, trial]
        here = {name: _at(name, value, point, trial) for name, value in used.items()}
        indices = np.arange(start, end + 1)
        passes = np.broadcast_to(evaluate(test, here | {index.name: indices[None]})[0], indices.shape)
        if not np.isnan(passes).any():
            chosen = indices[passes == 1]
            terms = evaluate(term, here | {index.name: chosen[None]})[0]
            result[point, trial] = reduction.of(np.broadcast_to(terms, chosen.shape), start, end)
    return result


def _at(name: str, value: Array, point: int, trial: int) -> Array:
    row = value[point % len(value)][None]
    return row if name.endswith(SEQUENCE) else row[:, [trial % row.shape[1]]]


def _check_size(reduction: Reduction, counts: Array) -> None:
    if not counts.size:
        return
    if counts.max() > MAX_RANGE:
        raise InputError(f"an index may take {MAX_RANGE:,} values, got {counts.max():.3g}; shorten its range")
    if (counts + TERMS_PER_CALL).sum(axis=1).max() > MAX_TERMS:
        raise InputError(
            f"a nested {reduction.word} may have {MAX_TERMS:.0e} terms at one point; shorten its ranges"
        )
