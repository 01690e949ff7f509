"""Debian's lavapipe miscounts subgroups, leaks values out of loops and folds too eagerly."""

import subprocess
import sys
from pathlib import Path

from support.oracles import old_lavapipe


def test_the_code_avoids_its_faults():
    here = Path(__file__).parent
    files = [
        here / "test_control_flow.py",
        here / "test_collectives.py",
        here.parent / "values" / "test_driver_faults.py",
    ]
    chosen = "driver_faults or vulkan and (random_graphs or all_reduce)"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *files]
    done = subprocess.run(command, env=old_lavapipe(), capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout
