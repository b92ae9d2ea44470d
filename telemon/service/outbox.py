"""Messages that have been made and not yet delivered."""

from collections.abc import Iterable

from telemon.service.transport import Message


class Outbox:
    """A queue that numbers every message ever made. `sequence` is the number of its first."""

    def __init__(self, sequence: int = 0) -> None:
        self.sequence = sequence
        self.messages: list[Message] = []
        self.size = 0

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.messages.append(message)
            self.size += len(message.value)

    def mark_delivered(self) -> None:
        self.sequence += len(self.messages)
        self.messages, self.size = [], 0
