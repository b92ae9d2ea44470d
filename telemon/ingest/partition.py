"""What one Kafka partition or file has shown about time."""

import math
from dataclasses import dataclass

import numpy as np

from telemon.ingest.records import Floats
from telemon.ingest.strays import StrayFilter


@dataclass
class Partition:
    """A partition's progress in event time.

    Attributes:
        strays: Removes the records that are days off before they get here.
        progress: The latest time that two records in a row have reached. No single one moves it.
        first: The time of the first record.
        last: The time of the last record.
    """

    strays: StrayFilter
    progress: float = -math.inf
    first: float = -math.inf
    last: float = -math.inf

    def advance(self, times: Floats) -> Floats:
        """Take in the next records, and return the progress as each of them found it."""
        if self.first == -math.inf:
            self.first = float(times[0])
        agreed = np.minimum(times, np.append(self.last, times[:-1]))
        progress = np.maximum.accumulate(np.maximum(agreed, self.progress))
        self.progress, self.last = float(progress[-1]), float(times[-1])
        # Until two good records agree, the first one still shows that 1970 is long past.
        return np.maximum(progress, self.first - self.strays.leap_seconds)
