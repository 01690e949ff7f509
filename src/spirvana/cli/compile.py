"""`spirvana compile`."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from spirvana.cli.files import read_input, write_output
from spirvana.cli.progress import show_progress
from spirvana.compiler.passes import dump_ir
from spirvana.compiler.pipeline import Pipeline
from spirvana.target import DEFAULT_PROFILE, Target, profile


def _settings_of_device(
    options: Namespace,
) -> tuple[Callable[[], Target], AbstractContextManager[None]]:
    """No device is opened unless --device or --tune asks for one."""
    if options.device is None and not options.tune:
        return partial(profile, DEFAULT_PROFILE), nullcontext()
    from spirvana.compiler.tuning.session import Session

    session = Session(options.device, options.tune)
    return session.device_target, session.active()


def run(options: Namespace) -> None:
    is_binary = options.output == "-" or options.output.endswith(".spv")
    default_target, tuning = _settings_of_device(options)
    with show_progress(options.file) as before_stage, tuning:
        pipeline = Pipeline(
            options.entry,
            profile(options.target) if options.target else None,
            default_target,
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
