"""Shows on a terminal how the compilation of a large input is going."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Smaller inputs compile before a display could be read.
_LARGE_INPUT = 4 * 2**20


@contextmanager
def show_progress(path: str) -> Iterator[Callable[[str], None]]:
    """Yields the function that is told of each stage as it begins."""
    if not (sys.stderr.isatty() and os.path.isfile(path) and os.path.getsize(path) > _LARGE_INPUT):
        yield lambda stage: None
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    title = f"{os.path.basename(path)} ({os.path.getsize(path) / 1e6:.0f} MB)"
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(f"{title}: reading", total=None)
        yield lambda stage: progress.update(task, description=f"{title}: {stage}", refresh=True)
