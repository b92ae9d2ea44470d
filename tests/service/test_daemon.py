"""The daemon as a process, against Apache Kafka and Prometheus."""

import shutil
import subprocess
from pathlib import Path

import pytest

from telemon.evaluation.network import Network
from telemon.settings import DAY, Settings
from tests.deployment import TELEMON, Deployment
from tests.outputs import cells, errors, expected_cells, start_of
from tests.server import free_addresses

MIDNIGHT = 1736899200  # 2025-01-15
SLOT = 1800
NETWORK = Network(sites=8, slot_seconds=SLOT, share=0.3)


def starts(days):
    return list(range(MIDNIGHT, MIDNIGHT + int(days * DAY), SLOT))


def records(slots):
    return [record for start in slots for record in NETWORK.records(start)]


def truth(start, *pair):
    return NETWORK.truth(start)[NETWORK.pairs.index(pair)]


@pytest.fixture
def daemon(kafka, tmp_path):
    with Deployment(kafka, tmp_path, f"slot_seconds = {SLOT}") as deployment:
        yield deployment


def test_a_backlog_comes_back_completed_and_prometheus_sees_it(daemon, prometheus):
    week = starts(7)
    daemon.create_input()
    for day, codec in enumerate((None, "gzip", "snappy", "lz4", "zstd", None, None)):
        daemon.produce(records(starts(day + 1)[len(starts(day)) :]), compression_type=codec)
    daemon.start()
    rankings = daemon.messages("alerts", at_least=len(week))
    settled = daemon.messages("settled", at_least=len(starts(6)))
    slots = daemon.messages("slots", at_least=len(week))

    assert [start_of(slot) for slot in slots] == week
    assert [start_of(ranking) for ranking in rankings] == week
    assert [start_of(slot) for slot in settled] == starts(6)
    assert [slot["partial"] for slot in slots] == [False] * (len(week) - 1) + [True]
    assert cells(slots, "measured") == expected_cells(records(week), SLOT)
    assert cells(settled, "measured") == expected_cells(records(starts(6)), SLOT)
    error, last_value_error = errors(slots, truth)
    assert error < last_value_error

    assert [daemon.get(path)[0] for path in ("/healthz", "/readyz", "/other")] == [200, 200, 404]
    server = prometheus(target=daemon.address)
    solves = server.wait_for("telemon_solves_total")
    assert {each.labels["start"]: each.value for each in solves} == {"cold": 1, "warm": 5}
    top = sorted((each.value for each in server.query("telemon_topk_value")), reverse=True)
    assert top == [entry["value"] for entry in rankings[-1]["entries"]]
    assert server.query("telemon_audit_error_ratio > 0")
    page = daemon.get("/metrics")[1].encode()
    subprocess.run(["promtool", "check", "metrics"], input=page, check=True)
    daemon.stop()


def test_a_restart_skips_and_repeats_nothing_and_solves_warm(daemon):
    everything = records(starts(3.5))
    half = len(records(starts(1.5))) + 5
    daemon.config.write_text(daemon.config.read_text().replace("idle_seconds = 3", ""))
    daemon.create_input()
    daemon.produce(everything[:half])
    daemon.start()
    daemon.until(lambda: daemon.events("day settled"))
    daemon.stop()

    daemon.produce(everything[half:] + records(starts(4)[-3:]))
    daemon.start()
    slots = daemon.messages("slots", at_least=len(starts(3.5)))[: len(starts(3.5))]
    daemon.until(lambda: len(daemon.events("day settled")) == 3)
    daemon.stop()

    assert [start_of(slot) for slot in slots] == starts(3.5)
    assert cells(slots, "measured") == expected_cells(everything, SLOT)
    assert [start_of(slot) for slot in daemon.messages("settled")] == starts(3)
    assert [event["start"] for event in daemon.events("day settled")] == ["cold", "warm", "warm"]


def test_a_late_topic_a_quiet_partition_and_bad_records_stop_nothing(daemon):
    daemon.start()
    daemon.until(lambda: daemon.events("waiting for input topics to be created"))
    assert daemon.get("/readyz") == (503, "the input cannot be read\n")

    daemon.create_input()
    good = records(starts(0.25))
    wrong = [good[0] | {"time": "2199-01-01T00:00:00Z"}, good[0] | {"time": 0}, b"\xff{"]
    daemon.produce(good[:50] + wrong + good[50:], partitions=2)
    slots = daemon.messages("slots", at_least=len(starts(0.25)))
    assert cells(slots, "measured") == expected_cells(good, SLOT)

    letters = {letter["reason"]: letter for letter in daemon.messages("dead_letters", at_least=3)}
    assert letters.keys() == {"future", "too_late", "malformed"}
    assert letters["malformed"]["record"] == "\\xff{"
    assert letters["malformed"]["source"] == f"{daemon.topic}:0"
    assert 'telemon_records_rejected_total{reason="future"} 1.0' in daemon.get("/metrics")[1]


def test_without_a_broker_it_waits_not_ready_and_still_stops(tmp_path):
    with Deployment(free_addresses(1)[0], tmp_path) as daemon:
        daemon.start()
        daemon.until(lambda: daemon.events("waiting for Kafka"))
        assert (daemon.get("/healthz")[0], daemon.get("/readyz")[0]) == (200, 503)

        command = [*TELEMON, "run", "--config", daemon.config]
        second = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (second.returncode, "another telemon" in second.stderr) == (1, True)
        daemon.stop()


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs the promtool program")
def test_the_shipped_prometheus_settings_scrape_the_default_address():
    path = Path(__file__).parents[2] / "deploy/prometheus/prometheus.yml"
    subprocess.run(["promtool", "check", "config", path], check=True)
    assert f'"{Settings().http.listen}"' in path.read_text()
