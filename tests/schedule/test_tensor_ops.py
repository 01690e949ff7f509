"""The ops of `tensor`, constants, and control flow around them."""

import re

import numpy as np
import pytest

from support.scheduling import DTYPES, assert_same, build, function, shaped, whole_numbers

X, Y = whole_numbers((4, 6), most=99), whole_numbers((2, 3), most=99)
N, F = 2, np.float32(0.5)


def updated(array, where, value):
    array = array.copy()
    array[where] = value
    return array


PADDING = "{ ^bb0(%i: index, %j: index): tensor.yield %f : f32 }"
ROWS = "%rows = arith.constant dense<[[3], [0]]> : tensor<2x1xindex>"
CELLS = "%cells = arith.constant dense<[[3, 5], [0, 1], [2, 2]]> : tensor<3x2xi64>"
OPS = {  # The op, its result's shape, and its value.
    "slice": ("%r = tensor.extract_slice %x[1, 0] [2, 3] [2, 2] : X to R", (2, 3), X[1::2, ::2]),
    "slice of lower rank": ("%r = tensor.extract_slice %x[%n, 1] [1, 4] [1, 1] : X to R", (4,), X[2, 1:5]),
    "slice of rank 0": ("%r = tensor.extract_slice %x[3, %n] [1, 1] [1, 1] : X to R", (), X[3, 2]),
    "dynamic slice": ("%r = tensor.extract_slice %x[%n, 1] [%n, %n] [1, %n] : X to R", (None, None), X[2:, 1:5:2]),
    "empty slice": ("%r = tensor.extract_slice %x[%c4, 0] [%c0, 6] [1, 1] : X to R", (None, 6), X[4:]),
    "backward slice": ("%r = tensor.extract_slice %x[3, 5] [4, 3] [-1, -2] : X to R", (4, 3), X[::-1, ::-2]),
    "insert slice": ("%s = tensor.cast %y : Y to tensor<2x3xf32>  %r = tensor.insert_slice %s into %x[1, 1] [2, 3] [%n, 2] : tensor<2x3xf32> into X", "X", updated(X, np.s_[1::2, 1::2], Y)),
    "insert backward": ("%s = tensor.cast %y : Y to tensor<2x3xf32>  %r = tensor.insert_slice %s into %x[3, 5] [2, 3] [-1, -2] : tensor<2x3xf32> into X", "X", updated(X, np.s_[3:1:-1, ::-2], Y)),
    "insert": ("%r = tensor.insert %f into %x[%n, %c5] : X", "X", updated(X, (2, 5), F)),
    "pad": (f"%r = tensor.pad %y low[%n, 0] high[1, %n] {PADDING} : Y to R", (None, None), np.pad(Y, [(2, 1), (0, 2)], constant_values=F)),
    "pad that crops": (f"%m = arith.subi %c1, %n : index  %r = tensor.pad %x low[%m, %n] high[0, %m] {PADDING} : X to R", (None, None), np.pad(X[1:, :-1], [(0, 0), (2, 0)], constant_values=F)),
    "pad by position": ("%r = tensor.pad %y low[%c0, %c0] high[0, 2] { ^bb0(%i: index, %j: index): %k = arith.subi %j, %c3 : index  %v = tensor.extract %y[%i, %k] : Y  tensor.yield %v : f32 } : Y to R", (None, None), np.pad(Y, [(0, 0), (0, 2)], "wrap")),
    "pad of nothing": (f"%s = tensor.extract_slice %x[0, 0] [0, 2] [1, 1] : X to tensor<0x2xf32>  %r = tensor.pad %s low[1, 0] high[1, 1] {PADDING} : tensor<0x2xf32> to R", (2, 3), np.full((2, 3), F)),
    "concat": ("%r = tensor.concat dim(1) %y, %y, %y : (Y, Y, Y) -> R", (2, 9), np.tile(Y, 3)),
    "long concat": (f"%r = tensor.concat dim(0) {', '.join(['%y'] * 19)} : ({', '.join('Y' * 19)}) -> R", (38, 3), np.tile(Y, (19, 1))),
    "concat of nothing": ("%e = tensor.empty() : tensor<0x3xf32>  %r = tensor.concat dim(0) %e, %y, %e : (tensor<0x3xf32>, Y, tensor<0x3xf32>) -> R", (2, 3), Y),
    "collapse": ("%s = tensor.cast %x : X to tensor<?x6xf32>  %r = tensor.collapse_shape %s [[0, 1]] : tensor<?x6xf32> into R", (None,), X.ravel()),
    "collapse to rank 0": ("%s = tensor.extract_slice %x[1, 1] [1, 1] [1, 1] : X to tensor<1x1xf32>  %r = tensor.collapse_shape %s [] : tensor<1x1xf32> into R", (), X[1, 1]),
    "expand": ("%s = tensor.cast %x : X to tensor<?x6xf32>  %r = tensor.expand_shape %s [[0, 1], [2, 3]] output_shape [%n, %n, 2, 3] : tensor<?x6xf32> into R", (None, None, 2, 3), X.reshape(2, 2, 2, 3)),
    "expand from rank 0": ("%s = tensor.from_elements %f : tensor<f32>  %r = tensor.expand_shape %s [] output_shape [1, 1] : tensor<f32> into R", (1, 1), F.reshape(1, 1)),
    "reshape": ("%s = tensor.from_elements %c12, %n : tensor<2xindex>  %r = tensor.reshape %x(%s) : (X, tensor<2xindex>) -> R", (None, None), X.reshape(12, 2)),
    "reshape by a constant": ("%s = arith.constant dense<[3, 8]> : tensor<2xi32>  %r = tensor.reshape %x(%s) : (X, tensor<2xi32>) -> R", (None, None), X.reshape(3, 8)),
    "cast through unknown rank": ("%s = tensor.cast %x : X to tensor<*xf32>  %r = tensor.cast %s : tensor<*xf32> to R", (4, None), X),
    "bitcast": ("%s = tensor.cast %y : Y to tensor<2x3xf32>  %r = tensor.bitcast %s : tensor<2x3xf32> to R", (2, 3), Y.view(np.int32)),
    "splat": ("%r = tensor.splat %f[%n] : R", (None, 5), np.full((2, 5), F)),
    "from elements": ("%v = tensor.extract %x[%n, %c1] : X  %w = arith.addf %v, %f : f32  %r = tensor.from_elements %f, %v, %w, %w, %v, %f : R", (3, 2), np.float32([[F, X[2, 1]], [X[2, 1] + F] * 2, [X[2, 1], F]])),
    "no elements": ("%r = tensor.from_elements : R", (0,), np.float32([])),
    "generate": ("%r = tensor.generate %n { ^bb0(%i: index, %j: index): %v = tensor.extract %x[%j, %i] : X  tensor.yield %v : f32 } : R", (None, 4), X.T[:2]),
    "dim and rank": ("%k = arith.subi %n, %c1 : index  %d = tensor.dim %x, %k : X  %e = tensor.rank %x : X  %s = tensor.from_elements %d, %e : tensor<2xindex>  %r = arith.index_cast %s : tensor<2xindex> to R", (2,), np.int64([6, 2])),
    "gather rows": (f"{ROWS}  %s = tensor.cast %x : X to tensor<4x6xf32>  %r = tensor.gather %s[%rows] gather_dims([0]) : (tensor<4x6xf32>, tensor<2x1xindex>) -> R", (2, 1, 6), X[[3, 0], None]),
    "gather cells": (f"{CELLS}  %r = tensor.gather %x[%cells] gather_dims([0, 1]) : (X, tensor<3x2xi64>) -> R", (3,), X[[3, 0, 2], [5, 1, 2]]),
    "scatter": (f"{CELLS}  %s = tensor.extract_slice %y[1, 0] [1, 3] [1, 1] : Y to tensor<3xf32>  %r = tensor.scatter %s into %x[%cells] scatter_dims([0, 1]) unique : (tensor<3xf32>, X, tensor<3x2xi64>) -> X", "X", updated(X, ([3, 0, 2], [5, 1, 2]), Y[1])),
    "pack": ("%e = tensor.empty() : R  %r = linalg.pack %x padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %e : X -> R", (2, 2, 4, 2), np.pad(X, [(0, 0), (0, 2)], constant_values=F).reshape(2, 2, 2, 4).transpose(2, 0, 3, 1)),
    "unpack": ("%e = tensor.empty() : R  %s = tensor.cast %x : X to tensor<4x6xf32>  %r = linalg.unpack %s inner_dims_pos = [0] inner_tiles = [6] into %e : tensor<4x6xf32> -> R", (21,), X.ravel()[:21]),
    "arith and math": ("%s = math.absf %x : X  %t = arith.subf %s, %x : X  %r = arith.mulf %t, %x : X", "X", (abs(X) - X) * X),
    "constant": ("%r = arith.constant dense<[[1, 2], [3, 4]]> : R", (2, 2), np.int8([[1, 2], [3, 4]])),
    "constant of i1": ("%s = arith.constant dense<[true, false, true]> : R  %t = arith.constant dense<true> : R  %r = arith.xori %s, %t : R", (3,), np.array([False, True, False])),
    "complex constant": ("%r = arith.constant dense<(1.0, -2.0)> : R", (3,), np.full(3, 1 - 2j, np.complex64)),
    "complex constant of one element": ("%r = arith.constant dense<[(1.0, -2.0)]> : R", (1,), np.complex64([1 - 2j])),
    "empty constant": ("%r = arith.constant dense<> : R", (0, 2), np.zeros((0, 2), np.float32)),
    "select": ("%s = arith.negf %x : X  %less = arith.cmpi slt, %n, %c1 : index  %r = arith.select %less, %x, %s : X", "X", -X),
    "size from an element": ("%s = arith.fptosi %x : X to I  %v = tensor.extract %s[%c0, %c0] : I  %w = math.absi %v : i32  %d = arith.index_cast %w : i32 to index  %r = tensor.splat %f[%d] : R", (None,), np.full(int(abs(X[0, 0])), F)),
}  # fmt: skip


def compiled(device, body, result, dynamic, beside=""):
    """In the text, `X` and `Y` are those arrays' types, `I` is `X` in `i32`, and `R` the result's."""
    x, y = ((None, None) if dynamic else array.shape for array in (X, Y))
    types = {"X": shaped(x), "I": shaped(x, "i32"), "Y": shaped(y), "R": result}
    source = function({"x": "X", "y": "Y", "n": "index", "f": "f32"}, {"r": result}, body)
    return build(re.sub(r"\b[XYIR]\b", lambda match: types[match[0]], beside + source), device)


@pytest.mark.parametrize("name", OPS)
def test_tensor_op(device, name, dynamic):
    body, shape, expected = OPS[name]
    element = next(name for name, dtype in DTYPES.items() if dtype == expected.dtype)
    program = compiled(device, body, "X" if shape == "X" else shaped(shape, element), dynamic)
    assert_same(program(X, Y, N, F), expected)


DOUBLE = "func.func private @double(%a: X) -> X { %b = arith.addf %a, %a : X  return %b : X }\n"
CONTROL_FLOW = {  # The code, its result's type, and its value for `n`.
    "call": ("%s = call @double(%x) : (X) -> X  %r = call @double(%s) : (X) -> X", "X", lambda n: 4 * X),
    "for": ("%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> X { %b = func.call @double(%a) : (X) -> X  %s = arith.subf %b, %x : X  %t = arith.addf %s, %x : X  scf.yield %t : X }", "X", lambda n: 2**n * X),
    "for that swaps": ("%z = arith.negf %x : X  %r, %s = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %z) -> (X, X) { %t = arith.subf %a, %b : X  scf.yield %t, %a : X, X }", "X", lambda n: (1, 2, 1, -1)[n] * X),
    "for over rows": ("%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> X { %k = arith.addi %i, %c1 : index  %p = tensor.extract_slice %a[%i, 0] [1, 6] [1, 1] : X to tensor<6xf32>  %q = tensor.extract_slice %a[%k, 0] [1, 6] [1, 1] : X to tensor<6xf32>  %s = arith.addf %p, %q : tensor<6xf32>  %t = tensor.insert_slice %s into %a[%k, 0] [1, 6] [1, 1] : tensor<6xf32> into X  scf.yield %t : X }", "X", lambda n: updated(X, np.s_[: n + 1], X[: n + 1].cumsum(0))),
    "for that grows": ("%s = tensor.cast %y : Y to R  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %s) -> R { %t = tensor.concat dim(0) %a, %a : (R, R) -> R  scf.yield %t : R }", "tensor<?x3xf32>", lambda n: np.tile(Y, (2**n, 1))),
    "for with a scalar": ("%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %f) -> f32 { %s = arith.mulf %x, %x : X  %v = tensor.extract %s[%i, %i] : X  %t = arith.addf %a, %v : f32  scf.yield %t : f32 }", "f32", lambda n: F + (X.diagonal()[:n] ** 2).sum()),
    "if": ("%odd = arith.index_cast %n : index to i1  %z = arith.negf %x : X  %r = scf.if %odd -> X { %t = arith.mulf %z, %x : X  scf.yield %t : X } else { scf.yield %z : X }", "X", lambda n: -X * X if n % 2 else -X),
    "while on an element": ("%limit = arith.constant 1.0e5 : f32  %s = math.absf %x : X  %r = scf.while (%a = %s) : (X) -> X { %v = tensor.extract %a[%n, %c0] : X  %go = arith.cmpf olt, %v, %limit : f32  scf.condition(%go) %a : X } do { ^bb0(%a: X): %b = func.call @double(%a) : (X) -> X  scf.yield %b : X }", "X", lambda n: abs(X) * 2 ** np.ceil(np.log2(1e5 / abs(X[n, 0])))),
    "switch": ("%r = scf.index_switch %n -> X case 1 { %t = arith.negf %x : X  scf.yield %t : X } default { scf.yield %x : X }", "X", lambda n: -X if n == 1 else X),
    "affine for": ("%r = affine.for %i = 0 to %n iter_args(%a = %x) -> X { %t = arith.addf %a, %x : X  affine.yield %t : X }", "X", lambda n: (n + 1) * X),
    "branches": ("cf.br ^head(%c0, %x : index, X)  ^head(%i: index, %r: X): %go = arith.cmpi slt, %i, %n : index  cf.cond_br %go, ^body, ^done  ^body: %t = arith.addf %r, %x : X  %k = arith.addi %i, %c1 : index  cf.br ^head(%k, %t : index, X)  ^done:", "X", lambda n: (n + 1) * X),
    "forall": ("%r = scf.forall (%i) in (%n) shared_outs(%o = %x) -> X { %p = tensor.extract_slice %x[%i, 0] [1, 6] [1, 1] : X to tensor<6xf32>  %q = arith.negf %p : tensor<6xf32>  scf.forall.in_parallel { tensor.parallel_insert_slice %q into %o[%i, 0] [1, 6] [1, 1] : tensor<6xf32> into X } }", "X", lambda n: updated(X, np.s_[:n], -X[:n])),
}  # fmt: skip


@pytest.mark.parametrize("name", CONTROL_FLOW)
def test_control_flow_around_tensors(device, name, dynamic):
    body, result, reference = CONTROL_FLOW[name]
    program = compiled(device, body, result, dynamic, beside=DOUBLE)
    for n in (0, 1, 3):
        assert_same(np.float32(program(X, Y, n, F)), reference(n))


def test_results_share_no_memory_with_arguments_constants_or_each_other(device):
    type_ = "tensor<3xf32>"
    source = f"""func.func @main(%x: {type_}) -> ({type_}, {type_}, {type_}, {type_}) {{
  %k = arith.constant dense<[1.0, 2.0, 3.0]> : {type_}
  %s = arith.addf %x, %k : {type_}
  return %x, %k, %s, %s : {type_}, {type_}, {type_}, {type_}
}}"""
    program, x, k = build(source, device), np.float32([5, 6, 7]), np.float32([1, 2, 3])
    for _ in range(2):
        results = program(x)
        for result, expected in zip(results, ([5, 6, 7], k, x + k, x + k), strict=True):
            assert_same(result, np.float32(expected))
            result[...] = 0


@pytest.mark.parametrize("element", ["i1", "i8", "i64", "f16", "bf16", "f32", "f64"])
def test_weights_in_a_resource(device, element):
    weights, type_ = whole_numbers((3, 5), element, most=100), shaped((3, 5), element)
    body = f"""%w = arith.constant dense_resource<weights> : {type_}
  %e = tensor.empty() : tensor<5x3x{element}>
  %r = linalg.transpose ins(%w : {type_}) outs(%e : tensor<5x3x{element}>) permutation = [1, 0]"""
    resources = f'{{-# dialect_resources: {{ builtin: {{ weights: "0x08000000{weights.tobytes().hex()}" }} }} #-}}'
    program = build(function({}, {"r": shaped((5, 3), element)}, body) + resources, device)
    assert_same(program(), weights.T)
    assert [constant.data for constant in program.plan.constants] == [weights.tobytes()]
