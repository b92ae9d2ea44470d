"""Numbers for pairs of names."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import repeat
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from telemon.ingest.cells import revisions
from telemon.ingest.records import Ints, Pair

NO_PAIR_ROOM = -1
NO_NODE_ROOM = -2
_UNKNOWN = -1
_NODE_BITS = 32

Key = TypeVar("Key", bound=Hashable)


class Room(NamedTuple):
    """How many more there may be."""

    pairs: int
    nodes: int


class _Numbering(Generic[Key]):
    """Small numbers, which are given out again once they are free."""

    def __init__(self, keys: Iterable[Key | None]) -> None:
        self.keys = list(keys)
        self.ids = {key: index for index, key in enumerate(self.keys) if key is not None}
        self._free = [index for index, key in enumerate(self.keys) if key is None]

    def find(self, keys: Sequence[Key]) -> Ints:
        return np.fromiter(map(self.ids.get, keys, repeat(_UNKNOWN)), np.int64, len(keys))

    def add(self, key: Key) -> int:
        if key not in self.ids:
            if not self._free:
                self._free.append(len(self.keys))
                self.keys.append(None)
            self.ids[key] = self._free.pop()
            self.keys[self.ids[key]] = key
        return self.ids[key]

    def keep_only(self, ids: Ints) -> None:
        for index in np.setdiff1d(np.arange(len(self.keys)), ids).tolist():
            if (key := self.keys[index]) is not None:
                del self.ids[key]
                self.keys[index] = None
        self._free = [index for index, key in enumerate(self.keys) if key is None]


class Catalog:
    """Gives each pair a small number that stays the same until the pair is forgotten."""

    def __init__(self, names: Iterable[str | None] = (), ends: Ints | None = None) -> None:
        """Start empty, or from the `names` and `ends()` of another catalog."""
        self._nodes = _Numbering(names)
        keys = [] if ends is None else _keys(*ends.astype(np.int64).T).tolist()
        self._pairs: _Numbering[int] = _Numbering(key if key >= 0 else None for key in keys)
        self.revision = next(revisions)

    def __len__(self) -> int:
        return len(self._pairs.ids)

    @property
    def names(self) -> list[str | None]:
        """The name behind each node's number."""
        return self._nodes.keys

    @property
    def node_count(self) -> int:
        return len(self._nodes.ids)

    @property
    def id_count(self) -> int:
        """Every id is less than this."""
        return len(self._pairs.keys)

    def ends(self) -> Ints:
        """The numbers of the two nodes behind each id, or -1 if the id is free."""
        keys = np.array([-1 if key is None else key for key in self._pairs.keys], np.int64)
        return np.where(keys[:, None] < 0, -1, np.column_stack(np.divmod(keys, 2**_NODE_BITS)))

    def identify(self, origins: Sequence[str], destinations: Sequence[str], room: Room) -> Ints:
        """The pairs' ids. A new pair for which there is no room gets a negative one."""
        keys = _keys(self._nodes.find(origins), self._nodes.find(destinations))
        ids = self._pairs.find(keys.tolist())
        limit = Room(len(self) + room.pairs, self.node_count + room.nodes)
        for index in np.flatnonzero(ids == _UNKNOWN).tolist():
            ids[index] = self._admit(origins[index], destinations[index], limit)
        return ids

    def name(self, ids: Ints) -> list[Pair]:
        keys = (self._pairs.keys[index] for index in ids.tolist())
        ends = (divmod(key, 2**_NODE_BITS) for key in keys if key is not None)
        return [(self.names[origin] or "", self.names[end] or "") for origin, end in ends]

    def keep_only(self, ids: Ints) -> None:
        before = len(self)
        self._pairs.keep_only(ids)
        if len(self) < before:
            self._nodes.keep_only(self.ends().ravel())
            self.revision = next(revisions)

    def _admit(self, origin: str, destination: str, limit: Room) -> int:
        nodes, pairs = self._nodes, self._pairs
        new_nodes = (origin not in nodes.ids) + (
            destination not in nodes.ids and destination != origin
        )
        if new_nodes and len(nodes.ids) + new_nodes > limit.nodes:
            return NO_NODE_ROOM
        is_full = len(pairs.ids) >= limit.pairs
        if new_nodes and is_full:
            return NO_PAIR_ROOM
        key = nodes.add(origin) << _NODE_BITS | nodes.add(destination)
        if key not in pairs.ids:
            if is_full:
                return NO_PAIR_ROOM
            self.revision = next(revisions)
        return pairs.add(key)


def _keys(origins: Ints, destinations: Ints) -> Ints:
    """One number for each pair of nodes. It is negative if either node's is."""
    return origins << _NODE_BITS | destinations
