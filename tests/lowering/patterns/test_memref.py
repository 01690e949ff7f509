"""Buffers of every element type, views, allocations and wide accesses."""

import ml_dtypes
import numpy as np
import pytest

import spirvana
from support.kernels import assembly, build, kernel

DTYPES = {
    "i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64,
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "complex<f32>": np.complex64,
}  # fmt: skip
ONE = (1, 1, 1)
SHARED = "#gpu.address_space<workgroup>"


def numbers(count, name):
    values = np.random.default_rng(0).integers(-100, 100, count)
    return values > 0 if name == "i1" else values.astype(DTYPES[name])


@pytest.mark.parametrize("target", [None, "phone"])
@pytest.mark.parametrize("name", DTYPES)
def test_neighbours_in_one_word_are_written_without_harming_each_other(name, target, device):
    tile = f"memref<13x{name}, {SHARED}>"
    body = f"""
      %last = arith.constant 12 : index
      %mirror = arith.subi %last, %tid : index
      %x = memref.load %a[%tid] : memref<?x{name}>
      memref.store %x, %tile[%tid] : {tile}
      gpu.barrier
      %y = memref.load %tile[%mirror] : {tile}
      memref.store %y, %a[%tid] : memref<?x{name}>"""
    source = kernel(f"%a: memref<?x{name}>", body, (13, 1, 1), f"workgroup(%tile: {tile})")
    a = numbers(15, name)
    expected = np.concatenate([a[12::-1], a[13:]])
    build(source, device, target)(a, grid=ONE)
    np.testing.assert_array_equal(a, expected)


@pytest.mark.parametrize("target", [None, "phone"])
@pytest.mark.parametrize(
    ("name", "lanes", "alignment"),
    [("f32", 4, 16), ("f32", 8, 16), ("f32", 3, 4), ("f16", 8, 16), ("f16", 2, 2), ("bf16", 4, 8), ("i8", 16, 16), ("i8", 3, 1), ("i1", 4, 4), ("i64", 2, 16)],
)  # fmt: skip
def test_vector_accesses(name, lanes, alignment, target, device):
    types = f"{{alignment = {alignment}}} : memref<?x{name}>, vector<{lanes}x{name}>"
    body = f"""
      %lanes = arith.constant {lanes} : index
      %from = arith.muli %tid, %lanes : index
      %to = arith.addi %from, %lanes : index
      %v = vector.load %a[%from] {types}
      vector.store %v, %b[%to] {types}"""
    source = kernel(f"%a: memref<?x{name}>, %b: memref<?x{name}>", body, (5, 1, 1))
    a, b = numbers(5 * lanes, name), np.zeros(6 * lanes, DTYPES[name])
    build(source, device, target)(a, b, grid=ONE)
    np.testing.assert_array_equal(b, np.concatenate([np.zeros(lanes, a.dtype), a]))


@pytest.mark.parametrize("vector", ["4xf32", "8xf16", "8xbf16", "16xi8", "2xf64"])
def test_sixteen_aligned_bytes_are_one_access_with_no_needless_decoration(vector):
    memref = f"memref<?x{vector.partition('x')[2]}>"
    body = f"""
      %v = vector.load %a[%tid] {{alignment = 16}} : {memref}, vector<{vector}>
      vector.store %v, %b[%tid] {{alignment = 16}} : {memref}, vector<{vector}>"""
    text = assembly(kernel(f"%a: {memref}, %b: {memref}", body), "h100")
    assert text.count("ArrayStride 16") == text.count("ArrayStride")
    assert (text.count("OpAccessChain %_ptr_StorageBuffer"), text.count("OpStore")) == (2, 1)
    assert "OpDecorate %arg0 NonWritable" in text and "%arg1 NonWritable" not in text
    assert not any(word in text for word in ("Coherent", "Volatile", "OpBitcast"))


def test_a_workgroup_array_is_read_in_vectors_and_written_in_scalars(device):
    tile = f"memref<16xf32, {SHARED}>"
    body = f"""
      %x = memref.load %a[%tid] : memref<16xf32>
      memref.store %x, %tile[%tid] : {tile}
      gpu.barrier
      %row = arith.remui %tid, %c4 : index
      %start = arith.muli %row, %c4 : index
      %v = vector.load %tile[%start] {{alignment = 16}} : {tile}, vector<4xf32>
      %sum = vector.reduction <add>, %v : vector<4xf32> into f32
      memref.store %sum, %b[%tid] : memref<16xf32>"""
    source = kernel(
        "%a: memref<16xf32>, %b: memref<16xf32>", body, (16, 1, 1), f"workgroup(%tile: {tile})"
    )
    a, b = numbers(16, "f32"), np.zeros(16, np.float32)
    build(source, device)(a, b, grid=ONE)
    np.testing.assert_array_equal(b, np.tile(a.reshape(4, 4).sum(1), 4))
    assert "OpTypePointer Workgroup %_arr_v4float" in assembly(source)


ANY2 = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
VIEWS = {
    "subview": (
        f"%v = memref.subview %a[%c1, 1] [2, %c2] [2, %c2] : memref<?x?xf32> to memref<2x?xf32, strided<[?, ?], offset: ?>>\n%view = memref.cast %v : memref<2x?xf32, strided<[?, ?], offset: ?>> to {ANY2}",
        lambda a: a[1::2, 1:5:2],
    ),
    "column": (
        f"%v = memref.subview %a[0, %c2] [4, 1] [1, 1] : memref<?x?xf32> to memref<4xf32, strided<[?], offset: ?>>\n%e = memref.expand_shape %v [[0, 1]] output_shape [2, 2] : memref<4xf32, strided<[?], offset: ?>> into memref<2x2xf32, strided<[?, ?], offset: ?>>\n%view = memref.cast %e : memref<2x2xf32, strided<[?, ?], offset: ?>> to {ANY2}",
        lambda a: a[:, 2].reshape(2, 2),
    ),
    "transpose": (
        f"%v = memref.transpose %a (i, j) -> (j, i) : memref<?x?xf32> to memref<?x?xf32, strided<[1, ?]>>\n%view = memref.cast %v : memref<?x?xf32, strided<[1, ?]>> to {ANY2}",
        lambda a: a.T,
    ),
    "collapse": (
        f"%flat = memref.collapse_shape %a [[0, 1]] : memref<?x?xf32> into memref<?xf32>\n%v = memref.expand_shape %flat [[0, 1]] output_shape [%c2, 12] : memref<?xf32> into memref<?x12xf32>\n%view = memref.cast %v : memref<?x12xf32> to {ANY2}",
        lambda a: a.reshape(2, 12),
    ),
    "metadata": (
        f"%base, %o, %n:2, %s:2 = memref.extract_strided_metadata %a : memref<?x?xf32> -> memref<f32>, index, index, index, index, index\n%view = memref.reinterpret_cast %base to offset: [%c1], sizes: [%n#0, %c2], strides: [%s#0, %c4] : memref<f32> to {ANY2}",
        lambda a: a[:, 1::4],
    ),
    "reshape": (
        f"%shape = memref.alloca() : memref<2xindex>\n%c12 = arith.constant 12 : index\nmemref.store %c12, %shape[%c0] : memref<2xindex>\nmemref.store %c2, %shape[%c1] : memref<2xindex>\n%v = memref.reshape %a(%shape) : (memref<?x?xf32>, memref<2xindex>) -> memref<?x?xf32>\n%view = memref.cast %v : memref<?x?xf32> to {ANY2}",
        lambda a: a.reshape(12, 2),
    ),
    "unranked": (
        f"%u = memref.cast %a : memref<?x?xf32> to memref<*xf32>\n%view = memref.cast %u : memref<*xf32> to {ANY2}",
        lambda a: a,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", VIEWS)
def test_views(name, device):
    text, view = VIEWS[name]
    body = f"{text}\nmemref.copy %view, %out : {ANY2} to memref<?x?xf32>"
    a = np.arange(24, dtype=np.float32).reshape(4, 6)
    out = np.zeros(view(a).shape, np.float32)
    build(kernel("%a: memref<?x?xf32>, %out: memref<?x?xf32>", body), device)(a, out, grid=ONE)
    np.testing.assert_array_equal(out, view(a))


def test_bytes_viewed_as_floats(device):
    body = """
      %view = memref.view %bytes[%c4][] : memref<12xi8> to memref<2xf32>
      memref.copy %view, %out : memref<2xf32> to memref<2xf32>"""
    out = np.zeros(2, np.float32)
    build(kernel("%bytes: memref<12xi8>, %out: memref<2xf32>", body), device)(
        np.float32([1, 2, 3]).view(np.int8), out, grid=ONE
    )
    assert out.tolist() == [2, 3]


@pytest.mark.parametrize("length", [5, 300])
def test_constant_globals(length, device):
    table, values = (
        f"memref<{length}xi16>",
        [n * n - 7 for n in range(length // 2)] * 2 + [9] * (length % 2),
    )
    beside = f'memref.global "private" constant @table : {table} = dense<{values}>'
    body = f"""
      %table = memref.get_global @table : {table}
      %x = memref.load %table[%bid] : {table}
      memref.store %x, %out[%bid] : {table}"""
    out = np.zeros(length, np.int16)
    build(kernel(f"%out: {table}", body, beside=beside), device)(out, grid=(length, 1, 1))
    assert out.tolist() == values


def test_two_buffers_swap_roles_in_a_loop(device):
    body = """
      %last:2 = scf.for %i = %c0 to %steps step %c1 iter_args(%from = %a, %to = %b) -> (memref<?xi32>, memref<?xi32>) {
        %next = arith.addi %tid, %c1 : index
        %n = memref.dim %from, %c0 : memref<?xi32>
        %wrapped = arith.remui %next, %n : index
        %x = memref.load %from[%wrapped] : memref<?xi32>
        memref.store %x, %to[%tid] : memref<?xi32>
        gpu.barrier
        scf.yield %to, %from : memref<?xi32>, memref<?xi32>
      }
      %odd = arith.index_cast %tid : index to i1
      %chosen = arith.select %odd, %last#0, %last#1 : memref<?xi32>
      %y = memref.load %chosen[%tid] : memref<?xi32>
      memref.store %y, %out[%tid] : memref<?xi32>"""
    program = build(
        kernel(
            "%a: memref<?xi32>, %b: memref<?xi32>, %out: memref<?xi32>, %steps: index",
            body,
            (20, 1, 1),
        ),
        device,
    )
    start = np.arange(20, dtype=np.int32)
    for steps in (2, 3):
        out = np.zeros(20, np.int32)
        program(start.copy(), start * 0, out, steps, grid=ONE)
        np.testing.assert_array_equal(
            out, np.where(start % 2, np.roll(start, -steps), np.roll(start, 1 - steps))
        )


REDUCERS = {"addi": np.add, "addf": np.add, "maxs": np.maximum, "mins": np.minimum, "maximumf": np.maximum, "minnumf": np.fmin, "muli": np.multiply, "xori": np.bitwise_xor, "ori": np.bitwise_or}  # fmt: skip


@pytest.mark.parametrize(
    ("kind", "name"),
    [("addi", "i32"), ("addi", "i8"), ("addi", "i64"), ("maxs", "i16"), ("mins", "i32"), ("muli", "i32"), ("xori", "i8"), ("ori", "i1"), ("addf", "f32"), ("addf", "f16"), ("maximumf", "f32"), ("minnumf", "bf16")],
)  # fmt: skip
def test_atomics_in_buffers_and_workgroup_memory(kind, name, device):
    plain, tile = f"memref<?x{name}>", f"memref<4x{name}, {SHARED}>"
    body = f"""
      %x = memref.load %a[%tid] : {plain}
      %slot = arith.remui %tid, %c4 : index
      %leads = arith.cmpi ult, %tid, %c4 : index
      scf.if %leads {{
        %start = memref.load %staged[%tid] : {plain}
        memref.store %start, %tile[%tid] : {tile}
      }}
      gpu.barrier
      memref.atomic_rmw {kind} %x, %direct[%slot] : ({name}, {plain}) -> {name}
      memref.atomic_rmw {kind} %x, %tile[%slot] : ({name}, {tile}) -> {name}
      gpu.barrier
      scf.if %leads {{
        %total = memref.load %tile[%tid] : {tile}
        memref.store %total, %staged[%tid] : {plain}
      }}"""
    source = kernel(
        f"%a: {plain}, %direct: {plain}, %staged: {plain}",
        body,
        (20, 1, 1),
        f"workgroup(%tile: {tile})",
    )
    values = numbers(24, name)
    direct, staged = values[20:].copy(), values[20:].copy()
    build(source, device)(values[:20], direct, staged, grid=ONE)
    expected = REDUCERS[kind].reduce(values.reshape(6, 4), dtype=values.dtype)
    np.testing.assert_array_equal(direct, expected)
    np.testing.assert_array_equal(staged, expected)


def test_a_generic_atomic_returns_each_old_value_once(device):
    body = """
      %old = memref.generic_atomic_rmw %counter[] : memref<f32> {
      ^bb0(%x: f32):
        %doubled = arith.addf %x, %x : f32
        memref.atomic_yield %doubled : f32
      }
      memref.store %old, %seen[%tid] : memref<10xf32>"""
    counter, seen = np.array(1, np.float32), np.zeros(10, np.float32)
    build(kernel("%counter: memref<f32>, %seen: memref<10xf32>", body, (10, 1, 1)), device)(
        counter, seen, grid=ONE
    )
    assert [*sorted(seen), counter] == [2**n for n in range(11)]


@pytest.mark.parametrize("target", [None, "phone"])
@pytest.mark.parametrize(("name", "lanes"), [("f32", 3), ("f32", 4), ("i8", 3), ("f16", 8)])
def test_vector_elements_are_packed_and_survive_private_memory(name, lanes, target, device):
    plain, private = f"memref<5xvector<{lanes}x{name}>>", f"memref<5xvector<{lanes}x{name}>, 5>"
    body = (
        f"memref.copy %a, %own : {plain} to {private}\nmemref.copy %own, %b : {private} to {plain}"
    )
    a = numbers(5 * lanes, name).reshape(5, lanes)
    b = np.zeros_like(a)
    build(
        kernel(f"%a: {plain}, %b: {plain}", body, memory=f"private(%own: {private})"),
        device,
        target,
    )(a, b, grid=ONE)
    np.testing.assert_array_equal(b, a)


@pytest.mark.parametrize(
    "layout",
    [
        "strided<[1, 3], offset: 2>",
        "affine_map<(i, j) -> (j * 3 + i + 2)>",
        "strided<[?, ?], offset: ?>",
    ],
)
def test_arguments_with_a_layout(layout, device):
    strided = f"memref<2x3xi8, {layout}>"
    body = f"memref.copy %a, %b : {strided} to memref<2x3xi8>"
    a, b = numbers(6, "i8").reshape(2, 3), np.zeros((2, 3), np.int8)
    build(kernel(f"%a: {strided}, %b: memref<2x3xi8>", body), device, "phone")(a, b, grid=ONE)
    np.testing.assert_array_equal(b, a)


def test_a_barrier_orders_buffers_only_when_one_is_used_on_both_sides():
    store = "memref.store %tid, %a[%tid] : memref<4xindex>"
    load = "%x = memref.load %a[%c0] : memref<4xindex>"
    workgroup_only, with_buffers = "%uint_264", "%uint_328"
    assert workgroup_only in assembly(kernel("%a: memref<4xindex>", f"gpu.barrier\n{store}"))
    text = assembly(
        kernel(
            "%a: memref<4xindex>",
            f"scf.for %i = %c0 to %c4 step %c1 {{ gpu.barrier\n{load}\n{store} }}",
        )
    )
    assert with_buffers in text and "Coherent" in text


def test_writes_that_are_promised_to_be_disjoint_need_no_order():
    store = "memref.store %tid, %a[%tid] : memref<4xindex>"
    text = kernel("%a: memref<4xindex>", f"{store}\ngpu.barrier\n{store}")
    promised = text.replace("attributes {known", "attributes {spirvana.disjoint_writes, known")
    with_buffers = "%uint_328"
    assert with_buffers in assembly(text) and with_buffers not in assembly(promised)


def test_ordered_reads_are_not_declared_constant():
    body = (
        "%x = memref.load %a[%tid] : memref<4xindex>\nmemref.store %x, %b[%tid] : memref<4xindex>"
    )
    text = kernel("%a: memref<4xindex>, %b: memref<4xindex>", body)
    ordered = text.replace("attributes {known", "attributes {spirvana.ordered_reads, known")
    assert "NonWritable" in assembly(text) and "NonWritable" not in assembly(ordered)


def test_a_huge_vector_is_refused_at_once():
    source = """func.func @main() -> f32 {
      %c = arith.constant dense<1.0> : vector<1000000x1000000xf32>
      %d = arith.addf %c, %c : vector<1000000x1000000xf32>
      %e = vector.extract %d[0, 0] : f32 from vector<1000000x1000000xf32>
      return %e : f32
    }"""
    with pytest.raises(spirvana.UnsupportedError, match="limit of 65,536 elements"):
        spirvana.compile(source, device="sim")


@pytest.mark.parametrize("type", ["memref<1000000000xi32>", "memref<300000xvector<4xf32>>"])
def test_huge_private_memory_is_refused_before_a_driver_sees_it(type):
    with pytest.raises(spirvana.UnsupportedError, match="more than 1048576 numbers"):
        build(kernel("%unused: i32", f"%a = memref.alloca() : {type}"), "sim")
