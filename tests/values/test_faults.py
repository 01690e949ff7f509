"""Programs whose values other compilers get wrong. Each file's comment says how."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import spirvana
from spirvana.target import profile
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


@pytest.mark.parametrize("lacking", [{"Float64"}, {"Float64", "Int64", "Int64Atomics"}], ids=len)
def test_doubles_are_reduced_across_a_subgroup_without_float64(lacking):
    full = profile("subgroup32")
    text = """module attributes {gpu.container_module} { gpu.module @m {
      gpu.func @main(%a: memref<2x32xf64>, %shift: f64) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
        %i = gpu.thread_id x  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
        %loaded = memref.load %a[%c0, %i] : memref<2x32xf64>
        %x = arith.addf %loaded, %shift : f64
        %sum = gpu.subgroup_reduce add %x : (f64) -> f64
        %most = gpu.subgroup_reduce maximumf %x : (f64) -> f64
        memref.store %sum, %a[%c0, %i] : memref<2x32xf64>
        memref.store %most, %a[%c1, %i] : memref<2x32xf64>
        gpu.return } } }"""
    program = spirvana.compile(
        text,
        device="sim:subgroup32",
        target=replace(full, capabilities=full.capabilities - lacking),
    )
    spirv_val(program.kernels[0].spirv)
    assert "Float64" not in program.kernels[0].requires.capabilities
    a = np.tile(np.arange(32.0) - 9, (2, 1))
    x = a[0] + 2.0**-40
    program(a, 2.0**-40, grid=(1, 1, 1))
    np.testing.assert_array_equal(a, np.repeat([[x.sum()], [x.max()]], 32, axis=1))
