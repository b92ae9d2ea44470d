"""The loop and its ends: Kafka, files, checkpoints and HTTP. Only here are clocks and sockets.

Each record counts once, because the offsets are stored in the same checkpoint as the cells that
they fed. Each message is delivered at least once, because it is checkpointed before it is sent.
Only a crash between sending and the next checkpoint repeats one, with the same bytes and the
same sequence number.
"""
