"""`linalg` on memrefs: layouts, views, aliases, and the order of reads and writes."""

import numpy as np
import pytest

from support.scheduling import assert_same, build, function, generic, shaped, whole_numbers

SQUARE = "memref<20x20xf32>"


def run(device, body, *arrays, types=None):
    """Calls a function of `%x`, `%y` and `%z` on copies, and gives those back."""
    types = types or [shaped(array.shape, kind="memref") for array in arrays]
    copies = tuple(array.copy() for array in arrays)
    build(function(dict(zip("xyz", types, strict=False)), {}, body), device)(*copies)
    return copies


def squares(count):
    return [whole_numbers((20, 20), most=9, seed=seed) for seed in range(count)]


def test_a_product_adds_to_its_output(device):
    x, y, z = squares(3)
    body = f"linalg.matmul ins(%x, %y : {SQUARE}, {SQUARE}) outs(%z : {SQUARE})\n" * 2
    assert_same(run(device, body, x, y, z), (x, y, z + 2 * x @ y))


@pytest.mark.parametrize("shape", [(7, 5, 3), (33, 3, 66), (5, 3000, 6), (9, 70, 1)], ids=str)
def test_idle_threads_do_not_add_to_the_output_again(shape, dynamic):
    m, k, n = shape
    x, y, z = whole_numbers((m, k)), whole_numbers((k, n)), whole_numbers((m, n), seed=1)
    types = [shaped((None, None) if dynamic else a.shape, kind="memref") for a in (x, y, z)]
    body = f"linalg.matmul ins(%x, %y : {types[0]}, {types[1]}) outs(%z : {types[2]})"
    assert_same(run("sim:subgroup32", body, x, y, z, types=types), (x, y, z + x @ y))


def test_ops_see_what_earlier_ones_wrote_and_not_what_later_ones_write(device):
    x, y = squares(2)
    body = f"""%t = memref.alloc() : {SQUARE}
  linalg.copy ins(%x : {SQUARE}) outs(%t : {SQUARE})
  linalg.add ins(%x, %y : {SQUARE}, {SQUARE}) outs(%x : {SQUARE})
  %corner = memref.load %x[%c0, %c1] : {SQUARE}
  memref.store %corner, %t[%c2, %c3] : {SQUARE}
  linalg.fill ins(%corner : f32) outs(%y : {SQUARE})
  linalg.mul ins(%t, %y : {SQUARE}, {SQUARE}) outs(%y : {SQUARE})
  memref.dealloc %t : {SQUARE}"""
    corner, t = (x + y)[0, 1], x.copy()
    t[2, 3] = corner
    assert_same(run(device, body, x, y), (x + y, t * corner))


def test_two_outputs_that_swap(device):
    x, y = squares(2)
    body = generic("i, j: [i, j] [i, j]", {}, {"x": SQUARE, "y": SQUARE}, "yield %b, %a")
    assert_same(run(device, body, x, y), (y, x))


def test_an_output_that_is_also_read_transposed(device):
    (x,) = squares(1)
    body = f"linalg.transpose ins(%x : {SQUARE}) outs(%x : {SQUARE}) permutation = [1, 0]"
    assert_same(run(device, body, x), (x.T,))


def test_one_array_as_two_arguments(device, dynamic):
    type_ = shaped((None, None) if dynamic else (19, 21), kind="memref")
    body = generic(
        "i, j: [i, j] [j, i] [i, j]",
        {"x": type_, "y": type_.replace("19x21", "21x19")},
        {"z": type_},
        "%u = arith.addf %a, %b : f32  yield %u",
    )
    arguments = {"x": type_, "y": type_.replace("19x21", "21x19"), "z": type_}
    x, y = whole_numbers((19, 21)), whole_numbers((21, 19))
    expected = x + y.T
    build(function(arguments, {}, body), device)(x, y, x)
    assert_same(x, expected)


def test_softmax_in_place(device):
    (x,) = squares(1)
    (result,) = run(
        device, f"linalg.softmax dimension(1) ins(%x : {SQUARE}) outs(%x : {SQUARE})", x
    )
    np.testing.assert_allclose(result, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "target", "sizes"),
    [
        ((0, 0, 1, 1), (10, 0, 1, 1), (10, 20)),
        ((0, 4, 1, 1), (0, 12, 1, 1), (20, 8)),
        ((0, 1, 1, 1), (0, 11, 1, 1), (20, 8)),
        ((0, 0, 2, 2), (1, 1, 2, 2), (10, 10)),
        ((3, 3, 1, 1), (9, 9, 1, 1), (0, 5)),
        ((0, 0, 3, 3), (0, 0, 1, 1), (0, 0)),
    ],
)
def test_subviews_of_one_buffer(device, source, target, sizes, dynamic):
    """Each view is two offsets and two strides."""
    (x,), lines, types = squares(1), [], []
    for name, (top, left, down, across) in {"s": source, "t": target}.items():
        lists = [top, left], list(sizes), [down, across]
        layout = f"strided<[{20 * down}, {across}], offset: {20 * top + left}>"
        types.append(f"memref<{sizes[0]}x{sizes[1]}xf32, {layout}>")
        if dynamic:
            lists = [f"[%c{a}, %c{b}]" for a, b in lists]
            types[-1] = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
        lines.append(
            f"%{name} = memref.subview %x{' '.join(map(str, lists))} : {SQUARE} to {types[-1]}"
        )
    lines.append(f"linalg.sub ins(%t, %s : {types[1]}, {types[0]}) outs(%t : {types[1]})")

    def view(array, top, left, down, across):
        return array[top::down, left::across][: sizes[0], : sizes[1]]

    expected = x.copy()
    view(expected, *target)[...] -= view(x, *source)
    assert_same(run(device, "\n".join(lines), x), (expected,))


def test_a_product_tiled_by_hand(device):
    x, y, z = squares(3)
    tile = "memref<?x?xf32, strided<[20, 1], offset: ?>>"
    body = f"""scf.for %i = %c0 to %c20 step %c8 {{ scf.for %k = %c0 to %c20 step %c12 {{
    %m = affine.min affine_map<(i) -> (8, 20 - i)>(%i)
    %d = affine.min affine_map<(k) -> (12, 20 - k)>(%k)
    %a = memref.subview %x[%i, %k] [%m, %d] [1, 1] : {SQUARE} to {tile}
    %b = memref.subview %y[%k, %c0] [%d, %c20] [1, 1] : {SQUARE} to {tile}
    %o = memref.subview %z[%i, %c0] [%m, %c20] [1, 1] : {SQUARE} to {tile}
    linalg.matmul ins(%a, %b : {tile}, {tile}) outs(%o : {tile})
  }} }}"""
    assert_same(run(device, body, x, y, z), (x, y, z + x @ y))


@pytest.mark.parametrize(
    ("view", "type_", "reference"),
    [
        (
            f"memref.transpose %x (i, j) -> (j, i) : {SQUARE} to",
            "memref<20x20xf32, strided<[1, 20]>>",
            lambda x: x.T,
        ),
        (
            f"memref.subview %x[19, 0] [20, 20] [-1, 1] : {SQUARE} to",
            "memref<20x20xf32, strided<[-20, 1], offset: 380>>",
            lambda x: x[::-1],
        ),
        (
            f"memref.reinterpret_cast %x to offset: [3], sizes: [20, 20], strides: [0, 2] : {SQUARE} to",
            "memref<20x20xf32, strided<[0, 2], offset: 3>>",
            lambda x: np.tile(x.flat[3:43:2], (20, 1)),
        ),
        (
            f"memref.cast %x : {SQUARE} to",
            "memref<?x?xf32, strided<[?, ?], offset: ?>>",
            lambda x: x,
        ),
        (
            f"memref.cast %x : {SQUARE} to",
            "memref<20x20xf32, affine_map<(i, j) -> (i * 20 + j)>>",
            lambda x: x,
        ),
    ],
)
def test_layouts(view, type_, reference):
    x, y = squares(2)
    body = f"%v = {view} {type_}\n  linalg.copy ins(%v : {type_}) outs(%y : {SQUARE})"
    assert_same(run("sim:h100", body, x, y), (x, reference(x)))


def test_a_row_and_an_element_as_views_of_lower_rank(device):
    x, y = squares(2)
    row, column = (
        "memref<20xf32, strided<[1], offset: 60>>",
        "memref<20xf32, strided<[20], offset: 7>>",
    )
    cell = "memref<f32, strided<[], offset: 41>>"
    body = f"""%row = memref.subview %x[3, 0] [1, 20] [1, 1] : {SQUARE} to {row}
  %column = memref.subview %x[0, 7] [20, 1] [1, 1] : {SQUARE} to {column}
  %cell = memref.subview %y[2, 1] [1, 1] [1, 1] : {SQUARE} to {cell}
  linalg.dot ins(%row, %column : {row}, {column}) outs(%cell : {cell})"""
    expected = y.copy()
    expected[2, 1] += x[3] @ x[:, 7]
    assert_same(run(device, body, x, y), (x, expected))


def test_an_argument_with_a_layout():
    x, y = squares(2)
    types = [
        "memref<20x20xf32, strided<[1, 24], offset: 2>>",
        "memref<?x?xf32, strided<[?, ?], offset: ?>>",
    ]
    body = f"linalg.add ins(%x, %y : {', '.join(types)}) outs(%x : {types[0]})"
    assert_same(run("sim:h100", body, x, y, types=types), (x + y, y))


@pytest.mark.parametrize("element", ["i1", "i8", "f16"])
def test_narrow_elements_beside_a_view_are_kept(simulator, element):
    x, y = whole_numbers((5, 9), element), whole_numbers((5, 6), element, seed=1)
    whole, part = (shaped(array.shape, element, "memref") for array in (x, y))
    view = f"memref<5x6x{element}, strided<[9, 1], offset: 1>>"
    body = f"""%v = memref.subview %x[0, 1] [5, 6] [1, 1] : {whole} to {view}
  linalg.copy ins(%y : {part}) outs(%v : {view})"""
    expected = np.concatenate([x[:, :1], y, x[:, 7:]], axis=1)
    assert_same(run(simulator, body, x, y, types=[whole, part]), (expected, y))


def test_a_body_that_loads_from_a_memref(device):
    x, type_ = whole_numbers((300,), most=100), "memref<300xf32>"
    body = f"%i = linalg.index 0 : index  %j = arith.subi %c299, %i : index  %v = memref.load %x[%j] : {type_}  yield %v"
    assert_same(run(device, generic("i: [i]", {}, {"y": type_}, body), x, x), (x, x[::-1]))


@pytest.mark.parametrize(
    "loop",
    [
        "scf.parallel (%i, %j) = (%c0, %c0) to (%c20, %c20) step (%c10, %c5)",
        "scf.forall (%i, %j) = (0, 0) to (20, %c20) step (10, 5)",
    ],
)
def test_parallel_loops_around_an_op(loop):
    (x,), tile = squares(1), "memref<10x5xf32, strided<[20, 1], offset: ?>>"
    body = f"""{loop} {{
    %t = memref.subview %x[%i, %j] [10, 5] [1, 1] : {SQUARE} to {tile}
    linalg.negf ins(%t : {tile}) outs(%t : {tile})
  }}"""
    assert_same(run("sim:h100", body, x), (-x,))


def test_a_tensor_keeps_what_its_memref_held(device):
    x, y = squares(2)
    tensor = "tensor<20x20xf32>"
    body = f"""%before = bufferization.to_tensor %x : {SQUARE} to {tensor}
  %twice = arith.addf %before, %before : {tensor}
  bufferization.materialize_in_destination %y in writable %x : ({tensor}, {SQUARE}) -> ()
  %buffer = bufferization.to_buffer %y : {tensor} to {SQUARE}
  linalg.add ins(%buffer, %x : {SQUARE}, {SQUARE}) outs(%x : {SQUARE})"""
    program, changed = (
        build(function({"x": SQUARE, "y": tensor}, {"twice": tensor}, body), device),
        x.copy(),
    )
    assert_same((program(changed, y), changed), (2 * x, 2 * y))


def test_a_global_is_updated_by_each_call(device):
    type_ = "memref<3xf32>"
    body = f"""%g = memref.get_global @total : {type_}
  linalg.add ins(%g, %x : {type_}, {type_}) outs(%g : {type_})
  linalg.copy ins(%g : {type_}) outs(%x : {type_})"""
    source = f"memref.global @total : {type_} = dense<[1.0, 2.0, 3.0]>\n" + function(
        {"x": type_}, {}, body
    )
    program, x = build(source, device), np.ones(3, np.float32)
    program(x)
    program(x)
    assert_same(x, np.float32([4, 6, 8]))
