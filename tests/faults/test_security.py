"""TLS, logins and access rules, on a broker that demands them."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from telemon.service.kafka.cluster import connection_options
from telemon.service.transport import ServiceError
from telemon.settings import load_settings
from tests.broker import run, running_cluster
from tests.deployment import TELEMON
from tests.faults.traffic import TAIL, assert_exactly_once, flows
from tests.server import free_addresses

PASSWORD = "20250115"  # noqa: S105  # All digits, which must not turn into a number.

SECURED = """
listeners=PLAINTEXT://{{address}},CONTROLLER://{{controller}},SASL_SSL://{sasl},SSL://{mutual}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
ssl.keystore.type=PEM
ssl.keystore.location={folder}/broker.both
ssl.truststore.type=PEM
ssl.truststore.location={folder}/ca.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required \
  user_telemon="{password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
"""


def issue(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
    run(["openssl", "req", "-x509", "-days", "2", *key, *files, *options])


@pytest.fixture(scope="module")
def secured(java, tmp_path_factory):  # noqa: ARG001
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program")
    folder = tmp_path_factory.mktemp("secrets")
    for authority in ("ca", "stranger"):
        issue(folder, authority, "-noenc", "-addext", "keyUsage=keyCertSign")
    signed = ["-CA", folder / "ca.pem", "-CAkey", folder / "ca.key"]
    signed += ["-addext", "basicConstraints=CA:FALSE"]
    issue(folder, "broker", *signed, "-noenc", "-addext", "subjectAltName=IP:127.0.0.1")
    issue(folder, "client", *signed, "-passout", f"pass:{PASSWORD}")
    both = [(folder / f"broker.{kind}").read_text() for kind in ("key", "pem")]
    (folder / "broker.both").write_text("".join(both))
    (folder / "password").write_text(f"{PASSWORD}\n")

    sasl, mutual = free_addresses(2)
    modules = "org.apache.kafka.common.security"
    settings = SECURED.format(
        sasl=sasl, mutual=mutual, folder=folder, modules=modules, password=PASSWORD
    )
    users = [f"--add-scram=SCRAM-SHA-{n}=[name=telemon,password={PASSWORD}]" for n in (256, 512)]
    with running_cluster(1, settings, users) as [broker]:
        yield SimpleNamespace(open=broker.address, sasl=sasl, mutual=mutual, folder=folder)


@pytest.fixture
def daemon(deploy, secured):
    daemon = deploy(broker=secured.open)
    daemon.create_input()
    yield daemon
    assert PASSWORD not in daemon.log.read_text()


def variables(**kafka):
    return {f"TELEMON_KAFKA__{key.upper()}": str(value) for key, value in kafka.items()}


def login(secured, **changes):
    usual = {
        "bootstrap_servers": secured.sasl,
        "tls__ca_file": secured.folder / "ca.pem",
        "sasl__username": "telemon",
        "sasl__password": PASSWORD,
    }
    return variables(**{key: value for key, value in (usual | changes).items() if value})


def assert_works(daemon, environment):
    daemon.produce(flows(0, 6))
    daemon.start(TELEMON_LOG_LEVEL="debug", **environment)
    assert_exactly_once(daemon, 6 - TAIL)
    command = [*TELEMON, "check", "--config", daemon.config]
    shown = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert PASSWORD not in shown.stdout
    assert not shown.stderr


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-512", "PLAIN"])
def test_a_login_over_tls_works(daemon, secured, mechanism):
    assert_works(daemon, login(secured, sasl__mechanism=mechanism))


def test_the_password_can_be_in_a_file(daemon, secured):
    from_file = {"sasl__password": None, "sasl__password_file": secured.folder / "password"}
    assert_works(daemon, login(secured, sasl__mechanism="SCRAM-SHA-256", **from_file))


def test_mutual_tls_works_with_an_encrypted_key(daemon, secured):
    environment = variables(
        bootstrap_servers=secured.mutual,
        tls__ca_file=secured.folder / "ca.pem",
        tls__certificate_file=secured.folder / "client.pem",
        tls__key_file=secured.folder / "client.key",
        tls__key_password=PASSWORD,
    )
    assert_works(daemon, environment)


def test_a_wrong_password_gives_one_clear_error(daemon, secured):
    daemon.start(**login(secured, sasl__password=f"{PASSWORD}?"))
    assert "the login of telemon by SCRAM-SHA-512 was refused" in daemon.failure()
    assert not daemon.events("waiting for Kafka")


def test_a_refused_login_is_told_from_an_outage_every_time(secured, monkeypatch):
    for variable in login(secured, sasl__password=f"{PASSWORD}?").items():
        monkeypatch.setenv(*variable)
    for _ in range(15):
        with pytest.raises(ServiceError, match=r"login .* was refused"):
            connection_options(load_settings(None).kafka)


@pytest.mark.parametrize("authority", ["stranger.pem", None])
def test_an_untrusted_certificate_gives_one_clear_error(daemon, secured, authority):
    daemon.start(**login(secured, tls__ca_file=authority and secured.folder / authority))
    assert "its certificate is not trusted" in daemon.failure()


def test_a_certificate_for_another_host_is_not_trusted(daemon, secured):
    daemon.start(**login(secured, bootstrap_servers=secured.sasl.replace("127.0.0.1", "localhost")))
    assert "not trusted (Hostname mismatch" in daemon.failure()


def test_a_missing_client_certificate_gives_one_clear_error(daemon, secured):
    daemon.start(
        **variables(bootstrap_servers=secured.mutual, tls__ca_file=secured.folder / "ca.pem")
    )
    assert "Check kafka.tls.certificate_file" in daemon.failure()


def forbid(daemon, kind, suffix):
    """Once a resource has a rule, it is closed to everyone whom no rule lets in."""
    resource = ResourcePattern(kind, daemon.topic + suffix)
    with daemon.admin() as admin:
        rule = ACL("User:other", "*", ACLOperation.ALL, ACLPermissionType.ALLOW, resource)
        assert admin.create_acls([rule])["succeeded"]


@pytest.mark.parametrize(
    ("kind", "suffix", "complaint"),
    [
        (ResourceType.TOPIC, "", "TopicAuthorizationFailed"),
        (ResourceType.TOPIC, ".slots", "slots is closed to this user"),
        (ResourceType.TRANSACTIONAL_ID, ".slots", "Kafka refused transactions"),
    ],
)
def test_a_missing_right_is_named(daemon, secured, kind, suffix, complaint):
    daemon.create_topic(".slots")
    forbid(daemon, kind, suffix)
    daemon.start(**login(secured))
    assert complaint in daemon.failure()


def test_a_forbidden_dead_letter_topic_stops_nothing(daemon, secured):
    daemon.create_topic(".dead_letters")
    forbid(daemon, ResourceType.TOPIC, ".dead_letters")
    daemon.produce([b"bad"])
    assert_works(daemon, login(secured))
    daemon.until(lambda: daemon.counter("output_messages", outcome="dropped") == 1)
