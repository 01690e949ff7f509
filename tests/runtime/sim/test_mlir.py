"""Faults in a compiled kernel are reported at the lines of its MLIR."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.errors import ExecutionError

PROFILES = ["sim", "sim:h100", "sim:phone", "sim:subgroup8", "sim:subgroup64"]
REVERSE = """module attributes {gpu.container_module} { gpu.module @kernels {
  gpu.func @reverse(%a: memref<5xTYPE>, %out: memref<5xTYPE>) workgroup(%tile: memref<5xTYPE, #gpu.address_space<workgroup>>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [5, 1, 1]>} {
    %t = gpu.thread_id x
    %last = arith.constant 4 : index
    %mirror = arith.subi %last, %t : index
    %next = arith.addi %t, %last : index
    %first = arith.cmpi ult, %t, %last : index
    %x = memref.load %a[%t] : memref<5xTYPE>
    memref.store %x, %tile[%t] : memref<5xTYPE, #gpu.address_space<workgroup>>
    gpu.barrier
    %y = memref.load %tile[%mirror] : memref<5xTYPE, #gpu.address_space<workgroup>>
    memref.store %y, %out[%t] : memref<5xTYPE>
    gpu.return
  }
} }"""


def reverse(source, dtype, device="sim"):
    out = np.zeros(5, dtype)
    spirvana.compile(source, device=device)(np.arange(1, 6, dtype=dtype), out, grid=(1, 1, 1))
    return out


@pytest.mark.parametrize("device", PROFILES)
@pytest.mark.parametrize(
    ("type", "dtype"), [("f32", np.float32), ("i8", np.int8), ("i16", np.int16)]
)
def test_a_correct_kernel_passes(device, type, dtype):
    assert_array_equal(reverse(REVERSE.replace("TYPE", type), dtype, device), [5, 4, 3, 2, 1])


@pytest.mark.parametrize(
    ("line", "change", "message"),
    [
        (9, "%x = memref.load %a[%next] : memref<5xf32>", r"\(1, 0, 0\) .*:9:.*out of bounds"),
        (11, "", r":12:.*race.*:10:"),
        (11, "scf.if %first {{ {} }}", r":11:.*barrier in divergent control flow"),
        (10, "scf.if %first {{ {} }}", r":13:.*uninitialized.*:12:"),
        (13, "memref.store %y, %out[%last] : memref<5xf32>", r":13:.*race"),
    ],
)
def test_faults_name_their_lines(tmp_path, line, change, message):
    lines = REVERSE.replace("TYPE", "f32").split("\n")
    lines[line - 1] = change.format(lines[line - 1])
    path = tmp_path / "réverse.mlir"
    path.write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(ExecutionError, match=message) as caught:
        reverse(path, np.float32)
    assert "kernel 'reverse'" in str(caught.value)
    assert f"at {path}:" in str(caught.value)
