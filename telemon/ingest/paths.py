"""The latest word on each pair: when it was last heard of, and whether it was dead then."""

import numpy as np

from telemon.ingest.cells import Cells, Table, revisions
from telemon.ingest.records import Ints

# Checkpoints store this layout. `value` is what the failed probe gave: a loss of 1, or NaN.
PATH = np.dtype([("time", "<f8"), ("dead", "?"), ("value", "<f8")])
_UNHEARD = np.array((-np.inf, False, np.nan), PATH)


class Paths:
    """One entry for each pair id. Cells may be learned in any order, and more than once."""

    def __init__(self, table: Table | None = None) -> None:
        self.table: Table = np.empty(0, PATH) if table is None else table.copy()
        self.revision = next(revisions)

    def of(self, ids: Ints) -> Table:
        missing = ids.max(initial=-1) + 1 - len(self.table)
        if missing > 0:
            self.table = np.append(self.table, np.full(missing, _UNHEARD))
        return self.table[ids]

    def learn(self, cells: Cells) -> None:
        table = cells.table()
        news = np.empty(len(table), PATH)
        news["time"] = np.maximum(table["last_time"], table["failed_time"])
        news["dead"] = table["failed_time"] >= table["last_time"]
        news["value"] = np.where(table["failed_time"] == table["last_time"], table["last"], np.nan)
        newer = news["time"] >= self.of(table["pair"])["time"]
        if newer.any():
            self.table[table["pair"][newer]] = news[newer]
            self.revision = next(revisions)

    def keep_only(self, ids: Ints) -> None:
        """Forget the other ids, which other pairs may be given next."""
        kept = self.of(ids)
        self.table[:] = _UNHEARD
        self.table[ids] = kept
        self.revision = next(revisions)
