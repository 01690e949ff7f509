"""Replaces a set of files in a folder, so that readers see either the old set or the new one."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from spirvana.plan.program import Data

_PART = re.compile(r"\.[0-9a-f]{16}\.part")


def replace_files(
    folder: str, contents: Mapping[str, Sequence[Data]], find_old_files: Callable[[], set[str]]
) -> None:
    """Writes all files under other names, renames them in order, and removes the old ones.

    The last file must be the one that refers to the others. A failure undoes everything.
    """
    with ExitStack() as turn:
        with ExitStack() as undo:
            _make_folder(os.path.realpath(folder), undo)
            turn.enter_context(_one_writer(folder))
            old_files = find_old_files()
            # No other save is under way, so these are from one that was killed.
            for name in filter(_PART.fullmatch, os.listdir(folder)):
                _remove(os.path.join(folder, name))
            written = {name: _write_part(folder, parts, undo) for name, parts in contents.items()}
            for name, part in written.items():
                path = os.path.join(folder, name)
                if not os.path.lexists(path):
                    undo.callback(_remove, path)
                os.replace(part, path)
            undo.pop_all()
        for name in old_files - contents.keys():
            _remove(os.path.join(folder, name))


@contextmanager
def _one_writer(folder: str) -> Iterator[None]:
    """The system drops the lock when its process dies. Windows cannot lock a folder."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):  # Nor can some network file systems.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _make_folder(path: str, undo: ExitStack) -> None:
    if not os.path.lexists(path) and path != os.path.dirname(path):
        _make_folder(os.path.dirname(path), undo)
        with suppress(FileExistsError):  # Another save was faster.
            os.mkdir(path)
            undo.callback(_remove, path, os.rmdir)


def _write_part(folder: str, parts: Sequence[Data], undo: ExitStack) -> str:
    path = os.path.join(folder, f".{os.urandom(8).hex()}.part")
    undo.callback(_remove, path)
    with open(path, "xb") as file:
        file.writelines(parts)
    return path


def _remove(path: str, remove: Callable[[str], None] = os.unlink) -> None:
    with suppress(OSError):
        remove(path)
