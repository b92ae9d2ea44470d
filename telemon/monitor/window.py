"""The sliding window: every measurement of the last days, exactly as it came, and nothing else."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from telemon.arrays import Array, Arrays, positions
from telemon.monitor.grid import Grid
from telemon.monitor.parts import Part


@dataclass(frozen=True)
class Measurements:
    """One slot's values, by pair id, so that they outlive any change of rows."""

    ids: Array
    values: Array

    def by_row(self, ids: Array) -> Array:
        """A value for each of `ids`: NaN where it was not measured."""
        rows = positions(ids, self.ids)
        values = np.full(len(ids), np.nan)
        values[rows[rows >= 0]] = self.values[rows >= 0]
        return values


class Window:
    """A day leaves once it is settled and has slid out of reach of every solve to come."""

    def __init__(self, grid: Grid, days: int) -> None:
        self.grid = grid
        self.days = days
        self.unsettled: set[int] = set()
        self._slots: dict[int, dict[int, Measurements]] = defaultdict(dict)
        self._revisions: dict[int, int] = {}
        self._changes = 0

    def put(self, slot: int, ids: Array, values: Array) -> None:
        measured = ~np.isnan(values)
        day = self.grid.day(slot)
        self._slots[day][slot] = Measurements(ids[measured].astype(np.uint32), values[measured])
        self.unsettled.add(day)
        self._changes += 1
        self._revisions[self._hour(slot)] = self._changes

    def snapshot(self, last_day: int) -> dict[int, Measurements]:
        """The slots of the window that ends with `last_day`, oldest first."""
        days = (day for day in sorted(self._slots) if last_day - self.days < day <= last_day)
        return {slot: cells for day in days for slot, cells in sorted(self._slots[day].items())}

    def settle(self, day: int) -> None:
        self.unsettled.discard(day)
        next_solve = min(self.unsettled, default=day + 1)
        for old in [old for old in self._slots if old <= next_solve - self.days]:
            del self._slots[old]
        oldest_hour = next_solve * 24
        self._revisions = {h: r for h, r in self._revisions.items() if h >= oldest_hour}

    def parts(self) -> dict[str, Part]:
        """A part for each finished day, and for each hour of the days that may still change."""
        parts = {}
        for day, slots in self._slots.items():
            if day not in self.unsettled:
                parts[f"day-{day}"] = Part(0, partial(_pack, slots))
                continue
            hours: dict[int, dict[int, Measurements]] = defaultdict(dict)
            for slot, cells in slots.items():
                hours[self._hour(slot)][slot] = cells
            for hour, group in hours.items():
                parts[f"hour-{hour}"] = Part(self._revisions.get(hour, 0), partial(_pack, group))
        return parts

    def restore(self, parts: dict[str, Arrays]) -> None:
        for name, arrays in parts.items():
            if not name.startswith(("day-", "hour-")):
                continue
            cuts = np.cumsum(arrays["sizes"])[:-1]
            ids, values = np.split(arrays["ids"], cuts), np.split(arrays["values"], cuts)
            for slot, *cells in zip(arrays["slots"].tolist(), ids, values, strict=True):
                self._slots[self.grid.day(slot)][slot] = Measurements(*cells)
                if name.startswith("hour-"):
                    self.unsettled.add(self.grid.day(slot))

    def _hour(self, slot: int) -> int:
        return self.grid.start(slot) // 3600


def _pack(slots: dict[int, Measurements]) -> Arrays:
    return {
        "slots": np.array(list(slots)),
        "sizes": np.array([len(cells.ids) for cells in slots.values()]),
        "ids": np.concatenate([cells.ids for cells in slots.values()]),
        "values": np.concatenate([cells.values for cells in slots.values()]),
    }
