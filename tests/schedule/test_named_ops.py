"""Every named `linalg` op. What a windowed op computes is read from its name."""

import itertools
import math
import re

import numpy as np
import pytest

from spirvana.dialects.linalg.named import NAMED, TRANSPOSED
from support.scheduling import (
    assert_same,
    build,
    function,
    operand_lists,
    type_like,
    whole_numbers,
)

FORMS = {"tensor": ("tensor", False), "dynamic memref": ("memref", True)}


def run(name, inputs, output, before="", after="", form="tensor", device="sim:subgroup32"):
    """`before` and `after` stand around the operands. A NumPy scalar is passed as a scalar."""
    kind, dynamic = FORMS[form]
    ins = {f"x{i}": type_like(array, dynamic, kind) for i, array in enumerate(inputs)}
    ins |= {f"x{i}": type_like(a)[7:-1] for i, a in enumerate(inputs) if np.isscalar(a)}
    outs = {"r0": type_like(output, dynamic, kind)}
    text = f"linalg.{name} {before} {operand_lists(ins, outs)} {after}"
    output = output.copy()
    if kind == "memref":
        build(function(ins | outs, {}, text), device)(*inputs, output)
        return output
    arrow = f"-> {outs['r0']}" if name == "softmax" or not after else ""
    source = function(ins | outs, {"r": outs["r0"]}, f"%r = {text} {arrow}")
    return build(source, device)(*inputs, output)


SIZES = dict(b=2, m=5, n=6, k=9, x=2, y=3, z=4)
PRODUCTS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn",
    "mmt4d": "mkxz,nkyz->mnxy",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_matmul_transpose_a": "bkm,bkn->bmn",
    "batch_matmul_transpose_b": "bmk,bnk->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "batch_mmt4d": "bmkxz,bnkyz->bmnxy",
    "quantized_matmul": "mk,kn->mn",
    "quantized_batch_matmul": "bmk,bkn->bmn",
    "contract": "kbm,nk->nmb",
}
WINDOWED = [name for name in NAMED if re.match("conv|depthwise|pooling", name)]
ZERO_POINTS = [np.int32(3), np.int32(-2)]


def test_no_op_is_left_out():
    assert {*NAMED, *TRANSPOSED, "contract"} == {*PRODUCTS, *WINDOWED}


def operands(shapes, is_quantized):
    elements = ("i8", "i8", "i32") if is_quantized else ("f32",) * 3
    return [
        whole_numbers(*pair, most=9, seed=i)
        for i, pair in enumerate(zip(shapes, elements, strict=True))
    ]


@pytest.mark.parametrize("name", PRODUCTS)
def test_products(name):
    orders, zeros = re.split(",|->", PRODUCTS[name]), ZERO_POINTS * ("quantized" in name)
    a, b, start = operands([[SIZES[axis] for axis in order] for order in orders], bool(zeros))
    maps = ", ".join(f"affine_map<(b, m, n, k) -> ({', '.join(order)})>" for order in orders)
    before = f"indexing_maps = [{maps}]" if name == "contract" else ""
    factors = (a - zeros[0], b - zeros[1]) if zeros else (a, b)
    assert_same(
        run(name, [a, b, *zeros], start, before), start + np.einsum(PRODUCTS[name], *factors)
    )


def test_a_product_of_unsigned_factors():
    a, b, start = operands([(5, 9), (9, 6), (5, 6)], is_quantized=True)
    result = run("matmul", [a, b], start, "{cast = #linalg.type_fn<cast_unsigned>}")
    assert_same(result, start + np.int32(a.view(np.uint8)) @ np.int32(b.view(np.uint8)))


def layouts(name):
    """The letters of the input's, the filter's and the output's dimensions."""
    if re.fullmatch(r"conv_\dd", name):
        return ["dhw"[-int(name[5]) :]] * 3
    if name.startswith("pooling"):
        image = name.split("_")[1]
        return image, re.sub("[nc]", "", image), image
    image, filter_ = name.removesuffix("_q").split("_")[-2:]
    if name.startswith("depthwise"):
        return image, filter_, image + "m" * ("m" in filter_)
    return image, filter_, image.replace("c", "f")


def check_windowed(name, form="tensor", device="sim:subgroup32"):
    image, filter_, output = layouts(name)
    sizes, widths = dict(n=2, c=3, f=5, g=2, m=2, d=2, h=3, w=5), dict(d=2, h=3, w=2)
    spatial = [axis for axis in image if axis in widths]
    strides, dilations = dict(d=1, h=2, w=3), dict(d=3, h=1, w=2)
    lists = [
        f"{word} = dense<{[steps[axis] for axis in spatial]}> : tensor<{len(spatial)}xi64>"
        for word, steps in (("strides", strides), ("dilations", dilations))
    ]
    if image == filter_:
        lists, strides, dilations = [], dict.fromkeys(widths, 1), dict.fromkeys(widths, 1)
    reach = {a: (sizes[a] - 1) * strides[a] + (widths[a] - 1) * dilations[a] + 1 for a in spatial}
    tables = sizes | reach, sizes | widths, sizes
    shapes = [[t[axis] for axis in order] for t, order in zip(tables, layouts(name), strict=True)]
    zeros = ZERO_POINTS * name.endswith("_q")
    x, weights, start = operands(shapes, bool(zeros) or "unsigned" in name)

    seen, factors = (x - zeros[0], weights - zeros[1]) if zeros else (x, weights)
    seen, expected = (
        (x.view(np.uint8), start.view(np.uint32)) if "unsigned" in name else (seen, start)
    )
    combine = np.maximum if "max" in name else np.minimum if "min" in name else np.add
    for offsets in itertools.product(*(range(widths[axis]) for axis in spatial)):
        at = dict(zip(spatial, offsets, strict=True))
        term = seen
        for axis, offset in at.items():
            positions = np.arange(sizes[axis]) * strides[axis] + offset * dilations[axis]
            term = term.take(positions, image.index(axis))
        if "conv" in name:
            taps = factors[tuple(at.get(axis, slice(None)) for axis in filter_)]
            term = np.einsum(f"{image},{re.sub('[dhw]', '', filter_)}->{output}", term, taps)
        expected = combine(expected, term)
    before = f"{{{', '.join(lists)}}}"
    result = run(name, [x, weights, *zeros], start, before, form=form, device=device)
    assert_same(result, expected.view(start.dtype))


@pytest.mark.parametrize("name", WINDOWED)
def test_convolutions_and_poolings(name):
    check_windowed(name)


@pytest.mark.parametrize(
    "name",
    ["conv_2d_nchw_fchw", "depthwise_conv_1d_nwc_wcm", "pooling_nchw_max"],
)
def test_windows_on_dynamic_memrefs(device, name):
    check_windowed(name, "dynamic memref", device)


X, Y = whole_numbers((5, 7), most=30) / 4, np.abs(whole_numbers((5, 7), seed=1)) + 0.5
M, N = whole_numbers((5, 7), "i32", most=99), whole_numbers((5, 7), "i32", seed=1) * 2 + 1
ELEMENTWISE = {
    "exp": ([X], np.exp(X)),
    "log": ([Y], np.log(Y)),
    "abs": ([X], abs(X)),
    "ceil": ([X], np.ceil(X)),
    "floor": ([X], np.floor(X)),
    "negf": ([X], -X),
    "reciprocal": ([Y], 1 / Y),
    "round": ([X], np.trunc(X + np.copysign(0.5, X))),
    "sqrt": ([Y], np.sqrt(Y)),
    "rsqrt": ([Y], Y**-0.5),
    "square": ([X], X * X),
    "tanh": ([X], np.tanh(X)),
    "erf": ([X], np.vectorize(math.erf, [np.float32])(X)),
    "add": ([X, Y], X + Y),
    "sub": ([M, N], M - N),
    "mul": ([X, Y], X * Y),
    "div": ([M, N], np.int32(M / N)),
    "div_unsigned": ([M, N], np.int32(np.uint32(M) // np.uint32(N))),
    "max": ([X, Y], np.maximum(X, Y)),
    "min": ([M, N], np.minimum(M, N)),
    "powf": ([Y, X], Y**X),
    "select": ([M > 0, X, Y], np.where(M > 0, X, Y)),
    "copy": ([M], np.float32(M)),
    "fill": ([np.int32(-3)], np.full((5, 7), -3, np.float32)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_ops(name, form):
    inputs, expected = ELEMENTWISE[name]
    result = run(name, inputs, np.ones_like(expected), form=form)
    np.testing.assert_allclose(result, expected, rtol=2e-6, strict=True)


MAPS = "indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]"
CUBE = whole_numbers((3, 5, 7), most=99)
SHAPING = {  # The inputs, the text before and after the operands, and the result from ones.
    "elementwise": ([X.T, Y[0]], f"kind = #linalg.elementwise_kind<sub> {MAPS}", "", X - Y[0]),
    "map": (
        [X, Y],
        "",
        "(%a: f32, %b: f32, %o: f32) { %u = arith.subf %b, %a : f32  linalg.yield %u : f32 }",
        Y - X,
    ),
    "reduce": ([CUBE], "{ arith.addf }", "dimensions = [0, 2]", 1 + CUBE.sum((0, 2))),
    "broadcast": ([X], "", "dimensions = [0, 2]", np.broadcast_to(X[:, None], (2, 5, 3, 7))),
    "transpose": ([CUBE], "", "permutation = [2, 0, 1]", CUBE.transpose(2, 0, 1)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SHAPING)
def test_ops_with_maps_or_bodies(device, name, form):
    inputs, before, after, expected = SHAPING[name]
    assert_same(run(name, inputs, np.ones_like(expected), before, after, form, device), expected)


def test_random_fill():
    state = np.int32(7)
    for positions in np.indices((4, 6), np.int32):
        state = (state + positions) * np.int32(1103515245) + np.int32(12345)
    expected = np.float32((state + 2147483647.0) * (5 * 2.3283064e-10) - 2)
    inputs = [np.float64(-2), np.float64(3), np.int32(7)]
    assert_same(run("fill_rng_2d", inputs, np.zeros_like(expected)), expected)
