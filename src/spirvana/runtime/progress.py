"""A progress bar for work that turns out to take long. It shows only on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 0.5


@contextmanager
def progress(text: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields the function that is told of each amount done."""
    start, done = time.monotonic(), 0.0
    show: Callable[[float], None] | None = None
    is_terminal = sys.stderr is not None and sys.stderr.isatty()

    def advance(amount: float) -> None:
        nonlocal done, show
        done += amount
        if show is None and is_terminal and time.monotonic() - start >= _QUIET_SECONDS:
            show = _open_bar(text, total, stack)
        if show:
            show(done)

    with ExitStack() as stack:
        yield advance


def _open_bar(text: str, total: float, stack: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(text, total=total)
    stack.enter_context(bar)
    return lambda done: bar.update(task, completed=done)
