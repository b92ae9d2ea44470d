"""Summed traffic, in which one record that is lost or counted twice changes a cell."""

import json
import sys
from collections import Counter

from telemon.evaluation.network import Network
from tests.outputs import cells, start_of

MIDNIGHT = 1736899200  # 2025-01-15
HOUR = 3600
SETTINGS = f'slot_seconds = {HOUR}\nwindow_days = 3\n[metrics.value]\ncombine = "sum"'
# The hours of input that it takes, for certain, to close the slot before them.
TAIL = 3
NEVER_IDLE = 3600

_NETWORK = Network(sites=6, slot_seconds=HOUR, share=0.7)


def flows(first_hour, end_hour):
    """Three records for each measured cell. Whole numbers add up the same in any order."""
    records = [
        record | {"time": start + (record["time"] - start + third * HOUR) // 3, "value": value}
        for start in starts(first_hour, end_hour)
        for record in _NETWORK.records(start)
        for third in range(3)
        if (value := round(record["value"]) + third)
    ]
    return sorted(records, key=lambda record: record["time"])


def starts(first_hour, end_hour):
    return list(range(MIDNIGHT + first_hour * HOUR, MIDNIGHT + end_hour * HOUR, HOUR))


def sums(records):
    totals = Counter()
    for record in records:
        start = record["time"] // HOUR * HOUR
        totals[start, record["origin"], record["destination"]] += record["value"]
    return dict(totals)


def until_hour(daemon, end_hour, stream="slots"):
    """Wait for the slot that ends at `end_hour`, and return the messages up to it."""
    end = MIDNIGHT + end_hour * HOUR

    def arrived():
        records = daemon.records(stream)
        return records and start_of(json.loads(records[-1].value)) >= end - HOUR

    daemon.until(arrived, 300)
    return [message for message in daemon.messages(stream) if start_of(message) < end]


def assert_exactly_once(daemon, hours):
    """Each of the first `hours` slots came once and in order, with the right sums."""
    # A day settles three hours after its end.
    settled_hours = max(hours - 3, 0) // 24 * 24
    for stream, end in (("slots", hours), ("alerts", hours), ("settled", settled_hours)):
        messages = until_hour(daemon, end, stream) if end else []
        assert [start_of(message) for message in messages] == starts(0, end), stream
        if stream != "alerts":
            assert cells(messages, "measured") == sums(flows(0, end)), stream
        numbers = [int(dict(each.headers)["telemon-sequence"]) for each in daemon.records(stream)]
        assert numbers == sorted(set(numbers))


def report(**figures):
    """Show measurements to whoever runs `make faults`."""
    sys.stdout.write(f"\n{figures}\n")
