"""Estimates for the slot that has just closed, from that slot and earlier ones only."""

from telemon.monitor.live.audit import Audit
from telemon.monitor.live.live import Live

__all__ = ["Audit", "Live"]
