import numpy as np
import pytest

from telemon.ingest.cells import Cells, cell_for_each


def cells_of(*batches):
    cells = Cells()
    for batch in batches:
        pairs, times, values = np.array(batch, float).T
        cells.add(
            cell_for_each(pairs.astype(int), times, values, np.ones(len(pairs)), np.isnan(values))
        )
    return cells


@pytest.mark.parametrize(
    ("combine", "expected"), [("mean", 4), ("sum", 12), ("min", 1), ("max", 8), ("last", 3)]
)
def test_records_for_one_pair_combine(combine, expected):
    cells = cells_of([(7, 10, 8), (2, 10, 5), (7, 30, 3)], [(7, 20, 1)])
    pairs, values = cells.values(combine)
    assert (pairs.tolist(), values.tolist()) == ([2, 7], [5, expected])


def test_the_mean_of_equal_values_is_that_value():
    assert cells_of([(0, 0, 0.1)] * 3).values("mean")[1].tolist() == [0.1]


def test_a_failure_is_noted_and_is_no_value():
    cells = cells_of([(0, 1, 5), (0, 2, np.nan), (1, 1, np.nan)])
    assert cells.table()["failed_time"].tolist() == [2, 1]
    for combine in ("mean", "sum", "min", "max", "last"):
        assert [column.tolist() for column in cells.values(combine)] == [[0], [5]]


def test_cells_are_the_same_wherever_the_batches_are_cut():
    random = np.random.default_rng(0)
    records = np.column_stack([random.integers(9, size=(500, 2)), random.lognormal(size=500)])
    whole = cells_of(records).table()
    for pieces in (2, 7, 500):
        assert cells_of(*np.array_split(records, pieces)).table().tobytes() == whole.tobytes()
