"""Sorts measurements into cells: timely, late, or not at all."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from telemon.ingest.catalog import NO_ID
from telemon.ingest.cells import cell_for_each
from telemon.ingest.checks import drop_invalid
from telemon.ingest.ledger import Ledger
from telemon.ingest.partition import Partition
from telemon.ingest.records import Batch, Floats, Ints, Mask, Reason, Rejection
from telemon.ingest.strays import StrayFilter, Supply
from telemon.settings import DAY, Settings

_READ_AHEAD_SLOTS = 12


@dataclass
class Receipt:
    """What became of some records."""

    timely: int = 0
    late: int = 0
    rejected: list[Rejection] = field(default_factory=list)


class Intake:
    """Holds the cells of every metric, and the progress of every partition.

    Attributes:
        closed_until: Slots that start before this have closed. None until the first one does.
        sealed_until: A midnight. The days before it take no more records, and may settle.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.partitions: dict[str, Partition] = {}
        self.ledgers: dict[str, Ledger] = {}
        self.closed_until: int | None = None
        self.sealed_until = 0

    def partition(self, name: str) -> Partition:
        if name not in self.partitions:
            leap_seconds = max(DAY, 3 * self._settings.slot_seconds)
            self.partitions[name] = Partition(StrayFilter(leap_seconds))
        return self.partitions[name]

    def add(self, name: str, batch: Batch, supply: Supply, now: float) -> Receipt:
        """Take the next records of a partition. `now` is infinite where no clock applies."""
        receipt = Receipt()
        partition = self.partition(name)
        batch = drop_invalid(batch, self._settings, now, receipt.rejected)
        batch = partition.strays.admit(batch, supply, self.fastest(), receipt.rejected)
        if not len(batch):
            return receipt

        # A record is judged by its own partition, even while a slower one keeps its slot open.
        # Otherwise the order in which partitions are read would change the values.
        progress = partition.advance(np.minimum(batch.time, now))
        closed = self._slot_start(progress - self._settings.grace_seconds)
        closed = np.maximum(closed, self.closed_until or 0)
        too_late = batch.time < self._sealed_until(closed)
        late = (batch.time < closed)[~too_late]
        detail = "the record's day has stopped waiting for late records"
        batch = batch.without(too_late, Reason.TOO_LATE, detail, receipt.rejected)

        for metric, own in self._by_metric(batch, receipt):
            self._enter(self.ledgers[metric], batch[own], late[own], receipt)
        return receipt

    def fastest(self) -> float:
        """The progress of the partition that has come furthest."""
        return max((each.progress for each in self.partitions.values()), default=-math.inf)

    def close_until(self, end: int) -> None:
        """From now on, records before `end` are late."""
        self.closed_until = end
        self.sealed_until = int(self._sealed_until(end))

    def too_far_ahead(self, active: Collection[str]) -> set[str]:
        """The partitions to stop reading until the slowest of the `active` ones catches up."""
        progress = {name: self.partition(name).progress for name in active}
        lead = _READ_AHEAD_SLOTS * self._settings.slot_seconds
        limit = min(progress.values(), default=0) + lead
        return {name for name, time in progress.items() if time > limit}

    def _sealed_until(self, closed_until: Ints | int) -> Ints:
        # A longer wait in the settings must not reopen a day that has settled.
        midnight = (closed_until - self._settings.closing.settle_seconds) // DAY * DAY
        return np.maximum(midnight, self.sealed_until)

    def _slot_start(self, times: Floats) -> Ints:
        seconds = self._settings.slot_seconds
        return np.floor(times).astype(np.int64) // seconds * seconds

    def _by_metric(self, batch: Batch, receipt: Receipt) -> list[tuple[str, Mask]]:
        limit = self._settings.limits.metrics
        names = dict.fromkeys(batch.metric)
        for name in names:
            # A metric named in the settings cannot be crowded out.
            has_room = len(self.ledgers) < limit or name in self._settings.metrics
            if has_room and name not in self.ledgers:
                self.ledgers[name] = Ledger()
        if names.keys() - self.ledgers.keys():
            refused = np.array([name not in self.ledgers for name in batch.metric])
            detail = f"there are already {limit} metrics (limits.metrics)"
            batch.without(refused, Reason.TOO_MANY_METRICS, detail, receipt.rejected)
        return [
            (name, batch.metric == np.array(name, object)) for name in names if name in self.ledgers
        ]

    def _enter(self, ledger: Ledger, batch: Batch, late: Mask, receipt: Receipt) -> None:
        limit = self._settings.limits.pairs
        room = limit - sum(len(each.catalog) for each in self.ledgers.values())
        ids = ledger.catalog.identify(list(zip(batch.origin, batch.destination, strict=True)), room)
        known = ids != NO_ID
        detail = f"there are already {limit} pairs (limits.pairs)"
        batch = batch.without(~known, Reason.TOO_MANY_PAIRS, detail, receipt.rejected)

        late = late[known]
        starts = self._slot_start(batch.time)
        table = cell_for_each(ids[known], batch.time, batch.value)
        ledger.add(starts[~late], table[~late], late=False)
        ledger.add(starts[late], table[late], late=True)
        receipt.timely += int((~late).sum())
        receipt.late += int(late.sum())
