"""Cuts each task that has a choice of schedules out of its program, so that a tuner can time it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from spirvana import ir
from spirvana.dialects import builtin, func, scf
from spirvana.ir import INDEX, Builder, Operation, byte_size
from spirvana.schedule.dispatch import Dispatcher, Numbered, number, schedule_job, widths_of
from spirvana.schedule.expr.nodes import number_of, source_of
from spirvana.schedule.fingerprints import fingerprint
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import HostEmitter, LazyTensor, flat_memref
from spirvana.schedule.huge_tensors import needs_wide_index
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.choices import Decision, Picks, deciding, following
from spirvana.schedule.kernels.variants import Choice, Schedule, bundle
from spirvana.schedule.readers.globals import Symbols
from spirvana.schedule.samples import Sample, samples_of
from spirvana.target import Target, attach

_MOST_CACHED_BYTES = 128 << 20  # No GPU's cache holds more.
_MOST_COPIES = 64


class Specimen(NamedTuple):
    """A task at one sample of its sizes.

    Between two uses of a weight a program reads all its others, which drives it out of the cache.
    So a specimen goes through `copies` of its weights in turn.
    """

    task: Task
    numbered: Numbered
    target: Target
    sample: Sample
    copies: int

    @property
    def scalars(self) -> list[float]:
        values = self.sample.symbols.values()
        return [
            (number_of(value) if value.constant is None else value.constant) or 0
            for value in values
        ]

    @property
    def buffers(self) -> list[int]:
        """For each buffer argument, the number of the task's buffer that it stands for."""
        tensors = list(self.numbered.buffers)
        weights = [at for at, tensor in enumerate(tensors) if tensor.is_constant]
        return [*range(len(tensors)), *weights * (self.copies - 1)]

    @property
    def written(self) -> list[int]:
        """The numbers of the buffers that it writes."""
        targets = {source_of(place) for job in self.numbered.jobs for place in job.places}
        return [buffer.number for buffer in self.numbered.buffers.values() if buffer in targets]

    def module(self, picks: Picks) -> Operation:
        """`@main(%repeats: index, %scalars..., %buffers...)` runs it that often for each copy."""
        module = builtin.module()
        attach(module, self.target)
        symbols, buffers = list(self.numbered.symbols), list(self.numbered.buffers.values())
        types = [symbol.type for symbol in symbols]
        types += [flat_memref(buffers[at].element) for at in self.buffers]
        main = func.func(Builder(module.body), "main", [INDEX, *types])
        repeats, *arguments = main.body.arguments
        builder = Builder(main.body)
        scf.for_(builder, 0, repeats, 1, [], lambda *_: [])
        func.return_(builder)
        (end_of_loop,) = main.find_all("scf.yield")
        host = HostEmitter(Builder.ahead_of(end_of_loop))
        host.builder.location = self.task.location
        for symbol, argument in zip(symbols, arguments, strict=False):
            host.remember(symbol, argument)
        with deciding(following(picks)):
            steps = self._taken(_schedule(self.numbered, self.target))
        dispatcher = Dispatcher(self.target, Symbols(module))
        given = list(zip(self.buffers, arguments[len(symbols) :], strict=True))
        for copy in range(self.copies):
            for at, buffer in enumerate(buffers):
                stand_ins = [argument for own, argument in given if own == at]
                host.remember(buffer, stand_ins[copy % len(stand_ins)])
            dispatcher.run(host, self.task, steps)
        kernels = dispatcher.module()
        assert kernels
        module.body.insert(kernels, main)
        module.attributes["gpu.container_module"] = ir.UNIT
        return module

    def _taken(self, steps: Schedule) -> Schedule:
        """Leaves out the variants for other sizes, which would only take time to compile."""
        taken: Schedule = []
        for step in steps:
            holds = self.sample.value(step.condition) if isinstance(step, Choice) else None
            if isinstance(step, Choice) and holds is not None:
                taken += self._taken(step.then if holds else step.otherwise)
            else:
                taken.append(step)
        return taken


class Trial(NamedTuple):
    """One decision of one kernel. The first specimen is typical, and the others are extremes."""

    kernel: str  # Its fingerprint.
    problem: str
    options: dict[str, Any]  # By their texts, the model's favourite first.
    ranked: int  # How many of them the model has ranked. The others are their neighbours.
    specimens: list[Specimen]
    work: int  # Of all its launches in the program.


def trials_of(tasks: Sequence[Task], target: Target) -> list[Trial]:
    """The heaviest first."""
    launches: Counter[str] = Counter()
    kernels: dict[str, tuple[Task, Numbered]] = {}
    weights: dict[LazyTensor, None] = {}
    for task in tasks:
        if task.is_folded or needs_wide_index(task, target):
            continue
        numbered = number([widths_of(job).narrow for job in task.jobs])
        kernel = fingerprint(numbered.jobs)
        launches[kernel] += 1
        kernels.setdefault(kernel, (task, numbered))
        weights |= {tensor: None for tensor in numbered.buffers if tensor.is_constant}
    weight_bytes = sum((each.size.constant or 0) * byte_size(each.element) for each in weights)
    trials = []
    for kernel, (task, numbered) in kernels.items():
        decisions = _decisions(numbered, target)
        samples = samples_of(numbered, target) if decisions else []
        for problem, alike in decisions.items():
            reaching = [each for each in samples if any(each.reaches(x.path) for x in alike)]
            options = alike[0].by_text()
            if not reaching or len(options) == 1:
                continue
            ends = dict.fromkeys([len(reaching) // 2, len(reaching) - 1, 0])
            specimens = [
                Specimen(
                    task, numbered, target, sample, _copies(numbered, sample, weight_bytes, target)
                )
                for sample in (reaching[at] for at in ends)
            ]
            work = launches[kernel] * specimens[0].sample.work
            trials.append(Trial(kernel, problem, options, len(alike[0].options), specimens, work))
    return sorted(trials, key=lambda trial: -trial.work)


def _schedule(numbered: Numbered, target: Target) -> Schedule:
    return bundle([schedule_job(job, target) for job in numbered.jobs])


def _decisions(numbered: Numbered, target: Target) -> dict[str, list[Decision]]:
    """Those that lead to the default schedule, by problem."""
    found: dict[str, list[Decision]] = {}

    def note(decision: Decision) -> Any:
        found.setdefault(decision.problem, []).append(decision)
        return decision.options[0]

    with deciding(note):
        _schedule(numbered, target)
    return found


def _copies(numbered: Numbered, sample: Sample, weight_bytes: int, target: Target) -> int:
    """Enough to make up the program's `weight_bytes`, if the task reads mostly weights."""
    pairs = zip(numbered.buffers, sample.sizes, strict=True)
    sizes = {tensor: size * byte_size(tensor.element) for tensor, size in pairs}
    own = sum(size for tensor, size in sizes.items() if tensor.is_constant)
    if is_narrow(target) or 4 * own < sum(sizes.values()):
        return 1
    return max(min(min(weight_bytes, _MOST_CACHED_BYTES) // own, _MOST_COPIES), 1)
