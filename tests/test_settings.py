import codecs
import tomllib
from pathlib import Path

import pytest

from telemon.settings import MetricSettings, Settings, SettingsError, load_settings

EXAMPLE = Path(__file__).parents[1] / "config.example.toml"


@pytest.fixture
def load(tmp_path):
    def load(text, **overrides):
        (tmp_path / "telemon.toml").write_text(text)
        return load_settings(tmp_path / "telemon.toml", **overrides)

    return load


def test_the_example_shows_every_section_with_its_defaults():
    defaults = Settings(metrics={"value": MetricSettings()})
    assert load_settings(EXAMPLE).model_dump() == defaults.model_dump()
    assert tomllib.loads(EXAMPLE.read_text()).keys() == Settings.model_fields.keys()


def test_arguments_override_variables_which_override_the_file(load, monkeypatch):
    monkeypatch.setenv("TELEMON_KAFKA__BOOTSTRAP_SERVERS", "a:1, b:2")
    monkeypatch.setenv("TELEMON_SLOT_SECONDS", "60")
    monkeypatch.setenv("TELEMON_TOP_K", "5")
    text = 'top_k = 9\n[kafka]\nbootstrap_servers = ["c:3"]\nclient_id = "mine"'
    settings = load(text, slot_seconds=900)
    assert settings.kafka.bootstrap_servers == ["a:1", "b:2"]
    assert (settings.kafka.client_id, settings.top_k, settings.slot_seconds) == ("mine", 5, 900)


def test_a_variable_may_hold_a_list_as_json(load, monkeypatch):
    monkeypatch.setenv("TELEMON_KAFKA__BOOTSTRAP_SERVERS", '["a:1", "[::1]:2"]')
    assert load("").kafka.bootstrap_servers == ["a:1", "[::1]:2"]


def test_the_variables_of_kubernetes_are_ignored(load, monkeypatch):
    for name in ("PORT", "PORT_9464_TCP", "SERVICE_HOST", "KAFKA_PORT", "METRICS_PORT"):
        monkeypatch.setenv(f"TELEMON_{name}", "tcp://192.0.2.1:9464")
    assert load("").http.listen == "127.0.0.1:9464"


@pytest.mark.parametrize("variable", ["TELEMON_KAFAK__CLIENT_ID", "TELEMON_KAFKA__CLEINT_ID"])
def test_a_misspelt_variable_is_an_error(load, monkeypatch, variable):
    monkeypatch.setenv(variable, "x")
    with pytest.raises(SettingsError, match="unknown"):
        load("")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "t.toml").write_bytes(codecs.BOM_UTF8 + b"top_k = 3\r\n\r\n")
    assert load_settings(tmp_path / "t.toml").top_k == 3


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("slot_secs = 1", "slot_secs: unknown key"),
        ("[kafka]\npassword = 'hunter2'", "kafka.password: unknown key"),
        ("slot_seconds = 7", "slot_seconds: must divide a day"),
        ("slot_seconds = 0", "slot_seconds: .* greater than"),
        ("[http]\nlisten = '9464'", "http.listen: expected host:port"),
        ("[[input]]\ntimezone = 'Mars/Olympus'", "input.0.timezone"),
        ("[[input]]\n[[input]]", "listed twice"),
        ("[[input]]\ntopic = 'telemon.slots'", "both an input and an output"),
        ("[metrics.loss]\nmaximum = -1", "metrics.loss: minimum must be less"),
        ("slot_seconds 300", "line 1"),
    ],
)
def test_a_mistake_is_named_without_its_value(load, text, complaint):
    with pytest.raises(SettingsError, match=complaint) as caught:
        load(text)
    assert "hunter2" not in str(caught.value)
