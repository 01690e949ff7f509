"""Programs in older spellings, from text to values."""

import numpy as np
import pytest

import spirvana
from support.kernels import build, kernel
from support.oracles import mlir_opt


def run(text, *arguments, **settings):
    a = np.float32([0, 1, 2, 3])
    build(mlir_opt(str(spirvana.parse(text))), "sim")(a, *arguments, **settings)
    return a.tolist()


def test_a_launch_whose_body_reuses_outer_names():
    text = """func @main(%a : memref<?xf32>, %factor : f32) {
      %c1 = constant 1 : index
      %n = dim %a, 0 : memref<?xf32>
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1)
                 args(%x = %factor, %a = %a) : f32, memref<?xf32> {
        %n = load %a[%bx] : memref<?xf32>
        %c1 = mulf %n, %x : f32
        store %c1, %a[%bx] : memref<?xf32>
        gpu.return
      }
      return
    }"""
    assert run(text, 2.0) == [0, 2, 4, 6]


@pytest.mark.parametrize("dialect", ["spv", "spirv"])
def test_a_reduction_over_the_declared_workgroup(dialect):
    text = f"""module @kernels attributes {{gpu.kernel_module}} {{
      func @sum(%a : memref<4xf32>) attributes {{gpu.kernel,
          {dialect}.entry_point_abi = {{local_size = dense<[4, 1, 1]> : vector<3xi32>}}}} {{
        %t = "gpu.thread_id"() {{dimension = "x"}} : () -> index
        %x = load %a[%t] : memref<4xf32>
        %s = "gpu.all_reduce"(%x) ({{}}) {{op = "add"}} : (f32) -> f32
        store %s, %a[%t] : memref<4xf32>
        return
      }} }}"""
    assert run(text, grid=1) == [6, 6, 6, 6]


def test_the_vector_ops_that_mlir_22_dropped():
    body = """
      %v = vector.load %a[%c0] : memref<4xf32>, vector<4xf32>
      %two = arith.constant 2 : i32
      %x = vector.extractelement %v[%two : i32] : vector<4xf32>
      %single = vector.splat %x : vector<f32>
      %y = vector.extractelement %single[] : vector<f32>
      %all = vector.splat %y : vector<4xf32>
      %sum = arith.addf %all, %v : vector<4xf32>
      %r = vector.insertelement %y, %sum[%c1 : index] : vector<4xf32>
      vector.store %r, %a[%c0] : memref<4xf32>, vector<4xf32>"""
    assert run(kernel("%a: memref<4xf32>", body), grid=1) == [2, 2, 4, 5]
