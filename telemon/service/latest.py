"""What the daemon tells Prometheus about the network: each metric's latest slot."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from telemon.monitor import Slot
from telemon.service.messages import STATE_NAMES, Ranked
from telemon.service.series import Series

_GAUGES = {
    "slot_start_timestamp_seconds": "Start of the latest slot.",
    "slot_partial": "Whether silence closed the latest slot.",
    "audit_error_ratio": "NMAE of the estimates, on measurements predicted before their use.",
    "audit_last_value_error_ratio": "NMAE of carrying the last value forward, on the same.",
    "audit_coverage_ratio": "Share of those measurements inside their 90% interval.",
}


class _View(NamedTuple):
    gauges: tuple[float, ...]
    pairs_by_state: list[int]
    ranking: list[Ranked]


class Latest(Collector):
    """A scrape sees one whole slot, and a pair that leaves the top-k leaves no series behind."""

    def __init__(self) -> None:
        self._views: dict[str, _View] = {}

    def show(self, series: Series, slot: Slot, ranking: list[Ranked], *, partial: bool) -> None:
        audit = series.monitor.audit
        self._views[series.name] = _View(
            (slot.start, partial, audit.error, audit.last_value_error, audit.coverage),
            np.bincount(slot.state, minlength=len(STATE_NAMES)).tolist(),
            ranking,
        )

    def forget(self, metric: str) -> None:
        self._views.pop(metric, None)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = [_family(name, meaning) for name, meaning in _GAUGES.items()]
        pairs = _family("pairs", "Pairs in the latest slot.", "state")
        top = _family("topk_value", "The largest pairs' values.", "origin", "destination", "state")
        for metric, view in self._views.copy().items():
            for gauge, value in zip(gauges, view.gauges, strict=True):
                gauge.add_metric([metric], value)
            for state, count in zip(STATE_NAMES, view.pairs_by_state, strict=True):
                pairs.add_metric([metric, state], count)
            for entry in view.ranking:
                top.add_metric([metric, entry.origin, entry.destination, entry.state], entry.value)
        yield from (*gauges, pairs, top)


def _family(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"telemon_{name}", meaning, labels=["metric", *labels])
