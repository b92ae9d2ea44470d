"""The output topics."""

import structlog
from kafka import KafkaAdminClient, errors

from telemon.service.kafka.patience import bounded, refusal
from telemon.service.transport import ServiceError
from telemon.settings.transport import OutputSettings

log = structlog.get_logger()

# Only closed segments are compacted, and every start reads the whole topic.
_PROGRESS = {
    "num_partitions": 1,
    "configs": {"cleanup.policy": "compact", "segment.ms": str(3600 * 1000)},
}


def topic_ids(admin: KafkaAdminClient, output: OutputSettings) -> dict[str, str]:
    """The id of each output topic that exists. Before Kafka 2.8, its name has to do."""
    names = sorted(set(output.model_dump().values()))
    return {
        topic["name"]: str(topic.get("topic_id") or topic["name"])
        for topic in bounded(lambda: admin.describe_topics(names))
        if topic["partitions"]
    }


def create_topics(admin: KafkaAdminClient, output: OutputSettings) -> dict[str, str]:
    """Create the missing topics, and return `topic_ids`. Only the dead letters' may be absent."""
    essential = set(output.model_dump(exclude={"dead_letters"}).values())
    for topic in sorted({*essential, output.dead_letters} - topic_ids(admin, output).keys()):
        if problem := _create(admin, topic, _PROGRESS if topic == output.progress else {}):
            if topic in essential:
                raise ServiceError(problem)
            log.warning("rejected records will only be counted and logged", because=problem)
    found = topic_ids(admin, output)
    if missing := essential - found.keys():
        raise errors.UnknownTopicOrPartitionError(", ".join(sorted(missing)))
    return found


def _create(admin: KafkaAdminClient, topic: str, layout: dict[str, object]) -> str | None:
    try:
        bounded(lambda: admin.create_topics({topic: layout}, wait_for_metadata=True))
        log.info("topic created", topic=topic)
    except errors.TopicAlreadyExistsError:
        [described] = bounded(lambda: admin.describe_topics([topic]))
        if described["error_code"] == errors.TopicAuthorizationFailedError.errno:
            return f"topic {topic} is closed to this user: TOPIC_AUTHORIZATION_FAILED"
    except errors.BrokerResponseError as error:
        if not refusal(error):
            raise
        return f"topic {topic} is missing or hidden, and cannot be created: {error.message}"
    return None
