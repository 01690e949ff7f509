"""Runs the driver's slow jobs side by side, and shows on a terminal how far they are."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, as_completed, wait
from typing import TypeVar

# Jobs that end sooner are not worth a display.
QUIET_SECONDS = 1.0

_Result = TypeVar("_Result")


def run_side_by_side(jobs: Sequence[Callable[[], _Result]], title: str) -> list[_Result]:
    """The results in order. Threads suffice, since a call into the driver releases the GIL.

    After a failure or Ctrl-C, the jobs that have not begun are dropped.
    """
    has_terminal = sys.stderr is not None and sys.stderr.isatty()
    if len(jobs) < (1 if has_terminal else 2):
        return [job() for job in jobs]
    threads = ThreadPoolExecutor(os.cpu_count())
    try:
        futures = [threads.submit(job) for job in jobs]
        if has_terminal and wait(futures, QUIET_SECONDS, FIRST_EXCEPTION).not_done:
            _show_progress(futures, title)
        return [future.result() for future in futures]
    finally:
        threads.shutdown(cancel_futures=True)


def _show_progress(futures: Sequence[Future[_Result]], title: str) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(title, total=len(futures))
        for future in as_completed(futures):
            future.result()
            progress.advance(task)
