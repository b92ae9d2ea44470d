"""A monitor's state comes in parts, so that a checkpoint need write only those that changed."""

from collections.abc import Callable
from dataclasses import dataclass

from telemon.arrays import Arrays


@dataclass(frozen=True)
class Part:
    """`revision` differs whenever `arrays()` would, within one process."""

    revision: int
    arrays: Callable[[], Arrays]
