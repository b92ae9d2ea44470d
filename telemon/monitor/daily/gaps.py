"""The gaps of a window, and held-out measurements in their likeness."""

import numpy as np

from telemon.arrays import Array, positions
from telemon.monitor.blend import gap_counts, gap_kind
from telemon.monitor.levels import Question
from telemon.monitor.topology import Topology
from telemon.monitor.withholding import OUTAGE_EVIDENCE, pretend, toss
from telemon.tensor.cells import Cells

SAMPLE = 8192
RANDOM_SHARE, OUTAGE_SHARE = 0.15, 0.25


class Gaps:
    """`columns` are the slots that the window really has, measured or not."""

    def __init__(
        self, cells: Cells, columns: Array, topology: Topology, rng: np.random.Generator
    ) -> None:
        self._cells, self._columns, self.topology, self.rng = cells, columns, topology, rng
        self._count = np.bincount(cells.row, minlength=cells.rows)
        row, column = rng.integers(cells.rows, size=SAMPLE), rng.choice(columns, SAMPLE)
        missing = self._find(row, column) < 0
        self._row, column = row[missing], column[missing]
        before, after = self._around(self._row, column)
        distance = np.minimum(column - before, after - column)
        self.kinds = gap_counts(gap_kind(distance, self._count[self._row] > 0))
        self._outage_share = self._in_outage(self._row, column).sum() / max(len(column), 1)
        reverse = topology.reverse[self._row]
        self._reverse_measured = self._find(reverse, column) >= 0

    def hold_out(self) -> Array:
        """A mask of the cells: some at random, and some under the real outages, moved in time."""
        cells, rng = self._cells, self.rng
        reverse = self._find(self.topology.reverse[cells.row], cells.column)
        share = RANDOM_SHARE * (1 - 0.8 * self._outage_share)
        held = toss(reverse, self._reverse_measured, share, rng)
        if self._outage_share > 0.02:
            first, span = self._columns[0], self._columns[-1] + 1 - self._columns[0]
            shift = rng.integers(span // 8, span * 7 // 8 + 1)
            copied = self._in_outage(cells.row, first + (cells.column - first + shift) % span)
            origins = rng.random(len(self.topology.nodes)) * copied.mean() < OUTAGE_SHARE
            held |= copied & origins[self.topology.origin[cells.row]]
        held[rng.integers(len(held))] = False  # something must be left to fit
        return held

    def question(self, rows: Array) -> Question:
        return pretend(rows, self._row, self._count, self.topology, self.rng)

    def _find(self, row: Array, column: Array) -> Array:
        return positions(self._cells.flat, row.astype(np.int64) * self._cells.columns + column)

    def _around(self, row: Array, column: Array) -> tuple[Array, Array]:
        """The columns of the row's measurements before a cell, and at or after it."""
        cells, start = self._cells, row.astype(np.int64) * self._cells.columns
        flat = np.concatenate([[-1], cells.flat, [cells.rows * cells.columns]])
        at = np.searchsorted(flat, start + column)
        before, after = flat[at - 1] - start, flat[at] - start
        far = 2 * cells.columns
        return np.where(before < 0, -far, before), np.where(after >= cells.columns, far, after)

    def _in_outage(self, row: Array, column: Array) -> Array:
        before, after = self._around(row, column)
        length = (
            np.minimum(after, self._columns[-1] + 1) - np.maximum(before, self._columns[0] - 1) - 1
        )
        rate = np.minimum(self._count / len(self._columns), 0.99)
        unlikely = length * -np.log1p(-rate)[row] > OUTAGE_EVIDENCE
        return np.asarray(unlikely & (after != column) & (length <= len(self._columns) / 4))
