"""The scale that all modelling uses: the signed square root of a value, in the data's own unit.

The root evens out the noise of large and small pairs. Unlike a logarithm it takes zeros and needs
no offset, so nothing depends on whether values are bytes or gigabits.
"""

import numpy as np

from telemon.arrays import Array

LARGEST_ROOT = 1e8  # keeps every power of it that the model takes within float32


def unit_of(values: Array) -> float:
    """The median size of the values that are not zero, or zero if there are none."""
    sizes = np.abs(values[values != 0])
    return float(np.median(sizes)) if len(sizes) else 0.0


def to_root(values: Array, unit: float) -> Array:
    """A unit of zero means that every value so far was zero."""
    size = np.sqrt(np.abs(values)) / (unit or 1) ** 0.5
    return np.copysign(np.minimum(size, LARGEST_ROOT), values).astype(np.float32)


def from_root(roots: Array, unit: float) -> Array:
    """The inverse of `to_root`, in float64."""
    values = np.multiply(roots, np.abs(roots), dtype=float)
    values *= unit
    return values
