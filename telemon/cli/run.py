"""`telemon run`."""

from argparse import Namespace
from contextlib import ExitStack, closing

import structlog

from telemon.cli.failures import logs_failure
from telemon.service.checkpoint import restore_checkpoint
from telemon.service.cluster import connect
from telemon.service.kafka_sink import KafkaSink
from telemon.service.kafka_source import KafkaSource
from telemon.service.logs import configure_logging
from telemon.service.loop import Loop
from telemon.service.pipeline import Pipeline
from telemon.service.shutdown import stop_on_signals
from telemon.service.store import Store
from telemon.service.telemetry import Telemetry
from telemon.service.web import serving
from telemon.settings import load_settings

log = structlog.get_logger()


@logs_failure
def execute(arguments: Namespace) -> int:
    """Run the daemon until a signal stops it."""
    stop = stop_on_signals()
    settings = load_settings(arguments.config)
    configure_logging(settings.log_level)
    telemetry = Telemetry()
    pipeline = Pipeline(settings, telemetry)
    with ExitStack() as cleanup:
        store = cleanup.enter_context(closing(Store(settings.state_dir)))
        resumed = restore_checkpoint(pipeline, store)
        url = cleanup.enter_context(serving(settings.http.listen, telemetry))
        log.info("started", url=url, state_dir=str(settings.state_dir), resumed=resumed)
        if clients := connect(settings, telemetry.health, stop, cleanup):
            source = KafkaSource(clients.consumer, settings.input, pipeline.offsets)
            Loop(pipeline, source, KafkaSink(clients.producer, clients.topics), store).run(stop)
    log.info("stopped")
    return 0
