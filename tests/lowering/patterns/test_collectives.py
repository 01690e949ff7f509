"""Shuffles, reductions and matrices, for any subgroup size and for partial subgroups."""

from dataclasses import replace

import numpy as np
import pytest

import spirvana
from spirvana.target import profile
from support.kernels import assembly, build, kernel

ONE = (1, 1, 1)
DTYPES = {"i1": bool, "i8": np.int8, "i32": np.int32, "i64": np.int64, "f16": np.float16, "f32": np.float32, "f64": np.float64}  # fmt: skip
REDUCERS = {"add": np.add, "mul": np.multiply, "minsi": np.minimum, "maxsi": np.maximum, "xor": np.bitwise_xor, "and": np.bitwise_and, "maximumf": np.maximum, "minimumf": np.minimum, "maxnumf": np.fmax, "minnumf": np.fmin}  # fmt: skip


@pytest.fixture(params=["vulkan", "sim:subgroup16", "sim:subgroup64"])
def lanes(request):
    """Devices with different subgroup sizes."""
    return (
        request.getfixturevalue("gpu")
        if request.param == "vulkan"
        else spirvana.device(request.param)
    )


def apply(op, name, values, device, target=None):
    """Runs `op`, which computes %y from %x, in one workgroup with an invocation for each value."""
    body = f"%x = memref.load %a[%tid] : memref<?x{name}>\n{op}\nmemref.store %y, %a[%tid] : memref<?x{name}>"
    array = np.array(values, DTYPES[name])
    build(kernel(f"%a: memref<?x{name}>", body, (len(array), 1, 1)), device, target)(
        array, grid=ONE
    )
    return array


def by_groups(values, size, reduce):
    return np.concatenate([np.full(len(part), reduce(part), values.dtype) for part in np.split(values, range(size, len(values), size))])  # fmt: skip


KINDS = [("add", "i32"), ("add", "f16"), ("mul", "i8"), ("minsi", "i8"), ("xor", "i1"), ("maxsi", "i64"), ("maximumf", "f64"), ("minnumf", "f16")]  # fmt: skip


@pytest.mark.parametrize(("kind", "name"), KINDS)
def test_reductions_with_a_partial_subgroup(kind, name, lanes):
    values = (np.random.default_rng(1).integers(-5, 5, 70) * 2 + 1).astype(DTYPES[name])

    def reduce(part):
        return REDUCERS[kind].reduce(part, dtype=values.dtype)

    found = apply(f"%y = gpu.subgroup_reduce {kind} %x : ({name}) -> {name}", name, values, lanes)
    np.testing.assert_array_equal(found, by_groups(values, lanes.target.subgroup_size, reduce))
    found = apply(
        f"%y = gpu.all_reduce {kind} %x uniform {{}} : ({name}) -> {name}", name, values, lanes
    )
    np.testing.assert_array_equal(found, by_groups(values, 70, reduce))


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [("maximumf", [1, np.nan, 3], np.nan), ("minimumf", [1, np.nan, 3], np.nan), ("maxnumf", [-np.inf, np.nan, -3], -3), ("minnumf", [np.nan] * 3, np.nan), ("maximumf", [-0.0, 0.0, -0.0], 0.0), ("minimumf", [0.0, -0.0, 0.0], -0.0)],
)  # fmt: skip
def test_extrema_keep_nan_and_the_sign_of_zero(kind, values, expected, device):
    found = apply(f"%y = gpu.subgroup_reduce {kind} %x : (f32) -> f32", "f32", values, device)
    assert list(map(repr, found.tolist())) == [repr(float(expected))] * 3


@pytest.mark.parametrize("stride", [1, 2])
def test_clusters(stride, lanes):
    values = np.arange(64, dtype=np.int32) ** 2
    op = f"%y = gpu.subgroup_reduce add %x cluster(size = 4, stride = {stride}) : (i32) -> i32"
    sums = values.reshape(-1, 4, stride).sum(1, keepdims=True).repeat(4, 1)
    np.testing.assert_array_equal(apply(op, "i32", values, lanes), sums.ravel())


@pytest.mark.parametrize("target", ["phone", "vulkan1.1"])
def test_all_reduce_needs_neither_subgroup_ops_nor_their_size(target, device):
    values = np.arange(37) - 4
    assert set(
        apply("%y = gpu.all_reduce add %x {} : (i32) -> i32", "i32", values, device, target)
    ) == {values.sum()}


def test_all_reduce_with_a_region(device):
    op = """%y = gpu.all_reduce %x {
      ^bb0(%l: i32, %r: i32):
        %m = arith.maxui %l, %r : i32
        gpu.yield %m : i32
      } : (i32) -> i32"""
    assert set(apply(op, "i32", [3, -2, 9, -7, 1], device)) == {-2}


SOURCES = {"xor": lambda lane: lane ^ 3, "up": lambda lane: lane - 3, "down": lambda lane: lane + 3, "idx": lambda lane: lane * 0 + 3}  # fmt: skip


@pytest.mark.parametrize(
    ("mode", "name"), [("xor", "f64"), ("up", "f16"), ("down", "i32"), ("idx", "i8")]
)
@pytest.mark.parametrize("width", [None, 32])
def test_shuffles_say_which_lanes_have_a_source(mode, name, width, lanes):
    size = lanes.target.subgroup_size
    width = width or size
    op = f"""
      %offset = arith.constant 3 : i32
      %width = arith.constant {width} : i32
      %none = arith.constant 0{".0" * name.startswith("f")} : {name}
      %moved, %valid = gpu.shuffle {mode} %x, %offset, %width : {name}
      %y = arith.select %valid, %moved, %none : {name}"""
    thread = np.arange(70)
    lane = thread % max(width, size)
    source = SOURCES[mode](lane)
    valid = (source >= 0) & (source < width) & (thread - lane + source < 70)
    np.testing.assert_array_equal(
        apply(op, name, thread + 1, lanes), valid * (thread - lane + source + 1)
    )


def test_rotate_and_broadcast(lanes):
    size = lanes.target.subgroup_size
    op = f"""
      %two = arith.constant 2 : i32
      %rotated, %valid = gpu.rotate %x, 3, {size} : i32
      %first = gpu.subgroup_broadcast %x, first_active_lane : i32
      %third = gpu.subgroup_broadcast %x, specific_lane %two : i32
      %both = arith.addi %first, %third : i32
      %y = arith.addi %rotated, %both : i32"""
    values = np.arange(64).reshape(-1, size) ** 2
    expected = np.roll(values, -3, 1) + values[:, :1] + values[:, 2:3]
    np.testing.assert_array_equal(apply(op, "i32", values.ravel(), lanes), expected.ravel())


WIDE_SHUFFLE = """
  %one = arith.constant 1 : i32
  %width = arith.constant 32 : i32
  %few = arith.cmpi ult, %{}, %c4 : index
  scf.if %few {{ %moved, %valid = gpu.shuffle xor %one, %one, %width : i32 }}"""


def test_a_shuffle_wider_than_the_subgroup_is_refused_where_invocations_diverge():
    assert "OpControlBarrier" in assembly(
        kernel("", WIDE_SHUFFLE.format("bid"), (32, 1, 1)), "subgroup8"
    )
    with pytest.raises(spirvana.Error, match="width is 32, but the target's subgroups have 8"):
        build(kernel("", WIDE_SHUFFLE.format("tid"), (32, 1, 1)), target="subgroup8")


def test_a_butterfly_over_full_subgroups_is_one_instruction():
    text = assembly(kernel("", WIDE_SHUFFLE.format("tid"), (64, 1, 1)), "h100")
    assert "OpGroupNonUniformShuffleXor" in text and "OpSelect " not in text


def product(m, n, k, size):
    a, b, c = (f'!gpu.mma_matrix<{r}x{s}x{t}, "{use}Op">' for r, s, t, use in ((m, k, "f16", "A"), (k, n, "f16", "B"), (m, n, "f32", "C")))  # fmt: skip
    tile = f"memref<{m}x{n}xf32, 3>"
    body = f"""
      %zero = arith.constant 0.0 : f32
      %start = gpu.subgroup_mma_constant_matrix %zero : {c}
      %sum = scf.for %i = %c0 to %c2 step %c1 iter_args(%acc = %start) -> {c} {{
        %x = gpu.subgroup_mma_load_matrix %a[%i, %c0, %c0] {{leadDimension = {k} : index}} : memref<2x{m}x{k}xf16> -> {a}
        %y = gpu.subgroup_mma_load_matrix %b[%c0, %c0] {{leadDimension = {k} : index, transpose}} : memref<{n}x{k}xf16> -> {b}
        %next = gpu.subgroup_mma_compute %x, %y, %acc : {a}, {b} -> {c}
        scf.yield %next : {c}
      }}
      %positive = gpu.subgroup_mma_elementwise maxf %sum, %start : ({c}, {c}) -> {c}
      gpu.subgroup_mma_store_matrix %positive, %tile[%c0, %c0] {{leadDimension = {n} : index}} : {c}, {tile}
      gpu.barrier
      %back = gpu.subgroup_mma_load_matrix %tile[%c0, %c0] {{leadDimension = {n} : index}} : {tile} -> {c}
      %negated = gpu.subgroup_mma_elementwise negatef %back : ({c}) -> {c}
      gpu.subgroup_mma_store_matrix %negated, %out[%c0, %c0] {{leadDimension = {n} : index}} : {c}, memref<{m}x{n}xf32>"""
    arguments = f"%a: memref<2x{m}x{k}xf16>, %b: memref<{n}x{k}xf16>, %out: memref<{m}x{n}xf32>"
    return kernel(arguments, body, (size, 1, 1), f"workgroup(%tile: {tile})")


def test_matrix_product(lanes):
    shapes = [s for s in lanes.target.matrix_shapes if (s.a, s.c) == ("f16", "f32")]
    if not shapes:
        with pytest.raises(spirvana.Error, match="CooperativeMatrixKHR"):
            build(product(8, 8, 8, 8), lanes)
        return
    m, n, k = shapes[0][:3]
    rng = np.random.default_rng(2)
    a, b = (rng.integers(-4, 4, shape).astype(np.float16) for shape in ((2, m, k), (n, k)))
    out = np.zeros((m, n), np.float32)
    build(product(m, n, k, lanes.target.subgroup_size), lanes)(a, b, out, grid=ONE)
    np.testing.assert_array_equal(out, -np.maximum((a @ b.T).sum(0), 0))


def test_a_matrix_shape_that_the_target_lacks_is_refused_with_those_it_has():
    target = replace(profile("subgroup8"), name="eights")
    with pytest.raises(
        spirvana.Error, match=r"no 16x16x16 f16\*f16\+f32 matrix product; it has 8x8x8"
    ):
        build(product(16, 16, 16, 8), target=target)


@pytest.mark.parametrize("size", [(3, 5, 2), (16, 3, 2)])
def test_all_reduce_over_several_axes(size, lanes):
    body = "%y = gpu.thread_id y\n%n = arith.index_cast %y : index to i32\n%sum = gpu.all_reduce add %n {} : (i32) -> i32\nmemref.atomic_rmw maxs %sum, %out[] : (i32, memref<i32>) -> i32"
    out = np.zeros((), np.int32)
    build(kernel("%out: memref<i32>", body, size), lanes)(out, grid=ONE)
    assert out == np.indices(size)[1].sum()
