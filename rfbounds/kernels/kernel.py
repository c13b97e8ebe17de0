"""A kernel, its exact values, and finite feature maps that approximate it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import hyp1f1

from rfbounds.errors import InputError
from rfbounds.kernels.families import FAMILIES, Pairs
from rfbounds.kernels.sampling import Frequencies, check_support, choose, supported
from rfbounds.model import validation as check
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

NU_RANGE = (0.1, 50)


@dataclass(frozen=True)
class Kernel:
    """A kernel of x / bandwidth, and the features that estimate it.

    name: gaussian (cos and sin features), gaussian_phase, laplacian, matern, arccos (ReLU features),
        softmax_trig, softmax_positive or softmax_hyperbolic.
    nu: the smoothness of the Matérn kernel.
    """

    name: str = "gaussian"
    _: KW_ONLY
    bandwidth: float = 1.0
    nu: float = 1.5

    def __post_init__(self) -> None:
        check.one_of("kernel", self.name, FAMILIES)
        check.positive("bandwidth", self.bandwidth)
        if not NU_RANGE[0] <= check.real("nu", self.nu) <= NU_RANGE[1]:
            raise InputError(
                f"nu must lie in {list(NU_RANGE)}, got {self.nu}; for a larger one use 'gaussian'"
            )

    @property
    def samplers(self) -> list[str]:
        """The samplers that `features` accepts for this kernel."""
        return supported(FAMILIES[self.name])

    def exact(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """Return the kernel between each row of X and each row of Y, which is X by default."""
        return self._finite(lambda: FAMILIES[self.name].exact(self._pairs(X, Y)))

    def variance(
        self, X: ArrayLike, Y: ArrayLike | None = None, *, columns: int, sampler: str = "iid"
    ) -> Array:
        """Return the variance of each entry's estimate. It is known for iid, and for orthogonal on gaussian."""
        family, pairs, count = FAMILIES[self.name], self._pairs(X, Y), self._frequencies(columns)
        check_support(family, sampler)
        if sampler != "iid" and (self.name, sampler) != ("gaussian", "orthogonal"):
            raise InputError(
                f"the variance of {self.name} with sampler {sampler!r} has no known formula; measure it"
            )
        variance = self._finite(lambda: family.variance(pairs)) / count
        if sampler == "iid":
            return variance
        d, (blocks, rest) = pairs.X.shape[1], divmod(count, pairs.X.shape[1])
        covariance = hyp1f1(d, d / 2, -pairs.D / 2) - np.exp(-pairs.D)  # of two orthogonal rows' terms
        return np.maximum(variance + (blocks * d * (d - 1) + rest * (rest - 1)) * covariance / count**2, 0)

    def features(self, X: ArrayLike, columns: int, sampler: str = "iid", seed: int = 0) -> "FeatureMap":
        """Return a map z with z(x).z(y) close to the kernel. Only leverage and nystrom use more of X than its d.

        sampler: iid, orthogonal, hadamard, sobol, quadrature, leverage or nystrom.
        """
        return feature_map(self, X, columns, sampler, stream(check.whole("seed", seed, 0), "W", 0))

    def _frequencies(self, columns: int) -> int:
        count, odd = divmod(check.whole("columns", columns), FAMILIES[self.name].blocks)
        if odd:
            raise InputError(
                f"{self.name} has two columns a frequency, so columns must be even, got {columns}"
            )
        return count

    def _pairs(self, X: ArrayLike, Y: ArrayLike | None) -> Pairs:
        X = check.finite_array("X", X, 2)
        Y = X if Y is None else _with_columns("Y", Y, X.shape[1])
        return Pairs(X / self.bandwidth, Y / self.bandwidth, self.nu)

    def _finite(self, compute: Callable[[], Array]) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            result = compute()
            if not np.isfinite(result.sum()):
                raise InputError(
                    f"{self.name} overflows at bandwidth = {self.bandwidth}; raise it, or scale the data down"
                )
        return result


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMap:
    """Call it on X, shape (rows, d), for features of shape (rows, columns)."""

    kernel: Kernel
    sampler: str
    columns: int
    _frequencies: Frequencies  # for Nyström: the landmarks, and the matrix that whitens their kernel

    def __call__(self, X: ArrayLike) -> Array:
        W, u, factors = self._frequencies
        X = _with_columns("X", X, W.shape[1])
        if self.sampler == "nystrom":
            return self.kernel.exact(X, W) @ u
        scaled = X / self.kernel.bandwidth
        Phi = self.kernel._finite(lambda: FAMILIES[self.kernel.name].features(scaled @ W.T, scaled, u))
        return Phi if factors is None else Phi * factors

    def __repr__(self) -> str:
        return f"FeatureMap({self.kernel}, columns={self.columns}, sampler={self.sampler!r})"


def feature_map(
    kernel: Kernel, X: ArrayLike, columns: int, sampler: str, rng: np.random.Generator
) -> FeatureMap:
    family, X = FAMILIES[kernel.name], check.finite_array("X", X, 2)
    check_support(family, sampler)
    if sampler == "nystrom":
        return FeatureMap(kernel, sampler, columns, _nystrom(kernel, X, check.whole("columns", columns), rng))
    seen = X / kernel.bandwidth if sampler == "leverage" else X[:1]
    return FeatureMap(
        kernel, sampler, columns, choose(family, sampler, kernel._frequencies(columns), seen, kernel.nu, rng)
    )


def _nystrom(kernel: Kernel, X: Array, columns: int, rng: np.random.Generator) -> Frequencies:
    """Columns beyond the landmarks' rank are zero. scikit-learn's would call our kernels one pair at a time."""
    landmarks = X[rng.permutation(len(X))[:columns]]
    values, vectors = np.linalg.eigh(kernel.exact(landmarks))
    kept = values > 1e-12 * values[-1]
    whiten = (vectors[:, kept] / np.sqrt(values[kept]))[:, ::-1]
    return Frequencies(landmarks, np.pad(whiten, ((0, 0), (0, columns - whiten.shape[1]))))


def _with_columns(name: str, value: ArrayLike, d: int) -> Array:
    array = check.finite_array(name, value, 2)
    if array.shape[1] != d:
        raise InputError(
            f"{name} has {array.shape[1]} columns where {d} are expected; give points of one dimension"
        )
    return array
