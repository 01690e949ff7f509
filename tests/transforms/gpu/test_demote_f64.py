"""`demote-f64`, and the warning that recommends it."""

import warnings

import numpy as np
import pytest

import spirvana
from support.kernels import kernel
from support.oracles import mlir_opt, spirv_val

VARIANCE = """func.func @main(%x: tensor<8x64xf32>) -> tensor<8xf32> {
  %zero = arith.constant dense<0.0> : tensor<8xf64>
  %sums = linalg.reduce ins(%x : tensor<8x64xf32>) outs(%zero : tensor<8xf64>) dimensions = [1]
    (%a: f32, %sum: f64) {
      %w = arith.extf %a : f32 to f64
      %square = arith.mulf %w, %w : f64
      %next = arith.addf %sum, %square : f64
      linalg.yield %next : f64
    }
  %r = arith.truncf %sums : tensor<8xf64> to tensor<8xf32>
  return %r : tensor<8xf32>
}"""
MIXED = kernel(
    "%m: memref<8xf64>, %z: memref<complex<f64>>, %bits: memref<i64>, %scale: f64",
    """%third = arith.constant 0.3333333333333333 : f64
    %halves = arith.constant dense<[0.5, 1.5]> : vector<2xf64>
    %a = memref.load %m[%c0] : memref<8xf64>
    memref.store %a, %m[%c1] : memref<8xf64>
    %sum = scf.for %i = %c0 to %c2 step %c1 iter_args(%s = %a) -> f64 {
      %n = func.call @times(%s, %scale) : (f64, f64) -> f64
      scf.yield %n : f64
    }
    memref.store %sum, %m[%c2] : memref<8xf64>
    %mask = vector.create_mask %c1 : vector<2xi1>
    %v = vector.mask %mask { vector.transfer_read %m[%c4], %third : memref<8xf64>, vector<2xf64> } : vector<2xi1> -> vector<2xf64>
    %w = arith.mulf %v, %halves : vector<2xf64>
    vector.store %w, %m[%c4] : memref<8xf64>, vector<2xf64>
    %c = memref.load %z[] : memref<complex<f64>>
    %unit = complex.constant [0.0, 1.0] : complex<f64>
    %turned = complex.mul %c, %unit : complex<f64>
    memref.store %turned, %z[] : memref<complex<f64>>
    %word = arith.bitcast %third : f64 to i64
    memref.store %word, %bits[] : memref<i64>""",
    beside="func.func @times(%a: f64, %b: f64) -> f64 { %r = arith.mulf %a, %b : f64  return %r : f64 }",
)


def test_emulation_warns_once_with_the_line_and_the_remedy(tmp_path):
    path = tmp_path / "variance.mlir"
    path.write_text(VARIANCE)
    with pytest.warns(RuntimeWarning, match="--demote-f64, or demote_f64=True") as caught:
        spirvana.compile(path, target="phone")
    [warning] = caught
    assert warning.filename == str(path) and 3 <= warning.lineno <= 7
    assert f"{path}:{warning.lineno}:" in str(warning.message)


@pytest.mark.parametrize(("target", "demote"), [("phone", True), ("h100", False)])
def test_no_warning_without_emulated_arithmetic(target, demote):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        spirvana.compile(VARIANCE, target=target, demote_f64=demote)


def test_a_demoted_program_needs_no_f64_of_the_device():
    program = spirvana.compile(VARIANCE, target="vulkan1.2", device="sim", demote_f64=True)
    assert all("Float64" not in each.requires.capabilities for each in program.kernels)
    x = np.random.default_rng(0).normal(size=(8, 64)).astype(np.float32)
    np.testing.assert_allclose(program(x), (x.astype(float) ** 2).sum(axis=1), rtol=1e-5)


def test_memory_and_arguments_keep_their_types(device):
    program = spirvana.compile(MIXED, device=device, demote_f64=True)
    spirv_val(program.kernels[0].spirv)
    m, z, bits = np.full(8, 0.1), np.array(2 + 3j), np.zeros((), np.int64)
    program(m, z, bits, 3.0, grid=(1, 1, 1))
    tenth, third = np.float32(0.1), np.float32(1 / 3)
    assert m[1] == 0.1  # A plain copy is exact.
    assert m[2] == tenth * np.float32(3) * np.float32(3)
    assert m[4:6].tolist() == [tenth * np.float32(0.5), third * np.float32(1.5)]
    assert z == -3 + 2j and bits.view(float) == third


def test_the_pass_leaves_valid_ir():
    module = spirvana.parse(MIXED)
    spirvana.run_passes(module, "demote-f64")
    mlir_opt(str(module))
    assert "arith.mulf %arg0, %arg1 : f32" in str(module)


def test_a_kernels_own_memory_is_demoted_too(device):
    body = """%a = memref.load %x[%tid] : memref<2xf32>
      %wide = arith.extf %a : f32 to f64
      memref.store %wide, %shared[%tid] : memref<2xf64, #gpu.address_space<workgroup>>
      gpu.barrier
      %both = vector.load %shared[%c0] {alignment = 16 : i64} : memref<2xf64, #gpu.address_space<workgroup>>, vector<2xf64>
      %sum = vector.reduction <add>, %both : vector<2xf64> into f64
      %r = arith.truncf %sum : f64 to f32
      memref.store %r, %x[%tid] : memref<2xf32>"""
    memory = "workgroup(%shared: memref<2xf64, #gpu.address_space<workgroup>>)"
    source = kernel("%x: memref<2xf32>", body, (2, 1, 1), memory)
    module = spirvana.parse(source)
    spirvana.run_passes(module, "demote-f64")
    assert "f64" not in str(spirvana.parse(str(module))).partition("gpu.func")[2]
    x = np.float32([1, 2])
    spirvana.compile(source, device=device, demote_f64=True)(x, grid=(1, 1, 1))
    assert x.tolist() == [3, 3]
