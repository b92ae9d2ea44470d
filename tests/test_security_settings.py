import pytest

from telemon.settings import SettingsError, load_settings

LOGIN = {"username": "telemon", "password": "hunter2"}


def kafka(**table):
    return load_settings(None, kafka=table).kafka


def test_a_login_goes_over_tls_unless_that_is_turned_off():
    assert kafka().ssl_context() is None
    assert kafka(sasl=LOGIN).ssl_context().check_hostname
    assert kafka(sasl=LOGIN, tls={"enabled": False}).ssl_context() is None


@pytest.mark.parametrize("password", ["007", "null", "true", '"quoted"', '{"a": 1}', " a b "])
def test_a_password_in_the_environment_is_taken_as_it_is(monkeypatch, password):
    monkeypatch.setenv("TELEMON_KAFKA__SASL__USERNAME", "1234")
    monkeypatch.setenv("TELEMON_KAFKA__SASL__PASSWORD", password)
    assert load_settings(None).kafka.sasl.read_password() == password


@pytest.mark.parametrize(
    "mistake", [{"password_file": "also"}, {"pasword": "hunter2"}, {"mechanism": "hunter2"}]
)
def test_a_complaint_about_the_login_does_not_quote_it(mistake):
    with pytest.raises(SettingsError, match=r"kafka\.sasl") as complaint:
        kafka(sasl=LOGIN | mistake)
    assert "hunter2" not in str(complaint.value)


def test_a_file_that_cannot_be_used_is_named(tmp_path):
    absent = tmp_path / "absent"
    for tls in ({"ca_file": absent}, {"certificate_file": absent}):
        with pytest.raises(SettingsError, match=str(absent)):
            kafka(tls=tls).ssl_context()
    with pytest.raises(SettingsError, match=str(absent)):
        kafka(sasl={"username": "telemon", "password_file": absent}).sasl.read_password()
