"""`telemon inspect`."""

import json
import math
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from telemon.cli.failures import logs_failure
from telemon.cli.inputs import open_files, settings_for
from telemon.ingest.checks import Checks
from telemon.ingest.formats import Decoder, decoder_for
from telemon.ingest.records import Chunk, Rejection, Skip
from telemon.ingest.verdicts import Reading, verdicts
from telemon.service.logs import configure_logging
from telemon.service.messages import rfc3339
from telemon.service.sampling import latest_messages
from telemon.service.transport import ServiceError
from telemon.settings import Settings, SettingsError, load_settings

_SHOWN_BYTES = 300

Sample = Iterator[tuple[str, Chunk, Decoder, Settings]]


@logs_failure
def execute(arguments: Namespace) -> int:
    """Print what becomes of each record of a sample. Fails if none can be used."""
    if arguments.files and arguments.topic:
        raise SettingsError("give either files or --topic")
    configure_logging(load_settings(arguments.config).log_level)
    sample = _from_files(arguments) if arguments.files else _from_topics(arguments)
    now = math.inf if arguments.files else time.time()
    outcomes = Counter(dict.fromkeys(("used", "skipped", "rejected"), 0))
    for source, chunk, decode, settings in sample:
        for verdict in verdicts(chunk, decode, Checks(settings), now):
            report = {"source": source, "position": verdict.position, **_report(verdict, settings)}
            outcomes[report["outcome"]] += 1
            _print(json.dumps(report) if arguments.json else _as_text(report))
    if not arguments.json:
        _print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    if not outcomes["used"]:
        raise ServiceError("no record could be used" if outcomes.total() else "there is no record")
    return 0


def _from_files(arguments: Namespace) -> Sample:
    settings = settings_for(arguments)
    with ExitStack() as cleanup:
        for file in open_files(arguments.files, settings, cleanup):
            left, chunks = arguments.limit, file.chunks()
            while left > 0 and (chunk := next(chunks, None)):
                first = Chunk(chunk.payloads[:left], chunk.positions[:left])
                yield file.name, first, file.decode, settings
                left -= len(first.payloads)
            if file.failure:
                raise ServiceError(file.failure)


def _from_topics(arguments: Namespace) -> Sample:
    inputs = load_settings(arguments.config).input
    for topic in [arguments.topic] if arguments.topic else [each.topic for each in inputs]:
        settings = settings_for(Namespace(**vars(arguments) | {"topic": topic}))
        decode = decoder_for(settings.input[0])
        for partition, chunk in latest_messages(settings, topic, arguments.limit).items():
            yield partition, chunk, decode, settings


def _report(verdict: Reading | Rejection, settings: Settings) -> dict[str, Any]:
    if isinstance(verdict, Rejection):
        return {
            "outcome": "skipped" if isinstance(verdict.reason, Skip) else "rejected",
            "reason": verdict.reason.value,
            "detail": verdict.detail,
            "record": verdict.raw[:_SHOWN_BYTES].decode(errors="backslashreplace"),
        }
    return {
        "outcome": "used",
        "time": rfc3339(verdict.time),
        "start": rfc3339(verdict.time // settings.slot_seconds * settings.slot_seconds),
        "origin": verdict.origin,
        "destination": verdict.destination,
        "values": [
            value._asdict() | {"unit": settings.metric(value.metric).unit}
            for value in verdict.values
        ],
    }


def _as_text(report: dict[str, Any]) -> str:
    place = f"{report['source']}:{report['position']}"
    if report["outcome"] != "used":
        text = f"{place}  {report['outcome']} ({report['reason']}): {report['detail']}"
        shown = f"\n    {_printable(report['record'])}" if report["outcome"] == "rejected" else ""
        return _printable(text) + shown
    values = ", ".join(
        f"{each['metric']} unreachable"
        if each["value"] is None
        else f"{each['metric']} {each['value']:.12g} {each['unit']}".rstrip()
        for each in report["values"]
    )
    pair = f"{report['origin']} -> {report['destination']}"
    return _printable(f"{place}  {report['time']}  {pair}  {values}")


def _printable(text: str) -> str:
    """A control character in a record must not drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _print(line: str) -> None:
    sys.stdout.buffer.write(f"{line}\n".encode(sys.stdout.encoding, "backslashreplace"))
