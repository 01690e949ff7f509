"""How a failure or a warning reaches the terminal."""

import sys


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Takes the place of `warnings.showwarning`, which would quote our own source."""
    print(f"spirvana: warning: {message}", file=sys.stderr)


def report(error: Exception) -> None:
    """Prints a failure. A diagnostic already begins with its source location."""
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        message = "out of host memory"
    located = "error: " in message.partition("\n")[0]
    print(message if located else f"spirvana: error: {message}", file=sys.stderr)
