"""Tells a pair without traffic from a pair whose exporter was silent."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from telemon.ingest.cells import revisions
from telemon.ingest.records import Pair


@dataclass
class Exporters:
    """Who reports each origin. Usually that is the origin itself, but an AS has no exporter.

    Attributes:
        by_origin: The exporters of each origin, in the last slot that had its traffic.
    """

    by_origin: dict[str, list[str]] = field(default_factory=dict)
    revision: int = field(default_factory=revisions.__next__)

    def learn(self, reports: list[Pair]) -> None:
        """Take in a slot's pairs of exporter and origin."""
        latest = defaultdict(list)
        for exporter, origin in sorted(reports):
            if origin:
                latest[origin].append(exporter)
        if latest:
            self.by_origin |= latest
            self.revision = next(revisions)

    def covered(self, reports: list[Pair]) -> set[str]:
        """The origins of which a slot would have heard, if they had sent anything."""
        heard = {exporter for exporter, _ in reports}
        quiet = {origin for origin, own in self.by_origin.items() if heard.issuperset(own)}
        return quiet | {origin for _, origin in reports}

    def keep_only(self, origins: Collection[str]) -> None:
        self.by_origin = {name: own for name, own in self.by_origin.items() if name in origins}
        self.revision = next(revisions)
