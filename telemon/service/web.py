"""The HTTP server: metrics and health. It only reads what the main loop has left for it."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import structlog
from prometheus_client import disable_created_metrics, generate_latest

from telemon.service.telemetry import Telemetry
from telemon.service.transport import ServiceError
from telemon.settings import split_address

log = structlog.get_logger()

_TEXT = "text/plain; charset=utf-8"
_METRICS = "text/plain; version=0.0.4; charset=utf-8"
_INDEX = b"telemon\n\n/metrics\n/healthz\n/readyz\n"


class _Server(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, telemetry: Telemetry) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.telemetry = telemetry
        super().__init__((host, port), _Handler)

    def handle_error(self, *_: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            log.exception("HTTP request failed")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        telemetry = self.server.telemetry
        match urlsplit(self.path).path:
            case "/":
                self._reply(HTTPStatus.OK, _INDEX)
            case "/metrics":
                self._reply(HTTPStatus.OK, generate_latest(telemetry.registry), _METRICS)
            case "/healthz":
                self._report(telemetry.health.why_not_alive())
            case "/readyz":
                self._report(telemetry.health.why_not_ready())
            case _:
                self._reply(HTTPStatus.NOT_FOUND, b"not found\n")

    def log_message(self, *_: object) -> None:
        """Keep scrapes and probes out of the log."""

    def _report(self, problem: str | None) -> None:
        status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
        self._reply(status, f"{problem or 'ok'}\n".encode())

    def _reply(self, status: HTTPStatus, body: bytes, content_type: str = _TEXT) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(listen: str, telemetry: Telemetry) -> Iterator[str]:
    """Serve in the background, and yield the URL, which has the real port if 0 was asked for."""
    disable_created_metrics()  # type: ignore[no-untyped-call]  # They would double the counters.
    try:
        server = _Server(*split_address(listen), telemetry)
    except OSError as error:
        raise ServiceError(f"cannot listen on {listen}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="http", daemon=True).start()
        try:
            yield f"http://{listen.rpartition(':')[0]}:{server.server_port}"
        finally:
            server.shutdown()
