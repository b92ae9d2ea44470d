"""The network's weights, their training, and the calibration of its intervals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from telemon.arrays import Array
from telemon.monitor.blend.evidence import Evidence
from telemon.monitor.blend.examples import Examples, gap_counts, gap_weights
from telemon.monitor.blend.network import TAIL, Network

BATCH = 256
RATE, RATE_HALF_LIFE, LEAST_RATE = 0.01, 1000, 0.002
AVERAGING = 0.01
DECAY_EXAMPLES = 100.0
TAIL_WEIGHT = 0.5
CALIBRATION_EXAMPLES, LEAST_CALIBRATION = 6000, 30


@dataclass(frozen=True, eq=False)
class Blend:
    """Immutable: training returns a new one."""

    signals: int
    inputs: int
    weights: Array  # a running average of the iterates, which is steadier than the last
    adam: Array  # the last iterate, and the gradient's mean and mean square
    steps: int = 0
    widening: float = 1.0

    @classmethod
    def untrained(cls, signals: int, context: int) -> "Blend":
        inputs = signals + context + 1  # `Evidence` adds one of its own
        weights = Network(signals, inputs).initial()
        adam = np.stack([weights, np.zeros_like(weights), np.zeros_like(weights)])
        return cls(signals, inputs, weights, adam)

    @cached_property
    def _network(self) -> Network:
        return Network(self.signals, self.inputs)

    def estimate(self, evidence: Evidence) -> Array:
        """3 x cells, on the root scale: the estimate, and the low and high ends of its interval."""
        result = self._network.run(self.weights, evidence.inputs)
        centre, (below, above) = result.centre, result.reach * self.widening
        corrections = np.stack([centre, centre - below, centre + above])
        return np.asarray(evidence.reference + evidence.unit * corrections)

    def trained(self, examples: Examples, real_gaps: Array, steps: int) -> "Blend":
        """Take steps of Adam on examples that are drawn to resemble `real_gaps`."""
        held = examples.held
        weight = gap_weights(gap_counts(held["gap"]), real_gaps)[held["gap"]]
        chance = weight * held["importance"]
        rng = np.random.default_rng(self.steps)
        draws = rng.permutation(_systematic(chance, steps * BATCH)).reshape(steps, BATCH)
        # With few examples, stay near the linear blend.
        effective = chance.sum() ** 2 / (chance @ chance)
        decay = self._network.bendable() * float(DECAY_EXAMPLES / (effective + 100))
        mean_importance = float(chance.sum() / weight.sum())
        # Towards the first weights, not zero: a unit that has decayed to nothing never recovers.
        anchor = self._network.initial()
        average, adam = self.weights.copy(), self.adam.copy()
        weights, momentum, square = adam
        for step, rows in enumerate(draws, self.steps + 1):
            batch = held.take(rows)
            # Intervals must hold for small pairs too, so their loss undoes the importance.
            tail_weight = TAIL_WEIGHT * np.minimum(mean_importance / batch["importance"], 10)
            gradient = self._network.gradient(
                weights, batch["inputs"].T, batch["target"], tail_weight
            )
            gradient += decay * (weights - anchor)
            momentum += 0.1 * (gradient - momentum)
            square += max(0.01, 1 / step) * (gradient**2 - square)
            rate = max(RATE / (1 + step / RATE_HALF_LIFE) ** 0.5, LEAST_RATE)
            weights -= rate * momentum / (np.sqrt(square) + 1e-4)
            average += max(AVERAGING, 4 / (step + 3)) * (weights - average)
        return replace(self, weights=average, adam=adam, steps=self.steps + steps)

    def calibrated(self, examples: Examples, real_gaps: Array) -> "Blend":
        """Widen the intervals to cover 90% of the latest examples, as predicted before training."""
        latest = examples.latest(CALIBRATION_EXAMPLES)
        if len(latest) < LEAST_CALIBRATION:
            return self
        gap, stretch = examples.held["gap"][latest], examples.held["stretch"][latest]
        weight = gap_weights(gap_counts(gap), real_gaps)[gap]
        widening = np.quantile(stretch, 1 - 2 * TAIL, weights=weight, method="inverted_cdf")
        return replace(self, widening=float(np.clip(widening, 0.1, 10)))

    def rehearse(
        self, examples: Examples, evidence: Evidence, truth: Array, typical: float
    ) -> Array:
        """Estimate withheld measurements, and only then keep them as examples."""
        estimate = self.estimate(evidence)
        unwidened = estimate[0] + (estimate - estimate[0]) / self.widening
        examples.add(evidence, truth, unwidened, typical)
        return estimate


def _systematic(chance: Array, count: int) -> Array:
    """`count` indices, each about as often as its chance says."""
    total = np.cumsum(chance)
    return np.asarray(np.searchsorted(total, (np.arange(count) + 0.5) * (total[-1] / count)))
