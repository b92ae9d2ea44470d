"""Puts into a completed slot what the model was not told."""

import dataclasses

import numpy as np

from telemon.ingest.cells import Table
from telemon.ingest.records import Floats
from telemon.monitor import Slot, State


def with_measurements(slot: Slot, values: Floats) -> Slot:
    """Show the values that are not NaN as measured."""
    measured = ~np.isnan(values)
    return dataclasses.replace(
        slot,
        value=np.where(measured, values, slot.value),
        low=np.where(measured, values, slot.low),
        high=np.where(measured, values, slot.high),
        state=np.where(measured, np.uint8(State.MEASURED), slot.state),
    )


def with_outages(slot: Slot, paths: Table) -> Slot:
    """Replace the estimates of the paths whose last probe failed, which might look healthy.

    Such a path has no latency. Its loss stays at 1, as an estimate that the model's interval
    widens, since the path may have come back.
    """
    dead = paths["dead"] & (slot.state != State.MEASURED)
    if not dead.any():
        return slot
    last = paths["value"]
    has_value = ~np.isnan(last)
    state = np.where(has_value, np.uint8(State.ESTIMATED), np.uint8(State.UNREACHABLE))
    return dataclasses.replace(
        slot,
        value=np.where(dead, last, slot.value),
        low=np.where(dead, np.where(has_value, np.fmin(slot.low, last), np.nan), slot.low),
        high=np.where(dead, np.where(has_value, np.fmax(slot.high, last), np.nan), slot.high),
        state=np.where(dead, state, slot.state),
    )
