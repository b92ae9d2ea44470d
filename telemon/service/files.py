"""The ends of `replay`: files in, JSON lines out."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import BinaryIO

import structlog

from telemon.ingest.records import Chunk
from telemon.service.recording import Recording
from telemon.service.transport import Message, Reading
from telemon.settings import Settings

log = structlog.get_logger()


class FileSource:
    """Reads each file as a partition of its own, so that files merge in event time.

    Unless `sort` decides, a file is sorted by time if it is not in order of arrival.

    Attributes:
        messages_read: How many messages it has given so far.
    """

    def __init__(
        self, files: Sequence[Recording], settings: Settings, *, sort: bool | None = None
    ) -> None:
        self.partitions = {file.name: file.decode for file in files}
        self.messages_read = 0
        self._sort = sort
        self._settings = settings
        self._chunks = {file.name: self._in_time(file) for file in files}

    def now(self) -> float:
        return math.inf

    def read(self, paused: Collection[str]) -> Reading:
        reading = Reading()
        for name in [name for name in self._chunks if name not in paused]:
            if chunk := next(self._chunks[name], None):
                reading.chunks[name] = chunk
                self.messages_read += len(chunk.payloads)
            else:
                del self._chunks[name]
                reading.ended.add(name)
        return reading

    def _in_time(self, file: Recording) -> Iterator[Chunk]:
        if self._sort or (self._sort is None and not file.is_in_order(self._settings)):
            log.info("sorting by time", file=file.name)
            yield from file.sorted_chunks()
        else:
            yield from file.chunks()


class LineSink:
    """Writes each message as a line. Rejected records appear in the log instead."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def deliver(self, messages: Sequence[Message], sequence: int) -> bool:  # noqa: ARG002
        self._stream.writelines(
            message.value + b"\n" for message in messages if message.stream != "dead_letters"
        )
        self._stream.flush()
        return True
