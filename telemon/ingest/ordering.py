"""Tells a file that is a log, with a few late records, from one that was sorted another way."""

import numpy as np

from telemon.ingest.records import Floats, Ints, Mask
from telemon.settings import DAY, Settings

_MANY_SHARE = 1 / 3
_MANY_COUNT = 4
_STRAY_SHARE = 0.1


def is_sorted(times: Floats) -> bool:
    """Whether the times never go back, strays aside."""
    return bool(np.all(np.diff(times[_bulk(times, DAY)]) >= 0))


def is_a_log(times: Floats, pairs: Ints, settings: Settings) -> bool:
    """Whether these records, which have a number for each pair, are in order of arrival."""
    times, seconds = times[_bulk(times, DAY)], settings.slot_seconds
    watermark = np.maximum.accumulate(times) - settings.grace_seconds
    late = np.count_nonzero(times // seconds < watermark // seconds)
    if late >= max(_MANY_COUNT, _MANY_SHARE * len(times)):
        return False
    is_by_pair = 1 < 1 + np.count_nonzero(np.diff(pairs)) == len(np.unique(pairs))
    return not (late > 1 and is_by_pair)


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
