"""Who has been measured, how often and how lately."""

from dataclasses import dataclass, replace

import numpy as np

from telemon.arrays import Array, carry
from telemon.monitor.spikes import spikes
from telemon.monitor.topology import Move, Topology

RATE_DAYS = 2


@dataclass(eq=False)
class Activity:
    """Unlike a tracker's memory, this counts the measurements that were too wild to learn from."""

    previous: Array  # each pair's last measurement, as a root
    rate: Array  # each pair's measurements a slot
    heard: Array  # origin, destination x nodes: the slot of the last measurement
    slots: int = 0

    @classmethod
    def none(cls, topology: Topology) -> "Activity":
        previous = np.full(len(topology), np.nan, np.float32)
        return cls(previous, np.zeros_like(previous), np.full((2, len(topology.nodes)), -np.inf))

    def moved(self, move: Move) -> "Activity":
        previous, rate = carry(self.previous, move.rows, np.nan), carry(self.rate, move.rows)
        return replace(
            self, previous=previous, rate=rate, heard=carry(self.heard, move.nodes, -np.inf)
        )

    def screen(self, rows: Array, root: Array) -> tuple[Array, Array]:
        """Which of these measurements are spikes, and which show that the one before was."""
        previous, one_slot = self.previous[rows], np.zeros(len(rows), int)
        before = np.where(np.isnan(previous), np.nan, root)
        return spikes(root, previous, one_slot), spikes(previous, before, one_slot)

    def record(self, slot: int, topology: Topology, rows: Array, root: Array, per_day: int) -> None:
        self.slots += 1
        gain = 1 / min(self.slots, RATE_DAYS * per_day)
        self.rate *= 1 - gain
        self.rate[rows] += gain
        self.previous[rows] = root
        for heard, end in zip(self.heard, topology.ends, strict=True):
            heard[end[rows]] = slot

    def vouched_for(self, topology: Topology, since: float) -> Array:
        """The pairs whose origin and destination have both been measured since that slot."""
        origin, destination = self.heard >= since
        return np.asarray(origin[topology.origin] & destination[topology.destination])
