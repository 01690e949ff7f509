"""Every op that the host can run."""

from spirvana.compiler.host import control, launches, memory, runner_utils, scalars, views

HANDLERS = {
    name: handler
    for module in (control, launches, memory, runner_utils, scalars, views)
    for name, handler in module.HANDLERS.items()
}
