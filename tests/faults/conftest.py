from contextlib import ExitStack

import pytest

from tests.deployment import Deployment
from tests.faults.traffic import NEVER_IDLE, SETTINGS


@pytest.fixture
def deploy(request, tmp_path):
    """Call it for a daemon on a summed metric, by default on the shared broker."""

    def deployment(name="daemon", broker=None, idle_seconds=NEVER_IDLE, **options):
        broker = broker or request.getfixturevalue("kafka")
        daemon = Deployment(broker, tmp_path / name, SETTINGS, idle_seconds, **options)
        return deployments.enter_context(daemon)

    with ExitStack() as deployments:
        yield deployment


@pytest.fixture
def daemon(deploy):
    """A daemon that has its input topic, and has not been started."""
    daemon = deploy()
    daemon.create_input()
    return daemon
