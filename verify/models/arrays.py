"""Arrays of NumPy, PyTorch, JAX and the like, as NumPy arrays in this process's memory."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj, is_numpy_array, is_torch_array

from verify.verdicts.intervals import DOUBLE


def is_foreign(value: Any) -> bool:
    """Return whether it is an array of another library than NumPy."""
    return is_array_api_obj(value) and not is_numpy_array(value)


def with_precision(value: Any) -> tuple[np.ndarray, float]:
    """Return the value as a NumPy array, and the machine epsilon of the numbers that it came in."""
    if isinstance(value, list | tuple) and value and is_foreign(value[0]):
        arrays, precisions = zip(*map(with_precision, value), strict=True)
        return np.array(arrays), max(precisions)
    if not is_foreign(value):
        array = np.asarray(value)
        return array, max(DOUBLE, float(np.finfo(array.dtype).eps)) if array.dtype.kind == "f" else DOUBLE
    if is_torch_array(value):
        value = value.detach().cpu()  # PyTorch exports no tensor that has a gradient
    library, precision = array_namespace(value), DOUBLE
    if library.isdtype(value.dtype, "real floating"):
        limits = library.finfo(value.dtype)
        precision = float(limits.eps)
        if limits.bits < 32:  # NumPy has no bfloat16
            value = library.astype(value, library.float32)
    return np.from_dlpack(value, device="cpu"), precision
