"""A weight that is given to `with_weights` takes effect, or is refused."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file

import spirvana
from support.onnx_models import model, normal, reference

REFUSAL = "another value was given for the weight '{}'.*compile the model with the new weights"


def test_small_and_reshaped_onnx_initializers_are_swapped(device, tmp_path):
    text = """g (float[2, 20] x) => (float[2, 20] y) {
        square = Reshape(flat, shape)
        a = Gemm(x, square, bias)
        again = Reshape(flat, shape)
        b = MatMul(a, again)
        row = Unsqueeze(gain, axes)
        y = Mul(b, row)
    }"""
    settings = {"shape": np.array([20, 20]), "axes": np.array([0])}
    old = {"flat": normal(400), "bias": np.zeros(20, np.float32), "gain": np.ones(20, np.float32)}
    new = {name: normal(*old[name].shape, seed=seed + 1) for seed, name in enumerate(old)}
    program, x = spirvana.compile(model(text, **old, **settings), device=device), normal(2, 20)
    assert program.weights.keys() == old.keys()
    save_file(new | settings, tmp_path / "new")
    (expected,) = reference(model(text, **new, **settings), x)
    for weights in (new, new | settings, tmp_path / "new"):
        assert_allclose(program.with_weights(weights)(x), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("nodes", "old", "new"),
    [
        ("y = Add(x, w)", np.float32(2), np.float32(3)),
        ("n = Neg(w)\n a = Add(x, w)\n y = Mul(a, n)", normal(2), normal(2, seed=1)),
        ("y = Resize(x, , w)", np.float32([1, 2]), np.float32([2, 1])),
        ("y = Reshape(x, w)", np.array([1, 4]), np.array([4, 1])),
        ("y = Gather(x, w)", np.arange(300) % 2, np.arange(300)),
    ],
    ids=["number", "folded and buffer", "scales", "shape", "checked indices"],
)
def test_an_onnx_initializer_that_is_compiled_in_must_stay(tmp_path, nodes, old, new):
    proto = model(f"g (float[2, 2] x) => (float[a, b] y) {{ {nodes} }}", w=old)
    spirvana.compile(proto, device="sim").save(tmp_path / "saved")
    program, x = spirvana.load(tmp_path / "saved", "sim"), normal(2, 2)
    assert "w" not in program.weights
    assert_allclose(program.with_weights({"w": old})(x), reference(proto, x)[0], rtol=1e-5)
    save_file({"w": np.asarray(new), "unused": x}, tmp_path / "new")
    for weights in ({"w": np.asarray(new)}, tmp_path / "new"):
        with pytest.raises(spirvana.InvalidError, match=REFUSAL.format("w")):
            program.with_weights(weights)


SPLAT = """
ml_program.global private @w(dense<2.0> : tensor<2xf32>) : tensor<2xf32>
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = ml_program.global_load_const @w : tensor<2xf32>
  %y = arith.mulf %x, %w : tensor<2xf32>
  return %y : tensor<2xf32>
}"""
TABLE = """
gpu.module @kernels {
  memref.global "private" constant @w : memref<2xf32> = dense<[2.0, 3.0]>
  gpu.func @main(%y: memref<2xf32>) kernel {
    %i = gpu.block_id x
    %w = memref.get_global @w : memref<2xf32>
    %value = memref.load %w[%i] : memref<2xf32>
    memref.store %value, %y[%i] : memref<2xf32>
    gpu.return
  }
}"""
SIZES = """
func.func @main(%x: tensor<2xi32>) -> (tensor<2xi32>, i32) {
  %first = arith.constant 0 : index
  %w = arith.constant dense<[2, 3]> : tensor<2xi32>
  %y = arith.muli %x, %w : tensor<2xi32>
  %size = tensor.extract %w[%first] : tensor<2xi32>
  return %y, %size : tensor<2xi32>, i32
}"""


@pytest.mark.parametrize(
    ("text", "name", "old"),
    [
        (SPLAT, "w", np.float32([2, 2])),
        (TABLE, "w", np.float32([2, 3])),
        (SIZES, "constant_0", np.int32([2, 3])),
    ],
    ids=["splat", "table", "sizes"],
)
def test_an_mlir_constant_that_is_compiled_in_must_stay(tmp_path, text, name, old):
    program = spirvana.compile(text, device="sim")
    assert program.with_weights({name: old}).kernels == program.kernels
    save_file({name: old + 1}, tmp_path / "new")
    with pytest.raises(spirvana.InvalidError, match=REFUSAL.format(name)):
        program.with_weights(tmp_path / "new")


class Small(torch.nn.Module):
    def __init__(self, value):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(value))
        self.bias = torch.nn.Parameter(torch.full((2,), value))
        self.main = torch.nn.Parameter(torch.ones(2))  # The name of the module's function too.
        self.register_buffer("order", torch.tensor([0, 1] if value > 0 else [1, 0]))

    def forward(self, x):
        return x[self.order] * self.scale + self.bias + self.main


def test_pytorch_weights_are_swapped_however_small(device):
    x, other = torch.tensor([1.0, 5.0]), Small(-3.0)
    program = spirvana.compile(torch.export.export(Small(1.0), (x,)), device=device)
    assert_array_equal(program.with_weights(other.state_dict())(x), other(x).detach())
    with pytest.raises(spirvana.InvalidError, match=REFUSAL.format("main")):
        program.with_weights({"main": torch.zeros(2)})
