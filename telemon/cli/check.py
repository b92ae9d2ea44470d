"""`telemon check`."""

import json
import sys
from argparse import Namespace

from telemon.settings import SettingsError, load_settings


def execute(arguments: Namespace) -> int:
    """Print the effective settings as JSON, with secrets masked."""
    settings = load_settings(arguments.config)
    effective = json.loads(settings.model_dump_json())
    effective["closing"]["grace_seconds"] = settings.grace_seconds
    effective["metrics"] = {
        name: json.loads(metric.model_dump_json())
        for name, metric in settings.described_metrics.items()
    }
    sys.stdout.write(json.dumps(effective, indent=2) + "\n")
    try:
        settings.kafka.ssl_context()
        if settings.kafka.sasl:
            settings.kafka.sasl.read_password()
    except SettingsError as error:
        # The settings may be meant for another host, which has the files.
        sys.stderr.write(f"telemon: warning: {error}\n")
    return 0
