"""Subgroup operations and cooperative matrices, on the GPU's subgroup size and on others."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import ExecutionError, UnsupportedError
from spirvana.runtime.sim import Simulator
from support.shaders import buffers, compile_glsl, counting, run, run_like, zeros

OPERANDS = {
    "Add": ["x", "float(x)"],
    "Mul": ["x", "float(x % 3 + 1)"],
    "Min": ["x", "int(x) - 50", "float(x)"],
    "Max": ["x", "int(x) - 50", "float(x)"],
    "And": ["x", "x > 9"],
    "Or": ["x", "x > 90"],
    "Xor": ["x", "x > 50"],
}
WHEREVER = [
    *(
        f"subgroup{mode}{name}({operand}{', 4' * (mode == 'Clustered')})"
        for name, operands in OPERANDS.items()
        for operand in operands
        for mode in ("", "Inclusive", "Exclusive", "Clustered")
    ),
    *"""subgroupElect(); subgroupAll(x > 9); subgroupAny(x > 90); subgroupAllEqual(uvec2(1, x > 9))
    subgroupBroadcastFirst(x); ballot.x; ballot.y; subgroupInverseBallot(ballot); subgroupAdd(uvec2(1, x)).y
    subgroupBallotBitExtract(ballot, 2); subgroupBallotBitCount(ballot); subgroupBallotInclusiveBitCount(ballot)
    subgroupBallotExclusiveBitCount(ballot); subgroupBallotFindLSB(ballot | 8); subgroupBallotFindMSB(ballot | 1)
    gl_SubgroupEqMask.x; gl_SubgroupLtMask.x; gl_SubgroupLeMask.x; subgroupBallotBitCount(gl_SubgroupGeMask)
    subgroupBallotBitCount(gl_SubgroupGtMask); gl_SubgroupID; gl_NumSubgroups; lane""".replace(
        "\n", ";"
    ).split(";"),
]
WHEN_ALL_ARE_ACTIVE = """subgroupBroadcast(x, 3); subgroupShuffle(x, x % 4); subgroupShuffleXor(x, 3)
    mix(0u, subgroupShuffleUp(x, 2), lane >= 2); mix(0u, subgroupShuffleDown(x, 1), lane + 1 < gl_SubgroupSize)
    subgroupQuadBroadcast(x, 2); subgroupQuadSwapHorizontal(x); subgroupQuadSwapVertical(x)
    subgroupQuadSwapDiagonal(x)""".replace("\n", ";").split(";")


@pytest.mark.parametrize(
    ("expressions", "condition"),
    [(WHEREVER, "x % 3 != 0"), (WHEN_ALL_ARE_ACTIVE, "true")],
    ids=["divergent", "converged"],
)
def test_matches_the_gpu(gpu, expressions, condition):
    stores = "".join(
        f"r[i * {len(expressions)} + {column}] = bits({expression});"
        for column, expression in enumerate(expressions)
    )
    declarations = f"""{buffers(a="uint", r="uint")}
        uint bits(float x) {{ return floatBitsToUint(x); }} uint bits(uint x) {{ return x; }}
        uint bits(int x) {{ return x; }} uint bits(bool x) {{ return uint(x); }}"""
    body = f"""uint x = a[i], lane = gl_SubgroupInvocationID;
        if ({condition}) {{ uvec4 ballot = subgroupBallot(x > 50); {stores} }}"""
    arguments = (
        np.random.default_rng(0).integers(0, 100, 128, np.uint32),
        zeros((128, len(expressions))),
    )
    binary = compile_glsl(declarations, body, size=64)
    run_like(gpu, binary, *arguments, grid=2, device=Simulator(target=gpu.target))


@pytest.mark.parametrize("size", [8, 16, 32, 64])
def test_the_last_subgroup_may_be_partial(size):
    body = """r[i] = uvec4(subgroupInclusiveAdd(i), subgroupBallotBitCount(subgroupBallot(true)),
        subgroupBallotFindMSB(subgroupBallot(true)), gl_SubgroupSize * 100 + gl_NumSubgroups);"""
    binary = compile_glsl(buffers(r="uvec4"), body, size=100)
    (result,) = run(binary, zeros((200, 4)), grid=2, device=f"sim:subgroup{size}")
    subgroups = [
        group[n : n + size] for group in counting(200).reshape(2, 100) for n in range(0, 100, size)
    ]
    sizes = size * 100 + len(subgroups) // 2
    expected = [
        [total, len(ids), len(ids) - 1, sizes] for ids in subgroups for total in ids.cumsum()
    ]
    assert_array_equal(result, expected)


def test_rotation():
    body = "r[i] = uvec2(subgroupRotate(i, 3), subgroupClusteredRotate(i, 1, 4));"
    binary = compile_glsl(
        buffers(r="uvec2"), body, size=32, extensions=["KHR_shader_subgroup_rotate"]
    )
    (result,) = run(binary, zeros((32, 2)))
    assert_array_equal(result[:, 0], np.roll(counting(32), -3))
    assert_array_equal(result[:, 1], np.roll(counting(32).reshape(8, 4), -1, axis=1).ravel())


def matrices(body, types=("float16_t", "float"), shape=(16, 16, 16), size=64, extra="", **bound):
    (m, n, k), (narrow, wide) = shape, types
    declarations = f"""{buffers(**bound or dict(a=narrow, b=narrow, c=wide))} {extra}
        const int ROWS = gl_CooperativeMatrixLayoutRowMajor, COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
        #define A coopmat<{narrow}, gl_ScopeSubgroup, {m}, {k}, gl_MatrixUseA>
        #define B coopmat<{narrow}, gl_ScopeSubgroup, {k}, {n}, gl_MatrixUseB>
        #define C coopmat<{wide}, gl_ScopeSubgroup, {m}, {n}, gl_MatrixUseAccumulator>"""
    extensions = ["KHR_cooperative_matrix", "NV_cooperative_matrix2", "EXT_bfloat16"]
    return compile_glsl(declarations, f"A x; B y; C z; {body}", size=size, extensions=extensions)


@pytest.mark.parametrize(
    ("device", "size", "shape", "types", "dtypes"),
    [
        ("sim:subgroup8", 8, (8, 8, 8), ("float16_t", "float"), (np.float16, np.float32)),
        ("sim:subgroup16", 16, (8, 16, 16), ("float16_t", "float16_t"), (np.float16, np.float16)),
        ("sim:subgroup64", 64, (16, 16, 16), ("float16_t", "float"), (np.float16, np.float32)),
        ("sim:h100", 32, (16, 8, 16), ("bfloat16_t", "float"), (ml_dtypes.bfloat16, np.float32)),
        ("sim", 32, (16, 16, 32), ("int8_t", "int"), (np.int8, np.int32)),
    ],
)
def test_matrix_products(device, size, shape, types, dtypes):
    m, n, k = shape
    body = f"""uint tile = i / {size};
        coopMatLoad(x, a, tile * {m * k}, {k}, ROWS); coopMatLoad(y, b, 0, {k}, COLUMNS);
        coopMatLoad(z, c, tile * {m * n}, {n}, ROWS); z = coopMatMulAdd(x, y, z) * {types[1]}(2) - C(1);
        for (int e = 0; e < z.length(); e++) z[e] = abs(z[e]);
        coopMatStore(z, c, tile * {m * n}, {n}, ROWS);"""
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-4, 5, each) for each in ((4, m, k), (n, k), (4, m, n)))
    arguments = a.astype(dtypes[0]), b.astype(dtypes[0]), c.astype(dtypes[1])
    *_, result = run(matrices(body, types, shape, size * 2), *arguments, grid=2, device=device)
    assert_array_equal(result, np.abs((a @ b.T + c) * 2 - 1))


@pytest.mark.parametrize("device", ["sim", "sim:h100"])
@pytest.mark.parametrize("factor", ["A", "B"])
def test_sums_keep_their_places_as_a_factor(device, factor):
    body = f"coopMatLoad(z, c, 0, 16, ROWS); coopMatStore({factor}(z), a, 0, 16, ROWS);"
    half, c = zeros((16, 16), np.float16), np.float32(counting(256).reshape(16, 16))
    assert_array_equal(run(matrices(body, size=32), half, half.copy(), c, device=device)[0], c)


def test_an_h100_deals_out_a_matrix_as_the_card_does():
    """Lane 5's elements, as NVIDIA's driver 580 gives them."""
    body = """coopMatLoad(x, a, 0, 16, ROWS); coopMatLoad(y, b, 0, 16, ROWS);
        for (int e = 0; e < 8 && t == 5; e++) { c[e] = x[e]; c[8 + e] = y[e]; }"""
    a = np.float16(counting(256))
    *_, c = run(matrices(body, size=32), a, a.copy(), zeros((2, 8), np.float32), device="sim:h100")
    lines, steps = [1] * 4 + [9] * 4, [2, 3, 10, 11] * 2
    assert_array_equal(np.divmod(c, 16), [[lines, steps], [steps, lines]])


STAGED = """tile[t / 2 * 3 + t % 2] = a[t]; {barrier}
    coopMatLoad(x, tile, 0, 3, ROWS); coopMatLoad(y, tile, 0, 3, COLUMNS);
    coopMatStore(coopMatMulAdd(x, y, C(0)), c, 0, 4, ROWS);"""


def run_staged(body, device="sim:h100"):
    binary = matrices(body, size=32, extra="shared uvec4 tile[48];", a="uvec4", c="uvec4")
    a = np.random.default_rng(0).integers(-4, 5, (16, 16)).astype(np.float16)
    return run(binary, a, zeros((16, 16), np.float32), device=device)


def test_strides_count_in_the_elements_of_the_array():
    a, c = run_staged(STAGED.format(barrier="barrier();"))
    assert_array_equal(c, a @ a.T)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (STAGED.format(barrier=""), "race on the workgroup variable 'tile'"),
        (STAGED.format(barrier="barrier();").replace("0, 3, ROWS", "0, 2, ROWS"), "uninitialized"),
        ("coopMatStore(C(0), c, 1, 4, ROWS);", "out of bounds"),
        ("if (t < 31) coopMatStore(C(0), c, 0, 4, ROWS);", "divergent control flow"),
        ("coopMatLoad(x, a, t / 16, 2, ROWS);", "differs within the subgroup"),
        ("coopMatStore(C(0), c, 0, 0, ROWS);", "stride of 0"),
    ],
)
def test_matrix_faults(body, message):
    with pytest.raises(ExecutionError, match=message):
        run_staged(body)


def test_a_misaligned_matrix_is_a_fault():
    half = zeros(400, np.float16)
    with pytest.raises(ExecutionError, match="multiples of 16 bytes"):
        run(matrices("coopMatLoad(x, a, 0, 20, ROWS);"), half, half, half)


def test_a_shape_that_the_device_lacks_is_refused():
    with pytest.raises(UnsupportedError, match="16x16x16"):
        run_staged(STAGED.format(barrier="barrier();"), "sim:subgroup8")
