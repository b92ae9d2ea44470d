"""The records of some messages, read a column at a time."""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from telemon.ingest.formats.syntax import Column, OversizedError, Syntax, UnreadableError
from telemon.ingest.records import MAX_MESSAGE_BYTES, Chunk, Floats, Mask, Reason, Rejection, Skip

# In one message. Each costs a dead letter, which can be a hundred times its size.
MAX_REJECTED = 1000
# Also in one message. Real records reach the limit on its size first.
MAX_RECORDS = 400_000

Paths = tuple[str, ...]
_NOTHING = type(None)


class Sheet:
    """Records on their way to becoming a batch. Each drops out for its first fault only.

    Attributes:
        usable: The records that have not dropped out.
    """

    def __init__(self, chunk: Chunk, syntax: Syntax, rejected: list[Rejection]) -> None:
        self.syntax = syntax
        self.positions: list[int] = []
        self.raws: list[bytes] = []
        self._records: list[object] = []
        self._rejected = rejected
        for message, position in zip(chunk.payloads, chunk.positions, strict=True):
            if len(message) > MAX_MESSAGE_BYTES:
                detail = f"message is over {MAX_MESSAGE_BYTES // 2**20} MiB"
                rejected.append(Rejection(Reason.OVERSIZED, detail, position, message))
                continue
            try:
                self._add(message, position)
            except UnreadableError:
                self._add_pieces(message, position)
        self.usable: Mask = np.ones(len(self._records), bool)

    def __len__(self) -> int:
        return len(self._records)

    def drop(self, rows: Mask, reason: Reason | Skip, detail: str) -> None:
        for row in np.flatnonzero(rows & self.usable).tolist():
            self.drop_row(row, reason, detail)

    def drop_row(self, row: int, reason: Reason | Skip, detail: str) -> None:
        if self.usable[row]:
            self.usable[row] = False
            self._rejected.append(Rejection(reason, detail, self.positions[row], self.raws[row]))

    def column(self, paths: Paths) -> Column:
        """For each record, the first of these fields that it has."""
        if not paths:
            return [None] * len(self)
        column = self.syntax.column(self._records, paths[0])
        if len(paths) > 1 and None in column:
            others = zip(column, self.column(paths[1:]), strict=True)
            return [other if first is None else first for first, other in others]
        return column

    def matches(self, paths: Paths, wanted: Iterable[object]) -> Mask:
        """Where the field is one of `wanted`. Quotes make no difference, so 6 matches "6"."""
        if not paths:
            return np.zeros(len(self), bool)
        texts = set(map(_as_text, wanted))
        # Spreadsheets write TRUE.
        texts |= {text.upper() for text in ("true", "false") if text in texts}
        column = self.column(paths)
        if set(map(type, column)) <= {str, _NOTHING}:
            return np.fromiter(map(texts.__contains__, column), bool, len(self))
        return np.array([_as_text(cell) in texts for cell in column], bool)

    def numbers(
        self, paths: Paths, rows: Mask, read: Callable[[Any], float] | None = None
    ) -> Floats:
        """The field as a number in `rows`. NaN elsewhere, and where it is missing."""
        numbers = np.full(len(self), np.nan)
        if not paths or not rows.any():
            return numbers
        column = self.column(paths)
        if read is None and set(map(type, column)) <= {int, float, _NOTHING}:
            try:
                return np.where(rows, np.array(column, float), np.nan)
            except OverflowError:
                pass
        for row in np.flatnonzero(rows & self.usable).tolist():
            if column[row] is not None:
                try:
                    numbers[row] = (read or self.number)(column[row])
                except UnreadableError as error:
                    self.drop_row(row, Reason.MALFORMED, f"{' or '.join(paths)} {error}")
        return numbers

    def number(self, cell: object) -> float:
        if isinstance(cell, bool) or not isinstance(cell, str | int | float):
            raise UnreadableError("is not a number")
        try:
            number = self.syntax.number(cell) if isinstance(cell, str) else float(cell)
        except UnreadableError:
            raise
        except (ValueError, OverflowError):
            raise UnreadableError("is not a number") from None
        if not math.isfinite(number):
            raise UnreadableError("is not a finite number")
        return number

    def _add(self, piece: bytes, position: int) -> None:
        self._records.append(self.syntax.parse(piece))
        self.positions.append(position)
        self.raws.append(piece)

    def _add_pieces(self, message: bytes, position: int) -> None:
        # Each piece is parsed alone, so that a bad record costs none of its neighbours.
        pieces = list(islice(self.syntax.split(message), MAX_RECORDS + 1))
        if len(pieces) > MAX_RECORDS:
            detail = f"message holds over {MAX_RECORDS} records"
            self._rejected.append(Rejection(Reason.OVERSIZED, detail, position, message))
            return
        unreadable = 0
        for piece in pieces:
            try:
                self._add(piece, position)
            except UnreadableError as error:
                unreadable += 1
                if unreadable > MAX_REJECTED:
                    detail = f"the rest of the message was left after {MAX_REJECTED} bad records"
                    self._rejected.append(Rejection(Reason.MALFORMED, detail, position, message))
                    return
                reason = Reason.OVERSIZED if isinstance(error, OversizedError) else Reason.MALFORMED
                self._rejected.append(Rejection(reason, str(error), position, piece))


def _as_text(cell: object) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell) if isinstance(cell, str | int) else None
