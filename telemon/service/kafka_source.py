"""Measurements from Kafka."""

import time
from collections.abc import Collection, Mapping, Sequence

import structlog
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import RetriableError

from telemon.ingest.formats import Decoder, decoder_for
from telemon.ingest.records import Chunk
from telemon.service.transport import Reading
from telemon.settings import InputSettings

log = structlog.get_logger()

_POLL_MS = 200
_PROBE_SECONDS = 1
_PROBE_TIMEOUT_MS = 2000


class KafkaSource:
    """Reads every partition of the input topics, starting from `offsets` or the earliest.

    An empty poll looks the same whether the topic is quiet or the broker is down. So once a
    second the broker is asked where each partition ends, and only its answer counts as caught up.
    """

    def __init__(
        self, consumer: KafkaConsumer, inputs: Sequence[InputSettings], offsets: Mapping[str, int]
    ) -> None:
        self.partitions: dict[str, Decoder] = {}
        self._consumer = consumer
        self._decoders = {entry.topic: decoder_for(entry) for entry in inputs}
        self._offsets = offsets
        self._names: dict[TopicPartition, str] = {}
        self._missing: list[str] = []
        self._previous: dict[TopicPartition, tuple[int, int]] = {}
        self._next_probe = 0.0
        self._reachable = True

    def now(self) -> float:
        return time.time()

    def read(self, paused: Collection[str]) -> Reading:
        reading = Reading()
        for partition, name in self._names.items():
            (self._consumer.pause if name in paused else self._consumer.resume)(partition)
        for partition, records in self._consumer.poll(_POLL_MS).items():
            reading.chunks[self._names[partition]] = Chunk(
                [record.value or b"" for record in records], [record.offset for record in records]
            )
        if time.monotonic() >= self._next_probe:
            self._probe(reading)
            self._next_probe = time.monotonic() + _PROBE_SECONDS
        reading.reachable = self._reachable and bool(self._names)
        return reading

    def _probe(self, reading: Reading) -> None:
        try:
            if self._names:
                self._compare_with_ends(reading)
            self._discover()
        except RetriableError as error:
            if self._reachable:
                log.warning("Kafka is not answering, so no slot closes", error=str(error))
            self._reachable = False
        else:
            if not self._reachable:
                log.info("Kafka is answering again")
            self._reachable = True

    def _compare_with_ends(self, reading: Reading) -> None:
        ends = self._consumer.end_offsets(list(self._names), _PROBE_TIMEOUT_MS)
        for partition, name in self._names.items():
            position = self._consumer.position(partition, _PROBE_TIMEOUT_MS)
            if position is None:
                continue
            end = ends[partition]
            last_position, last_end = self._previous.get(partition, (position, end))
            # A busy partition is never quite at its end, so keeping pace with it counts too.
            if position >= end or position >= last_end > last_position:
                reading.caught_up.add(name)
            self._previous[partition] = position, end
            reading.lag[name] = max(end - position, 0)

    def _discover(self) -> None:
        found = {topic: self._consumer.partitions_for_topic(topic) for topic in self._decoders}
        missing = [topic for topic, numbers in found.items() if not numbers]
        if missing and missing != self._missing:
            log.warning("waiting for input topics to be created", topics=missing)
        self._missing = missing

        new = [
            partition
            for topic, numbers in found.items()
            for number in sorted(numbers)
            if (partition := TopicPartition(topic, number)) not in self._names
        ]
        if not new:
            return
        self._consumer.assign([*self._names, *new])
        for partition in new:
            name = self._names[partition] = f"{partition.topic}:{partition.partition}"
            self.partitions[name] = self._decoders[partition.topic]
            if name in self._offsets:
                self._consumer.seek(partition, self._offsets[name])
        log.info("reading", partitions=list(self.partitions))
