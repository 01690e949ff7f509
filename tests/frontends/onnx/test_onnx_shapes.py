"""Dynamic sizes, shape arithmetic, and inputs that decide shapes."""

import numpy as np
import pytest

import spirvana
from spirvana.compiler.specializing import SpecializingProgram
from support.onnx_models import check, model, normal

HEADS = """g (float[batch, length, 8] x) => (float[batch, 2, length, 4] y) {
  shape = Shape(x)
  lead = Slice(shape, zero, two)
  wanted = Concat<axis = 0>(lead, rest)
  split = Reshape(x, wanted)
  y = Transpose<perm = [0, 2, 1, 3]>(split)
}"""


def test_shape_arithmetic_takes_no_kernel_and_keeps_sizes_static(gpu):
    proto = model(HEADS, zero=[0], two=[2], rest=[-1, 4])
    program = check(proto, gpu, [normal(2, 3, 8)], [normal(1, 5, 8)], [normal(3, 1, 8)])
    assert program.plan.results[0].shape == (None, 2, None, 4)
    assert "i64" not in str(spirvana.parse(proto).body.last)


def test_the_expand_that_pytorch_exports_folds(gpu):
    text = """g (float[n, 3] x, float[1, 3] row) => (float[n, 3] y) {
      shape = Shape(x)
      keeps = Equal(shape, minus)
      wanted = Where(keeps, ones, shape)
      wide = Expand(row, wanted)
      y = Add(x, wide)
    }"""
    proto = model(text, minus=[-1, -1], ones=[1, 1])
    check(proto, gpu, [normal(4, 3), normal(1, 3)], [normal(1, 3), normal(1, 3)])
    assert "arith.select" not in str(spirvana.parse(proto))


def test_a_dynamic_size_of_one_broadcasts(gpu):
    proto = model("g (float[a, 3] x, float[b, c] y) => (float[?, 3] z) { z = Sub(x, y) }")
    shapes = [((4, 3), (4, 3)), ((1, 3), (5, 1)), ((2, 3), (1, 3)), ((0, 3), (1, 1))]
    program = check(proto, gpu, *([normal(*a), normal(*b, seed=1)] for a, b in shapes))
    with pytest.raises(spirvana.Error, match="equal or 1"):
        program(normal(2, 3), normal(3, 3))


def test_sizes_of_one_name_must_agree(gpu):
    proto = model("g (float[n] x, float[n] y) => (float[n] z) { z = Add(x, y) }")
    with pytest.raises(spirvana.Error, match="dimension 0 of 'y' must be equal to the other 'n'"):
        spirvana.compile(proto, device=gpu)(normal(2), normal(3))


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [(1, 2**63 - 1, 2), (-3, -1, 1), (-1, -(2**63), -1), (4, 0, -2), (0, 3, 1), (7, 9, 1)],
)
def test_slices_of_a_dynamic_axis(gpu, start, end, step):
    text = "g (float[n] x) => (float[m] y) { y = Slice(x, start, end, axis, step) }"
    proto = model(text, start=[start], end=[end], axis=[0], step=[step])
    check(proto, gpu, *([normal(n)] for n in (1, 2, 6)))


DYNAMIC = {
    "range": "n = Size(x)\n r = Range(one, n, two)\n y = Cast<to = 1>(r)",
    "split": "a, y = Split<axis = 2, num_outputs = 2>(x)",
    "pad": 'y = Pad<mode = "reflect">(x, pads)',
    "same_convolution": 'y = Conv<auto_pad = "SAME_LOWER", strides = [2, 3]>(x, w)',
    "transposed": "y = ConvTranspose<strides = [2, 1], pads = [1, 0, 0, 1], output_padding = [1, 0]>(x, w)",
    "max_pool": "y = MaxPool<kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 0], ceil_mode = 1>(x)",
    "average_pool": "y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>(x)",
    "nearest": 'y = Resize<mode = "nearest">(x, "", scales)',
    "linear": 'y = Resize<mode = "linear">(x, "", fractions)',
    "cubic": 'y = Resize<mode = "cubic", coordinate_transformation_mode = "align_corners">(x, "", fractions)',
    "nearest_by_sizes": 's = Shape(x)\n t = Add(s, growth)\n y = Resize<nearest_mode = "floor", coordinate_transformation_mode = "asymmetric">(x, "", "", t)',
    "mean": "m = ReduceMean(x, axes)\n y = Sub(x, m)",
    "non_zero": "r = Relu(x)\n p = NonZero(r)\n y = Cast<to = 1>(p)",
}
CONSTANTS = {
    "one": 1,
    "two": 2,
    "pads": [0, 0, 2, 1, 0, 0, 1, 0],
    "w": normal(2, 2, 3, 2),
    "scales": np.float32([1, 1, 2, 3]),
    "fractions": np.float32([1, 1, 1.7, 0.6]),
    "growth": [0, 0, 5, -2],
    "axes": [2, 3],
}


@pytest.mark.parametrize("name", DYNAMIC)
def test_one_program_serves_all_sizes(gpu, name):
    used = {
        key: value
        for key, value in CONSTANTS.items()
        if key in DYNAMIC[name].translate(SPACES).split()
    }
    proto = model(f"g (float[n, 2, h, w_] x) => (float[] y) {{ {DYNAMIC[name]} }}", **used)
    program = check(proto, gpu, [normal(1, 2, 5, 6)], [normal(2, 2, 4, 7)])
    assert not isinstance(program, SpecializingProgram)


SPACES = str.maketrans("(),", "   ")
RESHAPE = "g (float[6] x, int64[k] shape) => (float[] y) { y = Reshape(x, shape) }"


def test_an_input_that_decides_a_shape_is_compiled_for_once(gpu):
    x = normal(6)
    program = check(model(RESHAPE), gpu, (x, [2, 3]), (x, [1, -1, 2]), (x + 1, [2, 3]))
    shape = np.array([2, 3])
    assert program.for_arguments(x, shape) is program.for_arguments(x * 2, shape.copy())
    assert program(shape=gpu.upload(np.array([3, 2])), x=gpu.upload(x)).shape == (3, 2)
    with pytest.raises(spirvana.UnsupportedError, match=r"the value of 'shape'.*cannot be saved"):
        program.save("unused")
    with pytest.raises(spirvana.InvalidError, match=r"Reshape.*number of elements"):
        program(x, np.array([4, 2]))
    with pytest.raises(spirvana.InvalidError, match="'shape' must have elements of int64"):
        program(x, np.array([2.5, 3]))


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Slice(x, zero, n)",
        "s = Concat<axis = 0>(n, rest)\n y = Reshape(x, s)",
        "y, i = TopK(x, n)",
        "y = Tile(x, n)",
    ],
)
def test_an_input_that_keeps_changing_becomes_dynamic(gpu, nodes):
    proto, x = (
        model(f"g (float[12] x, int64[1] n) => (float[] y) {{ {nodes} }}", zero=[0], rest=[-1]),
        normal(12),
    )
    program = check(proto, gpu, *((x, [n]) for n in (1, 2, 3, 4, 6, 12, 2)))
    assert program.for_arguments(x, np.array([6])) is program.for_arguments(x, np.array([12]))


def test_an_op_that_needs_static_sizes_is_compiled_for_each_shape(gpu):
    text = 'g (float[1, 1, h, w] x) => (float[] y) { y = Resize<mode = "linear", antialias = 1>(x, "", scales) }'
    proto = model(text, scales=np.float32([1, 1, 1.5, 0.5]))
    check(proto, gpu, [normal(1, 1, 4, 6)], [normal(1, 1, 6, 4)], [normal(1, 1, 4, 6, seed=1)])


def test_an_input_of_unknown_rank(gpu):
    proto = model("g (float[] x) => (float[] y) { y = Softmax(x) }")
    check(proto, gpu, [normal(3)], [normal(2, 4)])


def test_a_shape_that_the_device_computes(gpu):
    text = """g (float[100] x) => (float[] y) {
      best = ArgMax(x)
      y = Slice(x, zero, best)
    }"""
    program = check(model(text, zero=[0]), gpu, [normal(100)], [normal(100, seed=1)])
    assert not isinstance(program, SpecializingProgram)
