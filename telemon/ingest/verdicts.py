"""What ingest makes of each record, in a form for people to read."""

import math
from typing import NamedTuple

from telemon.ingest.checks import Checks
from telemon.ingest.formats import Decoder
from telemon.ingest.records import Batch, Chunk, Rejection


class Value(NamedTuple):
    """A record's value for one metric. It is None if the path was unreachable."""

    metric: str
    value: float | None
    weight: float


class Reading(NamedTuple):
    """A record that can be used."""

    position: int
    time: float
    origin: str
    destination: str
    values: list[Value]


def verdicts(
    chunk: Chunk, decode: Decoder, checks: Checks, now: float
) -> list[Reading | Rejection]:
    """Judge each record alone: whether it is late depends on the stream, and is not judged."""
    unused: list[Rejection] = []
    batch = checks.valid(decode(chunk, unused), now, unused)
    batch = batch[checks.paired(batch, unused)]
    found: list[Reading | Rejection] = [_reading(batch, row) for row in range(len(batch))]
    return sorted([*found, *unused], key=lambda verdict: verdict.position)


def _reading(batch: Batch, row: int) -> Reading:
    cells = (column[row].tolist() for column in (batch.metric, batch.value, batch.weight))
    values = [
        Value(metric, None if math.isnan(value) else value, weight)
        for metric, value, weight in zip(*cells, strict=True)
        if metric is not None
    ]
    position, time = int(batch.position[row]), float(batch.time[row])
    return Reading(position, time, batch.origin[row], batch.destination[row], values)
