"""The recursion of `sgd_risk` for any n, in a few hundred blocks of steps. Derived for this project.

Within a block the step is its midpoint value, and the coupling between the directions is its mean over the
block. Each direction then advances by a power of one small matrix.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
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


class Block(NamedTuple):
    length: int
    step: float
    weight: float  # of each of its iterates in the output


def long_response(spectrum: Spectrum, problem: Problem, *, coupled: bool = True) -> Response:
    """Return what `sgd_risk.response` does, for an output that is given by name."""
    s, counts, _ = spectrum
    spread = counts * s * coupled
    advance = cache(lambda block: np.linalg.matrix_power(_step_matrix(spectrum, block), block.length))
    state, noise = np.zeros((len(s), 5)), np.zeros(len(s))
    state[:, ONE] = 1
    for block in _blocks(problem):
        matrix = advance(block)
        state = np.einsum("kij,kj->ki", matrix, state)
        fed_back = matrix[:, :COUPLING, COUPLING]
        coupling = spread @ state[:, SUMMED] / (block.length - spread @ fed_back[:, SUMMED])
        state[:, :COUPLING] += coupling * fed_back
        noise += block.step**2 * state[:, SUMMED]
        state[:, SUMMED] = 0
    iterates = _iterates(problem)
    first = 1 / len(iterates) if 0 in iterates else 0.0
    return Response(state[:, CARRIED] + s * first * (2 * state[:, LATER] + first), noise)


def _step_matrix(spectrum: Spectrum, block: Block) -> Array:
    """One step back in t, for each direction: shape (directions, 5, 5)."""
    s, _, kurtosis = spectrum
    _, g, w = block
    sensitivity = np.zeros((len(s), 5))
    sensitivity[:, LATER] = 2 * s * w
    sensitivity[:, CARRIED] = 1
    sensitivity[:, ONE] = s * w**2
    matrix = np.tile(np.eye(5), (len(s), 1, 1))
    matrix[:, LATER, LATER] = 1 - g * s
    matrix[:, LATER, ONE] = (1 - g * s) * w
    matrix[:, CARRIED] = (1 - 2 * g * s + (kurtosis - 1) * (g * s) ** 2)[:, None] * sensitivity
    matrix[:, CARRIED, COUPLING] = g**2 * s
    matrix[:, SUMMED] += sensitivity
    return matrix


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
