"""Your own algorithm and activation, on the same draws as SGD."""

import numpy as np

from verify import check_study


def ridge(Phi: np.ndarray, Y: np.ndarray, theta0: np.ndarray) -> np.ndarray:
    return theta0 + np.linalg.solve(Phi.T @ Phi + np.eye(len(theta0)), Phi.T @ (Y - Phi @ theta0))


study = {
    "title": "Ridge against one pass of SGD",
    "problem": {"m": 16, "d": 16, "activation": lambda z: np.logaddexp(0, z), "target": "random"},
    "sweep": {"n": [128, 256, 512, 1024]},
    "claims": [
        {"id": "less-bias", "quantity": "bias", "set": {"learner": ridge}, "beats": {}},
        {"id": "variance", "quantity": "variance", "set": {"learner": ridge}, "at_most": "tau^2 * m / n"},
    ],
}
print(check_study(study))
