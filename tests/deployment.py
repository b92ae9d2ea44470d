"""`telemon run` as a process on a real broker, with a producer and a subscriber beside it."""

import json
import subprocess
import sys
import time
import uuid
import zlib
from contextlib import AbstractContextManager, closing
from urllib.error import HTTPError
from urllib.request import urlopen

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from tests.server import free_addresses

TELEMON = [sys.executable, "-m", "telemon"]
PARTITIONS = 3
OUTPUTS = ("slots", "settled", "alerts", "dead_letters")


class Deployment(AbstractContextManager):
    """One daemon with topics and a state folder of its own. `settings` is top-level TOML."""

    def __init__(self, broker, folder, settings="", idle_seconds=3):
        self.broker = broker
        self.topic = f"test-{uuid.uuid4().hex[:8]}"
        [self.address] = free_addresses(1)
        self.config, self.log = folder / "telemon.toml", folder / "telemon.log"
        outputs = "\n".join(f'{stream} = "{self.topic}.{stream}"' for stream in OUTPUTS)
        self.config.write_text(
            f'state_dir = "{folder / "state"}"\n{settings}\n'
            f'[kafka]\nbootstrap_servers = ["{broker}"]\n'
            f'[http]\nlisten = "{self.address}"\n'
            f'[[input]]\ntopic = "{self.topic}"\n'
            f"[closing]\nidle_seconds = {idle_seconds}\n"
            f"[output]\n{outputs}\n"
        )
        self.process = None
        self._consumer = None
        self._received = {stream: [] for stream in OUTPUTS}

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
        if self._consumer:
            self._consumer.close()

    def create_input(self):
        with closing(KafkaAdminClient(bootstrap_servers=self.broker)) as admin:
            admin.create_topics(
                {self.topic: {"num_partitions": PARTITIONS}}, wait_for_metadata=True
            )

    def produce(self, records, partitions=PARTITIONS, **options):
        """Send one record a message, by pair to the first `partitions`. Bytes go to the first."""
        with KafkaProducer(bootstrap_servers=self.broker, linger_ms=20, **options) as producer:
            for record in records:
                if isinstance(record, bytes):
                    producer.send(self.topic, record, partition=0)
                else:
                    pair = f"{record['origin']} {record['destination']}"
                    partition = zlib.adler32(pair.encode()) % partitions
                    producer.send(self.topic, json.dumps(record).encode(), partition=partition)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*TELEMON, "run", "--config", self.config], stderr=log)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log.read_text()

    def get(self, path):
        """The status and the text of a page, or (None, "") while nothing listens."""
        try:
            with urlopen(f"http://{self.address}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def events(self, event):
        lines = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == event]

    def until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def records(self, stream):
        """Every Kafka record that the daemon has published to `stream` so far."""
        if not self._consumer:
            self.until(lambda: self.events("reading"))
            self._consumer = KafkaConsumer(
                bootstrap_servers=self.broker, auto_offset_reset="earliest", fetch_max_wait_ms=20
            )
            self._consumer.assign(
                [
                    TopicPartition(topic, number)
                    for topic in (f"{self.topic}.{name}" for name in OUTPUTS)
                    for number in self._consumer.partitions_for_topic(topic)
                ]
            )
        ends = self._consumer.end_offsets(list(self._consumer.assignment()))
        while any(self._consumer.position(partition) < end for partition, end in ends.items()):
            for partition, records in self._consumer.poll(100).items():
                self._received[partition.topic.rpartition(".")[2]] += records
        return self._received[stream]

    def messages(self, stream, at_least=0, seconds=120):
        self.until(lambda: len(self.records(stream)) >= at_least, seconds)
        return [json.loads(record.value) for record in self.records(stream)]
