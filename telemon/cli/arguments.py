"""The command line."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from telemon.settings import Format


def build_parser() -> argparse.ArgumentParser:
    """The parser. Each command is carried out by the module of the same name."""
    parser = argparse.ArgumentParser(
        prog="telemon",
        description="Completes sampled origin-destination network measurements.",
        epilog="Exit status: 0 done, 1 failed while running, 2 wrong usage or settings.",
    )
    parser.add_argument("--version", action="version", version=f"telemon {version('telemon')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, config: bool = True) -> argparse.ArgumentParser:
        subparser = commands.add_parser(
            name, help=summary, description=f"telemon {name}: {summary}"
        )
        if config:
            subparser.add_argument(
                "--config",
                type=Path,
                metavar="FILE",
                help="settings in TOML, which TELEMON_SECTION__KEY variables override",
            )
        return subparser

    command("run", "the daemon: Kafka in, Kafka and Prometheus out")

    demo = command("demo", "the daemon on a simulated network, with no broker", config=False)
    demo.add_argument(
        "--slots",
        type=_count,
        metavar="N",
        help="stop N slots after the fast-forward (default: run until interrupted)",
    )
    demo.add_argument(
        "--listen",
        metavar="HOST:PORT",
        help="where to serve /metrics; port 0 picks a free one (default: 127.0.0.1:9464)",
    )

    replay = command("replay", "the same pipeline over files, as JSON lines on standard output")
    replay.add_argument(
        "files", nargs="+", metavar="FILE", help="plain or gzipped; - is standard input"
    )
    replay.add_argument("--format", choices=get_args(Format), help="how records are written")
    replay.add_argument("--slot-seconds", type=int, metavar="N", help="the length of a slot")
    replay.add_argument(
        "--timezone", metavar="ZONE", help="of times without an offset, such as Europe/Berlin"
    )

    command("check", "validate the settings, and print them as they take effect")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number, 0 or more")
    return int(text)
