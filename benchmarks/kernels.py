"""Race the kernel samplers against scikit-learn's RBFSampler, and run linear attention on 65,536 tokens."""

import sys
from functools import partial

import numpy as np
from sklearn.kernel_approximation import RBFSampler

from benchmarks.processes import run_python
from benchmarks.timing import race, verdict
from rfbounds import RandomFeatures
from rfbounds.datasets import Dataset, mnist
from rfbounds.empirics import Estimate
from rfbounds.kernels import Kernel
from rfbounds.model.validation import Array

SAMPLERS, SEEDS = ("iid", "orthogonal", "hadamard", "sobol", "quadrature"), 5
ATTENTION = (
    "import numpy as np; from rfbounds.kernels import linear_attention; "
    "linear_attention(*np.random.default_rng(0).standard_normal((3, {}, 64)) / 2, 256, causal={})"
)


def samplers(X: Array, K: Array, columns: int) -> bool:
    """Return whether some sampler has at most half the peer's error, in no more time."""

    def features(sampler: str, seed: int = 0) -> Array:
        if sampler == "RBFSampler":
            return RBFSampler(
                gamma=1 / (2 * X.shape[1]), n_components=columns, random_state=seed
            ).fit_transform(X)
        return RandomFeatures(
            columns // 2, activation="cos_sin", sampler=sampler, random_state=seed
        ).fit_transform(X)

    def error(sampler: str) -> Estimate:
        return Estimate(
            np.array([np.mean((Z @ Z.T - K) ** 2) for Z in (features(sampler, s) for s in range(SEEDS))])
        )

    peer, met = error("RBFSampler"), False
    print(f"{columns} columns: RBFSampler's mean squared kernel error is {peer}")
    for name in SAMPLERS:
        ours, timed = error(name), race(partial(features, name), partial(features, "RBFSampler"))
        ratio = ours.mean / peer.mean
        spread = ratio * np.hypot(ours.stderr / ours.mean, peer.stderr / peer.mean)
        print(f"  {name:<11} error ratio {ratio:.3f} ± {spread:.3f}; {timed}", flush=True)
        met |= ratio <= 0.5 and timed.speedup >= 1
    return met


def main() -> int:
    X = Dataset(np.vstack([mnist((digit, digit + 1)).X for digit in range(0, 10, 2)])).standardized().X
    K = Kernel(bandwidth=np.sqrt(X.shape[1])).exact(X)
    good = verdict(samplers(X, K, 1568), "half the error in no more time")
    samplers(X, K, 256)
    for causal in (False, True):
        for tokens in (65_536, 4 * 65_536):
            usage = run_python("-c", ATTENTION.format(tokens, causal))
            print(
                f"Linear attention, causal={causal}, {tokens:,} tokens: {usage.seconds:.1f} s, {usage.megabytes:.0f} MB"
            )
            if tokens == 65_536:
                good &= verdict(usage.megabytes < 1000 and not usage.status, "1 GB")
    return int(not good)


if __name__ == "__main__":
    sys.exit(main())
