"""Saves a plan as a folder, and loads one without trusting it."""

import hashlib
import json
import os
import re
import stat
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO

from spirvana.errors import Error, InvalidError, UnsupportedError
from spirvana.plan.encoding import Blob, Decoder, encode
from spirvana.plan.kernels import Kernel
from spirvana.plan.program import Plan

FORMAT = "spirvana-plan"
VERSION = 1
INDEX = "plan.json"
MAX_INDEX_SIZE = 64 << 20

_WEIGHT_ALIGNMENT = 64
_FILE_NAME = re.compile(r"\w[\w.-]{0,200}", re.ASCII)
_OUR_INDEX = re.compile(rb'"format":\s*"%b"' % FORMAT.encode())
_OUR_FILES = re.compile(rb'"file":\s*"(\w+-[0-9a-f]{12}\.(?:spv|bin))"')


def save(plan: Plan, folder: str | os.PathLike[str]) -> None:
    """Replaces a program that is already there, and leaves all other files alone.

    Data files are named after their contents and `plan.json` is replaced last, so the folder holds
    either the old program or the new one at every moment.
    """
    folder = _path(folder)
    files = _Files()
    document = {"format": FORMAT, "version": VERSION, **encode(plan, files.store)}
    contents = files.finish() | {INDEX: [json.dumps(document, indent=1).encode(), b"\n"]}
    try:
        old_files = _files_of_old_program(folder)
        with ExitStack() as undo:
            _make_folder(os.path.realpath(folder), undo)
            for name, parts in contents.items():
                path = os.path.join(folder, name)
                if not os.path.lexists(path):
                    undo.callback(_remove, path)
                _write(path, parts)
            undo.pop_all()
    except (OSError, ValueError) as error:
        raise Error(f"{folder}: cannot save the program: {_reason(error)}") from None
    for name in old_files - contents.keys():
        _remove(os.path.join(folder, name))


def load(folder: str | os.PathLike[str]) -> Plan:
    """Reads only plain files that lie directly in the folder."""
    from spirvana.plan.validation import validate

    folder = _path(folder)
    index = os.path.join(folder, INDEX)
    if os.path.isfile(folder):
        raise InvalidError(f"{folder} is a file; a saved program is the folder that holds {INDEX}")
    try:
        with _open(index) as file:
            document = _parse(file)
        plan: Plan = Decoder(_Reader(folder).fetch).decode(document, Plan, "plan")
        validate(plan)
    except OSError as error:
        where = error.filename or folder
        raise InvalidError(f"{where}: cannot load the saved program: {_reason(error)}") from None
    except Error as error:
        raise type(error)(f"{index}: {error}") from None
    return plan


def _path(folder: str | os.PathLike[str]) -> str:
    try:
        return os.fsdecode(os.fsencode(folder))
    except (TypeError, UnicodeError):
        raise InvalidError(f"expected the path of a folder, but got {folder!r:.80}") from None


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


class _Files:
    """Gathers a file for each kernel, and one for all constants."""

    def __init__(self) -> None:
        self._contents: dict[str, list[bytes]] = {}
        self._weights: list[bytes] = []
        self._weight_references: list[dict[str, Any]] = []
        self._weights_size = 0

    def store(self, owner: object, data: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(data).hexdigest()
        if isinstance(owner, Kernel):
            stem = re.sub(r"\W", "_", owner.name, flags=re.ASCII)[:80] or "kernel"
            name = f"{stem}-{digest[:12]}.spv"
            self._contents[name] = [data]
            return vars(Blob(name, 0, len(data), digest))
        padding = bytes(-self._weights_size % _WEIGHT_ALIGNMENT)
        offset = self._weights_size + len(padding)
        self._weights += [padding, data]
        self._weights_size = offset + len(data)
        self._weight_references.append(dict(vars(Blob("", offset, len(data), digest))))
        return self._weight_references[-1]

    def finish(self) -> dict[str, list[bytes]]:
        """Names the weights' file, in the references too."""
        if self._weight_references:
            digest = hashlib.sha256(repr(self._weight_references).encode()).hexdigest()
            name = f"weights-{digest[:12]}.bin"
            self._contents[name] = self._weights
            for reference in self._weight_references:
                reference["file"] = name
        return self._contents


def _files_of_old_program(folder: str) -> set[str]:
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise Error(f"{folder}: cannot save the program: this is a file, not a folder")
    index = os.path.join(folder, INDEX)
    if not os.path.lexists(index):
        return set()
    with _open(index) as file:
        text = file.read(MAX_INDEX_SIZE)
    if not _OUR_INDEX.search(text):
        raise Error(f"{index} is not a saved program; remove it or choose another folder")
    return {name.decode() for name in _OUR_FILES.findall(text)}


def _make_folder(path: str, undo: ExitStack) -> None:
    if not os.path.lexists(path) and path != os.path.dirname(path):
        _make_folder(os.path.dirname(path), undo)
        os.mkdir(path)
        undo.callback(os.rmdir, path)


def _write(path: str, parts: list[bytes]) -> None:
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.part")
    try:
        with open(partial, "xb") as file:
            file.writelines(parts)
        os.replace(partial, path)
    finally:
        _remove(partial)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def _open(path: str) -> BinaryIO:
    if "\0" in path or not stat.S_ISREG(os.lstat(path).st_mode):
        raise InvalidError(f"{os.path.basename(path)} must be a plain file, not a link")
    return open(path, "rb")


def _parse(file: BinaryIO) -> dict[str, Any]:
    if os.fstat(file.fileno()).st_size > MAX_INDEX_SIZE:
        raise InvalidError(f"the file is larger than {MAX_INDEX_SIZE:,} bytes")
    try:
        document = json.load(file)
    except RecursionError:
        raise InvalidError("the JSON nests too deep") from None
    except ValueError as error:
        raise InvalidError(f"not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InvalidError(f'not a saved program: "format" must be "{FORMAT}"')
    version = document.pop("version", None)
    if type(version) is not int:
        raise InvalidError('"version" must be an integer')
    if version != VERSION:
        raise UnsupportedError(
            f"format version {version} is not supported, only {VERSION}; "
            "upgrade Spirvana or compile the program again"
        )
    return document


class _Reader:
    """Reads blobs, never more in all than their files hold."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._blobs: dict[Blob, bytes] = {}
        self._taken: dict[str, int] = {}

    def fetch(self, blob: Blob) -> bytes:
        if blob not in self._blobs:
            self._blobs[blob] = self._read(blob)
        return self._blobs[blob]

    def _read(self, blob: Blob) -> bytes:
        if not _FILE_NAME.fullmatch(blob.file):
            raise InvalidError(f"{blob.file[:80]!r} must name a file directly in the folder")
        with _open(os.path.join(self._folder, blob.file)) as file:
            size = os.fstat(file.fileno()).st_size
            self._taken[blob.file] = taken = self._taken.get(blob.file, 0) + blob.size
            if not 0 <= blob.offset <= blob.offset + blob.size <= size or taken > size:
                raise InvalidError(f"{blob.file} has {size} bytes, fewer than the plan needs")
            file.seek(blob.offset)
            data = file.read(blob.size)
        if hashlib.sha256(data).hexdigest() != blob.sha256:
            raise InvalidError(f"{blob.file} is damaged: its SHA-256 differs from the plan's")
        return data
