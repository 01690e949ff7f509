"""Runs the subcommand that the arguments name, and turns its failure into an exit status."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from spirvana.cli.arguments import parse_arguments
from spirvana.cli.reporting import report, show_warning
from spirvana.errors import Error

# As shells report a death by SIGINT and by SIGPIPE.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def run_process() -> int:
    """`main` for a process that ends with it."""
    # Nearly all that a command makes lives to its end, so searching it for cycles only takes time:
    # during the imports, and again at exit.
    gc.set_threshold(1_000_000)
    for name in ("stdin", "stdout", "stderr"):
        # Python leaves None for a stream that the parent closed.
        stream: Any = getattr(sys, name) or open(os.devnull, "r+")  # noqa: SIM115
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)
    status = main()
    if status:
        # Python flushes at exit, and would report a failed write a second time.
        with suppress(OSError):
            sys.stdout.close()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, or 1 for a fault in the input or device. Misuse exits with 2."""
    try:
        options = parse_arguments(sys.argv[1:] if argv is None else argv)
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            status: int | None = import_module(f"spirvana.cli.{options.command}").run(options)
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _BROKEN_PIPE
    except (Error, OSError, MemoryError) as error:
        report(error)
        return 1
