"""How much of each partition is left to read."""

import math
import time
from typing import NamedTuple

import structlog

from telemon.service.transport import Reading

log = structlog.get_logger()

_LONG_SECONDS = 10


class Extent(NamedTuple):
    """A partition's next offset to read, the end of what may be read, and its very end.

    The last two differ while a producer has a transaction open.
    """

    position: int
    readable: int
    end: int


class Backlog:
    """Compares each partition's extent with the one before."""

    def __init__(self) -> None:
        self._previous: dict[str, Extent] = {}
        self._blocked_since: dict[str, float] = {}

    def note(self, name: str, extent: Extent, reading: Reading) -> None:
        position, readable, end = extent
        before = self._previous.get(name, extent)
        self._previous[name] = extent
        reading.lag[name] = max(end - position, 0)
        # A busy partition is never quite at its end, so keeping pace with it counts too.
        if position >= end or position >= before.end > before.position:
            reading.caught_up.add(name)

        now = time.monotonic()
        if not before.position == position == readable < end:
            self._blocked_since.pop(name, None)
        elif now - self._blocked_since.setdefault(name, now) > _LONG_SECONDS:
            log.warning("a producer's open transaction holds slots open", partition=name)
            self._blocked_since[name] = math.inf  # Once is enough.
