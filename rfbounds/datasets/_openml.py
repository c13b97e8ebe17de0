"""A data set from OpenML, fetched and cached by scikit-learn."""

import warnings
import zlib
from http.client import HTTPException

import numpy as np
import pandas as pd

from rfbounds.datasets._columns import Column, listed
from rfbounds.datasets._files import check_size
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError

OPENML = "openml:"


def openml_table(name: str, target: Column | None) -> tuple[Table, Column | None, list[int]]:
    """Return the table, its column of labels, and its other targets, which must not become inputs."""
    from sklearn.datasets import fetch_openml

    query = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # Its faster parser fails with pandas 3.1 on a nominal column of digits.
            found = fetch_openml(**query, as_frame="auto", parser="liac-arff")
    except (OSError, ValueError, EOFError, HTTPException, zlib.error) as error:
        raise InputError(
            f"cannot fetch {name!r} from OpenML ({type(error).__name__}: {error}); check the name and the network, "
            "and try again"
        ) from None
    check_size(name, *found.data.shape)
    frame = found.frame
    if frame is None:  # a sparse set
        frame = pd.DataFrame(found.data.toarray(), columns=found.feature_names)
        if found.target_names:
            frame[found.target_names] = np.reshape(found.target, (len(frame), -1))
    table = Table.of_frame(f"{OPENML}{name}", frame.set_axis(range(1, len(frame) + 1)))
    table.categories = {i for i, (_, cells) in enumerate(frame.items()) if _is_category(cells)}
    table.notes.append(f"fetched OpenML id {found.details['id']}, version {found.details['version']}")
    said = (" ".join(str(each.message).split()) for each in caught if each.category is UserWarning)
    table.notes += [f"was warned: {message}" for message in dict.fromkeys(said)]
    if target is None and len(found.target_names) > 1:
        raise InputError(
            f"{table.where} has several targets; name one of {listed(found.target_names)} as target"
        )
    if target is None:
        return table, next(iter(found.target_names), None), []
    others = [column for column in map(table.find, found.target_names) if column != table.find(target)]
    if others:
        table.notes.append(f"dropped {len(others)} other target(s): {listed(list(map(table.label, others)))}")
    return table, target, others


def _is_category(cells: pd.Series) -> bool:
    """It is declared nominal or as text. A nominal 0 or 1 is a number too."""
    return not pd.api.types.is_numeric_dtype(cells) and not set(cells.dropna()) <= {"0", "1"}
