"""Complete sampled origin-destination measurements, live or all at once."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from telemon.monitor import Completion, Monitor, Slot, State, complete, top_k

__all__ = ["Completion", "Monitor", "Slot", "State", "complete", "top_k"]


def __getattr__(name: str) -> object:
    """Import the numerics on first use, so that `telemon --help` need not wait for them."""
    if name not in __all__:
        raise AttributeError(f"module 'telemon' has no attribute {name!r}")
    return getattr(import_module("telemon.monitor"), name)
