"""A rate from another field: the error of Monte Carlo integration falls like 1/sqrt(n), and no faster."""

import numpy as np

from verify import assert_rate, check_rate

SIZES = [2**k for k in range(5, 13)]


def error(n: int, rng: np.random.Generator) -> float:
    """The error in the integral of exp over [0, 1]."""
    return abs(np.exp(rng.random(n)).mean() - (np.e - 1))


print(assert_rate(SIZES, error, "1/sqrt(n)", trials=2000, tight=True))
print(check_rate(SIZES, error, "1/n", trials=400))
