"""Checks that a record passes or fails on its own, whatever its format."""

import numpy as np

from telemon.ingest.records import Batch, Reason, Rejection
from telemon.settings import MAX_NAME_LENGTH, Settings

MAX_AHEAD_SECONDS = 600
# Far above any real counter, and low enough that sums and squares stay finite.
MAX_MAGNITUDE = 1e18
# The year 2286. Today's time in milliseconds lies beyond it.
END_OF_TIME = 1e10


def drop_invalid(batch: Batch, settings: Settings, now: float, rejected: list[Rejection]) -> Batch:
    """Move the records with an impossible time, name or value to `rejected`."""
    batch = batch.without(
        (batch.time < 0) | (batch.time >= END_OF_TIME),
        Reason.BAD_TIME,
        "time is not between 1970 and 2286 (a number must be in seconds)",
        rejected,
    )
    batch = batch.without(
        batch.time > now + MAX_AHEAD_SECONDS,
        Reason.FUTURE,
        f"time is over {MAX_AHEAD_SECONDS} s ahead of this host's clock",
        rejected,
    )
    for column in ("metric", "origin", "destination"):
        lengths = np.fromiter(map(len, getattr(batch, column)), np.int64, len(batch))
        batch = batch.without(
            (lengths == 0) | (lengths > MAX_NAME_LENGTH),
            Reason.BAD_NAME,
            f"{column} must have 1 to {MAX_NAME_LENGTH} characters",
            rejected,
        )

    low, high = np.zeros(len(batch)), np.full(len(batch), MAX_MAGNITUDE)
    for name, metric in settings.metrics.items():
        own = batch.metric == np.array(name, object)
        low[own] = max(metric.minimum, -MAX_MAGNITUDE)
        high[own] = min(metric.maximum, MAX_MAGNITUDE)
    return batch.without(
        (batch.value < low) | (batch.value > high),
        Reason.OUT_OF_RANGE,
        f"value is outside its metric's minimum and maximum (0 and {MAX_MAGNITUDE:g} unless set)",
        rejected,
    )
