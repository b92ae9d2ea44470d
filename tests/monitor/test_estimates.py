"""What must hold of both the live and the settled estimates."""

from functools import cache

import numpy as np
import pytest

from telemon import State
from telemon.evaluation.network import Network
from tests.monitor.traffic import (
    DAY,
    DESTINATION,
    HOUR,
    ORIGIN,
    PAIRS,
    coverage,
    hidden_since,
    last_value,
    live,
    nmae,
    sampled,
    settled,
    traffic,
)

pytestmark = pytest.mark.parametrize("fill", [live, settled])

TRUTH = traffic(days=6)
SEEN = sampled(TRUTH)
LATER = hidden_since(SEEN, 4 * DAY)


@cache
def undisturbed(fill):
    return fill(SEEN)


def usual_error(fill, cells=LATER):
    return nmae(undisturbed(fill).value, TRUTH, cells)


def test_measurements_pass_through_and_estimates_are_marked(fill):
    result, measured = undisturbed(fill), ~np.isnan(SEEN)
    for array in (result.value, result.low, result.high):
        assert np.array_equal(array[measured], SEEN[measured])
    assert np.array_equal(result.state == State.MEASURED, measured)
    assert np.all(result.state[LATER] == State.ESTIMATED)
    assert np.all((result.low < result.value)[LATER] & (result.value < result.high)[LATER])


def test_estimates_beat_the_last_value_from_the_first_day(fill):
    assert usual_error(fill) < 0.4 * nmae(last_value(SEEN), TRUTH, LATER)
    seen, truth = SEEN[:DAY], TRUTH[:DAY]
    cells = hidden_since(seen, 12) & ~np.isnan(last_value(seen))
    assert nmae(fill(seen).value, truth, cells) < 0.9 * nmae(last_value(seen), truth, cells)


def test_intervals_cover_about_nine_in_ten(fill):
    assert 0.85 < coverage(undisturbed(fill), TRUTH, hidden_since(SEEN, 2 * DAY)) < 0.95


def test_two_measurements_that_agree_do_not_make_intervals_narrow(fill):
    result = fill(np.array([[812.5, 90.5], [820, np.nan]]), PAIRS[:2])
    assert result.high[1, 1] > 1.5 * result.low[1, 1]


def test_silent_origins_are_estimated_with_honest_intervals(fill):
    _, origin = np.unique(ORIGIN, return_inverse=True)
    silent = np.random.default_rng(0).random((len(TRUTH) // 6, origin.max() + 1)) < 0.15
    seen = np.where(np.repeat(silent, 6, axis=0)[:, origin], np.nan, TRUTH)
    result, cells = fill(seen), hidden_since(seen, 3 * DAY)
    assert nmae(result.value, TRUTH, cells) < 0.4 * nmae(last_value(seen), TRUTH, cells)
    assert 0.82 < coverage(result, TRUTH, cells) < 0.97


def test_a_pair_never_measured_is_estimated_from_its_ends(fill):
    network = Network(sites=20, slot_seconds=HOUR)
    truth = traffic(days=3, network=network)
    seen = np.where(np.random.default_rng(0).random(len(network.pairs)) < 0.4, truth, np.nan)
    result, cells = fill(seen, network.pairs), hidden_since(seen, 2 * DAY)
    slot_mean = np.broadcast_to(truth.mean(axis=1, keepdims=True), truth.shape)
    assert nmae(result.value, truth, cells) < 0.6 * nmae(slot_mean, truth, cells)
    assert 0.82 < coverage(result, truth, cells) < 0.97


def test_a_pair_is_unknown_only_if_an_end_was_never_measured(fill):
    unheard = (ORIGIN == "ams") | (DESTINATION == "ath")
    result = fill(np.where(unheard, np.nan, SEEN[: 2 * DAY]))
    assert np.all((result.state[DAY:] == State.UNKNOWN) == unheard)
    assert np.isnan([result.value[:, unheard], result.low[:, unheard]]).all()


def test_an_origin_that_stays_silent_for_days_becomes_unknown(fill):
    seen = SEEN.copy()
    seen[DAY:, ORIGIN == "ams"] = np.nan
    state = fill(seen).state[:, ORIGIN == "ams"]
    assert np.all(state[3 * DAY] == State.ESTIMATED)
    assert np.all(state[5 * DAY] == State.UNKNOWN)


@pytest.mark.parametrize("unit", [1e-12, 8e9])
def test_results_do_not_depend_on_the_unit(fill, unit):
    result, expected = fill(SEEN[: 2 * DAY] * unit), fill(SEEN[: 2 * DAY])
    for name in ("value", "low", "high"):
        assert np.allclose(getattr(result, name) / unit, getattr(expected, name), equal_nan=True)


def test_estimates_stay_within_the_range(fill):
    rng = np.random.default_rng(0)
    loss = rng.normal(rng.random(len(PAIRS)), 0.4, (2 * DAY, len(PAIRS))).clip(0, 1)
    result = fill(sampled(loss), bounds=(0, 1))
    assert (np.nanmin(result.low), np.nanmax(result.high)) == (0, 1)


def test_negative_values_are_estimated_where_the_range_allows(fill):
    result = fill(-SEEN, bounds=(-np.inf, np.inf))
    assert nmae(-result.value, TRUTH, LATER) < 1.2 * usual_error(fill)


@pytest.mark.parametrize("value", [0.0, 42.0])
def test_a_metric_that_never_changes_is_estimated_as_that_value(fill, value):
    result = fill(sampled(np.full((2 * DAY, len(PAIRS)), value)))
    assert np.allclose(result.value[DAY:], value, rtol=1e-3, atol=0)


def test_zero_and_constant_pairs_stay_so_and_spoil_no_others(fill):
    truth = TRUTH.copy()
    truth[:, 0:6], truth[:, 6:12] = 0, 500
    value = fill(sampled(truth)).value
    assert value[4 * DAY :, 0:6].max() < 1
    assert np.abs(value[4 * DAY :, 6:12] - 500).mean() < 10
    others = LATER & (np.arange(len(PAIRS)) >= 12)
    assert nmae(value, truth, others) < 1.15 * usual_error(fill, others)


def test_a_metric_that_was_zero_at_first_is_followed_later(fill):
    seen = SEEN.copy()
    seen[: DAY + 6] *= 0
    assert nmae(fill(seen).value, TRUTH, LATER) < 0.9 * nmae(last_value(SEEN), TRUTH, LATER)


def test_an_empty_day_does_not_spoil_later_slots(fill):
    seen = SEEN.copy()
    seen[2 * DAY : 3 * DAY] = np.nan
    assert nmae(fill(seen).value, TRUTH, LATER) < 1.25 * usual_error(fill)


@pytest.mark.parametrize("slot", [0, 3 * DAY + 23])
def test_one_slot_ten_thousand_times_too_large_does_not_spoil_later_slots(fill, slot):
    seen = SEEN.copy()
    seen[slot] *= 10_000
    result = fill(seen)
    assert np.nanmax(result.value[slot]) >= np.nanmax(seen[slot])
    assert nmae(result.value, TRUTH, LATER) < 1.15 * usual_error(fill)


@pytest.mark.parametrize("factor", [0.1, 1000])
@pytest.mark.parametrize("shifted", [slice(0, 8), slice(None)])
def test_a_level_shift_is_followed(fill, shifted, factor):
    truth = TRUTH.copy()
    truth[3 * DAY :, shifted] *= factor
    seen = sampled(truth)
    value, cells = fill(seen).value[:, shifted], LATER[:, shifted]
    carried = nmae(last_value(seen)[:, shifted], truth[:, shifted], cells)
    assert nmae(value, truth[:, shifted], cells) < 1.1 * carried


@pytest.mark.parametrize("pairs", [1, 2, 6])
def test_a_tiny_network_is_estimated_about_as_well_as_by_the_last_value_or_better(fill, pairs):
    seen, truth, cells = SEEN[:, :pairs], TRUTH[:, :pairs], LATER[:, :pairs]
    value = fill(seen, PAIRS[:pairs]).value
    assert nmae(value, truth, cells) < 1.05 * nmae(last_value(seen), truth, cells)


@pytest.mark.parametrize("seed", range(8))
def test_arbitrary_values_give_finite_ordered_estimates(fill, seed):
    rng = np.random.default_rng(seed)
    pairs, slots = PAIRS[: rng.integers(1, 20)], rng.integers(1, 60)
    values = 10.0 ** rng.uniform(-rng.integers(30), rng.integers(1, 30), (slots, len(pairs)))
    values *= rng.random(values.shape) < rng.choice([0.1, 1])
    result = fill(sampled(values, rng.choice([0.02, 0.3, 1]), seed), pairs)
    known = result.state != State.UNKNOWN
    assert np.isfinite(result.high[known]).all()
    assert np.all((result.low[known] >= 0) & (result.low <= result.value)[known])
    assert np.all((result.value <= result.high)[known])
