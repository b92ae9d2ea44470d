"""Settings: a TOML file, overridden by `TELEMON_SECTION__KEY` variables."""

from telemon.settings.data import Combine, Format, InputSettings, MetricSettings
from telemon.settings.fields import DAY, MAX_NAME_LENGTH, SettingsError, split_address
from telemon.settings.loading import load_settings
from telemon.settings.top import Settings

__all__ = [
    "DAY",
    "MAX_NAME_LENGTH",
    "Combine",
    "Format",
    "InputSettings",
    "MetricSettings",
    "Settings",
    "SettingsError",
    "load_settings",
    "split_address",
]
