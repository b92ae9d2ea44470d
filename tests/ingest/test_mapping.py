"""An operator's own mapping, the names of nodes, and bytes that are no record at all."""

import random

import pytest

from telemon.ingest.checks import Checks
from telemon.ingest.formats import decoder_for
from telemon.ingest.formats.decoder import MappedDecoder
from telemon.ingest.formats.table import Table
from telemon.ingest.records import Chunk
from telemon.ingest.verdicts import verdicts
from telemon.settings import Settings, SettingsError
from tests.ingest.reading import S0, Outcome, sample


def native(origin, destination="z", value=1, **more):
    return {"time": S0, "origin": origin, "destination": destination, "value": value, **more}


def test_nested_fields_with_scale_multiplier_weight_and_filters():
    mapping = {
        "time": "at.ms",
        "origin": ["from.site", "hops.0"],
        "destination": r"to\.site",
        "keep": {"kind": ["flow", 6]},
        "drop": {"test": True},
        "values": {
            "bits": {"field": "n.octets", "scale": 8, "multiplier": "n.rate"},
            "jitter": {"field": "n.jitter", "weight": "n.count"},
        },
    }
    base = {"at": {"ms": S0 * 1000}, "from": {"site": "a"}, "to.site": "b", "kind": "flow"}
    records = [
        base | {"n": {"octets": 10, "rate": 100, "jitter": 1, "count": 3}, "metric": "ignored"},
        base | {"n": {"jitter": "5", "count": 1}, "kind": "6", "from": None, "hops": ["a", "x"]},
        base | {"n": {"octets": 1, "rate": 1}, "kind": "other"},
        base | {"n": {"octets": 1, "rate": 1}, "test": True},
        base | {"n": {}},
    ]
    outcome = Outcome(records, {"mapping": mapping})
    assert (outcome.cells("bits"), outcome.cells("jitter")) == ({("a", "b"): 8000}, {("a", "b"): 2})
    assert outcome.counts == {"timely": 2, "filtered": 2, "malformed": 1}


@pytest.mark.parametrize(
    ("failure", "loss"),
    [({}, {}), ({"rtt": None}, {}), ({"rtt": -1}, {}), ({"rtt": 0, "lost": 1}, {"field": "lost"})],
)
def test_a_failed_probe_gives_loss_and_no_latency(failure, loss):
    values = {"rtt": {"field": "rtt", "role": "latency"}, "loss": {"role": "loss", **loss}}
    records = [native("dead", **failure), native("alive", rtt=0, lost=0)]
    outcome = Outcome(records, {"mapping": {"values": values}})
    assert outcome.cells("rtt") == {("dead", "z"): "unreachable", ("alive", "z"): 0}
    assert outcome.cells("loss") == {("dead", "z"): 1, ("alive", "z"): 0}


def test_a_negative_latency_is_neither_a_value_nor_an_outage():
    values = {"delay": {"field": "value", "role": "latency"}}
    outcome = Outcome([native("a", value=-0.2)], {"mapping": {"values": values}})
    assert outcome.counts == {"probe_error": 1}


def test_a_native_record_can_report_a_dead_path():
    outcome = Outcome([native("a", value=None, unreachable=True), native("b")], {})
    assert outcome.cells("value") == {("a", "z"): "unreachable", ("b", "z"): 1}


NODES = {
    "aliases": {"probe-a": "ams", "2001:DB8:0::1": "lon", "192.0.2.130": "osl", "900001": "rom"},
    "prefixes": {"192.0.2.0/24": "fra", "192.0.2.128/25": "par", "2001:db8::/32": "vie"},
}


@pytest.mark.parametrize(
    ("written", "node"),
    [
        (" probe-a ", "ams"),
        (900001, "rom"),
        (900001.0, "rom"),
        ("2001:db8::1", "lon"),
        ("2001:db8::2", "vie"),
        ("192.0.2.1", "fra"),
        ("::ffff:192.0.2.1", "fra"),
        ("192.0.2.129", "par"),
        ("192.0.2.130", "osl"),
        ("198.51.100.1", "198.51.100.1"),
        ("zu\u0308rich", "z\u00fcrich"),
    ],
)
def test_an_alias_comes_before_the_longest_prefix(written, node):
    assert Outcome([native(written)], {}, nodes=NODES).cells("value") == {(node, "z"): 1}


def test_unmatched_names_and_self_pairs_can_be_skipped():
    records = [native("probe-a", "ams"), native("probe-a", "192.0.2.1"), native("who", "ams")]
    assert len(Outcome(records, {}, nodes=NODES).cells("value")) == 3
    outcome = Outcome(records, {}, nodes=NODES | {"unmatched": "skip", "self_pairs": "skip"})
    assert outcome.cells("value") == {("ams", "fra"): 1}
    assert outcome.counts == {"timely": 1, "self_pair": 1, "unattributed": 1}


@pytest.mark.parametrize("written_as", ["influx", "goflow2-protobuf"])
def test_a_field_that_the_format_cannot_have_is_refused(written_as):
    [entry] = Settings(input=[{"format": written_as, "mapping": {"origin": "site"}}]).input
    with pytest.raises(SettingsError, match="no field site"):
        decoder_for(entry)


SAMPLES = {
    "json": [b'[{"time":"2026-01-15T12:00:07Z","origin":"a","destination":"b","value":1.5e3}]'],
    "csv": [b'2026-01-15 12:00:07+01:00;"a";b;1.234,5', b"1768478400;a;b;7"],
    "goflow2": sample("goflow2-mapped.jsonl"),
    "goflow2-protobuf": sample("goflow2-bin.hex"),
    "pmacct": sample("pmacct.jsonl") + sample("pmacct-times.jsonl"),
    "telegraf": sample("telegraf-ping.jsonl"),
    "influx": sample("telegraf-ping.lp"),
    "ripe-atlas": sample("ripe-atlas-ping.jsonl"),
    "perfsonar": sample("perfsonar.jsonl"),
}
ODD = [b"null", b"true", b"[]", b"{}", b'""', b"-1", b"0", b"1e308", b"9" * 400, b'"nan"', b"[[1]]"]
ODD += [b'"0001-01-01T00:00:00"', b'"9999-12-31T23:59:59-23:59"', b'"P9999999999D"', b"9" * 5000]


def damaged(message, chance):
    if chance.random() < 0.05:
        return chance.randbytes(chance.randrange(80))
    data = bytearray(message)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data))
        start = max(data.find(b'":', at) + 1, data.find(b"=", at), 0) + 1
        end = data.find(b",", start)
        if 1 < start < end and chance.random() < 0.7:
            data[start:end] = chance.choice(ODD)
        else:
            data[at] = chance.choice([chance.randrange(256), *b'\\ ,="\n\r\0'])
    return bytes(data)


@pytest.mark.parametrize("written_as", SAMPLES)
def test_no_bytes_raise_past_a_decoder(written_as):
    chance = random.Random(0)  # noqa: S311
    settings = Settings(input=[{"format": written_as, "timezone": "Europe/Berlin"}])
    [entry] = settings.input
    if written_as == "csv":
        decode = MappedDecoder(Table([b"time;origin;destination;value"], entry), entry)
    else:
        decode = decoder_for(entry)
    kinds = set()
    for size in (1, 2, 5, 10, 20) * 100:
        payloads = [damaged(chance.choice(SAMPLES[written_as]), chance) for _ in range(size)]
        found = verdicts(Chunk(payloads, range(size)), decode, Checks(settings), S0 + 660)
        kinds |= {type(verdict).__name__ for verdict in found}
        silent = set(range(size)) - {verdict.position for verdict in found}
        assert all(len(payloads[at]) < 80 or written_as == "influx" for at in silent)
    assert kinds == {"Reading", "Rejection"}
