"""Measurements too wild to learn from, until the pair's next measurement bears them out.

They are still published as measured. They are only kept out of other cells' estimates.
"""

import numpy as np

from telemon.arrays import Array

# Both are ratios of roots: 10 is a hundredfold value.
ALONE = 10.0
TOGETHER = 4.0
FLOOR = 0.25
QUORUM = 3


def spikes(root: Array, beside: Array, slot: Array) -> Array:
    """Which cells dwarf the pair's measurement `beside` them, alone or with most of their slot.

    `beside` is NaN for a cell that has nothing to be compared with.
    """
    size, beside = np.abs(root), np.abs(beside)
    comparable = beside > 0
    if not comparable.any():
        return comparable
    alone = size > ALONE * (beside + FLOOR * beside[comparable].mean())
    raised = np.bincount(slot, comparable & (size > TOGETHER * beside))
    together = (raised >= QUORUM) & (2 * raised > np.bincount(slot, comparable))
    return np.asarray(alone | together[slot])
