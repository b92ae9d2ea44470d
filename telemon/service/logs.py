"""Logs on standard error: readable on a terminal, and one JSON object a line elsewhere."""

import logging
import sys
from contextlib import suppress

import structlog
from structlog.typing import Processor


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar swaps the stream to keep logs above itself.
        with suppress(OSError):  # The log may be on the very disk that is full.
            sys.stderr.write(self.format(record) + "\n")


def configure_logging(level: str) -> None:
    """Send telemon's log, and the Kafka client's, through one renderer."""
    annotate: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="%Y-%m-%dT%H:%M:%SZ"),
    ]
    render: list[Processor] = (
        # Values are quoted, so that a control character in a name cannot drive the terminal.
        [
            structlog.dev.ConsoleRenderer(
                repr_native_str=True,
                sort_keys=False,
                pad_event_to=0,
                exception_formatter=structlog.dev.plain_traceback,
            )
        ]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = _StandardError()
    handler.setFormatter(
        formatter(
            processors=[formatter.remove_processors_meta, *render], foreign_pre_chain=annotate
        )
    )
    structlog.configure(
        processors=[*annotate, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(capture=True)
    # A Kafka client that is dropped in mid-request raises in destructors.
    sys.unraisablehook = lambda failure: structlog.get_logger().debug(
        "error in a destructor", exc_info=failure.exc_value
    )
    # The client logs every retry as an error. telemon reports an outage once, in its own words.
    logging.getLogger("kafka").setLevel(logging.INFO if level == "debug" else logging.CRITICAL)
