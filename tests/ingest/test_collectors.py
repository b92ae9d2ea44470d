"""Each preset, on records in the shape that its collector writes."""

import base64
import json
from datetime import datetime

import pytest

from telemon.settings import Settings
from tests.ingest.reading import S0, S1, S2, Outcome, sample

R1, R2, R3, R4 = (f"192.0.2.{number}" for number in range(1, 5))
T10, T20, T30, T40 = (f"192.0.2.{number}0" for number in range(1, 5))
A, B, C = (f"ps-{letter}.example.net" for letter in "abc")
GOFLOW2 = pytest.mark.parametrize(
    ("name", "written_as"), [("goflow2.jsonl", "goflow2"), ("goflow2-bin.hex", "goflow2-protobuf")]
)
PMACCT = {"format": "pmacct", "timezone": "UTC"}
BERLIN = {"format": "pmacct", "timezone": "Europe/Berlin"}


@GOFLOW2
def test_goflow2_sums_scaled_bytes_by_the_collectors_clock(name, written_as):
    outcome = Outcome(sample(name), {"format": written_as}, now=S0 + 660)
    assert outcome.cells("bytes") == {(R1, R2): 2_500_000, (R3, R1): 6_000_000, (R2, R3): 300_000}
    assert len(outcome.rig.messages("slot")) == 1
    assert outcome.rig.messages("slot")[0]["unit"] == "B"
    assert outcome.counts == {"timely": 4, "no_multiplier": 1}
    assert outcome.rig.pipeline.intake.fastest() < S1


@GOFLOW2
def test_goflow2_takes_a_default_for_a_rate_that_is_not_known_yet(name, written_as):
    mapping = {"values": {"bytes": {"default_multiplier": 1000}}}
    cells = Outcome(sample(name), {"format": written_as, "mapping": mapping}).cells("bytes")
    assert (cells[R4, R2], cells[R3, R1]) == (9_000_000, 6_000_000)


@GOFLOW2
def test_goflow2_by_as_number_or_by_prefix(name, written_as):
    by_as = {"format": written_as, "mapping": {"origin": "src_as", "destination": "dst_as"}}
    assert Outcome(sample(name), by_as).cells("bytes") == {("64496", "64497"): 8_800_000}
    by_site = {"format": written_as, "mapping": {"origin": "src_addr", "destination": "dst_addr"}}
    nodes = {"prefixes": {"198.51.100.0/24": "ams", "203.0.113.0/24": "fra"}}
    assert Outcome(sample(name), by_site, nodes=nodes).cells("bytes") == {("ams", "fra"): 8_800_000}


def test_a_binary_message_may_hold_several_flows_and_a_cut_one_keeps_its_bytes():
    first, second, third = sample("goflow2-bin.hex", 1, 2, 3)
    outcome = Outcome([first + second + third[:50]], {"format": "goflow2-protobuf"})
    assert outcome.cells("bytes") == {(R1, R2): 2_500_000}
    assert base64.b64decode(outcome.dead_letters[0]["record_base64"]) == third[:50]


def test_goflow2_with_its_sample_mapping_file():
    outcome = Outcome(sample("goflow2-mapped.jsonl"), {"format": "goflow2"})
    pair = ("2001:db8::1", "2001:db8::2")
    assert outcome.cells("bytes") == {pair: 1_200_000}
    assert outcome.cells("bytes", S1) == {pair: 800_000}
    assert outcome.counts == {"timely": 2, "unattributed": 1}
    assert outcome.rig.sample("unattributed_total", metric="bytes") == 64_000


@pytest.mark.parametrize("join", [list, lambda lines: [b"\n".join(lines)]], ids=["each", "as one"])
def test_pmacct_adds_up_the_purges_of_a_bin_and_skips_its_markers(join):
    outcome = Outcome(join(sample("pmacct.jsonl")), PMACCT)
    assert outcome.cells("bytes") == {(R1, R2): 10_000_000}
    assert outcome.counts == {"timely": 2, "filtered": 2, "unattributed": 1}
    assert (outcome.unattributed, outcome.dead_letters) == ({"bytes": 40_000}, [])


def test_pmacct_keeps_a_bin_open_for_the_next_purge():
    first, again = sample("pmacct.jsonl", 2, 5)
    later = [json.loads(first) | {"stamp_inserted": str(start)} for start in (S1, S1, S2, S2)]
    assert Outcome([first, *later, again], PMACCT).cells("bytes") == {(R1, R2): 10_000_000}

    hasty = Outcome([first, *later, again], PMACCT, closing={"grace_seconds": 0})
    assert hasty.cells("bytes") == {(R1, R2): 9_000_000}
    assert hasty.cells("bytes", kind="settled") == {(R1, R2): 10_000_000}


def test_pmacct_times():
    outcome = Outcome(sample("pmacct-times.jsonl"), BERLIN, now=S0 + 660)
    assert outcome.cells("bytes") == {(R1, R2): 700}
    repeated, missing = (letter["detail"] for letter in outcome.dead_letters)
    assert "clock change" in repeated
    assert "kafka_history" in missing
    as_utc = Outcome(sample("pmacct-times.jsonl", 3), PMACCT, now=S0 + 660)
    assert as_utc.counts == {"future": 1}


@pytest.mark.parametrize(("sent", "meant"), [("00:35", "00:30"), ("01:35", "01:30")])
def test_the_kafka_timestamp_says_which_of_a_repeated_hour_is_meant(sent, meant):
    sent, meant = (datetime.fromisoformat(f"2026-10-25T{at}Z").timestamp() for at in (sent, meant))
    outcome = Outcome(sample("pmacct-times.jsonl", 4), BERLIN, now=sent, timestamps=[sent])
    assert outcome.cells("bytes", meant) == {(R1, R2): 800}


def test_the_kafka_timestamp_stands_in_for_a_missing_time_only_on_request():
    timeless = sample("pmacct-times.jsonl", 5)
    assert Outcome(timeless, BERLIN, timestamps=[S0 + 7]).counts == {"bad_time": 1}
    outcome = Outcome(timeless, BERLIN | {"use_kafka_time": True}, timestamps=[S0 + 7])
    assert outcome.cells("bytes") == {(R1, R2): 1600}


def test_line_protocol():
    outcome = Outcome(sample("telegraf-ping.lp"), {"format": "influx"})
    assert outcome.cells("rtt") == {("probe-a", T20): 13.75, ("probe-a", T30): "unreachable"}
    assert outcome.cells("loss") == {("probe-a", T20): 0.2, ("probe-a", T30): 1}
    assert outcome.cells("rtt", S1)["probe-b", "2001:db8::20"] == 0.25
    assert outcome.cells("loss", S1)["probe-b", "2001:db8::20"] == 0
    assert outcome.counts == {"timely": 4, "probe_error": 1}


def test_the_least_rtt_is_that_of_the_fastest_packet():
    metrics = {"rtt": {"combine": "min"}}
    outcome = Outcome(sample("telegraf-ping.lp", 1, 2), {"format": "influx"}, metrics=metrics)
    assert outcome.cells("rtt") == {("probe-a", T20): 9.5}


def test_line_protocol_with_escapes_comments_and_quoted_text():
    [line] = sample("telegraf-ping.lp", 5)
    line = line.replace(b"ttl=64i", rb'note="a, \"b\" average_response_ms=9",up=t')
    entry = {"format": "influx", "mapping": {"origin": "tags.site", "keep": {"fields.up": True}}}
    outcome = Outcome([b"# exported\r\n" + line + b"\r\n", b"cpu idle=9 1", b"ping"], entry)
    assert outcome.cells("rtt", S1) == {("Lab 2, east", "2001:db8::20"): 0.25}
    assert outcome.counts == {"timely": 1, "filtered": 1, "malformed": 1}


def test_telegraf_json():
    outcome = Outcome(sample("telegraf-ping.jsonl"), {"format": "telegraf"})
    alive = {("probe-a", T20): 10, ("probe-a", T40): 7.5, ("probe-b", T10): 11}
    dead = [("probe-a", T30), ("probe-b", T30)]
    assert outcome.cells("rtt") == alive | dict.fromkeys(dead, "unreachable")
    assert outcome.cells("loss") == dict.fromkeys(alive, 0) | dict.fromkeys(dead, 1)
    assert outcome.counts == {"timely": 5, "filtered": 1}


@pytest.mark.parametrize(("unit", "result"), [("ms", "timely"), ("s", "future")])
def test_a_unit_of_time_that_is_set_is_not_second_guessed(unit, result):
    entry = {"format": "telegraf", "time_unit": unit}
    assert Outcome(sample("telegraf-ping.jsonl", 2), entry).counts == {result: 1}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (1, {"rtt": {(A, B): 12.5}, "loss": {(A, B): 0}}),
        (2, {"rtt": {(A, C): "unreachable"}, "loss": {(A, C): 1}}),
        (3, {"delay": {(A, B): 0.2}, "loss": {(A, B): 0.02}}),
        (4, {"throughput": {(B, A): 936e6}}),
        (5, {}),
    ],
)
def test_perfsonar(line, expected):
    outcome = Outcome(sample("perfsonar.jsonl", line), {"format": "perfsonar"})
    metrics = [message["metric"] for message in outcome.rig.messages("slot")]
    assert {metric: outcome.cells(metric) for metric in metrics} == expected
    assert outcome.counts == {"timely" if expected else "probe_error": 1}


def test_perfsonar_buckets_have_a_width_and_a_negative_delay_costs_no_loss():
    record = json.loads(*sample("perfsonar.jsonl", 3))
    record["test"]["spec"]["bucket-width"] = 0.01
    assert Outcome([record], {"format": "perfsonar"}).cells("delay") == {(A, B): 2}
    record["result"]["histogram-latency"] = {"-1.00": 98}
    outcome = Outcome([record], {"format": "perfsonar"})
    assert (outcome.cells("delay"), outcome.cells("loss")) == ({}, {(A, B): 0.02})


def test_throughput_is_never_summed():
    outcome = Outcome(sample("perfsonar.jsonl", 4, 4), {"format": "perfsonar"})
    assert outcome.cells("throughput") == {(B, A): 936e6}


def test_ripe_atlas():
    outcome = Outcome(sample("ripe-atlas-ping.jsonl"), {"format": "ripe-atlas"})
    assert outcome.cells("rtt") == {("900001", T20): 22, ("900001", T30): "unreachable"}
    assert outcome.cells("loss") == {("900001", T20): 1 / 3, ("900001", T30): 1}
    assert outcome.counts == {"timely": 3, "probe_error": 1, "late": 1}
    assert outcome.cells("rtt", S0 - 7200, "settled")["900002", T20] == 30


def test_a_block_changes_only_its_own_keys_of_a_preset_metric():
    inputs = [{"format": "goflow2"}, {"format": "pmacct", "topic": "other"}]
    settings = Settings(input=inputs, metrics={"bytes": {"absent": "missing"}})
    assert (settings.metric("bytes").combine, settings.metric("bytes").absent) == ("sum", "missing")
    assert settings.grace_seconds == 600
    assert Settings().metric("bytes").combine == "mean"
