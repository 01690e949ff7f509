"""Instructions give lavapipe's values, or NumPy's where lavapipe lacks them."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spirvana import spec
from spirvana.runtime.sim import dispatch, glsl, numerics
from spirvana.runtime.sim.datatypes import BFLOAT16
from support.shaders import assemble, buffers, compile_glsl, run, run_like, words, zeros


@pytest.fixture
def compare(gpu, monkeypatch):
    def compare(type, expressions, a, b, prologue="", tolerance=0):
        """Stores each expression of `x`, `y` and `z` in a column of its own."""
        stores = "".join(
            f"r[i * {len(expressions)} + {column}] = {type}({expression});\n"
            for column, expression in enumerate(expressions)
        )
        body = f"{type} x = a[i], y = b[i], z = a[i ^ 1]; {prologue}\n{stores}"
        binary = compile_glsl(buffers(a=type, b=type, r=type), body, size=1)
        arguments = a, b, zeros((len(a), len(expressions), *a.shape[1:]), a.dtype)
        run_like(gpu, binary, *arguments, grid=len(a), tolerance=tolerance)
        together = run(binary, *arguments, grid=len(a))
        # A lone lane computes on NumPy's scalars, which have rules of their own.
        monkeypatch.setattr(dispatch, "_BATCH_LANES", 1)
        assert_array_equal(run(binary, *arguments, grid=len(a))[2], together[2])

    return compare


def edge_pairs(dtype):
    info = np.iinfo(dtype)
    edges = [info.min, info.min + 1, info.max, info.max // 3, 0, 1, 7, -5 if info.min else 200]
    return np.array(list(itertools.product(edges, edges)), dtype).T.copy()


@pytest.mark.parametrize(
    "name", [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
def test_integers(compare, name):
    type, bits = f"{name}_t", np.dtype(name).itemsize * 8
    expressions = [
        *(
            f"x {operator} y"
            for operator in ["+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!="]
        ),
        *("-x", "~x", "min(x, y)", "max(x, y)", "clamp(z, min(x, y), max(x, y))"),
        *(f"x {shift} (int(y) & {bits - 1})" for shift in ("<<", ">>")),
        f"y == {type}(0) ? x : x / y",
        f"x >= {type}(0) && y > {type}(0) ? x % y : x",
        *(f"{other}(x)" for other in ("int8_t", "uint8_t", "int16_t", "uint")),
        *(
            "int64_t(x) >> 33",
            "floatBitsToUint(float(x)) >> 15",
            "doubleBitsToUint64(double(x)) >> 40",
        ),
        *(() if name[0] == "u" else ("abs(x)", "sign(x)")),
    ]
    compare(type, expressions, *edge_pairs(name))


def test_bit_functions(compare):
    expressions = """bitCount(x); bitfieldReverse(x); findLSB(x); findMSB(x); findMSB(int(x))
        bitfieldExtract(x, offset, count); bitfieldExtract(int(x), offset, count)
        bitfieldInsert(x, y, offset, count); bitfieldExtract(int(x), 0, 32); bitfieldExtract(int(x), 3, 0)
        uaddCarry(x, y, u); u; usubBorrow(x, y, u); u; high; low; signed_high; signed_low
        unpack8(x).z; pack32(unpack16(x).yx); pack64(uvec2(x, y)) >> 16; unpack32(uint64_t(x) << 8).y
        any(bvec2(x > y, y > z)); all(bvec2(x > y, y > z)); (x > y) != (y > z); !(x > y)
        uvec3(x, y, z)[i % 3]; unpackDouble2x32(packDouble2x32(uvec2(x, 5))).x"""
    expressions = expressions.replace("\n", ";").split(";")
    prologue = """int offset = int(i % 20), count = int(i % 13), signed_high, signed_low; uint u, high, low;
        umulExtended(x, y, high, low); imulExtended(int(x), int(y), signed_high, signed_low);"""
    a, b = edge_pairs(np.int32)
    compare("uint", expressions, a, b, prologue)


EXACT = """x + y; x - y; x * y; x / y; -x; abs(x); sign(x); floor(x); ceil(x); trunc(x); roundEven(x)
    fract(x); min(x, y); max(x, y); clamp(z, min(x, y), max(x, y)); step(x, y); sqrt(abs(x))
    int(x); uint(abs(x)); int64_t(x); packFloat2x16(f16vec2(x, 0)); floatBitsToUint(float(x)) & 1023; modf(x, w); w; frexp(x, e); e
    ldexp(x, int(i % 5) - 2); mod(x, y); mix(x, y, z); fma(x, y, z); inversesqrt(abs(x))
    smoothstep(-abs(x), abs(y), z)"""
TRANSCENDENTAL = """radians(x); degrees(x); sin(x); cos(x); tan(x / 4); asin(x / 5); acos(x / 5); atan(x)
    sinh(x); cosh(x); tanh(x); asinh(x); acosh(1 + abs(x)); atanh(x / 5); atan(y, x); pow(abs(x), y)
    exp(x); exp2(x); log(abs(x)); log2(abs(x)); round(x)"""


@pytest.mark.parametrize(
    ("type", "dtype", "table", "tolerance"),
    [
        ("float", np.float32, EXACT, 1e-6),
        ("double", np.float64, EXACT, 1e-14),
        ("float16_t", np.float16, EXACT, 1e-2),
        ("float", np.float32, TRANSCENDENTAL, 1e-3),
    ],
    ids=["f32", "f64", "f16", "transcendental"],
)
def test_floats(compare, type, dtype, table, tolerance):
    expressions = table.replace("\n", ";").split(";")
    a, b = np.random.default_rng(1).uniform(-4, 4, (2, 32)).astype(dtype)
    compare(type, expressions, a, b, f"{type} w; int e;", tolerance)


def test_geometry_and_matrices(compare):
    expressions = """dot(x, y); length(x); length(x.x); distance(x, y); normalize(x); vec4(cross(x.xyz, y.xyz), 0)
        faceforward(x, y, z); reflect(x, y); refract(normalize(x), normalize(y), 1.3); x * y.z; m * x; x * m
        (m * transpose(m))[2]; inverse(m)[1]; determinant(m); determinant(mat3(m)); inverse(mat2(m))[0].yxxy
        (outerProduct(x, y.xy) * z.xy); (mat3x4(m) * mat2x3(m))[1]; transpose(mat4x2(m))[1]; (m * 2.0)[i % 4]
        unpackUnorm4x8(packUnorm4x8(x)); unpackSnorm4x8(packSnorm4x8(x)); mix(x, y, lessThan(x, z))
        unpackUnorm2x16(packUnorm2x16(x.xy)).xyxy; unpackSnorm2x16(packSnorm2x16(x.xy)).xyxy
        unpackHalf2x16(packHalf2x16(x.xy)).xyxy; packSnorm4x8(x) >> 24; packUnorm2x16(x.xy) & 0xFFFF"""
    expressions = expressions.replace("\n", ";").split(";")
    a, b = np.random.default_rng(2).uniform(-1.5, 1.5, (2, 16, 4)).astype(np.float32)
    compare("vec4", expressions, a, b, "mat4 m = mat4(x, y, z, x.wzyx) + mat4(5);", 1e-3)


def test_every_compute_instruction_of_glsl_std_450_has_a_handler():
    names = set(spec.extended_set("GLSL.std.450").names())
    fragment_only = {name for name in names if name.startswith("InterpolateAt")}
    assert names - set(glsl.HANDLERS) == {*fragment_only, "IMix"}  # IMix is only reserved.


def test_comparisons_with_nan():
    relations = {
        "Equal": np.equal,
        "NotEqual": np.not_equal,
        "LessThan": np.less,
        "LessThanEqual": np.less_equal,
        "GreaterThan": np.greater,
        "GreaterThanEqual": np.greater_equal,
    }
    x = np.array([0, 1, 2, np.nan], np.float32)
    body, expected = "%f = OpBitcast %float %x\n%sum0 = OpCopyObject %uint %zero\n", zeros(4)
    for n, (order, name) in enumerate(itertools.product(("Ord", "Unord"), relations)):
        body += f"""%holds{n} = OpF{order}{name} %bool %f %unit
            %bit{n} = OpSelect %uint %holds{n} %one %zero
            %twice{n} = OpIMul %uint %sum{n} %two
            %sum{n + 1} = OpIAdd %uint %twice{n} %bit{n}\n"""
        expected = expected * 2 + np.where(np.isnan(x), order == "Unord", relations[name](x, 1))
    binary = assemble(f"{body}OpStore %place %sum12", "%unit = OpConstant %float 1")
    assert_array_equal(run(binary, x.view(np.uint32))[0], expected)


@pytest.mark.parametrize(
    ("instruction", "inputs", "expected"),
    [
        ("OpExtInst %float %glsl NMin %f %c", [np.nan, 1, 3, -np.inf], [2, 1, 2, -np.inf]),
        ("OpExtInst %float %glsl NMax %c %f", [np.nan, 1, 3, np.inf], [2, 2, 3, np.inf]),
        ("OpExtInst %float %glsl NClamp %f %c %c", [np.nan, 1, 3, 2], [2, 2, 2, 2]),
        ("OpFRem %float %f %c", [-3, 3, -0.5, 4], [-1, 1, -0.5, 0]),
        ("OpFMod %float %f %c", [-3, 3, -0.5, 4], [1, 1, 1.5, 0]),
        ("OpFDiv %float %c %f", [0, -0.0, np.inf, 4], [np.inf, -np.inf, 0, 0.5]),
        ("OpQuantizeToF16 %float %f", [1e5, 1e-6, 2049, np.nan], [np.inf, 0, 2048, np.nan]),
    ],
)
def test_float_edges(instruction, inputs, expected):
    body = (
        f"%f = OpBitcast %float %x\n%r = {instruction}\n%w = OpBitcast %uint %r\nOpStore %place %w"
    )
    (result,) = run(assemble(body, "%c = OpConstant %float 2"), np.array(inputs, np.float32))
    assert_array_equal(result, np.array(expected, np.float32))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("RTZ", [2050, -2050, 65504, 1]),
        ("RTP", [2052, -2050, np.inf, 1]),
        ("RTN", [2050, -2052, 65504, 1]),
    ],
)
def test_directed_rounding(mode, expected):
    with np.errstate(over="ignore"):
        x = np.array([2051, -2051, 1e6, 1], np.float32)
        assert_array_equal(numerics.to_float_directed(x, np.dtype(np.float16), mode), expected)


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("OpSDot %uint %x %x", [30, 4, 128 * 128, 0]),
        ("OpUDot %uint %x %x", [30, 4 * 255 * 255, 128 * 128, 0]),
        ("OpSUDot %uint %x %x", [30, -4 * 255, -128 * 128, 0]),
        ("OpSDotAccSat %uint %x %x %near", [2**31 - 1, 2**31 - 6, 2**31 - 1, 2**31 - 10]),
    ],
)
def test_integer_dot_products(instruction, expected):
    binary = assemble(
        f"%r = {instruction} PackedVectorFormat4x8Bit\nOpStore %place %r",
        f"%near = OpConstant %uint {2**31 - 10}",
        "OpCapability DotProduct\nOpCapability DotProductInput4x8BitPacked",
    )
    assert_array_equal(run(binary, words(0x01020304, -1, 0x80, 0))[0], words(*expected))


@pytest.mark.parametrize("size", [1, 8])
def test_bfloat16(size):
    declarations = buffers(a="float", b="bfloat16_t", r="float")
    body = "b[i] = bfloat16_t(a[i]); r[i] = float(b[i]) + float(dot(bf16vec2(b[i]), bf16vec2(2)));"
    binary = compile_glsl(declarations, body, size=size, extensions=["EXT_bfloat16"])
    a = np.random.default_rng(3).normal(size=size).astype(np.float32)
    _, b, r = run(binary, a, zeros(size, np.uint16), zeros(size, np.float32))
    rounded = a.astype(ml_dtypes.bfloat16)
    assert_array_equal(b, rounded.view(np.uint16))
    assert_allclose(r, rounded.astype(np.float32) * 5, rtol=1e-6)


def test_wide_numbers_round_to_bfloat16_once():
    just_above_a_tie = [np.array([257 + 2.0**-30]), np.array([(257 << 54) + 1], np.uint64)]
    for x, expected in zip(just_above_a_tie, (258, 258 * 2.0**54), strict=True):
        assert numerics.to_float(x, BFLOAT16).astype(np.float64) == expected


@pytest.mark.parametrize(("dtype", "small"), [(np.float32, 2.0**-12), (np.float64, 2.0**-30)])
def test_fused_multiply_add_rounds_once(dtype, small):
    x = dtype(1 + small)
    assert numerics.fused_multiply_add(x, x, dtype(-1)) == 2 * small + small * small
