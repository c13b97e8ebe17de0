"""Softmax attention, exactly and by positive random features (Choromanski et al., 2021)."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.samplers import SAMPLERS
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

CHUNK_ROWS, CHUNK_ENTRIES = 128, 2**22
HEADROOM = 300.0  # exp of this, and of its negative, is far inside the range of a float


def attention(Q: ArrayLike, K: ArrayLike, V: ArrayLike, *, causal: bool = False) -> Array:
    """Return softmax(Q K^T / sqrt(d)) V, in time quadratic in the length.

    Q has shape (..., queries, d), K (..., keys, d) and V (..., keys, values). With `causal`, query t sees
    keys 0..t alone.
    """

    def head(q: Array, k: Array, v: Array) -> Iterator[Array]:
        for rows in _chunks(len(q), len(k)):
            logits = q[rows] @ k.T / np.sqrt(q.shape[1])
            if causal:
                logits[np.arange(len(k)) > np.arange(len(q))[rows, None]] = -np.inf
            yield softmax(logits, axis=1) @ v

    return _each_head(head, *_checked(Q, K, V, causal))


def linear_attention(
    Q: ArrayLike,
    K: ArrayLike,
    V: ArrayLike,
    features: int = 256,
    *,
    causal: bool = False,
    sampler: str = "orthogonal",
    seed: int = 0,
) -> Array:
    """Approximate `attention` in time and memory linear in the length. All heads share one W.

    The error grows fast with |q| and |k|, and can exceed that of plainly averaging V.
    """
    Q, K, V = _checked(Q, K, V, causal)
    draw, d = SAMPLERS[check.one_of("sampler", sampler, SAMPLERS)], Q.shape[-1]
    W = draw(stream(check.whole("seed", seed, 0), "W", 0), check.whole("features", features), d) / d**0.25
    return _each_head(lambda q, k, v: (_causal if causal else _bidirectional)(q, k, v, W), Q, K, V)


class _Memory:
    """For each feature, the sum over keys of its value times (v, 1), in units of exp(level).

    Each feature has its own level, so the largest term of every denominator is 1 and no epsilon is needed.
    """

    def __init__(self, W: Array, values: int) -> None:
        self._W, self.level, self.sums = W, np.full(len(W), -np.inf), np.zeros((len(W), values + 1))

    def log_features(self, k: Array) -> Array:
        return k @ self._W.T - np.sum(k**2, axis=1, keepdims=True) / (2 * np.sqrt(k.shape[1]))

    def raise_level(self, level: Array) -> None:
        level = np.maximum(self.level, level)
        self.sums *= np.exp(self.level - level)[:, None]
        self.level = level

    def weights(self, q: Array) -> Array:
        logs = q @ self._W.T + self.level
        return np.exp(logs - logs.max(axis=1, keepdims=True))


def _bidirectional(q: Array, k: Array, v: Array, W: Array) -> Iterator[Array]:
    memory = _Memory(W, v.shape[1])
    for rows in _chunks(len(k), len(W)):
        logs = memory.log_features(k[rows])
        memory.raise_level(logs.max(axis=0))
        memory.sums += np.exp(logs - memory.level).T @ _with_ones(v[rows])
    for rows in _chunks(len(q), len(W)):
        yield _normalised(memory.weights(q[rows]) @ memory.sums)


def _causal(q: Array, k: Array, v: Array, W: Array) -> Iterator[Array]:
    """A run of tokens takes its levels from its first key and those before, so the future cannot leak in.

    It ends early at a key that towers over those levels.
    """
    memory, start, length = _Memory(W, v.shape[1]), 0, _chunk_rows(len(W))
    while start < len(k):
        logs = memory.log_features(k[start : start + length])
        memory.raise_level(logs[0])
        towering = (logs - memory.level).max(axis=1) > HEADROOM
        count = int(towering.argmax()) if towering.any() else len(logs)
        rows = slice(start, start + count)
        keys, queries, values = (
            np.exp(logs[:count] - memory.level),
            memory.weights(q[rows]),
            _with_ones(v[rows]),
        )
        yield _normalised(queries @ memory.sums + np.tril(queries @ keys.T) @ values)
        memory.sums += keys.T @ values
        memory.raise_level(logs[:count].max(axis=0))
        start = rows.stop


def _with_ones(v: Array) -> Array:
    return np.column_stack([v, np.ones(len(v))])


def _normalised(sums: Array) -> Array:
    return sums[:, :-1] / sums[:, -1:]


def _chunk_rows(width: int) -> int:
    return max(1, min(CHUNK_ROWS, CHUNK_ENTRIES // width))


def _chunks(rows: int, width: int) -> Iterator[slice]:
    return (slice(start, start + _chunk_rows(width)) for start in range(0, rows, _chunk_rows(width)))


def _each_head(head: Callable[[Array, Array, Array], Iterator[Array]], Q: Array, K: Array, V: Array) -> Array:
    out = np.empty((*Q.shape[:-1], V.shape[-1]))
    with np.errstate(over="ignore", invalid="ignore"):
        for index in np.ndindex(Q.shape[:-2]):
            np.concatenate(list(head(Q[index], K[index], V[index])), out=out[index])
    if not np.isfinite(out).all():
        raise InputError("Q, K or V is so large that their products overflow; scale them down")
    return out


def _checked(Q: ArrayLike, K: ArrayLike, V: ArrayLike, causal: bool) -> tuple[Array, Array, Array]:
    if not isinstance(causal, bool | np.bool_):
        raise InputError(f"causal must be True or False, got {check.brief(causal)}")
    Q, K, V = (check.finite_array(name, value, 2, 3, 4) for name, value in zip("QKV", (Q, K, V), strict=True))
    shapes = f"got shapes {Q.shape}, {K.shape} and {V.shape}"
    if Q.shape[:-2] != K.shape[:-2] or Q.shape[-1] != K.shape[-1] or K.shape[:-1] != V.shape[:-1]:
        raise InputError(
            f"Q, K and V must have shapes (..., queries, d), (..., keys, d) and (..., keys, values), {shapes}"
        )
    if causal and Q.shape != K.shape:
        raise InputError(f"causal attention needs one query for each key, {shapes}")
    return Q, K, V
