from dataclasses import replace

import numpy as np
import pytest

from telemon.tensor import OtcSettings, otc
from telemon.tensor.tsvd import t_product


def low_tubal_rank(days, noise=0.0, share=0.5):
    rng = np.random.default_rng(days)
    truth = t_product(rng.standard_normal((40, 3, days)), rng.standard_normal((3, 30, days)))
    noisy = truth + noise * truth.std() * rng.standard_normal(truth.shape)
    return truth, np.where(rng.random(truth.shape) < share, noisy, np.nan)


def relative_error(result, truth, observed):
    hidden = np.isnan(observed)
    return np.linalg.norm((result.tensor - truth)[hidden]) / np.linalg.norm(truth[hidden])


def twins():
    """Rows 2n and 2n + 1 move together, in a way that no low rank explains."""
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.standard_normal((8, 100, 4)), 2, axis=0)
    return truth, np.where(rng.random(truth.shape) < 0.7, truth, np.nan)


@pytest.mark.parametrize("days", [2, 6, 7])
def test_a_tensor_of_low_tubal_rank_is_recovered_exactly(days):
    truth, observed = low_tubal_rank(days, share=0.7)
    result = otc(observed)
    assert result.converged
    singular = result.factors.singular
    assert singular[:, 3:].max() < 1e-4 * singular[:, 2].min()
    assert relative_error(result, truth, observed) < 1e-5


def test_noise_is_not_fitted_and_measurements_pass_through():
    truth, observed = low_tubal_rank(7, noise=0.3)
    result, measured = otc(observed), ~np.isnan(observed)
    assert relative_error(result, truth, observed) < 0.3
    assert np.array_equal(result.tensor[measured], observed[measured])


def test_the_non_convex_penalty_beats_the_nuclear_norm_on_noisy_data():
    truth, observed = low_tubal_rank(7, noise=0.3)
    nuclear = relative_error(otc(observed, OtcSettings(delta=1e6)), truth, observed)
    assert relative_error(otc(observed), truth, observed) < 0.9 * nuclear


def test_the_result_does_not_depend_on_the_unit():
    _, observed = low_tubal_rank(4, noise=0.3)
    assert np.allclose(otc(observed * 1e9).tensor / 1e9, otc(observed).tensor, atol=1e-6)


def test_running_out_of_iterations_is_reported():
    _, observed = low_tubal_rank(4, noise=0.3)
    assert not otc(observed, OtcSettings(max_iterations=2, tolerance=1e-12)).converged


def test_w_is_non_negative_with_a_zero_diagonal_and_finds_the_twins():
    _, observed = twins()
    w = otc(observed, OtcSettings(max_rank=1)).state.recovery.matrix().toarray()
    assert w.min() >= 0
    assert not w.diagonal().any()
    assert np.mean(w.argmax(axis=1) == np.arange(16) ^ 1) > 0.7


def test_w_recovers_what_low_rank_cannot_and_improves_with_warm_starts():
    truth, observed = twins()
    settings = OtcSettings(max_rank=1)
    without = relative_error(otc(observed, replace(settings, neighbours=0)), truth, observed)
    result = otc(observed, settings)
    cold = relative_error(result, truth, observed)
    for _ in range(4):
        result = otc(observed, settings, start=result.state)
    assert relative_error(result, truth, observed) < 0.95 * cold < 0.95 * without


def test_the_order_loss_widens_the_leads_that_w_gives():
    _, observed = twins()
    weights = [
        otc(observed, OtcSettings(max_rank=1, beta=beta)).state.recovery.weights.sum()
        for beta in (0, 1)
    ]
    assert weights[1] > 1.02 * weights[0]


def test_a_warm_start_follows_a_sliding_window_and_changing_rows_in_few_iterations():
    truth, observed = low_tubal_rank(7, noise=0.3)
    yesterday = otc(observed[:-1])
    rows, days = np.append(np.arange(1, 39), -1), np.roll(np.arange(7), -1)
    truth, observed = (tensor[1:][:, :, days] for tensor in (truth, observed))
    cold, warm = otc(observed), otc(observed, start=yesterday.state.moved(rows, days))
    assert warm.iterations < cold.iterations / 3
    assert relative_error(warm, truth, observed) < 1.05 * relative_error(cold, truth, observed)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 5, 2), (3, 1, 2), (2, 2, 1)])
@pytest.mark.parametrize("value", [0, 7])
def test_tiny_and_constant_tensors_are_returned_as_they_are(shape, value):
    assert np.array_equal(otc(np.full(shape, value)).tensor, np.full(shape, value))


@pytest.mark.parametrize(
    ("observed", "cause"),
    [
        (np.ones((3, 3)), "three axes"),
        (np.full((2, 2, 2), np.nan), "no measured cell"),
        (np.full((2, 2, 2), np.inf), "finite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(observed, cause):
    with pytest.raises(ValueError, match=cause):
        otc(observed)


def test_a_start_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        otc(np.ones((3, 3, 3)), start=otc(np.ones((2, 3, 3))).state)
