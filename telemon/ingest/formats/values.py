"""The values of records, and what a probe that got no answer is worth."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from telemon.ingest.formats.sheet import Sheet
from telemon.ingest.formats.syntax import UnreadableError
from telemon.ingest.records import Floats, Mask, Reason, Skip
from telemon.settings import Mapping, ValueMapping

_NO_ANSWER = -1


class Values(NamedTuple):
    """`present`, `value` and `weight` have a column for each of the mapping's values."""

    failed: Mask
    present: Mask
    value: Floats
    weight: Floats


class _Reading(NamedTuple):
    mapping: ValueMapping
    rows: Mask
    written: Floats


def read_values(sheet: Sheet, mapping: Mapping) -> Values:
    """Read the values of the records that pass the filters, and drop those that have none."""
    readings = [
        _Reading(each, rows, sheet.numbers(each.field, rows, _reader(each, sheet)))
        for each, rows in zip(mapping.values.values(), _filter(sheet, mapping), strict=True)
    ]
    sent, received = (sheet.numbers(own, sheet.usable) for own in (mapping.sent, mapping.received))
    sheet.drop((sent < 0) | (received < 0), Reason.OUT_OF_RANGE, "a packet count is negative")
    sheet.drop(sent == 0, Skip.PROBE_ERROR, "the probe sent nothing")
    failed = _failed(readings, received, counts_expected=bool(mapping.sent))
    failed |= sheet.matches(mapping.unreachable, [True, 1])
    if not mapping.sent:
        # With neither counts nor a field for it, the loss of a probe that did not fail is 0.
        for reading in readings:
            if not reading.mapping.field:
                reading.written[reading.rows] = 0

    columns = [_value(sheet, reading, sent, received, failed) for reading in readings]
    present, value, weight = map(np.column_stack, zip(*columns, strict=True))
    empty = np.asarray(~present.any(axis=1))
    if any(reading.mapping.role != "value" for reading in readings):
        sheet.drop(empty, Skip.PROBE_ERROR, "the probe has no result")
    fields = " or ".join(path for reading in readings for path in reading.mapping.field[:1])
    reason = Skip.EMPTY if sheet.syntax.has_gaps else Reason.MALFORMED
    sheet.drop(empty, reason, f"{fields} is missing")
    return Values(failed, present, value, weight)


def _filter(sheet: Sheet, mapping: Mapping) -> list[Mask]:
    """The records that each value applies to."""
    for path, wanted in mapping.keep.items():
        detail = f"{path} is not {' or '.join(map(str, wanted))}"
        sheet.drop(~sheet.matches((path,), wanted), Skip.FILTERED, detail)
    for path, unwanted in mapping.drop.items():
        detail = f"{path} is {' or '.join(map(str, unwanted))}"
        sheet.drop(sheet.matches((path,), unwanted), Skip.FILTERED, detail)
    selections = [
        np.all([sheet.usable, *(sheet.matches((p,), own) for p, own in value.keep.items())], axis=0)
        for value in mapping.values.values()
    ]
    sheet.drop(~np.any(selections, axis=0), Skip.FILTERED, "no metric's filter keeps it")
    return selections


def _failed(readings: list[_Reading], received: Floats, *, counts_expected: bool) -> Mask:
    """Counts decide where a record has them, then its loss, and only then its latency."""
    failed: Mask = received == 0
    undecided = np.isnan(received)
    for mapping, _, loss in readings:
        if mapping.role == "loss":
            failed |= undecided & (loss >= 1 / mapping.scale)
            undecided &= np.isnan(loss)
    latencies = [reading for reading in readings if reading.mapping.role == "latency"]
    probed = np.any([reading.rows for reading in latencies], axis=0)
    written = np.any([~np.isnan(reading.written) for reading in latencies], axis=0)
    marked = np.any([reading.written == _NO_ANSWER for reading in latencies], axis=0)
    # A prober that always counts its packets, and has no counts, never got to send any.
    silent = probed & ~written & (not counts_expected)
    failed |= undecided & (marked | silent)
    return failed


def _value(
    sheet: Sheet, reading: _Reading, sent: Floats, received: Floats, failed: Mask
) -> tuple[Mask, Floats, Floats]:
    mapping, rows, written = reading
    weight = sheet.numbers(mapping.weight, rows)
    factor = _multiplier(sheet, mapping, rows & ~failed & ~np.isnan(written)) * mapping.scale
    # What overflows here is rejected later, as out of range.
    with np.errstate(all="ignore"):
        value = written * factor
        if mapping.role == "loss":
            counted = np.maximum(sent - received, 0) / sent
            value = np.where(np.isnan(counted), value, counted)
    if mapping.role == "latency":
        # Between two clocks a latency can be negative. It says nothing, but the loss still does.
        value[value < 0] = np.nan
    value[failed] = 1 if mapping.role == "loss" else np.nan
    if not mapping.weight and mapping.role != "value":
        weight = sent if mapping.role == "loss" else received
    weight = np.where(np.isnan(weight) | (failed & (weight == 0)), 1, weight)
    present = rows & (failed | ~np.isnan(value))
    sheet.drop(present & (weight < 0), Reason.OUT_OF_RANGE, "the weight is negative")
    sheet.drop(present & (weight == 0), Skip.EMPTY, "the weight is 0")
    return present, value, weight


def _multiplier(sheet: Sheet, mapping: ValueMapping, rows: Mask) -> Floats:
    if not mapping.multiplier:
        return np.ones(len(sheet))
    multiplier = sheet.numbers(mapping.multiplier, rows)
    unknown = ~(multiplier > 0)
    if mapping.default_multiplier is None:
        detail = f"{mapping.multiplier[0]} is 0 or missing, and there is no default_multiplier"
        sheet.drop(unknown & rows, Reason.NO_MULTIPLIER, detail)
    return np.where(unknown, mapping.default_multiplier or 1, multiplier)


def _reader(mapping: ValueMapping, sheet: Sheet) -> Callable[[Any], float] | None:
    if mapping.read_as == "histogram":
        return partial(_median, number=sheet.number)
    return _milliseconds if mapping.read_as == "duration" else None


def _milliseconds(duration: object) -> float:
    try:
        return msgspec.convert(duration, timedelta) / timedelta(milliseconds=1)
    except msgspec.ValidationError:
        raise UnreadableError("is not an ISO 8601 duration") from None


def _median(histogram: object, number: Callable[[object], float]) -> float:
    if not isinstance(histogram, dict):
        raise UnreadableError("is not a histogram")
    buckets = sorted((number(bucket), number(count)) for bucket, count in histogram.items())
    left = sum(count for _, count in buckets) / 2
    for bucket, count in buckets:
        left -= count
        if left <= 0 < count:
            return bucket
    return np.nan
