"""Saves a plan as a folder, and loads one without trusting it."""

import hashlib
import json
import math
import os
import re
import stat
from collections.abc import Callable
from typing import Any, BinaryIO

from spirvana.errors import Error, InvalidError, UnsupportedError
from spirvana.plan.encoding import Blob, PlanDecoder, encode
from spirvana.plan.expressions import ITEM_SIZES
from spirvana.plan.kernels import Kernel
from spirvana.plan.program import Constant, Data, Plan
from spirvana.plan.replacing import replace_files

FORMAT = "spirvana-plan"
VERSION = 2
INDEX = "plan.json"
MAX_INDEX_SIZE = 64 << 20

_SMALLEST_MAPPED = 1 << 20
_FILE_NAME = re.compile(r"\w[\w.-]{0,200}", re.ASCII)
_OUR_INDEX = re.compile(rb'"format":\s*"%b"' % FORMAT.encode())
_OUR_FILES = re.compile(rb'"file":\s*"(\w+-[0-9a-f]{12}\.(?:spv|bin|safetensors))"')


# Is told the share of the weights that was just hashed.
Advance = Callable[[float], None]


def save(plan: Plan, folder: str | os.PathLike[str], advance: Advance = lambda _: None) -> None:
    """Replaces a program that is already there, and leaves all other files alone.

    Data files are named after their contents and `plan.json` is replaced last, so the folder holds
    either the old program or the new one at every moment.
    """
    folder = _path(folder)
    files = _Files(plan, advance)
    document = {"format": FORMAT, "version": VERSION, **encode(plan, files.store)}
    contents = files.contents | {INDEX: [json.dumps(document, indent=1).encode(), b"\n"]}
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise Error(f"{folder}: cannot save the program: this is a file, not a folder")
    try:
        replace_files(folder, contents, lambda: _files_of_old_program(folder))
    except (OSError, ValueError) as error:
        raise Error(f"{folder}: cannot save the program: {_reason(error)}") from None


def load(folder: str | os.PathLike[str], advance: Advance = lambda _: None) -> Plan:
    """Reads only plain files that lie directly in the folder. Weights are mapped, not copied."""
    folder = _path(folder)
    index = os.path.join(folder, INDEX)
    if os.path.isfile(folder):
        raise InvalidError(f"{folder} is a file; a saved program is the folder that holds {INDEX}")
    try:
        while (plan := _read_unless_replaced(folder, index, advance)) is None:
            pass
    except OSError as error:
        where = error.filename or folder
        raise InvalidError(f"{where}: cannot load the saved program: {_reason(error)}") from None
    except Error as error:
        raise type(error)(f"{index}: {error}") from None
    return plan


def _read_unless_replaced(folder: str, index: str, advance: Advance) -> Plan | None:
    """None if another process saved meanwhile, and so removed a file that was still to be read."""
    from spirvana.plan.validation import validate

    reader = _Reader(folder)
    with _open(index) as file:
        try:
            plan: Plan = PlanDecoder(reader.fetch).decode(_parse(file), Plan, "plan")
        except FileNotFoundError:
            if os.path.samestat(os.fstat(file.fileno()), os.stat(index)):
                raise
            return None
    reader.check_hashes(advance)
    validate(plan)
    return plan


def _path(folder: str | os.PathLike[str]) -> str:
    try:
        return os.fsdecode(os.fsencode(folder))
    except (TypeError, UnicodeError):
        raise InvalidError(f"expected the path of a folder, but got {folder!r:.80}") from None


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


class _Files:
    """Gathers a file for each kernel, and a safetensors file for all constants."""

    def __init__(self, plan: Plan, advance: Advance) -> None:
        self.contents: dict[str, list[Data]] = {}
        self._weights: dict[str, Blob] = {}
        if plan.constants:
            self._gather_weights(plan.constants, advance)

    def store(self, owner: Kernel | Constant, data: Data) -> dict[str, Any]:
        if isinstance(owner, Constant):
            return vars(self._weights[owner.name])
        digest = hashlib.sha256(data).hexdigest()
        stem = re.sub(r"\W", "_", owner.name, flags=re.ASCII)[:80] or "kernel"
        name = f"{stem}-{digest[:12]}.spv"
        self.contents[name] = [data]
        return vars(Blob(name, 0, len(data), digest))

    def _gather_weights(self, constants: tuple[Constant, ...], advance: Advance) -> None:
        from spirvana.plan import safetensors

        total = sum(len(constant.data) for constant in constants) or 1
        tensors: dict[str, safetensors.StoredTensor] = {}
        stored: dict[str, tuple[str, str]] = {}
        for constant in constants:
            key = constant.stored_name
            while key in tensors or not safetensors.is_valid_name(key):
                key = f"_{key!a}"
            is_whole = len(constant.data) == math.prod(constant.shape) * ITEM_SIZES[constant.dtype]
            shape = constant.shape if is_whole else ()
            tensors[key] = safetensors.StoredTensor(constant.dtype, shape, constant.data)
            stored[constant.name] = key, hashlib.sha256(constant.data).hexdigest()
            advance(len(constant.data) / total)
        parts, offsets = safetensors.lay_out(tensors)
        whole = hashlib.sha256(bytes(parts[0]) + repr(stored).encode()).hexdigest()
        file = f"weights-{whole[:12]}.safetensors"
        self.contents[file] = parts
        for name, (key, digest) in stored.items():
            self._weights[name] = Blob(file, offsets[key], len(tensors[key].data), digest)


def _files_of_old_program(folder: str) -> set[str]:
    index = os.path.join(folder, INDEX)
    if not os.path.lexists(index):
        return set()
    with _open(index) as file:
        text = file.read(min(os.fstat(file.fileno()).st_size, MAX_INDEX_SIZE))
    if not _OUR_INDEX.search(text):
        raise Error(f"{index} is not a saved program; remove it or choose another folder")
    return {name.decode() for name in _OUR_FILES.findall(text)}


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
    # Version 2 only added members that have defaults, so one reader serves both.
    if not 1 <= version <= VERSION:
        raise UnsupportedError(
            f"format version {version} is not supported, only 1 to {VERSION}; "
            "upgrade Spirvana or compile the program again"
        )
    return document


class _Reader:
    """Gives blobs, never more in all than their files hold."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._files: dict[str, memoryview] = {}
        self._blobs: dict[Blob, memoryview] = {}
        self._taken: dict[str, int] = {}

    def fetch(self, blob: Blob) -> memoryview:
        if blob not in self._blobs:
            contents = self._contents(blob.file)
            size = len(contents)
            self._taken[blob.file] = taken = self._taken.get(blob.file, 0) + blob.size
            if not 0 <= blob.offset <= blob.offset + blob.size <= size or taken > size:
                raise InvalidError(f"{blob.file} has {size} bytes, fewer than the plan needs")
            self._blobs[blob] = contents[blob.offset : blob.offset + blob.size]
        return self._blobs[blob]

    def check_hashes(self, advance: Advance) -> None:
        total = sum(self._taken.values()) or 1
        for blob, data in self._blobs.items():
            if hashlib.sha256(data).hexdigest() != blob.sha256:
                raise InvalidError(
                    f"{blob.file} is damaged: its SHA-256 differs from the plan's; "
                    "to run with other weights, pass their file as `weights=`"
                )
            advance(len(data) / total)

    def _contents(self, name: str) -> memoryview:
        from spirvana.plan.safetensors import map_file

        if not _FILE_NAME.fullmatch(name):
            raise InvalidError(f"{name[:80]!r} must name a file directly in the folder")
        if name not in self._files:
            with _open(os.path.join(self._folder, name)) as file:
                # A mapping holds a file descriptor, which is too dear for each small file.
                is_small = os.fstat(file.fileno()).st_size < _SMALLEST_MAPPED
                contents = memoryview(file.read()) if is_small else map_file(file)
            self._files[name] = contents
        return self._files[name]
