"""What `run` and `bench` share: a program and the arguments to call it with."""

import os
from argparse import Namespace
from typing import Any

from spirvana.cli.files import read_input
from spirvana.cli.literals import parse_number
from spirvana.cli.progress import show_progress
from spirvana.errors import InvalidError
from spirvana.runtime.program import Program, load
from spirvana.target import profile


def open_program(options: Namespace) -> Program:
    """A folder is a saved program, which runs without the compiler."""
    if os.path.isdir(options.file):
        if options.entry or options.target or options.tune or options.demote_f64:
            raise InvalidError(
                "--demote-f64, --tune, --entry and --target were settled when this folder was "
                "compiled"
            )
        return load(options.file, options.device)

    from spirvana.compiler.pipeline import Pipeline
    from spirvana.compiler.specializing import make_program
    from spirvana.compiler.tuning.session import Session

    session = Session(options.device, options.tune)
    with show_progress(options.file) as before_stage:
        pipeline = Pipeline(
            options.entry,
            profile(options.target) if options.target else None,
            session.device_target,
            before_stage=before_stage,
            demote_f64=options.demote_f64,
        )
        return make_program(pipeline, lambda: read_input(options.file), session)


def for_arguments(program: Program, arguments: list[Any]) -> Program:
    """A model whose inputs decide its shapes is compiled only now."""
    specialize = getattr(program, "for_arguments", None)
    return specialize(*arguments) if specialize else program


def call_settings(options: Namespace, program: Program) -> dict[str, Any]:
    """The keyword arguments of a call."""
    known = [each for kernel in program.kernels for each in kernel.spec_constants]
    dtypes = {key: each.dtype for each in known for key in (each.id, each.name)}
    constants = {key: parse_number(value, dtypes.get(key)) for key, value in options.specialize}
    return {"grid": options.grid, "specialization": constants or None}
