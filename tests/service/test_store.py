"""The state folder, under damage and failing writes."""

import errno
import itertools
import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from telemon.service.store import Part, Store
from telemon.service.transport import ServiceError


def save(store, number):
    """A checkpoint with one part that never changes, and one that always does."""
    parts = {
        ("day",): Part(0, lambda: {"values": np.arange(1000)}),
        ("slot",): Part(number, lambda: {"values": np.array(number)}),
    }
    store.save(b"%d" % number, parts)


def reopen(folder):
    with closing(Store(folder)) as store:
        state, parts = store.load()
    assert parts["slot",]["values"] == int(state)
    assert len(parts["day",]["values"]) == 1000
    return int(state), store.damage


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture
def newest_part(tmp_path):
    with closing(Store(tmp_path)) as store:
        for number in (1, 2):
            save(store, number)
        before = files(tmp_path)
        save(store, 3)
    [path] = files(tmp_path).keys() - before.keys()
    return path


@pytest.mark.usefixtures("newest_part")
def test_only_the_parts_of_the_last_two_checkpoints_are_kept(tmp_path):
    assert len(list(tmp_path.rglob("*.npz"))) == 3
    assert reopen(tmp_path) == (3, None)


@pytest.mark.parametrize("mishap", ["empty manifest", "flipped manifest", "bad part", "lost part"])
def test_damage_falls_back_and_the_next_save_heals_it(tmp_path, newest_part, mishap):
    manifest = tmp_path / "checkpoint.json"
    {
        "empty manifest": lambda: manifest.write_bytes(b""),
        "flipped manifest": lambda: manifest.write_text(manifest.read_text().replace(":3", ":7")),
        "bad part": lambda: newest_part.write_bytes(newest_part.read_bytes()[::-1]),
        "lost part": newest_part.unlink,
    }[mishap]()
    number, damage = reopen(tmp_path)
    assert (number, "checkpoint.json" in damage) == (2, True)

    with closing(Store(tmp_path)) as store:
        store.load()
        save(store, 3)
    assert reopen(tmp_path) == (3, None)
    manifest.write_bytes(b"")
    assert reopen(tmp_path)[0] == 2


@pytest.mark.usefixtures("newest_part")
def test_damage_to_both_checkpoints_is_refused_and_changes_nothing(tmp_path):
    shared = max(tmp_path.rglob("*.npz"), key=lambda path: path.stat().st_size)
    shared.write_bytes(b"")
    before = files(tmp_path)
    with pytest.raises(ServiceError, match=r"every checkpoint .* is damaged"):
        reopen(tmp_path)
    assert files(tmp_path) == before


@pytest.mark.parametrize(("owner", "call"), [(os, "fsync"), (Path, "replace")])
def test_a_save_that_fails_at_any_step_can_be_tried_again(tmp_path, monkeypatch, owner, call):
    real = getattr(owner, call)
    for step in itertools.count():
        calls = itertools.count()

        def fail_once(*arguments, step=step, calls=calls):
            if next(calls) == step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments)

        folder, copy = tmp_path / str(step), tmp_path / f"{step}-crashed"
        with closing(Store(folder)) as store:
            save(store, 1)
            save(store, 2)
            monkeypatch.setattr(owner, call, fail_once)
            try:
                save(store, 3)
                break
            except OSError:
                shutil.copytree(folder, copy)
                save(store, 3)
            finally:
                monkeypatch.undo()
        assert reopen(copy) in ((2, None), (3, None))
        assert reopen(folder) == (3, None)
    assert step >= 3
