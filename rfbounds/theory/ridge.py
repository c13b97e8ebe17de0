"""The risk of ridge regression and of the min-norm fit, when all sizes are large.

Ridge minimises |y - Phi theta|^2 / n + lam |theta|^2. Every formula goes through one effective ridge k.
The linear case is that of Hastie, Montanari, Rosset and Tibshirani (2019), and the random-features case
that of Mei and Montanari (2019). The one-root form, and the split by source, were derived for this project.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.activations import Elementwise
from rfbounds.model.validation import Array
from rfbounds.theory.isotropic import powers


@dataclass(frozen=True)
class RidgeRisk:
    """E (fit - f)^2, as the part without label noise and the part that the noise adds.

    `sources` splits the total into the squared bias and the variance that is due to each set of sources:
    the features' weights W, the inputs X and the noise. At the interpolation peak its terms are not defined.
    """

    noiseless: float
    noise: float
    sources: dict[str, float]

    @property
    def total(self) -> float:
        return self.noiseless + self.noise


class _Sums(NamedTuple):
    """Sums over the kernel's eigenvalues eta and the target's power c on each, at one k."""

    D1: float  # sum eta / (eta + k)
    D2: float  # sum (eta / (eta + k))^2
    B0: float  # sum c (k / (eta + k))^2
    P: float  # sum c k eta / (eta + k)^2


def linear_ridge_risk(ratio: float, lam: float = 0.0, *, signal: float = 1.0, tau: float = 1.0) -> float:
    """Return the excess risk for x ~ N(0, I_p), with ratio = p/n and signal = |beta|^2."""
    ratio, lam = check.positive("ratio", ratio), check.non_negative("lam", lam)
    signal, tau = check.non_negative("signal", signal), check.non_negative("tau", tau)
    k = (lam + ratio - 1 + math.sqrt((lam + ratio - 1) ** 2 + 4 * lam)) / 2
    q = ratio / (1 + k) ** 2
    return math.inf if q >= 1 else (signal * (k / (1 + k)) ** 2 + tau**2 * q) / (1 - q)


def random_features_risk(
    *,
    n: float,
    m: float,
    d: float,
    activation: str | Elementwise = "relu",
    lam: float = 0.0,
    tau: float = 1.0,
    linear_power: float = 1.0,
    nonlinear_power: float = 0.0,
) -> RidgeRisk:
    """Return the risk on isotropic data, for a target of mean 0 with the given linear and nonlinear power."""
    n, m, d = (check.positive(name, size) for name, size in (("n", n), ("m", m), ("d", d)))
    F1, rest = (
        check.non_negative("linear_power", linear_power),
        check.non_negative("nonlinear_power", nonlinear_power),
    )
    (_, a, b), *others = powers(activation)
    if others or not a + b:
        raise InputError(
            f"this formula needs a scalar activation that is not constant, got {check.brief(activation)}; "
            "use fixed_features_risk"
        )

    def sums(k: float) -> _Sums:
        fitted = a / (a + k) if a else 0.0
        D1 = fitted + (b / k if b else 0)
        return _Sums(D1, fitted**2, F1 * (1 - fitted) ** 2 + rest, F1 * fitted * (1 - fitted))

    psi = min(n, m) / d
    w = a + b - psi * a
    k0 = (w + math.sqrt(w**2 + 4 * psi * a * b)) / (2 * psi)
    return _solve(sums, k0, a + b, n / d, m / d, d * check.non_negative("lam", lam), tau)


def spectrum_risk(
    eigenvalues: ArrayLike, target_power: ArrayLike, *, n: float, m: float, lam: float = 0.0, tau: float = 1.0
) -> RidgeRisk:
    """Return the risk of m random features of a kernel with this spectrum, and the target's power on each mode."""
    eta, c = _modes(eigenvalues, target_power)
    n, m = check.positive("n", n), check.positive("m", m)
    k0 = _effective_ridge(eta, min(n, m), 0.0)
    return _solve(lambda k: _sums(eta, c, k), k0, float(eta.sum()), n, m, check.non_negative("lam", lam), tau)


def fixed_features_risk(
    eigenvalues: ArrayLike, target_power: ArrayLike, *, n: float, residual: float, lam: float = 0.0
) -> float:
    """Return the test MSE for one W: Sigma_m's eigenvalues, the labels' power on each, and what is left over.

    It needs a distribution with many more points than n. For a small table use `fixed_data_risk`.
    """
    s, c = _modes(eigenvalues, target_power)
    n, residual = check.positive("n", n), check.non_negative("residual", residual)
    sums = _sums(s, c, _effective_ridge(s, n, check.non_negative("lam", lam)))
    return math.inf if n <= sums.D2 else (residual + sums.B0) / (1 - sums.D2 / n)


def _modes(eigenvalues: ArrayLike, target_power: ArrayLike) -> tuple[Array, Array]:
    eta, c = (
        check.finite_array("eigenvalues", eigenvalues, 1),
        check.finite_array("target_power", target_power, 1),
    )
    if len(eta) != len(c):
        raise InputError(
            f"there are {len(eta)} eigenvalues but {len(c)} target powers; give one of each a mode"
        )
    if eta.min() < -1e-12 * eta.max() or c.min() < 0:
        raise InputError(f"eigenvalues and target_power must be 0 or more, got {min(eta.min(), c.min())}")
    return np.where(eta > np.finfo(float).eps * len(eta) * eta.max(), eta, 0.0), c


def _sums(eta: Array, c: Array, k: float) -> _Sums:
    fitted = np.divide(eta, eta + k, out=np.zeros_like(eta), where=eta > 0)
    sums = fitted.sum(), fitted @ fitted, c @ (1 - fitted) ** 2, c @ (fitted * (1 - fitted))
    return _Sums(*map(float, sums))


def _effective_ridge(eta: Array, n: float, lam: float) -> float:
    """Solve k (1 - D1 / n) = lam. Without a ridge that is D1 = n, or k = 0 if the rank is at most n."""
    if lam == 0 and np.count_nonzero(eta) <= n:
        return 0.0
    low = lam or eta[eta > 0].min() * 1e-12
    return _root(lambda k: 1 - _sums(eta, eta, k).D1 / n - lam / k, low, lam + eta.sum() / n)


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    if rising(low) >= 0:
        return low
    return math.exp(
        brentq(lambda t: rising(math.exp(t)), math.log(low) - 1e-12, math.log(2 * high), xtol=1e-14)
    )


def _solve(
    sums: Callable[[float], _Sums], k0: float, trace: float, n: float, m: float, lam: float, tau: float
) -> RidgeRisk:
    noise_power = check.non_negative("tau", tau) ** 2

    def excess(k: float) -> float:
        D1 = sums(k).D1
        return k * (1 - D1 / n) * (1 - D1 / m) - lam

    k = _root(excess, max(k0, lam), k0 + lam + trace * (1 / n + 1 / m)) if lam else k0
    D1, D2, B0, P = sums(k)
    lost = (D1 - D2) / (m - D2) if D1 > D2 else 0.0
    U = (D1 - lost * (m - D1)) / n
    if U >= 1 - 1e-9:
        return RidgeRisk(math.inf, math.inf if noise_power else 0.0, {})
    H_W, H_X = B0 + P * lost, B0 / (1 - D2 / n)
    noiseless, noise, through_X = H_W / (1 - U), noise_power * U / (1 - U), noise_power * D2 / (n - D2)
    sources = {"bias": B0, "W": H_W - B0, "X": H_X - B0, "W+X": noiseless - H_W - H_X + B0}
    sources |= {"noise": 0.0, "W+noise": 0.0, "X+noise": through_X, "W+X+noise": noise - through_X}
    return RidgeRisk(noiseless, noise, sources)
