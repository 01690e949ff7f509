"""Programs of the kinds that SPIR-V compilers get wrong, with the values in their comments."""

from pathlib import Path

import numpy as np
import pytest

from support.kernels import assembly, build

FAULTS = Path(__file__).parent / "faults"
f32, i32 = np.float32, np.int32

CASES = {
    "bool-arithmetic": (4, [np.bool_([0, 1, 0, 1]), np.bool_([0, 0, 1, 1]), np.ones(4, bool), np.ones(4, bool)], [[0, 1, 1, 0], [0, 0, 0, 1]]),
    "dynamic-shape": (2, [f32([[1, 2, 3], [4, 5, 6]]), f32([0, 0])], [[3, 6]]),
    "float-atomic-add": (4, [f32([0.5, 1.5, 2, 4]), f32([1])], [[9]]),
    "unstructured-cf": (2, [i32([4, 8, 15, 16]), i32([15, 7]), i32([0, 0])], [[2, -1]]),
    "workgroup-attribution": (1, [i32([10, 20, 30, 40]), i32([0] * 4)], [[40, 30, 20, 10]]),
    "zero-trip-loop": (3, [i32([0, 3, -2]), i32([0] * 3)], [[5, 135, 5]]),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_gives_the_right_values(name, device):
    blocks, inputs, expected = CASES[name]
    arrays = [array.copy() for array in inputs]
    build(FAULTS / f"{name}.mlir", device)(*arrays, grid=(blocks, 1, 1))
    assert [array.tolist() for array in arrays[-len(expected) :]] == expected


def test_workgroup_memory_has_no_layout_though_a_buffer_of_its_shape_has():
    text = assembly(FAULTS / "workgroup-attribution.mlir")
    [pointer] = [line for line in text.splitlines() if "OpTypePointer Workgroup %_arr" in line]
    assert "ArrayStride" in text
    assert f"OpDecorate {pointer.split()[-1]} " not in text
