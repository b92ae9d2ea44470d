"""Linear self-recovery: W >= 0, with a zero diagonal, explains each row by a few of the others.

A dense W would be rows x rows, so each row has a short list of neighbours and a weight for each.
A place in that list that holds the row itself is empty.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from telemon.arrays import Array, carry, renumber

BLOCK_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class Recovery:
    """Row i of W holds `weights[i]` in the columns `neighbours[i]`."""

    neighbours: Array
    weights: Array

    @classmethod
    def empty(cls, rows: int) -> "Recovery":
        return cls(np.zeros((rows, 0), np.int32), np.zeros((rows, 0), np.float32))

    def matrix(self) -> sparse.csr_array:
        rows, width = self.neighbours.shape
        layout = (self.weights.ravel(), self.neighbours.ravel(), np.arange(rows + 1) * width)
        matrix = sparse.csr_array(layout, shape=(rows, rows), copy=True)
        matrix.eliminate_zeros()
        return matrix

    def moved(self, source: Array) -> "Recovery":
        """W for other rows: `source` says where each stood, or -1 for a new row."""
        neighbours = renumber(carry(self.neighbours, source, -1, axis=0), source)
        weights = carry(self.weights, source, axis=0) * (neighbours >= 0)
        itself = np.arange(len(source))[:, None]
        return Recovery(np.where(neighbours < 0, itself, neighbours).astype(np.int32), weights)

    def rechosen(self, residuals: Array, candidates: Array, width: int) -> "Recovery":
        """Of each row's neighbours and candidates, keep those with residuals most like its own.

        Neighbours that stay keep their weights.
        """
        itself = np.arange(len(residuals))[:, None]
        candidates = np.sort(np.hstack([self.neighbours, candidates]), axis=1)
        unusable = (candidates == itself) | (np.diff(candidates, axis=1, prepend=-1) == 0)
        unlikeness = np.where(unusable, np.inf, -_likeness(residuals, candidates))
        best = np.argsort(unlikeness, axis=1, kind="stable")[:, :width]
        neighbours = np.where(unusable, itself, candidates)[itself, best].astype(np.int32)
        weights = np.zeros(neighbours.shape, residuals.dtype)
        for earlier, weight in zip(self.neighbours.T, self.weights.T, strict=True):
            weights += (neighbours == earlier[:, None]) * weight[:, None]
        return Recovery(neighbours, weights)

    def descended(self, row: Array, news: Array, gradient: Array, ridge: float) -> "Recovery":
        """One projected gradient step (Eqs. 30 and 31) on a batch of cells.

        `news` holds the neighbours' residuals at each cell, and `gradient` the loss's slope in that
        cell's estimate. Each weight's step is divided by a bound on its curvature.
        """
        rows, cells = len(self.weights), len(row)
        layout = (np.ones(cells, news.dtype), row, np.arange(cells + 1))
        by_row = sparse.csc_array(layout, shape=(rows, cells))
        size = np.abs(news)
        curvature = by_row @ (size * np.einsum("ij->i", size)[:, None]) + ridge
        slope = by_row @ (news * gradient[:, None].astype(news.dtype)) + ridge * self.weights
        weights = np.maximum(self.weights - 0.5 * slope / curvature, 0)
        weights[self.neighbours == np.arange(rows)[:, None]] = 0
        return replace(self, weights=weights)


def _likeness(residuals: Array, candidates: Array) -> Array:
    """The length of each row's projection on each of its candidates."""
    products = np.empty(candidates.shape, residuals.dtype)
    block = max(1, BLOCK_CELLS // max(1, candidates.shape[1] * residuals.shape[1]))
    for first in range(0, len(residuals), block):
        rows = slice(first, first + block)
        products[rows] = (residuals.take(candidates[rows], 0) @ residuals[rows, :, None])[:, :, 0]
    lengths = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
    return np.asarray(products / np.where(lengths > 0, lengths, 1)[candidates])
