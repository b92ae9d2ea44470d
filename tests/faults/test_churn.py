"""Nodes come and go for many windows, and nothing keeps growing."""

import itertools
import math
import random
from contextlib import suppress

from tests.deployment import Deployment
from tests.faults.traffic import HOUR, NEVER_IDLE, report, starts, until_hour


def churning(nodes, first_hour, end_hour):
    """Each day the oldest node leaves, and one with a new name joins."""
    for hour, start in enumerate(starts(first_hour, end_hour), first_hour):
        chance = random.Random(hour)  # noqa: S311
        level = 2 + math.sin(2 * math.pi * hour / 24)
        for ends in itertools.permutations(range(hour // 24, hour // 24 + nodes), 2):
            if chance.random() < 0.5:
                origin, destination = (f"node-{end:03}" for end in ends)
                value = level * math.prod(1 + end % 5 for end in ends) * chance.uniform(0.9, 1.1)
                yield {"time": start, "origin": origin, "destination": destination, "value": value}


def bytes_in(folder):
    while True:
        with suppress(FileNotFoundError):  # A checkpoint has just deleted a part.
            return sum(path.stat().st_size for path in folder.rglob("*.*"))


def footprint(daemon):
    samples = daemon.samples()

    def total(name):
        return round(sum(sample.value for sample in samples if sample.name == name))

    return {
        "memory_kb": total("process_resident_memory_bytes") // 1000,
        "disk_kb": bytes_in(daemon.state) // 1000,
        "series": len(samples),
        "pairs": total("telemon_pairs"),
    }


def test_memory_disk_and_series_level_off(kafka, tmp_path, long):
    # With fewer nodes, the estimator's fixed store of examples would not be full by day 40.
    nodes, window, days, stride = (14, 14, 60, 10) if long else (8, 2, 6, 2)
    settings = f"slot_seconds = {HOUR}\nwindow_days = {window}"
    footprints, hours = {}, 0
    with Deployment(kafka, tmp_path, settings, NEVER_IDLE) as daemon:
        daemon.create_input()
        daemon.start()
        for day in range(stride, days + 1, stride):
            daemon.produce(churning(nodes, hours, day * 24 + 12))
            hours = day * 24 + 12
            # Records that come once an hour move the watermark some hours late.
            until_hour(daemon, hours - 6)
            footprints[day] = footprint(daemon)
            report(day=day, **footprints[day])
    middle, last = footprints[days * 2 // 3], footprints[days]
    # Memory and disk take longer to fill than the short run lasts.
    for name in last if long else ("series", "pairs"):
        assert last[name] <= 1.15 * middle[name], name
