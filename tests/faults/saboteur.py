"""`telemon`, with a thread that sends it SIGKILL at a random moment of a chosen activity."""

import json
import os
import random
import signal
import sys
import threading
import time
import traceback

ACTIVITIES = {
    "solve": "Solve.run",
    "checkpoint": "Store.save",
    "transaction": "Publisher.ship",
    "commit": "KafkaProducer.commit_transaction",
}
_PATIENCE_SECONDS = 3


def _running():
    stacks = map(traceback.walk_stack, sys._current_frames().values())  # noqa: SLF001
    return {frame.f_code.co_qualname for stack in stacks for frame, _ in stack}


def _strike(target, chance):
    while "Loop._work" not in _running():
        time.sleep(0.01)
    deadline = time.monotonic() + (_PATIENCE_SECONDS if target else chance.uniform(0, 1.5))
    while ACTIVITIES.get(target) not in (running := _running()) or chance.random() > 0.2:
        if time.monotonic() > deadline:
            break
        time.sleep(0.002)
    during = [activity for activity, function in ACTIVITIES.items() if function in running]
    line = json.dumps({"event": "killed", "level": "info", "during": during})
    os.write(sys.stderr.fileno(), f"{line}\n".encode())
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    from telemon.cli import main

    plan = os.environ["SABOTAGE"], random.Random(os.environ["SABOTAGE_SEED"])  # noqa: S311
    threading.Thread(target=_strike, args=plan, daemon=True).start()
    main()
