"""What upstream's passes and other tools leave: any op in a body, 64-bit indices, odd types."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import spirvana
from spirvana.errors import ExecutionError, InvalidError
from support.scheduling import (
    assembly,
    assert_same,
    build,
    function,
    generic,
    generic_function,
    run_generic,
    shaped,
    whole_numbers,
)

UPSTREAM = sorted((Path(__file__).parent / "upstream").glob("*.mlir"))
assert UPSTREAM
pytestmark = pytest.mark.parametrize("device", ["vulkan", "sim:phone"], indirect=True)


@pytest.mark.parametrize("path", UPSTREAM, ids=lambda path: path.stem)
def test_output_of_upstream_passes(device, path):
    *arguments, expected = np.load(path.with_suffix(".npz")).values()
    result = spirvana.compile(path, device=device)(*arguments)
    np.testing.assert_allclose(result, expected, atol=1e-4)


N = np.arange(9)
TO_I64 = "%v = arith.index_cast %u : index to i64\n yield %v"
WIDE = {  # `%u` from the element `%n` and the position `%i`.
    "a remainder": ("%u = arith.remui %n, %c1009 : index", lambda n: n % 1009),
    "a product": (f"%u = arith.muli %i, %c{2**33} : index", lambda n: N << 33),
    "a quotient": (f"%p = arith.muli %i, %c{2**31 - 1} : index\n %u = arith.divui %p, %c3 : index", lambda n: N * (2**31 - 1) // 3),
    "a shift": ("%u = arith.shli %i, %c40 : index", lambda n: N << 40),
    "a negative without its sign": ("%m = arith.subi %i, %c4 : index\n %u = arith.shrui %m, %c1 : index", lambda n: np.int64((N - 4).view(np.uint64) >> np.uint64(1))),
    "a minimum": ("%u = index.mins %n, %c7", lambda n: np.minimum(n, 7)),
    "a comparison": ("%t = index.cmp slt(%n, %i)\n %u = arith.select %t, %i, %n : index", lambda n: np.maximum(n, N)),
    "an affine map": ("%u = affine.apply affine_map<(a, b) -> ((a + b * 5) floordiv 7 + a mod 3)>(%n, %i)", lambda n: (n + N * 5) // 7 + n % 3),
    "a loop's value": ("%u = scf.for %k = %c0 to %i step %c1 iter_args(%s = %c1) -> index { %t = arith.muli %s, %c200 : index\n scf.yield %t : index }", lambda n: 200**N),
    "a switch": ("%u = scf.index_switch %n -> index\n case 0 { scf.yield %c5 : index }\n default { %t = arith.addi %n, %i : index\n scf.yield %t : index }", lambda n: np.where(n, n + N, 5)),
    "a delinearization": (f"%p:2 = affine.delinearize_index %n into ({2**20}, {2**20}) : index, index\n %u = arith.addi %p#0, %p#1 : index", lambda n: (n >> 20) + n % 2**20),
}  # fmt: skip


@pytest.mark.parametrize("name", WIDE)
def test_an_index_has_64_bits(device, name):
    lines, compute = WIDE[name]
    numbers = np.int64([0, 1, 2**31, 2**32, 2**32 + 3, 2**39 + 77, 12, 2**31 - 1, 2**33])
    body = f"%i = linalg.index 0 : index\n %n = arith.index_cast %a : i64 to index\n {lines}\n {TO_I64}"
    assert_same(
        run_generic(device, "i: [i] [i]", [numbers], [0 * numbers], body), (compute(numbers),)
    )


def generated(lines, arguments):
    body = f"""%n = tensor.dim %x, %c0 : tensor<?xf32>
  %r = tensor.generate %m {{ ^bb0(%i: index):
    {lines}
    %v = tensor.extract %x[%j] : tensor<?xf32>
    tensor.yield %v : f32
  }} : tensor<?xf32>"""
    return function({"x": "tensor<?xf32>", "m": "index"} | arguments, {"r": "tensor<?xf32>"}, body)


def test_the_host_chooses_the_width_for_each_call(device):
    lines = "%p = arith.muli %i, %n : index\n %j = arith.divui %p, %m : index"
    program = build(generated(lines, {}), device)
    for n, m in ((96, 44), (96_000, 44_100)):
        assert_same(program(np.arange(n, dtype=np.float32), m), np.float32(np.arange(m) * n // m))
    program = build(generated("%j = arith.minsi %i, %end : index", {"end": "index"}), device)
    for end in (3, 2**32 + 1, 2**63 - 1):
        assert_same(program(np.float32(N), 9, end), np.float32(np.minimum(N, end)))


def test_ordinary_addressing_keeps_32_bits(device):
    lines = "%p = arith.addi %i, %c3 : index\n %q = arith.divui %p, %c2 : index\n %j = arith.remui %q, %n : index"
    program = build(generated(lines, {}), device)
    assert_same(program(np.float32(N), 30), np.float32((np.arange(30) + 3) // 2 % 9))
    assert len(program.kernels) == 1
    assert "OpTypeInt 64" not in assembly(program)


def test_a_result_of_type_index_is_right_or_refused(device):
    type_ = "tensor<3xindex>"
    body = f"%s = arith.muli %x, %x : {type_}\n %r = arith.divui %s, %y : {type_}"
    program = build(function({"x": type_, "y": type_}, {"r": type_}, body), device)
    x = np.int64([3, 70_000, 2**30])
    assert_same(program(x, x), x)
    with pytest.raises(ExecutionError, match="does not fit in the 32 bits"):
        program(x, x * 0 + 1)


SEARCH = """%w:2 = scf.while (%lo = %c0, %hi = %c9) : (index, index) -> (index, index) {
      %go = arith.cmpi ult, %lo, %hi : index
      scf.condition(%go) %lo, %hi : index, index
    } do { ^bb0(%lo: index, %hi: index):
      %t = arith.addi %lo, %hi : index
      %mid = arith.shrui %t, %c1 : index
      %m = tensor.extract %x1[%mid] : tensor<9xi32>
      %less = arith.cmpi slt, %m, %a : i32
      %next = arith.addi %mid, %c1 : index
      %l = arith.select %less, %next, %lo : index
      %h = arith.select %less, %hi, %mid : index
      scf.yield %l, %h : index, index
    }
    %u = arith.index_cast %w#0 : index to i32"""
SCRATCH = """%cell = memref.alloca() : memref<2xi32>
    memref.store %a, %cell[%c1] : memref<2xi32>
    %u = memref.load %cell[%c1] : memref<2xi32>"""
NIBBLE = """%v = vector.broadcast %a : i32 to vector<1xi32>
    %n = vector.bitcast %v : vector<1xi32> to vector<8xi4>
    %h = vector.extract %n[1] : i4 from vector<8xi4>
    %u = arith.extui %h : i4 to i32"""
TABLE = np.int32(N * 10)
BODIES = {
    "while": (SEARCH, lambda x: np.searchsorted(TABLE, x)),
    "private memory": (SCRATCH, lambda x: x),
    "vectors": (NIBBLE, lambda x: x >> 4 & 15),
}


@pytest.mark.parametrize("name", BODIES)
def test_a_body_holds_what_a_kernel_may(device, name):
    lines, compute = BODIES[name]
    x, start = whole_numbers((5, 9), "i32", 99), whole_numbers((5,), "i32")
    body = f"{lines}\n %s = arith.addi %u, %c : i32\n yield %s"
    results = run_generic(device, "i, j: [i, j] [j] [i]", [x, TABLE], [start], body)
    assert_same(results, (np.int32(start + compute(x).sum(1)),))


def test_such_a_body_has_its_sizes_checked(device):
    source = generic_function("i: [i] [i]", [TABLE], [TABLE], f"{SCRATCH}\n yield %u", dynamic=True)
    with pytest.raises(InvalidError, match=r"argument 0 is 9, but .* argument 1 is 4"):
        build(source, device)(TABLE, TABLE[:4])


def test_padding_from_such_a_body(device):
    body = f"""%r = tensor.pad %x low[2] high[1] {{ ^bb0(%i: index):
    %a = arith.index_cast %i : index to i32
    {SCRATCH}
    tensor.yield %u : i32
  }} : tensor<?xi32> to tensor<?xi32>"""
    program = build(function({"x": "tensor<?xi32>"}, {"r": "tensor<?xi32>"}, body), device)
    assert_same(program(TABLE), np.int32([0, 1, *TABLE, 11]))


ASSERTION = '%z = arith.constant 0.0 : f32\n %ok = arith.cmpf one, %a, %z : f32\n cf.assert %ok, "zero element"\n yield'
ROW = shaped((4,))
UNUSED = {
    "no outputs": generic("i: [i]", {"x": ROW}, {}, ASSERTION),
    "an unused result": generic("i: [i] [i]", {"x": ROW}, {"y": ROW}, f"{ASSERTION} %a", "t"),
}


@pytest.mark.parametrize("name", UNUSED)
@pytest.mark.parametrize("source", ["y", "t"])
def test_an_assertion_runs_for_elements_that_nothing_reads(device, name, source):
    source = source if "result" in name else "x"
    body = f"{UNUSED[name]}%r = tensor.extract_slice %{source}[0] [2] [1] : {ROW} to tensor<2xf32>"
    program = build(function({"x": ROW, "y": ROW}, {"r": "tensor<2xf32>"}, body), device)
    x = np.float32([1, 2, 3, 4])
    assert_same(program(x, x), x[:2])
    with pytest.raises(ExecutionError, match="zero element"):
        program(x - 4, x)


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
        ("f8E5M2FNUZ", ml_dtypes.float8_e5m2fnuz),
        ("f4E2M1FN", ml_dtypes.float4_e2m1fn),
    ],
)
def test_small_floats_as_arguments_constants_and_results(device, element, dtype):
    small, wide = shaped((5,), element), shaped((5,))
    body = f"""%k = arith.constant dense<[1.0, 2.0, 0.5, -1.0, 1.5]> : {small}
  %a = arith.extf %x : {small} to {wide}
  %b = arith.extf %k : {small} to {wide}
  %p = arith.mulf %a, %b : {wide}
  %r = arith.truncf %p : {wide} to {small}"""
    result = build(function({"x": small}, {"r": small}, body), device)(
        np.array([1, 3, 4, 6, 2], dtype)
    )
    assert (result.dtype, np.float32(result).tolist()) == (dtype, [1, 6, 2, -6, 3])


def test_signs_are_cast_away_and_back(device):
    body = """%zero = arith.constant 7 : i8
  %fill = builtin.unrealized_conversion_cast %zero : i8 to ui8
  %p = tensor.pad %x low[1] high[0] { ^bb0(%i: index): tensor.yield %fill : ui8 } : tensor<37xui8> to tensor<38xui8>
  %s = builtin.unrealized_conversion_cast %p : tensor<38xui8> to tensor<38xi8>
  %d = arith.addi %s, %s : tensor<38xi8>
  %r = tensor.bitcast %d : tensor<38xi8> to tensor<38xui8>"""
    x = np.arange(100, 137, dtype=np.uint8)
    program = build(function({"x": "tensor<37xui8>"}, {"r": "tensor<38xui8>"}, body), device)
    assert_same(program(x), np.pad(x, (1, 0), constant_values=7) * np.uint8(2))


@pytest.mark.parametrize("size", [None, 3])
def test_a_long_concatenation_shares_its_kernels(device, size):
    part, whole = shaped((size, 8)), shaped((size and 40 * size, 8))
    names = [f"x{i}" for i in range(40)]
    body = f"%r = tensor.concat dim(0) %{', %'.join(names)} : ({', '.join([part] * 40)}) -> {whole}"
    program = build(function(dict.fromkeys(names, part), {"r": whole}, body), device)
    parts = [whole_numbers((size or i % 4, 8), seed=i) for i in range(40)]
    assert_same(program(*parts), np.concatenate(parts))
    assert len(program.kernels) <= 3
