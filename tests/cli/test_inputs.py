"""`inspect`, and collectors' records through `replay` and `run`."""

import json

from tests.cli.test_commands import parsed, telemon
from tests.deployment import Deployment
from tests.ingest.reading import RECORDS, S0, sample
from tests.outputs import cells


def test_inspect_says_what_becomes_of_each_record(tmp_path):
    odd = b"ping,host=\x1b[2J,url=b packets_transmitted=1i,packets_received=0i 1768478410\n\x1b]0;"
    data = (RECORDS / "telegraf-ping.lp").read_bytes() + odd
    result = telemon("inspect", "-", "--format", "influx", stdin=data)
    lines = result.stdout.decode().splitlines()
    assert lines[0] == "-:1  2026-01-15T12:00:10Z  probe-a -> 192.0.2.20  rtt 10 ms, loss 0"
    assert lines[2].endswith("rtt unreachable, loss 1")
    assert lines[3] == "-:4  skipped (probe_error): the probe has no result"
    assert lines[6].startswith("-:7  rejected (malformed): not line protocol")
    assert (lines[-1], result.returncode) == ("5 used, 1 skipped, 1 rejected", 0)
    assert b"\x1b" not in result.stdout

    (tmp_path / "t.CSV").write_text("Time;Origin;Destination;Value\n1768478400;a;b;1,5\n0;a;b;2\n")
    [used] = parsed(telemon("inspect", tmp_path / "t.CSV", "--limit", 1, "--json").stdout)
    assert (used["position"], used["values"][0]["value"]) == (2, 1.5)


def test_replay_counts_what_it_read_and_fails_if_nothing_was_usable(tmp_path):
    (tmp_path / "t.toml").write_text(
        '[[input]]\n[[input]]\ntopic = "acct"\nformat = "pmacct"\nmapping.origin = "as_src"'
    )
    arguments = "replay", RECORDS / "pmacct.jsonl", "--config", tmp_path / "t.toml"
    result = telemon(*arguments, "--format", "pmacct", "--timezone", "UTC")
    assert cells(parsed(result.stdout, "slot"), "measured") == {(S0, "64496", "192.0.2.2"): 1e7}
    summary = parsed(result.stderr)[-1]
    assert (summary["read"], summary["skipped"]) == (5, {"filtered": 2, "unattributed": 1})

    zoneless = telemon(*arguments, "--format", "pmacct")
    assert (zoneless.returncode, b"timezone" in zoneless.stderr) == (1, True)


def test_one_daemon_reads_several_formats_and_inspect_disturbs_nothing(kafka, tmp_path):
    with Deployment(kafka, tmp_path, idle_seconds=1) as daemon:
        topics = {"goflow2-protobuf": "goflow2-bin.hex", "influx": "telegraf-ping.lp"}
        blocks = [f'[[input]]\ntopic = "{daemon.topic}{key}"\nformat = "{key}"\n' for key in topics]
        native = f'[[input]]\ntopic = "{daemon.topic}"\n'
        daemon.config.write_text(daemon.config.read_text().replace(native, "".join(blocks)))
        with daemon.producer() as producer:
            for written_as, name in topics.items():
                daemon.create_topic(written_as, num_partitions=1)
                for message in sample(name):
                    producer.send(daemon.topic + written_as, message).get(30)

        with daemon.admin() as admin:
            before = set(admin.list_topics()), admin.list_groups()
            shown = telemon("inspect", "--config", daemon.config, "--limit", 2, "--json")
            missing = telemon("inspect", "--config", daemon.config, "--topic", daemon.topic)
            assert (set(admin.list_topics()), admin.list_groups()) == before
        outcomes = [(each["position"], each["outcome"]) for each in parsed(shown.stdout)]
        assert outcomes == [(3, "rejected"), (4, "used"), (3, "skipped"), (4, "used")]
        assert (missing.returncode, b"does not exist" in missing.stderr) == (1, True)
        assert not daemon.state.exists()

        daemon.start()
        slots = daemon.messages("slots", 6)
        [letter] = daemon.messages("dead_letters", 1)
    measured = {
        metric: cells([each for each in slots if each["metric"] == metric], "measured")
        for metric in ("bytes", "rtt")
    }
    assert measured["bytes"][S0, "192.0.2.1", "192.0.2.2"] == 2_500_000
    assert measured["rtt"][S0, "probe-a", "192.0.2.20"] == 13.75
    assert (letter["reason"], letter["position"]) == ("no_multiplier", 3)
    assert "192.0.2.30" in json.dumps(list(cells(slots, "unreachable")))
