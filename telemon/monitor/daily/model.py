"""What a daily solve leaves behind: a warm start for the next, and a rhythm for live slots."""

from dataclasses import dataclass

import numpy as np

from telemon.arrays import Arrays, flatten, nest, unflatten, unnest
from telemon.monitor.daily.rhythm import Rhythm
from telemon.monitor.daily.settling import Learned
from telemon.monitor.topology import Topology


@dataclass(frozen=True, eq=False)
class Model:
    """Its rows are those of `topology`, which may no longer be the monitor's."""

    topology: Topology
    days: range
    unit: float
    learned: Learned
    rhythm: Rhythm

    def start_for(self, topology: Topology, days: range) -> Learned:
        source = np.array([self.days.index(day) if day in self.days else -1 for day in days])
        return self.learned.moved(topology.move_from(self.topology), source)

    def arrays(self) -> Arrays:
        groups = nest(
            topology=self.topology.arrays(),
            learned=flatten(self.learned),
            rhythm=flatten(self.rhythm),
        )
        return groups | {
            "days": np.array([self.days.start, self.days.stop]),
            "unit": np.array(self.unit),
        }

    @classmethod
    def restored(cls, arrays: Arrays) -> "Model":
        return cls(
            Topology.restored(unnest(arrays, "topology")),
            range(*arrays["days"].tolist()),
            float(arrays["unit"]),
            unflatten(Learned, unnest(arrays, "learned")),
            unflatten(Rhythm, unnest(arrays, "rhythm")),
        )
