"""Tucker-Wopt: completion by a Tucker model that is fitted to the observed entries alone.

docs/tucker-wopt.md gives the method, and where it departs from the paper.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from telemon.tensor.hosvd import balanced_hosvd
from telemon.tensor.sampled_tucker import Array, SampledTucker
from telemon.tensor.tucker_descent import Fit, Objective

# A cold start passes through these values of λ, in units of the observed share. Without them, the
# rows of thinly observed slices fit their few entries at once and hold the rest in a local minimum.
EASING = tuple(4.0**-stage for stage in range(8))
EASING_TOLERANCE = 0.003
# In the same unit. What the entries leave undetermined goes to zero, rather than anywhere.
LEAST_REGULARISATION = 1e-12


@dataclass(frozen=True, eq=False)
class TuckerResult:
    """A fitted Tucker model.

    Attributes:
        core: S, with one axis for each factor's columns.
        factors: X, Y and Z, each with orthonormal columns.
        converged: False if the solve ran out of iterations.
        fit_errors: The relative error on the observed entries, after each iteration.
    """

    core: Array
    factors: tuple[Array, Array, Array]
    converged: bool
    fit_errors: tuple[float, ...]

    @property
    def iterations(self) -> int:
        return len(self.fit_errors)

    @cached_property
    def tensor(self) -> Array:
        """The model's value everywhere, observed entries included."""
        tensor: Array = np.einsum("abc,ia,jb,kc->ijk", self.core, *self.factors, optimize=True)
        return tensor


def tucker_wopt(
    observed: ArrayLike,
    rank: Sequence[int] = (5, 5, 5),
    *,
    regularisation: float = 0.0,
    tolerance: float = 1e-8,
    max_iterations: int = 1000,
    start: TuckerResult | None = None,
) -> TuckerResult:
    """Fit a Tucker model to a three-way array in which NaN marks the missing entries.

    Args:
        observed: The array. A slice with no entry at all is estimated as zero.
        rank: The highest rank along each axis. A shorter axis is modelled in full.
        regularisation: λ. It shrinks the estimate by about λ over the observed share.
        tolerance: Stop once the fit error, or the cost's relative fall in a step, is this small.
        max_iterations: Stop after this many steps, converged or not.
        start: An earlier result of the same shape and rank, for a warm start from its factors.

    Raises:
        ValueError: An argument is not as described here.
    """
    array = _checked_array(observed)
    rank = _checked_rank(rank, array.shape)
    _check_not_negative(
        regularisation=regularisation, tolerance=tolerance, max_iterations=max_iterations
    )
    longest_first = np.argsort(np.negative(array.shape), kind="stable")
    entries = SampledTucker(array.transpose(longest_first))
    regularisation = max(regularisation, LEAST_REGULARISATION * entries.share)

    if start is None:
        factors = balanced_hosvd(entries, [rank[axis] for axis in longest_first])
        easing = [entries.share * each for each in EASING if entries.share * each > regularisation]
    else:
        _check_start(start, array.shape, rank)
        factors = [np.linalg.qr(start.factors[axis]).Q for axis in longest_first]
        easing = []

    fit_errors: list[float] = []
    for weight, enough in [*((e, EASING_TOLERANCE) for e in easing), (regularisation, tolerance)]:
        objective = Objective(entries, weight)
        fit = objective.fit(factors)
        converged = True
        for better in _improve(objective, fit, enough):
            if len(fit_errors) >= max_iterations:
                converged = False
                break
            fit = better
            fit_errors.append(_fit_error(entries, fit))
        factors = list(fit.factors)

    as_given = np.argsort(longest_first)
    x, y, z = (factors[axis] for axis in as_given)
    core = entries.unit * fit.core.transpose(as_given)
    return TuckerResult(core, (x, y, z), converged, tuple(fit_errors))


def _improve(objective: Objective, fit: Fit, tolerance: float) -> Iterator[Fit]:
    """Yield better fits until the entries are matched or the cost has stopped falling."""
    steps = objective.descend(fit)
    while _fit_error(objective.entries, fit) > tolerance and (better := next(steps, None)):
        yield better
        if fit.cost - better.cost <= tolerance * fit.cost:
            return
        fit = better


def _fit_error(entries: SampledTucker, fit: Fit) -> float:
    return float(np.linalg.norm(fit.residual) / (np.linalg.norm(entries.values) or 1.0))


def _checked_array(observed: ArrayLike) -> Array:
    array = np.asarray(observed)
    if array.ndim != 3:
        raise ValueError(f"observed must have three axes, but its shape is {array.shape}")
    if array.dtype.kind not in "fiu":
        raise ValueError(f"observed must hold real numbers, not {array.dtype}")
    if np.isinf(array).any():
        raise ValueError("observed holds an infinite value; mark a missing entry with NaN")
    if np.isnan(array).all():
        raise ValueError("observed has no entry that is not NaN, so there is nothing to fit")
    return array


def _checked_rank(rank: Sequence[int], shape: Sequence[int]) -> list[int]:
    asked = np.asarray(rank)
    if asked.shape != (3,) or asked.dtype.kind not in "iu" or asked.min() < 1:
        raise ValueError(f"rank must be three positive integers, not {rank!r}")
    return [min(int(each), length) for each, length in zip(rank, shape, strict=True)]


def _check_not_negative(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value < np.inf:
            raise ValueError(f"{name} must be finite and not negative, not {value}")


def _check_start(start: TuckerResult, shape: Sequence[int], rank: Sequence[int]) -> None:
    given = [factor.shape for factor in start.factors]
    needed = list(zip(shape, rank, strict=True))
    if given != needed:
        raise ValueError(f"start has factors of shapes {given}, but this problem needs {needed}")
    if not all(np.isfinite(factor).all() for factor in start.factors):
        raise ValueError("start has a factor that is not finite")
