"""Real outages, copied onto other nodes and pairs, where the measurements show what they hide."""

import numpy as np

from telemon.arrays import Array
from telemon.monitor.topology import Topology
from telemon.monitor.withholding import OUTAGE_EVIDENCE

DRILL_SHARE = 0.04


def copied_outages(topology: Topology, rate: Array, age: Array, period: int) -> Array:
    """The pairs to treat as silent: for each origin, destination and pair that is, another.

    `rate` is each pair's measurements a slot, and `age` the slots since its last. The choice lasts
    for as long as `period` is the same. A few origins are always silenced as a drill, so that the
    first real outage does not find the blend unprepared.
    """
    rng = np.random.default_rng(period % 2**32)
    silenced = (rng.random(len(topology.nodes)) < DRILL_SHARE)[topology.origin]
    explained = np.zeros(len(topology), bool)
    shift = 1 + period // 4
    for end in topology.ends:
        youngest = np.full(len(topology.nodes), age.max())
        np.minimum.at(youngest, end, age)
        silent = np.bincount(end, rate, len(youngest)) * youngest > OUTAGE_EVIDENCE
        explained |= silent[end]
        active = np.flatnonzero(np.bincount(end))
        silent[active] = _rolled(silent[active], shift)
        silenced |= silent[end]
    return np.asarray(silenced | _rolled((rate * age > OUTAGE_EVIDENCE) & ~explained, shift))


def _rolled(flags: Array, shift: int) -> Array:
    return np.roll(flags, 1 + shift % max(len(flags) - 1, 1))
