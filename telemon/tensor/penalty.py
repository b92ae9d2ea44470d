"""The non-convex stand-in for rank (Eq. 10), and its proximal operator (Eqs. 19, 20 and 28)."""

import numpy as np

from telemon.arrays import Array

DC_STEPS = 50
DC_TOLERANCE = 1e-6


def penalty(sigma: Array, delta: float) -> Array:
    """f(sigma): the rank as delta -> 0, the nuclear norm as delta -> infinity."""
    return (1 + delta) * sigma / (delta + sigma)


def prox(target: Array, delta: float, mu: float) -> Array:
    """For each entry, the sigma >= 0 that minimises f(sigma) + mu/2 (sigma - target)^2."""
    sigma = target
    for _ in range(DC_STEPS):
        slope = (1 + delta) * delta / (delta + sigma) ** 2
        previous, sigma = sigma, np.maximum(target - slope / mu, 0)
        if np.all(np.abs(sigma - previous) <= DC_TOLERANCE * target):
            break
    # The iteration stops at the largest local minimum, and zero may be lower still.
    beats_zero = penalty(sigma, delta) + mu / 2 * (sigma - target) ** 2 < mu / 2 * target**2
    return np.where(beats_zero, sigma, 0)
