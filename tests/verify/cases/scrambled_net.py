import numpy as np
from scipy.stats import qmc

from verify import check_rate


def squared_error(n, rng):
    points = qmc.Sobol(4, seed=rng).random(n)
    return (np.sin(np.pi * points / 2).sum(axis=1).mean() - 8 / np.pi) ** 2


for bound in ("1", "1/n", "n^-3"):
    result = check_rate([16, 32, 64, 128, 256, 512, 1024], squared_error, bound, trials=100)
    print(bound, result.verdict, result.reason)
