"""Random structs get the offsets and strides that glslang, and a C compiler, give them."""

import ctypes
import random
from itertools import count

import numpy as np
import pytest

import spirvana
from spirvana import ir, layout
from spirvana.dialects.spirv.types import (
    ArrayType,
    Decoration,
    MatrixType,
    RuntimeArrayType,
    StructType,
    struct,
)
from spirvana.layout.dtypes import numpy_dtype
from spirvana.layout.rules import matrix_layout
from support.oracles import glslang

# With the name of the scalar in GLSL, and the prefix of its vectors and matrices.
NUMBERS = {
    ir.F32: ("float", ""),
    ir.F64: ("double", "d"),
    ir.F16: ("float16_t", "f16"),
    ir.I32: ("uint", "u"),
    ir.I8: ("uint8_t", "u8"),
    ir.I64: ("uint64_t", "u64"),
}
HEADER = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
"""


def random_type(rng, depth, numbers=tuple(NUMBERS)):
    number = rng.choice(numbers)
    kind = rng.choice(["number", "vector", "vector", "matrix"] + ["array", "struct"] * depth)
    if kind == "array":
        return ArrayType(random_type(rng, depth - 1, numbers), rng.randint(1, 3))
    if kind == "struct":
        return struct(random_type(rng, depth - 1, numbers) for _ in range(rng.randint(1, 4)))
    vector = ir.VectorType((rng.choice([2, 3, 3, 4]),), number)
    if kind == "matrix" and isinstance(number, ir.FloatType):
        return MatrixType(vector, rng.randint(2, 4))
    return number if kind == "number" else vector


def random_block(rng):
    members = [random_type(rng, 3) for _ in range(rng.randint(1, 5))]
    members += [RuntimeArrayType(random_type(rng, 2))] * rng.randint(0, 1)
    is_matrix = [isinstance(layout.innermost(member), MatrixType) for member in members]
    majors = [[Decoration("RowMajor")] * (matrix and rng.random() < 0.5) for matrix in is_matrix]
    return struct(members, member_decorations=majors)


class Glsl:
    def __init__(self):
        self.text, self.numbers = HEADER, count()

    def name(self, type_):
        if isinstance(type_, StructType):
            body, name = self.body(type_), f"S{next(self.numbers)}"
            self.text += f"struct {name} {body};\n"
            return name
        if isinstance(type_, MatrixType):
            return f"{NUMBERS[type_.element][1]}mat{type_.count}x{type_.rows}"
        if isinstance(type_, ir.VectorType):
            return f"{NUMBERS[type_.element][1]}vec{type_.count}"
        return NUMBERS[type_][0]

    def body(self, type_):
        members = ""
        for index, member in enumerate(type_.members):
            sizes = ""
            while isinstance(member, ArrayType | RuntimeArrayType):
                sizes, member = f"{sizes}[{getattr(member, 'count', '')}]", member.element
            major = "layout(row_major) " * bool(type_.decorations_of(index))
            members += f"{major}{self.name(member)} m{index}{sizes}; "
        return f"{{ {members}}}"


def figures(type_):
    """Every offset and stride, in order."""
    if isinstance(type_, StructType):
        members = enumerate(zip(type_.members, type_.offsets, strict=True))
        return [
            (offset, matrix_layout(type_, i), figures(member)) for i, (member, offset) in members
        ]
    if isinstance(type_, ArrayType | RuntimeArrayType):
        return type_.stride, figures(type_.element)
    return None


@pytest.mark.parametrize("rule", ["std140", "std430", "scalar"])
def test_agrees_with_glslang(rule, programs):
    for batch in range(1 + (programs or 0) // 60):
        rng, glsl = random.Random(f"{rule} {batch}"), Glsl()
        blocks = [random_block(rng) for _ in range(60)]
        for number, block in enumerate(blocks):
            body = glsl.body(block)
            glsl.text += f"layout({rule}, binding = {number}) buffer B{number} {body} b{number};\n"
        module = spirvana.deserialize(glslang(glsl.text + "void main() {}")).body.first
        for number, block in enumerate(blocks):
            theirs = ir.symbol_in(module, f"b{number}").attributes["type"].value.pointee
            ours = layout.lay_out(block, layout.RULES[rule])
            assert figures(ours) == figures(theirs), str(block)
            layout.check_layout(ours, layout.RULES["scalar" if rule == "scalar" else "std430"])
            assert numpy_dtype(ours, 0).itemsize >= layout.size_of(ours)


def c_type(type_):
    if isinstance(type_, StructType):
        fields = [(f"m{index}", c_type(member)) for index, member in enumerate(type_.members)]
        return type("Struct", (ctypes.Structure,), {"_fields_": fields})
    if isinstance(type_, MatrixType):
        return c_type(type_.column) * type_.count
    if isinstance(type_, ArrayType | ir.VectorType):
        return c_type(type_.element) * type_.count
    return getattr(ctypes, f"c_uint{type_.width}")


def leaf_offsets(array):
    if array.dtype.names:
        return [leaf for name in array.dtype.names for leaf in leaf_offsets(array[name])]
    strides = [stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1]
    return [(array.ctypes.data, strides)]


def test_c_rule_and_its_dtype_agree_with_ctypes():
    rng, memory = random.Random(0), bytearray(2**20)
    for _ in range(200):
        block = struct(random_type(rng, 3) for _ in range(4))
        ours = numpy_dtype(layout.lay_out(block, layout.RULES["c"]))
        views = [np.ndarray((), dtype, memory) for dtype in (ours, np.dtype(c_type(block)))]
        assert leaf_offsets(views[0]) == leaf_offsets(views[1]), str(block)


def vector(lanes, number=ir.F32):
    return ir.VectorType((lanes,), number)


@pytest.mark.parametrize(
    ("members", "offsets"),
    [
        ([ir.F32, vector(3), vector(2), vector(3), ir.F32], [0, 4, 16, 32, 44]),
        ([ir.F32, ArrayType(ir.F32, 3), vector(2)], [0, 16, 52]),
        ([ir.F32, struct([vector(2)]), ir.F32], [0, 16, 24]),
        ([ir.F32, MatrixType(vector(3), 2), ir.F32], [0, 16, 44]),
        ([ir.F32, ir.F64, ir.F32, vector(3, ir.F64)], [0, 8, 16, 32]),
    ],
)
def test_dx_packs_into_registers(members, offsets):
    assert list(layout.lay_out(struct(members), layout.RULES["dx"]).offsets) == offsets
