"""Arc and Adreno have 64-bit atomics for buffers, and none for workgroup memory."""

import numpy as np
import pytest

import spirvana

KERNEL = """
module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
  gpu.func @main(%buffer: memref<1x{type}>) workgroup(%shared: memref<1x{type}, #gpu.address_space<workgroup>>)
      kernel attributes {{known_block_size = array<i32: 8, 1, 1>}} {{
    %c0 = arith.constant 0 : index
    %step = arith.constant {step} : {type}
    %old = memref.atomic_rmw {kind} %step, {memref}
    gpu.return
  }}
}} }}"""


def kernel(type, is_shared):
    space = ", #gpu.address_space<workgroup>" if is_shared else ""
    memref = (
        f"%{'shared' if is_shared else 'buffer'}[%c0] : ({type}, memref<1x{type}{space}>) -> {type}"
    )
    kind, step = ("addi", 2**40) if type == "i64" else ("addf", 1.5)
    return KERNEL.format(type=type, step=step, kind=kind, memref=memref)


@pytest.mark.parametrize("device", ["sim:arc", "sim:adreno"])
def test_a_buffer_takes_them(device):
    total = np.zeros(1, np.int64)
    spirvana.compile(kernel("i64", False), device=device)(total, grid=2)
    assert total[0] == 16 * 2**40


def test_the_compiler_refuses_them_on_workgroup_memory():
    with pytest.raises(spirvana.UnsupportedError, match="not for workgroup memory"):
        spirvana.compile(kernel("i64", True), device="sim:arc")


def test_the_runtime_refuses_a_kernel_that_was_compiled_elsewhere():
    program = spirvana.compile(kernel("i64", True), target="h100", device="sim:arc")
    with pytest.raises(spirvana.UnsupportedError, match="Int64Atomics in workgroup memory"):
        program(np.zeros(1, np.int64), grid=1)


def test_a_float_sum_in_workgroup_memory_needs_no_float_atomic():
    (built,) = spirvana.compile(kernel("f32", True), device="sim:arc").kernels
    assert "AtomicFloat32AddEXT" not in built.requires.capabilities
