from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfbounds.model.steps import output_weights, step_sizes
from rfbounds.theory.isotropic import marchenko_pastur
from rfbounds.theory.sgd_risk import Spectrum, response, stable_step, stable_step_of_table
from tests.oracles import gaussian_fourth, matrix_recursion, sgd_iterates, table_fourth


def gaussian(values):
    return Spectrum(np.array(values), np.ones(len(values)), np.full(len(values), 3.0))


def growth_factor(Sigma, fourth, g):
    basis = np.eye(Sigma.size).reshape(-1, *Sigma.shape)
    step = [(C - g * (Sigma @ C + C @ Sigma) + g**2 * fourth(C)).ravel() for C in basis]
    return np.abs(np.linalg.eigvals(step)).max()


@pytest.mark.parametrize("output", ["average", "last"])
def test_the_matrix_recursion_against_all_243_sequences(output):
    Phi, start, tau = np.array([[1.0, 0.2], [-0.3, 0.9], [0.5, 0.5]]), np.array([1.0, -2.0]), 0.7
    Sigma, weights, total = Phi.T @ Phi / 3, output_weights(5, output), 0.0
    for rows in product(range(3), repeat=5):
        # The error is linear in the noise, so the start and each sample's noise add their squares.
        for labels, init in [(np.zeros(5), start), *((tau * e, np.zeros(2)) for e in np.eye(5))]:
            error = weights @ sgd_iterates(Phi[list(rows)], labels, 0.8, 0.3, init)
            total += error @ Sigma @ error / 243
    steps = step_sizes(5, gamma0=0.8, zeta=0.3)
    assert matrix_recursion(Sigma, table_fourth(Phi), start, tau, steps, weights) == pytest.approx(
        total, rel=1e-12
    )


@given(
    st.integers(0, 99),
    st.sampled_from([1, 2, 30, 1030]),
    st.floats(0, 0.9),
    st.sampled_from(["average", "last", "tail"]),
)
def test_gaussian_features_against_the_matrix_recursion(seed, n, zeta, output):
    rng = np.random.default_rng(seed)
    s, start = rng.uniform(0.01, 1, 3), rng.standard_normal(3)
    schedule = step_sizes(n, gamma0=0.3, zeta=zeta), output_weights(n, output)
    gain, Sigma = response(gaussian(s), *schedule), np.diag(s)
    exact = matrix_recursion(Sigma, gaussian_fourth(Sigma), start, 0.5, *schedule)
    assert gain.start @ start**2 + gain.noise @ (0.25 * s) == pytest.approx(exact, rel=1e-10)


def test_the_kurtosis_makes_one_feature_exact_for_any_law():
    Phi = np.array([[0.1], [0.2], [1.5]])
    s, schedule = np.mean(Phi**2), (step_sizes(20, gamma0=0.7, zeta=0), output_weights(20))
    gain = response(Spectrum(np.array([s]), np.ones(1), np.mean(Phi**4, axis=0) / s**2), *schedule)
    exact = matrix_recursion(np.array([[s]]), table_fourth(Phi), np.ones(1), 1, *schedule)
    assert gain.start[0] + gain.noise[0] * s == pytest.approx(exact, rel=1e-12)


def test_a_count_stands_for_repeated_eigenvalues():
    schedule = step_sizes(9, gamma0=0.3, zeta=0), output_weights(9)
    grouped = response(Spectrum(np.array([1, 0.2]), np.array([1, 3]), np.full(2, 3)), *schedule)
    assert np.array(grouped) == pytest.approx(
        np.array(response(gaussian([1, 0.2, 0.2, 0.2]), *schedule))[:, :2]
    )


def test_one_gaussian_feature_is_stable_up_to_two_thirds():
    assert stable_step(gaussian([1.0])) == pytest.approx(2 / 3)


def test_the_stable_step_against_the_matrix_recursion():
    Sigma = np.diag([1, 0.5, 0.1])
    g = stable_step(gaussian(np.diag(Sigma)))
    assert (
        growth_factor(Sigma, gaussian_fourth(Sigma), 0.999 * g)
        < 1
        < growth_factor(Sigma, gaussian_fourth(Sigma), 1.001 * g)
    )


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (12, 3)])
def test_the_stable_step_of_a_table_against_the_matrix_recursion(rows, columns):
    Phi = np.random.default_rng(0).standard_t(2, (rows, columns))
    Sigma = Phi.T @ Phi / rows
    values, vectors = np.linalg.eigh(Sigma)
    g = stable_step_of_table(Phi @ vectors, values)
    assert (
        growth_factor(Sigma, table_fourth(Phi), 0.999 * g)
        < 1
        < growth_factor(Sigma, table_fourth(Phi), 1.001 * g)
    )


@pytest.mark.parametrize("ratio", [0.1, 1, 4])
def test_marchenko_pastur_moments_are_narayana_polynomials(ratio):
    nodes, weights = marchenko_pastur(ratio)
    assert [weights @ nodes**k for k in range(4)] == pytest.approx(
        [1, 1, 1 + ratio, 1 + 3 * ratio + ratio**2]
    )
