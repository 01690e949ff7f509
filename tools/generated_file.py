"""The command line of the scripts that each write one committed file."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path


def write_or_check(output: Path, generate: Callable[[], str], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--check", action="store_true", help="fail if the file is out of date")
    if not parser.parse_args().check:
        output.write_text(generate(), "utf-8")
    elif output.read_text("utf-8") != generate():
        sys.exit(f"{output} is out of date: run {sys.argv[0]}")
