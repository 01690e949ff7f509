"""Sizes that disagree are refused by name, before any kernel can reach outside a buffer."""

import numpy as np
import pytest

from spirvana.errors import Error, InvalidError, UnsupportedError
from support.scheduling import assert_same, build, function, generic, whole_numbers

VECTOR, MATRIX = "tensor<?xf32>", "tensor<?x?xf32>"
ARGUMENTS = {"x": MATRIX, "y": MATRIX, "z": MATRIX, "n": "index"}
LISTS = f"ins(%x, %y : {MATRIX}, {MATRIX}) outs(%z : {MATRIX}) -> {MATRIX}"
MISMATCHES = {  # The op, arguments that fit, arguments that do not, and the message.
    "product": (f"%r = linalg.matmul {LISTS}", [(2, 3), (3, 4), (2, 4), 0], [(2, 3), (5, 4), (2, 4), 0], "linalg.matmul.*dimension 1 of argument 0 is 3, but dimension 0 of argument 1 is 5"),
    "output": (f"%r = linalg.add {LISTS}", [(2, 3), (2, 3), (2, 3), 0], [(2, 3), (2, 3), (1, 3), 0], "dimension 0 of argument 0 is 2, but dimension 0 of argument 2 is 1"),
    "arith": (f"%r = arith.addf %x, %y : {MATRIX}", [(2, 3), (2, 3), (0, 0), 0], [(2, 3), (3, 2), (0, 0), 0], "argument 0 is 2, but dimension 0 of argument 1 is 3"),
    "window": (f"%r = linalg.conv_2d {LISTS}", [(5, 5), (3, 3), (3, 3), 0], [(5, 5), (3, 3), (3, 4), 0], "index 5 is outside dimension 1 of argument 0, which is 5"),
    "concat": (f"%r = tensor.concat dim(0) %x, %y : ({MATRIX}, {MATRIX}) -> {MATRIX}", [(2, 3), (1, 3), (0, 0), 0], [(2, 3), (1, 4), (0, 0), 0], "dimension 1 of argument 0 is 3, but dimension 1 of argument 1 is 4"),
    "cast": (f"%s = tensor.cast %x : {MATRIX} to tensor<2x?xf32>  %r = tensor.cast %s : tensor<2x?xf32> to {MATRIX}", [(2, 3), (0, 0), (0, 0), 0], [(3, 2), (0, 0), (0, 0), 0], "dimension 0 of argument 0 is 3, but .* is 2"),
    "slice": (f"%r = tensor.extract_slice %x[%n, 0] [%c2, %c1] [1, 1] : {MATRIX} to {MATRIX}", [(4, 1), (0, 0), (0, 0), 2], [(4, 1), (0, 0), (0, 0), 3], "index 4 is outside dimension 0 of argument 0, which is 4"),
    "negative offset": (f"%r = tensor.extract_slice %x[%n, 0] [%c2, %c1] [1, 1] : {MATRIX} to {MATRIX}", [(4, 1), (0, 0), (0, 0), 0], [(4, 1), (0, 0), (0, 0), -1], "index -1 is outside dimension 0 of argument 0"),
    "tail": (f"%d = tensor.dim %x, %c0 : {MATRIX}  %k = arith.subi %d, %c3 : index  %r = tensor.extract_slice %x[%k, 0] [%c3, %c1] [1, 1] : {MATRIX} to {MATRIX}", [(4, 1), (0, 0), (0, 0), 0], [(2, 1), (0, 0), (0, 0), 0], "index -1 is outside dimension 0 of argument 0"),
    "insertion": (f"%r = tensor.insert_slice %y into %x[0, 0] [%n, %n] [1, 1] : {MATRIX} into {MATRIX}", [(4, 4), (2, 2), (0, 0), 2], [(4, 4), (2, 2), (0, 0), 3], "dimension 0 of argument 1 is 2, but .* is 3"),
    "reshape": (f"%s = tensor.from_elements %n, %n : tensor<2xindex>  %r = tensor.reshape %x(%s) : ({MATRIX}, tensor<2xindex>) -> {MATRIX}", [(1, 4), (0, 0), (0, 0), 2], [(1, 5), (0, 0), (0, 0), 2], "number of elements is 5, but .* is 4"),
    "element": (f"%v = tensor.extract %x[%c0, %n] : {MATRIX}  %r = tensor.splat %v[%c1, %c1] : {MATRIX}", [(2, 3), (0, 0), (0, 0), 2], [(2, 3), (0, 0), (0, 0), 3], "index 3 is outside dimension 1 of argument 0"),
    "inserted element": (f"%v = arith.constant 0.0 : f32  %r = tensor.insert %v into %x[%n, %c0] : {MATRIX}", [(2, 3), (0, 0), (0, 0), 1], [(2, 3), (0, 0), (0, 0), 2], "index 2 is outside dimension 0 of argument 0"),
    "tiles": (f"%s = tensor.collapse_shape %x [[0, 1]] : {MATRIX} into {VECTOR}  %r = linalg.pack %s inner_dims_pos = [0] inner_tiles = [%n] into %z : {VECTOR} -> {MATRIX}", [(2, 4), (0, 0), (2, 4), 4], [(3, 4), (0, 0), (2, 4), 4], "argument 0 needs 3 tiles, but there are 2"),
    "tile size": (f"%s = tensor.collapse_shape %x [[0, 1]] : {MATRIX} into {VECTOR}  %r = linalg.pack %s inner_dims_pos = [0] inner_tiles = [%n] into %z : {VECTOR} -> {MATRIX}", [(2, 4), (0, 0), (2, 4), 4], [(2, 4), (0, 0), (2, 5), 4], "is 4, but dimension 1 of argument 2 is 5"),
    "negative size": (f"%r = tensor.empty(%n, %n) : {MATRIX}", [(0, 0), (0, 0), (0, 0), 2], [(0, 0), (0, 0), (0, 0), -2], "argument 3 is -2, which is less than 0"),
}  # fmt: skip


def arguments(shapes):
    return [each if isinstance(each, int) else np.ones(each, np.float32) for each in shapes]


@pytest.mark.parametrize("name", MISMATCHES)
def test_a_mismatch_is_named_and_the_program_stays_usable(name):
    body, good, bad, message = MISMATCHES[name]
    program = build(function(ARGUMENTS, {"r": MATRIX}, body))
    before = program(*arguments(good))
    with pytest.raises(InvalidError, match=message):
        program(*arguments(bad))
    assert_same(program(*arguments(good)), before)


def test_an_index_with_a_remainder_must_stay_inside_too():
    body = generic("i: [i mod 8] [i]", {"x": VECTOR}, {"y": VECTOR}, "yield %a")
    program, x = (
        build(function({"x": VECTOR, "y": VECTOR}, {"r": VECTOR}, body)),
        whole_numbers((5,)),
    )
    assert_same(program(x, x[:4]), x[:4])
    with pytest.raises(Error, match="outside dimension 0 of argument 0"):
        program(x, np.zeros(9, np.float32))


def test_more_steps_than_a_kernel_can_count():
    inputs, outputs = {"x": VECTOR, "y": VECTOR}, {"o": "tensor<f32>"}
    body = "%p = arith.mulf %a, %b : f32  %u = arith.addf %p, %c : f32  yield %u"
    pairs = generic("i, j: [i] [j] []", inputs, outputs, body)
    program = build(function(inputs | outputs, {"r": "tensor<f32>"}, pairs))
    assert program(*arguments([(30,), (50,), ()])) == 1501
    with pytest.raises(InvalidError, match="a loop of 2500000000 steps"):
        program(*arguments([(50000,), (50000,), ()]))


@pytest.mark.parametrize("other", [3, 4000])
def test_kernels_before_a_failing_check_use_their_own_sizes(other):
    """Reading an element makes the first kernel run before the sizes have been compared."""
    body = f"""%s = arith.negf %y : {VECTOR}
  %v = tensor.extract %s[%c2] : {VECTOR}
  %positive = arith.cmpf ogt, %v, %v : f32
  %t = scf.if %positive -> {VECTOR} {{ scf.yield %y : {VECTOR} }} else {{ scf.yield %s : {VECTOR} }}
  %r = arith.addf %x, %y : {VECTOR}"""
    program = build(function({"x": VECTOR, "y": VECTOR}, {"r": VECTOR, "t": VECTOR}, body))
    with pytest.raises(InvalidError, match=f"argument 0 is {other}, but .* argument 1 is 100"):
        program(*arguments([(other,), (100,)]))


def test_kernels_that_start_early_use_their_own_sizes(monkeypatch):
    """The runtime submits a long program in parts, if its host code reads elements."""
    monkeypatch.setattr("spirvana.runtime.execution.eager._MAX_BATCH_COMMANDS", 1)
    body = f"""%v = tensor.extract %y[%c0] : {VECTOR}
  %odd = arith.cmpf une, %v, %v : f32
  %z = scf.if %odd -> f32 {{ scf.yield %v : f32 }} else {{ %w = arith.negf %v : f32  scf.yield %w : f32 }}
  %s = tensor.insert %z into %y[%c0] : {VECTOR}
  %t = tensor.concat dim(0) %s, %s : ({VECTOR}, {VECTOR}) -> {VECTOR}
  %r = arith.addf %x, %y : {VECTOR}"""
    program = build(function({"x": VECTOR, "y": VECTOR}, {"r": VECTOR, "t": VECTOR}, body))
    with pytest.raises(InvalidError, match=r"argument 0 is 4000, but .* argument 1 is 100"):
        program(*arguments([(4000,), (100,)]))


def test_a_check_in_a_branch_not_taken_has_no_effect():
    body = f"""%r = scf.if %both -> {VECTOR} {{
    %s = arith.addf %x, %y : {VECTOR}
    scf.yield %s : {VECTOR}
  }} else {{ scf.yield %x : {VECTOR} }}
  %t = arith.negf %y : {VECTOR}"""
    program = build(
        function({"x": VECTOR, "y": VECTOR, "both": "i1"}, {"r": VECTOR, "t": VECTOR}, body)
    )
    x, y = whole_numbers((3,)), whole_numbers((9,))
    assert_same(program(x, y, False), (x, -y))
    with pytest.raises(InvalidError, match=r"is 3, but .* is 9"):
        program(x, y, True)


def test_a_size_may_turn_out_to_equal_one_that_is_computed_later():
    cast = "%k = arith.index_cast %n : index to i32  %u = arith.sitofp %k : i32 to f32  yield %u"
    body = f"""{generic("i: [i]", {}, {"x": VECTOR}, cast, "s")}
  %t = scf.for %i = %c0 to %c2 step %c1 iter_args(%p = %s) -> {VECTOR} {{
    %q = tensor.concat dim(0) %p, %p : ({VECTOR}, {VECTOR}) -> {VECTOR}
    scf.yield %q : {VECTOR}
  }}
  %e = tensor.empty(%n) : {VECTOR}
  %r = linalg.negf ins(%t : {VECTOR}) outs(%e : {VECTOR}) -> {VECTOR}"""
    program = build(function({"x": VECTOR, "n": "index"}, {"r": VECTOR}, body))
    assert_same(program(np.ones(3, np.float32), 12), np.full(12, -12, np.float32))


def test_sizes_of_one_broadcast_as_exporters_write_it(device):
    body = f"""%n = tensor.dim %y, %c0 : {VECTOR}
  %one = arith.cmpi eq, %n, %c1 : index
  %m = tensor.dim %x, %c0 : {VECTOR}
  %same = arith.cmpi eq, %n, %m : index
  %fits = arith.ori %one, %same : i1
  cf.assert %fits, "cannot broadcast"
""" + generic(
        "i: [i]",
        {},
        {"x": VECTOR},
        f"""%i = linalg.index 0 : index  %j = arith.select %one, %c0, %i : index
    %v = tensor.extract %y[%j] : {VECTOR}  %u = arith.addf %a, %v : f32  yield %u""",
    )
    program = build(function({"x": VECTOR, "y": VECTOR}, {"r": VECTOR}, body), device)
    x = whole_numbers((9,))
    assert_same((program(x, x[:1]), program(x, x)), (x + x[:1], x + x))
    with pytest.raises(Error, match="cannot broadcast"):
        program(x, x[:2])


def test_a_tensor_past_the_reach_of_an_index_is_refused_at_its_line():
    table = f"tensor<{2**16}x{2**15}xi8>"
    body = f"%r = tensor.extract_slice %x[%at, 0] [1, 8] [1, 1] : {table} to tensor<8xi8>"
    with pytest.raises(UnsupportedError, match=r":2:\d+.*a tensor of 2147483648 elements"):
        build(function({"x": table, "at": "index"}, {"r": "tensor<8xi8>"}, body), "sim:phone")
