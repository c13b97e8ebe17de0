"""One pass of SGD for least squares, a block of steps at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dtrtri

from rfbounds.errors import InputError
from rfbounds.model.steps import checked_output, checked_schedule, output_weights, step_sizes
from rfbounds.model.validation import Array, design_and_labels, finite_array

BLOCK = 32
GROWTH_LIMIT = 1e3
_LOWER = np.tri(BLOCK)


class DivergenceError(ArithmeticError):
    """SGD blew up at `step`. With gamma0 at most `safe_gamma0`, no sample seen would have overshot."""

    def __init__(self, step: int, safe_gamma0: float) -> None:
        super().__init__(step, safe_gamma0)
        self.step, self.safe_gamma0 = step, safe_gamma0

    def __str__(self) -> str:
        return (
            f"SGD diverged by step {self.step}: the error grew past {GROWTH_LIMIT:g} times its starting "
            f"scale; gamma0 <= {self.safe_gamma0:.3g} is safe on these samples"
        )


def block_grams(Phi: Array) -> list[Array]:
    """Return P P^T for each block P of rows. Runs on the same features can share these."""
    return list(_grams(Phi))


def _grams(Phi: Array) -> Iterator[Array]:
    return (P @ P.T for P in (Phi[start : start + BLOCK] for start in range(0, len(Phi), BLOCK)))


def _inverse(gram: Array, steps: Array) -> Array:
    """Invert I + strict_lower(gram) diag(steps).

    A triangular solve would wake SciPy's BLAS threads, which fight NumPy's and slow the loop twentyfold.
    So would inverting more than a block, which therefore goes by halves.
    """
    size = len(steps)
    if size > BLOCK:
        early, late = slice(size // 2), slice(size // 2, None)
        first, second = (_inverse(gram[half, half], steps[half]) for half in (early, late))
        inverse = np.zeros((size, size))
        inverse[early, early], inverse[late, late] = first, second
        inverse[late, early] = second @ (gram[late, early] * -steps[early]) @ first
        return inverse
    matrix = gram * steps * _LOWER[:size, :size]
    matrix.flat[:: len(steps) + 1] = 1
    return dtrtri(matrix.T, unitdiag=1, overwrite_c=1)[0].T


def label_response(gram: Array, steps: Array, weights: Array) -> Array:
    """Return M, shape (n, n), with which SGD from 0 on any labels y gives the output Phi^T M y.

    `gram` is Phi Phi^T. The run diverges if the residuals that unit noise leaves pass the limit in mean square.
    """
    shares = _shares(weights)
    steps = np.where(shares > 0, steps, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        residuals = _inverse(gram, steps)
        sizes = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
        blown = (shares > 0) & ~(sizes * _overshoot(steps, gram.diagonal()) <= GROWTH_LIMIT)
    if blown.any():
        raise DivergenceError(int(blown.argmax()) + 1, 1 / float(gram.diagonal().max()))
    residuals *= (shares * steps)[:, None]
    return residuals


def _shares(weights: Array) -> Array:
    """How much of each step reaches the output."""
    return np.cumsum(weights[::-1])[::-1][1:]


def _overshoot(steps: Array, lengths: Array) -> Array:
    """By what factor a residual may have grown just after its own step."""
    return np.maximum(1, np.abs(1 - steps * lengths))


class SGD:
    """SGD on k columns of labels at once, fed with rows as they come.

    Within a block P with steps g, the residuals R solve the triangular system
    (I + strict_lower(P P^T) diag(g)) R = Y - P Theta, which is the plain loop written as one solve.
    """

    def __init__(self, start: Array, steps: Array, weights: Array, scale: float = 1.0) -> None:
        """`start` has shape (p, k); `weights`, shape (n + 1,), are those of theta_0..theta_n.

        The true features are `scale` times the rows that are fed, and `start` and `output` go with the rows.
        """
        self._start, self._steps, self._stretch = start, steps * scale**2, scale**2
        self._shares = _shares(weights)
        self._moved, self._output_moved = np.zeros_like(start), np.zeros_like(start)
        self._scale = np.zeros(start.shape[1])
        self.longest = 0.0  # the largest squared length of a row so far
        self._done = 0

    @property
    def output(self) -> Array:
        return self._start + self._output_moved

    @property
    def last(self) -> Array:
        """The iterate after the last step that reaches the output."""
        return self._start + self._moved

    def feed(self, Phi: Array, Y: Array, grams: Iterable[Array] | None = None) -> None:
        """Take one step for each row of Phi, shape (rows, p), with labels Y, shape (rows, k).

        Without `grams`, each block's Gram matrix is formed while the block is in the cache.
        """
        now = slice(self._done, self._done + len(Phi))
        shares = self._shares[now]
        steps = np.where(
            shares > 0, self._steps[now], 0.0
        )  # steps that never reach the output cannot spoil it
        R, lengths = np.empty(Y.shape), np.empty(len(Phi))
        with np.errstate(over="ignore", invalid="ignore"):
            unexplained = Y - Phi @ self._start if self._start.any() else Y
            for start, gram in zip(range(0, len(Phi), BLOCK), grams or _grams(Phi), strict=True):
                rows = slice(start, start + BLOCK)
                P, g, lengths[rows] = Phi[rows], steps[rows], gram.diagonal()
                R[rows] = _inverse(gram, g) @ (unexplained[rows] - P @ self._moved)
                self._moved += P.T @ (g[:, None] * R[rows])
            self._scale = np.maximum(self._scale, np.maximum(np.abs(Y), np.abs(unexplained)).max(axis=0))
            self.longest = float(np.maximum(self.longest, lengths.max()))
            overshoot = _overshoot(steps, lengths)
            blown = (shares > 0) & ~(np.abs(R) * overshoot[:, None] <= GROWTH_LIMIT * self._scale).all(axis=1)
            if blown.any():
                raise DivergenceError(
                    self._done + int(blown.argmax()) + 1, 1 / (self.longest * self._stretch)
                )
            self._output_moved += (((shares * steps)[:, None] * R).T @ Phi).T
        self._done = now.stop


def averaged_sgd(
    Phi: ArrayLike,
    y: ArrayLike,
    gamma0: float = 0.5,
    zeta: float = 0.0,
    init: ArrayLike | None = None,
    *,
    output: str | ArrayLike = "average",
    tail: float = 0.5,
) -> Array:
    """Run one pass of SGD with steps gamma0 * t**-zeta and return (theta_0 + ... + theta_{n-1}) / n.

    Phi has shape (n, p). y of shape (n,) gives shape (p,), and y of shape (n, k) gives (p, k).
    `init` is theta_0, of shape (p,) or (p, k); zero by default. `output` may instead be "last" (theta_n),
    "tail" (the last `tail` fraction of the average), or weights for theta_0, theta_1, ...

    Raises DivergenceError if a residual passes 1000 times the largest label or starting residual.
    """
    Phi, y = design_and_labels(Phi, y, scan=False)
    gamma0, zeta = checked_schedule(gamma0, zeta)
    n, p = Phi.shape
    Y = y.reshape(n, -1)
    start = np.zeros((p, Y.shape[1]))
    if init is not None:
        given = finite_array("init", init, 1, 2)
        if given.shape not in ((p,), start.shape):
            raise InputError(f"init must have shape {(p,)} or {start.shape}, got {given.shape}")
        start += given.reshape(p, -1)
    weights = output_weights(n, *checked_output(n, output, tail))
    run = SGD(start, step_sizes(n, gamma0=gamma0, zeta=zeta), weights)
    try:
        run.feed(Phi, Y)
    finally:
        if not np.isfinite(run.longest):  # a scan up front would cost a quarter of the run
            finite_array("Phi", Phi, 2)
    return run.output.reshape(p, *y.shape[1:])
