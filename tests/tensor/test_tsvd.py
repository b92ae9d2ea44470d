import numpy as np
import pytest

from telemon.tensor.tsvd import fold, refine_t_svd, t_product, t_svd, t_transpose, unfold

DAYS = [1, 2, 5, 6]


def random_tensor(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def block_circulant(tensor):
    days = tensor.shape[2]
    return np.block([[tensor[:, :, (i - j) % days] for j in range(days)] for i in range(days)])


@pytest.mark.parametrize("days", DAYS)
def test_the_t_product_is_the_block_circulant_product(days):
    left, right = random_tensor(4, 3, days), random_tensor(3, 5, days, seed=1)
    stacked = block_circulant(left) @ np.vstack(np.moveaxis(right, 2, 0))
    assert np.allclose(np.vstack(np.moveaxis(t_product(left, right), 2, 0)), stacked)


@pytest.mark.parametrize("days", DAYS)
def test_the_transpose_is_that_of_the_block_circulant_matrix(days):
    tensor = random_tensor(4, 3, days)
    assert np.array_equal(block_circulant(t_transpose(tensor)), block_circulant(tensor).T)


def test_unfolding_puts_the_days_side_by_side():
    tensor = random_tensor(4, 3, 2)
    assert np.array_equal(unfold(tensor), np.hstack([tensor[:, :, 0], tensor[:, :, 1]]))
    assert np.array_equal(fold(unfold(tensor), 2), tensor)


@pytest.mark.parametrize("days", DAYS)
@pytest.mark.parametrize("shape", [(7, 4), (4, 7)])
def test_the_t_svd_reconstructs_the_tensor(shape, days):
    tensor = random_tensor(*shape, days)
    assert np.allclose(t_svd(tensor).tensor(), tensor)


@pytest.mark.parametrize("days", DAYS)
def test_singular_values_are_those_of_the_block_circulant_matrix(days):
    tensor = random_tensor(5, 4, days)
    half = t_svd(tensor).singular
    whole = np.concatenate([half, half[1 : (days + 1) // 2]]) * days**0.5
    expected = np.linalg.svd(block_circulant(tensor), compute_uv=False)
    assert np.allclose(np.sort(whole.ravel())[::-1], expected)


@pytest.mark.parametrize("days", DAYS)
def test_subspace_iteration_reaches_the_leading_factors(days):
    tensor = t_product(random_tensor(20, 3, days), random_tensor(3, 12, days, seed=1))
    tensor += 0.01 * random_tensor(20, 12, days, seed=2)
    right = random_tensor(days // 2 + 1, 12, 3, seed=3).astype(complex)
    for _ in range(3):
        factors = refine_t_svd(tensor, right)
        right = factors.right
    assert np.allclose(factors.singular, t_svd(tensor).singular[:, :3])
    assert np.abs(factors.tensor() - tensor).max() < 0.05
