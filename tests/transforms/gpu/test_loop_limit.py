"""A driver that stops long loops gives an error, and never a wrong value."""

import subprocess
import sys

import numpy as np
import pytest

from support.kernels import kernel
from support.oracles import old_lavapipe

HASH = kernel(
    "%a: memref<1xi32>",
    """%steps = memref.load %a[%tid] : memref<1xi32>
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %hash = scf.for %i = %zero to %steps step %one iter_args(%h = %zero) -> i32 : i32 {
      %scaled = arith.muli %h, %three : i32
      %next = arith.addi %scaled, %i : i32
      scf.yield %next : i32
    }
    memref.store %hash, %a[%tid] : memref<1xi32>""",
)


@pytest.mark.parametrize("steps", [60_000, 200_000])
def test_on_debians_lavapipe(steps, tmp_path):
    source, output = tmp_path / "hash.mlir", tmp_path / "out.npz"
    source.write_text(HASH)
    arguments = [
        source,
        f"--input=1xi32={steps}",
        "--grid=1,1,1",
        "--device=vulkan",
        "--output",
        output,
    ]
    command = [sys.executable, "-m", "spirvana", "run", *arguments]
    done = subprocess.run(command, env=old_lavapipe(), capture_output=True, text=True)
    if done.returncode:
        assert steps > 65535
        assert "cuts a thread's loops short after 65535 steps" in done.stderr
        return
    expected = 0
    for i in range(steps):
        expected = (3 * expected + i) % 2**32
    assert np.load(output)["out0"].view(np.uint32) == expected
