"""Folding gives NumPy's values, and leaves alone what SPIR-V leaves undefined."""

import itertools

import numpy as np
import pytest

import spirvana
from spirvana import ir

EDGES = [0, 1, 2, 7, 8, 100, 127, -128, -127, -7, -2, -1]


def shift(function):
    return lambda a, b: function(a, b) if 0 <= b < 8 else None


def divide(function):
    return lambda a, b: None if b == 0 or (a, b) == (-128, -1) else function(a, b)


SIGNED = {
    "IAdd": np.add,
    "ISub": np.subtract,
    "IMul": np.multiply,
    "SDiv": divide(lambda a, b: np.int8(np.trunc(a / b))),
    "SRem": divide(np.fmod),
    "SMod": divide(np.mod),
    "ShiftRightArithmetic": shift(np.right_shift),
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "IEqual": np.equal,
    "INotEqual": np.not_equal,
    "SLessThan": np.less,
    "SLessThanEqual": np.less_equal,
    "SGreaterThan": np.greater,
    "SGreaterThanEqual": np.greater_equal,
}
UNSIGNED = {
    "UDiv": divide(np.floor_divide),
    "UMod": divide(np.mod),
    "ShiftLeftLogical": shift(np.left_shift),
    "ShiftRightLogical": shift(np.right_shift),
    "ULessThan": np.less,
    "ULessThanEqual": np.less_equal,
    "UGreaterThan": np.greater,
    "UGreaterThanEqual": np.greater_equal,
}


def reference(name, a, b):
    operands = np.array([a, b], np.int8).view(np.int8 if name in SIGNED else np.uint8)
    with np.errstate(over="ignore"):
        value = (SIGNED | UNSIGNED)[name](*operands)
    return None if value is None else int(value) & 0xFF


@pytest.mark.parametrize("name", [*SIGNED, *UNSIGNED])
def test_constants_and_identities(name):
    x, y = ir.Block([ir.I8, ir.I8]).arguments
    result = ir.I1 if "Equal" in name or "Than" in name else ir.I8

    def fold(operands, constants):
        op = ir.Operation(f"spirv.{name}", operands, [result])
        attributes = [None if c is None else ir.integer_attr(c, ir.I8) for c in constants]
        return (op.definition.fold(op, attributes) or [None])[0]

    for a, b in itertools.product(EDGES, EDGES):
        wanted, folded = reference(name, a, b), fold([x, y], [a, b])
        assert (folded and folded.value & 0xFF) == wanted, (a, b)
        partial = [fold([x, y], [None, b]), fold([x, y], [a, None])]
        partial += [fold([x, x], [None, None])] * (a == b)
        for found in filter(None, partial if wanted is not None else ()):
            value = {x: a, y: b}[found] if isinstance(found, ir.Value) else found.value
            assert value & 0xFF == wanted, (a, b)


def canonicalized(signature, body):
    module = spirvana.parse(f"func.func @f{signature} {{\n{body}\n}}")
    spirvana.run_passes(module, "canonicalize")
    ir.verify(module)
    return module.body.first


def returned(function):
    """Constants as their text, arguments as their positions, and other values as op names."""

    def describe(value):
        if value.op is None:
            return value.index
        if value.op.name == "spirv.Constant":
            return str(value.op.attributes["value"])
        return (value.op.name, *map(describe, value.op.operands))

    return [describe(value) for value in function.body.terminator.operands]


@pytest.mark.parametrize(
    ("name", "a", "b", "halves"),
    [
        ("IAddCarry", "%big", "%big", ("-112 : i8", "1 : i8")),
        ("IAddCarry", "%zero", "%x", (0, "0 : i8")),
        ("UMulExtended", "%big", "%big", ("64 : i8", "-100 : i8")),
        ("SMulExtended", "%big", "%big", ("64 : i8", "12 : i8")),
        ("SMulExtended", "%x", "%zero", ("0 : i8", "0 : i8")),
    ],
)
def test_extended_results_are_low_then_high(name, a, b, halves):
    body = f"""
        %big = spirv.Constant 200 : i8
        %zero = spirv.Constant 0 : i8
        %r = spirv.{name} {a}, {b} : !spirv.struct<(i8, i8)>
        return %r : !spirv.struct<(i8, i8)>"""
    function = canonicalized("(%x: i8) -> !spirv.struct<(i8, i8)>", body)
    assert returned(function) == [("spirv.CompositeConstruct", *halves)]


def test_extraction():
    body = """
        %table = spirv.Constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32> : !spirv.array<2 x !spirv.array<3 x i32>>
        %five = spirv.CompositeExtract %table[1 : i32, 1 : i32] : !spirv.array<2 x !spirv.array<3 x i32>>
        %changed = spirv.CompositeInsert %x, %table[0 : i32, 2 : i32] : i32 into !spirv.array<2 x !spirv.array<3 x i32>>
        %new = spirv.CompositeExtract %changed[0 : i32, 2 : i32] : !spirv.array<2 x !spirv.array<3 x i32>>
        %old = spirv.CompositeExtract %changed[1 : i32, 2 : i32] : !spirv.array<2 x !spirv.array<3 x i32>>
        %row = spirv.CompositeExtract %changed[0 : i32] : !spirv.array<2 x !spirv.array<3 x i32>>
        %joined = spirv.CompositeConstruct %v, %x : (vector<2xi32>, i32) -> vector<3xi32>
        %lane = spirv.CompositeExtract %joined[1 : i32] : vector<3xi32>
        return %five, %new, %old, %row, %lane : i32, i32, i32, !spirv.array<3 x i32>, i32"""
    signature = "(%x: i32, %v: vector<2xi32>) -> (i32, i32, i32, !spirv.array<3 x i32>, i32)"
    five, new, old, row, lane = returned(canonicalized(signature, body))
    assert (five, new, old) == ("5 : i32", 0, "6 : i32")
    assert row[1][0] == "spirv.CompositeInsert"
    assert lane == ("spirv.CompositeExtract", ("spirv.CompositeConstruct", 1, 0))


@pytest.mark.parametrize(("inner", "is_skipped"), [(12, True), (2, False), (6, False)])
def test_modulus_of_a_modulus(inner, is_skipped):
    body = f"""
        %a = spirv.Constant {inner} : i32
        %four = spirv.Constant 4 : i32
        %y = spirv.UMod %x, %a : i32
        %z = spirv.UMod %y, %four : i32
        return %z : i32"""
    ((_, dividend, _),) = returned(canonicalized("(%x: i32) -> i32", body))
    assert (dividend == 0) == is_skipped


def test_vector_select_and_negated_comparison():
    body = """
        %mask = spirv.Constant dense<[true, false]> : vector<2xi1>
        %a = spirv.Constant dense<7> : vector<2xi32>
        %b = spirv.Constant dense<[1, 2]> : vector<2xi32>
        %mixed = spirv.Select %mask, %a, %b : vector<2xi1>, vector<2xi32>
        %equal = spirv.IEqual %x, %y : i32
        %unequal = spirv.LogicalNot %equal : i1
        return %mixed, %unequal : vector<2xi32>, i1"""
    function = canonicalized("(%x: i32, %y: i32) -> (vector<2xi32>, i1)", body)
    assert returned(function) == ["dense<[7, 2]> : vector<2xi32>", ("spirv.INotEqual", 0, 1)]


def test_specialization_and_non_uniformity_stay():
    body = """
        %zero = spirv.Constant 0 : i32
        %wrapped = spirv.SpecConstantOperation wraps "spirv.IAdd"(%zero, %zero) : (i32, i32) -> i32
        %marked = spirv.IAdd %x, %zero {non_uniform} : i32
        return %wrapped, %marked : i32, i32"""
    assert returned(canonicalized("(%x: i32) -> (i32, i32)", body)) == [
        ("spirv.SpecConstantOperation",),
        ("spirv.IAdd", 0, "0 : i32"),
    ]


def test_two_stores_become_one_select():
    body = """
        spirv.mlir.selection {
          spirv.BranchConditional %c, ^second, ^first
        ^first:
          spirv.Store "Function" %p, %x : f32
          spirv.Branch ^merge
        ^second:
          spirv.Store "Function" %p, %y : f32
          spirv.Branch ^merge
        ^merge:
          spirv.mlir.merge
        }
        return"""
    function = canonicalized("(%c: i1, %x: f32, %y: f32, %p: !spirv.ptr<f32, Function>)", body)
    select, store, _ = function.body.ops
    assert [value.index for value in select.operands] == [0, 2, 1]
    assert store.operands[1] is select.result
