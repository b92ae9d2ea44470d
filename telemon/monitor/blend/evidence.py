"""Evidence about unmeasured cells, in a form that does not depend on the size of the pair."""

from dataclasses import dataclass

import numpy as np

from telemon.arrays import Array

GAP_KINDS = 8
DISAGREEMENT = 0.5
SATURATION = 2.5  # in units
CONTEXT_RANGE = 6


def gap_kind(distance: Array, known: Array) -> Array:
    """Cells 1, 2-3, 4-7, ... slots from a measurement of their pair; last, pairs never measured."""
    octave = np.frexp(np.maximum(distance, 1))[1] - 1
    return np.where(known, np.minimum(octave, GAP_KINDS - 2), GAP_KINDS - 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A plain estimate of each cell, and the inputs from which the blend corrects it."""

    reference: Array
    unit: Array  # what a correction of 1 is, on the root scale
    inputs: Array  # inputs x cells: the signals in `unit`, then the context
    gap: Array

    @classmethod
    def gather(
        cls, reference: Array, scale: Array, signals: list[Array], context: list[Array], gap: Array
    ) -> "Evidence":
        """Each signal is a correction that might be made. Context says which to believe."""
        inputs = np.array([*signals, *context, scale], np.float32)
        corrections, rest = inputs[: len(signals)], inputs[len(signals) :]
        sizes = np.abs(corrections)
        # Where the signals disagree widely, errors are large whatever the pair's usual spread.
        unit = scale + DISAGREEMENT * sizes.mean(axis=0)
        rest[-1] = np.log(unit / scale)
        rest.clip(-CONTEXT_RANGE, CONTEXT_RANGE, out=rest)
        # Signals saturate, so that one far outside all experience cannot drag an estimate with it.
        sizes *= 1 / SATURATION
        sizes += unit
        corrections /= sizes
        return cls(reference, unit, inputs, gap)
