"""How a command that has started its work reports failure."""

from argparse import Namespace
from collections.abc import Callable
from functools import wraps

import structlog
from kafka.errors import KafkaError

from telemon.cli import EXIT_FAILED
from telemon.service.transport import ServiceError

log = structlog.get_logger()

Command = Callable[[Namespace], int]


def logs_failure(command: Command) -> Command:
    """Turn a failure of the surroundings, such as a full disk, into a log line and a status."""

    @wraps(command)
    def guarded(arguments: Namespace) -> int:
        try:
            return command(arguments)
        except BrokenPipeError:
            raise
        except (ServiceError, KafkaError, OSError) as error:
            log.error("failed", error=str(error))
            return EXIT_FAILED

    return guarded
