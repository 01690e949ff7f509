"""The `spirvana` command. Each subcommand is a module here, imported only when it runs."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from spirvana.cli.arguments import parse_arguments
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


def report(error: Exception) -> None:
    """Prints a failure. A diagnostic already begins with its source location."""
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        message = "out of host memory"
    located = "error: " in message.partition("\n")[0]
    print(message if located else f"spirvana: error: {message}", file=sys.stderr)
