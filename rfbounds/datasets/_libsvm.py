"""The sparse text format of LIBSVM, parsed by scikit-learn."""

import io
import re
from pathlib import Path

from rfbounds.datasets._files import check_size
from rfbounds.errors import InputError
from rfbounds.model.validation import Array


def is_libsvm(text: str) -> bool:
    """Known by an early line that holds a label and then index:value pairs alone."""
    return bool(
        re.search(
            r"^[ \t]*[-+\d.eE]+([ \t]+(qid|\d+):[-+\d.,eE]+)+[ \t]*(#.*)?$", text[: 2**20], re.MULTILINE
        )
    )


def read_libsvm(text: str, path: Path) -> tuple[Array, Array]:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()))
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
    check_size(path, *X.shape)
    return X.toarray(), y
