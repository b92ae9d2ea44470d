"""What has been published, kept in Kafka so that it outlives any checkpoint.

The progress topic is a compacted table of numbers, with these keys for each identity:

    IDENTITY owner       a random number, chosen by the process that claimed the identity last
    IDENTITY sequence    the number of the next message
    IDENTITY LANE        the place of the furthest message in that lane

A lane is a run of messages whose places rise, such as one metric's slots by their start. Places
come from the data, so a message has the same one whichever process makes it, from whatever state.
"""

import time
from datetime import datetime
from typing import NamedTuple

import msgspec
from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from telemon.service.kafka.clients import Consumer
from telemon.service.kafka.patience import PATIENCE_MS, PATIENCE_SECONDS, bounded
from telemon.service.transport import Message

OWNER = "owner"
SEQUENCE = "sequence"


class Place(NamedTuple):
    """Where a message stands among those of its kind."""

    lane: str
    number: int


class _Envelope(msgspec.Struct):
    type: str
    metric: str = ""
    start: datetime | None = None
    source: str = ""
    position: int = 0
    reason: str = ""


def place_of(message: Message, topic_id: str, input_ids: dict[str, str]) -> Place:
    """A topic that is made anew has a new id, and so starts new lanes."""
    body = msgspec.json.decode(message.value, type=_Envelope)
    if body.start:
        return Place(f"{topic_id} {body.type} {body.metric}", int(body.start.timestamp()))
    input_id = input_ids.get(body.source.rpartition(":")[0], "")
    # A record that was held for witnesses is rejected after later ones, but for another reason.
    return Place(f"{topic_id} {body.reason} {body.source} {input_id}", body.position)


class Progress:
    """Follows one identity's rows of the table.

    Attributes:
        rows: The committed numbers that have been read so far.
    """

    def __init__(self, consumer: Consumer, topic: str, identity: str) -> None:
        self.rows: dict[str, int] = {}
        self._partition = TopicPartition(topic, 0)
        self._consumer = consumer
        self._prefix = f"{identity} ".encode()
        consumer.assign([self._partition])
        consumer.seek_to_beginning()

    def encode(self, row: str, number: int) -> dict[str, object]:
        """The arguments with which a producer writes a row."""
        return {"key": self._prefix + row.encode(), "value": b"%d" % number, "partition": 0}

    def read(self, timeout_ms: int = 0) -> int:
        """Take in what has arrived, and return how many records that was."""
        records = self._consumer.poll(timeout_ms).get(self._partition, [])
        for record in records:
            if record.value and (record.key or b"").startswith(self._prefix):
                self.rows[record.key.removeprefix(self._prefix).decode()] = int(record.value)
        return len(records)

    def read_committed(self) -> None:
        """Read up to the first transaction that is still open."""
        self._read_until(
            self._consumer.end_offsets([self._partition], PATIENCE_MS)[self._partition]
        )

    def read_everything(self, admin: KafkaAdminClient) -> None:
        """Wait out other identities' open transactions too, as they may hide committed rows."""
        ends = bounded(lambda: admin.list_partition_offsets({self._partition: OffsetSpec.LATEST}))
        self._read_until(ends[self._partition].offset)

    def _read_until(self, end: int) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (self._consumer.position(self._partition, PATIENCE_MS) or 0) < end:
            if self.read(20):
                deadline = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"cannot read {self._partition.topic} to its end")
