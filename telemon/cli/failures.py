"""How a command that has started its work reports failure."""

from argparse import Namespace
from collections.abc import Callable
from functools import wraps

import structlog

from telemon.cli import EXIT_FAILED
from telemon.service.transport import ServiceError
from telemon.settings import SettingsError

log = structlog.get_logger()

Command = Callable[[Namespace], int]


def logs_failure(command: Command) -> Command:
    """Turn a failure, such as a full disk, into a log line and a status."""

    @wraps(command)
    def guarded(arguments: Namespace) -> int:
        try:
            return command(arguments)
        except (SettingsError, BrokenPipeError):
            raise
        except (ServiceError, OSError) as error:
            log.error("failed", error=str(error))
        except Exception:  # A traceback belongs in the log like everything else.
            log.exception("failed unexpectedly")
        return EXIT_FAILED

    return guarded
