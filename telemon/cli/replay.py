"""`telemon replay`."""

import sys
import threading
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack

import structlog
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from telemon.cli.failures import logs_failure
from telemon.cli.inputs import open_files, settings_for
from telemon.ingest.records import Reason, Skip
from telemon.service.files import FileSource, LineSink
from telemon.service.logs import configure_logging
from telemon.service.loop import Loop
from telemon.service.pipeline import Pipeline
from telemon.service.telemetry import Telemetry
from telemon.service.transport import ServiceError

log = structlog.get_logger()


@logs_failure
def execute(arguments: Namespace) -> int:
    """Run the pipeline over files. Fails if one is cut short, or if no record could be used."""
    settings = settings_for(arguments)
    configure_logging(settings.log_level)
    telemetry = Telemetry()
    with ExitStack() as cleanup:
        files = open_files(arguments.files, settings, cleanup)
        source = FileSource(files, settings, sort=arguments.sort)
        # Output on the same terminal shows progress by itself, and would tear the bar.
        if sys.stderr.isatty() and not sys.stdout.isatty():
            cleanup.enter_context(_Bar(source))
        pipeline = Pipeline(settings, telemetry)
        Loop(pipeline, source, LineSink(sys.stdout.buffer)).run(threading.Event())

    _summarise(telemetry)
    if failures := [file.failure for file in files if file.failure]:
        raise ServiceError("; ".join(failures))
    if not telemetry.totals["timely"]:
        raise ServiceError("no record could be used: `telemon inspect` shows how each is read")
    return 0


def _summarise(telemetry: Telemetry) -> None:
    totals = telemetry.totals
    if totals["late"] + totals[Reason.TOO_LATE] > totals["timely"]:
        log.warning("most records came after their slot had closed: try --sort")
    skipped, rejected = (
        {reason.value: totals[reason] for reason in reasons if totals[reason]}
        for reasons in (Skip, Reason)
    )
    log.info(
        "replay finished",
        read=totals.total(),
        timely=totals["timely"],
        late=totals["late"],
        skipped=skipped,
        rejected=rejected,
        unattributed={name: total for name, total in telemetry.unattributed.items() if total},
    )


class _Bar(Progress):
    """Shows how many messages have been read."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        super().__init__(
            "Replaying",
            BarColumn(),
            "{task.completed:,} messages",
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self.add_task("", total=None)

    def get_renderables(self) -> Iterable[RenderableType]:
        for task in self.task_ids:
            self.update(task, completed=self._source.messages_read)
        return super().get_renderables()
