"""`linalg.generic` with any maps and any body, against plain loops."""

import itertools
import re

import numpy as np
import pytest

from spirvana.errors import ExecutionError
from support.scheduling import (
    DTYPES,
    assert_same,
    build,
    function,
    generic,
    generic_function,
    run_generic,
    whole_numbers,
)

SIM = "sim:h100"
FORMS = [("tensor", False), ("memref", False), ("tensor", True)]


def in_order(maps, extents, inputs, outputs, step):
    """The meaning of a generic. `step` gets the elements, and gives those of the outputs."""
    names = re.findall(r"\w+", maps.split(":")[0])
    indices = re.findall(r"\[(.*?)\]", maps.replace("floordiv", "//").replace("mod", "%"))
    outputs = tuple(output.copy() for output in outputs)
    for point in itertools.product(*map(range, extents)):
        places = [tuple(eval(f"[{at}]", dict(zip(names, point, strict=True)))) for at in indices]
        values = step(*(a[at] for a, at in zip((*inputs, *outputs), places, strict=True)))
        for output, at, value in zip(outputs, places[len(inputs) :], values, strict=True):
            output[at] = value
    return outputs


ODD_MAPS = [  # The maps, the loops' extents, and the shapes of two inputs and the output.
    ("i: [i, i] [i] [i]", (5,), (5, 5), (5,), (5,)),
    ("i: [i] [i] [i, i]", (5,), (5,), (5,), (5, 5)),
    ("i, j: [6 - i, j] [2] [j, i]", (7, 8), (7, 8), (3,), (8, 7)),
    ("i: [i floordiv 4, i mod 4] [i floordiv 3] [i]", (12,), (3, 4), (4,), (12,)),
    ("i: [i mod 8] [(i * 2) mod 6] [i]", (3,), (3,), (5,), (3,)),
    ("i: [(i * 2) mod 8] [i - i floordiv 2] [i]", (12,), (7,), (7,), (12,)),
    ("i: [(i - 3) mod 5] [(i - 3) floordiv 2 + 2] [i]", (10,), (5,), (6,), (10,)),
    ("i, j: [i + j] [j] [i]", (9, 4), (12,), (4,), (9,)),
    ("i, j: [i - j + 3] [j] [i]", (9, 4), (12,), (4,), (9,)),
    ("i, j: [i] [j] [i + j]", (9, 4), (9,), (4,), (12,)),
    ("i, j: [i, j] [j] [2 * i + 1, j]", (3, 4), (3, 4), (4,), (7, 4)),
    ("i, j: [i, j] [] [1, j]", (3, 4), (3, 4), (), (2, 4)),
    ("i, j: [i, 0] [0, j] [i, 0, j]", (3, 8), (3, 1), (1, 8), (3, 1, 8)),
    ("i, j, k: [k, i, j] [j, k] [j]", (3, 5, 4), (4, 3, 5), (5, 4), (5,)),
    ("i, j, k: [i, k] [i, k] [i, j]", (3, 5, 9), (3, 9), (3, 9), (3, 5)),
    ("i, j, k: [i, k] [j] [i, j]", (3, 5, 9), (3, 9), (5,), (3, 5)),
    (": [] [] []", (), (), (), ()),
    ("i, j: [i, j] [j] [i]", (3, 0), (3, 0), (0,), (3,)),
    ("i, j: [i, j] [j] [i]", (0, 3), (0, 3), (3,), (0,)),
    ("i, j: [i] [j] [i + j]", (0, 3), (0,), (3,), (4,)),
]


@pytest.mark.parametrize("case", ODD_MAPS, ids=lambda case: f"{case[0]} {case[1]}")
@pytest.mark.parametrize(("kind", "dynamic"), FORMS)
def test_any_indexing_maps(case, kind, dynamic):
    maps, extents, *shapes = case
    *inputs, output = (whole_numbers(shape, most=9, seed=i) for i, shape in enumerate(shapes))
    body = "%p = arith.mulf %a, %b : f32  %s = arith.addf %c, %p : f32  yield %s"
    expected = in_order(maps, extents, inputs, [output], lambda a, b, c: [c + a * b])
    assert_same(run_generic(SIM, maps, inputs, [output], body, dynamic, kind), expected)


SEVERAL_RESULTS = [  # The maps, the outputs' shapes, and whether the second result uses the first.
    ("i, j: [i, j] [i, j] [j, i]", (5, 12), (12, 5), False),
    ("i, j: [i, j] [i, j] [j, i]", (5, 12), (12, 5), True),
    ("i, j: [i, j] [i] [i]", (5,), (5,), False),
    ("i, j: [i, j] [i] [i]", (5,), (5,), True),
    ("i, j: [i, j] [i] [j]", (5,), (12,), False),
    ("i, j: [i, j] [i] [j]", (5,), (12,), True),
    ("i, j: [i, j] [i] [i, j]", (5,), (5, 12), True),  # A cumulative sum.
    ("i, j: [i, j] [i, j] []", (5, 12), (), True),
]


@pytest.mark.parametrize("case", SEVERAL_RESULTS, ids=str)
@pytest.mark.parametrize(("kind", "dynamic"), FORMS)
def test_several_results(case, kind, dynamic):
    maps, first, second, is_chained = case
    x, outputs = whole_numbers((5, 12)), [whole_numbers(first, seed=1), whole_numbers(second)]
    body = f"%u = arith.addf %b, %a : f32  %v = arith.subf %c, {'%u' if is_chained else '%a'} : f32  yield %u, %v"

    def step(a, b, c):
        return b + a, c - (b + a if is_chained else a)

    expected = in_order(maps, (5, 12), [x], outputs, step)
    assert_same(run_generic(SIM, maps, [x], outputs, body, dynamic, kind), expected)


@pytest.mark.parametrize("element", ["i32", "i64", "index"])
def test_positions(device, element, dynamic):
    type_ = f"tensor<{'?x?' if dynamic else '5x7'}x{element}>"
    cast = f"arith.index_cast %{{}} : index to {element}"
    if element == "index":
        cast = "arith.addi %{}, %c0 : index"
    body = f"""%i = linalg.index 0 : index  %j = linalg.index 1 : index
    %p = {cast.format("i")}  %q = {cast.format("j")}
    %k = arith.constant 3 : {element}
    %difference = arith.subi %p, %q : {element}
    %truncated = arith.divsi %difference, %k : {element}
    %floored = arith.floordivsi %difference, %k : {element}
    %rest = arith.remsi %difference, %k : {element}
    %scaled = arith.muli %floored, %k : {element}
    %u = arith.addi %scaled, %truncated : {element}
    %v = arith.muli %u, %a : {element}
    %w = arith.addi %v, %rest : {element}
    yield %w"""
    source = function({"x": type_}, {"r": type_}, generic("i, j: [i, j]", {}, {"x": type_}, body))
    x, difference = whole_numbers((5, 7), element), np.subtract(*np.indices((5, 7)))
    expected = (difference // 3 * 3 + np.trunc(difference / 3)) * x + np.fmod(difference, 3)
    assert_same(build(source, device)(x), expected.astype(x.dtype))


def test_positions_in_i64_do_not_wrap_at_32_bits(dynamic):
    x = np.zeros(9, np.int64)
    body = """%i = linalg.index 0 : index  %n = arith.index_cast %i : index to i64
    %big = arith.constant 1000000000 : i64  %limit = arith.constant 5000000000 : i64
    %p = arith.muli %n, %big : i64
    %below = arith.cmpi slt, %p, %limit : i64
    %q = arith.subi %n, %limit : i64
    %u = arith.select %below, %p, %q : i64
    yield %u"""
    n = np.arange(9)
    expected = np.where(n < 5, n * 10**9, n - 5 * 10**9)
    assert_same(run_generic(SIM, "i: [i]", [], [x], body, dynamic), (expected,))


def test_an_i64_argument_keeps_its_64_bits():
    type_ = "tensor<6xi64>"
    body = """%i = linalg.index 0 : index  %n = arith.index_cast %i : index to i64
    %twice = arith.addi %k, %k : i64  %u = arith.addi %n, %twice : i64
    %v = arith.minsi %u, %a : i64  yield %v"""
    source = function(
        {"x": type_, "k": "i64"}, {"r": type_}, generic("i: [i]", {}, {"x": type_}, body)
    )
    assert_same(build(source)(np.full(6, 2**50), 2**40), np.arange(6) + 2**41)


LOOKUP = """%row = arith.index_cast %a : i64 to index  %j = linalg.index 1 : index
    %rows = tensor.dim %table, %c0 : tensor<?x8xf32>
    %below = arith.cmpi slt, %row, %rows : index
    cf.assert %below, "the id is too large"
    %zero = arith.constant 0 : i64
    %above = arith.cmpi sge, %a, %zero : i64
    cf.assert %above, "the id is negative"
    %v = tensor.extract %table[%row, %j] : tensor<?x8xf32>
    yield %v"""
AFTER_LOOKUP = {
    "alone": ("", "r", "tensor<6x8xf32>", lambda rows, w: rows),
    "sum": (
        generic(
            "i, j: [i, j] [i]",
            {"r": "tensor<6x8xf32>"},
            {"zeros": "tensor<6xf32>"},
            "%u = arith.addf %a, %b : f32  yield %u",
            "s",
        ),
        "s",
        "tensor<6xf32>",
        lambda rows, w: rows.sum(1),
    ),
    "product": (
        "%s = linalg.matmul ins(%r, %w : tensor<6x8xf32>, tensor<8x8xf32>) outs(%o : tensor<6x8xf32>) -> tensor<6x8xf32>",
        "s",
        "tensor<6x8xf32>",
        np.matmul,
    ),
}


@pytest.mark.parametrize("consumer", AFTER_LOOKUP)
def test_a_checked_lookup_reads_nothing_outside_its_table(device, consumer):
    after, result, type_, reference = AFTER_LOOKUP[consumer]
    source = function(
        {"table": "tensor<?x8xf32>", "ids": "tensor<6xi64>", "w": "tensor<8x8xf32>"},
        {result: type_},
        "%o = arith.constant dense<0.0> : tensor<6x8xf32>  %zeros = arith.constant dense<0.0> : tensor<6xf32>"
        + generic("i, j: [i] [i, j]", {"ids": "tensor<6xi64>"}, {"o": "tensor<6x8xf32>"}, LOOKUP)
        + after,
    )
    program, table, w = build(source, device), whole_numbers((5, 8)), whole_numbers((8, 8))
    ids = np.array([4, 0, 2, 2, 1, 3])
    for wrong, message in ((5, "too large"), (2**32 + 1, "too large"), (-1, "negative")):
        with pytest.raises(ExecutionError, match=message):
            program(table, np.where(ids == 1, wrong, ids), w)
    assert_same(program(table, ids, w), reference(table[ids], w))


ASSERTING = (
    '%zero = arith.constant 0 : i32  %ok = arith.cmpi ne, %a, %zero : i32  cf.assert %ok, "a zero"'
)


@pytest.mark.parametrize(
    ("maps", "shapes", "ending"),
    [
        ("i: [i] [i]", [(9,)], "yield %a"),
        ("i: [i] [i]", [(9,)], "yield %zero"),
        ("i: [i] []", [()], "%u = arith.addi %a, %b : i32  yield %u"),
        (
            "i: [i] [i]",
            [(9,)],
            "%v = tensor.extract %x0[%c0] : tensor<9xi32>  %unused = arith.addi %v, %v : i32  yield %a",
        ),
    ],
)
def test_an_assertion_is_checked_for_each_element(maps, shapes, ending):
    x, outputs = np.arange(1, 10, dtype=np.int32), [np.zeros(n, np.int32) for n in shapes]
    program = build(generic_function(maps, [x], outputs, f"{ASSERTING}  {ending}"))
    program(x, *outputs)
    with pytest.raises(ExecutionError, match="a zero"):
        program(x - 9, *outputs)


def test_a_branch_guards_what_is_inside_it(device):
    type_ = "tensor<10xi32>"
    body = """%zero = arith.constant 0 : i32
    %can = arith.cmpi ne, %m, %zero : i32
    %u = scf.if %can -> i32 { %q = arith.divsi %n, %m : i32  scf.yield %q : i32 } else { scf.yield %n : i32 }
    %inside = arith.cmpi sge, %a, %zero : i32
    %v = scf.if %inside -> i32 {
      %at = arith.index_cast %a : i32 to index
      %found = tensor.extract %x[%at] : tensor<10xi32>
      scf.yield %found : i32
    } else { scf.yield %u : i32 }
    yield %v"""
    arguments = {"x": type_, "n": "i32", "m": "i32"}
    program = build(
        function(arguments, {"r": type_}, generic("i: [i]", {}, {"x": type_}, body)), device
    )
    x = np.int32([3, -100000, 9, 0, -1, 4, 4, -7, 1, 2])
    assert_same(program(x, 50, 7), np.where(x < 0, 7, x[np.maximum(x, 0)]))
    assert_same(program(x, 50, 0), np.where(x < 0, 50, x[np.maximum(x, 0)]))


@pytest.mark.parametrize("reduces", [False, True])
def test_a_loop_whose_length_depends_on_the_element(device, reduces):
    x = whole_numbers((3, 40), "i32", most=9)
    body = """%one = arith.constant 1 : i32  %two = arith.constant 2 : i32
    %u, %v = scf.for %k = %one to %a step %two iter_args(%p = %one, %q = %a) -> (i32, i32) : i32 {
      %next = arith.addi %p, %k : i32
      scf.yield %q, %next : i32, i32
    }
    %w = arith.addi %u, %b : i32
    yield %w"""

    def loop(a):
        p, q = 1, a
        for k in range(1, a, 2):
            p, q = q, p + k
        return p

    each = np.vectorize(loop, [np.int32])(x)
    expected = each.sum(1, dtype=np.int32) if reduces else each
    maps = f"i, j: [i, j] [{'i' if reduces else 'i, j'}]"
    assert_same(run_generic(device, maps, [x], [np.zeros_like(expected)], body), (expected,))


def test_a_loop_that_follows_a_chain_of_indices():
    x = np.random.default_rng(0).permutation(40).astype(np.int32)
    body = """%start = arith.index_cast %b : i32 to index
    %end = scf.for %k = %c0 to %c3 step %c1 iter_args(%at = %start) -> index {
      %next = tensor.extract %x0[%at] : tensor<40xi32>
      %cast = arith.index_cast %next : i32 to index
      scf.yield %cast : index
    }
    %u = arith.index_cast %end : index to i32
    %v = arith.maxsi %u, %c : i32
    yield %v"""
    table = x.reshape(4, 10)
    (result,) = run_generic(SIM, "i, j: [0] [i, j] [i]", [x, table], [np.zeros(4, np.int32)], body)
    assert_same(result, x[x[x[table]]].max(1))


@pytest.mark.parametrize(
    ("scalar_code", "reference"),
    [
        ("%t = math.ctpop %n : i32", lambda n, f: bin(n).count("1")),
        ("%t = math.ctlz %n : i32", lambda n, f: 32 - n.bit_length()),
        ("%t = math.ipowi %n, %n : i32", lambda n, f: n**n),
        ("%low, %t = arith.mului_extended %n, %n : i32", lambda n, f: 0),
        (
            "%g = math.erf %f : f32  %h = math.round %g : f32  %t = arith.fptosi %h : f32 to i32",
            lambda n, f: 1,
        ),
        (
            "%z = complex.create %f, %f : complex<f32>  %zz = complex.mul %z, %z : complex<f32>  %g = complex.im %zz : complex<f32>  %t = arith.fptosi %g : f32 to i32",
            lambda n, f: 2 * f * f,
        ),
        (
            "%i = arith.index_cast %n : i32 to index  %j = index.shl %i, %c2  %k = index.maxu %j, %c3  %t = index.casts %k : index to i32",
            lambda n, f: 4 * n,
        ),
    ],
)
def test_code_that_depends_only_on_scalar_arguments(scalar_code, reference):
    type_ = "tensor<5xi32>"
    body = generic(
        "i: [i]", {}, {"x": type_}, f"{scalar_code}  %u = arith.addi %a, %t : i32  yield %u"
    )
    program = build(function({"x": type_, "n": "i32", "f": "f32"}, {"r": type_}, body))
    x = whole_numbers((5,), "i32")
    assert_same(program(x, 5, 3.0), x + reference(5, 3))


@pytest.mark.parametrize("element", [e for e in DTYPES if e != "index"])
@pytest.mark.parametrize("shape", [(), (0, 3), (3, 7), (20, 36)], ids=str)
def test_every_element_type_moves_unchanged(element, shape):
    """Narrow elements share words on a phone, so neighbouring threads must not overwrite them."""
    x = whole_numbers(shape, element, most=100)
    maps = "i, j: [i, j] [j, i]" if shape else ": [] []"
    for device in (SIM, "sim:phone")[: 1 if "f64" in element else 2]:
        assert_same(run_generic(device, maps, [x], [np.zeros_like(x.T)], "yield %a"), (x.T,))


def test_mixed_element_types(device, dynamic):
    mask, small, large = (whole_numbers((5, 13), e, most=100) for e in ("i1", "i8", "f64"))
    body = """%u = arith.sitofp %b : i8 to f64  %v = arith.select %a, %u, %c : f64
    %half = arith.truncf %v : f64 to f16  %less = arith.cmpf olt, %v, %c : f64
    yield %half, %less"""
    chosen = np.where(mask, small, large)
    expected = chosen.astype(np.float16), chosen < large
    maps, outputs = "i, j:" + " [i, j]" * 5, list(map(np.zeros_like, expected))
    assert_same(run_generic(device, maps, [mask, small, large], outputs, body, dynamic), expected)
