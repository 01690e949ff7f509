"""Programs whose values other compilers get wrong. Each file's comment says how."""

import math
from pathlib import Path

import numpy as np
import pytest

import spirvana
from support.oracles import spirv_dis, spirv_val

# The element type, the inputs and the outputs.
FAULTS = {
    "bool-arithmetic": (bool, [[0, 1, 0, 1], [0, 0, 1, 1]], [[0, 1, 1, 0], [0, 0, 0, 1]]),
    "i64-without-int64": (np.int64, [[4294967295, -5]], [[4294967296, -4]]),
    "pow-negative-base": (np.float32, [[-3, -3, -3, 0, -1, -2], [3, 2, 0.5, 0, 1e10, -1]], [[-27, 9, math.nan, 1, 1, -0.5]]),
    "signed-remainder": (np.int32, [[-17, 17, -17, -(2**31)], [5, -5, -5, 7]], [[-2, 2, -2, -2]]),
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_fault(device, name):
    dtype, inputs, expected = FAULTS[name]
    program = spirvana.compile(Path(__file__).parent / "faults" / f"{name}.mlir", device=device)
    binary = program.kernels[0].spirv
    spirv_val(binary, "vulkan1.1")
    assert not {"OpSRem", "OpSMod", "Pow", "Int64"} & set(spirv_dis(binary).split())
    outputs = np.ones_like(expected, dtype)
    program(*np.array(inputs, dtype), *outputs, grid=(len(inputs[0]), 1, 1))
    np.testing.assert_array_equal(outputs, expected)
