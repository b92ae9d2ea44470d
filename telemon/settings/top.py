"""The settings file as a whole."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from telemon.settings.data import ClosingSettings, InputSettings, LimitSettings, MetricSettings
from telemon.settings.fields import DAY, ENV_PREFIX, Name
from telemon.settings.transport import HttpSettings, KafkaSettings, OutputSettings


def _check_divides_day(seconds: int) -> int:
    if DAY % seconds:
        raise ValueError(f"must divide a day ({DAY} seconds)")
    return seconds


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
