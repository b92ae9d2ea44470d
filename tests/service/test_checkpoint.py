import os
from contextlib import closing

import pytest

from telemon.service.checkpoint import restore_checkpoint, save_checkpoint
from telemon.service.pipeline import Pipeline
from telemon.service.store import Store
from telemon.service.telemetry import Telemetry
from telemon.service.transport import ServiceError
from telemon.settings import Settings, SettingsError
from tests.service.rig import Rig, record, traffic


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield store


@pytest.fixture
def saved(store):
    rig = Rig()
    rig.feed(traffic(0, 54))
    save_checkpoint(rig.pipeline, store)
    return rig


def restarted(store, **settings):
    rig = Rig(**settings)
    assert restore_checkpoint(rig.pipeline, store)
    return rig


def files(store):
    return {path: path.stat().st_ino for path in store.folder.rglob("*") if path.is_file()}


def test_restarts_at_any_point_change_no_message(store):
    settings = {"metrics": {"value": {"combine": "sum"}}}
    stray, late = record(999, "a", "b", 1), record(20, "late", "b", 1)
    pieces = [traffic(0, 1)[:1], traffic(0, 22)[1:], [stray], [late, *traffic(22, 28)]]
    pieces += [traffic(28, 60)]

    def run(interrupt):
        rig = Rig(**settings)
        for piece in pieces:
            rig.read(piece)
            for _ in range(999):
                rig = interrupt(rig)
                rig.read([])
                if not any([rig.step() for _ in range(9)]):  # noqa: C419  # All nine steps.
                    break
            if late in piece:
                rig.fall_silent()
        return rig

    def restart(rig):
        save_checkpoint(rig.pipeline, store)
        return restarted(store, **settings)

    steady, shaken = run(lambda rig: rig), run(restart)
    assert len(steady.messages("settled")) == 48
    assert shaken.pipeline.offsets == steady.pipeline.offsets
    assert shaken.pipeline.outbox.messages == steady.pipeline.outbox.messages


@pytest.mark.usefixtures("saved")
def test_a_longer_wait_does_not_reopen_a_settled_day(store):
    rig = restarted(store, closing={"settle_seconds": 20 * 3600})
    rig.feed([record(47, "a", "b", 1), *traffic(54, 72)])
    assert [letter["reason"] for letter in rig.messages("dead_letter")] == ["too_late"]


def test_sequence_numbers_carry_on(store, saved):
    delivered = len(saved.pipeline.outbox.messages)
    saved.pipeline.outbox.mark_delivered()
    save_checkpoint(saved.pipeline, store)
    outbox = restarted(store).pipeline.outbox
    assert (outbox.sequence, outbox.messages) == (delivered, [])


def test_only_what_changed_is_written(store, saved):
    before = files(store)
    saved.feed([record(53.9, "ams", "ath", 1)])
    save_checkpoint(saved.pipeline, store)
    assert len(files(store).items() - before.items()) == 3  # Two manifests, and one open slot.


def test_a_crash_while_saving_leaves_the_last_checkpoint(store, saved, monkeypatch):
    offsets, fsync = dict(saved.pipeline.offsets), os.fsync
    saved.feed(traffic(54, 56))

    def fail_on_the_manifest(descriptor):
        if (store.folder / "checkpoint.tmp").exists():
            raise OSError("No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_on_the_manifest)
    with pytest.raises(OSError, match="No space"):
        save_checkpoint(saved.pipeline, store)
    assert restarted(store).pipeline.offsets == offsets


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize(
    ("pattern", "damage", "complaint"),
    [
        ("*.json", lambda data: data.replace(b'"empty_run":0', b'"empty_run":1'), "checksum"),
        ("*.json", lambda data: data[:100], "damaged"),
        ("*.json", lambda _: b'{"format": 2}', "has format 2"),
        ("*.npz", lambda data: data[:-1], "checksum"),
    ],
)
def test_a_checkpoint_that_cannot_be_trusted_is_refused(store, pattern, damage, complaint):
    path = next(store.folder.rglob(pattern))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ServiceError, match=complaint):
        restarted(store)


@pytest.mark.usefixtures("saved")
def test_another_slot_length_is_refused_and_the_state_is_left_alone(store):
    before = files(store)
    with pytest.raises(SettingsError, match="slots of 3600 s"):
        restore_checkpoint(Pipeline(Settings(slot_seconds=300), Telemetry()), store)
    assert files(store) == before


@pytest.mark.usefixtures("saved")
def test_another_window_length_just_works(store):
    rig = restarted(store, window_days=2)
    rig.feed(traffic(54, 78))
    assert rig.sample("solves_total", metric="value", start="warm") == 1
