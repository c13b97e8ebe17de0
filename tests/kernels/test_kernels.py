import mpmath
import numpy as np
import pytest
from scipy.linalg import hadamard
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from rfbounds import Problem, theory
from rfbounds.empirics import Estimate
from rfbounds.kernels import Kernel
from rfbounds.kernels.families import FAMILIES
from rfbounds.kernels.sampling import SUPPORT, UNBIASED
from rfbounds.model.samplers import SAMPLERS
from tests.oracles import assert_within_error

PAIR = np.array([[0.6, 0], [0.3, 0.4]])
X = np.random.default_rng(0).standard_normal((7, 3))


def estimates(kernel, pair, sampler, columns=4096, seeds=32):
    maps = (kernel.features(pair, columns, sampler, seed)(pair) for seed in range(seeds))
    return Estimate(np.array([Z[0] @ Z[1] for Z in maps]))


@pytest.mark.parametrize(
    ("kernel", "oracle"),
    [
        (Kernel("gaussian", bandwidth=2), lambda X: rbf_kernel(X, gamma=1 / 8)),
        (Kernel("laplacian", bandwidth=2), lambda X: laplacian_kernel(X, gamma=1 / 2)),
        *((Kernel("matern", bandwidth=2, nu=nu), Matern(2, nu=nu)) for nu in (0.5, 1.5, 3.3)),
    ],
)
def test_exact_kernels_against_scikit_learn(kernel, oracle):
    assert kernel.exact(X) == pytest.approx(oracle(X), abs=1e-9)
    assert kernel.exact(X + 1e6) == pytest.approx(oracle(X), abs=1e-8)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gaussian", 0.024465),
        ("gaussian_phase", 0.524465),
        ("arccos", 0.064851),
        ("softmax_trig", 0.045025),
        ("softmax_positive", 2.347714),
        ("softmax_hyperbolic", 0.728868),
    ],
)
def test_reference_variances(name, value):
    assert Kernel(name).variance(PAIR, columns=FAMILIES[name].blocks)[0, 1] == pytest.approx(value, abs=5e-7)


@pytest.mark.parametrize("name", FAMILIES)
def test_variance_against_sampled_terms(name):
    kernel, blocks, count = Kernel(name), FAMILIES[name].blocks, 400_000
    Z = kernel.features(PAIR, count * blocks)(PAIR)
    terms = count * (Z[0] * Z[1]).reshape(blocks, count).sum(axis=0)
    squares = Estimate((terms - kernel.exact(PAIR)[0, 1]) ** 2)
    assert_within_error(squares, kernel.variance(PAIR, columns=blocks)[0, 1], 0.03)


@pytest.mark.parametrize(
    ("name", "sampler"), [(k, s) for k in FAMILIES for s in UNBIASED if s in Kernel(k).samplers]
)
def test_unbiased_samplers(name, sampler):
    assert_within_error(estimates(Kernel(name), PAIR, sampler), Kernel(name).exact(PAIR)[0, 1], 0.01)


@pytest.mark.parametrize(("d", "distance", "ratio"), [(4, 1, 0.4092), (16, 0.5, 0.1503), (64, 2, 0.6908)])
def test_reference_orthogonal_ratios(d, distance, ratio):
    pair = np.vstack([np.zeros(d), distance * np.eye(1, d)])
    ours, plain = (Kernel().variance(pair, columns=2 * d, sampler=s)[0, 1] for s in ("orthogonal", "iid"))
    assert ours / plain == pytest.approx(ratio, abs=5e-5)


def test_the_orthogonal_variance_keeps_its_digits_in_high_dimension():
    with mpmath.workdps(40):
        want = float((1 - mpmath.e**-1) ** 2 / 2 + 783 * (mpmath.hyp1f1(784, 392, -0.5) - mpmath.e**-1)) / 784
    assert Kernel().variance(
        np.zeros((1, 784)), np.eye(1, 784), columns=1568, sampler="orthogonal"
    ) == pytest.approx(want)


def test_the_orthogonal_variance_with_a_part_block():
    kernel, pair = Kernel(), X[:2] / 2
    squares = (estimates(kernel, pair, "orthogonal", 10, 3000).samples - kernel.exact(pair)[0, 1]) ** 2
    assert_within_error(
        Estimate(squares), kernel.variance(pair, columns=10, sampler="orthogonal")[0, 1], 0.05
    )


@pytest.mark.parametrize("name", SAMPLERS)
def test_widths_nest_and_rows_have_unit_covariance(name):
    wide, narrow = (SAMPLERS[name](np.random.default_rng(0), m, 6) for m in (6000, 9))
    assert wide[:9] == pytest.approx(narrow)
    assert np.abs(wide.T @ wide / 6000 - np.eye(6)).max() < 4 * np.sqrt(2 / 6000)


def test_hadamard_rows_against_dense_products():
    rng, rows = np.random.default_rng(0), np.eye(8)
    for signs in rng.choice([-1.0, 1.0], (3, 8)):
        rows = rows @ hadamard(8) * signs / np.sqrt(8)
    assert SAMPLERS["hadamard"](np.random.default_rng(0), 8, 8) == pytest.approx(
        rows * np.sqrt(rng.chisquare(8, (8, 1)))
    )


def test_the_quadrature_rule_is_exact_for_squares():
    Z = Kernel("arccos").features(X, 6, "quadrature")(X)
    assert np.sum(Z**2, axis=1) == pytest.approx(np.sum(X**2, axis=1) / 2)


def test_fault_bandwidth():
    kernel, pair = Kernel(bandwidth=2), np.array([[0.0], [2.0]])
    assert kernel.exact(pair)[0, 1] == pytest.approx(0.60653, abs=5e-6)
    assert_within_error(estimates(kernel, pair, "iid"), 0.60653, 0.01)


@pytest.mark.parametrize(
    ("name", "length", "value"), [("softmax_positive", 0.5, np.exp(0.25)), ("arccos", 1, 0.5)]
)
def test_fault_qr_without_the_sign_fix(name, length, value):
    assert_within_error(estimates(Kernel(name), length * np.eye(4)[[0, 0]], "orthogonal"), value, 0.01)


def test_fault_lengths_on_coordinates():
    assert_within_error(estimates(Kernel(), np.sqrt([[0, 0], [2, 2]]), "orthogonal"), np.exp(-2), 0.03)


def test_fault_arccos_just_past_1():
    assert Kernel("arccos").exact([[1, 1, 1], [0, 0, 0]]) == pytest.approx(np.array([[1.5, 0], [0, 0]]))


def test_fault_nystrom_with_repeated_landmarks():
    landmarks = [[0], [0], [1]]
    Z = Kernel().features(landmarks, 3, "nystrom")(landmarks)
    assert np.abs(Z @ Z.T - Kernel().exact(landmarks)).max() < 1e-9


def test_the_closed_form_mean_covariance_refuses_orthogonal_rows():
    with pytest.raises(ValueError, match="sampler='iid' only"):
        theory.expected_spectrum(Problem(n=4, m=4, d=4, sampler="orthogonal"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Kernel("gausian"), "did you mean 'gaussian'"),
        (lambda: Kernel("laplacian").features(X, 4, "orthogonal"), "does not fit the laplacian"),
        (lambda: Kernel("matern").features(X, 4, "quadrature"), "does not fit the matern"),
        (lambda: Kernel().features(X, 5), "must be even"),
        (lambda: Kernel().exact(X, PAIR), "Y has 2 columns where 3"),
        (lambda: Kernel().variance(X, columns=4, sampler="sobol"), "no known formula"),
        (lambda: Kernel("softmax_trig").exact(100 * X), "overflows"),
        *(
            (lambda name=name: Kernel().features(X, 4, name)(PAIR), "X has 2 columns where 3")
            for name in SUPPORT
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_one_far_row_leaves_the_other_entries_alone():
    X = np.random.default_rng(0).standard_normal((5, 3))
    np.testing.assert_allclose(Kernel().exact(np.vstack([X, np.full(3, 1e12)]))[:5, :5], Kernel().exact(X))
