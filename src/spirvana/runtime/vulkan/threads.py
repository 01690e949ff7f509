"""Runs the driver's slow jobs side by side, and shows on a terminal how far they are."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

from spirvana.runtime.progress import progress

_REFRESH_SECONDS = 0.25

_Result = TypeVar("_Result")


def run_side_by_side(jobs: Sequence[Callable[[], _Result]], title: str) -> list[_Result]:
    """The results in order. Threads suffice, since a call into the driver releases the GIL.

    After a failure or Ctrl-C, the jobs that have not begun are dropped.
    """
    if not jobs:
        return []
    threads = ThreadPoolExecutor(os.cpu_count())
    try:
        futures = [threads.submit(job) for job in jobs]
        pending = set(futures)
        with progress(title, len(jobs)) as advance:
            while pending:
                done, pending = wait(pending, _REFRESH_SECONDS, FIRST_COMPLETED)
                for future in done:
                    future.result()
                advance(len(done))
        return [future.result() for future in futures]
    finally:
        threads.shutdown(cancel_futures=True)
