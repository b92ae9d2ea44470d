"""Solve a window: fit OTC, learn the blend on held-out measurements, and estimate the gaps."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from telemon.arrays import Array
from telemon.monitor.blend import Blend, Examples
from telemon.monitor.daily.decomposition import Decomposition, decompose
from telemon.monitor.daily.gaps import Gaps
from telemon.monitor.daily.hindsight import CONTEXT, SIGNALS, Hindsight, Reading
from telemon.monitor.endpoints import Endpoints
from telemon.monitor.levels import Question
from telemon.monitor.slot import EVIDENCE_DAYS
from telemon.monitor.spikes import spikes
from telemon.monitor.topology import Move, Topology
from telemon.tensor.admm import OtcSettings, OtcState
from telemon.tensor.cells import Cells

SOLVER = OtcSettings(max_rank=16)
COLD_EXAMPLES, WARM_EXAMPLES, MOST_ROUNDS = 32768, 4096, 5
COLD_STEPS, WARM_STEPS = 800, 80
EXAMPLE_PAGES = 32
CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Learned:
    """What one solve hands to the next."""

    endpoints: Endpoints
    blend: Blend
    otc: OtcState | None = None

    @classmethod
    def nothing(cls, topology: Topology) -> "Learned":
        return cls(Endpoints.unfitted(topology), Blend.untrained(SIGNALS, CONTEXT))

    def moved(self, move: Move, days: Array) -> "Learned":
        return Learned(
            self.endpoints.moved(move), self.blend, self.otc and self.otc.moved(move.rows, days)
        )


@dataclass(frozen=True, eq=False)
class Settled:
    """A solved window."""

    cells: Cells
    fit: Decomposition
    learned: Learned
    iterations: int

    def estimate(self, columns: Array) -> Array:
        """3 x columns x rows, on the root scale: the estimate, and the ends of its interval.

        All three are NaN where measured, and where an endpoint has no measurement for days around.
        """
        window, blend = Hindsight(self.cells, self.fit), self.learned.blend
        estimates = np.full((3, len(columns), self.cells.rows), np.nan, np.float32)
        for rows in window.bands():
            reading = Reading(window, rows)
            row, at = reading.missing(columns)
            for first in range(0, len(row), CHUNK):
                part = slice(first, first + CHUNK)
                evidence = reading.evidence(Question(row[part]), columns[at[part]])
                estimates[:, at[part], row[part]] = blend.estimate(evidence)
        np.copyto(estimates, np.nan, where=~self._vouched_for()[columns // self.cells.shape[1]])
        return estimates

    def _vouched_for(self) -> Array:
        """For each day and row, whether both its ends were measured in the days around."""
        topology, (_, per_day, days) = self.fit.levels.topology, self.cells.shape
        vouched = np.ones((days, len(topology)), bool)
        for end in topology.ends:
            heard = np.zeros((days, len(topology.nodes)), bool)
            heard[self.cells.column // per_day, end[self.cells.row]] = True
            vouched &= maximum_filter1d(heard, 2 * EVIDENCE_DAYS + 1, axis=0)[:, end]
        return vouched


def settle(
    cells: Cells, columns: Array, topology: Topology, start: Learned, settings: OtcSettings
) -> Settled:
    """Each round holds out other measurements, until the blend has examples enough."""
    if not (wild := _spikes(cells)).all():
        cells = cells[~wild]
    rng = np.random.default_rng(len(cells))
    gaps = Gaps(cells, columns, topology, rng)
    endpoints, state, blend = start.endpoints, start.otc, start.blend
    wanted, steps = (WARM_EXAMPLES, WARM_STEPS) if blend.steps else (COLD_EXAMPLES, COLD_STEPS)
    examples, iterations = Examples(blend.inputs, EXAMPLE_PAGES), 0
    for round_ in range(MOST_ROUNDS):
        held = gaps.hold_out()
        visible = cells[~held]
        fit = decompose(
            visible, None if round_ else cells[held], topology, endpoints, settings, state
        )
        endpoints, state, iterations = fit.endpoints, fit.otc.state, iterations + fit.otc.iterations
        asked = cells[np.sort(rng.permutation(np.flatnonzero(held))[:COLD_EXAMPLES])]
        window = Hindsight(visible, fit)
        for rows in window.bands():
            part = asked[slice(*np.searchsorted(asked.row, [rows.start, rows.stop]))]
            evidence = Reading(window, rows).evidence(gaps.question(part.row), part.column)
            blend.rehearse(examples, evidence, part.value, fit.levels.yardstick.typical)
        del window, fit
        if examples.added >= wanted:
            break
    if examples.added:
        blend = blend.trained(examples, gaps.kinds, steps)
    fit = decompose(cells, None, topology, endpoints, settings, state)
    return Settled(
        cells, fit, Learned(fit.endpoints, blend, fit.otc.state), iterations + fit.otc.iterations
    )


def _spikes(cells: Cells) -> Array:
    size, same_row = np.abs(cells.value), cells.row[1:] == cells.row[:-1]
    beside = np.full((2, len(cells)), np.nan, np.float32)
    beside[0, 1:] = np.where(same_row, size[:-1], np.nan)
    beside[1, :-1] = np.where(same_row, size[1:], np.nan)
    return spikes(cells.value, np.fmax(*beside), cells.column)
