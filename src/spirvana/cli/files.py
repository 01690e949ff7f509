"""Reads a command's input, and writes its output whole or not at all."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

from spirvana.errors import Error

if TYPE_CHECKING:
    from spirvana.compiler.sources import Input


def read_input(path: str) -> Input:
    """`-` is standard input."""
    from spirvana.compiler import sources

    if path == "-":
        return sources.decode("<stdin>", sys.stdin.buffer.read())
    return sources.read_file(path)


@contextmanager
def open_output(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block succeeds. `-` is standard output."""
    if path == "-":
        yield sys.stdout.buffer
        return
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe must be written to, never replaced.
        with open(path, "wb") as file:
            yield file
        return
    destination = os.path.realpath(path)
    draft = f"{destination}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb") as file:
            yield file
        os.replace(draft, destination)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def write_output(path: str, data: bytes) -> None:
    with open_output(path) as file:
        file.write(data)
