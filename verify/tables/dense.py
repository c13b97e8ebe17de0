"""A log with very many sizes, cut down to about a thousand narrow blocks before anything is judged or drawn."""

import numpy as np
import pandas as pd

from verify.claims.claim import Bound

MOST_SIZES = 2000  # that are kept as they are
BLOCKS = 500  # evenly spaced in the size, and as many in its log, so that a power or an exponential hardly bends in one


def condensed(
    trials: pd.DataFrame, size: int, symbols: dict[str, int], bound: Bound, is_exact: bool
) -> tuple[pd.DataFrame, str]:
    """Return fewer rows of one group's trials, and what stands for a block: its "mean", "extremes" or "last" size.

    That is empty if all are kept, as for a noisy inequality, whose limits must allow for every size.
    """
    sizes = np.unique(trials[size])
    if len(sizes) <= MOST_SIZES or not (bound.is_rate or is_exact) or sizes[-1] <= 0:
        return trials, ""
    edges = np.union1d(
        np.geomspace(sizes[sizes > 0][0], sizes[-1], BLOCKS), np.linspace(sizes[0], sizes[-1], BLOCKS)
    )
    blocks = pd.Series(edges.searchsorted(trials[size], side="right"), trials.index)
    if is_exact:
        inputs = {name: trials[column].to_numpy()[None] for name, column in symbols.items()}
        with np.errstate(all="ignore"):
            ratios = (trials["value"] / bound.formula.by_trial(inputs)[0]).fillna(0).groupby(blocks)
        chosen = trials[size][pd.concat([ratios.idxmin(), ratios.idxmax()])]
        return trials[trials[size].isin(chosen)], "extremes"
    others = set(symbols.values()) - {size}
    if bound.probability or any(trials[column].nunique() > 1 for column in others):
        is_last = trials[size] == trials[size].groupby(blocks).transform("max")
        has_diverged = trials[size] == trials[size][np.isinf(trials["value"])].min()
        return trials[is_last | has_diverged], "last"
    repeat = trials.groupby([size, "run"]).cumcount()
    runs = trials.assign(value=trials["value"].abs().where(np.isinf, trials["value"])).groupby(
        [trials["run"], repeat, blocks]
    )
    merged = runs.first().assign(value=runs["value"].mean())
    centres = pd.Series(sizes).groupby(edges.searchsorted(sizes, side="right")).mean()
    merged[size] = centres[merged.index.get_level_values(-1)].to_numpy()
    merged["run"] = merged.index.get_level_values(0)
    return merged.reset_index(drop=True), "mean"
