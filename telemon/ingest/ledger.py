"""The cells of one metric, from a slot's first record until its day is settled."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from telemon.ingest.catalog import Catalog
from telemon.ingest.cells import Cells, Table
from telemon.ingest.records import Ints


@dataclass
class Ledger:
    """Cells by the start of their slot.

    Attributes:
        catalog: The names behind the cells' pair ids.
        open: Timely records of the slots that have not closed.
        kept: What a slot settles with: its records at closing, and the late ones.
        amended: The slots that have had late records.
        partial: The slots that silence closed, and that have heard nothing since.
    """

    catalog: Catalog = field(default_factory=Catalog)
    open: dict[int, Cells] = field(default_factory=lambda: defaultdict(Cells))
    kept: dict[int, Cells] = field(default_factory=lambda: defaultdict(Cells))
    amended: set[int] = field(default_factory=set)
    partial: set[int] = field(default_factory=set)

    def add(self, starts: Ints, table: Table, *, late: bool) -> None:
        """Add one row of `table` to each slot in `starts`."""
        order = np.argsort(starts, kind="stable")
        slots, firsts = np.unique(starts[order], return_index=True)
        for start, rows in zip(slots.tolist(), np.split(order, firsts)[1:], strict=True):
            (self.kept if late else self.open)[start].add(table[rows])
            if late:
                self.amended.add(start)
                self.partial.discard(start)

    def close(self, start: int, *, partial: bool) -> Cells:
        """Close a slot, and return its timely records."""
        if start not in self.open:
            return Cells()
        cells = self.open.pop(start)
        self.kept[start].add(cells.table())
        if partial:
            self.partial.add(start)
        return cells

    def discard_before(self, end: int) -> None:
        """Let go of the slots that have settled."""
        for start in [start for start in self.kept if start < end]:
            del self.kept[start]
            self.amended.discard(start)
            self.partial.discard(start)

    def forget_pairs_except(self, ids: Ints) -> None:
        """Free the ids that neither `ids` nor any cell refers to."""
        in_cells = [cells.table()["pair"] for cells in (*self.open.values(), *self.kept.values())]
        self.catalog.keep_only(np.concatenate([ids, *in_cells]))
