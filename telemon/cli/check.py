"""`telemon check`."""

import json
import sys
from argparse import Namespace

from telemon.settings import load_settings


def execute(arguments: Namespace) -> int:
    """Print the effective settings as JSON."""
    settings = load_settings(arguments.config)
    effective = json.loads(settings.model_dump_json())
    effective["closing"]["grace_seconds"] = settings.grace_seconds
    sys.stdout.write(json.dumps(effective, indent=2) + "\n")
    return 0
