"""Matrix products at any size, layout and type, on every kind of target."""

import numpy as np
import pytest

from spirvana.schedule.kernels.matmul import tiling
from spirvana.schedule.kernels.matmul.direct import DirectTiling
from support.products import check_gated, check_product, gated, product
from support.scheduling import (
    DTYPES,
    assembly,
    assert_same,
    build,
    function,
    generic,
    launched,
    posing,
    run_generic,
    shaped,
    whole_numbers,
)

SIZES = [(1, 1, 1), (1, 37, 50), (37, 1, 50), (37, 50, 1), (2, 2, 2), (7, 13, 3), (64, 64, 64)]
SIZES += [(67, 131, 29), (132, 72, 40), (129, 257, 17), (8, 12, 3000), (5, 3, 1031)]
EMPTY = [(0, 5, 3), (5, 0, 3), (5, 3, 0)]


@pytest.mark.parametrize("element", ["f32", "f16"])
@pytest.mark.parametrize("sizes", SIZES + EMPTY, ids=str)
def test_static_sizes(sizes, element):
    check_product(build(product(*sizes, element)), *sizes, element)


@pytest.mark.parametrize("element", ["f32", "f16"])
@pytest.mark.parametrize("sizes", [(67, 35, 29), (40, 24, 520)], ids=str)
def test_every_profile(simulator, sizes, element):
    check_product(build(product(*sizes, element), simulator), *sizes, element)


@pytest.mark.parametrize("element", ["f32", "f16", "bf16", "i8"])
@pytest.mark.parametrize("sizes", [(67, 35, 29), (40, 72, 2056)], ids=str)
def test_on_vulkan(gpu, sizes, element):
    check_product(build(product(*sizes, element), gpu), *sizes, element)


@pytest.mark.parametrize("layout", ["mk kn", "mk nk", "km nk"])
def test_products_of_bytes_use_the_matrix_units(layout):
    program = build(product(48, 80, 100, "i8", layout))
    assert "OpCooperativeMatrixMulAddKHR" in assembly(program)
    check_product(program, 48, 80, 100, "i8", layout)


@pytest.mark.parametrize("layout", ["mk kn", "km nk"])
@pytest.mark.parametrize("sizes", [(40, 24, 128), (19, 35, 71), (9, 12, 3001)], ids=str)
def test_without_matrix_units_bytes_use_dot_products(sizes, layout):
    for known in (sizes, (*sizes[:2], None)):
        program = build(product(*known, "i8", layout), posing("vulkan1.3"))
        assert "OpSDot" in assembly(program)
        check_product(program, *sizes, "i8", layout)


@pytest.mark.parametrize("signs", ["ss", "su", "us", "uu"])
def test_dot_products_heed_each_factors_sign(gpu, signs):
    body = f"""%x = arith.ext{signs[0]}i %a : i8 to i32  %y = arith.ext{signs[1]}i %b : i8 to i32
      %p = arith.muli %x, %y : i32  %t = arith.addi %c, %p : i32  yield %t"""
    inputs = {"left": shaped((20, 70), "i8"), "right": shaped((70, 12), "i8")}
    outputs = {"start": shaped((20, 12), "i32")}
    text = generic("m, n, k: [m, k] [k, n] [m, n]", inputs, outputs, body)
    program = build(function(inputs | outputs, {"r": outputs["start"]}, text), gpu)
    random, dtypes = np.random.default_rng(0), {"s": np.int8, "u": np.uint8}
    a, b = (
        random.integers(256, size=shape).astype(dtypes[sign])
        for shape, sign in zip([(20, 70), (70, 12)], signs, strict=True)
    )
    assert_same(program(a, b, np.ones((20, 12), np.int32)), np.int32(a) @ np.int32(b) + 1)


@pytest.mark.parametrize("element", ["f32", "bf16"])
@pytest.mark.parametrize("layout", ["km kn", "mk nk", "km nk"])
@pytest.mark.parametrize("sizes", [(35, 19, 41), (40, 24, 56)], ids=str)
def test_transposed_factors(sizes, layout, element):
    check_product(build(product(*sizes, element, layout)), *sizes, element, layout)


@pytest.mark.parametrize("element", ["i8", "i16", "i32", "i64", "f64", "bf16"])
def test_other_types(element):
    check_product(build(product(21, 36, 20, element), "sim:vulkan1.1"), 21, 36, 20, element)


TILINGS = [("REGISTER_TILINGS", "f32"), ("COOPERATIVE_TILINGS", "f16")]


@pytest.mark.parametrize(
    ("table", "element", "number"),
    [
        (table, element, number)
        for table, element in TILINGS
        for number, candidate in enumerate(getattr(tiling, table))
        if not isinstance(candidate.tiling, DirectTiling)  # Those have their own tests.
    ],
)
def test_every_tiling(monkeypatch, table, element, number):
    """Whole and ragged tiles in each direction, with wide loads and without."""
    candidate = getattr(tiling, table)[number]
    monkeypatch.setattr(tiling, table, [candidate])
    rows, columns, depth = candidate.tiling[:3]
    steps = max(2, 2 * getattr(candidate.tiling, "ahead", 1) - 1)
    layouts = ["mk kn", "km nk", "mk nk", "km kn"] * 2
    for extra, layout in zip((8, 3), layouts[number % 4 :], strict=False):
        sizes = rows + extra, columns + extra, steps * depth + extra
        program = build(product(*sizes, element, layout), posing("h100", compute_units=1))
        assert "matmul" in program.kernels[0].name
        check_product(program, *sizes, element, layout)


@pytest.mark.parametrize(
    ("sizes", "element"), [((1531, 1409, 37), "f32"), ((1544, 1416, 72), "f16")]
)
def test_a_large_product_on_vulkan(gpu, sizes, element):
    check_product(build(product(*sizes, element), gpu), *sizes, element)


@pytest.mark.parametrize(("profile", "element"), [("h100", "f16"), ("phone", "f32")])
def test_one_program_serves_all_sizes_and_each_of_its_kernels_runs(profile, element):
    program = build(product(None, None, None, element), posing(profile, compute_units=2))
    special = [(1, 1, 1), (1, 40, 64), (8, 16, 23), (8, 15, 24), (8, 8, 2048), (5, 3, 2051), *EMPTY]
    tiled = {kernel for kernel in program.kernels if kernel.name.startswith("matmul")}
    left = tiled.difference(*(check_product(program, *sizes, element) for sizes in special))
    for size in (8 << power for power in range(9)):
        if left:
            left -= check_product(program, size, size + 8, 40, element)
            left -= check_product(program, size + 3, size - 1, 35, element)
    assert not [kernel.name for kernel in left]


@pytest.mark.parametrize("element", ["f32", "f16"])
def test_a_dynamic_product_of_one_row_is_not_tiled(simulator, element):
    program = build(product(None, 64, 128, element, "mk nk"), simulator)
    for rows in (1, 2):
        names = [kernel.name for kernel in check_product(program, rows, 64, 128, element, "mk nk")]
        assert any(name.startswith("matmul") for name in names) == (rows > 1)


@pytest.mark.parametrize("axis", range(3))
def test_one_dynamic_size(axis):
    def sizes(size):
        return [size if i == axis else (24, 36, 520)[i] for i in range(3)]

    program = build(product(*sizes(None)))
    for size in (0, 1, 8, 67, 600):
        check_product(program, *sizes(size))


@pytest.mark.parametrize("element", ["f32", "f16"])
def test_nothing_past_an_edge_reaches_the_sums(element):
    """An infinity in one row or column would spread as NaN, if padding were only multiplied by 0."""
    a, b = np.ones((19, 21), DTYPES[element]), np.ones((21, 23), DTYPES[element])
    a[18, 20], b[20, 22] = np.inf, np.inf
    expected = np.full((19, 23), 21, np.float32)
    expected[18], expected[:, 22] = np.inf, np.inf
    assert_same(build(product(19, 23, 21, element))(a, b), expected)


@pytest.mark.parametrize("sizes", [(128, 128, 64), (70, 40, 24), (16, 32, 512)], ids=str)
@pytest.mark.parametrize("profile", ["h100", "subgroup64"])
def test_a_residual_in_16_bits_is_added_to_its_own_element(sizes, profile):
    (m, n, k), maps = sizes, "i, j: [i, j] [i, j] [i, j]"
    a, b, r = (shaped(shape, "f16") for shape in ((m, k), (k, n), (m, n)))
    body = f"""%zeros = arith.constant dense<0.0> : {r}
      %p = linalg.matmul ins(%x, %w : {a}, {b}) outs(%zeros : {r}) -> {r}"""
    body += generic(maps, {"p": r, "y": r}, {"zeros": r}, "%s = arith.addf %a, %b : f16  yield %s")
    x, w, y = (whole_numbers(shape, "f16", 2) for shape in ((m, k), (k, n), (m, n)))
    program = build(
        function({"x": a, "w": b, "y": r}, {"r": r}, body), posing(profile, compute_units=1)
    )
    assert_same(program(x, w, y), x @ w + y)


def test_a_reduction_adds_the_parts_of_the_small_deep_product_before_it():
    a, b, p, r = map(shaped, ((32, 1536), (1536, 40), (32, 40), (32,)))
    body = f"""%zeros = arith.constant dense<0.0> : {p}
      %least = arith.constant dense<-1.0e9> : {r}
      %p = linalg.matmul ins(%x, %w : {a}, {b}) outs(%zeros : {p}) -> {p}"""
    body += generic(
        "i, j: [i, j] [i]", {"p": p}, {"least": r}, "%s = arith.maximumf %a, %b : f32  yield %s"
    )
    program = build(function({"x": a, "w": b}, {"r": r}, body))
    x, w = whole_numbers((32, 1536)), whole_numbers((1536, 40), seed=1)
    with launched(program) as launches:
        assert_same(program(x, w), (x @ w).max(axis=1))
    # The product's result holds four parts, and no kernel stands between the two.
    assert len(launches) == 2 and launches[0].ranges[-1].used == 4 * 32 * 40 * 4


def test_f32_factors_keep_all_their_bits(device):
    a = np.random.default_rng(0).standard_normal((32, 32), np.float32)
    assert_same(build(product(32, 32, 32), device)(a, np.eye(32, dtype=np.float32)), a)


def test_sums_into_f16_do_not_stall_at_2048():
    a = np.ones((4, 3000), np.float16)
    result = build(product(4, 4, 3000, "f16", sums="f16"))(a, a.T)
    assert_same(result, np.full((4, 4), 3000, np.float16))


@pytest.mark.parametrize("element", ["f32", "f16"])
@pytest.mark.parametrize(
    "spelling",
    [
        "bmk,bkn->bmn",
        "bmk,kn->bmn",
        "mbk,nbk->nbm",
        "bmk,bkn->mn",
        "mkj,jnk->nm",
        "m,n->mn",
        "bmk,kjn->jbnm",
    ],
)
def test_batches_and_several_dimensions_of_each_kind(spelling, element):
    sizes, orders = dict(b=3, m=10, n=24, k=8, j=5), spelling.replace("->", ",").split(",")
    a, b = (whole_numbers([sizes[axis] for axis in order], element) for order in orders[:2])
    start = whole_numbers([sizes[axis] for axis in orders[2]], seed=1)
    maps = (
        ", ".join(sorted(set("".join(orders))))
        + ": "
        + " ".join(f"[{', '.join(o)}]" for o in orders)
    )
    body = "%p = arith.mulf %a, %b : f32"
    if element == "f16":
        body = "%u = arith.extf %a : f16 to f32  %v = arith.extf %b : f16 to f32  %p = arith.mulf %u, %v : f32"
    results = run_generic(
        "sim:h100", maps, [a, b], [start], f"{body}  %s = arith.addf %c, %p : f32  yield %s"
    )
    assert_same(results, (start + np.einsum(spelling, np.float32(a), np.float32(b)),))


@pytest.mark.parametrize(
    ("element", "before", "after", "reference"),
    [
        (
            "i1",
            "%u = arith.uitofp %a : i1 to f32",
            "%u = arith.cmpf ogt, %a, %f : f32",
            lambda x, w: x @ w > 1,
        ),
        (
            "complex<f32>",
            "%u = complex.re %a : complex<f32>",
            "%u = complex.create %a, %f : complex<f32>",
            lambda x, w: x.real @ w + 1j,
        ),
        (
            "index",
            "%t = arith.index_cast %a : index to i32  %u = arith.sitofp %t : i32 to f32",
            "%t = arith.fptosi %a : f32 to i32  %u = arith.index_cast %t : i32 to index",
            np.matmul,
        ),
    ],
)
def test_any_type_before_and_after_a_product(element, before, after, reference):
    outer, inner, maps = shaped((12, 12), element), shaped((12, 12)), "i, j: [i, j] [i, j]"
    body = (
        f"%zeros = arith.constant dense<0.0> : {inner}  %f = arith.constant 1.0 : f32"
        + generic(maps, {"x": outer}, {"zeros": inner}, f"{before}  yield %u", "s")
        + f"%p = linalg.matmul ins(%s, %w : {inner}, {inner}) outs(%zeros : {inner}) -> {inner}"
        + generic(maps, {"p": inner}, {"x": outer}, f"{after}  yield %u")
    )
    x, w = whole_numbers((12, 12), element), whole_numbers((12, 12), seed=1)
    program = build(function({"x": outer, "w": inner}, {"r": outer}, body))
    assert_same(program(x, w), reference(x, w).astype(x.dtype))


@pytest.mark.parametrize(
    ("profile", "element"),
    [
        ("h100", "f32"),
        ("h100", "f16"),
        ("h100", "bf16"),
        ("subgroup32", "f16"),
        ("subgroup64", "bf16"),
        ("vulkan1.1", "f16"),
    ],
)
def test_products_are_tiled_and_use_the_matrices_that_the_target_has(profile, element):
    program = build(product(1024, 1024, 1024, element), f"sim:{profile}")
    kernel, text = program.kernels[0], assembly(program)
    assert kernel.requires.workgroup_memory > 0 and "OpControlBarrier" in text
    has_matrices = profile == "h100" and element != "f32"
    assert ("OpCooperativeMatrixMulAddKHR" in text) == has_matrices
    offered = set(map(tuple, program.device.target.matrix_shapes))
    assert set(kernel.requires.matrix_shapes) <= offered
    assert profile != "vulkan1.1" or kernel.requires.subgroup_size is None


@pytest.mark.parametrize("layouts", [("nk", "nk"), ("kn", "nk")], ids="-".join)
@pytest.mark.parametrize(("sizes", "element"), [((140, 72, 96), "f16"), ((3, 131, 77), "bf16")])
def test_products_that_share_their_input_and_their_reader_are_one_launch(sizes, element, layouts):
    program = build(gated(*sizes, element, layouts), posing("h100", compute_units=1))
    assert len(check_gated(program, *sizes, element, layouts)) == 1


def test_twins_too_deep_for_their_tiles_run_apart():
    launches = check_gated(build(gated(16, 16, 16384)), 16, 16, 16384)
    assert sum(each.kernel.name.startswith("matmul") for each in launches) == 2


def test_twins_take_any_number_of_rows(simulator):
    program = build(gated(None, 40, 64), simulator)
    for rows in (0, 1, 2, 70):
        check_gated(program, rows, 40, 64)
