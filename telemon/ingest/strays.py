"""Tells a record with a wildly wrong clock from a real gap in the data.

Both look like a leap in time, and only what follows sets them apart: after a gap the partition
carries on from the new time, and after a stray it goes back. So a record that leaps, like the
very first one, is held until the records behind it have been heard as witnesses.
"""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from telemon.ingest.records import Batch, Floats, Reason, Rejection
from telemon.settings import DAY

WITNESSES = 1000
# A device that has lost its clock starts again in 1970.
_UNSET_CLOCK_BEFORE = 365 * DAY


class Supply(Enum):
    """How many more records a partition has to offer."""

    FLOWING = auto()
    CAUGHT_UP = auto()
    IDLE = auto()
    ENDED = auto()


@dataclass
class StrayFilter:
    """Passes on one partition's records in order, without the strays."""

    leap_seconds: float
    newest: float | None = None
    held: Batch = field(default_factory=Batch.of)

    def admit(
        self, batch: Batch, supply: Supply, elsewhere: float, rejected: list[Rejection]
    ) -> Batch:
        """`elsewhere` is how far any partition has come, and vouches for a lone record."""
        batch = self.held + batch
        stray = np.zeros(len(batch), bool)
        index = self._pass_until_leap(batch.time, 0)
        while index < len(batch):
            time = float(batch.time[index])
            witnesses = batch.time[index + 1 : index + 1 + WITNESSES]
            if self._must_wait(time, len(witnesses), supply, elsewhere):
                break
            if self._is_stray(time, witnesses):
                stray[index] = True
            else:
                self.newest = time
            index = self._pass_until_leap(batch.time, index + 1)
        self.held = batch[index:]
        detail = f"time is over {self.leap_seconds / 3600:g} h away from the records around it"
        return batch[:index].without(stray[:index], Reason.WRONG_CLOCK, detail, rejected)

    def _pass_until_leap(self, times: Floats, start: int) -> int:
        if self.newest is None:
            return start
        newest = np.maximum.accumulate(np.append(self.newest, times[start:]))
        leaps = np.append(times[start:], math.inf) > newest + self.leap_seconds
        passed = int(leaps.argmax())
        self.newest = float(newest[passed])
        return start + passed

    def _must_wait(self, time: float, witnesses: int, supply: Supply, elsewhere: float) -> bool:
        match supply:
            case Supply.FLOWING:
                return witnesses < WITNESSES
            case Supply.CAUGHT_UP:
                return witnesses < 2
            case Supply.IDLE if self.newest is None:
                if elsewhere == -math.inf:
                    return witnesses < 2 and time < _UNSET_CLOCK_BEFORE
                return witnesses < 2 and abs(time - elsewhere) > self.leap_seconds
            case Supply.IDLE:
                return witnesses < 1
            case Supply.ENDED:
                return False

    def _is_stray(self, time: float, witnesses: Floats) -> bool:
        if not len(witnesses):
            return self.newest is not None
        if np.mean(witnesses < time - self.leap_seconds) > 0.5:
            return True
        # Only a first record can be too old without being caught as late.
        alone = np.all(np.abs(witnesses - time) > self.leap_seconds)
        others_agree = np.any(np.abs(np.diff(witnesses)) <= self.leap_seconds)
        return self.newest is None and bool(alone and others_agree)
