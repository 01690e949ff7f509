"""Cuts each job that has a choice of schedules out of its program, so that a tuner can time it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects import builtin, func, scf
from spirvana.ir import INDEX, Builder, Operation
from spirvana.schedule.dispatch import Dispatcher, number, schedule_job
from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.nodes import FlatRead, find, rewrite
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import Tensor, flat_memref, tensor_of
from spirvana.schedule.kernels.choices import choosing
from spirvana.schedule.readers.globals import Symbols
from spirvana.target import Target, attach


class Specimen(NamedTuple):
    """A job whose sizes are all static, and how often its program launches it."""

    task: Task
    target: Target
    launches: int

    @property
    def tensors(self) -> list[Tensor]:
        return list(number(self.task.jobs).buffers)

    @property
    def sizes(self) -> list[int]:
        """The number of elements in each buffer."""
        return [tensor.size.constant or 0 for tensor in self.tensors]

    @property
    def written(self) -> list[int]:
        """The positions of the buffers that it writes."""
        targets = {tensor_of(place) for place in self.task.job.places}
        return [position for position, tensor in enumerate(self.tensors) if tensor in targets]

    @property
    def work(self) -> int:
        """A rough measure: the steps of all its loops, were they nested."""
        loops = [var for var in find(self.task.job.roots, Var) if var.args]
        return self.launches * math.prod(var.extent.constant or 1 for var in loops)

    def module(self, option: int) -> Operation:
        """`@main(%repeats: index, %buffers: memref<?x…>...)`, which runs the job that often."""
        module = builtin.module()
        attach(module, self.target)
        tensors = self.tensors
        types = [flat_memref(tensor.element) for tensor in tensors]
        main = func.func(Builder(module.body), "main", [INDEX, *types])
        repeats, *buffers = main.body.arguments
        stand_ins = {
            tensor: Tensor(tensor.shape, tensor.element, buffer, time=0)
            for tensor, buffer in zip(tensors, buffers, strict=True)
        }

        def moved(expr: Expr) -> Expr | None:
            if not isinstance(expr, FlatRead):
                return None
            offset = rewrite(expr.args[0], moved, {})
            return FlatRead(expr.type, (offset,), stand_ins[tensor_of(expr)])

        builder = Builder(main.body)
        scf.for_(builder, 0, repeats, 1, [], lambda *_: [])
        func.return_(builder)
        (end_of_loop,) = main.find_all("scf.yield")
        job = self.task.job.rewrite(moved)
        dispatcher = Dispatcher(self.target, Symbols(module))
        with choosing(lambda *_: option):
            dispatcher.dispatch(Task([job], (), end_of_loop, self.task.location, self.task.origins))
        kernels = dispatcher.module()
        assert kernels
        module.body.insert(kernels, main)
        module.attributes["gpu.container_module"] = ir.UNIT
        return module


class Trial(NamedTuple):
    """One choice, and the jobs that follow it. Those differ in what is fused around the product."""

    problem: str
    options: tuple[str, ...]
    specimens: list[Specimen]

    @property
    def work(self) -> int:
        return sum(specimen.work for specimen in self.specimens)


def trials_of(tasks: Sequence[Task], target: Target) -> list[Trial]:
    """The heaviest first. A job whose time depends on a value of the host is left out."""
    numbered = [(number([job]), task.with_job(job)) for task in tasks for job in task.jobs]
    static = [(each.jobs[0], task) for each, task in numbered if not each.symbols]
    launches = Counter(job for job, _ in static)
    trials: dict[tuple[str, tuple[str, ...]], Trial] = {}
    asked: list[tuple[str, tuple[str, ...]]] = []

    def note(problem: str, options: Sequence[str]) -> int:
        asked.append((problem, tuple(options)))
        return 0

    for job, task in dict(static).items():
        asked.clear()
        with choosing(note):
            schedule_job(job, target)
        specimen = Specimen(task, target, launches[job])
        if len(set(asked)) == 1 and len(asked[0][1]) > 1 and all(specimen.sizes):
            trials.setdefault(asked[0], Trial(*asked[0], [])).specimens.append(specimen)
    return sorted(trials.values(), key=lambda trial: -trial.work)
