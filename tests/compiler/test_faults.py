"""Programs of the kinds that SPIR-V compilers get wrong. Each file's comment has these values."""

import re
from pathlib import Path

import numpy as np
import pytest

import spirvana
from support.oracles import spirv_dis, spirv_val

FAULTS = Path(__file__).with_name("faults")

# For each program: its grid, its inputs, and the right values of the arguments that follow them.
CASES = {
    "bool-arithmetic": (
        4,
        [np.bool_([0, 1, 0, 1]), np.bool_([0, 0, 1, 1])],
        [np.bool_([0, 1, 1, 0]), np.bool_([0, 0, 0, 1])],
    ),
    "dynamic-shape": (2, [np.float32([[1, 2, 3], [4, 5, 6]])], [np.float32([3, 6])]),
    "i64-without-int64": (2, [np.int64([4294967295, -5])], [np.int64([4294967296, -4])]),
    "interface-through-call": (3, [], [np.int32([0, 1, 2])]),
    "nested-struct-block": (1, [], [np.float32([0, 0, 7])]),
    "pow-negative-base": (
        6,
        [np.float32([-3, -3, -3, 0, -1, -2]), np.float32([3, 2, 0.5, 0, 1e10, -1])],
        [np.float32([-27, 9, np.nan, 1, 1, -0.5])],
    ),
    "signed-remainder": (
        4,
        [np.int32([-17, 17, -17, -(2**31)]), np.int32([5, -5, -5, 7])],
        [np.int32([-2, 2, -2, -2])],
    ),
    "unstructured-cf": (2, [np.int32([4, 8, 15, 16]), np.int32([15, 7])], [np.int32([2, -1])]),
    "vec3-array-stride": (1, [], [np.float32([0, 0, 0, 0, 0, 7, 0, 0, 0])]),
    "workgroup-attribution": (1, [np.int32([10, 20, 30, 40])], [np.int32([40, 30, 20, 10])]),
    "zero-trip-loop": (3, [np.int32([0, 3, -2])], [np.int32([5, 135, 5])]),
}


def listing(name):
    return spirv_dis(spirvana.compile(FAULTS / f"{name}.mlir").kernels[0].spirv)


def numbers(pattern, text):
    return [int(number) for number in re.findall(rf"{pattern} (\d+)", text)]


@pytest.mark.parametrize("name", CASES)
def test_values(name, device):
    grid, inputs, expected = CASES[name]
    outputs = [np.zeros_like(array) for array in expected]
    spirvana.compile(FAULTS / f"{name}.mlir", device=device)(*inputs, *outputs, grid=grid)
    for output, right in zip(outputs, expected, strict=True):
        if right.dtype == np.float32:
            np.testing.assert_allclose(output, right, rtol=1e-6)
        else:
            np.testing.assert_array_equal(output, right)


@pytest.mark.parametrize("path", sorted(FAULTS.iterdir()), ids=lambda path: path.stem)
def test_is_valid(path):
    (kernel,) = spirvana.compile(path).kernels
    spirv_val(kernel.spirv, "vulkan1.1spv1.4")
    assert set(kernel.requires.capabilities) == {"Shader"}
    assert not {"OpSRem", "OpSMod", "Pow"} & set(spirv_dis(kernel.spirv).split())


def test_float_atomic_add(device):
    total = np.float32([1])
    program = spirvana.compile(FAULTS / "float-atomic-add.mlir", device=device)
    program(np.float32([0.5, 1.5, 2, 4]), total, grid=4)
    assert total[0] == 9


def test_interface_has_the_callees_globals():
    assert re.search(
        r'OpEntryPoint GLCompute %main "main" %wg %out\n', listing("interface-through-call")
    )


def test_only_the_outer_struct_is_a_block():
    text = listing("nested-struct-block")
    assert text.count(" Block") == 1
    assert numbers("Offset", text) == [0, 4, 0, 4]


def test_uniform_is_std140():
    text = listing("uniform-std140")
    assert (numbers("ArrayStride", text), numbers("Offset", text)) == ([16], [0, 16])


def test_vec3_array_in_scalar_layout(device):
    module = spirvana.parse(FAULTS / "vec3-array-stride.mlir")
    spirvana.run_passes(module, "decorate-spirv-composite-type-layout{rule=scalar}")
    program = spirvana.compile(module, device=device)
    text = spirv_dis(program.kernels[0].spirv)
    assert (numbers("ArrayStride", text), numbers("Offset", text)) == ([12], [0, 24])
    buffer = np.zeros(9, np.float32)
    program(buffer, grid=1)
    assert buffer.tolist() == [0, 0, 0, 0, 7, 0, 0, 0, 0]


def test_workgroup_memory_has_no_layout():
    text = listing("workgroup-attribution")
    shared = set(re.findall(r"OpTypePointer Workgroup (%\w+)", text))
    assert shared
    assert shared.isdisjoint(re.findall(r"Decorate (%\w+) (?:ArrayStride|Block|\d+ Offset)", text))


@pytest.mark.parametrize("entry", [None, "main", "m::main"])
def test_converted_output_runs_with_its_kernel_still_beside_it(entry):
    module = spirvana.parse(FAULTS / "signed-remainder.mlir")
    spirvana.run_passes(module, "convert-gpu-to-spirv")
    grid, inputs, (expected,) = CASES["signed-remainder"]
    output = np.zeros_like(expected)
    spirvana.compile(module, entry, "sim")(*inputs, output, grid=grid)
    np.testing.assert_array_equal(output, expected)
