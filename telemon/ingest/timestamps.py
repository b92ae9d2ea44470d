"""Times written as text."""

import re
from datetime import datetime, tzinfo

_EPOCH_SECONDS = re.compile(r"\d+(\.\d+)?")


def parse_time(text: str, zone: tzinfo | None) -> float:
    """Epoch seconds for an RFC 3339 time, a number in quotes, or a local time in `zone`.

    Digits past the microsecond are cut off, never rounded up into the next slot.

    Raises:
        ValueError: The text is no time, or could mean more than one.
    """
    if _EPOCH_SECONDS.fullmatch(text):
        return float(text)
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError("time is neither RFC 3339 nor epoch seconds") from None
    if moment.tzinfo is None:
        if zone is None:
            raise ValueError("time has no UTC offset: add one, or set the input's timezone")
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError(f"time falls in a clock change in {zone}: add a UTC offset")
    return moment.timestamp()
