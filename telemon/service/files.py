"""The ends of `replay`: files in, JSON lines out."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import BinaryIO

from telemon.ingest.formats import Decoder
from telemon.ingest.records import MAX_MESSAGE_BYTES, Chunk
from telemon.service.transport import Message, Reading

_BLOCK_BYTES = 2**19
_GZIP_MAGIC = b"\x1f\x8b"
# Such a file is one message, where any other has a message on each line.
_OPENS_INDENTED_ARRAY = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*\n")


class FileSource:
    """Reads each file as a partition of its own, so that files merge in event time.

    Attributes:
        failures: Why some files could not be read to their end.
    """

    def __init__(self, files: Mapping[str, io.BufferedReader], decoder: Decoder) -> None:
        self.partitions = dict.fromkeys(files, decoder)
        self.failures: list[str] = []
        self._chunks = {name: _chunks(file) for name, file in files.items()}

    def now(self) -> float:
        return math.inf

    def read(self, paused: Collection[str]) -> Reading:
        reading = Reading()
        for name in [name for name in self._chunks if name not in paused]:
            try:
                reading.chunks[name] = next(self._chunks[name])
                continue
            except StopIteration:
                pass
            except (OSError, EOFError, zlib.error) as error:
                # What was read before the damage still counts.
                self.failures.append(f"cannot read {name} to its end: {error}")
            del self._chunks[name]
            reading.ended.add(name)
        return reading


def _chunks(file: io.BufferedReader) -> Iterator[Chunk]:
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
    if _OPENS_INDENTED_ARRAY.match(stream.peek(16)):
        yield Chunk([stream.read(MAX_MESSAGE_BYTES + 1)], [1])
        return
    number, unfinished = 1, b""
    while block := stream.read1(_BLOCK_BYTES):
        *lines, unfinished = (unfinished + block).split(b"\n")
        # Enough of an endless line is kept for the decoder to refuse it.
        unfinished = unfinished[: MAX_MESSAGE_BYTES + 1]
        yield Chunk(lines, range(number, number + len(lines)))
        number += len(lines)
    yield Chunk([unfinished], [number])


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
