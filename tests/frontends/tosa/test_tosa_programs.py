"""TOSA programs. The judge is LLVM's own lowering to `linalg`, which the simulator runs."""

import re

import numpy as np
import pytest

import spirvana
from support.oracles import mlir_opt

LLVM = "builtin.module(func.func(tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,tosa-to-arith{include-apply-rescale=true},canonicalize))"
DTYPES = {
    "i1": bool,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i48": np.int64,
    "f32": np.float32,
}


class Any:
    """An argument with random elements, of which the first are the extremes of their range."""

    def __init__(self, type_, low=None, high=None):
        *sizes, element = type_.split("x")
        self.type, shape, dtype = f"tensor<{type_}>", list(map(int, sizes)), DTYPES[element]
        random = np.random.default_rng([*shape, len(element), low is None])
        if element in ("f32", "i1"):
            self.array = (random.standard_normal(shape) * (high or 1)).astype(np.float32)
            self.array = self.array > 0 if element == "i1" else self.array
            return
        low, high = np.iinfo(dtype).min if low is None else low, high or np.iinfo(dtype).max
        self.array = random.integers(low, high, shape, dtype, endpoint=True)
        self.array.flat[:2] = [low, high][: self.array.size]


def constant(values, type_):
    return (
        f'"tosa.const"() <{{values = dense<{values}> : tensor<{type_}>}}> : () -> tensor<{type_}>'
    )


def shape(*sizes):
    return f"tosa.const_shape {{values = dense<{list(sizes)}> : tensor<{len(sizes)}xindex>}} : () -> !tosa.shape<{len(sizes)}>"


def one_op(name, operands, attributes, result):
    """The text of a function, and its arguments. An operand is `Any` or the text of a constant."""
    arguments = [f"%{i}: {x.type}" for i, x in enumerate(operands) if isinstance(x, Any)]
    lines = [f"%{i} = {x}" for i, x in enumerate(operands) if isinstance(x, str)]
    types = ", ".join(x.type if isinstance(x, Any) else x.rpartition("-> ")[2] for x in operands)
    uses = ", ".join(f"%{i}" for i in range(len(operands)))
    attributes = re.sub(r"\[(.*?)\]", r"array<i64: \1>", attributes)
    lines.append(f"%r = tosa.{name} {uses} {{{attributes}}} : ({types}) -> tensor<{result}>")
    body = "\n".join([*lines, f"return %r : tensor<{result}>"])
    text = f"func.func @main({', '.join(arguments)}) -> tensor<{result}> {{\n{body}\n}}"
    return text, [x.array for x in operands if isinstance(x, Any)]


def rescale(
    rounding="SINGLE_ROUND", scale32="true", per_channel="false", unsigned=("false", "false")
):
    return f"rounding_mode = {rounding}, scale32 = {scale32}, per_channel = {per_channel}, input_unsigned = {unsigned[0]}, output_unsigned = {unsigned[1]}"


def zero(value, element="i8"):
    return constant(value, f"1x{element}")


FLOAT_ZEROS = [zero(0.0, "f32")] * 2
WINDOW = "pad = [1, 0, 2, 1], stride = [2, 1], dilation = [1, 2]"
POOL = "kernel = [3, 2], stride = [2, 1], pad = [1, 1, 1, 0]"
SHIFTS = Any("64xi32", 0, 31)
CASES = {
    "rescale_twice": ("rescale", [Any("50x4xi32", -(2**20), 2**20), constant([1073741824, 2147483647, 1518500250, 1234567890], "4xi32"), constant([43, 44, 45, 31], "4xi8"), zero(0, "i32"), zero(-3)], rescale("DOUBLE_ROUND", per_channel="true"), "50x4xi8"),
    "rescale_16": ("rescale", [Any("200xi8"), zero(20000, "i16"), zero(7), zero(5), zero(0, "i16")], rescale(scale32="false"), "200xi16"),
    "rescale_unsigned": ("rescale", [Any("200xi8"), zero(2**30, "i32"), zero(30), zero(-128), zero(0)], rescale(unsigned=("true", "false")), "200xi8"),
    "rescale_to_unsigned": ("rescale", [Any("200xi8"), zero(2**30 + 99999999, "i32"), zero(30), zero(0), zero(-128)], rescale(unsigned=("false", "true")), "200xi8"),
    "conv2d": ("conv2d", [Any("2x5x6x3xi8"), Any("4x2x3x3xi8"), Any("4xi32", -999, 999), zero(-128), zero(3)], f"{WINDOW}, acc_type = i32", "2x3x5x4xi32"),
    "conv2d_float": ("conv2d", [Any("2x5x6x3xf32"), Any("4x2x3x3xf32"), Any("1xf32"), *FLOAT_ZEROS], f"{WINDOW}, acc_type = f32", "2x3x5x4xf32"),
    "conv3d": ("conv3d", [Any("1x3x4x4x2xi8"), Any("3x2x2x2x2xi8"), Any("3xi32", -9, 9), zero(7), zero(0)], "pad = [0, 1, 0, 0, 1, 1], stride = [1, 2, 1], dilation = [1, 1, 1], acc_type = i32", "1x3x2x5x3xi32"),
    "depthwise": ("depthwise_conv2d", [Any("2x5x6x3xi8"), Any("2x3x3x2xi8"), Any("6xi32", -99, 99), zero(9), zero(-2)], f"{WINDOW}, acc_type = i32", "2x3x5x6xi32"),
    "matmul": ("matmul", [Any("2x3x9xi8"), Any("2x9x4xi8"), zero(-7), zero(100)], "", "2x3x4xi32"),
    "avg_pool": ("avg_pool2d", [Any("2x7x6x3xi8"), zero(-9), zero(20)], f"{POOL}, acc_type = i32", "2x4x6x3xi8"),
    "avg_pool_float": ("avg_pool2d", [Any("2x7x6x3xf32"), *FLOAT_ZEROS], f"{POOL}, acc_type = f32", "2x4x6x3xf32"),
    "max_pool": ("max_pool2d", [Any("2x7x6x3xi8")], POOL, "2x4x6x3xi8"),
    "resize_bilinear": ("resize", [Any("1x3x4x2xi8"), shape(4, 2, 6, 4), shape(1, 0), shape(3, 2)], "mode = BILINEAR", "1x6x6x2xi32"),
    "resize_nearest": ("resize", [Any("1x3x4x2xi8"), shape(4, 2, 6, 4), shape(-1, 0), shape(1, 2)], "mode = NEAREST_NEIGHBOR", "1x6x6x2xi8"),
    "resize_float": ("resize", [Any("1x3x4x2xf32"), shape(4, 2, 6, 4), shape(-1, 0), shape(1, 2)], "mode = BILINEAR", "1x6x6x2xf32"),
    "table_8": ("table", [Any("99xi8"), Any("256xi8")], "", "99xi8"),
    "table_16": ("table", [Any("99xi16"), Any("513xi16", -9999, 9999)], "", "99xi32"),
    "mul_shifted": ("mul", [Any("9x1xi32", -(2**24), 2**24), Any("1x7xi32", -9999, 9999), zero(9)], "", "9x7xi32"),
    "mul_wide": ("mul", [Any("64xi16"), Any("1xi16"), zero(0)], "", "64xi32"),
    "rounding_shift": ("arithmetic_right_shift", [Any("64xi32"), SHIFTS], "round = true", "64xi32"),
    "logical_shift": ("logical_right_shift", [Any("64xi32"), SHIFTS], "", "64xi32"),
    "intdiv": ("intdiv", [Any("64xi32"), Any("64xi32", -99, -2)], "", "64xi32"),
    "clz": ("clz", [SHIFTS], "", "64xi32"),
    "negate": ("negate", [Any("64xi8"), zero(-20), zero(7)], "", "64xi8"),
    "clamp": ("clamp", [Any("64xi8")], "min_val = -5 : i8, max_val = 99 : i8", "64xi8"),
    "cast_rounds": ("cast", [Any("64xf32", high=200)], "", "64xi8"),
    "cast_wraps": ("cast", [Any("64xi32")], "", "64xi16"),
    "argmax": ("argmax", [Any("9x30xi8", -3, 3)], "axis = 1 : i32", "9xi32"),
    "reduce_sum": ("reduce_sum", [Any("9x30xi32", -999, 999)], "axis = 0 : i32", "1x30xi32"),
    "reduce_all": ("reduce_all", [Any("9x2xi1")], "axis = 1 : i32", "9x1xi1"),
    "select": ("select", [Any("4x1xi1"), Any("4x5xi8"), Any("1x5xi8")], "", "4x5xi8"),
    "pad": ("pad", [Any("2x3xi8"), shape(1, 0, 2, 1), zero(-7)], "", "3x6xi8"),
    "tile": ("tile", [Any("2x3xi16"), shape(2, 3)], "", "4x9xi16"),
    "slice": ("slice", [Any("4x5xi8"), shape(1, 2), shape(2, 3)], "", "2x3xi8"),
    "gather": ("gather", [Any("2x5x3xi8"), Any("2x4xi32", 0, 4)], "", "2x4x3xi8"),
    "scatter": ("scatter", [Any("2x5x3xi8"), constant([[4, 0], [1, 2]], "2x2xi32"), Any("2x2x3xi8")], "", "2x5x3xi8"),
}  # fmt: skip


def assert_same(found, wanted):
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    margin = 1e-5 if wanted.dtype.kind == "f" else 0
    np.testing.assert_allclose(found, wanted, margin, margin)


@pytest.mark.parametrize("name", CASES)
def test_op(gpu, name):
    text, arguments = one_op(*CASES[name])
    by_llvm = spirvana.compile(mlir_opt(text, f"--pass-pipeline={LLVM}"), device="sim")
    assert_same(spirvana.compile(text, device=gpu)(*arguments), by_llvm(*arguments))
    mlir_opt(str(spirvana.parse(text)))


def test_transposed_convolution(gpu):
    operands = [Any("1x3x2x2xi8"), Any("3x2x3x2xi8"), Any("3xi32", -9, 9), zero(4), zero(-1)]
    attributes = "out_pad = [1, 0, -1, 2], stride = [2, 3], acc_type = i32"
    text, (image, kernel, bias) = one_op("transpose_conv2d", operands, attributes, "1x7x7x3xi32")
    wanted = np.zeros((1, 7, 8, 3), np.int32) + bias
    for y, x, dy, dx in np.ndindex(3, 2, 2, 3):
        wanted[0, 1 + 2 * y + dy, 3 * x + dx] += (kernel[:, dy, dx] + np.int32(1)) @ (
            image[0, y, x] - np.int32(4)
        )
    assert_same(spirvana.compile(text, device=gpu)(image, kernel, bias), wanted[:, :, 1:])


def test_resizing_from_before_the_first_pixel_repeats_it(gpu):
    """The specification rounds the coordinate down. LLVM 22 rounds it towards zero."""
    operands = [Any("1x2x1x1xi8"), shape(4, 2, 1, 1), shape(-1, 0), shape(1, 0)]
    text, _ = one_op("resize", operands, "mode = BILINEAR", "1x4x1x1xi32")
    found = spirvana.compile(text, device=gpu)(np.int8([10, 20]).reshape(1, 2, 1, 1))
    assert found.ravel().tolist() == [40, 50, 70, 80]


def test_sums_of_48_bits(gpu):
    operands = [
        Any("1x2x300xi16", 30000),
        Any("1x300x2xi16", 30000),
        zero(0, "i16"),
        zero(0, "i16"),
    ]
    text, (a, b) = one_op("matmul", operands, "", "1x2x2xi48")
    assert_same(spirvana.compile(text, device=gpu)(a, b), a.astype(np.int64) @ b)


@pytest.mark.parametrize(("mode", "wanted"), [("IGNORE", [2, np.nan]), ("PROPAGATE", [np.nan] * 2)])
def test_nan_modes(gpu, mode, wanted):
    text, _ = one_op(
        "reduce_max", [Any("2x2xf32")], f"axis = 1 : i32, nan_mode = {mode}", "2x1xf32"
    )
    found = spirvana.compile(text, device=gpu)(np.float32([[np.nan, 2], [np.nan, np.nan]]))
    np.testing.assert_array_equal(found[:, 0], wanted)


def test_control_flow_variables_and_other_dialects(gpu):
    text = """tosa.variable @total = dense<1> : tensor<1xi32>
    func.func @main(%x: tensor<?xi32>, %limit: tensor<1xi32>) -> tensor<?xi32> {
      %old = tosa.variable_read @total : tensor<1xi32>
      %new = tosa.while_loop (%n = %old) : (tensor<1xi32>) -> tensor<1xi32> {
        %more = tosa.greater %limit, %n : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
        tosa.yield %more : tensor<1xi1>
      } do {
      ^bb0(%n: tensor<1xi32>):
        %twice = arith.addi %n, %n : tensor<1xi32>
        tosa.yield %twice : tensor<1xi32>
      }
      tosa.variable_write @total, %new : tensor<1xi32>
      %same = tosa.equal %old, %new : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
      %y = tosa.cond_if %same (%a = %x) : tensor<1xi1> (tensor<?xi32>) -> tensor<?xi32> {
      ^bb0(%a: tensor<?xi32>):
        %less = tosa.sub %a, %new : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
        tosa.yield %less : tensor<?xi32>
      } else {
      ^bb0(%a: tensor<?xi32>):
        %sum = tosa.add %a, %new : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
        tosa.yield %sum : tensor<?xi32>
      }
      return %y : tensor<?xi32>
    }"""
    mlir_opt(str(spirvana.parse(text)))
    program = spirvana.compile(text, device=gpu)
    assert program(np.int32([1, 2]), np.int32([5])).tolist() == [9, 10]
    assert program(np.int32([1]), np.int32([3])).tolist() == [-7]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (("add", [Any("2x3xi8"), Any("3xi8")], "", "2x3xi8"), "cannot broadcast tensor<3xi8>"),
        (
            ("max_pool2d", [Any("2x7x6x3xi8")], POOL, "2x4x7x3xi8"),
            "result must be tensor<2x4x6x3xi8>",
        ),
        (("max_pool2d", [Any("7x6x3xi8")], POOL, "4x6x3xi8"), "must be a tensor of rank 4"),
        (("slice", [Any("4xi8"), shape(3), shape(2)], "", "2xi8"), "must lie inside"),
        (
            ("reshape", [Any("4xi8")], "new_shape = [2, 2]", "2x2xi8"),
            r"in TOSA 1.0 it takes \(input1, shape\)",
        ),
        (("table", [Any("4xi8"), Any("255xi8")], "", "4xi8"), "wrong length"),
    ],
)
def test_a_malformed_op_is_named(case, message):
    with pytest.raises(
        spirvana.InvalidError, match=rf"<input>:\d+:\d+: error: 'tosa.{case[0]}'.*{message}"
    ):
        spirvana.compile(one_op(*case)[0], device="sim")
