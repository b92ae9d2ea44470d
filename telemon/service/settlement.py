"""One day of one metric, from the start of its solve to its last `settled` message."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait

import structlog

from telemon.monitor import Solution, Solve
from telemon.service.messages import rfc3339
from telemon.service.outbox import Outbox
from telemon.service.series import Series
from telemon.service.telemetry import Telemetry
from telemon.service.transport import Message
from telemon.settings import DAY

log = structlog.get_logger()


class Settlement:
    """Solves in the background, publishes the day a slot at a time, then adopts the new model.

    The day stays unsettled until the very end, so a restart at any point solves it again.
    """

    def __init__(self, series: Series, day: int, telemetry: Telemetry) -> None:
        self._series = series
        self.done = False
        self._day = day
        self._telemetry = telemetry
        self._log = log.bind(metric=series.name, day=rfc3339(day * DAY)[:10])
        self._solution: Future[Solution] = Future()
        self._seconds = 0.0
        self._slots: Iterator[list[Message]] | None = None
        # Unlike an executor's, a daemon thread does not hold up the end of the process.
        solve = series.begin_solve(day)
        threading.Thread(target=self._solve, args=[solve], name="solve", daemon=True).start()

    def wait(self, seconds: float) -> None:
        wait([self._solution], seconds)

    def step(self, outbox: Outbox) -> bool:
        """Do the next small piece of work. Returns False if the solve is still running."""
        if not self._solution.done():
            return False
        if error := self._solution.exception():
            self._log.error("solve failed, so the last good model stays in use", exc_info=error)
            self._telemetry.solve_failed(self._series.name)
            self._series.monitor.skip_day(self._day)
        else:
            solution = self._solution.result()
            self._slots = self._slots or self._series.settled_slots(solution)
            if messages := next(self._slots, None):
                outbox.extend(messages)
                return True
            self._adopt(solution)
        self._series.end_day(self._day)
        self.done = True
        return True

    def _solve(self, solve: Solve) -> None:
        began = time.monotonic()
        try:
            solution = solve.run()
        except Exception as error:  # noqa: BLE001  # Whatever it is, `step` reports it.
            self._solution.set_exception(error)
        else:
            self._seconds = time.monotonic() - began
            self._solution.set_result(solution)

    def _adopt(self, solution: Solution) -> None:
        self._series.monitor.adopt(solution)
        self._telemetry.solved(self._series.name, solution, self._seconds)
        self._log.info(
            "day settled",
            start="warm" if solution.warm else "cold",
            converged=solution.converged,
            iterations=solution.iterations,
            seconds=round(self._seconds, 2),
        )
