"""Evidence about a cell of the window, from before it and after it."""

from collections.abc import Iterator

import numpy as np

from telemon.arrays import Array, median_of_five
from telemon.monitor.blend import Evidence, gap_kind
from telemon.monitor.daily.decomposition import Decomposition
from telemon.monitor.daily.surroundings import Surroundings
from telemon.monitor.levels import Question
from telemon.tensor.cells import Cells

SIGNALS, CONTEXT = 48, 14
BAND_CELLS = 1 << 18
FAR = 1000  # slots to a measurement that does not exist


class Hindsight:
    """A window is read in bands of rows, which bounds the memory that it takes."""

    def __init__(self, cells: Cells, fit: Decomposition) -> None:
        self.cells, self.levels = cells, fit.levels
        self.surroundings = Surroundings(cells, fit)
        self.row_starts = np.searchsorted(cells.row, np.arange(cells.rows + 1))

    def bands(self) -> Iterator[slice]:
        height = max(1, BAND_CELLS // self.cells.columns)
        for first in range(0, self.cells.rows, height):
            yield slice(first, min(first + height, self.cells.rows))


class Reading:
    """One band of a `Hindsight`, ready for questions."""

    def __init__(self, window: Hindsight, rows: slice) -> None:
        self._levels, self._around = window.levels, window.surroundings
        self._band = self._around.band(rows)
        span = slice(window.row_starts[rows.start], window.row_starts[rows.stop])
        cells = window.cells[span]
        self._row_starts = window.row_starts[rows.start : rows.stop + 1] - span.start
        self._columns = cells.columns
        occupied = np.zeros(self._band.low_rank.size + 1, np.int32)
        occupied[cells.flat - rows.start * cells.columns + 1] = 1
        self._occupied = occupied[1:].reshape(-1, cells.columns)
        self._cells_before = np.cumsum(occupied, dtype=np.int32)
        # At each measurement: its value, and each course there. A last entry stands for "none".
        courses = (
            self._around.courses(self._band, cells.row, cells.column)
            * self._levels.scale[cells.row]
        )
        tracks = np.vstack([cells.value, courses, np.abs(self._around.cell_news[span])])
        self._tracks = np.pad(tracks[:-1], [(0, 0), (0, 1)])
        self._totals = np.pad(np.cumsum(tracks, axis=1, dtype=float), [(0, 0), (1, 0)]).T.copy()
        self._when = np.append(cells.column, 0)

    def missing(self, columns: Array) -> tuple[Array, Array]:
        """The unmeasured cells in these columns: their rows, and their places in `columns`."""
        row, at = np.nonzero(self._occupied[:, columns] == 0)
        return row + self._band.first, at

    def evidence(self, question: Question, column: Array) -> Evidence:
        row, around, pair = question.rows, self._around, self._levels.about(question)
        known, scale = pair.known, pair.scale
        local = row - self._band.first
        at = local * self._columns + column
        first, end = self._row_starts[local], self._row_starts[local + 1]
        following = self._cells_before.take(at)

        # The two measurements on each side, those on the nearer side first.
        sides = following + np.array([[-1], [0], [-2], [1]])
        nearby = sides.clip(first, end - 1)
        distance = np.where(
            (first <= sides) & (sides < end), np.abs(self._when[nearby] - column), FAR
        )
        swap = distance[1] < distance[0]
        nearby, distance = (np.where(swap, a[[1, 0, 3, 2]], a) for a in (nearby, distance))
        distance = distance.astype(np.float32)
        near, far = self._tracks.take(nearby[0], axis=1), self._tracks.take(nearby[1], axis=1)
        between = near + (far - near) * (distance[0] / (distance[0] + distance[1]))
        outer = self._tracks[0].take(nearby[2]), self._tracks[0].take(nearby[3])

        def mean_of(each_side: int) -> Array:
            low, high = (
                np.maximum(following - each_side, first),
                np.minimum(following + each_side, end),
            )
            total = self._totals.take(high, axis=0) - self._totals.take(low, axis=0)
            return np.asarray(
                total.T.astype(np.float32, order="C") / np.maximum(high - low, 1, dtype="f4")
            )

        close, wider, widest = mean_of(3), mean_of(10), mean_of(40)
        reference = np.where(known, (between[0] + close[0]) / 2, pair.expected)
        courses = around.courses(self._band, row, column)
        low_rank, courses = courses[0], courses * scale
        median = median_of_five(near[0], far[0], *outer, wider[0])
        values = [between[0], near[0], far[0], *outer, median, wider[0], widest[0]]
        own = np.vstack(
            [
                np.stack([*values, self._levels.level[row]]) - reference,
                # How far each course stands from where it stood when the pair was measured.
                courses - between[1:],
                courses - close[1:-1],
                courses - widest[1:-1],
                self._band.recovered_news.take(at) * scale,
            ]
        )
        mirror = pair.reverse * self._columns + column
        reverse_news = around.news.take(mirror) * pair.reverse_known
        reverse = [
            reverse_news,
            around.residual.take(mirror) * pair.reverse_known,
            (around.low_rank.take(mirror) - low_rank * known) * pair.reverse_known,
        ]
        others = np.stack([*around.signals(row, column, low_rank, known), *reverse]) * scale
        context = [
            *((np.log(distance) - 2) * known),
            np.log((close[-1] + wider[-1]) / 2 * known + 0.2),
            (near[0] == 0) & known,
            reverse_news != 0,
            *around.context(row, column),
            *pair.context(reference),
        ]
        signals = [*(own * known), *others, *pair.signals(reference)]
        return Evidence.gather(reference, scale, signals, context, gap_kind(distance[0], known))
