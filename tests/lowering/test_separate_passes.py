"""The passes for single dialects, in any order, give valid MLIR and in the end the same values."""

import random
import re

import numpy as np
import pytest

import spirvana
from support.kernels import build, kernel
from support.oracles import mlir_opt

DIALECTS = ["arith", "cf", "func", "index", "math", "memref", "scf", "ub", "vector"]
BESIDE = """func.func @split(%v: vector<2xf32>, %a: memref<?xf32>) -> (f32, index) {
  %c0 = index.constant 0
  %x = vector.extract %v[1] : f32 from vector<2xf32>
  %n = memref.dim %a, %c0 : memref<?xf32>
  return %x, %n : f32, index }"""
BODY = """
  %x = memref.load %a[%tid] : memref<?xf32>
  %size = math.absf %x : f32
  memref.store %size, %tile[%tid] : memref<4xf32, 3>
  gpu.barrier
  %v = vector.broadcast %x : f32 to vector<2xf32>
  %start, %n = func.call @split(%v, %a) : (vector<2xf32>, memref<?xf32>) -> (f32, index)
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> f32 {
    %y = memref.load %tile[%i] : memref<4xf32, 3>
    %t = arith.addf %s, %y : f32
    scf.yield %t : f32
  }
  %first = index.cmp eq(%tid, %c0)
  cf.cond_br %first, ^done, ^write
^write:
  memref.store %sum, %out[%tid] : memref<4xf32>
  cf.br ^done
^done:"""
SOURCE = kernel(
    "%a: memref<?xf32>, %out: memref<4xf32>",
    BODY,
    (4, 1, 1),
    "workgroup(%tile: memref<4xf32, 3>)",
    BESIDE,
)


@pytest.mark.parametrize("seed", range(6))
def test_any_order_gives_the_same_values(seed, device):
    dialects = random.Random(seed).sample(DIALECTS, 3 + seed)
    module = spirvana.parse(SOURCE)
    spirvana.run_passes(module, "map-memref-spirv-storage-class")
    for dialect in dialects:
        spirvana.run_passes(module, f"convert-{dialect}-to-spirv")
    mlir_opt(str(module))
    out = np.zeros(4, np.float32)
    build(str(module), device)(np.float32([1, -2, 3, -4]), out, grid=(1, 1, 1))
    assert out.tolist() == [0, 8, 13, 6]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_pass_converts_its_own_dialect(dialect):
    module = spirvana.parse(SOURCE)
    spirvana.run_passes(module, f"convert-{dialect}-to-spirv")
    left = {op.name.partition(".")[0] for op in spirvana.parse(module).walk()}
    along = {"arith", "func", "index", "memref"} if dialect == "scf" else set()
    assert left & set(DIALECTS) == set(DIALECTS) - {dialect, "ub"} - along


def test_all_the_passes_together_leave_no_cast():
    module = spirvana.parse(BESIDE)
    spirvana.run_passes(module, ",".join(f"convert-{dialect}-to-spirv" for dialect in DIALECTS))
    assert {op.name.partition(".")[0] for op in module.body.first.walk()} == {"spirv"}


@pytest.mark.parametrize("option", ["", "{use-64bit-index=true}"])
def test_a_converted_kernel_runs_as_a_spirv_module(option, device):
    module = spirvana.parse(SOURCE.replace("?x", "4x"))
    spirvana.run_passes(
        module, f"convert-gpu-to-spirv{option},spirv-lower-abi-attrs,spirv-update-vce"
    )
    mlir_opt(str(module))
    out = np.zeros(4, np.float32)
    build(str(module.body.first), device)(np.float32([1, -2, 3, -4]), out, grid=(1, 1, 1))
    assert out.tolist() == [0, 8, 13, 6]


def test_an_op_that_cannot_be_converted_stays_with_a_warning(caplog):
    module = spirvana.parse(
        "func.func @f(%n: index) {\n %m = memref.alloca(%n) : memref<?xf32>\n return }"
    )
    spirvana.run_passes(module, "convert-memref-to-spirv")
    assert "memref.alloca" in mlir_opt(str(module))
    assert re.search(r":2:\d+: warning: .*must be a constant", caplog.text)


@pytest.mark.parametrize(
    ("api", "classes"),
    [
        ("vulkan", ["StorageBuffer", "Workgroup", "Uniform"]),
        ("opencl", ["CrossWorkgroup", "Workgroup", "UniformConstant"]),
    ],
)
def test_memory_spaces_become_storage_classes(api, classes):
    module = spirvana.parse(
        "func.func private @f(memref<f32>, memref<?xi8, #gpu.address_space<workgroup>>, memref<*xf32, 4>)"
    )
    spirvana.run_passes(module, f"map-memref-spirv-storage-class{{client-api={api}}}")
    assert re.findall(r"storage_class<(\w+)>", str(module)) == classes
