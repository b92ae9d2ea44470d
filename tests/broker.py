"""A throwaway Apache Kafka broker, from the jars that the Apache project publishes.

`python -m tests.broker` prints the broker's address, then runs until SIGTERM or Ctrl-C.
"""

import hashlib
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.server import free_addresses, running

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(__file__).with_name(".cache")
CLUSTER_ID = "telemon-test-cluster-A"

# A short-lived broker gains more from a quick start than from the optimising compiler.
JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]

SETTINGS = """
node.id=1
process.roles=broker,controller
listeners=PLAINTEXT://{address},CONTROLLER://{controller}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
log.dirs={data}

# Groups and transactions expect three brokers and make fifty partitions each.
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0

# Recorded traffic has old timestamps, which retention would delete at once.
log.retention.ms=-1
# The default buffer is a third of the heap.
log.cleaner.dedupe.buffer.size=4194304
# There is no other broker to hand partitions to.
controlled.shutdown.enable=false
"""


def classpath():
    """Return Kafka's classpath. Maven runs only if the pom is new or a jar is gone."""
    cached = CACHE / f"classpath-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not cached.exists() or not all(map(os.path.exists, cached.read_text().split(os.pathsep))):
        goal = ["dependency:build-classpath", f"-Dmdep.outputFile={cached}"]
        _run(["mvn", "--batch-mode", "--quiet", "--file", POM, *goal])
    return cached.read_text()


@contextmanager
def running_broker():
    """Start an empty broker and yield its "host:port"."""
    java = [*JAVA, "-cp", classpath()]
    address, controller = free_addresses(2)
    with TemporaryDirectory(prefix="telemon-kafka-") as name:
        folder = Path(name)
        settings = folder / "server.properties"
        settings.write_text(
            SETTINGS.format(address=address, controller=controller, data=folder / "data")
        )
        _run([*java, "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", settings])
        command = [*java, "kafka.Kafka", settings]
        with running(command, log=folder / "kafka.log", ready="Kafka Server started"):
            yield address


def _run(command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running_broker() as address:
        sys.stdout.write(f"{address}\n")
        sys.stdout.flush()
        signal.pause()


if __name__ == "__main__":
    main()
