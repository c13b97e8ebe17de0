"""The exact covariance of the features, for one W and on average over W."""

import math

from rfbounds.errors import InputError
from rfbounds.model.covariance import exact_covariance, mean_covariance
from rfbounds.model.problem import Problem, activation_of, checked_weights
from rfbounds.model.validation import Array


def expected_spectrum(problem: Problem) -> list[tuple[float, int]]:
    """Return the distinct eigenvalues of E_W Sigma_m, descending, each with its multiplicity."""
    levels = mean_covariance(problem).levels.tolist()
    spaces = [(ones, 1) for ones, _ in levels] + [
        (bulk, problem.m - 1) for _, bulk in levels if problem.m > 1
    ]
    spectrum: list[tuple[float, int]] = []
    for value, count in sorted(spaces, reverse=True):
        if spectrum and math.isclose(value, spectrum[-1][0], rel_tol=1e-10):
            count += spectrum.pop()[1]
        spectrum.append((value, count))
    return spectrum


def expected_trace(problem: Problem) -> float:
    """Return E_W Tr Sigma_m."""
    return sum(value * count for value, count in expected_spectrum(problem))


def expected_covariance(problem: Problem) -> Array:
    """Return E_W Sigma_m as a matrix, shape (p, p)."""
    return mean_covariance(problem).matrix()


def covariance(problem: Problem, W: Array) -> Array:
    """Return Sigma_m, shape (p, p), for W of shape (m, d). Raises InputError without a closed form."""
    Sigma = exact_covariance(problem, checked_weights(problem, W))
    if Sigma is None:
        raise InputError(
            f"Sigma_m has no closed form for activation {activation_of(problem).name} on {problem.data} data; "
            "measure it with empirics.covariance"
        )
    return Sigma
