"""Settings: a TOML file, overridden by `TELEMON_SECTION__KEY` variables."""

from telemon.settings.data import Combine, InputSettings, MetricSettings, NodeSettings, TimeUnit
from telemon.settings.fields import DAY, MAX_NAME_LENGTH, SettingsError, split_address
from telemon.settings.loading import load_settings
from telemon.settings.mapping import Mapping, ValueMapping, split_path
from telemon.settings.presets import Format
from telemon.settings.top import Settings

__all__ = [
    "DAY",
    "MAX_NAME_LENGTH",
    "Combine",
    "Format",
    "InputSettings",
    "Mapping",
    "MetricSettings",
    "NodeSettings",
    "Settings",
    "SettingsError",
    "TimeUnit",
    "ValueMapping",
    "load_settings",
    "split_address",
    "split_path",
]
