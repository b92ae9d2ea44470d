"""Numbers for the pairs of one metric."""

import itertools
from collections.abc import Iterable

import numpy as np

from telemon.ingest.cells import revisions
from telemon.ingest.records import Ints, Pair

NO_ID = -1


class Catalog:
    """Gives each pair a small number that stays the same until the pair is forgotten."""

    def __init__(self, pairs: Iterable[Pair | None] = ()) -> None:
        self.pairs = list(pairs)
        self._ids = {pair: index for index, pair in enumerate(self.pairs) if pair}
        self._free = [index for index, pair in enumerate(self.pairs) if not pair]
        self.revision = next(revisions)

    def __len__(self) -> int:
        return len(self._ids)

    def identify(self, pairs: list[Pair], room: int) -> Ints:
        """The pairs' ids. At most `room` new pairs get one, and the rest get `NO_ID`."""
        ids = np.fromiter(map(self._ids.get, pairs, itertools.repeat(NO_ID)), np.int64, len(pairs))
        capacity = len(self) + room
        for index in np.flatnonzero(ids == NO_ID).tolist():
            pair = pairs[index]
            if pair not in self._ids and len(self) < capacity:
                self._add(pair)
            ids[index] = self._ids.get(pair, NO_ID)
        return ids

    def name(self, ids: Ints) -> list[Pair]:
        return [pair for index in ids.tolist() if (pair := self.pairs[index])]

    def keep_only(self, ids: Ints) -> None:
        for pair in self.name(np.setdiff1d(np.arange(len(self.pairs)), ids)):
            index = self._ids.pop(pair)
            self.pairs[index] = None
            self._free.append(index)
            self.revision = next(revisions)

    def _add(self, pair: Pair) -> None:
        if self._free:
            index = self._free.pop()
            self.pairs[index] = pair
        else:
            index = len(self.pairs)
            self.pairs.append(pair)
        self._ids[pair] = index
        self.revision = next(revisions)
