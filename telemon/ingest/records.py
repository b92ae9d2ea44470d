"""What flows through ingest: raw messages, columns of measurements, and rejections."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Objects = NDArray[np.object_]
Pair = tuple[str, str]

MAX_MESSAGE_BYTES = 16 * 2**20


class Reason(StrEnum):
    """Why a record was not used."""

    MALFORMED = "malformed"
    OVERSIZED = "oversized"
    BAD_TIME = "bad_time"
    BAD_NAME = "bad_name"
    OUT_OF_RANGE = "out_of_range"
    FUTURE = "future"
    WRONG_CLOCK = "wrong_clock"
    TOO_LATE = "too_late"
    TOO_MANY_METRICS = "too_many_metrics"
    TOO_MANY_PAIRS = "too_many_pairs"


class Rejection(NamedTuple):
    """A record that was not used. `position` is its Kafka offset or its line number."""

    reason: Reason
    detail: str
    position: int
    raw: bytes


class Chunk(NamedTuple):
    """Consecutive messages of one partition or file, and the position of each."""

    payloads: Sequence[bytes]
    positions: Sequence[int]


@dataclass(frozen=True, slots=True)
class Batch:
    """Measurements as columns, in order of arrival. A NaN value is a probe that failed."""

    time: Floats
    value: Floats
    metric: Objects
    origin: Objects
    destination: Objects
    position: Ints
    raw: Objects

    @classmethod
    def of(cls, **columns: Sequence[Any]) -> Self:
        """Build a batch from one list for each column. With no lists, it is empty."""
        types = {"time": np.float64, "value": np.float64, "position": np.int64}
        return cls(*(np.array(columns.get(name, ()), types.get(name, object)) for name in COLUMNS))

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, selection: Mask | slice) -> "Batch":
        return Batch(*(getattr(self, name)[selection] for name in COLUMNS))

    def __add__(self, later: "Batch") -> "Batch":
        if not len(self):
            return later
        return Batch(*(np.append(getattr(self, name), getattr(later, name)) for name in COLUMNS))

    def without(self, bad: Mask, reason: Reason, detail: str, rejected: list[Rejection]) -> "Batch":
        """Move the `bad` records to `rejected`, and return the others."""
        if not bad.any():
            return self
        rejected += [
            Rejection(reason, detail, position, raw)
            for position, raw in zip(self.position[bad].tolist(), self.raw[bad], strict=True)
        ]
        return self[~bad]


COLUMNS = tuple(field.name for field in fields(Batch))
