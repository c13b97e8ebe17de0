"""The recursion of `sgd_risk` for any n, in a few hundred blocks of steps. Derived for this project.

Within a block the step is its midpoint value, and the coupling between the directions is its mean over the
block. Each direction then advances by a power of one small matrix.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from rfbounds.model.problem import Problem
from rfbounds.model.steps import averaged_iterates
from rfbounds.model.validation import Array
from rfbounds.theory.sgd_risk import Response, Spectrum

GROWTH = 1 / 16  # a block's length, at most, as a share of its distance from the nearest change

# A direction's state in the backward pass: the weight that later iterates give to the mean path, the
# sensitivity to its mean square, that sensitivity summed over the block, and two inputs that stay fixed.
LATER, CARRIED, SUMMED, ONE, COUPLING = range(5)

Sparse = dict[
    tuple[int, int], Array
]  # the entries of a matrix that are not 0, each for many matrices at once


class Block(NamedTuple):
    length: int
    step: float
    weight: float  # of each of its iterates in the output


def long_response(spectrum: Spectrum, problem: Problem, *, coupled: bool = True) -> Response:
    """Return what `sgd_risk.response` does, for an output that is given by name."""
    s, counts, _ = spectrum
    spread = counts * s * coupled
    blocks = list(_blocks(problem))
    advance = _block_matrices(spectrum, blocks)
    later, carried, noise = np.zeros((3, len(s)))
    for block in blocks:
        matrix = advance[block]
        inputs = {LATER: later, CARRIED: carried, ONE: np.ones(1)}
        later, carried, summed = (
            sum(
                (matrix[row, column] * inputs[column] for column in inputs if (row, column) in matrix),
                np.zeros(1),
            )
            for row in (LATER, CARRIED, SUMMED)
        )
        coupling = spread @ summed / (block.length - spread @ matrix[SUMMED, COUPLING])
        carried = carried + coupling * matrix[CARRIED, COUPLING]
        noise += block.step**2 * (summed + coupling * matrix[SUMMED, COUPLING])
    iterates = _iterates(problem)
    first = 1 / len(iterates) if 0 in iterates else 0.0
    return Response(carried + s * first * (2 * later + first), noise)


def _block_matrices(spectrum: Spectrum, blocks: list[Block]) -> dict[Block, Sparse]:
    """Return the matrices that go back through each block. Its length is a power of 2, so they come by squaring."""
    matrices = {}
    for length, group in groupby(sorted(set(blocks)), key=lambda block: block.length):
        alike = list(group)
        _, steps, weights = np.array(alike).T[..., None]
        matrix = _step_matrix(spectrum, steps, weights)
        for _ in range(length.bit_length() - 1):
            matrix = _squared(matrix)
        for i, block in enumerate(alike):
            matrices[block] = {place: entries[i] for place, entries in matrix.items()}
    return matrices


def _step_matrix(spectrum: Spectrum, g: Array, w: Array) -> Sparse:
    """Return one step back in t, without the 1s that keep SUMMED, ONE and COUPLING. Shapes are (blocks, directions)."""
    s, _, kurtosis = spectrum
    sensitivity = {LATER: 2 * s * w, CARRIED: np.ones_like(g * s), ONE: s * w**2}
    kept = 1 - 2 * g * s + (kurtosis - 1) * (g * s) ** 2
    return {
        (LATER, LATER): 1 - g * s,
        (LATER, ONE): (1 - g * s) * w,
        **{(CARRIED, column): kept * entry for column, entry in sensitivity.items()},
        (CARRIED, COUPLING): g**2 * s,
        **{(SUMMED, column): entry for column, entry in sensitivity.items()},
        (SUMMED, COUPLING): np.zeros_like(g * s),
    }


def _squared(matrix: Sparse) -> Sparse:
    square = {}
    for (row, column), entry in matrix.items():
        ones = [row == SUMMED, column in (ONE, COUPLING)].count(True)  # that are left out, and carry it over
        total = ones * entry
        for middle in (LATER, CARRIED):
            if (row, middle) in matrix and (middle, column) in matrix:
                total += matrix[row, middle] * matrix[middle, column]
        square[row, column] = total
    return square


def _iterates(problem: Problem) -> range:
    assert isinstance(problem.output, str)
    return averaged_iterates(problem.n, problem.output, problem.tail)


def _blocks(problem: Problem) -> Iterator[Block]:
    """From the last step that reaches the output back to the first.

    Blocks are short near t = 0, where the step changes fast, and before a change of weight, which the pass
    takes time to follow. An average of all iterates needs no such care: its ends carry almost no weight.
    """
    iterates = _iterates(problem)
    changes = sorted({0, max(0, iterates.start - 1), iterates.stop - 1}, reverse=True)
    for end, start in pairwise(changes):
        weight = 1 / len(iterates) if end in iterates else 0.0
        t = end
        while t > start:
            distance = t if iterates.start == 0 else min(t, end - t)
            longest = max(1, min(int(GROWTH * distance), t - start))
            length = 2 ** (longest.bit_length() - 1)  # such a power of a matrix takes the fewest products
            yield Block(length, problem.gamma0 * (t - (length - 1) / 2) ** -problem.zeta, weight)
            t -= length
