"""The fourth-moment constants r' and r, as lower bounds with a witness.

An SGD proof needs E[(phi^T A phi) phi phi^T] <= r' E_W[Tr(Sigma A) Sigma] <= r Tr(S A) S for all PSD A,
where S = E_W Sigma. Both sides are linear in A, so A = u u^T is the worst case, and each constant is a
supremum over directions u. One sample proposes directions, a second picks one, and a third scores it.
A score on the sample that was searched would be far too high.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.linalg import eigh

from rfbounds.errors import InputError
from rfbounds.model.covariance import chunks
from rfbounds.model.dataset import Finite
from rfbounds.model.estimate import Estimate
from rfbounds.model.problem import Problem, activation_of, checked_weights, draw_weights, features, law_of
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array, whole

STARTS, ITERATIONS = 3, 6
SCORING_PAIRS, PAIRS_PER_DRAW = 8192, 16
PICKING_SHIFTS, SCORING_SHIFTS = 3, 16

# For a count, the features of that many pairs of inputs, shape (2, count, p), and their weights, (2, count).
Pairs = Callable[[int], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class FourthMoments:
    """Lower bounds on the constants, and the direction u, shape (p,), that gave `r_prime` in the first trial.

    r0 is the largest E (u.phi)^4 / (u^T S u)^2. The `identity_` constants take A = I. The `printed_` ones
    read the left side as E_W[Sigma A Sigma], as the talk prints it; for general A that makes r' = 1.
    """

    r_prime: Estimate
    r: Estimate
    r0: Estimate
    printed_r: Estimate
    identity_r_prime: Estimate
    identity_r: Estimate
    printed_identity_r_prime: Estimate
    witness: Array


def fourth_moments(
    problem: Problem, trials: int = 8, seed: int = 0, *, W: Array | None = None
) -> FourthMoments:
    """Search for the largest fourth-moment ratios: averaged over W, or for one W of shape (m, d).

    For one W, r' is the largest kurtosis of u.phi. Each trial is an independent search.
    """
    seed, W = whole("seed", seed, 0), None if W is None else checked_weights(problem, W)
    found = [search(problem, seed, trial, W) for trial in range(whole("trials", trials))]
    estimates = {name: Estimate(np.array([scores[name] for scores, _ in found])) for name in found[0][0]}
    return FourthMoments(**estimates, witness=found[0][1])


def search(problem: Problem, seed: int, trial: int, W: Array | None = None) -> tuple[dict[str, float], Array]:
    """Return one trial's constants, and its witness for r'."""
    rng = stream(seed, "moments", trial)
    pairs = _pair_sampler(problem, rng, W)
    count = max(1024, 8 * problem.p)
    candidates = _candidates(*pairs(count), rng, problem.m)
    exchangeable = W is None and problem.sampler == "iid"

    def copies(U: Array, shifts: int) -> Array:
        """Averaged over W, features are exchangeable: a shifted u has the same ratios, with other noise."""
        blocks = U.reshape(-1, problem.m, U.shape[1])
        offsets = range(min(shifts, problem.m) if exchangeable else 1)
        return np.stack([np.roll(blocks, offset, axis=1).reshape(U.shape) for offset in offsets], axis=1)

    tried = _ratios(pairs, count, copies(candidates, PICKING_SHIFTS), one_W=W is not None)
    picked = {name: np.argmax(row) for name, row in tried.items()}
    witnesses = candidates[:, list(picked.values())]
    scored = _ratios(
        pairs,
        SCORING_PAIRS // (min(problem.m, 4) if exchangeable else 1),
        copies(witnesses, SCORING_SHIFTS),
        one_W=W is not None,
    )
    scores = {name: float(scored[name][i]) for i, name in enumerate(picked)}
    scores["r"] = scores["r_prime"] * scores["printed_r"]
    return scores, witnesses[:, 0] / np.linalg.norm(witnesses[:, 0])


def _pair_sampler(problem: Problem, rng: np.random.Generator, W: Array | None) -> Pairs:
    """The two inputs of a pair share their W, which makes products of them estimate E_W (u^T Sigma u)^2."""
    law, m, d = law_of(problem), problem.m, problem.d

    def pairs(count: int) -> tuple[Array, Array]:
        if not isinstance(law, Finite):
            return features_of(law.sample(rng, 2 * count), count), np.ones((2, count))
        X, weights = law.long_rows_favoured(rng, 2 * count)
        return features_of(X, count), weights.reshape(2, count)

    def features_of(X: Array, count: int) -> Array:
        if W is not None:
            return features(problem, X, W).reshape(2, count, -1)
        first, second = X.reshape(2, count, d)
        if problem.sampler != "iid":
            groups = np.split(X.reshape(2, count, d), range(PAIRS_PER_DRAW, count, PAIRS_PER_DRAW), axis=1)
            each = (features(problem, x.reshape(-1, d), draw_weights(problem, rng)) for x in groups)
            return np.concatenate([Phi.reshape(2, -1, problem.p) for Phi in each], axis=1)
        # Each row of W meets two inputs as a bivariate normal, so W itself need not be drawn.
        length = np.sqrt(np.vecdot(first, first))
        along = np.vecdot(first, second) / np.maximum(length, np.finfo(float).tiny)
        across = np.sqrt(np.maximum(np.vecdot(second, second) - along**2, 0))
        # Single precision halves the work that follows, and its rounding is far below the noise.
        Z = rng.standard_normal((2, count, m)).astype(np.float32)
        length, along, across = (np.stack([length, along, across])[..., None] / np.sqrt(d)).astype(np.float32)
        Z[1] *= across
        Z[1] += along * Z[0]
        Z[0] *= length
        return activation_of(problem).features(cast(Array, Z.reshape(-1, m))).reshape(2, count, -1)

    return pairs


def _candidates(pairs: Array, weights: Array, rng: np.random.Generator, m: int) -> Array:
    """Return directions, shape (p, k): several starts, and their iterates under u <- E[(u.phi)^3 phi]."""
    Phi = pairs.reshape(-1, pairs.shape[-1]) * np.sqrt(weights.reshape(-1, 1))
    spare = (1 / weights.ravel()).astype(np.float32)  # a fourth power of these rows holds each weight twice
    values, vectors = np.linalg.eigh(Phi.T @ Phi / len(Phi))
    kept = values > 1e-10 * values.max()
    if not kept.any():
        raise InputError("every feature is zero, so there are no fourth moments; choose another activation")
    whiten = vectors[:, kept] / np.sqrt(values[kept])
    # These only propose directions, whose powers are then summed in double precision.
    white = Phi.astype(np.float32) @ whiten.astype(np.float32)
    lengths = np.vecdot(Phi, Phi).astype(np.float32)
    columns = np.concatenate([np.arange(min(STARTS, m)) + block for block in range(0, Phi.shape[1], m)])
    outliers = np.argsort(spare * np.vecdot(white, white))[-STARTS:]
    V = np.hstack([vectors[columns][:, kept].T, white[outliers].T, rng.standard_normal((kept.sum(), STARTS))])
    # A feature less the mean of its block: the natural witness, free of the noise of a sampled whitening.
    centred = np.eye(Phi.shape[1])[:, columns] - (np.arange(Phi.shape[1])[:, None] // m == columns // m) / (
        m + 1
    )
    found = [centred, vectors[:, -1:]]
    weighted = np.sqrt(spare * lengths)[:, None] * white
    last = weighted.shape[1] - 1
    found.append(whiten @ eigh(weighted.T @ weighted, subset_by_index=(last, last), check_finite=False)[1])
    for _ in range(ITERATIONS):
        V /= np.maximum(np.linalg.norm(V, axis=0), np.finfo(float).tiny)
        found.append(whiten @ V)
        Y = white @ V.astype(np.float32)
        V = (white.T @ (spare[:, None] * Y * Y * Y)).astype(float)
    return np.hstack(found)


def _ratios(pairs: Pairs, count: int, U: Array, *, one_W: bool) -> dict[str, Array]:
    """Return each ratio for each direction in U, shape (p, copies, directions), on `count` fresh pairs."""
    sums, trace = np.zeros((6, U[0].size)), 0.0
    for rows in chunks(count):
        Phi, weights = pairs(rows.stop - rows.start)
        Y = (Phi.reshape(-1, len(U)) @ U.reshape(len(U), -1).astype(Phi.dtype)).astype(float)
        first, other = Y.reshape(2, len(Phi[0]), -1)
        lengths, both = np.vecdot(Phi, Phi, dtype=float), weights[0] * weights[1]
        printed = 2 * (both * np.vecdot(*Phi, dtype=float)) @ (first * other)
        Y *= Y  # and with it `first` and `other`
        factors = np.stack([weights, weights * lengths, both * lengths[::-1]]).reshape(3, -1)
        second, weighted, crossed = factors @ Y
        paired = 2 * both @ (first * other)
        Y *= Y
        sums += [second, weights.ravel() @ Y, paired, weighted, crossed, printed]
        trace += float(np.vdot(weights, lengths))
    second, fourth, paired, weighted, crossed, printed = sums.reshape(6, *U.shape[1:]).mean(axis=1) / (
        2 * count
    )
    trace /= 2 * count
    if one_W:  # nothing varies between pairs, so plain products of means are the sharper estimates
        paired, crossed = second**2, second * trace

    def over(top: Array, bottom: Array) -> Array:
        return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)

    return {
        "r_prime": over(fourth, paired),
        "r0": over(fourth, second**2),
        "printed_r": over(paired, second**2),
        "identity_r_prime": over(weighted, crossed),
        "identity_r": over(weighted, second * trace),
        "printed_identity_r_prime": over(printed, crossed),
    }


def printed_r_prime(problem: Problem, seed: int, trial: int, draws: int = 4) -> float:
    """Return the least r' with E_W[Sigma A Sigma] <= r' E_W[Tr(Sigma A) Sigma], for A of rank 1 and rank 4."""
    rng = stream(seed, "printed", trial)
    Sigmas = []
    for _ in range(draws):
        Phi = features(problem, law_of(problem).sample(rng, 2 * problem.p), draw_weights(problem, rng))
        Sigmas.append(Phi.T @ Phi / len(Phi))
    worst = 0.0
    for rank in (1, 4):
        root = rng.standard_normal((problem.p, rank))  # A = root root^T
        left = np.hstack([Sigma @ root for Sigma in Sigmas])
        right = sum(np.sum(root * (Sigma @ root)) * Sigma for Sigma in Sigmas)
        worst = max(worst, np.linalg.eigvalsh(left.T @ np.linalg.solve(right, left))[-1])
    return float(worst)
