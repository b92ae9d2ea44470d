"""Choosing measurements to withhold, so that they resemble the cells that are really missing."""

import numpy as np

from telemon.arrays import Array
from telemon.monitor.levels import Question
from telemon.monitor.topology import Topology

# A gap is an outage when it swallowed this many expected measurements: chance rarely does that.
OUTAGE_EVIDENCE = 6
LEAST_FORGOTTEN, MOST_FORGOTTEN = 0.02, 0.9


def toss(reverse: Array, reverse_measured: Array, share: float, rng: np.random.Generator) -> Array:
    """Withhold `share` of the cells at random.

    `reverse` is the cell of each one's reverse pair in the same slot, or -1. Where probes measure
    both directions at once, a missing cell's reverse is missing too; so, then, is a withheld one's.
    `reverse_measured` says, for some missing cells, whether their reverse was measured.
    """
    coin = rng.random(len(reverse)) < share
    paired = np.flatnonzero(reverse > np.arange(len(reverse)))
    if len(paired) and len(reverse_measured):
        independent = reverse_measured.mean() * len(reverse) / (2 * len(paired))
        tied = paired[rng.random(len(paired)) > independent]
        coin[reverse[tied]] = coin[tied]
    return coin


def pretend(
    rows: Array, missing: Array, count: Array, topology: Topology, rng: np.random.Generator
) -> Question:
    """Ask about `rows` as if never measured, about as often as the `missing` rows really are."""
    like = rng.choice(missing, len(rows)) if len(missing) else rows
    chance = np.where(count[like] == 0, MOST_FORGOTTEN, LEAST_FORGOTTEN)
    return Question(rows, rng.random(len(rows)) < chance, count[topology.reverse[like]] == 0)
