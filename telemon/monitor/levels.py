"""What is known of each pair whatever the time: its level, and how far it strays from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from telemon.arrays import Array
from telemon.monitor.topology import Topology

TYPICAL_SHARE = 0.3  # small pairs stray further than their own level would suggest
FIRST_RATIO, LEAST_RATIO = 0.3, 1e-3
FIRST_WEIGHT, POOL_WEIGHT, OWN_WEIGHT = 8, 2, 30  # in measurements


@dataclass(frozen=True)
class Yardstick:
    """The whole network's typical level, and how far a pair strays for its level."""

    typical: float = 1.0
    ratio: float = FIRST_RATIO

    @classmethod
    def of(cls, level: Array, spread: Array, count: Array) -> "Yardstick":
        typical = max(float(np.abs(level[count > 0]).mean()), 1e-9)
        if not (repeated := count > 1).any():
            return cls(typical)
        ratio = spread[repeated].sum() / cls(typical, 1).spread_for(level[repeated]).sum()
        # A few measurements that happen to agree must not make the first intervals narrow.
        repeats = (count[repeated] - 1).sum()
        ratio += (FIRST_RATIO - ratio) * (FIRST_WEIGHT / (FIRST_WEIGHT + repeats)) ** 2
        return cls(typical, max(float(ratio), LEAST_RATIO))

    def spread_for(self, level: Array) -> Array:
        return self.ratio * (np.abs(level) + TYPICAL_SHARE * self.typical)


@dataclass(frozen=True, eq=False)
class Question:
    """The rows to estimate. A rehearsal hides what is known of some, as if they were new."""

    rows: Array
    forget: Array
    forget_reverse: Array

    @classmethod
    def plain(cls, rows: Array) -> "Question":
        nothing = np.zeros(len(rows), bool)
        return cls(rows, nothing, nothing)

    def about(self, chosen: Array) -> "Question":
        return Question(self.rows[chosen], self.forget[chosen], self.forget_reverse[chosen])


@dataclass(frozen=True, eq=False)
class Levels:
    """All on the root scale. `expected` is from the endpoints alone; `level` falls back on it."""

    topology: Topology
    level: Array
    expected: Array
    spread: Array
    count: Array
    yardstick: Yardstick

    @cached_property
    def scale(self) -> Array:
        """Each pair's own spread, steadied by the network's. It is never zero."""
        own = (self.count - 1).clip(0, OWN_WEIGHT)
        pooled = self.yardstick.spread_for(self.level)
        return np.asarray((own * self.spread + POOL_WEIGHT * pooled) / (own + POOL_WEIGHT))

    def about(self, question: Question) -> "Background":
        rows, reverse = question.rows, self.topology.reverse[question.rows]
        count = self.count[rows] * ~question.forget
        known, expected = count > 0, self.expected[rows]
        scale = np.where(known, self.scale[rows], self.yardstick.spread_for(expected))
        hidden = question.forget & question.forget_reverse
        reverse_known = (reverse >= 0) & (self.count[reverse] > 0) & ~hidden
        return Background(self, count, known, expected, scale, reverse, reverse_known)


@dataclass(frozen=True, eq=False)
class Background:
    """The `Levels` of the rows in question, and the evidence that they give."""

    levels: Levels
    count: Array
    known: Array
    expected: Array
    scale: Array
    reverse: Array
    reverse_known: Array

    def signals(self, reference: Array) -> list[Array]:
        reverse_level = self.levels.level[self.reverse]
        return [
            self.expected - reference,
            (reverse_level - self.levels.expected[self.reverse]) * self.reverse_known,
            (reverse_level - reference) * self.reverse_known,
        ]

    def context(self, reference: Array) -> list[Array]:
        yardstick = self.levels.yardstick
        return [
            np.log1p(np.minimum(self.count, 100)) / 2 - 1,
            np.where(self.known, np.float32(-1), np.float32(1)),
            np.log(np.abs(reference) / yardstick.typical + 0.1),
            np.log(self.scale / (yardstick.typical * yardstick.ratio) + 1e-3),
            self.reverse_known,
        ]
