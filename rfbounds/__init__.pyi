from . import datasets as datasets
from . import empirics as empirics
from . import kernels as kernels
from . import theory as theory
from .errors import InputError as InputError
from .estimators import AveragedSGDRegressor as AveragedSGDRegressor
from .estimators import RandomFeatures as RandomFeatures
from .model.problem import Problem as Problem
from .prediction import predict as predict
from .tuning import step_sizes as step_sizes
from .tuning import variance_peak as variance_peak

__version__: str
