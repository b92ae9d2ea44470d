"""What the latest measurements of other pairs say: by endpoint, through the factors, and by W."""

from dataclasses import dataclass, replace

import numpy as np

from telemon.arrays import Array, carry
from telemon.monitor.daily.rhythm import Rhythm
from telemon.monitor.topology import Move, Topology

# How much of each sum outlasts one slot. NODE_KEEP's first is for news, the rest for residuals.
NODE_KEEP = np.array([0, 0, 0.6, 0.93], np.float32)
FACTOR_KEEP = np.array([0.3, 0.85])
PAIR_KEEP = 0.78
NODE_DOUBT, NETWORK_DOUBT = 3, 5  # in measurements: how many it takes to be half believed


@dataclass(frozen=True, eq=False)
class Crowd:
    """Fading sums, updated in place.

    A measurement's `residual` is its distance from the pair's level and daily profile; its `news`
    is its distance from the pair's latest measurements. Both are in the pair's scale.
    """

    residual: Array
    news: Array
    nodes: Array  # origin, destination x len(NODE_KEEP) x sum, count x nodes
    factors: (
        Array  # len(FACTOR_KEEP) x rank x (rank + 1): normal equations for the factors' weights
    )

    @classmethod
    def quiet(cls, topology: Topology) -> "Crowd":
        nodes = np.zeros((2, len(NODE_KEEP), 2, len(topology.nodes)), np.float32)
        residual, news = np.zeros((2, len(topology)), np.float32)
        return cls(residual, news, nodes, np.zeros((len(FACTOR_KEEP), 0, 1)))

    def moved(self, move: Move) -> "Crowd":
        residual, news = carry(self.residual, move.rows), carry(self.news, move.rows)
        return Crowd(residual, news, carry(self.nodes, move.nodes), self.factors)

    def following(self, rhythm: Rhythm) -> "Crowd":
        rank = len(rhythm.basis)
        return replace(self, factors=np.zeros((len(FACTOR_KEEP), rank, rank + 1)))

    def fade(self, slots: int) -> None:
        self.news[:] = 0
        self.residual[:] *= PAIR_KEEP**slots
        self.nodes[:] *= NODE_KEEP[:, None, None] ** slots
        self.factors[:] *= FACTOR_KEEP[:, None, None] ** slots
        # Left to fade for ever, sums become subnormal numbers, on which arithmetic is very slow.
        for sums in (self.residual, self.nodes):
            sums[np.abs(sums) < 1e-12] = 0

    def hear(self, rows: Array, ends: list[Array], residual: Array, news: Array) -> None:
        self.residual[rows], self.news[rows] = residual, news
        for sums, end in zip(self.nodes, ends, strict=True):
            sums[0, 0] += np.bincount(end, news, sums.shape[-1])
            sums[1:, 0] += np.bincount(end, residual, sums.shape[-1])
            sums[:, 1] += np.bincount(end, minlength=sums.shape[-1])

    def regress(self, basis: Array, residual: Array) -> None:
        self.factors[:] += basis @ np.vstack([basis, residual]).T

    def opinion(self, rhythm: Rhythm) -> "Opinion":
        total, count = self.nodes[0].sum(axis=-1).T
        network = (total / (count + NETWORK_DOUBT))[:, None]
        totals, counts = self.nodes[:, :, 0], self.nodes[:, :, 1]
        precision = self.factors[:, :, :-1] + np.diag(1 / rhythm.variance)
        weights = np.linalg.solve(precision, self.factors[:, :, -1:])[:, :, 0].astype(np.float32)
        return Opinion(network, (totals - network * counts) / (counts + NODE_DOUBT), weights)


@dataclass(frozen=True, eq=False)
class Opinion:
    """The means that a `Crowd`'s sums stand for."""

    network: Array  # len(NODE_KEEP) x 1
    nodes: Array  # origin, destination x len(NODE_KEEP) x nodes; on top of the network's
    factor_weights: Array  # len(FACTOR_KEEP) x rank
