"""What becomes one kernel, what must not, and how much memory that takes."""

import numpy as np
import pytest

from support.graph_writer import Size, Writer
from support.scheduling import (
    assert_same,
    build,
    function,
    launched,
    shaped,
    whole_numbers,
)

SQUARE, ROW = shaped((24, 24)), shaped((24,))
X, W = whole_numbers((24, 24)), whole_numbers((24, 24), seed=1)


def pointwise(name, source, result):
    return f"%{result} = {name} %{source}, %w : {SQUARE}\n"


def matmul(source, result):
    return f"%{result} = linalg.matmul ins(%{source}, %w : {SQUARE}, {SQUARE}) outs(%zeros : {SQUARE}) -> {SQUARE}\n"


def row_sums(source, result):
    return f"%{result} = linalg.reduce {{ arith.addf }} ins(%{source} : {SQUARE}) outs(%row : {ROW}) dimensions = [1]\n"


def spread(source, result):
    return f"%{result} = linalg.broadcast ins(%{source} : {ROW}) outs(%zeros : {SQUARE}) dimensions = [1]\n"


VIEWS = f"""%t = linalg.transpose ins(%x : {SQUARE}) outs(%zeros : {SQUARE}) permutation = [1, 0]
%u = tensor.collapse_shape %t [[0, 1]] : {SQUARE} into tensor<576xf32>
%v = tensor.expand_shape %u [[0, 1]] output_shape [12, 48] : tensor<576xf32> into tensor<12x48xf32>
%p = tensor.extract_slice %v[1, 3] [10, 22] [1, 2] : tensor<12x48xf32> to tensor<10x22xf32>
%a = tensor.pad %p low[6, 1] high[8, 1] {{ ^bb0(%i: index, %j: index): tensor.yield %zero : f32 }} : tensor<10x22xf32> to {SQUARE}
"""
VIEWED = np.pad(X.T.reshape(12, 48)[1:11, 3:47:2], [(6, 8), (1, 1)])
CONVOLUTION = f"""%image = tensor.expand_shape %a [[0, 1, 2], [3]] output_shape [1, 4, 6, 24] : {SQUARE} into tensor<1x4x6x24xf32>
%padded = tensor.pad %image low[0, 0, 0, 1] high[0, 0, 0, 1] {{ ^bb0(%i: index, %j: index, %k: index, %l: index): tensor.yield %zero : f32 }} : tensor<1x4x6x24xf32> to tensor<1x4x6x26xf32>
%some = tensor.extract_slice %w[0, 0] [4, 12] [1, 1] : {SQUARE} to tensor<4x12xf32>
%filter = tensor.expand_shape %some [[0], [1, 2, 3]] output_shape [4, 4, 1, 3] : tensor<4x12xf32> into tensor<4x4x1x3xf32>
%start = arith.constant dense<0.0> : tensor<1x4x6x24xf32>
%sums = linalg.conv_2d_nchw_fchw ins(%padded, %filter : tensor<1x4x6x26xf32>, tensor<4x4x1x3xf32>) outs(%start : tensor<1x4x6x24xf32>) -> tensor<1x4x6x24xf32>
%relu = arith.maximumf %sums, %start : tensor<1x4x6x24xf32>
%r = tensor.collapse_shape %relu [[0, 1, 2], [3]] : tensor<1x4x6x24xf32> into {SQUARE}
"""


def convolved(a):
    padded = np.pad(a.reshape(4, 6, 24), [(0, 0), (0, 0), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, 3, axis=2)
    return np.einsum("chwk,fck->fhw", windows, W[:4, :12].reshape(4, 4, 3)).reshape(24, 24)


ADD, MAX = "arith.addf", "arith.maximumf"
GRAPHS = {  # The ops, the result and the number of kernels.
    "chain": ([pointwise(ADD, "x", "a"), pointwise("arith.mulf", "a", "b"), pointwise(MAX, "b", "r")], np.maximum((X + W) * W, W), 1),
    "views": ([VIEWS, pointwise(ADD, "a", "r")], VIEWED + W, 1),
    "views into a product": ([VIEWS, matmul("a", "r")], VIEWED @ W, 1),
    "around a reduction": ([pointwise(ADD, "x", "a"), row_sums("a", "b"), f"%r = arith.negf %b : {ROW}"], -(X + W).sum(1), 1),
    "around a product": ([pointwise(ADD, "x", "a"), matmul("a", "b"), pointwise(MAX, "b", "r")], np.maximum((X + W) @ W, W), 1),
    "around a convolution": ([pointwise(ADD, "x", "a"), CONVOLUTION], np.maximum(convolved(X + W), 0), 1),
    "rows and their sums": ([row_sums("x", "a"), spread("a", "b"), f"%r = arith.subf %x, %b : {SQUARE}"], X - X.sum(1, keepdims=True), 1),
    "two products": ([matmul("x", "a"), pointwise(MAX, "a", "b"), matmul("b", "r")], np.maximum(X @ W, W) @ W, 2),
    "a product read twice is computed once": ([matmul("x", "a"), f"%b = linalg.transpose ins(%a : {SQUARE}) outs(%zeros : {SQUARE}) permutation = [1, 0]", f"%r = arith.addf %a, %b : {SQUARE}"], X @ W + (X @ W).T, 2),
    "dead results": ([matmul("x", "a"), row_sums("a", "b"), pointwise(ADD, "x", "r")], X + W, 1),
    "a reshape": ([f"%a = tensor.collapse_shape %x [[0, 1]] : {SQUARE} into tensor<576xf32>", "%r = tensor.expand_shape %a [[0, 1]] output_shape [2, 288] : tensor<576xf32> into tensor<2x288xf32>"], X.reshape(2, 288), 0),
}  # fmt: skip


@pytest.mark.parametrize("name", GRAPHS)
def test_kernel_counts(device, name):
    ops, expected, count = GRAPHS[name]
    body = f"""%zero = arith.constant 0.0 : f32  %zeros = arith.constant dense<0.0> : {SQUARE}
  %row = arith.constant dense<0.0> : {ROW}
  {" ".join(ops)}"""
    program = build(
        function({"x": SQUARE, "w": SQUARE}, {"r": shaped(expected.shape)}, body), device
    )
    assert_same(program(X, W), expected)
    assert len(program.kernels) == count


def softmax_program(shape, axis, device, element="f32"):
    type_ = shaped(shape, element)
    body = f"%r = linalg.softmax dimension({axis}) ins(%x : {type_}) outs(%x : {type_}) -> {type_}"
    return build(function({"x": type_}, {"r": type_}, body), device)


def check_softmax(program, shape, axis, dtype=np.float32):
    x = (np.random.default_rng(0).standard_normal(shape) * 2 + 200).astype(dtype)
    powers = np.exp(np.float64(x) - 200)
    with launched(program) as launches:
        result = program(x)
    tolerances = {"rtol": 2e-5} if dtype == np.float32 else {"rtol": 4e-3, "atol": 1e-7}
    np.testing.assert_allclose(result, powers / powers.sum(axis, keepdims=True), **tolerances)
    return launches


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((9, 32), 1), ((5, 1001), 1), ((2, 9000), 1), ((3, 70, 12), 1), ((33, 5), 0)],
    ids=str,
)
def test_softmax_is_one_kernel(simulator, shape, axis):
    assert len(check_softmax(softmax_program(shape, axis, simulator), shape, axis)) == 1


@pytest.mark.parametrize(
    ("device", "axis", "dtype"),
    [
        ("vulkan", 1, np.float32),
        ("sim", 1, np.float32),
        ("sim", 0, np.float32),
        ("sim", 1, np.float16),
    ],
    indirect=["device"],
)
def test_dynamic_softmax_at_every_length(device, axis, dtype):
    program = softmax_program((None, None), axis, device, f"f{np.finfo(dtype).bits}")
    lengths = (0, 1, 31, 32, 100, 128, 509, 512, 1024)
    lengths += (1025, 2047, 2049, 3071, 3073, 4095, 4096, 4104, 9001)
    for length in lengths if axis else lengths[:8]:
        for rows in (0, 3, 8):
            shape = (rows, length)[:: 1 if axis else -1]
            assert len(check_softmax(program, shape, axis, dtype)) <= 1


def test_softmax_of_one_very_long_row(device):
    check_softmax(softmax_program((1, 300_000), 1, device), (1, 300_000), 1)


def test_a_long_sum_of_arguments_fits_a_phone_with_few_buffers():
    writer, arrays = Writer(), [whole_numbers((9,), seed=seed) for seed in range(20)]
    total, *others = (writer.argument("f32", [Size(9)], array) for array in arrays)
    for other in others:
        total = writer.result(
            f"arith.addf {total.name}, {other}", "f32", total.sizes, total.array + other.array
        )
    assert_same(build(writer.text([total]), "sim:phone")(*arrays), sum(arrays))


def test_a_value_that_is_read_twice_at_each_step_does_not_double_the_code():
    steps, x = 40, whole_numbers((64,), "i32")
    lines = [
        f"""%l{i} = tensor.extract_slice %s{i}[0] [{63 - i}] [1] : tensor<{64 - i}xi32> to tensor<{63 - i}xi32>
  %h{i} = tensor.extract_slice %s{i}[1] [{63 - i}] [1] : tensor<{64 - i}xi32> to tensor<{63 - i}xi32>
  %s{i + 1} = arith.subi %h{i}, %l{i} : tensor<{63 - i}xi32>"""
        for i in range(steps)
    ]
    program = build(
        function(
            {"s0": "tensor<64xi32>"}, {f"s{steps}": f"tensor<{64 - steps}xi32>"}, "\n".join(lines)
        )
    )
    assert_same(program(x), np.diff(x, steps))
    assert sum(len(kernel.spirv) for kernel in program.kernels) < 20_000 * steps


def test_equal_layers_share_a_kernel_and_two_buffers():
    layers, type_ = 12, shaped((64, 64))
    body = f"%zeros = arith.constant dense<0.0> : {type_}\n" + "".join(
        matmul(f"x{i}", f"x{i + 1}").replace(SQUARE, type_) for i in range(layers)
    )
    program = build(function({"x0": type_, "w": type_}, {f"x{layers}": type_}, body))
    x, shift = whole_numbers((64, 64)), np.roll(np.eye(64, dtype=np.float32), 1, axis=1)
    with launched(program) as launches:
        assert_same(program(x, shift), np.roll(x, layers, axis=1))
    written = {
        region.memory
        for launch in launches
        for binding, region in zip(launch.kernel.bindings, launch.ranges, strict=True)
        if binding.writes
    }
    assert len(program.kernels) == 1
    assert len(written) <= 3  # The result may have a buffer of its own.
