"""Arrays of NumPy, PyTorch, JAX and the like, as NumPy arrays in this process's memory."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj, is_torch_array

from rfbounds.errors import InputError
from verify.verdicts.intervals import DOUBLE

DLPACK_CPU = 1  # the standard's number for that kind of device


def is_foreign(value: Any) -> bool:
    """Return whether it is an array of another library than NumPy, which DLPack must bring over."""
    is_exported = is_array_api_obj(value) or not hasattr(value, "__array__")
    return not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__") and is_exported


def with_precision(value: Any) -> tuple[np.ndarray, float]:
    """Return the value as a NumPy array, and the machine epsilon of the numbers that it came in.

    A masked number is lost, so it becomes NaN.
    """
    if isinstance(value, list | tuple) and any(is_foreign(each) or np.ma.is_masked(each) for each in value):
        arrays, precisions = zip(*map(with_precision, value), strict=True)
        return np.array(arrays), max(precisions)
    array, precision = _imported(value) if is_foreign(value) else (np.asarray(value), DOUBLE)
    if array.dtype.kind == "f":
        precision = max(precision, float(np.finfo(array.dtype).eps))
    if np.ma.is_masked(value):
        array = np.where(value.mask, np.nan, array)
    return array, precision


def _imported(value: Any) -> tuple[np.ndarray, float]:
    """Take an array by DLPack. One on the CPU is not asked to move, which older libraries would not understand."""
    precision = DOUBLE
    if is_torch_array(value):
        value = value.detach().cpu()  # PyTorch exports no tensor that has a gradient
    if is_array_api_obj(value) and (library := array_namespace(value)).isdtype(value.dtype, "real floating"):
        precision = float(library.finfo(value.dtype).eps)
        if library.finfo(value.dtype).bits < 32:  # NumPy has no bfloat16
            value = library.astype(value, library.float32)
    try:
        is_here = value.__dlpack_device__()[0] == DLPACK_CPU
        return np.from_dlpack(value, device=None if is_here else "cpu"), precision
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"as an array of the type {type(value).__name__}, which DLPack could not bring into NumPy ({error}); "
            "copy it to the CPU, in single or double precision"
        ) from None
