"""What every way of writing records has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

Column = list[Any]


class UnreadableError(ValueError):
    """Some bytes are no record. The message says why."""


class OversizedError(UnreadableError):
    """Some bytes are past a limit."""


class Syntax(ABC):
    """Splits messages into records, and reads fields from many records at once.

    Attributes:
        has_gaps: A record without a value is a gap in a table, and no fault.
    """

    has_gaps = False

    @abstractmethod
    def parse(self, piece: bytes) -> object:
        """The record in `piece`. Raises `UnreadableError` unless there is exactly one."""

    @abstractmethod
    def split(self, message: bytes) -> Iterable[bytes]:
        """The pieces of a message that is not one record."""

    @abstractmethod
    def column(self, records: list[Any], path: str) -> Column:
        """One field of each record, with None where it is missing."""

    def number(self, text: str) -> float:
        """A number that is written as text."""
        return float(text)


def lines(message: bytes) -> Iterator[bytes]:
    """The lines that are not blank."""
    return filter(None, map(bytes.strip, message.splitlines()))
