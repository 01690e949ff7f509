"""Device time and memory traffic of each kernel of a program."""

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from spirvana.plan import Kernel
from spirvana.runtime.backend import Backend, Command, Dispatch
from spirvana.runtime.inspection.observer import Observer, observed
from spirvana.runtime.program import Program

_WARM_UP_SECONDS = 0.1

Specialization = tuple[tuple[int, bytes], ...]


class KernelTime(NamedTuple):
    """A kernel's share of one call. `bytes` counts each buffer once if read and once if written."""

    kernel: Kernel
    launches: int
    seconds: float
    bytes: int
    specialization: Specialization = ()
    """That of its last launch."""


class _Stopwatch(Observer):
    """Runs each submission, and keeps its commands with their times."""

    def __init__(self, inner: Backend) -> None:
        super().__init__(inner)
        self.submissions: list[Sequence[Command]] = []
        self.timed: list[tuple[Dispatch, float]] = []

    def submit(self, recording: Sequence[Command]) -> None:
        self.submissions.append(recording)
        times = zip(recording, self.inner.time(recording), strict=True)
        self.timed += [(each, seconds) for each, seconds in times if isinstance(each, Dispatch)]


def _warm_up(backend: Backend, commands: Sequence[Command]) -> None:
    """An idle GPU runs at a fraction of its clock rate, and speeds up only under load."""
    recording, start, batch = backend.record(commands), time.perf_counter(), 1
    while time.perf_counter() - start < _WARM_UP_SECONDS:
        for _ in range(batch):
            backend.submit(recording)
        backend.synchronize()
        batch *= 2
    backend.release(recording)


def time_kernels(
    program: Program,
    args: Sequence[Any],
    grid: Any = None,
    specialization: Any = None,
    repeat: int = 20,
) -> list[KernelTime]:
    """The median over `repeat` calls, after warming up, for each kernel that runs."""
    stopwatch = _Stopwatch(program.device.engine.backend)
    calls = []
    with observed(program, stopwatch, args, grid, specialization) as call:
        call.run()
        run = call.run
        # Where the inputs stay as they were, there is no need to upload them for each run.
        keeps_inputs = all(each.kind in ("tensor", "scalar") for each in program.plan.parameters)
        if keeps_inputs and len(stopwatch.submissions) == 1:
            _warm_up(stopwatch.inner, stopwatch.submissions[0])
            run = partial(stopwatch.submit, stopwatch.submissions[0])
        for _ in range(max(repeat, 1)):
            stopwatch.timed.clear()
            run()
            seconds: dict[Kernel, float] = defaultdict(float)
            for dispatch, span in stopwatch.timed:
                seconds[dispatch.kernel] += span
            calls.append(seconds)
    launches: Counter[Kernel] = Counter()
    traffic: Counter[Kernel] = Counter()
    values = {dispatch.kernel: dispatch.specialization for dispatch, _ in stopwatch.timed}
    for dispatch, _ in stopwatch.timed:
        if dispatch.first_piece:
            launches[dispatch.kernel] += 1
            traffic[dispatch.kernel] += _traffic(dispatch)
    return [
        KernelTime(
            kernel,
            launches[kernel],
            statistics.median(call[kernel] for call in calls),
            traffic[kernel],
            values[kernel],
        )
        for kernel in program.kernels
        if kernel in launches
    ]


def _traffic(dispatch: Dispatch) -> int:
    return sum(
        region.used * (binding.reads + binding.writes)
        for region, binding in zip(dispatch.ranges, dispatch.kernel.bindings, strict=True)
        if binding.role == "argument"
    )
