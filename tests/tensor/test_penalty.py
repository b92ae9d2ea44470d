import numpy as np
import pytest

from telemon.tensor.penalty import penalty, prox


def test_the_penalty_runs_from_the_rank_to_the_nuclear_norm():
    sigma = np.array([0, 0.5, 3, 40])
    assert np.allclose(penalty(sigma, 1e-9), sigma > 0)
    assert np.allclose(penalty(sigma, 1e9), sigma)


@pytest.mark.parametrize("delta", [0.01, 0.3, 2, 1000])
@pytest.mark.parametrize("mu", [0.2, 1, 8])
def test_the_prox_is_the_global_minimum(delta, mu):
    targets = np.linspace(0, 12, 121)
    grid = np.linspace(0, 12, 6001)[:, None]

    def objective(sigma):
        return penalty(sigma, delta) + mu / 2 * (sigma - targets) ** 2

    assert np.all(objective(prox(targets, delta, mu)) <= objective(grid).min(axis=0) + 1e-5)
