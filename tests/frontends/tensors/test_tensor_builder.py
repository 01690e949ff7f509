"""The tensor builder against NumPy, with static and with dynamic sizes."""

import operator

import numpy as np
import pytest

import spirvana
from spirvana import ir
from spirvana.frontends import tensors
from support.oracles import mlir_opt

RANDOM = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def build(function, arrays, dynamic=False):
    builder = tensors.TensorBuilder()
    arguments = [
        builder.argument(
            [None if dynamic and size != 1 else size for size in array.shape],
            tensors.element_of(array.dtype),
        )
        for array in arrays
    ]
    results = function(*arguments)
    module = builder.finish([results] if isinstance(results, tensors.Tensor) else results)
    ir.verify(module)
    return module


def convolve(image, kernel, stride):
    windows = np.lib.stride_tricks.sliding_window_view(image, kernel.shape[2], axis=2)
    return np.einsum("ncxk,fck->nfx", windows[:, :, ::stride], kernel)


def attend(query, key, value):
    key, value = key.repeat(2, 0), value.repeat(2, 0)
    scores = query @ key.transpose(0, 2, 1) / 2
    powers = np.exp(scores) * np.tril(np.ones(scores.shape[1:], np.float32))
    return powers / powers.sum(-1, keepdims=True) @ value


def put(array, rows, updates):
    result = array.copy()
    result[:, rows] = updates.transpose(1, 0)
    return result


def add_at(array, rows, updates):
    result = array.copy()
    np.add.at(result, rows, updates)
    return result


def count_down(x):
    def step(number, total):
        return number - 1, tensors.elementwise(operator.add, total, x)

    return tensors.while_loop([x.builder.scalar(3, ir.I32), x], lambda n, _: n > 0, step)[1]


MATRIX, BYTES = floats(3, 5), np.array([3, 200, 255], np.uint8)
ROWS = np.array([4, 0, -1, 2])
MASKED = np.array([[1, -np.inf, 3, -np.inf, -np.inf]], np.float32)
# fmt: off
CASES = {
    "broadcast": (lambda a, b: tensors.elementwise(lambda x, y: x * y + 1, a, b), lambda a, b: a * b + 1, MATRIX, floats(1, 5)),
    "unsigned": (lambda a: tensors.elementwise(lambda x: x // 2 + (x > 100).to(x.type), a), lambda a: a // 2 + (a > 100), BYTES),
    "unsigned to float": (lambda a: tensors.cast(a, ir.F32), lambda a: a.astype(np.float32), BYTES),
    "modulo": (lambda a: tensors.elementwise(lambda x: x % -3, a), lambda a: a % -3, ROWS),
    "reshape": (lambda a: tensors.reshape(tensors.transpose(a, [1, 0]), [a.size]), lambda a: a.T.ravel(), MATRIX),
    "rank 0": (lambda a: tensors.reshape(a, []), lambda a: a.reshape(()), floats(1, 1)),
    "slices": (lambda a: tensors.insert_slice(a, tensors.narrow(a, 1, 0, 2, 2), [0, 3]), lambda a: a[:, [0, 1, 2, 0, 2]], MATRIX),
    "negative padding": (lambda a: tensors.pad(a, [1, -2], [0, 1], 7), lambda a: np.pad(a[:, 2:], [(1, 0), (0, 1)], constant_values=7), MATRIX),
    "reflection": (lambda a: tensors.pad_from_edges(a, [0, 3], [2, 1], "reflect"), lambda a: np.pad(a, [(0, 2), (3, 1)], "reflect"), MATRIX),
    "concatenation": (lambda a: tensors.concatenate([a, tensors.flip(a, [1])], 0), lambda a: np.vstack([a, a[:, ::-1]]), MATRIX),
    "mean of f16": (lambda a: tensors.mean(a, [0]), lambda a: np.float16(60000), np.full(9, 60000, np.float16)),
    "argmax of NaN": (lambda a: tensors.arg_reduce(a, "max", 0)[1], np.argmax, np.array([1, np.nan, 5, np.nan], np.float32)),
    "softmax": (lambda a: tensors.softmax(a, 0), lambda a: np.exp(a) / np.exp(a).sum(0), MATRIX),
    "pooling": (lambda a: tensors.reduce_window(a, "max", [2], [2], [0], [1]), lambda a: np.maximum.reduceat(a, [0, 2, 4], 1), MATRIX),
    "matmul": (tensors.matmul, np.matmul, floats(2, 1, 4, 3), floats(2, 3, 5)),
    "vector product": (tensors.matmul, np.matmul, floats(3), MATRIX),
    "convolution": (lambda a, b: tensors.convolution(a, b, [2], [0], [0], [1]), lambda a, b: convolve(a, b, 2), floats(2, 3, 9), floats(4, 3, 3)),
    "gather": (lambda a, b: tensors.gather(a, [1], [b], 1), lambda a, b: a[:, b], MATRIX, ROWS),
    "last update wins": (lambda a, b, c: tensors.scatter(a, [1], [b], c), put, MATRIX, ROWS, floats(4, 3)),
    "scatter of sums": (lambda a, b, c: tensors.scatter(a, [0], [b], c, operator.add), add_at, floats(5), ROWS, floats(4)),
    "nonzero": (tensors.nonzero, np.argwhere, MATRIX > 0),
    "scan": (lambda a: tensors.scan(a, 1, "sum"), lambda a: a.cumsum(1), MATRIX),
    "sort": (lambda a: tensors.sort(a, 1)[1], lambda a: a.argsort(1), MATRIX),
    "top-k of -inf": (lambda a: tensors.top_k(a, 1, 4)[1], lambda a: np.array([[2, 0, 1, 3]]), MASKED),
    "loop": (count_down, lambda a: a * 4, MATRIX),
}
# fmt: on


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", CASES)
def test_values(name, dynamic):
    function, reference, *arrays = CASES[name]
    result = spirvana.compile(build(function, arrays, dynamic))(*arrays)
    np.testing.assert_allclose(result, reference(*arrays), rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "name", ["unsigned", "rank 0", "reflection", "pooling", "convolution", "gather", "loop"]
)
def test_mlir_opt_accepts_the_ir(name):
    function, _, *arrays = CASES[name]
    assert "func.func @main" in mlir_opt(str(build(function, arrays, dynamic=True)))


def test_causal_attention_with_shared_heads():
    arrays = floats(4, 3, 4), floats(2, 3, 4), floats(2, 3, 6)
    module = build(lambda *operands: tensors.attention(*operands, causal_offset=0), arrays)
    assert str(module).count("tm_tensor.attention") == 1
    np.testing.assert_allclose(spirvana.compile(module)(*arrays), attend(*arrays), atol=1e-5)


@pytest.mark.parametrize("position", [5, -6, 2**32])
def test_an_index_out_of_bounds_fails_the_call(position):
    arrays = floats(5), np.array([position])
    program = spirvana.compile(build(lambda a, b: tensors.gather(a, [0], [b]), arrays))
    with pytest.raises(spirvana.ExecutionError, match="out of bounds"):
        program(*arrays)


def test_weights_are_not_copied_and_unused_ones_are_dropped():
    builder = tensors.TensorBuilder()
    builder.weight("unused", floats(2))
    module = builder.finish([builder.weight("layer.weight", MATRIX)])
    weight, _ = module.body.ops
    assert weight.symbol_name == "layer.weight"
    assert np.shares_memory(np.asarray(weight.attributes["value"].resource.data), MATRIX)
    np.testing.assert_array_equal(spirvana.compile(module)(), MATRIX)


def test_an_argument_is_updated_in_place():
    builder = tensors.TensorBuilder()
    argument = builder.argument([None, 5], ir.F32, is_updated=True)
    builder.update(argument, tensors.flip(argument, [0]))
    array = MATRIX.copy()
    spirvana.compile(builder.finish([]))(array)
    np.testing.assert_array_equal(array, MATRIX[::-1])
