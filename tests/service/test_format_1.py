"""Every release opens a checkpoint of format 1, and carries on from it."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from telemon.service.checkpoint import restore_checkpoint
from telemon.service.store import Store
from telemon.settings import DAY
from tests.outputs import cells, expected_cells, start_of
from tests.service.format_1 import FOLDER, HOURS, LATE, SETTINGS, TOPIC_IDS, UNDELIVERED, traffic
from tests.service.rig import HOUR, MIDNIGHT, Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(**SETTINGS)
    with closing(Store(shutil.copytree(FOLDER, tmp_path / "state"))) as store:
        assert restore_checkpoint(rig.pipeline, store)
    return rig


def test_the_position_and_the_undelivered_messages_are_kept(rig):
    pipeline = rig.pipeline
    assert pipeline.offsets == {"p": len(traffic(0, HOURS + 1)) + 2}
    assert pipeline.topic_ids == TOPIC_IDS
    assert pipeline.outbox.sequence > 0
    assert [
        each.value for each in pipeline.outbox.messages
    ] == UNDELIVERED.read_bytes().splitlines()
    assert {each.stream for each in pipeline.outbox.messages} >= {"slots", "alerts", "dead_letters"}


def test_the_window_is_whole(rig):
    monitor = rig.pipeline.series["value"].monitor
    solve = monitor.begin_solve(MIDNIGHT // DAY + 2)
    window = {
        (slot * HOUR, *pair): value
        for slot, measurements in solve.slots.items()
        for pair, value in zip(monitor.pairs, measurements.by_row(solve.topology.ids), strict=True)
        if not np.isnan(value)
    }
    assert window == expected_cells(traffic(0, HOURS), HOUR)


def test_the_next_slot_follows_and_the_next_solve_is_warm(rig):
    rig.pipeline.outbox.mark_delivered()
    rig.feed(traffic(HOURS + 1, 78))

    slots = rig.messages("slot")
    assert start_of(slots[0]) == MIDNIGHT + HOURS * HOUR
    assert cells(slots, "measured") == expected_cells(traffic(HOURS, 77), HOUR)
    assert cells(slots[:1], "estimated")
    third_day = expected_cells([*traffic(48, 72), LATE], HOUR)
    assert cells(rig.messages("settled"), "measured") == third_day
    assert rig.sample("solves_total", metric="value", start="warm") == 1
