"""Kernel modules for `opencl2.2`, run on PoCL."""

import numpy as np

from support.kernels import assembly, kernel
from support.opencl import launch

ROW_SUMS = kernel(
    "%a: memref<?x?xf32>, %scale: f32, %sums: memref<?xf32>, %positive: memref<?xi1>, %total: memref<f32>",
    """
    %width = memref.dim %a, %c1 : memref<?x?xf32>
    %threads = gpu.block_dim x
    %first = arith.muli %tid, %c4 : index
    %step = arith.muli %threads, %c4 : index
    %zero = arith.constant 0.0 : f32
    %part = scf.for %i = %first to %width step %step iter_args(%s = %zero) -> f32 {
      %v = vector.load %a[%bid, %i] {alignment = 16} : memref<?x?xf32>, vector<4xf32>
      %t = vector.reduction <add>, %v, %s : vector<4xf32> into f32
      scf.yield %t : f32
    }
    %sum = gpu.all_reduce add %part {} : (f32) -> f32
    %leads = arith.cmpi eq, %tid, %c0 : index
    cf.cond_br %leads, ^write, ^done
  ^write:
    %scaled = arith.mulf %sum, %scale : f32
    %sign = arith.cmpf ogt, %sum, %zero : f32
    memref.store %scaled, %sums[%bid] : memref<?xf32>
    memref.store %sign, %positive[%bid] : memref<?xi1>
    memref.atomic_rmw addf %sum, %total[] : (f32, memref<f32>) -> f32
    cf.br ^done
  ^done:""",
    size=None,
)


def test_modules_take_pointers_and_have_no_layout():
    text = assembly(ROW_SUMS, "opencl2.2")
    assert "OpEntryPoint Kernel" in text and "OpMemoryModel Physical64 OpenCL" in text
    assert text.count("OpFunctionParameter %_ptr_CrossWorkgroup") == 4
    assert not any(word in text for word in ("Offset", "ArrayStride", "Block", "Binding"))


def test_loops_barriers_and_atomics():
    a = np.random.default_rng(0).integers(-9, 9, (5, 52)).astype(np.float32)
    sums, positive, total = np.zeros(5, np.float32), np.zeros(5, bool), np.zeros(1, np.float32)
    launch(ROW_SUMS, [a, np.float32(2), sums, positive, total, np.int32(52)], 5, 6)
    np.testing.assert_array_equal(sums, 2 * a.sum(1))
    np.testing.assert_array_equal(positive, a.sum(1) > 0)
    assert total == a.sum()


def test_narrow_types_tables_shuffles_and_assertions():
    beside = 'memref.global "private" constant @table : memref<4xi16> = dense<[10, 20, 30, -40]>'
    body = """
      %table = memref.get_global @table : memref<4xi16>
      %x = memref.load %table[%tid] : memref<4xi16>
      %one = arith.constant 1 : i32
      %four = arith.constant 4 : i32
      %y, %valid = gpu.shuffle xor %x, %one, %four : i16
      cf.assert %valid, "has a partner"
      %z = arith.addi %y, %bias : i16
      %root = arith.sitofp %z : i16 to f64
      %size = math.absf %root : f64
      memref.store %size, %out[%tid] : memref<4xf64>"""
    out, status = np.zeros(4), np.zeros(1, np.int32)
    launch(
        kernel("%bias: i16, %out: memref<4xf64>", body, (4, 1, 1), beside=beside),
        [np.int16(-1), out, status],
        1,
        4,
    )
    assert (out.tolist(), status[0]) == ([19, 9, 41, 29], 0)


def test_printf_and_subgroup_reductions_are_valid():
    body = """%y = gpu.subgroup_reduce add %x uniform : (f32) -> f32
      gpu.printf "%d: %f\\n", %tid, %y : index, f32"""
    text = assembly(kernel("%x: f32", body), "opencl2.2")
    assert " printf " in text and "OpGroupFAdd" in text
