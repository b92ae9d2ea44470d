"""Reading telemon's messages the way a subscriber does."""

from datetime import datetime


def start_of(message):
    return int(datetime.fromisoformat(message["start"]).timestamp())


def cells(messages, state):
    """The values that have `state` in slot messages, by (start, origin, destination)."""
    return {
        (start_of(message), origin, destination): value
        for message in messages
        for origin, destination, value, found in zip(
            *(message[column] for column in ("origin", "destination", "value", "state")),
            strict=True,
        )
        if found == state
    }


def expected_cells(records, slot_seconds):
    """The same for input records, of which there is one for each cell."""
    return {
        (time - time % slot_seconds, origin, destination): value
        for time, origin, destination, value in (record.values() for record in records)
    }


def errors(messages, truth):
    """NMAE of the estimates and of the last value, on hidden cells that both have a value for.

    `truth(start, origin, destination)` gives a cell's true value.
    """
    last, error, last_value_error, total = {}, 0.0, 0.0, 0.0
    for message in messages:
        for cell, value in cells([message], "estimated").items():
            if cell[1:] in last:
                error += abs(value - truth(*cell))
                last_value_error += abs(last[cell[1:]] - truth(*cell))
                total += truth(*cell)
        last |= {cell[1:]: value for cell, value in cells([message], "measured").items()}
    return error / total, last_value_error / total
