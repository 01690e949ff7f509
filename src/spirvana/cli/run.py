"""`spirvana run`."""

import io
import sys
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.cli.files import write_output
from spirvana.cli.programs import call_settings, open_program
from spirvana.cli.values import read_arguments
from spirvana.runtime.arguments import spell
from spirvana.runtime.dtypes import plan_dtype
from spirvana.runtime.program import Program


def run(options: Namespace) -> None:
    program = open_program(options)
    arguments = read_arguments(options.input, program.plan.parameters)
    settings = call_settings(options)
    if options.check:
        from spirvana.runtime.compare import compare

        launches = compare(program, arguments, **settings)
        print(f"spirvana: the simulator agrees on all launches ({launches})", file=sys.stderr)
    outputs = _call(program, arguments, settings)
    if options.output:
        archive = io.BytesIO()
        np.savez(archive, **outputs)  # type: ignore[arg-type]
        write_output(options.output, archive.getvalue())
        return
    for name, array in outputs.items():
        print(f"{name}: {spell(plan_dtype(array.dtype) or str(array.dtype), array.shape)}\n{array}")


def _call(
    program: Program, arguments: list[Any], settings: dict[str, Any]
) -> dict[str, NDArray[Any]]:
    """The results, and then the arguments that are updated in place."""
    plan = program.plan
    returned = program(*arguments, **settings)
    results = [returned] if len(plan.results) == 1 else list(returned or ())
    passed = zip(arguments, plan.parameters, strict=False)
    results += [argument for argument, parameter in passed if parameter.kind in ("memref", "raw")]
    return {f"out{position}": np.asarray(result) for position, result in enumerate(results)}
