"""Rivals, lost or damaged state, and output topics that fail."""

import resource
import shutil
import signal

import pytest

from tests.faults.traffic import TAIL, assert_exactly_once, flows, until_hour


def run_until(daemon, first_hour, end_hour):
    daemon.produce(flows(first_hour, end_hour))
    until_hour(daemon, end_hour - TAIL)


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_a_second_instance_takes_over_and_the_first_says_so(deploy, delivery):
    first = deploy("first", kafka=f'delivery = "{delivery}"')
    first.create_input()
    first.start()
    run_until(first, 0, 12)
    first.until(lambda: first.counter("output_messages", outcome="published") >= 22)

    second = deploy("second", kafka=f'delivery = "{delivery}"', topic=first.topic)
    second.start()
    assert f"another telemon has taken over the identity {first.topic}.slots" in first.failure()
    run_until(second, 12, 20)
    assert_exactly_once(second, 20 - TAIL)


def test_an_instance_that_wakes_up_replaced_publishes_nothing_more(daemon, deploy):
    daemon.start()
    run_until(daemon, 0, 6)
    daemon.produce(flows(6, 14))
    daemon.process.send_signal(signal.SIGSTOP)

    successor = deploy("successor", topic=daemon.topic)
    successor.start()
    run_until(successor, 14, 18)
    daemon.process.send_signal(signal.SIGCONT)
    assert "fenced" in daemon.failure()
    run_until(successor, 18, 22)
    assert_exactly_once(successor, 22 - TAIL)


def test_an_older_damaged_or_lost_state_repeats_nothing(daemon, tmp_path):
    def cut_short():
        manifest = daemon.state / "checkpoint.json"
        manifest.write_bytes(manifest.read_bytes()[:100])

    def lose():
        shutil.rmtree(daemon.state)

    def restore_backup():
        lose()
        shutil.copytree(tmp_path / "backup", daemon.state)

    daemon.produce([b"bad"])
    daemon.start()
    run_until(daemon, 0, 15)
    for hour, mishap in ((15, cut_short), (30, lose), (45, restore_backup)):
        daemon.stop()
        if mishap is cut_short:
            shutil.copytree(daemon.state, tmp_path / "backup")
        mishap()
        daemon.start()
        run_until(daemon, hour, hour + 15)
        if mishap is cut_short:
            assert "checkpoint.json" in daemon.incident("checkpoint_damaged")["error"]
    assert_exactly_once(daemon, 60 - TAIL)
    assert len(daemon.messages("dead_letters")) == 1
    assert daemon.counter("output_messages", outcome="already_published") > 0


def test_a_disk_that_refuses_writes_stops_the_work_until_it_relents(daemon):
    def limit_files_to(size):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    daemon.start()
    run_until(daemon, 0, 6)
    # The log is a file too, and must be able to take the report.
    limit_files_to(daemon.log.stat().st_size + 1000)
    daemon.produce(flows(6, 20))
    assert "File too large" in daemon.incident("checkpoint_failed")["error"]
    daemon.until(lambda: daemon.get("/readyz") == (503, "the checkpoint cannot be written\n"))
    assert daemon.get("/healthz")[0] == 200
    limit_files_to(resource.RLIM_INFINITY)
    assert_exactly_once(daemon, 20 - TAIL)
    daemon.until_ready()


def test_a_deleted_dead_letter_topic_comes_back(daemon):
    daemon.start()
    daemon.until_ready()
    daemon.delete_topic(".dead_letters")
    daemon.produce([b"bad", *flows(0, 8)])
    daemon.until(lambda: len(daemon.events("topic created")) == 6)
    assert_exactly_once(daemon, 8 - TAIL)
    daemon.produce([b"worse"])
    daemon.until(lambda: "worse" in [each["record"] for each in daemon.messages("dead_letters")])


def test_refused_dead_letters_are_dropped_and_the_slots_go_on(daemon):
    daemon.create_topic(".dead_letters", configs={"max.message.bytes": "100"})
    daemon.produce([b"bad"])
    daemon.start()
    assert "MessageSizeTooLarge" in daemon.incident("dead_letters_suspended")["error"]
    daemon.produce([b"worse", *flows(0, 8)])
    assert_exactly_once(daemon, 8 - TAIL)
    daemon.until(lambda: daemon.counter("output_messages", outcome="dropped") == 2)


def test_a_refused_slot_ends_the_daemon_and_is_kept_for_the_next_start(daemon):
    daemon.create_topic(".slots", configs={"max.message.bytes": "100"})
    daemon.produce(flows(0, 8))
    daemon.start()
    assert f"refused a message for {daemon.topic}.slots" in daemon.failure()

    daemon.delete_topic(".slots")
    daemon.start()
    daemon.until(lambda: daemon.counter("output_messages", outcome="published"))
    assert_exactly_once(daemon, 8 - TAIL)
