"""The regression function of one trial, and its best approximation in the span of the features."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrs

from rfbounds.empirics.draw import Batch, Draw
from rfbounds.empirics.least_squares import safe_cholesky
from rfbounds.errors import InputError
from rfbounds.model.filters import Filter
from rfbounds.model.laws import Gaussian
from rfbounds.model.problem import SPAN_TARGETS, Problem, activation_of, law_of, schedule
from rfbounds.model.validation import Array, finite_array


@dataclass(frozen=True, eq=False)
class Target:
    """theta*, shape (p,), and the approximation error E (f_rho - f*)^2."""

    problem: Problem
    theta: Array
    approximation: float = 0.0

    def values(self, batch: Batch) -> Array:
        """Return f_rho on a batch, shape (rows,)."""
        if self.problem.target in SPAN_TARGETS:
            return batch.Phi @ self.theta
        return given_values(self.problem, batch.X, batch.labels)


@dataclass(frozen=True)
class LinearTarget:
    """f(x) = weights . x"""

    weights: tuple[float, ...]

    def __call__(self, X: Array) -> Array:
        return X @ np.array(self.weights)

    def __str__(self) -> str:
        return f"linear in {len(self.weights)} inputs"


def resolve_target(problem: Problem, draw: Draw) -> Target:
    """Return the problem's target for this draw of W."""
    if problem.target == "mean":
        return Target(problem, np.full(problem.p, problem.p**-0.5))
    if problem.target == "random":
        direction = draw.stream("target").standard_normal(problem.p)
        return Target(problem, direction / np.linalg.norm(direction))
    if problem.target == "worst":
        values, vectors = draw.eigensystem
        left = np.abs(Filter(values, *schedule(problem)).start) * np.sqrt(values)
        worst = vectors[:, np.argmax(left)]
        return Target(problem, worst * np.sign(worst[np.abs(worst).argmax()]))  # LAPACK's sign is arbitrary
    if problem.target not in draw.fitted:
        draw.fitted[problem.target] = _best_fit(problem, draw)
    return Target(problem, *draw.fitted[problem.target])


def _best_fit(problem: Problem, draw: Draw) -> tuple[Array, float]:
    Sigma, correlation, power = _target_moments(problem, draw)
    if (factor := safe_cholesky(Sigma)) is not None:
        theta = dpotrs(factor, correlation)[0]
    else:
        values, vectors = draw.eigensystem if Sigma is draw.Sigma else np.linalg.eigh(Sigma)
        kept = values > values.max() * problem.p * np.finfo(float).eps
        theta = vectors[:, kept] @ (correlation @ vectors[:, kept] / values[kept])
    return theta, max(0.0, power - float(correlation @ theta))


def _target_moments(problem: Problem, draw: Draw) -> tuple[Array, Array, float]:
    """Return E phi phi^T, E phi f and E f^2, all exact or all from the same samples.

    Mixing an exact Sigma_m with a sampled E phi f would blow the noise up along small eigenvalues.
    """
    law, slopes = law_of(problem), activation_of(problem).slopes
    is_linear = problem.target == "linear" or isinstance(problem.target, LinearTarget)
    if is_linear and isinstance(law, Gaussian) and slopes and draw.exact_Sigma is not None:
        U = draw.W / np.sqrt(problem.d)
        s = np.sqrt(U**2 @ law.variances)
        w = (
            np.array(problem.target.weights)
            if isinstance(problem.target, LinearTarget)
            else np.eye(1, problem.d)[0]
        )
        # Stein's lemma: E (w.x) f(u.x) = Cov(w.x, u.x) E f'(sz).
        correlation = np.concatenate([U @ (law.variances * w) * slope for slope in slopes(s)])
        return draw.Sigma, correlation / np.sqrt(problem.m), float(law.variances @ w**2)
    is_summed = draw.exact_Sigma is None  # then Sigma_m itself comes from these samples
    gram, correlation, power = np.zeros((problem.p, problem.p)), np.zeros(problem.p), 0.0
    for batch in draw.population():
        f = given_values(problem, batch.X, batch.labels)
        if not is_summed:
            gram += batch.Phi.T @ batch.weighted(batch.Phi)
        correlation += batch.weighted(f) @ batch.Phi
        power += float(batch.weighted(f) @ f)
    count = batch.rows.stop
    return draw.Sigma if is_summed else gram / count, correlation / count, power / count


def given_values(problem: Problem, X: Array, labels: Array | None) -> Array:
    """Return f_rho for a target that does not depend on W, shape (rows,)."""
    if callable(problem.target):
        values = finite_array("target(X)", problem.target(X), 0, 1, 2)
        if values.shape != (len(X),):
            raise InputError(
                f"target must return one value a row, shape {(len(X),)}, got shape {values.shape}"
            )
        return values
    return labels if problem.target == "labels" and labels is not None else X[:, 0]
