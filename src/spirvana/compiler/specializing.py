"""A program whose model can be compiled only for the values or shapes of some of its arguments."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from spirvana.compiler import sources
from spirvana.compiler.pipeline import Pipeline
from spirvana.compiler.tuning.session import Session
from spirvana.compiler.widening import plan_with_fallback
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends.templates import NeedsArgumentsError, Template
from spirvana.ir.process import working_on_ir
from spirvana.plan import Parameter, Plan
from spirvana.runtime.calling.arguments import in_order
from spirvana.runtime.program import Program, lenders_of

_MOST_KEPT = 32
"""Each variant holds pipelines and buffers, so the one that was used longest ago is dropped."""


def make_program(
    pipeline: Pipeline, read: Callable[[], sources.Input], session: Session
) -> Program:
    try:
        program = _program_of(pipeline, read(), session)
    except NeedsArgumentsError as error:
        assert error.template
        # Whatever shows the progress of this compilation is gone by the first call.
        quiet = pipeline.replace(before_stage=lambda _: None)
        return SpecializingProgram(error.template, str(error), quiet, session)
    if pipeline.target is None and lenders_of(program.plan):
        program.runner()  # Takes the weights to the device before their model can change them.
    return program


def _program_of(pipeline: Pipeline, source: sources.Input, session: Session) -> Program:
    with session.active():
        plan, wide_plan = plan_with_fallback(pipeline, source)
    return Program(plan, session.device, wide_plan)


class SpecializingProgram(Program):
    """Compiles on first use. Its own plan has only the parameters."""

    def __init__(
        self, template: Template, reason: str, pipeline: Pipeline, session: Session
    ) -> None:
        parameters = tuple(
            Parameter(f"arg{position}", "tensor", str(element), tuple(shape or ()), name)
            for position, (name, element, shape) in enumerate(template.slots)
        )
        super().__init__(Plan("main", parameters), session.device)
        self._session = session
        self._template = template
        self._reason = reason
        self._pipeline = pipeline
        self._programs: dict[Hashable, Program] = {}
        self._compiling = threading.Lock()

    def for_arguments(self, *arguments: Any) -> Program:
        """The ordinary program for calls like this one. It does not check that a call is alike."""
        if len(arguments) != len(self._template.slots):
            names = ", ".join(slot.name for slot in self._template.slots)
            raise InvalidError(f"the model takes ({names}), but got {len(arguments)} arguments")
        with self._compiling:
            program = self._programs.pop(self._template.key(arguments), None)
            program = program or self._compile(arguments)
            self._programs[self._template.key(arguments)] = program
            if len(self._programs) > _MOST_KEPT:
                del self._programs[next(iter(self._programs))]
            return program

    def _compile(self, arguments: Sequence[Any]) -> Program:
        with working_on_ir():
            source = sources.adopt(self._template.instantiate(arguments), self._template.name)
        return _program_of(self._pipeline, source, self._session)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        settings = {name: named.pop(name) for name in ("grid", "specialization") if name in named}
        is_feed = len(args) == 1 and isinstance(args[0], Mapping)
        values = in_order(
            self.plan, () if is_feed else args, {**args[0], **named} if is_feed else named
        )
        return self.for_arguments(*values)(*values, **settings)

    def __reduce__(self) -> Any:
        raise UnsupportedError(f"{self._reason}, so it cannot be pickled")

    def save(self, folder: str | os.PathLike[str]) -> None:
        raise UnsupportedError(f"{self._reason}, so it cannot be saved; make those constant in it")
