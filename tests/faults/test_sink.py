"""The sink on a real broker, with failures at the moments that chance seldom hits."""

import json

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition, errors

from telemon.service.incidents import Incidents
from telemon.service.kafka.progress import Progress
from telemon.service.kafka.sink import KafkaSink
from telemon.service.transport import Message
from telemon.settings import load_settings


def slot(hour):
    body = {"type": "slot", "metric": "value", "start": f"2025-01-15T{hour:02}:00:00Z"}
    return Message("slots", "value", json.dumps(body).encode())


@pytest.fixture
def deliver():
    """Call it with a deployment for a new sink's `deliver`, which waits for success."""
    sinks = []

    def new_sink(daemon):
        sinks.append(sink := KafkaSink(load_settings(daemon.config), {}, Incidents()))
        return lambda hours, sequence: any(
            sink.deliver(list(map(slot, hours)), sequence) for _ in range(60)
        )

    yield new_sink
    for sink in sinks:
        sink.disconnect()


def published(daemon):
    """The number and the value of each committed slot."""
    partition = TopicPartition(f"{daemon.topic}.slots", 0)
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    with KafkaConsumer(bootstrap_servers=daemon.broker, **options) as consumer:
        consumer.assign([partition])
        records = []
        while not records or records[-1].value != slot(23).value:
            polled = consumer.poll(60_000)
            assert polled
            records += polled[partition]
    return [(int(dict(each.headers)["telemon-sequence"]), each.value) for each in records[:-1]]


def fail_once(monkeypatch, owner, name, *, after_doing_it):
    real = getattr(owner, name)

    def fail(*arguments):
        monkeypatch.undo()
        if after_doing_it:
            real(*arguments)
        raise errors.KafkaConnectionError

    monkeypatch.setattr(owner, name, fail)


@pytest.mark.parametrize("committed", [False, True])
def test_a_commit_without_an_answer_counts_once(deploy, deliver, monkeypatch, committed):
    daemon = deploy()
    send = deliver(daemon)
    assert send([0], 0)
    fail_once(monkeypatch, KafkaProducer, "commit_transaction", after_doing_it=committed)
    assert send([1, 2], 1)
    assert send([23], 3)
    assert published(daemon) == [(hour, slot(hour).value) for hour in (0, 1, 2)]


def test_without_transactions_a_repeat_has_the_same_number(deploy, deliver, monkeypatch):
    daemon = deploy(kafka='delivery = "at_least_once"')
    send = deliver(daemon)
    assert send([0], 0)
    fail_once(monkeypatch, Progress, "encode", after_doing_it=False)
    assert send([1, 2], 1)
    assert send([23], 3)
    assert published(daemon) == [(hour, slot(hour).value) for hour in (0, 1, 2, 1, 2)]


def test_another_identity_neither_fences_nor_holds_back(deploy, deliver):
    one = deploy("one")
    other = deploy("other", kafka=f'identity = "{one.topic}.other"', topic=one.topic)
    send, send_other = deliver(one), deliver(other)
    assert send([0, 1], 0)
    assert send_other([0], 0)
    assert send([23], 2)
    assert [value for _, value in published(one)] == [slot(hour).value for hour in (0, 1, 0)]
