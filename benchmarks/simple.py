"""What an operator would do without telemon. Each gives slots x pairs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.traces import Case, Matrix


def running_mean(case: Case, keep: float, *, by_hour: bool = False) -> Matrix:
    """Each measurement fades the earlier ones by `keep`, so 0 is the last value."""
    sums = np.zeros((24, 2, len(case.pairs)))
    means = np.full(case.seen.shape, np.nan)
    for slot, row in enumerate(case.seen):
        hour, measured = (slot * 24 // case.per_day % 24) * by_hour, ~np.isnan(row)
        for total, term in zip(sums[hour], (row[measured], 1), strict=True):
            total[measured] = keep * total[measured] + term
        for total, weight in (sums.sum(axis=0), sums[hour]) if by_hour else (sums[0],):
            np.divide(total, weight, out=means[slot], where=weight > 0)
    return _from_ends(case, means)


def interpolation(case: Case) -> Matrix:
    """Straight lines between a pair's measurements."""
    lines, slots = np.full(case.seen.shape, np.nan), np.arange(len(case.seen))
    for pair, series in enumerate(case.seen.T):
        if (measured := ~np.isnan(series)).any():
            lines[:, pair] = np.interp(slots, slots[measured], series[measured])
    return _from_ends(case, lines)


def pair_median(case: Case) -> Matrix:
    """Each pair's median over the whole trace."""
    medians = np.ma.median(np.ma.masked_invalid(case.seen), axis=0).filled(np.nan)
    return np.broadcast_to(_from_ends(case, medians[None]), case.seen.shape)


def hour_of_day_mean(case: Case) -> Matrix:
    """Each pair's mean at this hour, over the whole trace."""
    hour, means = np.arange(len(case.seen)) * 24 // case.per_day % 24, pair_median(case).copy()
    for each in np.unique(hour):
        mean = np.ma.masked_invalid(case.seen[hour == each]).mean(axis=0)
        means[hour == each] = np.where(np.ma.getmaskarray(mean), means[hour == each], mean.data)
    return means


def _from_ends(case: Case, estimates: Matrix) -> Matrix:
    """A pair with no estimate gets the overall mean, scaled by those of its two ends."""
    ends = [np.unique(names, return_inverse=True)[1] for names in zip(*case.pairs, strict=True)]
    for row in estimates:
        known = ~np.isnan(row)
        if not known.all() and (mean := row[known].sum() / max(known.sum(), 1)):
            relative = np.where(known, row / mean, 0)
            origin, destination = (
                ((np.bincount(end, relative) + 1) / (np.bincount(end, known) + 1))[end]
                for end in ends
            )
            row[~known] = (mean * origin * destination)[~known]
    return estimates


Method = Callable[[Case], Matrix]
LIVE: dict[str, Method] = {
    "last value": partial(running_mean, keep=0),
    **{f"running mean {keep}": partial(running_mean, keep=keep) for keep in (0.3, 0.6, 0.9)},
    "hour-of-day mean": partial(running_mean, keep=1, by_hour=True),
}
SETTLED: dict[str, Method] = {
    "interpolation": interpolation,
    "pair median": pair_median,
    "hour-of-day mean": hour_of_day_mean,
}
