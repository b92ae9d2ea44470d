"""Messages to Kafka."""

import time
from collections import deque
from collections.abc import Mapping, Sequence

import structlog
from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.producer.future import FutureRecordMetadata

from telemon.service.transport import Message, ServiceError

log = structlog.get_logger()

SEQUENCE_HEADER = "telemon-sequence"
_WAIT_SECONDS = 2


class KafkaSink:
    """Sends each stream to its topic in `topics`, and drops a stream that has none."""

    def __init__(self, producer: KafkaProducer, topics: Mapping[str, str]) -> None:
        self._producer = producer
        self._topics = topics
        self._next_sequence = 0
        self._in_flight: deque[tuple[Message, FutureRecordMetadata]] = deque()
        self._stalled = False

    def deliver(self, messages: Sequence[Message], sequence: int) -> bool:
        try:
            self._send(messages, sequence)
            self._await_acknowledgements()
        except KafkaTimeoutError as error:
            if not self._stalled:
                log.warning("output is waiting for Kafka", messages=len(messages), error=str(error))
            self._stalled = True
            return False
        if self._stalled:
            log.info("output is flowing again")
        self._stalled = False
        return True

    def _send(self, messages: Sequence[Message], sequence: int) -> None:
        for number, message in enumerate(messages, start=sequence):
            if number >= self._next_sequence and message.stream in self._topics:
                future = self._producer.send(
                    self._topics[message.stream],
                    key=message.key.encode(),
                    value=message.value,
                    headers=[(SEQUENCE_HEADER, b"%d" % number)],
                )
                self._in_flight.append((message, future))
                self._next_sequence = number + 1

    def _await_acknowledgements(self) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while self._in_flight:
            message, future = self._in_flight[0]
            try:
                future.get(max(deadline - time.monotonic(), 0))
            except KafkaError as error:
                if isinstance(error, KafkaTimeoutError) and not future.failed():
                    raise
                problem = f"Kafka refused a message for {self._topics[message.stream]}: {error}"
                # A bad record must not be able to stop the daemon, not even this way.
                if message.stream != "dead_letters":
                    raise ServiceError(problem) from error
                log.warning("dead letter lost", because=problem)
            self._in_flight.popleft()
