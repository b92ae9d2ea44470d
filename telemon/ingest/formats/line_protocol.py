"""InfluxDB line protocol: `measurement,tag=text field=value timestamp`."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from telemon.ingest.formats.syntax import Column, Syntax, UnreadableError, lines
from telemon.settings import Mapping, SettingsError, split_path

# Every repetition is atomic, so no line makes the matcher go back. `(?:...)*+` would be shorter,
# but early releases of Python 3.11 match it wrongly.
_KEY = r"(?>(?:[^\\ ,=\n]++|\\.)+)"
_TEXT = r"(?>(?:[^\\ ,\n]++|\\.)+)"
_VALUE = r'(?>"(?>(?:[^"\\\n]++|\\.)*)"|[^ ,"\n]++)'
_tags = re.compile(rf"({_KEY})=({_TEXT})").findall
_fields = re.compile(rf"({_KEY})=({_VALUE})").findall
_line = re.compile(
    rf"(?![#\ufeff])(?P<measurement>{_TEXT})(?P<tags>(?>(?:,{_KEY}={_TEXT})*)) ++"
    rf"(?P<fields>{_KEY}={_VALUE}(?>(?:,{_KEY}={_VALUE})*))(?: ++(?P<time>-?\d++))?\s*+"
).fullmatch
_ESCAPE = re.compile(r'\\([ ,="\\])')
_TRUTH = {"t": True, "true": True, "f": False, "false": False}


class _Point(NamedTuple):
    measurement: str
    time: str | None
    tags: dict[str, str]
    fields: dict[str, str]


class LineProtocol(Syntax):
    """The paths are `measurement`, `time`, `tags.KEY` and `fields.KEY`."""

    def __init__(self, mapping: Mapping) -> None:
        for path in mapping.paths():
            if not re.fullmatch(r"measurement|time|(tags|fields)\..+", path):
                raise SettingsError(
                    f"line protocol has no field {path}: "
                    "it has measurement, time, tags.KEY and fields.KEY"
                )

    def parse(self, piece: bytes) -> object:
        try:
            match = _line(piece.decode())
        except UnicodeDecodeError as error:
            raise UnreadableError(str(error)) from None
        if not match:
            raise UnreadableError("not line protocol: measurement,tag=text field=value timestamp")
        tags, fields = dict(_tags(match["tags"])), dict(_fields(match["fields"]))
        return _Point(match["measurement"], match["time"], tags, fields)

    def split(self, message: bytes) -> Iterator[bytes]:
        return (line for line in lines(message.removeprefix(codecs.BOM_UTF8)) if line[:1] != b"#")

    def column(self, records: list[Any], path: str) -> Column:
        part, *keys = split_path(path)
        key = re.sub("[ ,=]", r"\\\g<0>", ".".join(keys))
        if part == "time":
            return [point.time for point in records]
        if part == "measurement":
            texts = [point.measurement for point in records]
        else:
            texts = [getattr(point, part).get(key) for point in records]
        read = _field if part == "fields" else _unescaped
        meanings = {text: read(text) for text in set(texts) if text is not None}
        return list(map(meanings.get, texts))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text)


def _field(text: str) -> object:
    if text[0] == '"':
        return _unescaped(text[1:-1])
    try:
        return int(text[:-1]) if text[-1] in "iu" else float(text)
    except ValueError:
        return _TRUTH.get(text.lower(), text)
