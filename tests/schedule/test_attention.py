"""Attention as one kernel: any size, mask and spelling, on every kind of target."""

import numpy as np
import pytest

from spirvana.schedule.kernels.choices import choosing
from support.attention import Case
from support.scheduling import assembly, build, function, generic, launched, posing, shaped


def kinds(program):
    return [kernel.name.rpartition("_")[0] for kernel in program.kernels]


def check(case, device="sim:h100"):
    program = build(case.text(), device)
    assert kinds(program)[0] == "attention"
    case.check(program)
    return program


@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize(
    "sizes",
    [(1, 2, 1, 1), (64, 128, 32, 32), (67, 131, 20, 13), (5, 70, 80, 80), (20, 19, 272, 264)],
    ids=str,
)
def test_any_size_is_one_kernel(sizes, element):
    program = check(Case(*sizes, element, heads=1))
    assert len(program.kernels) == 1
    assert ("OpCooperativeMatrixMulAddKHR" in assembly(program)) == (element == "f16")


@pytest.mark.parametrize("element", ["bf16", "f32"])
@pytest.mark.parametrize("mask", ["causal", "window", "filled", "bias", "bool"])
def test_masks(mask, element):
    check(Case(140, 150, element=element, mask=mask, heads=1))


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_every_profile(simulator, element):
    check(Case(37, 75, 24, 40, element, "causal", heads=2, group=2, spread=8), simulator)


@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
@pytest.mark.parametrize("sizes", [(150, 200, 64, 64), (1, 700, 32, 32)], ids=str)
def test_on_vulkan(gpu, sizes, element):
    check(Case(*sizes, element, "causal" if sizes[0] > 1 else "filled", heads=4, group=2), gpu)


@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
@pytest.mark.parametrize(
    "case",
    [
        Case(1, 1088, 64, 64, mask="filled", heads=8, group=4),
        Case(1, 3000, 40, 24, mask="bias", heads=20, spread=6),
        Case(1, 200, 160, 160, mask="bool", heads=2),
    ],
    ids=["grouped", "long", "wide"],
)
def test_the_next_product_combines_the_parts_of_a_token(case, element):
    assert kinds(check(case._replace(element=element, outputs=40))) == ["attention", "matvec"]


@pytest.mark.parametrize("profile", ["h100", "subgroup64"])
def test_parts_for_a_product_serve_any_length_and_filling(profile):
    case = Case(1, 0, 64, 64, mask="filled", heads=4, group=2, dynamic=True, outputs=32)
    program = build(case.text(), posing(profile, compute_units=16))
    assert kinds(program) == ["attention", "matvec"]
    for keys, filled in [(0, 0), (1, 1), (70, 0), (70, 17), (1500, 1400)]:
        case = case._replace(keys=keys)
        case.check(program, [*case.inputs()[:3], np.int64(filled)[...]])


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_a_token_and_the_next_product_on_vulkan(gpu, element):
    check(Case(1, 1088, 64, 64, element, "filled", heads=32, group=4, outputs=96), gpu)


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_few_queries_split_the_keys(element):
    program = check(Case(1, 300, element=element, mask="filled", heads=6, group=3))
    assert kinds(program) == ["attention", "reduction"]


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_one_program_serves_all_lengths(element):
    case = Case(0, 0, element=element, mask="filled", heads=2, group=2, dynamic=True)
    program = build(case.text(), posing("h100", compute_units=2))
    for queries, keys in [(1, 1), (1, 130), (3, 70), (5, 64), (70, 33), (0, 4), (2, 0), (9, 0)]:
        case._replace(queries=queries, keys=keys).check(program)


@pytest.mark.parametrize(("element", "depth"), [("f16", 128), ("f32", 64)])
def test_a_dynamic_length_gets_the_largest_tile_that_fills_the_device(element, depth):
    case = Case(0, 20, depth, depth, element, "causal", heads=1, dynamic=True)
    program = build(case.text(), posing("h100", compute_units=5))
    with launched(program) as launches:
        for queries in (40, 530):
            case._replace(queries=queries).check(program)
    short, long = launches
    assert short.kernel.name != long.kernel.name
    assert 40 / short.grid[0] < 530 / long.grid[0] and long.grid[0] >= 5


@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize(
    "case",
    [Case(130, 70, mask="causal", heads=1), Case(2, 300, mask="filled", group=2)],
    ids=["prompt", "step"],
)
def test_every_tiling(case, element):
    case, rank, count = case._replace(element=element, spread=8), 0, 1

    def pick(problem, options):
        nonlocal count
        count = len(options)
        return rank

    while rank < count:
        with choosing(pick):
            check(case)
        rank += 1
    assert count > 3


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_scores_that_keep_rising_do_not_overflow(element):
    case = Case(20, 200, element=element, mask="bias", heads=1)
    arrays = case.inputs()
    arrays[3][...] = np.arange(200) * 1.5 - 290
    case.check(build(case.text()), arrays)


@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize("queries", [1, 20])
def test_the_empty_part_of_a_cache_is_never_used(queries, element):
    case = Case(queries, 300, element=element, mask="filled")
    q, k, v, _ = case.inputs()
    expected = case.expected(q, k, v, 70)
    k[:, 70:], v[:, 70:] = np.nan, np.nan
    result = build(case.text())(q, k, v, np.int64(70)[...])
    np.testing.assert_allclose(result, expected, atol=3e-3)


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_a_nan_spoils_its_own_query_only(element):
    case = Case(20, 70, element=element)
    arrays = case.inputs()
    arrays[0][1, 3, 5] = np.nan
    case.check(build(case.text()), arrays)


def spelt_out(results):
    """Products and a softmax, with keys that are stored transposed and a mask that is added."""
    q, k, v, s = (shaped(shape) for shape in [(2, 20, 8), (2, 8, 30), (2, 30, 8), (2, 20, 30)])
    mask = "%t = arith.mulf %a, %half : f32  %u = arith.addf %t, %b : f32  yield %u"
    body = f"""%half = arith.constant 0.5 : f32
      %zs = arith.constant dense<0.0> : {s}
      %zo = arith.constant dense<0.0> : {q}
      %s = linalg.batch_matmul ins(%q, %k : {q}, {k}) outs(%zs : {s}) -> {s}
      {generic("h, i, j: [h, i, j] [i, j] [h, i, j]", {"s": s, "m": shaped((20, 30))}, {"zs": s}, mask, "x")}
      %p = linalg.softmax dimension(2) ins(%x : {s}) outs(%zs : {s}) -> {s}
      %o = linalg.batch_matmul ins(%p, %v : {s}, {v}) outs(%zo : {q}) -> {q}"""
    types = {"o": q, "p": s}
    arguments = {"q": q, "k": k, "v": v, "m": shaped((20, 30))}
    return function(arguments, {name: types[name] for name in results}, body)


@pytest.mark.parametrize(("results", "is_fused"), [("o", True), ("op", False)])
def test_products_and_a_softmax_are_fused_unless_the_weights_are_needed(results, is_fused):
    random = np.random.default_rng(0)
    shapes = [(2, 20, 8), (2, 8, 30), (2, 30, 8), (20, 30)]
    q, k, v, mask = (random.standard_normal(shape, np.float32) for shape in shapes)
    mask[3], mask[4] = -np.inf, np.finfo(np.float32).min
    program = build(spelt_out(results))
    assert (kinds(program) == ["attention"]) == is_fused
    scores = q @ k * np.float32(0.5) + mask
    with np.errstate(invalid="ignore"):
        weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    expected = weights / weights.sum(axis=2, keepdims=True) @ v
    result = program(q, k, v, mask)
    np.testing.assert_allclose(result if is_fused else result[0], expected, 1e-5, 1e-5)
    assert np.isnan(expected[:, 3]).all() and np.isfinite(expected[:, 4]).all()


@pytest.mark.parametrize("name", ["k", "m"])
def test_memory_that_changes_between_the_products_is_read_in_time(name):
    random = np.random.default_rng(0)
    shapes = {"q": (2, 20, 8), "k": (2, 8, 30), "v": (2, 30, 8), "m": (20, 30)}
    arrays = {each: random.standard_normal(shape, np.float32) for each, shape in shapes.items()}
    expected = build(spelt_out("o"))(*arrays.values())
    tensor, memref = shaped(shapes[name]), shaped(shapes[name], kind="memref")
    read = f"%{name} = bufferization.to_tensor %held : {memref} to {tensor}\n"
    write = f"linalg.fill ins(%half : f32) outs(%held : {memref})\n"
    text = spelt_out("o").replace(f"%{name}: {tensor}", f"%held: {memref}")
    text = text.replace("%zs =", f"{read}%zs =").replace("%p =", f"{write}%p =")
    np.testing.assert_allclose(build(text)(*arrays.values()), expected, 1e-5, 1e-5)
    assert (arrays[name] == 0.5).all()


@pytest.mark.parametrize(("element", "depth", "width"), [("f16", 64, 64), ("bf16", 20, 100), ("f32", 160, 13)])  # fmt: skip
def test_a_step_of_generation_needs_no_barrier(element, depth, width):
    program = check(Case(1, 70, depth, width, element, "filled", heads=6, group=3, spread=6))
    assert program.kernels[0].requires.workgroup_memory == 0


def test_a_step_with_many_keys_for_each_head_uses_the_matrix_units():
    program = build(Case(1, 32768, 64, 64, mask="filled", heads=32, group=4).text())
    assert program.kernels[0].requires.matrix_shapes


def test_an_infinite_last_value_gives_an_infinity(device):
    case = Case(1, 21, element="f32")
    q, k, v = case.inputs()
    v[:, -1] = np.inf
    assert np.isposinf(build(case.text(), device)(q, k, v)).all()


def test_huge_scores_do_not_overflow(device):
    case = Case(20, 70, 64, element="f16")
    q, k, v = case.inputs()
    case.check(build(case.text(), device), [q * np.float16(4096), k * np.float16(4096), v])
