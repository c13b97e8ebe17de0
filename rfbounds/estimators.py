"""The random features and averaged SGD as scikit-learn estimators."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.extmath import row_norms
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from rfbounds.empirics.sgd import GROWTH_LIMIT, SGD, DivergenceError
from rfbounds.errors import InputError
from rfbounds.kernels.families import FAMILIES
from rfbounds.kernels.kernel import Kernel, feature_map
from rfbounds.kernels.sampling import SUPPORT
from rfbounds.model.activations import Elementwise, resolve_activation
from rfbounds.model.samplers import SAMPLERS
from rfbounds.model.steps import checked_output, checked_schedule, output_weights, step_sizes
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array, one_of, positive, whole

_KERNEL_OF = {"relu": "arccos", "cos_sin": "gaussian"}
_INPUTS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
_LABELS: dict[str, Any] = {"y_numeric": True, "multi_output": True}
BLOCK_VALUES = 2**24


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
        inputs, m = validate_data(self, X, **_INPUTS), whole("m", self.m)
        d = inputs.shape[1]
        bandwidth = np.sqrt(d) if self.bandwidth is None else positive("bandwidth", self.bandwidth)
        rng = stream(int(check_random_state(self.random_state).randint(2**31)), "W", 0)
        name = self.kernel or (_KERNEL_OF.get(self.activation) if isinstance(self.activation, str) else None)
        if name:
            kernel = Kernel(name, bandwidth=bandwidth, nu=self.nu)
            seen = _dense(inputs if self.sampler in ("leverage", "nystrom") else inputs[:1])
            self._n_features_out = m * FAMILIES[name].blocks
            self._map: Any = feature_map(kernel, seen, self._n_features_out, self.sampler, rng)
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
        inputs = validate_data(self, X, reset=False, **_INPUTS)
        blocks = [self._map(block).astype(inputs.dtype, copy=False) for _, block in _dense_blocks(inputs)]
        return blocks[0] if len(blocks) == 1 else np.vstack(blocks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class _Activated:
    def __init__(self, activation: str | Elementwise, W: Array) -> None:
        self._activation, self._W = activation, W

    def __call__(self, X: Array) -> Array:
        return resolve_activation(self._activation).features(X @ self._W.T)


class AveragedSGDRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Least squares by one pass of averaged SGD.

    gamma0: the first step; "auto" is 1 / max |x|^2 over the rows so far, with which no step overshoots.
    zeta, output, tail: as for `empirics.averaged_sgd`.
    fit_intercept: SGD runs on rows and labels that are centred by their means so far, which then give `intercept_`.
    shuffle, random_state: `fit` takes the rows in a random order. `partial_fit` takes them as they come.
    """

    def __init__(
        self,
        gamma0: float | str = "auto",
        *,
        zeta: float = 0.0,
        output: str = "average",
        tail: float = 0.5,
        fit_intercept: bool = True,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.gamma0, self.zeta, self.output, self.tail = gamma0, zeta, output, tail
        self.fit_intercept, self.shuffle, self.random_state = fit_intercept, shuffle, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        Phi, labels = self._started(X, y)
        if self.shuffle:
            order = check_random_state(self.random_state).permutation(len(labels))
            Phi, labels = Phi[order], labels[order]
        if self._needs_no_end():
            return self._continued(Phi, labels)
        weights = output_weights(Phi.shape[0], *checked_output(Phi.shape[0], self.output, self.tail))
        return self._with_coefficients(self._run(Phi, labels, weights).output, Phi, labels)

    def _needs_no_end(self) -> bool:
        """A tail or a list of weights must know how many rows are to come."""
        return isinstance(self.output, str) and self.output in ("average", "last")

    @available_if(_needs_no_end)
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Go on with more rows. With a numeric gamma0 and no intercept, this equals one unshuffled `fit` on all."""
        if not hasattr(self, "coef_"):
            return self._continued(*self._started(X, y))
        Phi, labels = validate_data(self, X, y, reset=False, **_INPUTS, **_LABELS)
        if labels.size != len(labels) * self._theta.shape[1]:
            raise InputError(
                f"y had {self._theta.shape[1]} column(s) before, but now has shape {labels.shape}"
            )
        return self._continued(Phi, labels)

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_INPUTS) @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _started(self, X: ArrayLike, y: ArrayLike) -> tuple[Any, Array]:
        Phi, labels = validate_data(self, X, y, **_INPUTS, **_LABELS)
        self._theta = np.zeros((Phi.shape[1], labels.size // len(labels)))
        self._total = np.zeros_like(self._theta)  # of the iterates before the present one
        self._mean_row, self._mean_label = np.zeros(Phi.shape[1]), np.zeros(self._theta.shape[1])
        self._seen, self._longest, self._largest_label = 0, 0.0, 0.0
        return Phi, labels

    def _continued(self, Phi: Any, labels: Array) -> Self:
        iterates = Phi.shape[0] + 1
        run = self._run(Phi, labels, np.full(iterates, 1 / iterates))
        # A run judges growth from its own start, so many short ones could blow up unnoticed.
        self._largest_label = max(self._largest_label, float(np.abs(labels).max()))
        if np.abs(Phi @ run.last - self._mean_row @ run.last).max() > GROWTH_LIMIT * self._largest_label:
            raise DivergenceError(self._seen + Phi.shape[0], 1 / self._longest)
        self._total = self._total + iterates * run.output - run.last
        self._theta = run.last
        self._seen += Phi.shape[0]
        theta = self._theta if self.output == "last" else self._total / self._seen
        return self._with_coefficients(theta, Phi, labels)

    def _run(self, Phi: Any, labels: Array, weights: Array) -> SGD:
        rows = Phi.shape[0]
        Y = np.asarray(labels, dtype=float).reshape(rows, -1)
        if self.fit_intercept:
            self._update_means(Phi, Y)
        lengths = (row_norms(block, squared=True).max() for _, block in self._centred_blocks(Phi))
        self._longest = float(max(self._longest, *lengths))
        if isinstance(self.gamma0, str):
            one_of("gamma0", self.gamma0, ["auto"], "a number")
        gamma0 = 1 / (self._longest or 1) if isinstance(self.gamma0, str) else self.gamma0
        self.gamma0_, zeta = checked_schedule(gamma0, self.zeta)
        steps = step_sizes(rows, gamma0=self.gamma0_, zeta=zeta, done=self._seen)
        run = SGD(self._theta, steps, weights)
        for part, block in self._centred_blocks(Phi):
            run.feed(block, Y[part] - self._mean_label)
        return run

    def _update_means(self, Phi: Any, Y: Array) -> None:
        count = self._seen + len(Y)
        self._mean_row = (
            self._mean_row + sum(block.sum(axis=0) for _, block in self._centred_blocks(Phi)) / count
        )
        self._mean_label = self._mean_label + np.sum(Y - self._mean_label, axis=0) / count

    def _centred_blocks(self, Phi: Any) -> Iterator[tuple[slice, Array]]:
        for part, block in _dense_blocks(Phi):
            yield part, block - self._mean_row if self._mean_row.any() else block

    def _with_coefficients(self, theta: Array, Phi: Any, labels: Array) -> Self:
        self.coef_ = theta.reshape(len(theta), *labels.shape[1:]).T.astype(Phi.dtype)
        intercept = self._mean_label - self._mean_row @ theta
        self.intercept_ = intercept.reshape(labels.shape[1:]).astype(Phi.dtype)[()]
        return self


def _dense_blocks(X: Any) -> Iterator[tuple[slice, Array]]:
    """Some rows at a time in double precision, so that a sparse matrix is never dense as a whole."""
    for rows in gen_batches(X.shape[0], max(1, BLOCK_VALUES // X.shape[1])):
        yield rows, _dense(X[rows])


def _dense(X: Any) -> Array:
    return np.asarray(X.toarray() if issparse(X) else X, dtype=float)
