"""Device time and memory traffic of each kernel of a program."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from spirvana.plan import Kernel
from spirvana.runtime.backend import Backend, Command, Dispatch
from spirvana.runtime.observer import Observer, observed
from spirvana.runtime.program import Program


class KernelTime(NamedTuple):
    """A kernel's share of one call. `bytes` counts each buffer once if read and once if written."""

    kernel: Kernel
    launches: int
    seconds: float
    bytes: int


class _Stopwatch(Observer):
    def __init__(self, inner: Backend) -> None:
        super().__init__(inner)
        self.timed: list[tuple[Dispatch, float]] = []

    def submit(self, recording: Sequence[Command]) -> None:
        times = zip(recording, self.inner.time(recording), strict=True)
        self.timed += [(each, seconds) for each, seconds in times if isinstance(each, Dispatch)]


def time_kernels(
    program: Program,
    args: Sequence[Any],
    grid: Any = None,
    specialization: Any = None,
    repeat: int = 20,
) -> list[KernelTime]:
    """The median over `repeat` calls, after one to warm up, for each kernel that runs."""
    stopwatch = _Stopwatch(program.device._backend)
    calls = []
    with observed(program, stopwatch, args, grid, specialization) as call:
        for _ in range(max(repeat, 1) + 1):
            stopwatch.timed.clear()
            call.run()
            seconds: dict[Kernel, float] = defaultdict(float)
            for dispatch, time in stopwatch.timed:
                seconds[dispatch.kernel] += time
            calls.append(seconds)
    launches: Counter[Kernel] = Counter()
    traffic: Counter[Kernel] = Counter()
    for dispatch, _ in stopwatch.timed:
        if dispatch.first_piece:
            launches[dispatch.kernel] += 1
            traffic[dispatch.kernel] += _traffic(dispatch)
    return [
        KernelTime(k, launches[k], statistics.median(call[k] for call in calls[1:]), traffic[k])
        for k in program.kernels
        if k in launches
    ]


def _traffic(dispatch: Dispatch) -> int:
    return sum(
        region.used * (binding.reads + binding.writes)
        for region, binding in zip(dispatch.regions, dispatch.kernel.bindings, strict=True)
        if binding.role == "argument"
    )
