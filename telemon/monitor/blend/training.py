"""Training one network by Adam."""

from dataclasses import dataclass

import numpy as np

from telemon.arrays import Array
from telemon.monitor.blend.network import Network

BATCH = 192
RATE, RATE_STEPS, LEAST_RATE = 0.01, 1000, 0.002
AVERAGING = 0.01
DECAY_EXAMPLES = 50.0
TAIL_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Learner:
    """A network's weights, and the state of their training."""

    weights: Array  # a running average of the iterates, which is steadier than the last
    adam: Array  # the last iterate, and the gradient's mean and mean square
    steps: int = 0

    @classmethod
    def untrained(cls, network: Network) -> "Learner":
        weights = network.initial
        return cls(weights, np.stack([weights, np.zeros_like(weights), np.zeros_like(weights)]))

    def trained(self, network: Network, examples: Array, weight: Array, steps: int) -> "Learner":
        """Each example is drawn by its `weight` and its importance."""
        chance = weight * examples["importance"]
        if not chance.any():
            return self
        rng = np.random.default_rng(self.steps)
        draws = rng.permutation(_systematic(chance, steps * BATCH)).reshape(steps, BATCH)
        # With few examples, stay near the first weights. Not zero: a dead unit never recovers.
        effective = chance.sum() ** 2 / (chance @ chance)
        decay = network.stiffness * float(DECAY_EXAMPLES / (effective + 100))
        mean_importance = float(chance.sum() / weight.sum())
        average, adam = self.weights.copy(), self.adam.copy()
        weights, momentum, square = adam
        for step, rows in enumerate(draws, self.steps + 1):
            batch = examples.take(rows)
            # Intervals must hold for small pairs too, so their loss undoes the importance.
            tail_weight = TAIL_WEIGHT * np.minimum(mean_importance / batch["importance"], 10)
            gradient = network.gradient(weights, batch["inputs"].T, batch["target"], tail_weight)
            gradient += decay * (weights - network.initial)
            momentum += 0.1 * (gradient - momentum)
            square += max(0.01, 1 / step) * (gradient**2 - square)
            rate = max(RATE / (1 + step / RATE_STEPS) ** 0.5, LEAST_RATE)
            weights -= rate * momentum / (np.sqrt(square) + 1e-4)
            average += max(AVERAGING, 4 / (step + 3)) * (weights - average)
        return Learner(average, adam, self.steps + steps)


def _systematic(chance: Array, count: int) -> Array:
    """`count` indices, each about as often as its chance says."""
    total = np.cumsum(chance)
    return np.asarray(np.searchsorted(total, (np.arange(count) + 0.5) * (total[-1] / count)))
