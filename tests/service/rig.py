"""A pipeline driven by hand, with hourly slots."""

import json
import math

from telemon.evaluation.network import Network
from telemon.ingest.formats import decoder_for
from telemon.ingest.records import Chunk
from telemon.ingest.strays import Supply
from telemon.service.pipeline import Pipeline
from telemon.service.telemetry import Telemetry
from telemon.settings import Settings

MIDNIGHT = 1736899200  # 2025-01-15
HOUR = 3600
NETWORK = Network(sites=5, slot_seconds=HOUR, share=0.5)


def traffic(first_hour, end_hour):
    starts = range(MIDNIGHT + first_hour * HOUR, MIDNIGHT + end_hour * HOUR, HOUR)
    return [record for start in starts for record in NETWORK.records(start)]


def record(hour, origin, destination, value, **more):
    time = MIDNIGHT + round(hour * HOUR)
    return {"time": time, "origin": origin, "destination": destination, "value": value, **more}


class Rig:
    def __init__(self, **settings):
        self.pipeline = Pipeline(Settings(**{"slot_seconds": HOUR} | settings), Telemetry())

    def read(self, records, supply=Supply.CAUGHT_UP):
        first = self.pipeline.offsets.get("p", 0)
        payloads = [json.dumps(each).encode() for each in records]
        chunk = Chunk(payloads, range(first, first + len(payloads)))
        self.pipeline.accept(
            "p", chunk, decoder_for(self.pipeline.settings.input[0]), supply, math.inf
        )
        self.pipeline.closer.follow(["p"], math.inf)

    def feed(self, records):
        self.read(records)
        self.work()

    def fall_silent(self):
        self.read([], Supply.IDLE)
        self.pipeline.closer.follow([], math.inf)
        self.work()

    def finish(self):
        self.read([], Supply.ENDED)
        self.pipeline.finish()
        self.work()

    def step(self):
        """Take one step, waiting for a solve if that is what it takes."""
        while not self.pipeline.step(math.inf):
            if not self.pipeline.settlement:
                return False
            self.pipeline.settlement.wait(1)
        return True

    def work(self):
        while self.step():
            pass

    def messages(self, kind):
        bodies = (json.loads(message.value) for message in self.pipeline.outbox.messages)
        return [body for body in bodies if body["type"] == kind]

    def sample(self, name, **labels):
        return self.pipeline.telemetry.registry.get_sample_value(f"telemon_{name}", labels)
