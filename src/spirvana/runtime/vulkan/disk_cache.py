"""Keeps compiled pipelines and tuning's winners between processes. Any failure only costs time."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

MAX_BYTES = 256 << 20
MAX_FILES = 8192
_DIGEST_SIZE = 32


def cache_folder() -> Path:
    return platformdirs.user_cache_path("spirvana")


class DiskCache:
    """One file per key. A checksum comes first, since drivers crash on damaged data."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or cache_folder() / "pipelines"

    def get(self, key: str) -> bytes:
        """The data, or nothing."""
        try:
            content = (self._folder / key).read_bytes()
        except OSError:
            return b""
        data = content[_DIGEST_SIZE:]
        return data if content[:_DIGEST_SIZE] == _digest(key, data) else b""

    def put(self, key: str, data: bytes) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(_digest(key, data) + data)
            os.replace(file.name, self._folder / key)
        # Keys are hashes, so this holds for one write in 256.
        if key.startswith("00"):
            self.prune()

    def prune(self) -> None:
        """Removes the oldest files that are over the limits."""
        with suppress(OSError):
            files = [(entry.stat(), entry) for entry in self._folder.iterdir()]
            files.sort(key=lambda file: -file[0].st_mtime)
            size = 0
            for count, (status, path) in enumerate(files, 1):
                size += status.st_size
                if size > MAX_BYTES or count > MAX_FILES:
                    path.unlink()


def _digest(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()
