"""Runs a server as a child process on loopback, for as long as a test needs it."""

import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

START_SECONDS = 120
STOP_SECONDS = 20


def free_addresses(count):
    """Return `count` different "127.0.0.1:port" addresses that nothing listens on."""
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in held]


@contextmanager
def running(command, *, log, ready):
    """Run `command`, wait until its output in the file `log` says `ready`, and stop it on exit."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
