"""telemon works when installed as a user would: with only its declared dependencies, elsewhere."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]


def run(*command, cwd):
    """Return the command's output. Nothing in its environment can lead back to the checkout."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    """Build the wheel from the source archive, so that a file missing from either one shows."""
    run(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT, cwd=folder)
    [built] = folder.glob("*.whl")
    return built


def git_url(_folder):
    """Name the last commit, so that a file which was never committed shows."""
    if not (shutil.which("git") and (CHECKOUT / ".git").exists()):
        pytest.skip("needs git, and a clone rather than an archive")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """One environment serves both sources, because installing NumPy and SciPy takes longest."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=[wheel, git_url])
def telemon(request, venv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    locked = ["--constraint", CHECKOUT / "requirements.lock"]
    run(*pip, "install", "--no-compile", *locked, request.param(folder), cwd=folder)
    yield venv / "bin/telemon"
    run(*pip, "uninstall", "--yes", "telemon", cwd=folder)


def test_demo_shows_its_top_pairs_and_its_true_error(telemon, tmp_path):
    screen = run(telemon, "demo", "--slots", "0", "--listen", "127.0.0.1:0", cwd=tmp_path)
    assert "simulated" in screen
    assert "Top-k" in screen
    assert "True error" in screen


def test_replay_estimates_a_pair_that_was_not_measured(telemon, tmp_path):
    records = [
        {"time": "2026-01-15T12:00:07Z", "origin": "ams", "destination": "fra", "value": 800},
        {"time": "2026-01-15T12:00:09Z", "origin": "ams", "destination": "lon", "value": 100},
        {"time": "2026-01-15T12:05:07Z", "origin": "ams", "destination": "fra", "value": 812.5},
    ]
    (tmp_path / "records.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))

    messages = map(json.loads, run(telemon, "replay", "records.jsonl", cwd=tmp_path).splitlines())

    first, second = (message for message in messages if message["type"] == "slot")
    assert first["value"] == [800, 100]
    assert second["state"] == ["measured", "estimated"]
    assert second["value"] == [812.5, pytest.approx(100, rel=0.5)]
