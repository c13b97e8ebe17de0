"""The sparse text format of LIBSVM, parsed by scikit-learn."""

import io
import re
from pathlib import Path

import numpy as np

from rfbounds.datasets._files import check_size
from rfbounds.errors import InputError
from rfbounds.model.validation import Array, whole

_PAIRS = r"([ \t]+(qid|\d+):[-+\d.,eE]+)+[ \t]*(#.*)?$"


def is_libsvm(text: str) -> bool:
    """Known by an early line that holds labels and then index:value pairs alone."""
    return bool(
        re.search(rf"^[ \t]*([-+\d.eE]+|\d+(,\d+)+(?![ \t]+\d\d:\d\d(,|$))){_PAIRS}", text[: 2**20], re.M)
    )


def read_libsvm(
    text: str, path: Path, n_features: int | None, zero_based: bool | None
) -> tuple[Array, Array, list[str]]:
    """Return X, y and a note of what had to be guessed."""
    from sklearn.datasets import load_svmlight_file

    if several := re.search(rf"^[ \t]*\d+(,\d+)+{_PAIRS}", text, re.MULTILINE):
        line = text.count("\n", 0, several.start()) + 1
        raise InputError(f"{path}, line {line}: multi-label LIBSVM is not read; give each row one label")
    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError):
        # Its errors name no line, so bisect for the first line that it refuses.
        lines = text.split("\n")
        low, high = 0, len(lines)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                load_svmlight_file(io.BytesIO("\n".join(lines[low:middle]).encode()))
                low = middle
            except (ValueError, OverflowError):
                high = middle
        raise InputError(
            f"{path}, line {low + 1}: {lines[low][:40]!r} is not a label followed by index:value pairs in "
            "ascending order; correct it or start it with #"
        ) from None
    has_zero = bool(re.search(r"^[^#\n]*[ \t]0+:", text, re.MULTILINE))
    if has_zero and zero_based is False:
        raise InputError(f"{path} has the index 0, so it is zero-based; set zero_based to true")
    base = 0 if has_zero or zero_based else 1
    found = X.shape[1] - base
    width = found if n_features is None else whole("n_features", n_features)
    if width < found:
        raise InputError(f"{path} has {found} features, but n_features is {width}; raise it")
    check_size(path, len(y), width)
    guesses = [f"its indices to start at {base} (zero_based)"] if zero_based is None else []
    guesses += [f"its width to be {width} (n_features)"] if n_features is None else []
    note = f"took {' and '.join(guesses)}; set that to match another file, such as a test set"
    return np.pad(X[:, base:].toarray(), ((0, 0), (0, width - found))), y, [note] if guesses else []
