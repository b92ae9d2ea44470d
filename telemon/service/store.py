"""The state folder: one manifest that is replaced atomically, and the parts that it names.

    checkpoint.json      {"format": 1, "sha256": of the body's bytes, "body": {"state", "parts"}}
    parts/SHA256.npz     plain arrays, named by their checksum and never modified

Parts reach the disk before the manifest that names them, and are deleted after the last one that
did. So a crash at any point leaves a whole checkpoint, either the old one or the new.
"""

import fcntl
import hashlib
import io
import os
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from telemon.service.transport import ServiceError

FORMAT = 1

Arrays = dict[str, NDArray[Any]]
Key = tuple[str, ...]


class Part(NamedTuple):
    """A piece of the state. `arrays` is called only if `revision` has changed."""

    revision: Hashable
    arrays: Callable[[], Arrays]


class _Version(msgspec.Struct):
    format: int


class _Manifest(_Version):
    sha256: str
    body: msgspec.Raw


class _Body(msgspec.Struct):
    state: msgspec.Raw
    parts: list[tuple[Key, str]]


class Store:
    """A state folder, locked against other processes until `close`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = folder / "checkpoint.json"
        self._parts = folder / "parts"
        self._written: dict[Key, tuple[Hashable, str]] = {}
        # The state is a map of the network's traffic, which is nobody else's business.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._parts.mkdir(mode=0o700, exist_ok=True)
        self._lock = (folder / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise ServiceError(f"another telemon is using {folder}") from None

    def close(self) -> None:
        self._lock.close()

    def load(self) -> tuple[bytes, dict[Key, Arrays]] | None:
        """The stored state as JSON and its parts, or None if there is no checkpoint yet."""
        if not self._manifest.exists():
            return None
        text = self._manifest.read_bytes()
        try:
            if (found := msgspec.json.decode(text, type=_Version).format) != FORMAT:
                raise ServiceError(
                    f"{self._manifest} has format {found}, and this release reads format {FORMAT}"
                )
            manifest = msgspec.json.decode(text, type=_Manifest)
            _verify(bytes(manifest.body), manifest.sha256, self._manifest)
            body = msgspec.json.decode(manifest.body, type=_Body)
            return bytes(body.state), {key: self._read(digest) for key, digest in body.parts}
        except (msgspec.DecodeError, ValueError, FileNotFoundError) as error:
            raise ServiceError(
                f"the checkpoint in {self.folder} is damaged: {error}. Restore the folder from a "
                "backup, or move it away to start again from the earliest offsets"
            ) from error

    def save(self, state: bytes, parts: Mapping[Key, Part]) -> None:
        written = {}
        for key, part in parts.items():
            known = self._written.get(key)
            unchanged = known is not None and known[0] == part.revision
            written[key] = known if known and unchanged else (part.revision, self._write(part))
        _sync_folder(self._parts)

        digests = [(key, digest) for key, (_, digest) in written.items()]
        body = msgspec.json.encode(_Body(msgspec.Raw(state), digests))
        manifest = _Manifest(FORMAT, hashlib.sha256(body).hexdigest(), msgspec.Raw(body))
        _replace(self._manifest, msgspec.json.encode(manifest))
        _sync_folder(self.folder)
        self._written = written

        in_use = {self._path(digest).name for _, digest in digests}
        for path in self._parts.glob("[0-9a-f]" * 64 + ".*"):
            if path.name not in in_use:
                path.unlink()

    def _path(self, digest: str) -> Path:
        return self._parts / f"{digest}.npz"

    def _write(self, part: Part) -> str:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **part.arrays())
        digest = hashlib.sha256(buffer.getbuffer()).hexdigest()
        if not self._path(digest).exists():
            _replace(self._path(digest), buffer.getvalue())
        return digest

    def _read(self, digest: str) -> Arrays:
        data = self._path(digest).read_bytes()
        _verify(data, digest, self._path(digest))
        return dict(np.load(io.BytesIO(data), allow_pickle=False))


def _verify(data: bytes, digest: str, path: Path) -> None:
    if hashlib.sha256(data).hexdigest() != digest:
        raise ValueError(f"{path.name} does not match its checksum")


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
