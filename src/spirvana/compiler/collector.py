"""The old name of `working_on_ir`."""

from spirvana.ir.process import working_on_ir as collector_paused

__all__ = ["collector_paused"]
