"""Makes the stored state of format 1: `python -m tests.service.format_1`.

Once a release has written that format, the folder is never made again: it stands for the
checkpoints that operators have.
"""

import itertools
import shutil
from contextlib import closing
from pathlib import Path

from telemon.service.checkpoint import save_checkpoint
from telemon.service.store import Store
from tests.service.rig import Rig, record

FOLDER = Path(__file__).with_name("format-1")
UNDELIVERED = FOLDER / "undelivered.jsonl"
SETTINGS = {"window_days": 4, "metrics": {"value": {"combine": "sum"}}}
TOPIC_IDS = {"topic": "5b0c8a0e-7d0f-4c1e-9d55-3f6f1f2a9c41"}
# Two days have settled by then, and the slot of this hour is open.
HOURS = 54
LATE = record(49, "late", "a", 7)


def traffic(first_hour, end_hour):
    """Plain arithmetic, so that no later change to the simulated network alters it."""
    return [
        record(hour + index / 12, *pair, (10 + abs(hour % 24 - 12)) * (index + 1))
        for hour in range(first_hour, end_hour)
        for index, pair in enumerate(itertools.permutations("abc", 2))
        if (hour + index) % 5
    ]


def main():
    rig = Rig(**SETTINGS)
    rig.pipeline.topic_ids.update(TOPIC_IDS)
    rig.feed(traffic(0, HOURS - 1))
    rig.pipeline.outbox.mark_delivered()
    rig.feed([LATE, record(HOURS, "a", "b", -1), *traffic(HOURS - 1, HOURS + 1)])

    shutil.rmtree(FOLDER, ignore_errors=True)
    with closing(Store(FOLDER)) as store:
        save_checkpoint(rig.pipeline, store)
    (FOLDER / "lock").unlink()
    UNDELIVERED.write_bytes(b"".join(each.value + b"\n" for each in rig.pipeline.outbox.messages))


if __name__ == "__main__":
    main()
