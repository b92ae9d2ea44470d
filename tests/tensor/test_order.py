import numpy as np

from telemon.tensor.order import Comparisons, order_loss, sample_comparisons


def sampled(cells=4000, slots=20):
    rng = np.random.default_rng(0)
    slot, value = rng.integers(slots, size=cells), rng.integers(500, size=cells).astype(float)
    return slot, value, sample_comparisons(slot, value, rng)


def test_comparisons_are_strictly_ordered_within_a_slot():
    slot, value, comparisons = sampled()
    assert len(comparisons.higher) > 500
    assert np.array_equal(slot[comparisons.higher], slot[comparisons.lower])
    assert np.all(value[comparisons.higher] > value[comparisons.lower])


def test_comparisons_favour_the_top_ranks():
    _, value, comparisons = sampled()
    assert np.mean(value[comparisons.higher] >= np.quantile(value, 0.9)) > 0.35


def test_only_a_lead_short_of_the_margin_costs():
    comparisons = Comparisons(np.array([0, 1, 2]), np.array([3, 3, 3]))
    loss, _ = order_loss(np.array([5.0, 1.0, -2.0, 0.0]), comparisons, np.full(3, 2.0))
    assert loss == 0 + 0.5**2 + 2**2


def test_the_gradient_matches_finite_differences():
    _, _, comparisons = sampled(cells=60, slots=3)
    rng = np.random.default_rng(1)
    estimate, margin = rng.standard_normal(60), rng.uniform(0.5, 2, len(comparisons.higher))
    _, gradient = order_loss(estimate, comparisons, margin)
    numeric = [
        order_loss(estimate + step, comparisons, margin)[0]
        - order_loss(estimate - step, comparisons, margin)[0]
        for step in np.eye(60) * 1e-6
    ]
    assert np.any(gradient)
    assert np.allclose(gradient, np.array(numeric) / 2e-6, atol=1e-5)
