"""Scans, scatters, sorts and attention against NumPy, at sizes on both sides of each step."""

import numpy as np
import pytest

import spirvana
from support.models import LAYERS, exports_in

SCAN = """
func.func @main(%x: tensor<?x?xT>, %first: tensor<?xT>) -> (tensor<?x?xT>, tensor<?xT>) {
  %r:2 = tm_tensor.scan dimension(1) inclusive(INCLUSIVE) ins(%x : tensor<?x?xT>) outs(%x, %first : tensor<?x?xT>, tensor<?xT>) {
  ^bb0(%a: T, %b: T):
    %c = arith.OP %a, %b : T
    tm_tensor.yield %c : T
  } -> tensor<?x?xT>, tensor<?xT>
  return %r#0, %r#1 : tensor<?x?xT>, tensor<?xT>
}"""
SCATTER = """
func.func @main(%x: tensor<?x3xT>, %new: tensor<?x3xT>, %at: tensor<?x1xi64>) -> tensor<?x3xT> {
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(UNIQUE) ins(%new, %at : tensor<?x3xT>, tensor<?x1xi64>) outs(%x : tensor<?x3xT>) {
  ^bb0(%update: T, %old: T):
    %c = arith.OP %old, %update : T
    tm_tensor.yield %RESULT : T
  } -> tensor<?x3xT>
  return %r : tensor<?x3xT>
}"""
SORT = """
func.func @main(%x: tensor<?x?xT>, %tags: tensor<?x?xi32>) -> (tensor<?x?xT>, tensor<?x?xi32>) {
  %r:2 = tm_tensor.sort dimension(1) outs(%x, %tags : tensor<?x?xT>, tensor<?x?xi32>) {
  ^bb0(%a: T, %b: T, %i: i32, %j: i32):
    %c = arith.OP, %a, %b : T
    tm_tensor.yield %c : i1
  } -> tensor<?x?xT>, tensor<?x?xi32>
  return %r#0, %r#1 : tensor<?x?xT>, tensor<?x?xi32>
}"""
TOPK = """
func.func @main(%x: tensor<2x?xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>) {
  %least = arith.constant dense<0xFF800000> : tensor<2x3xf32>
  %zero = arith.constant dense<0> : tensor<2x3xi32>
  %r:2 = tm_tensor.topk dimension(1) ins(%x : tensor<2x?xf32>) outs(%least, %zero : tensor<2x3xf32>, tensor<2x3xi32>) {
  ^bb0(%a: f32, %b: f32):
    %c = arith.cmpf ogt, %a, %b : f32
    tm_tensor.yield %c : i1
  } -> tensor<2x3xf32>, tensor<2x3xi32>
  return %r#0, %r#1 : tensor<2x3xf32>, tensor<2x3xi32>
}"""
ATTENTION = """
func.func @main(%x: tensor<1x3x4xf32>, %mask: tensor<1x3x3xi1>) -> tensor<1x3x4xf32> {
  %r = tm_tensor.attention ins(%x, %x, %x, %mask : tensor<1x3x4xf32>, tensor<1x3x4xf32>, tensor<1x3x4xf32>, tensor<1x3x3xi1>) outs(%x : tensor<1x3x4xf32>) -> tensor<1x3x4xf32>
  return %r : tensor<1x3x4xf32>
}"""
DTYPES = {"i32": np.int32, "i64": np.int64, "f16": np.float16, "f32": np.float32}


def filled(text, element, **words):
    for word, value in words.items():
        text = text.replace(word, value)
    return text.replace("xT", f"x{element}").replace(": T", f": {element}")


def numbers(shape, element, low=-9, high=9):
    return np.random.default_rng(0).integers(low, high, shape).astype(DTYPES[element])


@pytest.mark.parametrize(
    ("op", "function", "inclusive"),
    [("addi", np.add, True), ("maxsi", np.maximum, False), ("subi", np.subtract, True)],
)
def test_scan(op, function, inclusive, device):
    text = filled(SCAN, "i32", OP=op, INCLUSIVE=str(inclusive).lower())
    program, first = spirvana.compile(text, device=device), np.int32([3, -20])
    for length in (0, 1, 32, 33, *([2049] * (op != "subi"))):
        x = numbers((2, length), "i32")
        terms = x if inclusive else np.hstack([first[:, None], x])[:, :length]
        expected = function.accumulate(terms, axis=1)
        result, last = program(x, first)
        np.testing.assert_array_equal(result, expected)
        np.testing.assert_array_equal(last, expected[:, -1] if length else first)


def test_a_scan_of_f16_is_summed_in_f32(device):
    program = spirvana.compile(filled(SCAN, "f16", OP="addf", INCLUSIVE="true"), device=device)
    result, _ = program(np.ones((1, 3000), np.float16), np.zeros(1, np.float16))
    np.testing.assert_array_equal(result[0], np.arange(1, 3001).astype(np.float16))


@pytest.mark.parametrize(
    ("element", "op", "function"),
    [
        ("f32", "addf", np.add),
        ("i32", "minsi", np.minimum),
        ("i64", "addi", np.add),
        ("i32", "subi", np.subtract),
        ("f16", "addf", None),
    ],
)
def test_scatter_with_repeated_places(element, op, function, device):
    text = filled(SCATTER, element, OP=op, UNIQUE="false", RESULT="c" if function else "update")
    program, x = spirvana.compile(text, device=device), numbers((7, 3), element)
    for count in (0, 100):
        new, at = numbers((count, 3), element, -30, 30), numbers((count, 1), "i64", -3, 3)
        expected = x.copy()
        for row, (place,) in zip(new, at, strict=True):
            expected[place] = function(expected[place], row) if function else row
        np.testing.assert_array_equal(program(x, new, at), expected)


@pytest.mark.parametrize("unique", ["true", "false"])
def test_scatter_refuses_a_place_outside(unique, device):
    text = filled(SCATTER, "f32", OP="addf", UNIQUE=unique, RESULT="c")
    program, x = spirvana.compile(text, device=device), numbers((7, 3), "f32")
    np.testing.assert_array_equal(program(x, x, np.arange(7)[::-1, None]), x + x[::-1])
    for place in (7, -8, 2**32):
        with pytest.raises(spirvana.Error, match="out of bounds"):
            program(x, x[:1], np.int64([[place]]))


@pytest.mark.parametrize(
    ("element", "op", "sign"),
    [("f32", "cmpf ole", 1), ("f32", "cmpf ogt", -1), ("i32", "cmpi sge", -1)],
)
def test_sort_is_stable_and_takes_nan_as_greatest(element, op, sign, device):
    program = spirvana.compile(filled(SORT, element, OP=op), device=device)
    for length in (0, 1, 2, 16, 37):
        keys = numbers((3, length), element)
        x = np.where(keys == 8, np.nan, keys) if element == "f32" else keys
        order = np.argsort(sign * keys, axis=1, kind="stable")
        values, tags = program(x, np.tile(np.arange(length, dtype=np.int32), (3, 1)))
        np.testing.assert_array_equal(tags, order)
        np.testing.assert_array_equal(values, np.take_along_axis(x, order, 1))


def test_topk_keeps_the_first_of_equals(device):
    x = numbers((2, 41), "f32")
    values, positions = spirvana.compile(TOPK, device=device)(x)
    np.testing.assert_array_equal(positions, np.argsort(-x, axis=1, kind="stable")[:, :3])
    np.testing.assert_array_equal(values, np.take_along_axis(x, positions, 1))


def test_a_query_that_sees_no_key_gives_zeros(device):
    x = numbers((1, 3, 4), "f32")
    result = spirvana.compile(ATTENTION, device=device)(x, np.eye(3, k=-1, dtype=bool)[None])
    np.testing.assert_allclose(result[0], [[0] * 4, x[0, 0], x[0, 1]], 1e-6)


def test_printing_reaches_a_fixed_point():
    texts = [TOPK, ATTENTION, *(path.read_text() for path in exports_in(LAYERS))]
    for text in (text for text in texts if "tm_tensor" in text):
        printed = str(spirvana.parse(text))
        assert "tm_tensor" in printed and str(spirvana.parse(printed)) == printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOPK.replace("dimension(1)", "dimension(2)"), "dimension 2"),
        (TOPK.replace("%c : i1", "%a : f32"), "i1"),
        (ATTENTION.replace("xi1>", "xi8>"), "mask of floats or i1"),
        (
            filled(SCATTER, "f32", OP="addf", UNIQUE="true", RESULT="c").replace(": 0>", ": 1>"),
            "cannot place",
        ),
    ],
    ids=["axis", "comparison", "mask", "places"],
)
def test_invalid_ops_are_refused(text, message):
    with pytest.raises(spirvana.Error, match=message):
        spirvana.parse(text)
