"""Debian's lavapipe miscounts subgroups, leaks values out of loops and folds too eagerly.

A process loads one set of drivers, so the tests that meet those faults run again in another.
"""

import subprocess
import sys
from pathlib import Path

from support.oracles import old_lavapipe

HERE = Path(__file__).parent
QUIRKS_OF_DEVICE = "import spirvana; print(*spirvana.device('vulkan').target.quirks)"


def in_old_driver(*arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=old_lavapipe(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_its_target_has_its_own_quirks():
    assert {"swapped-loop-values", "inferred-zero"} <= set(
        in_old_driver("-c", QUIRKS_OF_DEVICE).split()
    )


def test_the_code_avoids_its_faults():
    # pytest fails if one of these names no test.
    tests = [
        f"{HERE}/test_driver_faults.py",
        f"{HERE.parent}/patterns/test_control_flow.py::test_random_graphs_keep_their_meaning",
        f"{HERE.parent}/patterns/test_collectives.py::test_all_reduce_needs_neither_subgroup_ops_nor_their_size",
        f"{HERE.parent}/patterns/test_collectives.py::test_all_reduce_with_a_region",
    ]
    assert "skipped" not in in_old_driver(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not sim and not swiftshader", *tests
    )
