"""The list of supported ops is current, and names only ops that exist."""

import subprocess
import sys
from pathlib import Path

from spirvana.ir.registry import find_op
from spirvana.lowering.patterns.table import lowered_ops

GENERATOR = Path(__file__).parents[2] / "tools" / "generate_supported_ops.py"


def test_the_page_is_current():
    done = subprocess.run([sys.executable, GENERATOR, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_pattern_is_for_a_defined_op():
    assert [name for name in sorted(lowered_ops()) if not find_op(name)] == []
