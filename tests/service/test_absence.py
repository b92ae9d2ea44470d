"""What a slot says of a pair that has no value in it."""

from contextlib import closing

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs

from telemon.monitor import Solve
from telemon.service.checkpoint import restore_checkpoint, save_checkpoint
from telemon.service.store import Store
from tests.outputs import start_of
from tests.service.rig import HOUR, MIDNIGHT, Rig, record

FLOWS = {"input": [{"format": "goflow2"}]}
PROBES = {"input": [{"format": "ripe-atlas"}]}


def flow(hour, exporter, next_hop, size=100, **more):
    time = (MIDNIGHT + round(hour * HOUR)) * 10**9
    ends = {"sampler_address": exporter, "bgp_next_hop": next_hop}
    return {"time_received_ns": time, "bytes": size, "sampling_rate": 1} | ends | more


def ping(hour, target, rtt):
    counts = {"sent": 3, "rcvd": 3 * (rtt > 0), "avg": rtt}
    time = MIDNIGHT + round(hour * HOUR)
    return {"type": "ping", "timestamp": time, "prb_id": 1, "dst_addr": target} | counts


def pings(first, end, events):
    """A healthy path, probed three times an hour, and `events` by hour for the path to b."""
    records = []
    for hour in range(first, end):
        records += [ping(hour + third / 3, "a", 10) for third in range(3)]
        records += [ping(hour + 0.7, "b", events[hour])] if hour in events else []
    return records


def history(rig, kind, metric, pair):
    """By hour: the pair's state and value."""
    return {
        (start_of(message) - MIDNIGHT) // HOUR: (message["state"][row], message["value"][row])
        for message in rig.messages(kind)
        for row, own in enumerate(zip(message["origin"], message["destination"], strict=True))
        if (message["metric"], own) == (metric, pair)
    }


def states(rig, kind, metric, pair):
    return [state for state, _ in history(rig, kind, metric, pair).values()]


def restarted(rig, folder, settings):
    with closing(Store(folder)) as store:
        save_checkpoint(rig.pipeline, store)
        rig = Rig(**settings)
        assert restore_checkpoint(rig.pipeline, store)
    return rig


@pytest.mark.parametrize("kind", ["slot", "settled"])
def test_a_dead_path_is_unreachable_until_it_answers_across_days_and_restarts(kind, tmp_path):
    events = {0: 20, 1: 20, 2: -1, 52: 20}
    rig = Rig(**PROBES)
    for first in range(0, 56, 14):
        rig.feed(pings(first, first + 14, events))
        rig = restarted(rig, tmp_path, PROBES)
    rig.finish()
    rtt, loss = (history(rig, kind, metric, ("1", "b")) for metric in ("rtt", "loss"))
    assert {rtt[hour] for hour in range(2, 52)} == {("unreachable", None)}
    assert [rtt[hour][0] for hour in (1, 52, 53)] == ["measured", "measured", "estimated"]
    assert rtt[53][1] == pytest.approx(20, rel=0.2)
    assert loss[2] == ("measured", 1)
    assert {loss[hour] for hour in range(3, 52)} == {("estimated", 1)}
    ranking = [each for each in rig.messages("topk") if each["metric"] == "rtt"][10]
    assert [entry["destination"] for entry in ranking["entries"]] == ["a"]


def test_the_last_probe_of_a_slot_speaks_for_the_next():
    rig = Rig(**PROBES)
    rig.feed([ping(0, "b", 20), ping(0, "c", -1), ping(0.1, "b", -1), ping(0.1, "c", 20)])
    rig.feed(pings(0, 2, {})[1:])
    rig.finish()
    assert states(rig, "slot", "rtt", ("1", "b")) == ["measured", "unreachable"]
    assert states(rig, "slot", "rtt", ("1", "c")) == ["measured", "estimated"]


def test_a_failure_that_is_reported_late_counts_from_then_on():
    rig = Rig(**PROBES)
    rig.feed(pings(0, 4, {0: 20}))
    rig.feed([ping(1, "b", -1), *pings(4, 5, {})])
    rig.finish()
    assert states(rig, "slot", "rtt", ("1", "b"))[2:] == ["estimated"] + ["unreachable"] * 2
    assert states(rig, "settled", "rtt", ("1", "b")) == ["measured"] + ["unreachable"] * 4


def test_a_dead_path_outlasts_a_failed_solve_and_the_window(monkeypatch):
    rig = Rig(window_days=2, **PROBES)
    with monkeypatch.context() as patch:
        patch.setattr(Solve, "run", lambda _: 1 / 0)
        rig.feed(pings(0, 30, {0: 20, 1: -1}))
    rig.feed(pings(30, 104, {45: -1, 80: -1}))
    assert states(rig, "settled", "rtt", ("1", "b")) == ["unreachable"] * 72
    assert states(rig, "slot", "rtt", ("1", "b"))[1:] == ["unreachable"] * 102


def test_an_absent_flow_is_zero_only_if_its_exporter_was_heard(tmp_path):
    rig = Rig(**FLOWS)
    rig.feed([flow(0, *pair) for pair in ("ab", "ac", "ba")])
    rig.feed([flow(1, "a", "b"), flow(1, "b", "a", sampling_rate=0), flow(2, "a", "")])
    rig = restarted(rig, tmp_path, FLOWS)
    rig.feed([flow(3, "a", "d")])
    rig.finish()
    for kind in ("slot", "settled"):
        assert history(rig, kind, "bytes", ("a", "c")) == {0: ("measured", 100)} | dict.fromkeys(
            (1, 2, 3), ("measured", 0)
        )
        assert states(rig, kind, "bytes", ("b", "a")) == ["measured"] + ["estimated"] * 3
    assert history(rig, "settled", "bytes", ("a", "d"))[0] == ("measured", 0)


def test_an_origin_that_is_no_exporter_is_zero_if_its_exporter_was_heard():
    rig = Rig(input=[{"format": "goflow2", "mapping": {"origin": "src_as"}}])
    rig.feed([flow(0, "r1", "x", src_as=1), flow(0, "r2", "x", src_as=2)])
    rig.feed([flow(1, "r1", "x", src_as=3)])
    rig.finish()
    assert history(rig, "slot", "bytes", ("1", "x"))[1] == ("measured", 0)
    assert history(rig, "slot", "bytes", ("2", "x"))[1][0] == "estimated"


def test_zeros_do_not_keep_a_pair_in_the_window():
    rig = Rig(window_days=2, **FLOWS)
    rig.feed([flow(0, "a", "gone"), *(flow(half / 2, "a", "b") for half in range(170))])
    assert rig.messages("slot")[-1]["destination"] == ["b"]


@pytest.mark.parametrize(("began", "first", "learned"), [(0, 1200, True), (9, 300, False)])
def test_a_sum_that_began_in_the_middle_of_its_slot_is_kept_from_the_model(began, first, learned):
    rig = Rig(**FLOWS)
    rig.feed([flow(step / 12, "a", "b") for step in range(began, 12)])
    rig.feed([flow(step / 12, "c", "d") for step in range(12, 24)])
    rig.finish()
    for kind in ("slot", "settled"):
        sums = history(rig, kind, "bytes", ("a", "b"))
        assert sums[0] == ("measured", first)
        assert sums[1][0] == ("estimated" if learned else "unknown")


def test_names_that_differ_only_in_case_are_warned_of():
    rig = Rig()
    with capture_logs() as lines:
        rig.feed([record(0, "ams", "fra", 1), record(0, "ams", "FRA", 2)])
        rig.finish()
    assert [line["names"] for line in lines if "names" in line] == [[("FRA", "fra")]]


def test_names_stay_text_in_labels():
    name = 'a"} 1\nforged{x="\\'
    rig = Rig()
    rig.feed([record(0, name, "b", 1, metric=name)])
    rig.finish()
    text = generate_latest(rig.pipeline.telemetry.registry).decode()
    families = {family.name: family for family in text_string_to_metric_families(text)}
    [top] = families["telemon_topk_value"].samples
    assert (top.labels["origin"], top.labels["metric"]) == (name, name)
