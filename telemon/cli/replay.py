"""`telemon replay`."""

import io
import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import structlog
from rich.console import Console, RenderableType
from rich.progress import DownloadColumn, Progress

from telemon.cli.failures import logs_failure
from telemon.ingest.formats import decoder_for
from telemon.ingest.records import Reason
from telemon.service.files import FileSource, LineSink
from telemon.service.logs import configure_logging
from telemon.service.loop import Loop
from telemon.service.pipeline import Pipeline
from telemon.service.telemetry import Telemetry
from telemon.service.transport import ServiceError
from telemon.settings import Settings, SettingsError, load_settings

log = structlog.get_logger()


@logs_failure
def execute(arguments: Namespace) -> int:
    """Run the pipeline over files. Fails if one is cut short, or if no record could be used."""
    settings = _settings(arguments)
    configure_logging(settings.log_level)
    telemetry = Telemetry()
    with ExitStack() as stack:
        files = _open(arguments.files, stack)
        source = FileSource(files, decoder_for(settings.input[0]))
        # Output on the same terminal shows progress by itself, and would tear the bar.
        if sys.stderr.isatty() and not sys.stdout.isatty():
            stack.enter_context(_Bar(files))
        pipeline = Pipeline(settings, telemetry)
        Loop(pipeline, source, LineSink(sys.stdout.buffer)).run(threading.Event())

    rejected = dict(telemetry.totals)
    timely, late = rejected.pop("timely", 0), rejected.pop("late", 0)
    log.info("replay finished", timely=timely, late=late, rejected=rejected)
    if late + rejected.get(Reason.TOO_LATE, 0) > timely:
        log.warning("most records came after their slot had closed: sort each file by time")
    if source.failures:
        raise ServiceError("; ".join(source.failures))
    if not timely:
        raise ServiceError("no record could be used")
    return 0


def _settings(arguments: Namespace) -> Settings:
    def given(*options: str) -> dict[str, Any]:
        return {key: value for key in options if (value := getattr(arguments, key)) is not None}

    first_input = load_settings(arguments.config).input[0].model_dump()
    inputs = [first_input | given("format", "timezone")]
    return load_settings(arguments.config, input=inputs, **given("slot_seconds"))


def _open(names: list[str], stack: ExitStack) -> dict[str, io.BufferedReader]:
    files: dict[str, io.BufferedReader] = {}
    for name in names:
        if name in files:
            raise SettingsError(f"{name} is named twice")
        try:
            raw = io.FileIO(sys.stdin.fileno() if name == "-" else Path(name))
        except OSError as error:
            raise SettingsError(f"cannot read {name}: {error.strerror}") from error
        files[name] = stack.enter_context(io.BufferedReader(raw))
    return files


class _Bar(Progress):
    """Shows how much of the files has been read. A pipe has no size, so then it only pulses."""

    def __init__(self, files: dict[str, io.BufferedReader]) -> None:
        sized = all(file.seekable() for file in files.values())
        self._descriptors = [file.fileno() for file in files.values() if sized]
        super().__init__(
            *Progress.get_default_columns(),
            DownloadColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        total = sum(os.fstat(descriptor).st_size for descriptor in self._descriptors)
        self.add_task("Replaying", total=total or None)

    def get_renderables(self) -> Iterable[RenderableType]:
        position = sum(os.lseek(descriptor, 0, os.SEEK_CUR) for descriptor in self._descriptors)
        for task in self.task_ids:
            self.update(task, completed=position)
        return super().get_renderables()
