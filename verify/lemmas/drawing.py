"""The model of a lemma with random variables: it draws them, and works out some trees in each draw."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.streams import stream
from verify.formulas.building import call, times
from verify.formulas.tree import ONE, TRUE, Node
from verify.formulas.values.interpreter import TERMS_AT_ONCE, evaluated
from verify.formulas.values.work import SLOW_ENTRY, Work, work_of
from verify.lemmas.laws import LAWS
from verify.lemmas.lemma import Law, Variable
from verify.models.model import Kind, Model, Resolved, measured_by
from verify.running.cells import BLOCK_EDGES, Experiment, NumericalError, Query, Setting, blocks
from verify.running.columns import Column, Columns, Cost
from verify.running.fingerprint import checksum

TRIAL = 2e-6  # seconds that one costs beside its arithmetic
COPIES = 6  # of the largest array, in memory at once


def model_of(
    random: Sequence[Variable], trees: Mapping[str, Node], settings: Sequence[str], seen: Node
) -> Model:
    """Return the batched model that gives each tree under its name. It has only the settings that pass `seen`."""

    def resolve(values: Mapping[str, Any]) -> Resolved:
        if seen != TRUE and evaluated(seen, _batch_of(Setting(values))).item() != 1:
            raise InputError("has a probability too near to 1 for sampling")
        return Setting(values), {}

    draws = _Draws(tuple(map(_by_entries, random)), tuple(trees.items()))
    experiment = Experiment(f"lemma {checksum(repr(draws).encode())[:8]}", draws, draws.cost, is_batched=True)
    return Model(
        settings=dict.fromkeys(settings, Kind.NUMBER),
        resolve=resolve,
        quantities=measured_by(experiment, *trees),
    )


@dataclass(frozen=True)
class _Draws:
    random: tuple[Variable, ...]
    trees: tuple[tuple[str, Node], ...]

    def __call__(self, queries: Sequence[Query], seed: int, trials: range) -> list[Columns]:
        ((setting, _),) = queries
        given, parts = _batch_of(setting), []
        shapes = [_sizes(each, given) for each in self.random]
        at_once = max(1, int(TERMS_AT_ONCE * SLOW_ENTRY / self._work(setting).each))
        for block in blocks(trials):
            streams = [stream(seed, f"variable {k}", block.start) for k in range(len(shapes))]
            for start in range(0, len(block), at_once):
                count = min(at_once, len(block) - start)
                drawn = {
                    each.name: _drawn(each, rng, (1, count, *shape), given)
                    for each, rng, shape in zip(self.random, streams, shapes, strict=True)
                }
                parts.append(
                    [np.broadcast_to(evaluated(tree, given | drawn), (1, count))[0] for _, tree in self.trees]
                )
        table = np.hstack(parts).astype(float)
        if np.isnan(table).any():
            raise NumericalError(f"a side has no value in some draws at {setting}")
        return [
            {name: Column.of_array(trials, row) for (name, _), row in zip(self.trees, table, strict=True)}
        ]

    def cost(self, queries: Sequence[Query]) -> Cost:
        work = self._work(queries[0].setting)
        return Cost(TRIAL + work.of(BLOCK_EDGES[-1]) / BLOCK_EDGES[-1], 8 * COPIES * work.each / SLOW_ENTRY)

    def _work(self, setting: Setting) -> Work:
        numbers = {name: value for name, value in setting.items() if isinstance(value, int | float)}
        laws = [each.law for each in self.random if each.law and each.law.name == "normal vector"]
        roots = (call("sqrt", law.parameters[1]) for law in laws)
        work = work_of((*(tree for _, tree in self.trees), *roots), numbers)
        entries = sum(math.prod(_sizes(each, _batch_of(Setting(numbers)))) for each in self.random)
        return work._replace(each=work.each + SLOW_ENTRY * entries)


def _by_entries(variable: Variable) -> Variable:
    """Return a normal vector whose covariance is a multiple of the identity as one of independent entries."""
    if not variable.law or variable.law.name != "normal vector":
        return variable
    mean, covariance = variable.law.parameters
    *numbers, matrix = covariance.args if covariance.op == "multiply" else [covariance]
    is_plain = matrix.op == "identity" and not any(each.shape for each in numbers)
    return replace(variable, law=Law("normal", (mean, times(ONE, *numbers)))) if is_plain else variable


def _batch_of(setting: Setting) -> dict[str, np.ndarray]:
    return {name: np.array(value, float)[None, None] for name, value in setting.items()}


def _sizes(variable: Variable, given: Mapping[str, np.ndarray]) -> tuple[int, ...]:
    return tuple(max(0, int(evaluated(each, given).item())) for each in variable.shape)


def _drawn(
    variable: Variable, rng: np.random.Generator, shape: tuple[int, ...], given: Mapping[str, np.ndarray]
) -> np.ndarray:
    assert variable.law
    with np.errstate(all="ignore"):
        parameters = (evaluated(each, given)[0, 0, ...] for each in variable.law.parameters)
        return LAWS[variable.law.name].draw(rng, shape, *parameters).astype(float)
