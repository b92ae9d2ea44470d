"""Settings for Kafka and HTTP."""

import json
from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
)
from pydantic_settings import NoDecode

from telemon.settings.fields import Address, Name, Section, Topic


def _parse_list(value: object) -> object:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.endswith("]") else list(map(str.strip, value.split(",")))


class KafkaSettings(Section):
    """How to reach the cluster."""

    bootstrap_servers: Annotated[list[Address], NoDecode, BeforeValidator(_parse_list)] = Field(
        default=["127.0.0.1:9092"], min_length=1
    )
    client_id: Name = "telemon"


class HttpSettings(Section):
    """Where `/metrics`, `/healthz` and `/readyz` are served."""

    listen: Address = "127.0.0.1:9464"


class OutputSettings(Section):
    """Where each kind of message goes."""

    slots: Topic = "telemon.slots"
    settled: Topic = "telemon.settled"
    alerts: Topic = "telemon.alerts"
    dead_letters: Topic = "telemon.dead-letters"
