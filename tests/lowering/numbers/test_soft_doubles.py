"""Emulated f64 in collective ops, and as constants."""

from dataclasses import replace

import numpy as np
import pytest

import spirvana
from spirvana.target import profile
from support.kernels import build, kernel
from support.oracles import spirv_val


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


def test_doubles_that_share_a_word_are_not_the_same():
    body = """%a = arith.constant 256.0 : f64  %b = arith.constant -1.0 : f64
      %difference = arith.subf %a, %b : f64
      memref.store %difference, %out[] : memref<f64>"""
    out = np.zeros(())
    build(kernel("%out: memref<f64>", body), "sim:phone", "phone")(out, grid=(1, 1, 1))
    assert out == 257
