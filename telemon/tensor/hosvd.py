"""Tucker-Wopt's cold start: a truncated higher-order SVD of the zero-filled tensor."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from telemon.tensor.sampled_tucker import Array, SampledTucker, Sparse

OVERSAMPLING = 10
POWER_STEPS = 8


def balanced_hosvd(entries: SampledTucker, rank: Sequence[int]) -> list[Array]:
    """Return the three factors, found with the slices scaled to equal norms and then scaled back.

    Scaling slices leaves the rank alone. Unscaled, the leading singular vectors of a sparse sample
    point at its few heaviest slices.
    """
    balanced, scales = entries.values, []
    for index, length in zip(entries.indices, entries.shape, strict=True):
        norms = np.sqrt(np.bincount(index, balanced**2, minlength=length))
        balanced = balanced / np.where(norms > 0, norms, 1)[index]
        scales.append(norms[:, None])
    return [
        np.linalg.qr(scale * _leading_vectors(_unfold(entries, balanced, axis), rank[axis])).Q
        for axis, scale in enumerate(scales)
    ]


def _unfold(entries: SampledTucker, values: Array, axis: int) -> Sparse:
    """Return the matrix whose rows are the slices across an axis, less its empty columns."""
    first, second = (other for other in range(3) if other != axis)
    fibres = entries.indices[first] * entries.shape[second] + entries.indices[second]
    held, columns = np.unique(fibres, return_inverse=True)
    shape = entries.shape[axis], held.size
    return csr_array((values, (entries.indices[axis], columns)), shape=shape)


def _leading_vectors(matrix: Sparse, count: int) -> Array:
    """Return the leading left singular vectors, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], count + OVERSAMPLING))
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis)).Q
    sketch = matrix.T @ basis
    leading: Array = basis @ np.linalg.eigh(sketch.T @ sketch).eigenvectors[:, -count:]
    return leading
