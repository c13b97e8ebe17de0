"""The simplest rate that fits some measurements: a sum of a few products of plain powers, with logs."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from verify.verdicts.intervals import Array
from verify.verdicts.power_sums import Measured, Solution

MOST_TERMS, MOST_VARIABLES = 3, 4
# Prices, in units of the weighted sum of squares
TERM = 14.0
POWERS = {
    float(power): 0.0 if not power else (2.0, 3.0, 7.0, 7.0)[power.denominator - 1] + abs(power) / 2
    for power in {
        Fraction(top, bottom) for bottom in range(1, 5) for top in range(-6 * bottom, 6 * bottom + 1)
    }
}
LOG_POWERS = {0.0: 0.0, 0.5: 8.0, 1.0: 7.0, 2.0: 10.0}
CLOSE = 6.0  # a rival that costs no more than this beyond the best cannot be told from it
MOST_MISFIT = 1.5  # for each point
LONG_RANGE = 1000  # of each variable; over less, a transient can pass for a log or an odd power
PARTING = 0.7  # in logs, over the range in which a term leads
STARTS, MOST_MOVES = 4, 4  # for each further term, and from the rounded powers
LOG_AS_POWER = 1e-3  # when terms are compared in the limit


class FittedRate(NamedTuple):
    """`terms` are rows as in `power_sums`. `free` has their powers as they come out when they are not rounded.

    is_good: it is within the noise, and no other powers fit clearly better.
    unsure: the variables in which another log or power fits as well.
    leading: the terms that make the rate. The others only describe its start.
    """

    terms: Array
    leading: list[int]
    free: Solution
    fitted: Array
    is_good: bool
    unsure: list[int]


def leading_of(terms: Array) -> list[int]:
    """Return the terms that the others do not outgrow, in every direction together."""
    kept = list(range(len(terms)))
    for k in reversed(range(len(terms))):
        if is_dominated(terms[k], terms[[each for each in kept if each != k]]):
            kept.remove(k)
    return kept


def is_dominated(term: Array, others: Array) -> bool:
    """Return whether it is O(their sum), as it is where some mixture of their powers is at least its own."""
    size = len(term) // 2
    own, theirs = (each[..., 1 : 1 + size] + LOG_AS_POWER * each[..., 1 + size :] for each in (term, others))
    count = len(others)
    return bool(count) and linprog(np.zeros(count), -theirs.T, 1e-6 - own, np.ones((1, count)), [1]).success


def fit_rate(
    variables: Array, logs: Array, values: Array, relative_errors: Array, *, is_cut: bool = False
) -> FittedRate:
    """Return a sum that the values follow within their noise, or else one that they follow but for a transient.

    Where free powers fit within the noise, a transient cannot excuse plain ones that part from those.
    is_cut: a condition may keep a term from ever leading, so one that is not seen to lead is left out.
    """
    strict = Measured(variables, logs, values, relative_errors, doubt=0)
    is_long = (variables.max(axis=0) / variables.min(axis=0)).min() >= LONG_RANGE
    if is_long and (exact := _fit(strict, is_cut)).is_good:
        return exact
    loose = _fit(Measured(variables, logs, values, relative_errors), is_cut)
    free = _with_powers_freed(strict, loose.terms)
    leads = strict.shares(loose.terms)[1] > 0.5
    spans = [
        np.ptp(strict.features[each], axis=0) if each.any() else 0 * strict.features[0] for each in leads.T
    ]
    gap = (np.abs(free.terms - loose.terms) * spans)[:, 1 : 1 + strict.size].max()
    return loose._replace(is_good=False) if free.misfit < _allowed(len(values)) and gap > PARTING else loose


def _fit(measured: Measured, is_cut: bool) -> FittedRate:
    """Add the term that helps most, round its powers, and stop where one more does not pay its price."""
    best, others = _polished(
        measured, min((_rounded(measured, each) for each in _with_free_powers(measured)), key=_cost)
    )
    total, shares = measured.shares(best.terms, best.crossover)
    leading = leading_of(best.terms)
    leading = [k for k in leading if shares[:, k].max() > 0.5 or not is_cut] or leading
    rivals = ((i, each) for i, each in others if _cost(each) < _cost(best) + CLOSE)
    unsure = {i for i, each in rivals if (each.terms != best.terms)[leading, 1:].any()}
    free = _with_powers_freed(measured, best.terms, best.crossover)
    is_near = best.misfit - free.misfit < CLOSE + 3 * len(best.terms) * measured.size
    is_good = bool(is_near and best.misfit < _allowed(len(total)))
    return FittedRate(best.terms, leading, free, np.exp(total.clip(-700, 700)), is_good, sorted(unsure))


def _with_powers_freed(measured: Measured, terms: Array, crossover: float = 0.0) -> Solution:
    """Return the best powers beside its logs. A log that only stood for a power that is not plain is dropped."""
    free = measured.solve(terms, _mask(terms, powers=True), crossover)
    for k, i in np.argwhere(terms[:, 1 + measured.size :]).tolist():
        without = free.terms.copy()
        without[k, 1 + measured.size + i] = 0
        without[k, 0] += (free.terms[k] - without[k]) @ _centre(measured, free.terms, k)
        free = min(
            free, measured.solve(without, _mask(terms, powers=True), free.crossover), key=_cost_of_logs
        )
    return free


def _allowed(count: int) -> float:
    return MOST_MISFIT * count + 4 * np.sqrt(2 * count)


def _cost_of_logs(solution: Solution) -> float:
    return solution.misfit + sum(
        map(LOG_POWERS.__getitem__, np.split(solution.terms[:, 1:], 2, axis=1)[1].flat)
    )


def _with_free_powers(measured: Measured) -> Iterator[Solution]:
    """Yield the best sum of one term, of two and so on, for as long as one more could pay."""
    planes = _local_planes(measured)
    best = measured.solve(planes[:1], _mask(planes[:1], powers=True, logs=True))
    yield best
    while (
        len(best.terms) < MOST_TERMS
        and best.misfit > TERM
        and len(measured.target) > 3 * (best.terms.size // 2 + 2)
    ):
        sums = [np.vstack([best.terms, each]) for each in planes]
        sums += list(_covers(measured, planes, len(best.terms) + 1))
        sums.sort(key=lambda each: np.var(measured.target - measured.shares(each)[0]))
        starts = [*sums[:STARTS], *_covers(measured, planes, len(best.terms) + 1)]
        best = min(
            (measured.solve(each, _mask(each, powers=True, logs=True)) for each in starts),
            key=lambda each: each.misfit,
        )
        yield best


def _local_planes(measured: Measured) -> Array:
    """Return the plain term that fits near each of some points which lie far apart. Most lie where one term leads."""
    size, features = measured.size, measured.features[:, : 1 + measured.size]
    places = features[:, 1:] / np.ptp(features[:, 1:], axis=0)
    chosen = [int(places.sum(axis=1).argmax())]
    for _ in range(6 * size):
        chosen.append(int(np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1).argmax()))
    count = max(2 * size + 2, len(places) // (4 * size + 4))
    near = (
        np.argsort(np.linalg.norm(places - places[each], axis=1))[:count] for each in dict.fromkeys(chosen)
    )
    planes = [np.linalg.lstsq(features[each], measured.target[each], rcond=1e-6)[0] for each in near]
    return np.hstack([planes, np.zeros((len(planes), size))])


def _covers(measured: Measured, planes: Array, count: int) -> Iterator[Array]:
    """Yield sets of so many planes whose largest follows the measurements, each built up from another first one."""
    heights = measured.features @ planes.T

    def gaps(chosen: list[int]) -> Array:
        below = heights[:, chosen].max(axis=1, initial=-np.inf)
        return np.abs(np.maximum(below[:, None], heights) - measured.target[:, None]).mean(axis=0)

    for first in np.argsort(gaps([]))[:: max(1, len(planes) // STARTS)][:STARTS].tolist():
        chosen = [first]
        while len(chosen) < count:
            chosen.append(int(gaps(chosen).argmin()))
        yield planes[chosen]


def _rounded(measured: Measured, solution: Solution) -> Solution:
    """Fix the powers one by one, the surest first, and fit the rest again after each."""
    is_free = _mask(solution.terms, powers=True, logs=True)
    while is_free[:, 1:].any():
        options = []
        for k, i in np.argwhere(is_free).tolist():
            if i:
                prices = POWERS if i <= measured.size else LOG_POWERS
                values = np.array(list(prices))
                costs = ((values - solution.terms[k, i]) / solution.errors[k, i]) ** 2 + list(prices.values())
                first, second = np.argsort(costs)[:2]
                options.append((min(costs[second] - costs[first], 50) - costs[first], k, i, values[first]))
        _, k, i, value = max(options)
        terms = solution.terms.copy()
        terms[k, 0] += (terms[k, i] - value) * _centre(measured, terms, k)[i]
        terms[k, i], is_free[k, i] = value, False
        solution = measured.solve(terms, is_free, solution.crossover)
    return solution


def _polished(measured: Measured, best: Solution) -> tuple[Solution, list[tuple[int, Solution]]]:
    """Return it after a few moves to a better neighbour, with its other neighbours."""
    others = list(_neighbours(measured, best))
    for _ in range(MOST_MOVES):
        if _cost(better := min((each for _, each in others), key=_cost)) >= _cost(best):
            break
        best, others = better, list(_neighbours(measured, better))
    return best, others


def _neighbours(measured: Measured, solution: Solution) -> Iterator[tuple[int, Solution]]:
    """Yield the sums in which one term has the next power or another log of one variable, with that variable."""
    size = measured.size
    for k, i, log in product(range(len(solution.terms)), range(size), LOG_POWERS):
        term, centre = solution.terms[k], _centre(measured, solution.terms, k)
        same_slope = term[1 + i] + (term[1 + size + i] - log) / np.exp(centre[1 + size + i])
        for power in sorted(POWERS, key=lambda each: abs(each - same_slope))[:3]:
            terms = solution.terms.copy()
            terms[k, [1 + i, 1 + size + i]] = power, log
            terms[k, 0] += (term - terms[k]) @ centre
            if (terms[k] != term).any():
                yield i, measured.solve(terms, _mask(terms), solution.crossover)


def _centre(measured: Measured, terms: Array, k: int) -> Array:
    """Return the mean features of the points at which a term counts."""
    return np.average(measured.features, axis=0, weights=measured.shares(terms)[1][:, k] + 1e-12)


def _cost(solution: Solution) -> float:
    powers = np.split(solution.terms[:, 1:], 2, axis=1)[0]
    return _cost_of_logs(solution) + TERM * len(powers) + sum(map(POWERS.__getitem__, powers.flat))


def _mask(terms: Array, *, powers: bool = False, logs: bool = False) -> np.ndarray:
    size = terms.shape[1] // 2
    return np.tile(np.repeat([True, powers, logs], [1, size, size]), (len(terms), 1))


def decay_of(variable: Array, values: Array) -> float | None:
    """Return the c of a fall like exp(-c x), if that describes the values far better than a power does."""
    if len(set(variable.tolist())) < 4:
        return None
    features, logs = (
        np.column_stack([np.ones(len(values)), np.log(variable), variable / variable.max()]),
        np.log(values),
    )
    with_decay, power = (np.linalg.lstsq(each, logs)[0] for each in (features, features[:, :2]))
    is_better = np.std(logs - features @ with_decay) < np.std(logs - features[:, :2] @ power) / 4
    return float(-with_decay[2] / variable.max()) if is_better and with_decay[2] < -3 else None
