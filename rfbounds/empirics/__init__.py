"""Simulation: SGD, least squares and Monte Carlo. Every sampled number comes with its standard error."""

from rfbounds.empirics.decomposition import Decomposition, decompose
from rfbounds.empirics.least_squares import Fit, min_norm, ridge
from rfbounds.empirics.moments import FourthMoments, fourth_moments
from rfbounds.empirics.monte_carlo import covariance, expected_covariance, expected_levels, trace
from rfbounds.empirics.sgd import DivergenceError, averaged_sgd
from rfbounds.empirics.sources import variance_by_source
from rfbounds.model.estimate import Estimate

__all__ = [
    "Decomposition",
    "DivergenceError",
    "Estimate",
    "Fit",
    "FourthMoments",
    "averaged_sgd",
    "covariance",
    "decompose",
    "expected_covariance",
    "expected_levels",
    "fourth_moments",
    "min_norm",
    "ridge",
    "trace",
    "variance_by_source",
]
