"""The order loss (Eqs. 12 and 32 to 34): estimates should rank pairs as the measurements do."""

from dataclasses import dataclass

import numpy as np

from telemon.arrays import Array


@dataclass(frozen=True)
class Comparisons:
    """A sample of the set Delta: cell `higher[n]` was measured above `lower[n]` in one slot."""

    higher: Array
    lower: Array


def sample_comparisons(slot: Array, value: Array, rng: np.random.Generator) -> Comparisons:
    """About one comparison for every four cells, favouring top ranks and close ones."""
    if not len(slot):
        return Comparisons(slot, slot)
    ranked = np.argsort(slot - value / (2 * float(np.ptp(value)) or 1))
    sizes = np.bincount(slot)
    chosen = slot[rng.integers(len(slot), size=len(slot) // 4)]
    end = np.cumsum(sizes)[chosen]
    first = end - sizes[chosen]
    higher = first + ((end - first) * rng.random(len(chosen)) ** 3).astype(int)
    lower = higher + 1 + ((end - higher - 1) * rng.random(len(chosen)) ** 3).astype(int)
    higher, lower = ranked[higher[lower < end]], ranked[lower[lower < end]]
    strict = value[higher] > value[lower]
    return Comparisons(higher[strict], lower[strict])


def order_loss(estimate: Array, comparisons: Comparisons, margin: Array) -> tuple[float, Array]:
    """The sum of max(0, 1 - lead / margin)^2, and its gradient in `estimate`."""
    higher, lower = comparisons.higher, comparisons.lower
    shortfall = np.maximum(1 - (estimate[higher] - estimate[lower]) / margin, 0)
    push = 2 * shortfall / margin
    gradient = np.bincount(lower, push, len(estimate)) - np.bincount(higher, push, len(estimate))
    return float(shortfall @ shortfall), gradient
