"""Settings that say what the records mean."""

import itertools
import math
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    Field,
    model_validator,
)

from telemon.settings.fields import DAY, Name, Section, Topic

Combine = Literal["mean", "sum", "min", "max", "last"]
Format = Literal["json"]


class InputSettings(Section):
    """One topic of measurements, and how to read it."""

    topic: Topic = "telemon.measurements"
    format: Format = "json"
    timezone: ZoneInfo | None = None


class ClosingSettings(Section):
    """When a slot, and then its day, stops taking records."""

    grace_seconds: int | None = Field(default=None, ge=0, le=DAY)
    idle_seconds: float = Field(default=30, gt=0, le=DAY)
    settle_seconds: int = Field(default=3 * 3600, ge=0, lt=DAY)
    max_gap_slots: int = Field(default=288, ge=0)


class LimitSettings(Section):
    """What keeps a flood of names from exhausting memory."""

    metrics: int = Field(default=64, ge=1)
    pairs: int = Field(default=250_000, ge=1)


class MetricSettings(Section):
    """What the values of one metric mean."""

    combine: Combine = "mean"
    minimum: float = 0.0
    maximum: float = math.inf
    nodes: list[Name] = []
    pairs: list[tuple[Name, Name]] = []

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if not self.minimum < self.maximum:
            raise ValueError("minimum must be less than maximum")
        return self

    def declared_pairs(self) -> set[tuple[str, str]]:
        return {*self.pairs, *itertools.permutations(set(self.nodes), 2)}
