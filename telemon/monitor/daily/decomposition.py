"""A window as each pair's level plus a low-tubal-rank tensor, found by OTC."""

from dataclasses import dataclass

import numpy as np

from telemon.arrays import Array
from telemon.monitor.endpoints import Endpoints
from telemon.monitor.levels import Levels, Yardstick
from telemon.monitor.topology import Topology
from telemon.tensor.admm import CommonScale, OtcSettings, OtcState
from telemon.tensor.cells import Cells
from telemon.tensor.otc import OtcResult, fit_otc

LEVEL_CLIP, CLIP = 2, 3  # in spreads: bursts belong to their pair, not to its level or the factors


@dataclass(frozen=True, eq=False)
class Decomposition:
    """root = level + row_scale * (P + residual), where P is `otc`'s low-rank tensor."""

    levels: Levels
    endpoints: Endpoints
    row_scale: Array
    otc: OtcResult


def decompose(
    cells: Cells,
    held_out: Cells | None,
    topology: Topology,
    endpoints: Endpoints,
    settings: OtcSettings,
    start: OtcState | None,
) -> Decomposition:
    """With `held_out`, also choose OTC's noise level and W's neighbours anew."""
    count = np.bincount(cells.row, minlength=cells.rows).astype(np.float32)

    def row_sums(values: Array) -> Array:
        return np.bincount(cells.row, values, cells.rows).astype(np.float32)

    level = row_sums(cells.value) / np.maximum(count, 1)
    deviation = cells.value - level[cells.row]
    spread = row_sums(np.abs(deviation)) / np.maximum(count - 1, 1)
    reach = LEVEL_CLIP * spread[cells.row]
    level += row_sums(deviation.clip(-reach, reach)) / np.maximum(count, 1)
    endpoints, expected = endpoints.refitted(topology, level, count)
    level = np.where(count > 0, level, expected)
    levels = Levels(topology, level, expected, spread, count, Yardstick.of(level, spread, count))
    # Half way to equal scales: large pairs show the shared pattern best, but must not be all of it.
    row_scale = np.sqrt(levels.scale * levels.scale.mean())

    def normalised(part: Cells) -> Cells:
        reach = CLIP * levels.scale[part.row]
        return part.holding(
            (part.value - level[part.row]).clip(-reach, reach) / row_scale[part.row]
        )

    result = fit_otc(
        normalised(cells),
        CommonScale(level, row_scale),
        settings,
        start,
        held_out=normalised(held_out) if held_out else None,
        candidates=topology.candidates(np.random.default_rng(len(cells))) if held_out else None,
    )
    return Decomposition(levels, endpoints, row_scale, result)
