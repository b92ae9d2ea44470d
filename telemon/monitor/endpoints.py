"""What a pair's endpoints say about its level: the only evidence for a pair never measured.

level(o, d) = mean + a[o] + b[d] + p[o] . q[d], fitted by variational Bayes, which sets its own
regularisation, and with Student-t weights, so that a few odd paths do not bend it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from telemon.arrays import Array, carry
from telemon.monitor.topology import Move, Topology

RANK = 10
DEGREES_OF_FREEDOM = 4
LEAST_PRIOR, LEAST_NOISE = 1e-3, 1e-4  # variances, where the levels' own is 1
COLD_SWEEPS, WARM_SWEEPS = 12, 2
CHUNK = 1 << 13


@dataclass(frozen=True, eq=False)
class Endpoints:
    """Each node's factors and then its bias: at index 0 as an origin, at 1 as a destination."""

    mean: Array  # 2 x nodes x (RANK + 1)
    prior: Array  # 2 x (RANK + 1) variances
    noise: float

    @classmethod
    def unfitted(cls, topology: Topology) -> "Endpoints":
        mean = np.zeros((2, len(topology.nodes), RANK + 1), np.float32)
        return cls(mean, np.ones((2, RANK + 1)), 0.1)

    def moved(self, move: Move) -> "Endpoints":
        return replace(self, mean=carry(self.mean, move.nodes, axis=1))

    def refitted(self, topology: Topology, level: Array, count: Array) -> tuple["Endpoints", Array]:
        """The model for these levels, and what it expects of each pair from all the other pairs."""
        known = np.flatnonzero(count)
        level = level[known]
        centre, size = level.mean(), level.std()
        if size <= 1e-6 * abs(centre) + 1e-12:
            return self, np.full(len(topology), centre, np.float32)
        fit = _Fit(
            self, [end[known] for end in topology.ends], (level - centre) / size, count[known]
        )
        for sweep in range(WARM_SWEEPS if self.mean.any() else COLD_SWEEPS):
            fit.sweep(robust=bool(sweep or self.mean.any()))
        expected = _predict(fit.mean, *topology.ends)
        expected[known] = fit.left_out()
        expected = (centre + size * expected).clip(level.min(), level.max())
        return Endpoints(fit.mean, fit.prior, fit.noise), expected


class _Fit:
    def __init__(self, start: Endpoints, ends: list[Array], level: Array, count: Array) -> None:
        self.ends, self.level = ends, level
        # Factors that are exactly zero would stay so.
        nudge = np.random.default_rng(0).standard_normal(start.mean.shape, np.float32)
        self.mean = start.mean + nudge * (0.01 if start.mean.any() else 0.3)
        self.doubt = np.zeros((*start.mean.shape, RANK + 1), np.float32)
        self.prior, self.noise = start.prior.copy(), float(start.noise)
        trust = (count / (count + 1)).astype(np.float32)
        self.trust = self.weight = trust / trust.mean()
        self.miss = level - _predict(start.mean, *ends)

    def sweep(self, *, robust: bool) -> None:
        if robust:
            surprise = self.trust * self.miss**2 / self.noise
            self.weight = self.trust * (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + surprise)
        parameters = self._solve(side=0) + self._solve(side=1)
        self.miss = self.level - _predict(self.mean, *self.ends)
        freedom = max(len(self.miss) - parameters, 0.2 * len(self.miss))
        self.noise = max(float(self.weight @ self.miss**2) / freedom, LEAST_NOISE)

    def left_out(self) -> Array:
        """What each level would be estimated as without itself, from its leverage on both ends."""
        upper, lower = np.triu_indices(RANK + 1)
        kept = np.ones_like(self.miss)
        for side in (0, 1):
            design = _design(self.mean[1 - side])
            doubt = self.doubt[side][:, upper, lower] * np.where(upper == lower, 1, np.float32(2))
            squares = design[:, upper] * design[:, lower]
            leverage = _dots(doubt, squares, self.ends[side], self.ends[1 - side])
            kept *= 1 - (leverage * self.weight / self.noise).clip(0, 0.8)
        return np.asarray(self.level - self.miss / kept)

    def _solve(self, side: int) -> float:
        """Update one side, given the other. Returns its effective number of parameters."""
        own, other = self.ends[side], self.ends[1 - side]
        nodes = self.mean.shape[1]
        design = _design(self.mean[1 - side])
        moments = design[:, :, None] * design[:, None, :]
        moments[:, :-1, :-1] += self.doubt[1 - side][:, :-1, :-1]
        links = sparse.coo_array((self.weight, (own, other)), shape=(nodes, nodes))
        gram = (links @ moments.reshape(nodes, -1)).reshape(moments.shape)
        links.data = self.weight * (self.level - self.mean[1 - side][:, -1][other])
        active = np.bincount(own, minlength=nodes) > 0
        precision = gram[active].astype(float) / self.noise + np.diag(1 / self.prior[side])
        doubt = np.linalg.inv(precision)
        mean = np.einsum("nij,nj->ni", doubt, (links @ design)[active]) / self.noise
        self.mean[side] = 0
        self.mean[side][active], self.doubt[side][active] = mean, doubt
        variance = np.diagonal(doubt, axis1=1, axis2=2)
        parameters = float((1 - variance / self.prior[side]).sum())
        self.prior[side] = np.maximum((mean**2 + variance).mean(axis=0), LEAST_PRIOR)
        return parameters


def _design(mean: Array) -> Array:
    """What multiplies the other side's factors and bias."""
    design = mean.copy()
    design[:, -1] = 1
    return design


def _predict(mean: Array, origin: Array, destination: Array) -> Array:
    bias = mean[1][:, -1][destination]
    return np.asarray(_dots(mean[0], _design(mean[1]), origin, destination) + bias)


def _dots(left: Array, right: Array, left_rows: Array, right_rows: Array) -> Array:
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    dots = np.empty(len(left_rows), np.float32)
    for first in range(0, len(dots), CHUNK):
        part = slice(first, first + CHUNK)
        dots[part] = np.einsum(
            "ij,ij->i", left.take(left_rows[part], 0), right.take(right_rows[part], 0)
        )
    return dots
