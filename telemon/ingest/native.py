"""The native format: JSON records with a time, an origin, a destination and a value."""

import codecs
import functools
from collections.abc import Iterator
from datetime import tzinfo
from typing import Annotated

import msgspec

from telemon.ingest.records import MAX_MESSAGE_BYTES, Batch, Chunk, Reason, Rejection
from telemon.ingest.timestamps import parse_time

# In one message. Each costs a dead letter, which can be a hundred times its size.
MAX_MALFORMED = 1000


class _Record(msgspec.Struct, gc=False):
    time: float | str
    origin: str
    destination: str
    # The bounds keep out "NaN" and "inf", since a number may come in quotes.
    value: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
    metric: str = "value"


_decode_record = msgspec.json.Decoder(_Record, strict=False).decode
_decode_any = msgspec.json.Decoder(msgspec.Raw).decode
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class NativeDecoder:
    """Reads messages that hold one record, an array of records, or several lines."""

    def __init__(self, zone: tzinfo | None = None) -> None:
        # Neighbouring records mostly share their time, so few are parsed.
        self._parse_time = functools.lru_cache(256)(functools.partial(parse_time, zone=zone))

    def __call__(self, chunk: Chunk, rejected: list[Rejection]) -> Batch:
        records, times, positions, raws = [], [], [], []
        for record, position, raw in _records(chunk, rejected):
            time = record.time
            try:
                times.append(self._parse_time(time) if isinstance(time, str) else time)
            except ValueError as error:
                rejected.append(Rejection(Reason.BAD_TIME, str(error), position, raw))
                continue
            records.append(record)
            positions.append(position)
            raws.append(raw)
        return Batch.of(
            time=times,
            value=[record.value for record in records],
            metric=[record.metric for record in records],
            origin=[record.origin for record in records],
            destination=[record.destination for record in records],
            position=positions,
            raw=raws,
        )


def _records(chunk: Chunk, rejected: list[Rejection]) -> Iterator[tuple[_Record, int, bytes]]:
    for payload, position in zip(chunk.payloads, chunk.positions, strict=True):
        if len(payload) > MAX_MESSAGE_BYTES:
            detail = f"message is over {MAX_MESSAGE_BYTES // 2**20} MiB"
            rejected.append(Rejection(Reason.OVERSIZED, detail, position, payload))
            continue
        try:
            yield _decode_record(payload), position, payload
        except _UNREADABLE:
            yield from _records_among_pieces(payload, position, rejected)


def _records_among_pieces(
    payload: bytes, position: int, rejected: list[Rejection]
) -> Iterator[tuple[_Record, int, bytes]]:
    # Each piece is decoded alone, so that a bad record costs none of its neighbours.
    malformed = 0
    for piece in _pieces(payload):
        try:
            yield _decode_record(piece), position, piece
        except _UNREADABLE as error:
            malformed += 1
            if malformed > MAX_MALFORMED:
                detail = f"the rest of the message was left after {MAX_MALFORMED} malformed records"
                rejected.append(Rejection(Reason.MALFORMED, detail, position, payload))
                return
            rejected.append(Rejection(Reason.MALFORMED, str(error), position, piece))


def _pieces(payload: bytes) -> Iterator[bytes]:
    payload = payload.removeprefix(codecs.BOM_UTF8)
    try:
        documents = [bytes(_decode_any(payload))]
    except _UNREADABLE:
        documents = [line for line in map(bytes.strip, payload.splitlines()) if line]
    for document in documents:
        try:
            yield from map(bytes, _decode_array(document)) if document[:1] == b"[" else [document]
        except _UNREADABLE:
            yield document
