"""`spirvana opt`."""

from argparse import Namespace

from spirvana import ir
from spirvana.cli import report
from spirvana.cli.files import read_input
from spirvana.cli.filters import print_module, run_filter
from spirvana.compiler.passes import PASSES, dump_ir
from spirvana.errors import Error
from spirvana.ir.pass_manager import parse_pipeline


def run(options: Namespace) -> int:
    pipeline = options.pass_pipeline or ",".join(options.passes)
    try:
        parse_pipeline(pipeline, PASSES)
    except Error as error:
        report(error)
        return 2

    def change(module: ir.Operation) -> bytes:
        def after_pass(name: str) -> None:
            if options.mlir_print_ir_after_all:
                dump_ir(name, module)
            ir.verify(module)

        ir.run_pipeline(module, pipeline, PASSES, after_pass)
        return print_module(module, options)

    return run_filter(read_input(options.file), options, change)
