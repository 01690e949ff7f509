"""What MLIR's own passes make of a small program compiles, and gives NumPy's values."""

import numpy as np
import pytest

import spirvana
from support.kernels import build
from support.oracles import mlir_opt

MATMUL = """
func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}"""
TILE = """
%all = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
%block, %forall = transform.structured.tile_using_forall %all tile_sizes [2, 2] : (!op) -> (!op, !op)
%tile, %for = transform.structured.tile_using_for %block tile_sizes [0, 0, 2] : (!op) -> (!op, !op)
"""
VECTORIZE = TILE + "transform.structured.vectorize %tile vector_sizes [2, 2, 2] : !op"
BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries"
PARALLEL = f"{BUFFERIZE} --convert-linalg-to-parallel-loops"

# The transform script, and the passes that follow it.
PIPELINES = {
    "deallocated": ("", f"{PARALLEL} --buffer-deallocation-pipeline"),
    "decomposed": ("", f"{PARALLEL} --gpu-map-parallel-loops --convert-parallel-loops-to-gpu --gpu-decompose-memrefs --gpu-kernel-outlining --canonicalize"),
    "tiled": (TILE, BUFFERIZE),
    "vectorized": (VECTORIZE, f"--lower-vector-mask {BUFFERIZE} --canonicalize --convert-vector-to-scf"),
}  # fmt: skip


def lowered(script, passes):
    text = mlir_opt(
        f"""!op = !transform.any_op
        module attributes {{transform.with_named_sequence}} {{ {MATMUL}
          transform.named_sequence @__transform_main(%root: !op) {{ {script}
            transform.yield }} }}""",
        "--transform-interpreter",
    )
    return mlir_opt(text.partition("transform.named_sequence")[0] + "}", *passes.split())


def check_matmul(text):
    a, b, c = (
        np.arange(m * n, dtype=np.float32).reshape(m, n) for m, n in [(5, 3), (3, 7), (5, 7)]
    )
    program = build(text, "sim:phone")
    assert len(program.kernels) == 1
    np.testing.assert_array_equal(program(a, b, c.copy()), a @ b + c)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_matmul_is_one_right_kernel(name):
    check_matmul(lowered(*PIPELINES[name]))


def test_deallocation_around_a_loop_compares_addresses():
    text = """func.func @main(%a: tensor<4xf32>, %n: index) -> tensor<4xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %a) -> tensor<4xf32> {
        %new = tensor.empty() : tensor<4xf32>
        %next = linalg.add ins(%sum, %a : tensor<4xf32>, tensor<4xf32>) outs(%new : tensor<4xf32>) -> tensor<4xf32>
        scf.yield %next : tensor<4xf32>
      }
      return %r : tensor<4xf32> }"""
    passes = "--convert-linalg-to-parallel-loops", "--buffer-deallocation-pipeline"
    text = mlir_opt(text, f"{BUFFERIZE} allow-return-allocs-from-loops", *passes)
    assert "extract_aligned_pointer_as_index" in text
    a = np.float32([1, 2, 3, 4])
    assert build(text, "sim")(a, 3).tolist() == [4, 8, 12, 16]


def test_a_mask_that_stays_keeps_its_one_op():
    module = spirvana.parse(lowered(VECTORIZE, f"{BUFFERIZE} --canonicalize"))
    spirvana.run_passes(module, "prepare-for-spirv,convert-arith-to-spirv,convert-memref-to-spirv")
    check_matmul(mlir_opt(str(module)))
