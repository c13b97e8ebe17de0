"""A rough model of one core, for ordering the work and for forecasts of time and memory."""

from rfbounds.empirics.draw import MIN_SAMPLES, SAMPLES_PER_COLUMN
from rfbounds.empirics.holdout import MAX_TEST_ROWS
from rfbounds.model.covariance import CHUNK
from verify.models.builtin._problems import dimensions, table_shape
from verify.running.cells import Setting
from verify.running.columns import Cost

FLOPS = 4e10  # in a matrix product
ELEMENTS = 8e7  # random draws or activations a second
CALLS = 5e5  # small array operations a second


def forecast(*, flops: float = 0, elements: float = 0, calls: float = 0, floats: float = 0) -> Cost:
    """`floats` is how many numbers are held at once."""
    return Cost(flops / FLOPS + elements / ELEMENTS + (calls + 100) / CALLS, 8 * floats)


def eigh_flops(size: float) -> float:
    """A symmetric eigendecomposition, as the matrix product that would take as long."""
    return 6 * size**3 + 1500 * size**2


def dense(setting: Setting, rows: float, *, products: float = 1, eighs: float = 0, calls: float = 0) -> Cost:
    """Form the features of so many rows, their Gram matrix `products` times, and `eighs` eigensystems."""
    _, m, d, p = dimensions(setting)
    side = min(rows, p)
    return forecast(
        flops=rows * (2 * m * d + products * p * side) + eighs * eigh_flops(side),
        elements=rows * (p + d) + m * d,
        calls=calls,
        floats=6 * side**2 + 2 * m * d + 4 * min(rows, 20 * CHUNK) * (p + d),
    )


def held_out_rows(setting: Setting) -> int:
    """Return how many rows of a data set one held-out trial uses."""
    table = table_shape(setting)
    return min(table[0] if table else 0, setting["n"] + MAX_TEST_ROWS)


def population_rows(setting: Setting) -> int:
    """Return how many samples Sigma_m is summed over; 0 for a closed form."""
    if table := table_shape(setting):
        return setting.get("covariance_samples") or table[0]
    closed = setting.get("data", "gaussian") in ("gaussian", "sphere")
    closed &= setting.get("activation", "relu") in ("relu", "cos_sin", "erf", "identity", "exp")
    sampled = max(MIN_SAMPLES, SAMPLES_PER_COLUMN * dimensions(setting)[3])
    return setting.get("covariance_samples") or (0 if closed else sampled)
