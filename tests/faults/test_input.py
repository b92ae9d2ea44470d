"""Input topics that change, and the kinds of input that Kafka has."""

import json
import time
from contextlib import closing

from kafka import TopicPartition

from telemon.service.store import Part, Store
from tests.deployment import PARTITIONS
from tests.faults.traffic import HOUR, MIDNIGHT, TAIL, assert_exactly_once, flows, sums, until_hour
from tests.outputs import cells


def until_read(daemon, records):
    daemon.until(lambda: daemon.counter("records", arrival="timely") == len(records))


def test_input_that_expired_unread_is_reported(daemon):
    daemon.produce(flows(0, 6))
    daemon.start()
    until_read(daemon, flows(0, 6))
    daemon.stop()
    daemon.produce(flows(6, 8))
    with daemon.admin() as admin:
        admin.delete_records({TopicPartition(daemon.topic, n): -1 for n in range(PARTITIONS)})
    daemon.produce(flows(8, 16))
    daemon.start()

    slots = until_hour(daemon, 16 - TAIL)
    assert len(slots) == 16 - TAIL
    assert cells(slots, "measured") == sums(flows(0, 6) + flows(8, 16 - TAIL))
    partial = {hour for hour, slot in enumerate(slots) if slot["partial"]}
    assert {6, 7} <= partial <= {5, 6, 7, 8}
    daemon.incident("input_expired")
    reports = daemon.events("Kafka deleted input before it was read")
    assert sum(report["messages"] for report in reports) == len(flows(6, 8))


def test_a_first_start_on_unevenly_trimmed_partitions_marks_the_short_sums(daemon):
    daemon.produce(flows(0, 3))
    with daemon.admin() as admin:
        admin.delete_records({TopicPartition(daemon.topic, 0): -1})
    daemon.produce(flows(3, 10))
    daemon.start()
    slots = until_hour(daemon, 10 - TAIL)
    assert [slot["partial"] for slot in slots] == [True] * 4 + [False] * 3
    assert cells(slots[4:], "measured") == sums(flows(4, 10 - TAIL))


def test_a_recreated_topic_is_read_from_its_start(daemon):
    daemon.produce(flows(0, 4))
    daemon.start()
    until_read(daemon, flows(0, 4))
    daemon.delete_topic()
    daemon.until(lambda: daemon.events("waiting for input topics to be created"))
    daemon.create_input()
    daemon.produce(flows(4, 8))
    until_read(daemon, flows(0, 8))
    assert daemon.incident("input_recreated")["topic"] == daemon.topic

    # This time the daemon is away, and the new topic grows past the stored offsets.
    daemon.stop()
    daemon.delete_topic()
    daemon.create_input()
    daemon.produce(flows(8, 20))
    daemon.start()
    assert_exactly_once(daemon, 20 - TAIL)


def test_a_partition_that_has_been_cut_back_is_read_on_from_its_end(daemon):
    daemon.produce(flows(0, 4))
    daemon.start()
    until_read(daemon, flows(0, 4))
    daemon.stop()
    # To the daemon, this is a partition that has lost its last messages.
    with closing(Store(daemon.state)) as store:
        text, parts = store.load()
        state = json.loads(text)
        state["offsets"][f"{daemon.topic}:1"] += 50
        store.save(json.dumps(state).encode(), {key: Part(0, parts[key].copy) for key in parts})

    daemon.start()
    report = daemon.incident("input_truncated")
    assert report["was"] - report["now"] == 50
    daemon.produce(flows(4, 10))
    assert_exactly_once(daemon, 10 - TAIL)


def test_an_added_partition_is_read(daemon):
    daemon.produce(flows(0, 4))
    daemon.start()
    until_read(daemon, flows(0, 4))
    with daemon.admin() as admin:
        admin.create_partitions({daemon.topic: PARTITIONS + 1})
    daemon.until(lambda: len(daemon.events("reading")[-1]["partitions"]) == PARTITIONS + 1)
    daemon.produce(flows(4, 12), PARTITIONS + 1)
    assert_exactly_once(daemon, 12 - TAIL)


def test_aborted_input_never_counts_and_an_open_transaction_is_not_silence(deploy):
    daemon = deploy(idle_seconds=1)
    daemon.create_input()
    records = flows(0, 6)
    half = len(flows(0, 2)) + 20
    with daemon.producer(transactional_id=daemon.topic, transaction_timeout_ms=600_000) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        daemon.send(producer, records)
        producer.abort_transaction()
        daemon.produce(records[:half])
        producer.begin_transaction()
        daemon.send(producer, records[half:])
        daemon.start()
        daemon.until(lambda: daemon.events("a producer's open transaction holds slots open"))
        producer.commit_transaction()
    assert_exactly_once(daemon, 6)


def test_compacted_input_is_warned_of_and_tombstones_are_passed_over(deploy):
    daemon = deploy()
    daemon.create_topic(num_partitions=PARTITIONS, configs={"cleanup.policy": "compact"})
    with daemon.producer() as producer:
        producer.send(daemon.topic, None, b"key").get(60)
    daemon.produce(flows(0, 6))
    daemon.start()
    assert_exactly_once(daemon, 6 - TAIL)
    assert daemon.events("input is compacted, so a backlog may lack records")
    assert not daemon.messages("dead_letters")


def test_a_partition_that_has_long_been_empty_delays_no_start(daemon):
    with daemon.producer() as producer:
        daemon.send(producer, flows(0, 6), 2, timestamp_ms=int(1000 * (time.time() - 2 * HOUR)))
    daemon.start()
    assert_exactly_once(daemon, 6 - TAIL)


def test_a_partition_that_is_days_ahead_waits_in_kafka(deploy):
    daemon = deploy()
    daemon.create_topic(num_partitions=2)
    # Several fetches' worth, since a fetch is taken in whole.
    ahead = [record | {"padding": "-" * 1000} for record in flows(0, 4 * 24)]
    daemon.produce(ahead, partitions=1)
    daemon.start()
    daemon.until(lambda: daemon.counter("records", arrival="timely"))
    time.sleep(3)
    assert daemon.counter("records", arrival="timely") < len(ahead) / 2

    slow = '{"time": %d, "origin": "x", "destination": "y", "value": 1}'
    with daemon.producer() as producer:
        for moment in range(MIDNIGHT, MIDNIGHT + 24 * HOUR, 300):
            producer.send(daemon.topic, (slow % moment).encode(), partition=1)
    measured = cells(until_hour(daemon, 20), "measured")
    assert sums(flows(0, 20)).items() <= measured.items()
