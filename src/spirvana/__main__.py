"""`python -m spirvana` is the `spirvana` command."""

import sys

from spirvana.cli import run_process

sys.exit(run_process())
