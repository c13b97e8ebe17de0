"""A rough model of one core, for ordering the work and for forecasts of time and memory."""

from verify.running.cells import Cost

FLOPS = 4e10  # in a matrix product
ELEMENTS = 8e7  # random draws or activations a second
CALLS = 5e5  # small array operations a second


def forecast(*, flops: float = 0, elements: float = 0, calls: float = 0, floats: float = 0) -> Cost:
    """`floats` is how many numbers are held at once."""
    return Cost(flops / FLOPS + elements / ELEMENTS + (calls + 100) / CALLS, 8 * floats)


def eigh_flops(size: int) -> float:
    """A symmetric eigendecomposition, as the matrix product that would take as long."""
    return 6 * size**3 + 1500 * size**2
