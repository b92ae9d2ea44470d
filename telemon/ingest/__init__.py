"""Bytes to measurements to closed slots. Knows nothing of models, and reads no clock.

Every record ends in exactly one place: its slot, its day's settlement if it came late, or a
`Rejection` that says why it was rejected or skipped. Which one depends on the records before it
in its own partition, not on how the partitions happened to be read, so a backlog gives what
living through it gave.
"""
