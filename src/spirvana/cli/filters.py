"""What `opt` and `translate` share: they read chunks of IR, change each, and write them out."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator

from spirvana import ir
from spirvana.cli.files import write_output
from spirvana.cli.reporting import report
from spirvana.compiler.sources import Input, to_module
from spirvana.errors import Error
from spirvana.ir.process import working_on_ir

_SEPARATOR = "// -----"
_SEPARATOR_LINE = re.compile(rf"^[ \t]*{_SEPARATOR}[ \t\r]*$", re.MULTILINE)


def print_module(module: ir.Operation, options: Namespace) -> bytes:
    return ir.print_op(module, options.mlir_print_op_generic).encode(errors="surrogateescape")


def _chunks(source: Input) -> Iterator[tuple[Input, int]]:
    """Each part with the number of its first line."""
    line = 1
    assert isinstance(source.content, str)
    for text in _SEPARATOR_LINE.split(source.content):
        yield Input(source.name, text), line
        line += text.count("\n")


def run_filter(source: Input, options: Namespace, change: Callable[[ir.Operation], bytes]) -> int:
    """Every chunk is tried. If one fails, no output file is written."""
    splits = options.split_input_file and isinstance(source.content, str)
    outputs, failed = [], False
    for chunk, line in _chunks(source) if splits else [(source, 1)]:
        faults: list[Error] = []
        try:
            with working_on_ir():
                outputs.append(change(to_module(chunk, line)))
        except Error as error:
            outputs.append(b"")
            faults.append(error)
        if options.verify_diagnostics and isinstance(chunk.content, str):
            from spirvana.cli.diagnostics import mismatches

            faults = mismatches(ir.Source(chunk.name, chunk.content, line), faults)
        for fault in faults:
            report(fault)
        failed |= bool(faults)
    if not failed or (splits and options.output == "-"):
        write_output(options.output, f"{_SEPARATOR}\n".encode().join(outputs))
    return int(failed)
