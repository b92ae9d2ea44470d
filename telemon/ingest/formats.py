"""The input formats, by name."""

from collections.abc import Callable

from telemon.ingest.native import NativeDecoder
from telemon.ingest.records import Batch, Chunk, Rejection
from telemon.settings import Format, InputSettings

# A decoder never raises: what it cannot read, it appends to the list.
Decoder = Callable[[Chunk, list[Rejection]], Batch]

_FORMATS: dict[Format, Callable[[InputSettings], Decoder]] = {
    "json": lambda settings: NativeDecoder(settings.timezone),
}


def decoder_for(settings: InputSettings) -> Decoder:
    """The decoder for one input."""
    return _FORMATS[settings.format](settings)
