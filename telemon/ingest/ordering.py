"""Tells a file that is a log, with a few late records, from one that was sorted another way."""

import numpy as np

from telemon.ingest.records import Floats, Ints, Mask
from telemon.settings import DAY

_MANY_SHARE = 1 / 3
_MANY_COUNT = 4
_STRAY_SHARE = 0.1


def count_behind(times: Floats, seconds: float) -> int:
    """How many records come after one that is over `seconds` newer. Strays are left out."""
    times = times[_bulk(times, DAY)]
    return int((times < np.maximum.accumulate(times) - seconds).sum())


def is_a_log(times: Floats, pairs: Ints, late_seconds: float) -> bool:
    """Whether these records, which have a number for each pair, are in order of arrival."""
    behind = count_behind(times, late_seconds)
    if behind >= max(_MANY_COUNT, _MANY_SHARE * len(times)):
        return False
    runs = 1 + np.count_nonzero(np.diff(pairs))
    return not (behind > 1 and 1 < runs == len(np.unique(pairs)))


def by_time(times: Floats) -> Ints:
    """The order that sorts `times`, in which NaNs and strays keep their places.

    Sorted to one end, the records of a clock that is months off would pass for real data.
    """
    order = np.arange(len(times))
    moved = np.flatnonzero(_bulk(times, 30 * DAY))
    order[moved] = moved[np.argsort(times[moved], kind="stable")]
    return order


def _bulk(times: Floats, gap: float) -> Mask:
    """All but the few times at either end that a `gap` cuts off from the rest."""
    ordered = np.sort(times[~np.isnan(times)])
    if not len(ordered):
        return np.zeros(len(times), bool)
    cuts = np.flatnonzero(np.diff(ordered) > gap) + 1
    few = _STRAY_SHARE * len(ordered)
    first = cuts[cuts < few].max(initial=0)
    end = cuts[len(ordered) - cuts < few].min(initial=len(ordered))
    return np.asarray((times >= ordered[first]) & (times <= ordered[end - 1]))
