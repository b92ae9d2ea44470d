"""Which slot a record ends up in, and when that slot closes."""

import math

import numpy as np
import pytest

from telemon.ingest.closer import Closer
from telemon.ingest.intake import Intake
from telemon.ingest.records import Batch, Reason
from telemon.ingest.strays import Supply
from telemon.settings import DAY, Settings

NOON = 1768478400
HOUR = 3600


class Rig:
    """Ingest with times relative to noon. Each record adds 1 to its slot, unless told otherwise."""

    def __init__(self, **settings):
        settings = Settings(**settings)
        self.intake = Intake(settings)
        self.closer = Closer(self.intake, settings)
        self.rejected = []
        self.late = 0
        self.partial = []

    def add(self, partition, *times, supply=Supply.CAUGHT_UP, now=math.inf, **columns):
        defaults = {"value": 1, "metric": "value", "origin": "a", "destination": "b", "raw": b""}
        defaults |= {"weight": 1, "failed": False, "exporter": "a"}
        batch = Batch.of(
            time=[NOON + time for time in times],
            position=range(len(times)),
            **{name: [value] * len(times) for name, value in defaults.items()} | columns,
        )
        receipt = self.intake.add(partition, batch, supply, NOON + now)
        self.rejected += [rejection.reason for rejection in receipt.rejected]
        self.late += receipt.late

    def close(self, *active, now=math.inf):
        self.closer.follow(active, NOON + now)
        return self.drain()

    def finish(self):
        for partition in self.intake.partitions:
            self.add(partition, supply=Supply.ENDED)
        self.closer.finish()
        return self.drain()

    def drain(self):
        sums = {}
        while (start := self.closer.next_start()) is not None:
            slot = self.closer.close(start)
            sums[start - NOON] = slot.cells["value"].values("sum")[1].sum()
            self.partial += [start - NOON] * slot.partial
        return sums

    def settling(self, start):
        return self.intake.ledgers["value"].kept[NOON + start].values("sum")[1].sum()


def test_a_slot_is_half_open_and_closes_after_the_grace_period():
    rig = Rig()
    rig.add("p", 0, 299.999, 300, 359, 359)
    assert rig.close("p") == {}
    rig.add("p", 100, 360, 360)
    assert rig.close("p") == {0: 3}


def test_the_slowest_active_partition_decides():
    rig = Rig()
    rig.add("fast", *range(0, 1200, 100))
    rig.add("slow", 0, 400, 400)
    assert rig.close("fast", "slow", "unheard") == {}
    assert rig.close("fast", "slow") == {0: 4}
    assert rig.close("fast") == {300: 5, 600: 3}


def test_the_order_in_which_partitions_are_read_changes_nothing():
    random = np.random.default_rng(0)
    times = {name: np.arange(0, 6000, 7) - random.exponential(40, 858) + 900 for name in "pqr"}

    def read(order):
        rig, sums = Rig(), {}
        pieces = {name: np.array_split(own, order.count(name)) for name, own in times.items()}
        for name in order:
            rig.add(name, *pieces[name].pop(0))
            sums |= rig.close(*times)
        return sums | rig.finish(), rig.late

    live = read(list("pqr" * 200))
    assert live[1] > 0
    assert read(list("pqr")) == live
    assert read(list(random.permutation(list("pqr" * 9)))) == live


def test_a_late_record_counts_until_its_day_settles():
    rig = Rig()
    rig.add("p", 0, 1, *range(300, 15 * HOUR + 1, 300), 15 * HOUR)
    assert rig.close("p")[0] == 2
    rig.add("p", 2)
    assert (rig.late, rig.settling(0), rig.rejected) == (1, 3, [])
    rig.add("p", 15 * HOUR + 60, 15 * HOUR + 60, 3)
    assert (rig.settling(0), rig.rejected) == (3, [Reason.TOO_LATE])


@pytest.mark.parametrize("wrong", [-NOON, -3 * DAY, 49 * DAY, 70 * 365 * DAY])
@pytest.mark.parametrize("index", [0, 1, 2, 50, 99, 100])
@pytest.mark.parametrize("pieces", [1, 101])
def test_one_wrong_clock_changes_nothing_else(wrong, index, pieces):
    times = list(range(0, 3000, 30))
    times.insert(index, wrong)
    rig, sums = Rig(), {}
    for piece in np.array_split(times, pieces):
        rig.add("p", *piece)
        sums |= rig.close("p")
    assert sums | rig.finish() == dict.fromkeys(range(0, 3000, 300), 10)
    assert len(rig.rejected) == 1


def test_a_burst_of_wrong_clocks_changes_nothing_else():
    rig = Rig()
    rig.add("p", 0, 1, *[40 * DAY] * 300, *np.linspace(2, 299, 998), supply=Supply.FLOWING)
    assert rig.finish() == {0: 1000}
    assert rig.rejected == [Reason.WRONG_CLOCK] * 300


@pytest.mark.parametrize("times", [(0, 1, 2 * HOUR, 2), (2 * HOUR, 0, 1, 2), (0, 1, 2, 2 * HOUR)])
def test_one_record_some_hours_ahead_closes_nothing(times):
    rig = Rig()
    rig.add("p", *times)
    assert rig.close("p") == {}
    assert rig.close() == {0: 3}


@pytest.mark.parametrize("piece", [1, 7, 10_000])
@pytest.mark.parametrize("ahead", [1200, HOUR, 9 * HOUR])
@pytest.mark.parametrize(("burst", "first"), [(2, False), (2, True), (50, False), (50, True)])
def test_a_collector_that_runs_ahead_makes_nobody_late(piece, ahead, burst, first):
    records = []
    for start in range(0, 3000, 300):
        right = [(start + 30 * step, "abc"[step % 3]) for step in range(10)]
        wrong = [(start + ahead + step, "yz"[step % 2]) for step in range(burst)]
        records += wrong + right if first else right + wrong
    rig, sums = Rig(), {}
    for index in range(0, len(records), piece):
        times, exporters = zip(*records[index : index + piece], strict=True)
        values = [exporter in "abc" for exporter in exporters]
        rig.add("p", *times, exporter=exporters, value=values, supply=Supply.FLOWING)
    rig.add("p", supply=Supply.CAUGHT_UP)
    sums |= rig.close("p")
    assert (sums, rig.late, rig.rejected) == (dict.fromkeys(range(0, 2400 + 1, 300), 10), 0, [])


def test_a_backlog_that_is_read_bit_by_bit_follows_no_clock_that_is_ahead():
    rig, sums = Rig(), {}
    for start in range(0, 6000, 300):
        rig.add("p", *range(start, start + 300, 30), exporter=list("abcdeabcde"))
        rig.add("p", *[start + HOUR] * 40, exporter=["z"] * 40, value=[0] * 40, now=7000)
        sums |= rig.close("p")
    assert (sums, rig.late) == (dict.fromkeys(range(0, 5700, 300), 10), 0)


@pytest.mark.parametrize(
    ("after", "how"),
    [
        ([0, 1], {"exporter": ["a", "b"]}),
        ([0, 100, 200, 360, 360], {}),
        ([0, 1], {"supply": Supply.IDLE}),
        ([0, 1, 2], {"exporter": ["a", "c", "d"], "now": HOUR + 9}),
    ],
    ids=["everybody leaps", "it lasts", "nobody objects", "the host's clock agrees"],
)
def test_the_end_of_a_gap_is_believed_on_evidence(after, how):
    rig = Rig()
    rig.add("p", 0, 1, 2, exporter=["a", "b", "a"])
    rig.add("p", *(HOUR + time for time in after), **how)
    assert rig.close("p")[0] == 3


def test_slots_with_lost_records_close_as_partial():
    rig = Rig()
    rig.add("p", *range(0, 500, 50))
    rig.intake.lose("p")
    rig.add("p", *range(700, 1500, 50))
    rig.finish()
    assert rig.partial == [300, 600]


def test_a_flood_of_nodes_displaces_nothing():
    rig = Rig(limits={"nodes": 3})
    rig.add("p", *range(5), origin=list("acdab"))
    assert (rig.rejected, rig.finish()) == ([Reason.TOO_MANY_NODES], {0: 4})


def test_a_lone_record_from_1970_waits_through_silence():
    rig = Rig()
    rig.add("p", -NOON, supply=Supply.IDLE)
    assert rig.close() == {}
    rig.add("p", 0, 1, 2)
    assert (rig.close(), rig.rejected) == ({0: 3}, [Reason.WRONG_CLOCK])


def test_a_lone_record_in_an_idle_partition_must_agree_with_the_others():
    rig = Rig()
    rig.add("busy", 0, 1, 2)
    rig.add("right", 3, supply=Supply.IDLE)
    rig.add("wrong", 40 * DAY, supply=Supply.IDLE)
    assert rig.close() == {0: 4}
    rig.add("wrong", 300, 301, 302)
    assert (rig.close(), rig.rejected) == ({300: 3}, [Reason.WRONG_CLOCK])


def test_a_clock_that_is_ahead_of_the_host_makes_nobody_late():
    rig = Rig()
    rig.add("p", 0, 500, 500, HOUR, HOUR, 10, now=10)
    assert (rig.close("p"), rig.late, rig.rejected) == ({}, 0, [Reason.FUTURE] * 2)


def test_a_real_gap_is_published_up_to_the_limit_and_loses_nothing():
    rig = Rig(closing={"max_gap_slots": 2})
    rig.add("p", 0, 1, 9 * DAY, 9 * DAY + 1, 9 * DAY + 600)
    expected = {0: 2, 300: 0, 600: 0, 9 * DAY: 2, 9 * DAY + 300: 0, 9 * DAY + 600: 1}
    assert (rig.finish(), rig.rejected) == (expected, [])


def test_silence_closes_the_open_slots_and_no_more():
    rig = Rig()
    rig.add("p", 0, 1, 310)
    assert rig.close(now=900) == {}
    assert rig.close(now=DAY) == {0: 2, 300: 1}
    assert rig.partial == [0, 300]

    rig.add("p", 320, 600, 601, 900, 1000, 1000)
    assert rig.close("p") == {600: 2}
    assert (rig.settling(300), rig.partial) == (2, [0, 300])


def test_a_partition_that_is_far_ahead_is_paused():
    rig = Rig()
    rig.add("slow", 0, 1, 2)
    rig.add("near", 600, 601, 602)
    rig.add("far", 3 * DAY, 3 * DAY, 3 * DAY)
    assert rig.intake.too_far_ahead(["slow", "near", "far"]) == {"far"}
    assert rig.intake.too_far_ahead(["far"]) == set()


def test_a_flood_of_names_displaces_nothing():
    rig = Rig(limits={"pairs": 3, "metrics": 1}, metrics={"rtt": {}})
    rig.add("p", *range(6), origin=list("abcdea"))
    rig.add("p", 7, 8, metric=["junk", "value"])
    assert rig.rejected == [Reason.TOO_MANY_PAIRS] * 2 + [Reason.TOO_MANY_METRICS]
    assert rig.finish() == {0: 5}


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"value": [-1]}, Reason.OUT_OF_RANGE),
        ({"value": [1e300]}, Reason.OUT_OF_RANGE),
        ({"value": [1.5], "metric": ["loss"]}, Reason.OUT_OF_RANGE),
        ({"value": [-80], "metric": ["dbm"]}, None),
        ({"origin": [""]}, Reason.BAD_NAME),
        ({"destination": ["x" * 256]}, Reason.BAD_NAME),
        ({"metric": ["nul\0"]}, None),
    ],
)
def test_limits_on_values_and_names(record, reason):
    rig = Rig(metrics={"loss": {"maximum": 1}, "dbm": {"minimum": -120}})
    rig.add("p", 0, supply=Supply.ENDED, **record)
    assert rig.rejected == ([reason] if reason else [])
    assert sum(len(ledger.open) for ledger in rig.intake.ledgers.values()) == (reason is None)


def test_a_time_in_the_wrong_unit_is_rejected():
    rig = Rig()
    rig.add("p", NOON * 999)
    assert rig.rejected == [Reason.FUTURE]
