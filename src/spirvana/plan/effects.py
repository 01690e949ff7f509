"""Finds the constants that a plan's steps may change: its state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from spirvana.plan import steps
from spirvana.plan.program import Constant, Plan
from spirvana.plan.steps import Step


def walk(body: Sequence[Step]) -> Iterator[Step]:
    """Each step, and after it those that are nested in it."""
    for step in body:
        yield step
        match step:
            case steps.For():
                yield from walk(step.body)
            case steps.While():
                yield from walk(step.before + step.body)
            case steps.If():
                yield from walk(step.then + step.otherwise)


def state_of(plan: Plan) -> list[Constant]:
    """The constants that are marked as mutable or written. Format version 1 has no such mark."""
    written = _written_variables(plan) if plan.constants else set()
    return [each for each in plan.constants if each.mutable or each.name in written]


def _written_variables(plan: Plan) -> set[str]:
    sources: dict[str, list[str]] = defaultdict(list)
    pending: list[str] = []
    for step in walk(plan.steps):
        match step:
            case steps.Assign():
                for name, value in zip(step.names, step.values, strict=True):
                    if isinstance(value, str):
                        sources[name].append(value)
            case steps.View():
                sources[step.name].append(step.source)
            case steps.Launch():
                bindings = [x for x in plan.kernels[step.kernel].bindings if x.role == "argument"]
                pairs = zip(step.buffers, bindings, strict=False)
                pending += [name for name, binding in pairs if binding.writes]
            case steps.Copy():
                pending.append(step.target)
            case steps.Fill() | steps.Store():
                pending.append(step.buffer)
    written: set[str] = set()
    while pending:
        name = pending.pop()
        if name not in written:
            written.add(name)
            pending += sources[name]
    return written
