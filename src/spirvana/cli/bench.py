"""`spirvana bench`."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from spirvana.cli.programs import call_settings, for_arguments, open_program
from spirvana.cli.tables import format_table, printable
from spirvana.cli.values import read_arguments
from spirvana.errors import InvalidError
from spirvana.plan import Parameter, SourceLine
from spirvana.runtime.calling.arguments import describe
from spirvana.runtime.dtypes import COMPLEX, FLOATS, numpy_dtype
from spirvana.runtime.inspection.statistics import kernel_statistics
from spirvana.runtime.inspection.timing import time_kernels


def run(options: Namespace) -> None:
    program = open_program(options)
    parameters = program.plan.parameters
    if options.input:
        arguments = read_arguments(options.input, parameters)
    else:
        arguments = [_invent(position, parameter) for position, parameter in enumerate(parameters)]
    program = for_arguments(program, arguments)
    settings = call_settings(options, program)
    times = time_kernels(program, arguments, repeat=options.repeat, **settings)
    total = sum(each.seconds for each in times)
    built = [kernel_statistics(program.device, each.kernel, each.specialization) for each in times]
    # A column appears only if the driver fills it.
    figures = [
        name
        for name in ("registers", "spills")
        if any(getattr(each, name, None) is not None for each in built)
    ]

    def speed(launches: int, seconds: float, size: int) -> list[str]:
        share, bandwidth = (seconds / total, size / seconds / 1e9) if seconds else (0, 0)
        return [str(launches), f"{seconds * 1e6:.1f}", f"{share:.0%}", f"{bandwidth:.2f}"]

    rows = [
        [
            each.kernel.name,
            *speed(each.launches, each.seconds, each.bytes),
            *(str(getattr(statistics, name)) for name in figures),
            _lines(each.kernel.sources),
        ]
        for each, statistics in zip(times, built, strict=True)
    ]
    launches, size = sum(each.launches for each in times), sum(each.bytes for each in times)
    rows.append(["total", *speed(launches, total, size), *[""] * len(figures), ""])
    header = ["kernel", "launches", "time (µs)", "share", "GB/s", *figures, "source"]
    print(f"{printable(program.plan.name)} on {program.device.name}, {options.repeat} calls")
    print(format_table(header, rows, "<" + ">" * (len(header) - 2) + "<"))


def _invent(position: int, parameter: Parameter) -> Any:
    """Random floats; integers are zero, which is in range for any lookup."""
    shape = tuple(size for size in parameter.shape if size is not None)
    if parameter.kind in ("raw", "scalar") or shape != parameter.shape:
        raise InvalidError(f"argument {position} is a {describe(parameter)}: give it with --input")
    if parameter.dtype not in FLOATS | COMPLEX:
        return np.zeros(shape, numpy_dtype(parameter.dtype))
    values = np.random.default_rng(position).standard_normal(shape, np.float32)
    return np.asarray(values).astype(numpy_dtype(parameter.dtype))


def _lines(sources: Sequence[SourceLine]) -> str:
    """Such as `model.mlir:3-5,9`."""
    parts = []
    for file, lines in groupby(sources, lambda source: source.file):
        runs = groupby(enumerate(source.line for source in lines), lambda pair: pair[1] - pair[0])
        spans = [[line for _, line in run] for _, run in runs]
        ranges = (f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
        parts.append(f"{file}:{','.join(ranges)}")
    return " ".join(parts)
