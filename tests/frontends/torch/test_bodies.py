"""Custom ops whose body is an MLIR function."""

import pytest
import torch

import spirvana
from spirvana.frontends.torch import register_op_body
from support.pytorch import assert_same_results, export

SCALED_SQUARE = """
func.func private @square(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @main(%x: tensor<?xf32>, %factor: f32) -> tensor<?xf32> {
  %zero = arith.constant 0 : index
  %size = tensor.dim %x, %zero : tensor<?xf32>
  %factors = tensor.splat %factor[%size] : tensor<?xf32>
  %squares = call @square(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %y = arith.mulf %squares, %factors : tensor<?xf32>
  return %y : tensor<?xf32>
}
"""


@torch.library.custom_op("test_bodies::scaled_square", mutates_args=())
def scaled_square(x: torch.Tensor, factor: float = 2.0) -> torch.Tensor:
    return x * x * factor


scaled_square.register_fake(lambda x, factor=2.0: torch.empty_like(x))
register_op_body(scaled_square, SCALED_SQUARE)


def model(x):
    return scaled_square(scaled_square(x + 1), 0.5).sin()


def test_a_body_fuses_with_its_neighbours():
    x = torch.rand(8)
    program = spirvana.compile(export(model, x))
    assert len(program.kernels) == 1
    assert_same_results(program, model, x)


def test_torch_compile_uses_the_body():
    x = torch.rand(5)
    fast = torch.compile(model, backend="spirvana", dynamic=True, options={"fallback": False})
    torch.testing.assert_close(fast(x), model(x))


def test_a_call_that_does_not_fit_the_body_is_refused():
    with pytest.raises(
        spirvana.InvalidError, match=r"takes tensor<\?xf32>, but .* gives tensor<2x2xf32>"
    ):
        spirvana.compile(export(model, torch.ones(2, 2)))


def test_a_body_that_does_not_fit_the_op_is_refused():
    with pytest.raises(spirvana.InvalidError, match="does not fit"):
        register_op_body(torch.ops.test_bodies.scaled_square, SCALED_SQUARE, entry="square")
