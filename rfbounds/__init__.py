"""Random-features regression trained by averaged SGD: the model, its theory and its simulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rfbounds import datasets, empirics, kernels, theory
    from rfbounds.estimators import AveragedSGDRegressor, RandomFeatures
    from rfbounds.model.problem import Problem
    from rfbounds.prediction import predict
    from rfbounds.tuning import step_sizes, variance_peak

__version__ = "0.1.0"
__all__ = [
    "AveragedSGDRegressor",
    "Problem",
    "RandomFeatures",
    "datasets",
    "empirics",
    "kernels",
    "predict",
    "step_sizes",
    "theory",
    "variance_peak",
]

_HOMES = {
    "AveragedSGDRegressor": "rfbounds.estimators",
    "RandomFeatures": "rfbounds.estimators",
    "Problem": "rfbounds.model.problem",
    "predict": "rfbounds.prediction",
    "step_sizes": "rfbounds.tuning",
    "variance_peak": "rfbounds.tuning",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a simulation worker never pays for sympy.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in __all__:
        return import_module(f"rfbounds.{name}")
    raise AttributeError(f"module 'rfbounds' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
