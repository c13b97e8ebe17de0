"""Train on all samples at once: SGD with mini-batches, epochs or momentum, or a user's own learner."""

from collections.abc import Iterator

import numpy as np

from rfbounds.empirics.sgd import GROWTH_LIMIT, SGD, DivergenceError
from rfbounds.errors import InputError
from rfbounds.model.problem import Problem, schedule
from rfbounds.model.validation import Array, brief


def train(problem: Problem, Phi: Array, Y: Array, start: Array, rng: np.random.Generator) -> Array:
    """Return the output, shape (p, k), for labels Y, shape (n, k). `rng` shuffles every epoch but the first."""
    start = np.array(np.broadcast_to(start, (Phi.shape[1], Y.shape[1])))
    if problem.learner is not None:
        return _checked(problem.learner(Phi.copy(), Y.copy(), start), start.shape)
    orders = (rng.permutation(len(Phi)) if epoch else np.arange(len(Phi)) for epoch in range(problem.epochs))
    if problem.batch > 1 or problem.momentum:
        return _heavy_ball(problem, Phi, Y, start, orders)
    run = SGD(start, *schedule(problem))
    for order in orders:
        run.feed(Phi[order], Y[order])
    return run.output


def _heavy_ball(problem: Problem, Phi: Array, Y: Array, theta: Array, orders: Iterator[np.ndarray]) -> Array:
    steps, weights = schedule(problem)
    limit = GROWTH_LIMIT * np.maximum(np.abs(Y), np.abs(Y - Phi @ theta)).max(axis=0)
    batches = (order[i : i + problem.batch] for order in orders for i in range(0, len(order), problem.batch))
    velocity, output = np.zeros_like(theta), weights[0] * theta
    for t, rows in zip(range(np.flatnonzero(weights)[-1]), batches, strict=False):
        P = Phi[rows]
        velocity = problem.momentum * velocity + steps[t] / len(rows) * P.T @ (Y[rows] - P @ theta)
        theta = theta + velocity
        if not (np.abs(Y[rows] - P @ theta) <= limit).all():
            raise DivergenceError(t + 1, (1 - problem.momentum) * _safe_step(Phi))
        output += weights[t + 1] * theta
    return output


def _checked(result: object, shape: tuple[int, ...]) -> Array:
    theta = np.asarray(result)
    if theta.dtype.kind not in "fiu" or theta.shape != shape:
        got = f"shape {theta.shape}" if theta.ndim else brief(result)
        raise InputError(
            f"learner must return one column of theta for each column of Y, shape {shape}, got {got}"
        )
    if not np.all(np.abs(theta) < 1e100):
        raise InputError(
            f"learner returned {theta.flat[np.argmax(~(np.abs(theta) < 1e100))]}; it must stay finite"
        )
    return theta.astype(float)


def _safe_step(Phi: Array) -> float:
    return float(1 / np.sum(Phi**2, axis=1).max())
