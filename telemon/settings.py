"""Settings: a TOML file, overridden by `TELEMON_SECTION__KEY` variables."""

import itertools
import json
import math
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, InitSettingsSource, NoDecode, SettingsConfigDict

DAY = 86_400
MAX_NAME_LENGTH = 255
ENV_PREFIX = "TELEMON_"


class SettingsError(Exception):
    """The settings or the arguments are wrong. The message says how."""


def split_address(address: str) -> tuple[str, int]:
    """Split `host:port` or `[v6 address]:port`."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65_535:
        raise ValueError("expected host:port")
    return host.strip("[]"), int(port)


def _check_address(address: str) -> str:
    split_address(address)
    return address


def _check_divides_day(seconds: int) -> int:
    if DAY % seconds:
        raise ValueError(f"must divide a day ({DAY} seconds)")
    return seconds


def _parse_list(value: object) -> object:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.endswith("]") else list(map(str.strip, value.split(",")))


Address = Annotated[str, AfterValidator(_check_address)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
Combine = Literal["mean", "sum", "min", "max", "last"]
Format = Literal["json"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="strings")


class KafkaSettings(_Section):
    """How to reach the cluster."""

    bootstrap_servers: Annotated[list[Address], NoDecode, BeforeValidator(_parse_list)] = Field(
        default=["127.0.0.1:9092"], min_length=1
    )
    client_id: Name = "telemon"


class HttpSettings(_Section):
    """Where `/metrics`, `/healthz` and `/readyz` are served."""

    listen: Address = "127.0.0.1:9464"


class InputSettings(_Section):
    """One topic of measurements, and how to read it."""

    topic: Topic = "telemon.measurements"
    format: Format = "json"
    timezone: ZoneInfo | None = None


class OutputSettings(_Section):
    """Where each kind of message goes."""

    slots: Topic = "telemon.slots"
    settled: Topic = "telemon.settled"
    alerts: Topic = "telemon.alerts"
    dead_letters: Topic = "telemon.dead-letters"


class ClosingSettings(_Section):
    """When a slot, and then its day, stops taking records."""

    grace_seconds: int | None = Field(default=None, ge=0, le=DAY)
    idle_seconds: float = Field(default=30, gt=0, le=DAY)
    settle_seconds: int = Field(default=3 * 3600, ge=0, lt=DAY)
    max_gap_slots: int = Field(default=288, ge=0)


class LimitSettings(_Section):
    """What keeps a flood of names from exhausting memory."""

    metrics: int = Field(default=64, ge=1)
    pairs: int = Field(default=250_000, ge=1)


class MetricSettings(_Section):
    """What the values of one metric mean."""

    combine: Combine = "mean"
    minimum: float = 0.0
    maximum: float = math.inf
    nodes: list[Name] = []
    pairs: list[tuple[Name, Name]] = []

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if not self.minimum < self.maximum:
            raise ValueError("minimum must be less than maximum")
        return self

    def declared_pairs(self) -> set[tuple[str, str]]:
        return {*self.pairs, *itertools.permutations(set(self.nodes), 2)}


class Settings(BaseSettings):
    """Everything that an operator can set. `config.example.toml` explains each key."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_nested_delimiter="__", extra="forbid", frozen=True
    )

    state_dir: Annotated[Path, AfterValidator(Path.absolute)] = Path("state")
    slot_seconds: Annotated[int, Field(ge=1), AfterValidator(_check_divides_day)] = 300
    window_days: int = Field(default=14, ge=2, le=366)
    # A ranking is never split, so it has to fit one Kafka message with the longest names.
    top_k: int = Field(default=20, ge=1, le=250)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    kafka: KafkaSettings = KafkaSettings()
    http: HttpSettings = HttpSettings()
    input: list[InputSettings] = Field(default=[InputSettings()], min_length=1)
    output: OutputSettings = OutputSettings()
    closing: ClosingSettings = ClosingSettings()
    limits: LimitSettings = LimitSettings()
    metrics: dict[Name, MetricSettings] = {}

    @model_validator(mode="after")
    def _check_topics(self) -> Self:
        inputs = [entry.topic for entry in self.input]
        for topic in inputs:
            if inputs.count(topic) > 1:
                raise ValueError(f"topic {topic} is listed twice, so it would be counted twice")
            if topic in self.output.model_dump().values():
                raise ValueError(f"topic {topic} is both an input and an output")
        return self

    @property
    def grace_seconds(self) -> int:
        grace = self.closing.grace_seconds
        return min(60, self.slot_seconds) if grace is None else grace

    def metric(self, name: str) -> MetricSettings:
        return self.metrics.get(name) or MetricSettings()


def load_settings(path: Path | None, **overrides: object) -> Settings:
    """Combine the file, the environment and `overrides`. A later one wins."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read {path}: {error}") from error

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(cls, *_: object, **sources: object) -> tuple[Any, ...]:
            from_file = InitSettingsSource(cls, document)
            return sources["init_settings"], sources["env_settings"], from_file

    _refuse_unknown_sections()
    try:
        return Layered(**overrides)  # type: ignore[arg-type]  # Validation checks the types.
    except ValidationError as error:
        raise SettingsError(_describe(error)) from error
    except ValueError as error:  # A variable that should hold JSON does not.
        raise SettingsError(f"{ENV_PREFIX}* variables: {error}") from error


def _refuse_unknown_sections() -> None:
    # Only names with "__" can be told from Kubernetes' own, such as TELEMON_PORT.
    for variable in os.environ:
        section, nested, _ = variable.removeprefix(ENV_PREFIX).lower().partition("__")
        if variable.startswith(ENV_PREFIX) and nested and section not in Settings.model_fields:
            raise SettingsError(f"{variable}: unknown section")


def _describe(error: ValidationError) -> str:
    # The offending values are left out, because one may be a secret.
    lines = ["invalid settings"]
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"])) or "settings"
        cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        lines.append(f"  {key}: {cause.removeprefix('Value error, ')}")
    return "\n".join(lines)
