"""A test that is made for all values of some indices, as one test with each index in an array."""

from collections.abc import Mapping

import numpy as np

from verify.formulas.tree import Node
from verify.formulas.values.interpreter import evaluated


def innermost(test: Node) -> Node:
    return innermost(test.args[0]) if test.op == "all" else test


def indices_of(test: Node, numbers: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Return every choice of its indices, each as a column. A condition on other unknowns leaves no choice out."""
    columns: dict[str, np.ndarray] = {}

    def column(node: Node) -> np.ndarray:
        values = {name: np.array(float(value)) for name, value in numbers.items()} | columns
        return np.broadcast_to(evaluated(node, values), (max(map(len, columns.values()), default=1), 1))[:, 0]

    while test.op == "all":
        firsts, lasts = np.ceil(column(test.args[2])), np.floor(column(test.args[3]))
        ranges = [np.arange(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]
        columns = {name: np.repeat(each, list(map(len, ranges)), axis=0) for name, each in columns.items()}
        columns[test.value] = np.concatenate([np.empty(0), *ranges])[:, None]
        if test.args[1].symbols <= {*numbers, *columns}:
            is_kept = column(test.args[1]) == 1
            columns = {name: each[is_kept] for name, each in columns.items()}
        test = test.args[0]
    return columns
