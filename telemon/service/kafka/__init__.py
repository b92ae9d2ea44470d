"""The two ends of `telemon run`: `source` reads measurements, and `sink` publishes messages.

Neither repairs a connection. After any failure its clients are thrown away, and new ones find out
from the cluster where things stand, just as they do after a restart.
"""
