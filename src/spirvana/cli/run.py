"""`spirvana run`."""

import io
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.cli.files import write_output
from spirvana.cli.programs import call_settings, for_arguments, open_program
from spirvana.cli.values import read_arguments
from spirvana.errors import InvalidError
from spirvana.plan import Plan, Print, PrintBuffer, Step
from spirvana.runtime.calling.arguments import spell
from spirvana.runtime.dtypes import plan_dtype
from spirvana.runtime.program import Program

_BODIES = ("before", "body", "then", "otherwise")


def run(options: Namespace) -> int:
    program = open_program(options)
    arguments = read_arguments(options.input, program.plan.parameters)
    program = for_arguments(program, arguments)
    settings = call_settings(options, program)
    if options.check:
        from spirvana.runtime.inspection.compare import compare

        launches = compare(program, arguments, **settings)
        print(f"spirvana: the simulator agrees on all launches ({launches})", file=sys.stderr)
    if _shows_nothing(program.plan) and not (options.output or arguments or options.grid):
        _print_times(program)
    elif options.output:
        _save(_call(program, arguments, settings), options.output)
    else:
        _show(_call(program, arguments, settings))
    if findings := program.device.findings:
        print(f"spirvana: error: checks that failed: {len(findings)}", file=sys.stderr)
    return 1 if findings else 0


def _show(outputs: dict[str, NDArray[Any]]) -> None:
    for name, array in outputs.items():
        print(f"{name}: {spell(plan_dtype(array.dtype) or str(array.dtype), array.shape)}\n{array}")


def _save(outputs: dict[str, NDArray[Any]], path: str) -> None:
    arrays = {name: _storable(array) for name, array in outputs.items()}
    file = io.BytesIO()
    if not path.lower().endswith(".npy"):
        np.savez(file, **arrays)  # type: ignore[arg-type]
    elif len(arrays) == 1:
        np.save(file, arrays["out0"])
    else:
        raise InvalidError(f"{path} can hold one array, but there are {len(arrays)}; give an .npz")
    write_output(path, file.getvalue())


def _storable(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy's file format lacks the types of `ml_dtypes`, so they go as opaque bytes."""
    is_foreign = array.dtype.type.__module__ == "ml_dtypes"
    return array.view(f"V{array.itemsize}") if is_foreign else array


def _prints(steps: Sequence[Step]) -> bool:
    nested = (part for step in steps for name, part in vars(step).items() if name in _BODIES)
    return any(isinstance(step, Print | PrintBuffer) for step in steps) or any(map(_prints, nested))


def _shows_nothing(plan: Plan) -> bool:
    has_interface = plan.parameters or plan.results or plan.takes_grid
    return bool(plan.kernels) and not (has_interface or _prints(plan.steps))


def _print_times(program: Program) -> None:
    """Such a program is only good for timing. The lines are those of MLIR's Vulkan runner."""
    from spirvana.runtime.inspection.timing import time_kernels

    on_device = sum(kernel.seconds for kernel in time_kernels(program, (), repeat=1))
    program()  # Builds the pipelines, which is no part of a submission.
    start = time.perf_counter()
    program.runner().run((), None, None)
    submitted = time.perf_counter()
    program.device.synchronize()
    for what, seconds in {
        "Compute shader execution": on_device,
        "Command buffer submit": submitted - start,
        "Wait idle": time.perf_counter() - submitted,
    }.items():
        print(f"{what} time: {seconds * 1e6:.1f}us")


def _call(
    program: Program, arguments: list[Any], settings: dict[str, Any]
) -> dict[str, NDArray[Any]]:
    """The results, and then the arguments that are updated in place."""
    returned = program(*arguments, **settings)
    plan, passed = program.resolve(arguments, settings["specialization"])
    results = [returned] if len(plan.results) == 1 else list(returned or ())
    pairs = zip(passed, plan.parameters, strict=False)
    results += [argument for argument, parameter in pairs if parameter.kind in ("memref", "raw")]
    return {f"out{position}": np.asarray(result) for position, result in enumerate(results)}
