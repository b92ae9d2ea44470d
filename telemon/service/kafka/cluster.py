"""Reaching the cluster: addresses, TLS and the login."""

import random
import re
from contextlib import closing
from typing import Any

from kafka import errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.metadata import MetadataRequest

from telemon.service.transport import ServiceError
from telemon.settings.transport import KafkaSettings

_GREETING_MS = 5000
_LOGIN_ERRORS = (
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)
# The client keeps only the text of an error from OpenSSL.
_UNTRUSTED = re.compile(r"certificate verify failed: (.*?)\.? \(_ssl")
_UNWELCOME = re.compile(r"alert ((?:\w+ )?certificate[a-z ]*|unknown ca|handshake failure) \(_ssl")


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    """The options that any client needs, with a broker that has just let telemon in.

    Secrets and certificates are read afresh each time, so they can be replaced while telemon runs.

    Raises:
        SettingsError: A secret or a certificate cannot be read.
        ServiceError: The login or a certificate was refused.
        KafkaConnectionError: No broker answers.
    """
    options = {
        "client_id": settings.client_id,
        "bootstrap_timeout_ms": _GREETING_MS,
        "request_timeout_ms": 10_000,
        "reconnect_backoff_max_ms": 2000,
        **_security(settings),
    }
    failures = {}
    for server in random.sample(settings.bootstrap_servers, len(settings.bootstrap_servers)):
        if not (failure := _greet(server, options)):
            return options | {"bootstrap_servers": [server]}
        failures[server] = failure
    for server, failure in failures.items():
        if problem := _diagnose(failure, settings):
            raise ServiceError(f"cannot connect to {server}: {problem}")
    raise errors.KafkaConnectionError(
        "; ".join(f"{server}: {_describe(failures[server])}" for server in sorted(failures))
    )


def _security(settings: KafkaSettings) -> dict[str, Any]:
    context = settings.ssl_context()
    protocol = "SSL" if context else "PLAINTEXT"
    if not settings.sasl:
        return {"security_protocol": protocol, "ssl_context": context}
    return {
        "security_protocol": f"SASL_{protocol}",
        "ssl_context": context,
        "sasl_mechanism": settings.sasl.mechanism,
        "sasl_plain_username": settings.sasl.username,
        "sasl_plain_password": settings.sasl.read_password(),
    }


def _greet(server: str, options: dict[str, Any], *, again: bool = False) -> Exception | None:
    # Left to itself, a client repeats a refused login until it times out, and hides the cause.
    network = NetworkSelector(**options)
    manager = KafkaConnectionManager(network, bootstrap_servers=[server], metrics=None, **options)
    with closing(KafkaNetClient(network, manager)) as client:
        [broker] = client.cluster.bootstrap_brokers()
        connection = manager.get_connection(broker.node_id)
        answer = connection.send_request(MetadataRequest(topics=[], min_version=1))
        client.poll(_GREETING_MS, answer)
        failure: Exception | None = answer.exception
        if not answer.is_done:
            failure = errors.KafkaTimeoutError("no answer")
        logging_in = connection.broker_version_data and connection.init_future.failed()
    if not (logging_in and isinstance(failure, errors.KafkaConnectionError)):
        return failure
    # A broker hangs up as it refuses a login, and the client often misses its last words. Once
    # could be a broker that has just stopped.
    return errors.SaslAuthenticationFailedError() if again else _greet(server, options, again=True)


def _diagnose(failure: Exception, settings: KafkaSettings) -> str | None:
    if settings.sasl and isinstance(failure, _LOGIN_ERRORS):
        login = f"{settings.sasl.username} by {settings.sasl.mechanism}"
        return f"the login of {login} was refused ({failure.message}). Check [kafka.sasl]"
    if found := _UNTRUSTED.search(str(failure)):
        return f"its certificate is not trusted ({found[1]}). Check kafka.tls.ca_file and the host"
    if found := _UNWELCOME.search(str(failure)):
        return f"it refused the TLS connection ({found[1]}). Check kafka.tls.certificate_file"
    return None


def _describe(failure: Exception) -> str:
    text = str(failure).removeprefix("KafkaConnectionError: ")
    # This is all that a broker says when it expects another protocol, but also while it stops.
    if re.search("disconnected|reset by peer|Handshake|InvalidReceive", text):
        return f"{text} (if this lasts, check that [kafka.tls] and [kafka.sasl] fit the listener)"
    return text
