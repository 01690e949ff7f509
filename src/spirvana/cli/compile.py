"""`spirvana compile`."""

from argparse import Namespace

from spirvana.cli.files import read_input, write_output
from spirvana.cli.progress import show_progress
from spirvana.compiler.passes import dump_ir
from spirvana.compiler.pipeline import Pipeline
from spirvana.target import profile


def run(options: Namespace) -> None:
    is_binary = options.output == "-" or options.output.endswith(".spv")
    with show_progress(options.file) as before_stage:
        pipeline = Pipeline(
            options.entry,
            profile(options.target) if options.target else None,
            standalone=is_binary,
            before_stage=before_stage,
            demote_f64=options.demote_f64,
            after_stage=dump_ir if options.mlir_print_ir_after_all else Pipeline.after_stage,
        )
        if is_binary:
            write_output(options.output, pipeline.to_binary(read_input(options.file)))
        else:
            from spirvana.plan.folder import save

            plan = pipeline.to_plan(read_input(options.file))
            before_stage("saving")
            save(plan, options.output)
