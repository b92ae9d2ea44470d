"""A real Prometheus server that scrapes one target every second."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import urlopen

from tests.server import free_addresses, running

SETTINGS = """
scrape_configs:
  - job_name: telemon
    scrape_interval: 1s
    static_configs:
      - targets: ["{target}"]
"""


@dataclass(frozen=True)
class Sample:
    labels: dict[str, str]
    value: float


@dataclass(frozen=True)
class Prometheus:
    address: str

    def query(self, promql):
        """Return the samples that `promql`, an instant vector, has now."""
        url = f"http://{self.address}/api/v1/query?{urlencode({'query': promql})}"
        with urlopen(url, timeout=10) as response:
            series = json.load(response)["data"]["result"]
        return [Sample(each["metric"], float(each["value"][1])) for each in series]

    def wait_for(self, promql, seconds=60):
        """Return the samples of `promql` as soon as it has any, as in `wait_for("up == 1")`."""
        deadline = time.monotonic() + seconds
        while not (samples := self.query(promql)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{promql} had no samples for {seconds} s")
            time.sleep(0.2)
        return samples


@contextmanager
def running_prometheus(target):
    """Start Prometheus on `target`, a "host:port", and yield it once it has tried a scrape."""
    [address] = free_addresses(1)
    with TemporaryDirectory(prefix="telemon-prometheus-") as name:
        folder = Path(name)
        settings = folder / "prometheus.yml"
        settings.write_text(SETTINGS.format(target=target))
        command = [
            "prometheus",
            f"--config.file={settings}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={address}",
        ]
        with running(command, log=folder / "prometheus.log", ready="Server is ready"):
            server = Prometheus(address)
            server.wait_for("up")
            yield server
