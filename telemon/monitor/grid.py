"""Slots and UTC days, counted from the epoch."""

from dataclasses import dataclass

DAY = 86400
WINDOW_DAYS = 14


@dataclass(frozen=True)
class Grid:
    """Turns start times into slot numbers, and slot numbers into days."""

    slot_seconds: int

    def __post_init__(self) -> None:
        if self.slot_seconds < 1 or DAY % self.slot_seconds:
            raise ValueError(f"slot_seconds must divide a day evenly; {self.slot_seconds} does not")

    @property
    def per_day(self) -> int:
        return int(DAY // self.slot_seconds)

    def slot(self, start: float) -> int:
        return int(start // self.slot_seconds)

    def start(self, slot: int) -> int:
        return int(slot * self.slot_seconds)

    def day(self, slot: int) -> int:
        return slot // self.per_day
