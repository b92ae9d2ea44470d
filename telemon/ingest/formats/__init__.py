"""Messages to records. A syntax finds a message's fields, and a mapping says what they mean."""

from collections.abc import Callable

from telemon.ingest.formats.decoder import MappedDecoder
from telemon.ingest.formats.flow_protobuf import FlowProtobuf
from telemon.ingest.formats.json_text import JsonText
from telemon.ingest.formats.line_protocol import LineProtocol
from telemon.ingest.formats.syntax import Syntax
from telemon.ingest.records import Batch, Chunk, Rejection
from telemon.settings import Format, InputSettings, Mapping, SettingsError

# A decoder never raises: what it cannot use, it appends to the list.
Decoder = Callable[[Chunk, list[Rejection]], Batch]

_NOT_JSON: dict[Format, Callable[[Mapping], Syntax]] = {
    "influx": LineProtocol,
    "goflow2-protobuf": FlowProtobuf,
}


def decoder_for(settings: InputSettings) -> Decoder:
    """The decoder for the messages of one input."""
    if settings.format == "csv":
        raise SettingsError("the format csv is for files: a message has no header row")
    return MappedDecoder(_NOT_JSON.get(settings.format, JsonText)(settings.mapping), settings)
