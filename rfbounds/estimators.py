"""The random features and averaged SGD as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rfbounds.empirics.sgd import averaged_sgd
from rfbounds.errors import InputError
from rfbounds.kernels.families import FAMILIES
from rfbounds.kernels.kernel import Kernel, feature_map
from rfbounds.kernels.sampling import SUPPORT
from rfbounds.model.activations import Elementwise, resolve_activation
from rfbounds.model.samplers import SAMPLERS
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array, one_of, positive, whole

_KERNEL_OF = {"relu": "arccos", "cos_sin": "gaussian"}


class RandomFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The features sigma(Wx / bandwidth) / sqrt(m), with m rows in W and sqrt(d) as the default bandwidth.

    activation: any that `Problem` takes. cos_sin gives 2m columns.
    kernel: a name that `kernels.Kernel` takes, to use in place of the activation; `nu` is Matérn's.
    sampler: iid, orthogonal, hadamard or sobol; for relu, cos_sin or a kernel, also quadrature, leverage
        or nystrom.
    """

    def __init__(
        self,
        m: int = 100,
        *,
        activation: str | Elementwise = "relu",
        kernel: str | None = None,
        sampler: str = "iid",
        bandwidth: float | None = None,
        nu: float = 1.5,
        random_state: Any = None,
    ) -> None:
        self.m, self.activation, self.kernel, self.sampler = m, activation, kernel, sampler
        self.bandwidth, self.nu, self.random_state = bandwidth, nu, random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        inputs, m = validate_data(self, X, dtype=np.float64), whole("m", self.m)
        d = inputs.shape[1]
        bandwidth = np.sqrt(d) if self.bandwidth is None else positive("bandwidth", self.bandwidth)
        rng = stream(int(check_random_state(self.random_state).randint(2**31)), "W", 0)
        name = self.kernel or (_KERNEL_OF.get(self.activation) if isinstance(self.activation, str) else None)
        if name:
            kernel = Kernel(name, bandwidth=bandwidth, nu=self.nu)
            self._n_features_out = m * FAMILIES[name].blocks
            self._map: Any = feature_map(kernel, inputs, self._n_features_out, self.sampler, rng)
            return self
        sigma = resolve_activation(self.activation)
        if one_of("sampler", self.sampler, SUPPORT) not in SAMPLERS:
            raise InputError(
                f"sampler {self.sampler!r} needs a kernel, and activation {sigma.name} has none here; "
                f"choose from {', '.join(SAMPLERS)}"
            )
        self._map, self._n_features_out = (
            _Activated(self.activation, SAMPLERS[self.sampler](rng, m, d) / bandwidth),
            m,
        )
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._map(validate_data(self, X, dtype=np.float64, reset=False))


class _Activated:
    def __init__(self, activation: str | Elementwise, W: Array) -> None:
        self._activation, self._W = activation, W

    def __call__(self, X: Array) -> Array:
        return resolve_activation(self._activation).features(X @ self._W.T)


class AveragedSGDRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Least squares by one pass of averaged SGD over the rows in their given order, with no intercept.

    gamma0: the first step; "auto" is 1 / max |x|^2, with which no step overshoots.
    zeta, output, tail: as for `empirics.averaged_sgd`.
    """

    def __init__(
        self, gamma0: float | str = "auto", *, zeta: float = 0.0, output: str = "average", tail: float = 0.5
    ) -> None:
        self.gamma0, self.zeta, self.output, self.tail = gamma0, zeta, output, tail

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        Phi, labels = validate_data(self, X, y, dtype=np.float64, y_numeric=True, multi_output=True)
        if isinstance(self.gamma0, str):
            one_of("gamma0", self.gamma0, ["auto"], "a number")
            self.gamma0_ = 1 / (float(np.einsum("ij,ij->i", Phi, Phi).max()) or 1)
        else:
            self.gamma0_ = self.gamma0
        self.coef_ = averaged_sgd(Phi, labels, self.gamma0_, self.zeta, output=self.output, tail=self.tail).T
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T
