"""What the daemon tells Prometheus, and the log, about failures that it rides out."""

from enum import Enum

import structlog
from prometheus_client import CollectorRegistry, Counter

log = structlog.get_logger()


class Incident(Enum):
    """The name is the counter's label, and the value is the log's event."""

    INPUT_EXPIRED = "Kafka deleted input before it was read"
    INPUT_RECREATED = "an input topic was recreated, and is read from its start"
    INPUT_TRUNCATED = "Kafka lost input that had been read"
    OUTPUT_INTERRUPTED = "the output had to connect again"
    OUTPUT_TOPIC_CHANGED = "an output topic was deleted or created"
    DEAD_LETTERS_SUSPENDED = "dead letters cannot be written, and are dropped for a while"
    CHECKPOINT_DAMAGED = "the last checkpoint is damaged, so the one before it is used"
    CHECKPOINT_FAILED = "cannot write a checkpoint, so all work waits"


class Incidents:
    """Counters that exist from the start, so that `increase` sees their first step."""

    def __init__(self, registry: CollectorRegistry | None = None) -> None:
        self._incidents = Counter(
            "telemon_incidents", "Failures that were ridden out.", ["kind"], registry=registry
        )
        self._output = Counter(
            "telemon_output_messages", "Messages made for Kafka.", ["outcome"], registry=registry
        )
        for incident in Incident:
            self._incidents.labels(incident.name.lower())
        for outcome in ("published", "already_published", "dropped"):
            self._output.labels(outcome)

    def count(self, incident: Incident) -> None:
        self._incidents.labels(incident.name.lower()).inc()

    def report(self, incident: Incident, **details: object) -> None:
        self.count(incident)
        log.error(incident.value, kind=incident.name.lower(), **details)

    def output(self, outcome: str, messages: int) -> None:
        self._output.labels(outcome).inc(messages)
