"""The theorem of Liu, Suykens and Cevher, as printed in their talk of 25 November 2021.

"On the Double Descent of Random Features Models Trained with SGD". The paper (NeurIPS 2022) may differ.
"""

from sympy import Integer, Piecewise, sqrt

from rfbounds.model.problem import Problem
from rfbounds.model.validation import positive
from rfbounds.theory.bound import Bound
from rfbounds.theory.spectra import expected_trace
from rfbounds.theory.symbols import Mean, f_norm, gamma0, m, n, r_prime, tau, trace, zeta

_load = gamma0 * r_prime * trace
_decay = n ** (zeta - 1)

# The talk asks only for "gamma0 < C". This is the reading that keeps its denominators away from zero.
STEP_CONDITION = _load < 1

BIAS = Bound(gamma0 * r_prime * _decay * f_norm**2 / sqrt(Mean((1 - _load) ** 4)), STEP_CONDITION)

VARIANCE = Bound(
    gamma0
    * r_prime
    * tau**2
    / sqrt(Mean((1 - _load) ** 2))
    * Piecewise((m * _decay, m <= n), (gamma0 * tau**2, m > n)),
    STEP_CONDITION,
)

# As in the figure on slides 16 and 17.
PARTS = {
    "B1": Bound(_decay),
    "B2": Bound(Piecewise((m * _decay**2, m <= n), (1 / m, m > n))),
    "B3": Bound(_decay),
    "V1": Bound(Piecewise((m * _decay, m <= n), (Integer(1), m > n))),
    "V2": Bound(Piecewise((m * _decay, m <= n), (Integer(1), m > n))),
    "V3": Bound(Piecewise((m * _decay, m <= n), (_decay + n / m, m > n))),
}


def max_step_size(problem: Problem, r_prime: float) -> float:
    """Return the gamma0 at which STEP_CONDITION starts to fail, with Tr Sigma_m at its mean over W."""
    return 1 / (positive("r_prime", r_prime) * expected_trace(problem))
