"""The latest messages of the input topics. Nothing is committed, created or stored."""

import time
from collections.abc import Sequence

from kafka import TopicPartition
from kafka.errors import KafkaError

from telemon.ingest.records import Chunk
from telemon.service.kafka.clients import Clients
from telemon.service.kafka.patience import PATIENCE_MS, PATIENCE_SECONDS
from telemon.service.kafka.subscription import Subscription
from telemon.service.transport import ServiceError
from telemon.settings import Settings

_POLL_MS = 200


def latest_messages(settings: Settings, topic: str, count: int) -> dict[str, Chunk]:
    """The `count` newest messages of a topic, by partition."""
    try:
        clients = Clients(settings.kafka)
        try:
            subscription = Subscription(clients, [topic])
            if not subscription.names:
                raise ServiceError(f"topic {topic} does not exist")
            return _newest(subscription, count)
        finally:
            clients.discard()
    except KafkaError as error:
        servers = ", ".join(settings.kafka.bootstrap_servers)
        raise ServiceError(f"cannot read {topic} from {servers}: {error}") from error


def _newest(subscription: Subscription, count: int) -> dict[str, Chunk]:
    consumer, partitions = subscription.consumer, list(subscription.names)
    firsts = consumer.beginning_offsets(partitions, PATIENCE_MS)
    ends = consumer.end_offsets(partitions, PATIENCE_MS)
    consumer.assign(partitions)
    for partition in partitions:
        # The end of each transaction takes up an offset too.
        consumer.seek(partition, max(firsts[partition], ends[partition] - 2 * count))

    def unread(some: Sequence[TopicPartition]) -> list[TopicPartition]:
        return [each for each in some if (consumer.position(each, PATIENCE_MS) or 0) < ends[each]]

    found, deadline = [], time.monotonic() + PATIENCE_SECONDS
    while (partitions := unread(partitions)) and time.monotonic() < deadline:
        for partition, records in consumer.poll(_POLL_MS).items():
            name = subscription.names[partition]
            found += [(each.timestamp, name, each.offset, each.value or b"") for each in records]
    newest = sorted(found, reverse=True)[:count]
    chunks = {}
    for name in sorted({name for _, name, _, _ in newest}):
        own = sorted((at, value, stamp / 1000) for stamp, its, at, value in newest if its == name)
        offsets, payloads, timestamps = zip(*own, strict=True)
        chunks[name] = Chunk(payloads, offsets, timestamps)
    return chunks
