"""The synthetic problems of the Tucker-Wopt paper, for its tests and its benchmark."""

import numpy as np


def tucker_tensor(rng, shape, rank=(5, 5, 5)):
    """Return a tensor whose core and factors are standard normal."""
    factors = [rng.standard_normal(size) for size in zip(shape, rank, strict=True)]
    return np.einsum("abc,ia,jb,kc->ijk", rng.standard_normal(rank), *factors, optimize=True)


def cp_tensor(rng, shape, rank=5):
    """Return a sum of outer products of random unit vectors."""
    factors = [rng.standard_normal((length, rank)) for length in shape]
    return np.einsum("ir,jr,kr->ijk", *(each / np.linalg.norm(each, axis=0) for each in factors))


def hide_entries(rng, tensor, missing):
    return np.where(_kept(rng, tensor.shape, missing), tensor, np.nan)


def hide_fibres(rng, tensor, missing):
    return np.where(_kept(rng, (1, *tensor.shape[1:]), missing), tensor, np.nan)


def relative_error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


def _kept(rng, shape, missing):
    """Draw masks that hide exactly this share until one leaves an entry in every slice."""
    size = np.prod(shape)
    while True:
        kept = rng.permutation(size).reshape(shape) >= round(missing * size)
        if all(kept.any(axis=others).all() for others in [(0, 1), (0, 2), (1, 2)]):
            return kept
