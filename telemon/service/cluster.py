"""Reaching the Kafka cluster, and making sure of the output topics."""

import threading
from contextlib import ExitStack, closing
from typing import NamedTuple

import structlog
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import BrokerResponseError, KafkaError, RetriableError, TopicAlreadyExistsError

from telemon.service.health import Health
from telemon.service.transport import ServiceError
from telemon.settings import Settings

log = structlog.get_logger()

_MAX_RETRY_SECONDS = 30
_FOREVER_MS = 2**31 - 1


class Clients(NamedTuple):
    """A connection to the cluster. `topics` names the topic of each output stream."""

    consumer: KafkaConsumer
    producer: KafkaProducer
    topics: dict[str, str]


def connect(
    settings: Settings, health: Health, stop: threading.Event, cleanup: ExitStack
) -> Clients | None:
    """Wait for the cluster, unless `stop` is set first. `cleanup` will close the clients."""
    pause = 1
    while not stop.is_set():
        health.beat()
        try:
            with ExitStack() as attempt:
                topics = _create_output_topics(settings)
                consumer = _consumer(settings)
                attempt.callback(consumer.close, timeout_ms=500)
                producer = _producer(settings)
                attempt.callback(_abandon, producer)
                cleanup.push(attempt.pop_all())
                return Clients(consumer, producer, topics)
        except RetriableError as error:
            servers = settings.kafka.bootstrap_servers
            log.warning("waiting for Kafka", servers=servers, error=str(error))
        stop.wait(pause)
        pause = min(2 * pause, _MAX_RETRY_SECONDS)
    return None


def _common(settings: Settings) -> dict[str, object]:
    return {
        "bootstrap_servers": settings.kafka.bootstrap_servers,
        "client_id": settings.kafka.client_id,
        "bootstrap_timeout_ms": 5000,
        "reconnect_backoff_max_ms": 5000,
    }


def _consumer(settings: Settings) -> KafkaConsumer:
    # There is no group: the checkpoint holds the offsets, beside the state that they belong to.
    return KafkaConsumer(
        **_common(settings),
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        allow_auto_create_topics=False,
        fetch_max_wait_ms=100,
        max_poll_records=10_000,
        metadata_max_age_ms=30_000,
        metrics_enabled=False,
    )


def _producer(settings: Settings) -> KafkaProducer:
    # A message that timed out could be overtaken by a later one, so none ever does.
    return KafkaProducer(
        **_common(settings),
        enable_idempotence=True,
        delivery_timeout_ms=_FOREVER_MS,
        max_block_ms=1000,
        batch_size=256 * 1024,
        linger_ms=5,
        metrics_enabled=False,
    )


def _abandon(producer: KafkaProducer) -> None:
    # What is still unsent is in the checkpoint, and goes out after the next start.
    try:
        producer.close(timeout=0.5)
    except KafkaError as error:
        log.info("undelivered messages stay in the checkpoint", error=str(error))


def _create_output_topics(settings: Settings) -> dict[str, str]:
    topics: dict[str, str] = settings.output.model_dump()
    with closing(KafkaAdminClient(**_common(settings))) as admin:
        existing = set(admin.list_topics())
        for stream, topic in list(topics.items()):
            if topic in existing:
                continue
            try:
                admin.create_topics([topic])
                log.info("topic created", topic=topic)
            except TopicAlreadyExistsError:
                pass
            except BrokerResponseError as error:
                if isinstance(error, RetriableError):
                    raise
                problem = f"topic {topic} is missing and cannot be created: {error.message}"
                if stream != "dead_letters":
                    raise ServiceError(problem) from error
                log.warning("rejected records will only be counted and logged", because=problem)
                del topics[stream]
    return topics
