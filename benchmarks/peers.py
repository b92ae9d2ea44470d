"""Other ways to complete a window. Each takes and gives slots x pairs. Needs the `peers` extra."""

import warnings

import numpy as np
from statsmodels.tsa.statespace.structural import UnobservedComponents
from tensorly.decomposition import parafac

from benchmarks.traces import Matrix
from telemon.tensor.order import order_loss, sample_comparisons
from telemon.tensor.penalty import prox
from telemon.tensor.tsvd import fold, unfold

CP_RANK = 8
PAPER_DELTA, PAPER_ALPHA, PAPER_BETA = 0.01, 1.0, 0.5
# The paper leaves these open.
PAPER_MU, PAPER_GROWTH, PAPER_TOLERANCE, PAPER_ITERATIONS = 1e-4, 1.3, 1e-5, 100


def masked_cp(seen: Matrix, per_day: int) -> Matrix:
    """TensorLy's masked CP with its default stopping rule, on centred square roots."""
    roots = np.sqrt(seen)
    level = np.nanmean(roots, axis=0)
    tensor = fold((roots - level).T, len(seen) // per_day)
    model = parafac(
        np.nan_to_num(tensor), CP_RANK, mask=~np.isnan(tensor), init="random", random_state=0
    )
    return (unfold(model.to_tensor()).T + level).clip(0) ** 2


def kalman_smoother(seen: Matrix, _per_day: int) -> Matrix:
    """For each pair, statsmodels' local level plus AR(1), fitted by maximum likelihood to roots."""
    smoothed = np.zeros_like(seen)
    for pair, roots in enumerate(np.sqrt(seen).T):
        level, spread = np.nanmean(roots), np.nanstd(roots)
        if not spread:
            smoothed[:, pair] = level**2
            continue
        model = UnobservedComponents((roots - level) / spread, "local level", autoregressive=1)
        with warnings.catch_warnings(action="ignore"):  # about the few fits that do not converge
            states = model.fit(disp=False, cov_type="none").smoothed_state
        smoothed[:, pair] = (level + spread * states.sum(axis=0)).clip(0) ** 2
    return smoothed


def otc_as_printed(seen: Matrix, per_day: int) -> Matrix:
    """Algorithm 3 with a full FFT, full SVDs and a dense W, and the measured cells held fixed."""
    rng, days, unit = np.random.default_rng(0), len(seen) // per_day, np.nanmean(seen)
    measured, q = ~np.isnan(seen.T), np.nan_to_num(seen.T) / unit
    row, column = np.nonzero(measured)
    w = rng.random((len(q), len(q))) / len(q)
    step = 0.5 / np.linalg.norm(q, 2) ** 2
    p, y, z, mu = q, q, np.zeros_like(q), PAPER_MU
    for _ in range(PAPER_ITERATIONS):
        slices = np.moveaxis(np.fft.fft(fold(y - z / mu, days)), 2, 0)
        left, singular, right = np.linalg.svd(slices, full_matrices=False)
        slices = left * prox(singular, PAPER_DELTA, mu / days)[:, None] @ right
        previous, p = p, unfold(np.fft.ifft(np.moveaxis(slices, 0, 2)).real)

        recovered = w @ q
        comparisons = sample_comparisons(column, q[measured], rng)
        slope = PAPER_ALPHA * (recovered - y)
        margin = np.ones(len(comparisons.higher))
        slope[row, column] += (
            PAPER_BETA / 2 * order_loss(recovered[measured], comparisons, margin)[1]
        )
        w = np.maximum(w - step * slope @ q.T, 0)
        np.fill_diagonal(w, 0)

        y = np.where(measured, q, ((PAPER_ALPHA * w @ q + mu * p + z) / (PAPER_ALPHA + mu)).clip(0))
        z += mu * (p - y)
        mu *= PAPER_GROWTH
        if np.sum((p - previous) ** 2) < PAPER_TOLERANCE * np.sum(previous**2):
            break
    return y.T * unit
