"""Real traces, the ways of hiding parts of them, and the measures of error.

A trace is an .npz file with `values` (slots x pairs, NaN where the source has nothing), `origin`,
`destination`, `start` (epoch seconds) and `slot_seconds`.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
TOP = 20


@dataclass(frozen=True)
class Case:
    """A trace, and the part of it that the methods may see."""

    truth: Matrix
    seen: Matrix
    pairs: list[tuple[str, str]]
    start: int
    slot_seconds: int

    @property
    def per_day(self) -> int:
        return 86400 // self.slot_seconds

    def hidden(self, slots: slice) -> NDArray[np.bool_]:
        return np.isnan(self.seen[slots]) & ~np.isnan(self.truth[slots])

    def nmae(self, estimate: Matrix, slots: slice) -> float:
        """Of an estimate of these slots, on their hidden cells. An unknown cell counts as zero."""
        truth = self.truth[slots][self.hidden(slots)]
        return np.abs(np.nan_to_num(estimate[self.hidden(slots)]) - truth).sum() / truth.sum()

    def precision(self, estimate: Matrix, slots: slice) -> float:
        """The share of each slot's true top 20 that the estimate ranks there too."""
        truth = self.truth[slots]
        estimate = np.where(self.hidden(slots), estimate, truth)
        true, found = (np.argpartition(np.nan_to_num(-a), TOP)[:, :TOP] for a in (truth, estimate))
        return np.mean([np.isin(*tops).mean() for tops in zip(found, true, strict=True)])


def load(folder: Path, name: str, *, days: int = 14, skip_days: int = 0, seed: int = 0) -> Case:
    """`name` is a trace and a pattern: `geant/random10`, `taxi/fixed30` or `abilene/outage`."""
    trace, pattern = name.split("/")
    with np.load(folder / f"{trace}.npz") as file:
        slot_seconds, start = int(file["slot_seconds"]), int(file["start"]) + skip_days * 86400
        per_day = 86400 // slot_seconds
        truth = file["values"][skip_days * per_day :][: days * per_day].astype(float)
        ends = np.stack([file["origin"], file["destination"]])
    pairs = [(origin, destination) for origin, destination in ends.T.tolist()]
    rng = np.random.default_rng([seed, 1])
    if pattern == "outage":
        _, origin = np.unique(ends[0], return_inverse=True)
        period = np.arange(len(truth)) * 4 // per_day
        shown = rng.random((period[-1] + 1, origin.max() + 1))[period][:, origin] >= 0.15
    else:
        slots = 1 if pattern.startswith("fixed") else len(truth)
        shown = rng.random((slots, len(pairs)))[:, _paths(pairs, truth)] < int(pattern[-2:]) / 100
    return Case(truth, np.where(shown, truth, np.nan), pairs, start, slot_seconds)


def _paths(pairs: list[tuple[str, str]], truth: Matrix) -> NDArray[np.int64]:
    """In a symmetric trace a pair is hidden with its reverse, which would give it away."""
    rows = {pair: row for row, pair in enumerate(pairs)}
    reverse = np.array([rows.get((d, o), row) for row, (o, d) in enumerate(pairs)])
    own = np.arange(len(pairs))
    symmetric = np.array_equal(truth, truth[:, reverse], equal_nan=True)
    return np.minimum(own, reverse) if symmetric else own
