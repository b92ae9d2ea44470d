"""Seeded faults under load. `make faults` runs many more, and prints what it has measured."""

import itertools
import random
import signal
import sys
import time
from collections import Counter

import pytest

from tests.broker import running_cluster
from tests.faults.saboteur import ACTIVITIES
from tests.faults.traffic import TAIL, assert_exactly_once, flows, report, until_hour
from tests.outputs import cells

SABOTEUR = [sys.executable, "-m", "tests.faults.saboteur"]


@pytest.fixture
def chance(request):
    return random.Random(request.config.getoption("--seed"))  # noqa: S311


class Feed:
    """Gives a daemon the next hours of traffic, each time with one bad record."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.hours = 0
        self._bad = []
        daemon.create_input()

    def more(self, hours):
        self._bad.append(f"bad record {len(self._bad)}")
        self.daemon.produce([self._bad[-1].encode(), *flows(self.hours, self.hours + hours)])
        self.hours += hours

    def keep_busy(self, chance):
        """Return at a random moment while the daemon works off a backlog."""
        until_hour(self.daemon, self.hours - TAIL)
        self.more(48)
        time.sleep(chance.uniform(0, 0.5))

    def check(self, undisturbed):
        hours = self.hours - TAIL
        undisturbed.create_input()
        undisturbed.produce(flows(0, self.hours))
        undisturbed.start()
        assert_exactly_once(self.daemon, hours)
        slots, reference = until_hour(self.daemon, hours), until_hour(undisturbed, hours)
        assert cells(slots, "measured") == cells(reference, "measured")
        letters = self.daemon.messages("dead_letters", at_least=len(self._bad))
        assert [letter["record"] for letter in letters] == self._bad
        report(
            slots=len(slots),
            measured_cells=len(cells(slots, "measured")),
            dead_letters=len(letters),
            estimates_equal_too=slots == reference,
        )
        undisturbed.stop()


def test_kills_lose_and_repeat_nothing(deploy, chance, long):
    daemon = deploy()
    feed = Feed(daemon)
    feed.more(24)
    for target in itertools.islice(itertools.cycle([*ACTIVITIES, ""]), 100 if long else 5):
        feed.more(6)
        daemon.start(SABOTEUR, SABOTAGE=target, SABOTAGE_SEED=str(chance.random()))
        assert daemon.process.wait(120) == -signal.SIGKILL, daemon.log.read_text()
    kills = daemon.events("killed")
    during = Counter(activity for kill in kills for activity in kill["during"])
    report(kills=len(kills), **during)
    assert not long or during.keys() == ACTIVITIES.keys()
    daemon.start()
    feed.check(deploy("undisturbed"))


@pytest.mark.usefixtures("java")
def test_a_broker_that_restarts_or_freezes_costs_nothing(deploy, chance, long):
    with running_cluster(1) as [broker], deploy(broker=broker.address) as daemon:
        feed = Feed(daemon)
        feed.more(12)
        daemon.start()

        def suffer(seconds):
            daemon.until(lambda: daemon.get("/readyz")[0] == 503)
            time.sleep(seconds)
            assert (daemon.get("/healthz")[0], daemon.get("/readyz")[0]) == (200, 503)

        # Past the patience for one request, and then past the timeout of a transaction.
        for frozen_seconds in (15, 1, 75) if long else (1,):
            feed.keep_busy(chance)
            broker.kill()
            suffer(0)
            broker.start()
            feed.keep_busy(chance)
            with broker.frozen():
                suffer(frozen_seconds)
        with deploy("undisturbed", broker.address) as undisturbed:
            feed.check(undisturbed)
        report(reconnections=daemon.counter("incidents", kind="output_interrupted"))

        feed.keep_busy(chance)
        with broker.frozen():
            suffer(0)
            signalled = time.monotonic()
            daemon.stop()
            report(seconds_to_stop_while_frozen=round(time.monotonic() - signalled, 1))


@pytest.mark.long_only
@pytest.mark.usefixtures("java")
def test_a_leader_failover_costs_nothing(deploy, chance):
    with running_cluster(3) as brokers:
        servers = ",".join(broker.address for broker in brokers)
        with deploy(broker=servers) as daemon:
            feed = Feed(daemon)
            feed.more(12)
            daemon.start()
            until_hour(daemon, 1)
            for topic in (f"{daemon.topic}.slots", "__transaction_state", daemon.topic):
                leader = brokers[leader_once_replicated(daemon, topic)]
                feed.keep_busy(chance)
                leader.kill()
                until_hour(daemon, feed.hours - TAIL)
                leader.start()
            with deploy("undisturbed", servers) as undisturbed:
                feed.check(undisturbed)
            report(reconnections=daemon.counter("incidents", kind="output_interrupted"))


def leader_once_replicated(daemon, topic):
    with daemon.admin() as admin:

        def partitions(topics=None):
            return [each for found in admin.describe_topics(topics) for each in found["partitions"]]

        daemon.until(lambda: all(len(each["isr_nodes"]) == 3 for each in partitions()))
        return partitions([topic])[0]["leader_id"]
