"""Kernels with several results, and reductions that share a pass."""

import numpy as np
import pytest

from support.scheduling import (
    assert_same,
    build,
    function,
    generic,
    launched,
    shaped,
    whole_numbers,
)


def program_of(shape, dynamic, results, body, device):
    """`X` and `R` in the text are the types of a matrix and of one number for each row."""
    matrix, row = (shaped([None] * len(s) if dynamic else s) for s in (shape, shape[:1]))
    start = f"""%zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : X
  %e = tensor.empty({"%rows" * dynamic}) : R
  %z = linalg.fill ins(%zero : f32) outs(%e : R) -> R\n"""
    text = function({"x": "X", "y": "X"}, results, start + body)
    return build(text.replace("X", matrix).replace("R", row), device)


def sums(source, result):
    return f"%{result} = linalg.reduce {{ arith.addf }} ins(%{source} : X) outs(%z : R) dimensions = [1]\n"


def less_row(source, row, result):
    return f"""%{result}b = linalg.broadcast ins(%{row} : R) outs(%x : X) dimensions = [1]
  %{result} = arith.subf %{source}, %{result}b : X\n"""


def centred(x):
    return x - x.sum(1, keepdims=True)


ADD = "%h = arith.addf %x, %y : X\n"
GRAPHS = {  # The results, the ops, and NumPy's results.
    "two functions of one input": ({"h": "X", "n": "X"}, ADD + "%n = arith.mulf %x, %y : X", lambda x, y: (x + y, x * y)),
    "residual and norm": ({"h": "X", "n": "X"}, ADD + sums("h", "s") + less_row("h", "s", "n"), lambda x, y: (x + y, centred(x + y))),
    "sum and sum of squares": ({"s": "R", "t": "R"}, "%q = arith.mulf %x, %x : X\n" + sums("x", "s") + sums("q", "t"), lambda x, y: (x.sum(1), (x * x).sum(1))),
    "a norm and its statistics": (
        {"s": "R", "t": "R", "n": "X"},
        sums("x", "s") + less_row("x", "s", "d") + sums("d", "t") + less_row("d", "t", "n"),
        lambda x, y: (x.sum(1), centred(x).sum(1), centred(centred(x))),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", GRAPHS)
def test_several_results_are_one_launch(device, dynamic, name):
    results, body, compute = GRAPHS[name]
    program = program_of((9, 100), dynamic, results, body, device)
    for shape in [(9, 100), (3, 33), (2, 0)] if dynamic else [(9, 100)]:
        x, y = whole_numbers(shape, most=1), whole_numbers(shape, most=1, seed=1)
        with launched(program) as launches:
            assert_same(program(x, y), compute(x, y))
        assert len(launches) == 1 or not x.size


@pytest.mark.parametrize("shape", [(1, 70_000), (5000, 3)])
def test_sums_that_share_their_rows_share_a_split(simulator, shape):
    results, body, compute = GRAPHS["sum and sum of squares"]
    program, x = program_of(shape, False, results, body, simulator), whole_numbers(shape)
    with launched(program) as launches:
        assert_same(program(x, x), compute(x, x))
    assert len(launches) <= 2


def test_a_product_stores_its_sums_and_their_function(device):
    body = """%p = linalg.matmul ins(%x, %y : X, X) outs(%x : X) -> X
  %n = arith.maximumf %p, %y : X"""
    program = program_of((40, 40), False, {"p": "X", "n": "X"}, body, device)
    x, y = whole_numbers((40, 40)), whole_numbers((40, 40), seed=1)
    assert_same(program(x, y), (x @ y + x, np.maximum(x @ y + x, y)))
    assert len(program.kernels) == 1


@pytest.mark.parametrize(("length", "most"), [(40_000, 1), (300_000, 3)])
@pytest.mark.parametrize("device", ["sim:h100", "vulkan"], indirect=True)
def test_softmax_of_long_rows_finds_maximum_and_sum_together(device, length, most):
    body = "%r = linalg.softmax dimension(1) ins(%x : X) outs(%x : X) -> X"
    program = program_of((4, length), False, {"r": "X"}, body, device)
    x = np.random.default_rng(0).standard_normal((4, length)).astype(np.float32)
    x[0] = np.linspace(-3000, -2900, length)  # The maximum keeps growing.
    x[1, : length - 9], x[2], x[3, 5] = -np.inf, -np.inf, np.nan
    with launched(program) as launches, np.errstate(invalid="ignore"):
        powers = np.exp(np.float64(x) - x.max(1, keepdims=True))
        expected = powers / powers.sum(1, keepdims=True)
        np.testing.assert_allclose(program(x, x), expected, rtol=2e-5, atol=1e-30)
    assert len(launches) <= most


def test_a_widened_value_is_stored_narrow():
    half, full = shaped((64, 64), "f16"), shaped((64, 64))
    narrow_then_wide = (
        "%n = arith.truncf %a : f32 to f16\n %w = arith.extf %n : f16 to f32\n yield %w"
    )
    body = f"""%z = arith.constant dense<0.0> : {full}
  %p = linalg.matmul ins(%x, %x : {half}, {half}) outs(%z : {full}) -> {full}
  {generic("i, j: [i, j] [i, j]", {"p": full}, {"z": full}, narrow_then_wide, "t")}
  %r = linalg.matmul ins(%t, %t : {full}, {full}) outs(%z : {full}) -> {full}"""
    program, x = build(function({"x": half}, {"r": full}, body)), whole_numbers((64, 64), "f16", 1)
    square = np.float32(x) @ np.float32(x)
    assert_same(program(x), square @ square)
    assert all("CooperativeMatrixKHR" in each.requires.capabilities for each in program.kernels)


@pytest.mark.parametrize("device", ["sim:h100", "vulkan"], indirect=True)
def test_the_place_of_a_long_rows_maximum_is_found_in_stretches(device):
    shape, places = (3, 40_000), shaped((3,), "i32")
    first_best = f"""%ties = arith.cmpf oeq, %a, %b : f32  %is_nan = arith.cmpf une, %a, %a : f32
    %wins = arith.ori %ties, %is_nan : i1  %j = linalg.index 1 : index
    %place = arith.index_cast %j : index to i32  %nowhere = arith.constant {2**31 - 1} : i32
    %own = arith.select %wins, %place, %nowhere : i32  %least = arith.minsi %c, %own : i32
    yield %least"""
    body = f"""%low = arith.constant dense<0xFF800000> : R
  %far = arith.constant dense<{2**31 - 1}> : {places}
  %best = linalg.reduce {{ arith.maximumf }} ins(%x : X) outs(%low : R) dimensions = [1]
  {generic("i, j: [i, j] [i] [i]", {"x": shaped(shape), "best": shaped((3,))}, {"far": places}, first_best)}"""
    program = program_of(shape, False, {"r": places}, body, device)
    x = whole_numbers(shape, most=500)
    x[0, [9000, 30_000]], x[1, [25_000, 39_999]], x[2] = 501, np.nan, -np.inf
    with launched(program) as launches:
        assert_same(program(x, x), np.int32([9000, 25_000, 0]))
    assert len(launches) == 2


def test_so_is_that_of_16_bit_floats(gpu):
    row = shaped((40_000,), "f16")
    widest = "%w = arith.extf %a : f16 to f32  %m = arith.maximumf %b, %w : f32  yield %m"
    first_best = f"""%n = arith.truncf %b : f32 to f16  %ties = arith.cmpf oeq, %a, %n : f16
    %j = linalg.index 0 : index  %place = arith.index_cast %j : index to i32
    %nowhere = arith.constant {2**31 - 1} : i32  %own = arith.select %ties, %place, %nowhere : i32
    %least = arith.minsi %c, %own : i32  yield %least"""
    body = f"""%low = arith.constant dense<0xFF800000> : tensor<f32>
  %far = arith.constant dense<{2**31 - 1}> : tensor<i32>
  {generic("i: [i] []", {"x": row}, {"low": "tensor<f32>"}, widest, "t")}
  {generic("i: [i] [] []", {"x": row, "t": "tensor<f32>"}, {"far": "tensor<i32>"}, first_best)}"""
    program = build(function({"x": row}, {"r": "tensor<i32>"}, body), gpu)
    x = whole_numbers((40_000,), "f16", 500)
    x[[21_000, 33_000]] = 501
    assert program(x) == 21_000
    assert len(program.kernels) == 2


@pytest.mark.parametrize(("flags", "expected"), [("", 2048), (" fastmath<contract>", 2049)])
def test_a_rounding_is_left_out_only_if_the_program_allows_it(flags, expected):
    body = f"""%n = arith.truncf %x{flags} : X to tensor<1x1xf16>
  %r = arith.extf %n{flags} : tensor<1x1xf16> to X"""
    x = np.float32([[2049]])
    assert program_of((1, 1), False, {"r": "X"}, body, "sim")(x, x) == expected
