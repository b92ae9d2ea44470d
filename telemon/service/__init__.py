"""The loop and its ends: Kafka, files, checkpoints and HTTP. Only here are clocks and sockets.

Each record counts once, because the offsets are stored in the same checkpoint as the cells that
they fed. No message is lost, because it is checkpointed before it is sent. None is repeated,
because the transaction that publishes it also records in Kafka how far the output has come.
"""
