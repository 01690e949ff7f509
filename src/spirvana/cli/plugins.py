"""`--load FILE.py`: runs a user's file, which may register passes and dialects."""

import argparse
import os
import runpy
import sys

from spirvana.errors import InvalidError


def load_plugins(arguments: list[str]) -> None:
    """Comes before the rest of the command line is read, since that may name the new passes."""
    parser = argparse.ArgumentParser("spirvana opt", add_help=False, allow_abbrev=False)
    parser.add_argument("--load", action="append", default=[])
    for path in parser.parse_known_args(arguments)[0].load:
        _load(path)


def _load(path: str) -> None:
    """An exception in the file keeps its traceback, which its author needs."""
    if not os.path.isfile(path):
        raise InvalidError(f"cannot load {path}: there is no such file")
    # As for `python FILE.py`, the file may import its neighbours.
    sys.path.append(os.path.dirname(os.path.abspath(path)))
    name = os.path.splitext(os.path.basename(path))[0]
    runpy.run_path(path, run_name=f"spirvana_plugin_{name}")
