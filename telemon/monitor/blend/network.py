"""A small network that sets each signal's weight, and the interval, cell by cell."""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from telemon.arrays import Array

HIDDEN = 16
TAIL = 0.05
# The losses' corners are rounded over this much, so that rounding errors do not steer the training.
CENTRE_CORNER, TAIL_CORNER = 0.05, 0.2


@dataclass(frozen=True, eq=False)
class Pass:
    """The network's answer for a batch, with what `Network.gradient` needs of the way there."""

    hidden: Array
    centre: Array
    reach: (
        Array  # 2 x cells: from the centre down to the interval's low end, and up to its high end
    )


class Network:
    """One hidden layer. Its outputs are a weight for each signal, a shift and two log widths.

    With its outputs' weights at zero, it leaves the reference estimate as it is.
    """

    def __init__(self, signals: int, inputs: int) -> None:
        self.signals = signals
        features, outputs = signals + inputs, signals + 3
        self._shapes = [(HIDDEN, features), (HIDDEN, 1), (outputs, HIDDEN), (outputs, 1)]
        self._cuts = list(accumulate((rows * width for rows, width in self._shapes), initial=0))
        self.initial = np.zeros(self._cuts[-1], np.float32)
        first = self._layers(self.initial)[0]
        first[:] = np.random.default_rng(0).normal(0, features**-0.5, first.shape)
        # 1 for each weight that decays: all but the biases of the hidden layer and the widths.
        self.stiffness = np.ones_like(self.initial)
        _, first_bias, _, second_bias = self._layers(self.stiffness)
        first_bias[:], second_bias[-2:] = 0, 0

    def features(self, inputs: Array) -> Array:
        return np.concatenate([inputs, np.abs(inputs[: self.signals])])

    def run(self, weights: Array, features: Array) -> Pass:
        first, first_bias, second, second_bias = self._layers(weights)
        signals = features[: self.signals]
        hidden = first @ features
        hidden += first_bias
        np.maximum(hidden, 0, out=hidden)
        out = second @ hidden
        out += second_bias
        centre = np.einsum("ij,ij->j", out[: self.signals], signals) + out[self.signals]
        return Pass(hidden, centre, np.exp(out[-2:].clip(-8, 5)))

    def gradient(self, weights: Array, inputs: Array, target: Array, tail_weight: Array) -> Array:
        """Of the centre's mean absolute error, plus the pinball loss of the interval's ends."""
        features = self.features(inputs)
        result = self.run(weights, features)
        miss = result.centre - target
        slope = (miss / CENTRE_CORNER).clip(-1, 1)
        outside = ((np.stack([miss, -miss]) / result.reach - 1) / TAIL_CORNER + 0.5).clip(0, 1)
        by_out = np.vstack([inputs[: self.signals] * slope, slope, tail_weight * (TAIL - outside)])
        by_out /= len(target)
        by_hidden = (self._layers(weights)[2].T @ by_out) * (result.hidden > 0)
        layers = (
            by_hidden @ features.T,
            by_hidden.sum(axis=1),
            by_out @ result.hidden.T,
            by_out.sum(axis=1),
        )
        return np.concatenate([layer.ravel() for layer in layers])

    def _layers(self, weights: Array) -> list[Array]:
        spans = zip(pairwise(self._cuts), self._shapes, strict=True)
        return [weights[first:end].reshape(shape) for (first, end), shape in spans]


network_for = cache(Network)
