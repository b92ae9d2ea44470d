"""Runs messages through the pipeline, with the slots of 300 s that the sample records assume."""

import json
import math
from pathlib import Path

from telemon.ingest.formats import decoder_for
from telemon.ingest.records import Chunk
from telemon.ingest.strays import Supply
from tests.outputs import start_of
from tests.service.rig import Rig

S0 = 1768478400  # 2026-01-15T12:00:00Z
S1, S2 = S0 + 300, S0 + 600
# Invented records in each collector's shape, a message on each line.
RECORDS = Path(__file__).with_name("records")


def sample(name, *numbers):
    lines = (RECORDS / name).read_bytes().splitlines()
    if name.endswith(".hex"):
        lines = [bytes.fromhex(line.decode()) for line in lines]
    return [lines[number - 1] for number in numbers] or lines


class Outcome:
    """What the pipeline made of one input's messages. A message may be a dictionary."""

    def __init__(self, messages, entry, *, now=math.inf, timestamps=(), **settings):
        self.rig = rig = Rig(slot_seconds=300, input=[entry], **settings)
        payloads = [each if type(each) is bytes else json.dumps(each).encode() for each in messages]
        chunk = Chunk(payloads, range(1, len(payloads) + 1), timestamps)
        decode = decoder_for(rig.pipeline.settings.input[0])
        rig.pipeline.accept("p", chunk, decode, Supply.ENDED, now)
        rig.finish()
        self.counts = dict(+rig.pipeline.telemetry.totals)
        self.unattributed = rig.pipeline.telemetry.unattributed
        self.dead_letters = rig.messages("dead_letter")

    def cells(self, metric, start=S0, kind="slot"):
        """By pair: the value if it was measured, and otherwise the state."""
        return {
            (origin, destination): value if state == "measured" else state
            for message in self.rig.messages(kind)
            if (message["metric"], start_of(message)) == (metric, start)
            for origin, destination, value, state in zip(
                *(message[key] for key in ("origin", "destination", "value", "state")), strict=True
            )
        }
