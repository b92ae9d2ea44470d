"""Follows a stream of measurements, and gives the evidence about any pair in the current slot."""

from dataclasses import dataclass

import numpy as np

from telemon.arrays import Array
from telemon.monitor.blend import Evidence, gap_kind
from telemon.monitor.daily.rhythm import Rhythm
from telemon.monitor.levels import Levels, Question, Yardstick
from telemon.monitor.live.crowd import Crowd, Opinion
from telemon.monitor.live.memory import FAST, LAST, LEVEL, SLOW, Memory
from telemon.monitor.topology import Move, Topology

SIGNALS, CONTEXT = 44, 12
CLIP = 4
SHIFT_DAYS = 0.25
# How far the plain estimate follows each course: daily, weekly, endpoints, factors and W.
FOLLOWED = np.array([1, 0, 0.7, 0, 0], np.float32)
EXPECTED_WEIGHT = 0.1  # in measurements


@dataclass(frozen=True, eq=False)
class Knowledge:
    """All that a tracker carries from slot to slot."""

    memory: Memory
    crowd: Crowd

    @classmethod
    def blank(cls, topology: Topology) -> "Knowledge":
        return cls(Memory.blank(len(topology)), Crowd.quiet(topology))

    def moved(self, move: Move) -> "Knowledge":
        return Knowledge(self.memory.moved(move.rows), self.crowd.moved(move))

    def following(self, rhythm: Rhythm) -> "Knowledge":
        return Knowledge(self.memory, self.crowd.following(rhythm))


@dataclass(frozen=True, eq=False)
class Setting:
    """What holds for a slot before any of its measurements is seen."""

    slot: int
    topology: Topology
    rhythm: Rhythm
    season: Array
    expected: Array
    yardstick: Yardstick
    bounds: Array

    @property
    def per_day(self) -> int:
        return len(self.rhythm.daily)


class Tracker:
    """One slot's view of some `Knowledge`: `hear`, ask for `evidence`, and `remember`."""

    def __init__(self, knowledge: Knowledge, setting: Setting) -> None:
        self._memory, self._crowd, self._setting = knowledge.memory, knowledge.crowd, setting
        count, expected = self._memory.count.copy(), setting.expected
        level = expected + (self._memory.level() - expected) * (count / (count + EXPECTED_WEIGHT))
        spread = self._memory.spreads[1]
        self._levels = Levels(setting.topology, level, expected, spread, count, setting.yardstick)
        # Each end's mean daily course, which stands in for that of a pair never measured.
        self._measured = (count > 0).astype(np.float32)
        self._course = setting.season[0] * self._measured / self._levels.scale
        self._end_courses = [
            np.array([np.bincount(end, self._course), np.bincount(end, self._measured)], np.float32)
            for end in setting.topology.ends
        ]
        self._heard: Opinion | None = None

    def hear(self, rows: Array, root: Array) -> None:
        """Let these measurements speak for the other pairs."""
        setting, familiar = self._setting, self._levels.count[rows] > 0
        rows = rows[familiar]
        flat, scale = root[familiar] - setting.season[0, rows], self._levels.scale[rows]
        residual = flat - self._levels.level[rows]
        news = flat - self._memory.level(FAST, rows)
        clipped = np.clip([residual / scale, news / scale], -CLIP, CLIP)
        self._crowd.hear(rows, [end[rows] for end in setting.topology.ends], *clipped)
        rhythm = setting.rhythm
        self._crowd.regress(
            rhythm.basis.take(rows, axis=1), clipped[0] * scale / rhythm.scale[rows]
        )
        self._heard = None

    def remember(self, rows: Array, root: Array) -> None:
        scale = self._levels.scale[rows]
        courses, _ = self._others(rows, scale)
        setting = self._setting
        # Until the daily profile is known, a level shift cannot be told from the night.
        if len(setting.rhythm.basis):
            flat = root - courses[0]
            self._memory.accept_shifts(
                setting.slot, rows, flat, scale, SHIFT_DAYS * setting.per_day
            )
        self._memory.note(setting.slot, rows, root, courses, scale)

    def evidence(self, question: Question) -> Evidence:
        memory, crowd, rows = self._memory, self._crowd, question.rows
        pair = self._levels.about(question)
        known, scale = pair.known, pair.scale
        courses, (nodes, factor_change) = self._others(rows, scale)
        means = memory.means.take(rows, axis=2)
        followed = means[FAST, 0] + FOLLOWED @ (courses - means[FAST, 1:])
        reference = np.where(known, followed, pair.expected)
        values = [
            *means[[LAST, SLOW, LEVEL], 0],
            memory.recent[1].take(rows),
            *memory.medians.take(rows, axis=1),
        ]
        own = np.vstack(
            [
                np.stack(values) - reference,
                # How far each course stands from where it stood when the pair was measured.
                courses - means[LAST, 1:],
                courses - means[FAST, 1:],
                courses[:2] - means[SLOW, 1:3],
                courses - means[LEVEL, 1:],
                factor_change,
                self._through_w(rows, crowd.news) * scale,
            ]
        )
        ends = [end.take(rows) for end in self._setting.topology.ends]
        course, measured = self._course.take(rows), self._measured.take(rows)
        usual = [
            (total.take(end) - course) / (count.take(end) - measured + 1) - course * known
            for (total, count), end in zip(self._end_courses, ends, strict=True)
        ]
        reverse = [a.take(pair.reverse) * pair.reverse_known for a in (crowd.news, crowd.residual)]
        others = np.vstack([*nodes, *usual, *reverse]) * scale
        network = self._opinion.network * scale
        age = (self._setting.slot - memory.measured_in.take(rows, axis=1)).astype(
            np.float32
        ) * known
        context = [
            *(np.log1p(age) - 2),
            np.log(memory.spreads[0].take(rows) * known / scale + 0.02),
            (means[LAST, 0] == 0) & known,
            reverse[0] != 0,
            *(
                np.log1p(sums[0, 1].take(end)) / 2
                for sums, end in zip(crowd.nodes, ends, strict=True)
            ),
            *pair.context(reference),
        ]
        signals = [*(own * known), *others, *network, *pair.signals(reference)]
        return Evidence.gather(reference, scale, signals, context, gap_kind(age[0], known))

    @property
    def _opinion(self) -> Opinion:
        self._heard = self._heard or self._crowd.opinion(self._setting.rhythm)
        return self._heard

    def _others(self, rows: Array, scale: Array) -> tuple[Array, tuple[list[Array], Array]]:
        """The courses of these rows now; their ends' opinions; and the factors' latest change."""
        setting, opinion = self._setting, self._opinion
        ends = zip(opinion.nodes, setting.topology.ends, strict=True)
        nodes = [means.take(end.take(rows), axis=1) for means, end in ends]
        shared = (nodes[0][2] + nodes[1][2] + opinion.network[2]) * scale
        fast, slow = (
            opinion.factor_weights
            @ setting.rhythm.basis.take(rows, axis=1)
            * setting.rhythm.scale.take(rows)
        )
        recovered = self._through_w(rows, self._crowd.residual) * scale
        courses = np.vstack(
            [setting.season.take(rows, axis=1), shared, (fast + slow) / 2, recovered]
        )
        return courses, (nodes, fast - slow)

    def _through_w(self, rows: Array, values: Array) -> Array:
        recovery = self._setting.rhythm.recovery
        neighbours = values.take(recovery.neighbours.take(rows, axis=0))
        return np.asarray(np.einsum("ij,ij->i", recovery.weights.take(rows, axis=0), neighbours))
