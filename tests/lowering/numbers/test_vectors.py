"""Every op of the vector dialect, and tensors in kernels, against NumPy."""

import numpy as np
import pytest

from support.number_reference import BF16, F16, F32, I8, I64

RUNS = [("vulkan", F32), ("vulkan", F16), ("vulkan", I8), ("sim-phone", BF16), ("sim-phone", I64)]
ROWS, COLUMNS = 3, 5
MASK = np.array([1, 0, 1, 1, 0], bool)

# Each body makes %r from %v: 3x5, %w: 5, %s: a scalar, %mask: MASK, the 3x5 memref %m that %v
# came from, and the run-time indices %one and %two. T is the element type. The function gets %v.
MOVES = [
    ("vector.broadcast %s : T to vector<2x3xT>", lambda v: np.full((2, 3), v[0, 1])),
    ("vector.broadcast %w : vector<5xT> to vector<2x5xT>", lambda v: v[[1, 1]]),
    ("%t = vector.shape_cast %w : vector<5xT> to vector<5x1xT> | vector.broadcast %t : vector<5x1xT> to vector<2x5x3xT>", lambda v: np.broadcast_to(v[1, :, None], (2, 5, 3))),
    ("%t = vector.broadcast %s : T to vector<T> | %u = vector.extract %t[] : T from vector<T> | vector.broadcast %u : T to vector<1xT>", lambda v: v[0, 1:2]),
    ("vector.transpose %v, [1, 0] : vector<3x5xT> to vector<5x3xT>", np.transpose),
    ("%t = vector.shape_cast %v : vector<3x5xT> to vector<3x1x5xT> | vector.transpose %t, [2, 0, 1] : vector<3x1x5xT> to vector<5x3x1xT>", lambda v: v.T[..., None]),
    ("vector.extract %v[%two] : vector<5xT> from vector<3x5xT>", lambda v: v[2]),
    ("%t = vector.extract %v[%one, %two] : T from vector<3x5xT> | vector.from_elements %t, %s, %t : vector<3xT>", lambda v: v[[1, 0, 1], [2, 1, 2]]),
    ("vector.insert %w, %v[%two] : vector<5xT> into vector<3x5xT>", lambda v: v[[0, 1, 1]]),
    ("vector.insert %s, %v[2, %one] : T into vector<3x5xT>", lambda v: put(v, (2, 1), v[0, 1])),
    ("%p = ub.poison : vector<2xT> | %t = vector.insert %s, %p[0] : T into vector<2xT> | vector.insert %s, %t[1] : T into vector<2xT>", lambda v: v[0, [1, 1]]),
    ("vector.extract_strided_slice %v {offsets = [1, 2], sizes = [2, 3], strides = [1, 1]} : vector<3x5xT> to vector<2x3xT>", lambda v: v[1:, 2:]),
    ("vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : vector<3x5xT> to vector<2x5xT>", lambda v: v[1:]),
    ("%t = vector.shuffle %w, %w [4, 5] : vector<5xT>, vector<5xT> | vector.insert_strided_slice %t, %v {offsets = [2, 1], strides = [1]} : vector<2xT> into vector<3x5xT>", lambda v: put(v, (2, slice(1, 3)), v[1, [4, 0]])),
    ("vector.shuffle %v, %v [5, 0] : vector<3x5xT>, vector<3x5xT>", lambda v: v[[2, 0]]),
    ("%t = vector.extract %v[0] : vector<5xT> from vector<3x5xT> | vector.interleave %w, %t : vector<5xT> -> vector<10xT>", lambda v: v[[1, 0]].T.ravel()),
    ("%t = vector.shuffle %w, %w [0, 1, 2, 3, 4, 5] : vector<5xT>, vector<5xT> | %e, %o = vector.deinterleave %t : vector<6xT> -> vector<3xT> | vector.interleave %o, %e : vector<3xT> -> vector<6xT>", lambda v: v[1, [1, 0, 3, 2, 0, 4]]),
    ("%t:5 = vector.to_elements %w : vector<5xT> | vector.from_elements %t#4, %t#0, %t#2, %t#1 : vector<2x2xT>", lambda v: v[1, [[4, 0], [2, 1]]]),
    ("%k = vector.create_mask %two, %one : vector<3x5xi1> | %t = vector.broadcast %s : T to vector<3x5xT> | arith.select %k, %t, %v : vector<3x5xi1>, vector<3x5xT>", lambda v: put(v, (slice(2), 0), v[0, 1])),
    ("%k = vector.constant_mask [1, 4] : vector<3x5xi1> | %t = vector.broadcast %s : T to vector<3x5xT> | arith.select %k, %t, %v : vector<3x5xi1>, vector<3x5xT>", lambda v: put(v, (0, slice(4)), v[0, 1])),
]  # fmt: skip

READS = [
    ("vector.load %m[%one, %two] : memref<3x5xT>, vector<2x3xT>", lambda v: v[1:, 2:]),
    ("vector.maskedload %m[%two, %c0], %mask, %w : memref<3x5xT>, vector<5xi1>, vector<5xT> into vector<5xT>", lambda v: np.where(MASK, v[2], v[1])),
    ("vector.maskedload %m[%two, %one], %mask, %w : memref<3x5xT>, vector<5xi1>, vector<5xT> into vector<5xT>", lambda v: np.where(MASK, np.roll(v[2], -1), v[1])),
    ("vector.expandload %m[%two, %two], %mask, %w : memref<3x5xT>, vector<5xi1>, vector<5xT> into vector<5xT>", lambda v: put(v[1], MASK, v[2, 2:])),
    ("%k = arith.constant dense<[3, 99, -1, 0, 99]> : vector<5xi16> | vector.gather %m[%two, %one][%k], %mask, %w : memref<3x5xT>, vector<5xi16>, vector<5xi1>, vector<5xT> into vector<5xT>", lambda v: put(v[1], MASK, v[2, [4, 0, 1]])),
    ("%k = vector.step : vector<5xindex> | vector.gather %m[%c0, %c0][%k], %mask, %w : memref<3x5xT>, vector<5xindex>, vector<5xi1>, vector<5xT> into vector<5xT>", lambda v: np.where(MASK, v[0], v[1])),
    ("vector.transfer_read %m[%one, %two], %s : memref<3x5xT>, vector<3x4xT>", lambda v: np.pad(v[1:, 2:], (0, 1), constant_values=v[0, 1])),
    ("vector.transfer_read %m[%one, %two], %s {in_bounds = [false, true]} : memref<3x5xT>, vector<3x3xT>", lambda v: np.pad(v[1:, 2:], ((0, 1), (0, 0)), constant_values=v[0, 1])),
    ("vector.transfer_read %m[%c0, %one], %s {in_bounds = [true, true, true], permutation_map = affine_map<(i, j) -> (j, 0, i)>} : memref<3x5xT>, vector<4x2x3xT>", lambda v: np.stack([v[:, 1:].T] * 2, axis=1)),
    ("%k = vector.create_mask %one, %two : vector<2x3xi1> | vector.transfer_read %m[%one, %one], %s, %k {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<3x5xT>, vector<3x2xT>", lambda v: put(np.full((3, 2), v[0, 1]), (slice(2), 0), v[1, 1:3])),
    ("vector.mask %mask { vector.transfer_read %m[%two, %c0], %s : memref<3x5xT>, vector<5xT> } : vector<5xi1> -> vector<5xT>", lambda v: np.where(MASK, v[2], v[0, 1])),
]  # fmt: skip

# These write %w or %v to %d, a 3x5 memref of zeros.
WRITES = [
    ("vector.maskedstore %d[%two, %one], %mask, %w : memref<3x5xT>, vector<5xi1>, vector<5xT>", lambda v: put(v * 0, (2, [1, 3, 4]), v[1, MASK])),
    ("vector.compressstore %d[%two, %two], %mask, %w : memref<3x5xT>, vector<5xi1>, vector<5xT>", lambda v: put(v * 0, (2, [2, 3, 4]), v[1, MASK])),
    ("%k = arith.constant dense<[3, 99, -1, 0, 99]> : vector<5xi32> | vector.scatter %d[%one, %one][%k], %mask, %w : memref<3x5xT>, vector<5xi32>, vector<5xi1>, vector<5xT>", lambda v: put(v * 0, (1, [4, 0, 1]), v[1, MASK])),
    ("vector.transfer_write %v, %d[%one, %two] : vector<3x5xT>, memref<3x5xT>", lambda v: np.pad(v[:2, :3], ((1, 0), (2, 0)))),
    ("vector.transfer_write %v, %d[%c0, %one] {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<3x5xT>, memref<3x5xT>", lambda v: np.pad(v.T[:3], ((0, 0), (1, 1)))),
    ("vector.mask %mask { vector.transfer_write %w, %d[%one, %c0] : vector<5xT>, memref<3x5xT> } : vector<5xi1>", lambda v: put(v * 0, (1, MASK), v[1, MASK])),
]  # fmt: skip

MATMUL = """{indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (j, i)>], iterator_types = ["parallel", "parallel", "reduction"]}"""
DOT = """{indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]}"""
SCALAR = " | vector.broadcast %t : T to vector<1xT>"
SUMS = [
    ("%t = vector.reduction <add>, %w : vector<5xT> into T" + SCALAR, lambda v: v[1].sum(keepdims=True)),
    ("%t = vector.reduction <MAX>, %w, %s : vector<5xT> into T" + SCALAR, lambda v: np.maximum(v[1].max(), v[0, 1:2])),
    ("%t = vector.mask %mask { vector.reduction <mul>, %w : vector<5xT> into T } : vector<5xi1> -> T" + SCALAR, lambda v: v[1, MASK].prod(keepdims=True)),
    ("vector.multi_reduction <add>, %v, %w [0] : vector<3x5xT> to vector<5xT>", lambda v: v.sum(0) + v[1]),
    ("%t = vector.multi_reduction <MAX>, %v, %s [0, 1] : vector<3x5xT> to T" + SCALAR, lambda v: v.max().reshape(1)),
    ("%k = vector.broadcast %mask : vector<5xi1> to vector<3x5xi1> | %a = vector.broadcast %s : T to vector<3xT> | vector.mask %k { vector.multi_reduction <add>, %v, %a [1] : vector<3x5xT> to vector<3xT> } : vector<3x5xi1> -> vector<3xT>", lambda v: v[:, MASK].sum(1) + v[0, 1]),
    (f"%t = vector.shuffle %v, %v [2, 0] : vector<3x5xT>, vector<3x5xT> | %a = vector.broadcast %s : T to vector<2x3xT> | vector.contract {MATMUL} %v, %t, %a : vector<3x5xT>, vector<2x5xT> into vector<2x3xT>", lambda v: v[[2, 0]] @ v.T + v[0, 1]),
    (f"%t = vector.contract {DOT} %w, %w, %s : vector<5xT>, vector<5xT> into T" + SCALAR, lambda v: v[1] @ v[1] + v[0, 1:2]),
    ("%t = vector.shuffle %w, %w [4, 2, 0] : vector<5xT>, vector<5xT> | vector.outerproduct %t, %w, %v : vector<3xT>, vector<5xT>", lambda v: np.outer(v[1, ::-2], v[1]) + v),
    ("vector.outerproduct %w, %s : vector<5xT>, T", lambda v: v[1] * v[0, 1]),
    ("%t:2 = vector.scan <add>, %v, %w {inclusive = true, reduction_dim = 0} : vector<3x5xT>, vector<5xT> | vector.insert %t#1, %t#0[0] : vector<5xT> into vector<3x5xT>", lambda v: v.cumsum(0)[[2, 1, 2]]),
    ("%a = vector.broadcast %s : T to vector<3xT> | %t:2 = vector.scan <add>, %v, %a {inclusive = false, reduction_dim = 1} : vector<3x5xT>, vector<3xT> | vector.shape_cast %t#0 : vector<3x5xT> to vector<15xT>", lambda v: (v.cumsum(1) - v + v[0, 1]).ravel()),
]  # fmt: skip


def put(array, place, values):
    array = array.copy()
    array[place] = values
    return array


def kernel(parameters, body):
    return f"""module attributes {{gpu.container_module}} {{ gpu.module @m {{
      gpu.func @main({parameters}) kernel attributes {{known_block_size = array<i32: 1, 1, 1>}} {{
        %c0 = arith.constant 0 : index
        %one = gpu.grid_dim x
        %two = arith.addi %one, %one : index
        {body}
        gpu.return
      }} }} }}"""


def check(runner, element, table):
    v = (
        np.random.default_rng(1)
        .permutation(np.arange(ROWS * COLUMNS) % 7 - 3)
        .reshape(ROWS, COLUMNS)
    )
    expected = [np.asarray(function(v)) for _, function in table]
    lines = [
        "%v = vector.load %m[%c0, %c0] : memref<3x5xT>, vector<3x5xT>",
        "%w = vector.extract %v[1] : vector<5xT> from vector<3x5xT>",
        "%s = vector.extract %v[0, 1] : T from vector<3x5xT>",
        "%mask = vector.load %flags[%c0] : memref<5xi1>, vector<5xi1>",
    ]
    start = 0
    for (text, _), values in zip(table, expected, strict=True):
        *steps, last = text.split(" | ")
        shape = "x".join(map(str, values.shape))
        if "%d[" in last:
            steps = [
                "%d = memref.alloca() : memref<3x5xT>",
                f"%zeros = arith.constant dense<{'0' if element in (I8, I64) else '0.0'}> : vector<3x5xT>",
                "vector.store %zeros, %d[%c0, %c0] : memref<3x5xT>, vector<3x5xT>",
                *steps,
                last,
            ]
            last = "vector.load %d[%c0, %c0] : memref<3x5xT>, vector<3x5xT>"
        lines += [
            "scf.execute_region {", *steps, f"%r = {last}",
            f"%flat = vector.shape_cast %r : vector<{shape}xT> to vector<{values.size}xT>",
            f"%at = arith.constant {start} : index",
            f"vector.store %flat, %out[%at] : memref<?xT>, vector<{values.size}xT>",
            "scf.yield }",
        ]  # fmt: skip
        start += values.size
    text = kernel("%m: memref<3x5xT>, %flags: memref<5xi1>, %out: memref<?xT>", "\n".join(lines))
    out = np.zeros(start, element.dtype)
    text = text.replace("MAX", "maxsi" if element in (I8, I64) else "maximumf").replace(
        "T", str(element)
    )
    runner.run(text, v.astype(element.dtype), MASK.copy(), out)
    parts = np.split(out.astype(float), np.cumsum([values.size for values in expected]))
    for (text, _), values, actual in zip(table, expected, parts, strict=False):
        np.testing.assert_array_equal(actual.reshape(values.shape), values, text)


@pytest.mark.parametrize(("runner", "element"), RUNS, indirect=["runner"], ids=str)
def test_ops(runner, element):
    check(runner, element, MOVES + READS + WRITES + SUMS)


BITCAST_TYPES = {"i1": 1, "i4": 4, "i8": 8, "bf16": 16, "f16": 16, "i24": 24, "f32": 32, "i64": 64}


def test_bitcasts_are_little_endian(runner):
    """Lanes are reversed as each type, so that a wrong order there cannot cancel out."""
    data = np.random.default_rng(0).integers(0, 0x7C, 24, np.int8)  # No float is NaN.
    bits = np.unpackbits(data.view(np.uint8), bitorder="little")
    lines, expected = ["%v = vector.load %in[%c0] : memref<6xi32>, vector<6xi32>"], []
    for row, (name, width) in enumerate(BITCAST_TYPES.items()):
        count = 192 // width
        type = f"vector<{count}x{name}>"
        lines += [
            f"%a{row} = vector.bitcast %v : vector<6xi32> to {type}",
            f"%b{row} = vector.shuffle %a{row}, %a{row} {list(range(count))[::-1]} : {type}, {type}",
            f"%d{row} = vector.bitcast %b{row} : {type} to vector<12xi16>",
            f"%row{row} = arith.constant {row} : index",
            f"vector.store %d{row}, %out[%row{row}, %c0] : memref<?x12xi16>, vector<12xi16>",
        ]
        expected.append(
            np.packbits(bits.reshape(count, width)[::-1], bitorder="little").view(np.int16)
        )
    out = np.zeros((len(expected), 12), np.int16)
    runner.run(
        kernel("%in: memref<6xi32>, %out: memref<?x12xi16>", "\n".join(lines)),
        data.view(np.int32),
        out,
    )
    np.testing.assert_array_equal(out, expected)


def test_contraction_promotes_narrow_inputs(runner):
    body = f"""%a = vector.load %in[%c0] : memref<5xi8>, vector<5xi8>
    %zero = arith.constant 0 : i32
    %r = vector.contract {DOT} %a, %a, %zero : vector<5xi8>, vector<5xi8> into i32
    memref.store %r, %out[%c0] : memref<1xi32>"""
    a, out = np.array([-128, 127, 100, -1, 0], np.int8), np.zeros(1, np.int32)
    runner.run(kernel("%in: memref<5xi8>, %out: memref<1xi32>", body), a, out)
    assert out[0] == a.astype(int) @ a


@pytest.mark.parametrize(
    ("type", "dtype", "table"),
    [
        ("f32", np.float32, [[1.5, 2.0, 3.0], [4.0, 5.0, -6.25]]),
        ("bf16", BF16.dtype, [[1.5, 2.0, 3.0], [4.0, 5.0, -6.25]]),
        ("i64", np.int64, [[1, 2, 3], [4, 5, -(2**40)]]),
        ("i8", np.int8, [[1, 2, 3], [4, 5, -6]]),
        ("i1", bool, [[False, False, False], [False, False, True]]),
    ],
)
@pytest.mark.parametrize("runner", ["vulkan", "sim-phone"], indirect=True)
def test_lookup_tables(runner, type, dtype, table):
    body = f"""%table = arith.constant dense<{str(table).lower()}> : tensor<2x3x{type}>
    %last = tensor.extract %table[%one, %two] : tensor<2x3x{type}>
    %first = tensor.extract %table[%c0, %c0] : tensor<2x3x{type}>
    %pair = tensor.from_elements %last, %first : tensor<2x{type}>
    %second = tensor.extract %pair[%one] : tensor<2x{type}>
    memref.store %last, %out[%c0] : memref<2x{type}>
    memref.store %second, %out[%one] : memref<2x{type}>"""
    out = np.zeros(2, dtype)
    runner.run(kernel(f"%out: memref<2x{type}>", body), out)
    assert out.tolist() == [table[1][2], table[0][0]]
