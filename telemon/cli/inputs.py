"""The options that say how files are to be read."""

from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from telemon.service.recording import Recording
from telemon.settings import InputSettings, Settings, SettingsError, load_settings

_NATIVE = {"json", "csv"}


def settings_for(arguments: Namespace) -> Settings:
    """The settings with just one input: the one that the options choose, as they change it."""

    def given(*options: str) -> dict[str, Any]:
        return {key: value for key in options if (value := vars(arguments).get(key)) is not None}

    changes = given("format", "topic", "timezone", "time_unit", "decimal")
    inputs = load_settings(arguments.config).input
    written_as = arguments.format
    if not written_as and arguments.files and all(map(_is_named_csv, arguments.files)):
        written_as = "csv"
    fitting = [each for each in inputs if each.topic == changes.get("topic")]
    fitting += [each for each in inputs if each.format == written_as]
    chosen = (fitting or inputs)[0]
    entry = _as_table(chosen, written_as or chosen.format) | changes
    return load_settings(arguments.config, input=[entry], **given("slot_seconds"))


def open_files(names: list[str], settings: Settings, cleanup: ExitStack) -> list[Recording]:
    """Open the files named on the command line."""
    for name in names:
        if names.count(name) > 1:
            raise SettingsError(f"{name} is named twice")
    return [Recording(name, settings.input[0], cleanup) for name in names]


def _is_named_csv(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def _as_table(entry: InputSettings, written_as: str) -> dict[str, Any]:
    """A mapping that was written for one collector does not carry over to another."""
    carries_over = entry.format == written_as or {entry.format, written_as} <= _NATIVE
    return entry.model_dump(exclude=None if carries_over else {"mapping"}) | {"format": written_as}
