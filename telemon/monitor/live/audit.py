"""The monitor's own record, on measurements that it predicted before it used them."""

import math
from dataclasses import dataclass

import numpy as np

from telemon.arrays import Array
from telemon.monitor.blend import GAP_KINDS, gap_weights

COLUMNS = 5


@dataclass(frozen=True)
class Audit:
    """Over about the last day. Each is NaN until there is something to go by.

    Attributes:
        error: The estimates' absolute error, as a share of the true values.
        last_value_error: The same, had each pair's last value been carried forward.
        coverage: The share of true values inside their 90% intervals.
    """

    error: float = math.nan
    last_value_error: float = math.nan
    coverage: float = math.nan


def blank_tally() -> Array:
    """For each kind of gap, the sums that `tally` makes."""
    return np.zeros((GAP_KINDS, COLUMNS))


def tally(gap: Array, truth: Array, estimate: Array, last_value: Array) -> Array:
    """The sums behind an `Audit`, for one slot."""
    value, low, high = estimate
    covered = (low <= truth) & (truth <= high)
    terms = (None, covered, np.abs(truth), np.abs(value - truth), np.abs(last_value - truth))
    return np.stack([np.bincount(gap, term, GAP_KINDS) for term in terms], axis=1)


def audit(sums: Array, real_gaps: Array) -> Audit:
    """Weighted so that the predicted measurements stand for the cells that are really missing."""
    cells, covered, total, error, last_value_error = (
        gap_weights(sums[:, 0], real_gaps) @ sums
    ).tolist()
    if not cells:
        return Audit()
    total = total or math.nan
    return Audit(error / total, last_value_error / total, covered / cells)
