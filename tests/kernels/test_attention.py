import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from rfbounds.empirics import Estimate
from rfbounds.kernels import attention, linear_attention
from rfbounds.model.streams import stream
from tests.oracles import assert_within_error

BOTH = pytest.mark.parametrize("causal", [False, True])


def tokens(count, scale=1.0, seed=0):
    Q, K, V = np.random.default_rng(seed).standard_normal((3, count, 4))
    return scale * Q, scale * K, V


@BOTH
def test_exact_attention_against_a_loop(causal):
    Q, K, V = tokens(150)
    weights = [np.exp(K[: t + 1 if causal else None] @ q / 2) for t, q in enumerate(Q)]
    assert attention(Q, K, V, causal=causal) == pytest.approx(
        np.array([w @ V[: len(w)] / w.sum() for w in weights])
    )


@given(st.sampled_from([1, 5, 140]), st.sampled_from([0.5, 5, 60]), st.booleans(), st.integers(0, 99))
def test_the_linear_form_equals_the_quadratic_one_in_logs(count, scale, causal, seed):
    (Q, K, V), W = tokens(count, scale, seed), stream(0, "W", 0).standard_normal((8, 4)) / np.sqrt(2)
    logs = logsumexp((Q @ W.T)[:, None] + (K @ W.T - np.sum(K**2, axis=1)[:, None] / 4), axis=2)
    logs[causal & ~np.tri(count, dtype=bool)] = -np.inf
    assert linear_attention(Q, K, V, 8, causal=causal, sampler="iid") == pytest.approx(
        softmax(logs, axis=1) @ V, abs=1e-9
    )


@BOTH
def test_heads_are_independent(causal):
    heads = [tokens(9, seed=seed) for seed in range(2)]
    together = linear_attention(*np.stack(heads, axis=1), causal=causal)
    assert together[1] == pytest.approx(linear_attention(*heads[1], causal=causal))


def test_fault_an_added_epsilon():
    outputs = [linear_attention([[1]], [[1], [-1]], [[1], [0]], 10**6, seed=seed).item() for seed in range(8)]
    assert_within_error(Estimate(np.array(outputs)), 1 / (1 + np.exp(-2)), 0.001)


@pytest.mark.parametrize("seed", range(5))
def test_fault_underflow(seed):
    assert linear_attention([[40]], [[40], [40]], [[1], [3]], seed=seed).item() == 2


@pytest.mark.parametrize("scale", [0.5, 40])
@pytest.mark.parametrize("key", [0, 3, 1000])
def test_fault_a_global_maximum_leaks_the_future(scale, key):
    Q, K, V = tokens(50, scale)
    longer = linear_attention(*(np.vstack([rows, np.full(4, key)]) for rows in (Q, K, V)), causal=True)
    assert np.abs(longer[:50] - linear_attention(Q, K, V, causal=True)).max() <= 1e-12


@BOTH
def test_no_array_of_tokens_by_features_is_held(causal):
    inputs = tokens(8192)
    tracemalloc.start()
    linear_attention(*inputs, 256, causal=causal)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 8192 * 256 / 4


@pytest.mark.parametrize("function", [attention, linear_attention])
def test_mismatched_shapes(function):
    Q, K, V = tokens(5)
    for arguments, causal in (((Q[:, :3], K, V), False), ((Q, K, V[:4]), False), ((Q[:4], K, V), True)):
        with pytest.raises(ValueError, match="got shapes"):
            function(*arguments, causal=causal)


def test_causal_is_true_or_false():
    with pytest.raises(ValueError, match="causal must be True or False, got 'no'"):
        linear_attention(*np.ones((3, 2, 2)), causal="no")
