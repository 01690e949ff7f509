"""The `spirvana` command. Each subcommand is a module here, imported only when it runs."""

from spirvana.cli.command import main, run_process
from spirvana.cli.reporting import report

__all__ = ["main", "report", "run_process"]
