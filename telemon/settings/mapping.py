"""Which field of a record holds what."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from telemon.settings.fields import Name, Section


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Path = Annotated[str, Field(min_length=1)]
# Alternatives: the first that a record has is used.
Paths = Annotated[tuple[Path, ...], BeforeValidator(_listed)]
Filter = dict[Path, Annotated[tuple[bool | int | str, ...], BeforeValidator(_listed)]]
Factor = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def split_path(path: str) -> list[str]:
    """The keys of a dotted path. A backslash keeps a dot inside its key."""
    return [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", path)]


class ValueMapping(Section):
    """How a record gives the value of one metric."""

    field: Paths = ()
    min_field: Paths = ()
    max_field: Paths = ()
    role: Literal["value", "latency", "loss"] = "value"
    read_as: Literal["number", "duration", "histogram"] = "number"
    scale: Factor = 1.0
    multiplier: Paths = ()
    default_multiplier: Factor | None = None
    weight: Paths = ()
    keep: Filter = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_field(self) -> Self:
        if not self.field and self.role != "loss":
            raise ValueError("field is required")
        return self

    def for_combining_by(self, combine: str) -> Self:
        """The least RTT of a slot is the least of its probes' minima, not of their means."""
        extreme = {"min": self.min_field, "max": self.max_field}.get(combine, ())
        return self.model_copy(update={"field": extreme + self.field})


class Mapping(Section):
    """How a record becomes measurements."""

    time: Paths = Field(min_length=1)
    origin: Paths = Field(min_length=1)
    destination: Paths = Field(min_length=1)
    values: dict[Name, ValueMapping] = Field(min_length=1)
    metric: Paths = ()
    exporter: Paths = ()
    reverse: Paths = ()
    sent: Paths = ()
    received: Paths = ()
    unreachable: Paths = ()
    unattributed: tuple[str, ...] = ()
    batch: str | None = None
    keep: Filter = Field(default_factory=dict)
    drop: Filter = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.metric and len(self.values) > 1:
            raise ValueError("with a metric field there can be only one entry in values")
        if bool(self.sent) != bool(self.received):
            raise ValueError("sent and received go together")
        return self

    def paths(self) -> list[str]:
        """Every field that is read."""
        groups = [self.time, self.origin, self.destination, self.metric, self.exporter]
        groups += [self.reverse, self.sent, self.received, self.unreachable]
        groups += [tuple(self.keep), tuple(self.drop)]
        for value in self.values.values():
            groups += [value.field, value.multiplier, value.weight, tuple(value.keep)]
        return list(dict.fromkeys(path for group in groups for path in group))
