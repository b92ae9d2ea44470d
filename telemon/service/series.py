"""Joins one metric's cells to its model."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from telemon.ingest.cells import Cells, revisions
from telemon.ingest.ledger import Ledger
from telemon.ingest.records import Floats, Ints, Pair
from telemon.monitor import Monitor, Slot, Solution, Solve, State
from telemon.service.messages import SlotWriter
from telemon.service.transport import Message
from telemon.settings import DAY, Settings


class Series:
    """One metric, from closed slots onwards.

    A pair gets its row when its first slot closes, not when its first record is read. So a slot
    never lists a pair from its future, however far ahead the input has been read.

    Attributes:
        settled_until: Slots that start before this have had their `settled` message.
        serial: Tells this object from an earlier one for the same metric.
    """

    def __init__(self, name: str, ledger: Ledger, settings: Settings) -> None:
        self.name = name
        self.ledger = ledger
        self.settings = settings.metric(name)
        self.monitor = Monitor(
            slot_seconds=settings.slot_seconds,
            window_days=settings.window_days,
            bounds=(self.settings.minimum, self.settings.maximum),
        )
        self.settled_until = 0
        self.serial = next(revisions)
        self._declared = self.settings.declared_pairs()
        self._slot_seconds = settings.slot_seconds
        self.index_rows()

    def index_rows(self) -> None:
        """Catch up with a change in the monitor's pairs."""
        self._id_of_row = self._identify(list(self.monitor.pairs))
        self._lacks_declared = not self._declared <= set(self.monitor.pairs)
        self.writer = SlotWriter(self.name, self.monitor.pairs, self._slot_seconds)

    def observe(self, start: int, cells: Cells, *, partial: bool) -> Slot:
        """Complete a slot that has just closed."""
        values = self._values(cells)
        if partial and self._grows:
            return _overlay(self.monitor.observe(start, np.full_like(values, np.nan)), values)
        return self.monitor.observe(start, values)

    def unsettled_days(self) -> set[int]:
        """Days with a slot to settle, even one that late records alone have made."""
        return {*self.monitor.unsettled_days(), *(start // DAY for start in self.ledger.amended)}

    def begin_solve(self, day: int) -> Solve:
        """Give the model a day's late records, and take the snapshot to solve on."""
        for start in sorted(self.ledger.amended):
            if start // DAY == day:
                self.monitor.revise(start, self._values(self.ledger.kept[start]))
        return self.monitor.begin_solve(day)

    def settled_slots(self, solution: Solution) -> Iterator[list[Message]]:
        """The messages of each slot of a solved day, less those sent before a restart."""
        writer = SlotWriter(self.name, solution.pairs, self._slot_seconds)
        for solved in solution.slots():
            if solved.start < self.settled_until:
                continue
            slot, partial = solved, solved.start in self.ledger.partial
            if partial and self._grows:
                slot = _overlay(slot, self._values(self.ledger.kept[slot.start])[: len(slot.value)])
            self.settled_until = slot.start + self._slot_seconds
            yield list(writer.slot(slot, partial=partial, settled=True))

    def end_day(self, day: int) -> None:
        """Let go of a day's cells, and of the pairs that have left the window."""
        self.ledger.discard_before((day + 1) * DAY)
        pairs = self.monitor.pairs
        stale = [row for row in self.monitor.stale_rows() if pairs[row] not in self._declared]
        if stale:
            self.monitor.drop_rows(np.array(stale))
            self.index_rows()
        self.ledger.forget_pairs_except(self._id_of_row)

    @property
    def _grows(self) -> bool:
        # Half a slot's mean is still a mean, but half a sum would teach the model a slump.
        return self.settings.combine == "sum"

    def _identify(self, pairs: list[Pair]) -> Ints:
        return self.ledger.catalog.identify(pairs, room=len(pairs))

    def _values(self, cells: Cells) -> Floats:
        """One value for each row, after adding rows for the pairs that are new."""
        ids, measured = cells.values(self.settings.combine)
        new = set(self.ledger.catalog.name(ids[~np.isin(ids, self._id_of_row)]))
        if self._lacks_declared:
            new |= self._declared - set(self.monitor.pairs)
        if new:
            self.monitor.add_pairs(sorted(new))
            self.index_rows()
        by_id = np.full(len(self.ledger.catalog.pairs), np.nan)
        by_id[ids] = measured
        return by_id[self._id_of_row]


def _overlay(slot: Slot, values: Floats) -> Slot:
    """Show measurements that the model was not given."""
    measured = ~np.isnan(values)
    return dataclasses.replace(
        slot,
        value=np.where(measured, values, slot.value),
        low=np.where(measured, values, slot.low),
        high=np.where(measured, values, slot.high),
        state=np.where(measured, np.uint8(State.MEASURED), slot.state),
    )
