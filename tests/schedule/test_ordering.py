"""Scans, sorts and top-k at the sizes where their kernels change: tiles, chunks and parts."""

import numpy as np
import pytest

from support.scheduling import DTYPES, assert_same, build, function, posing, shaped, whole_numbers


def scan(shape, axis, element="f32", op="addf"):
    whole, rest = shaped(shape, element), shaped(np.delete(np.array(shape, object), axis), element)
    body = f"""%r, %last = tm_tensor.scan dimension({axis}) inclusive(true) ins(%x : {whole}) outs(%x, %y : {whole}, {rest}) {{
      ^bb0(%a: {element}, %b: {element}):
        %c = arith.{op} %a, %b : {element}
        tm_tensor.yield %c : {element}
      }} -> {whole}, {rest}"""
    return function({"x": whole, "y": rest}, {"r": whole}, body)


def check_scan(program, shape, axis, element="f32", reference=np.add):
    x = whole_numbers(shape, element)
    expected = reference.accumulate(np.float64(x) if "f" in element else x, axis).astype(x.dtype)
    assert_same(program(x, np.zeros(np.delete(shape, axis), x.dtype)), expected)


@pytest.mark.parametrize(
    ("shape", "axis", "kernels"),
    [
        ((1,), 0, 1),
        ((70, 9), 1, 1),
        ((3, 260), 1, 1),
        ((2, 4099), 1, 1),
        ((2, 20004), 1, 2),
        ((19, 1030), 0, 1),
        ((2, 300, 3), 1, 1),
    ],
    ids=str,
)
def test_a_scan_is_one_pass_unless_few_long_rows_are_cut(shape, axis, kernels):
    program = build(scan(shape, axis), posing("h100", compute_units=4))
    assert len(program.kernels) == kernels
    check_scan(program, shape, axis)


@pytest.mark.parametrize(
    ("element", "op", "reference"),
    [
        ("f16", "addf", np.add),
        ("i64", "addi", np.add),
        ("i8", "maxsi", np.maximum),
        ("i1", "xori", np.bitwise_xor),
    ],
)
@pytest.mark.parametrize("profile", ["h100", "phone"])
def test_scans_of_other_types(profile, element, op, reference):
    check_scan(
        build(scan((3, 1100), 1, element, op), f"sim:{profile}"), (3, 1100), 1, element, reference
    )


def test_one_scan_serves_all_sizes(device):
    program = build(scan((None, None), 1), device)
    for shape in [(0, 4), (3, 0), (5, 1), (40, 64), (2, 65), (2, 2052), (1, 17000), (1, 17001)]:
        check_scan(program, shape, 1)


def comparison(element, predicate, rest=""):
    return f"""{{
      ^bb0(%a: {element}, %b: {element}{rest}):
        %c = arith.cmp{"f" if "f" in element else "i"} {predicate}, %a, %b : {element}
        tm_tensor.yield %c : i1
      }}"""


def sort(shape, axis, element, predicate):
    keys, tags = shaped(shape, element), shaped(shape, "i32")
    region = comparison(element, predicate, ", %i: i32, %j: i32")
    body = f"%r, %s = tm_tensor.sort dimension({axis}) outs(%x, %t : {keys}, {tags}) {region} -> {keys}, {tags}"
    return function({"x": keys, "t": tags}, {"r": keys, "s": tags}, body)


def keys_of(shape, element):
    """With many ties, and the values at which a key's words change."""
    random, dtype = np.random.default_rng(shape), DTYPES[element]
    if "f" in element:
        edges = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1 + 2.0**-40], dtype)
    else:
        limits = np.iinfo(dtype)
        edges = np.array([limits.min, limits.max, limits.max // 2**16, -1, 0], dtype)
    numbers = (random.standard_normal(shape) * 40).astype(dtype)
    return np.where(random.random(shape) < 0.2, random.choice(edges, shape), numbers)


def order_of(x, axis, predicate):
    if x.dtype.kind == "i":
        comparable = x.view(x.dtype.str.replace("i", "u")) if predicate[0] == "u" else x
    else:
        comparable = np.float64(x)
    ranks = np.unique(comparable, return_inverse=True)[1].reshape(x.shape)
    return np.argsort(-ranks if predicate[1] == "g" else ranks, axis, kind="stable")


def check_sort(program, shape, axis, element, predicate):
    x = keys_of(shape, element)
    order = order_of(x, axis, predicate)
    results = program(x, np.int32(np.indices(shape)[axis]))
    assert_same(results, (np.take_along_axis(x, order, axis), np.int32(order)))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1,), 0), ((70, 5), 1), ((3, 100), 1), ((50, 3), 0), ((2, 2816), 1), ((9000,), 0)],
    ids=str,
)
def test_sorts_of_any_length(shape, axis):
    check_sort(build(sort(shape, axis, "f32", "olt")), shape, axis, "f32", "olt")


@pytest.mark.parametrize(
    ("element", "predicate"),
    [
        ("f16", "ogt"),
        ("bf16", "ole"),
        ("f64", "oge"),
        ("i8", "ult"),
        ("i32", "ugt"),
        ("i64", "slt"),
    ],
)
def test_sorts_of_other_types_on_a_small_device(element, predicate):
    program = build(sort((1500,), 0, element, predicate), "sim:phone")
    check_sort(program, (1500,), 0, element, predicate)


def test_one_sort_serves_all_sizes(device):
    program = build(sort((None, None), 1, "f32", "ogt"), device)
    for shape in [(0, 4), (2, 0), (3, 1), (2, 700), (2, 6000)]:
        check_sort(program, shape, 1, "f32", "ogt")


def test_a_comparison_of_two_keys_is_honoured():
    tensor = shaped((40,), "i32")
    body = f"""%r, %s = tm_tensor.sort dimension(0) outs(%x, %y : {tensor}, {tensor}) {{
      ^bb0(%a: i32, %b: i32, %p: i32, %q: i32):
        %tie = arith.cmpi eq, %a, %b : i32
        %first = arith.cmpi slt, %a, %b : i32
        %second = arith.cmpi slt, %p, %q : i32
        %c = arith.select %tie, %second, %first : i1
        tm_tensor.yield %c : i1
      }} -> {tensor}, {tensor}"""
    x, y = whole_numbers((40,), "i32"), whole_numbers((40,), "i32", seed=1)
    order = np.lexsort((y, x))
    program = build(function({"x": tensor, "y": tensor}, {"r": tensor, "s": tensor}, body))
    assert_same(program(x, y), (x[order], y[order]))


def top_k(rows, length, k):
    """The first `k` elements come as the outputs, which compete with the inputs."""
    types = [shaped((rows, size), element) for size in (length, k) for element in ("f32", "i32")]
    body = f"""%r, %s = tm_tensor.topk dimension(1) ins(%x, %i : {types[0]}, {types[1]})
      outs(%y, %j : {types[2]}, {types[3]}) {comparison("f32", "ogt")} -> {types[2]}, {types[3]}"""
    return function(dict(zip("xiyj", types, strict=True)), {"r": types[2], "s": types[3]}, body)


def check_top_k(program, rows, length, k):
    x = keys_of((rows, length + k), "f32")
    x[0], tags = np.sort(x[0]), np.int32(np.indices(x.shape)[1])
    order = order_of(x, 1, "ogt")[:, :k]
    results = program(x[:, k:], tags[:, k:], x[:, :k], tags[:, :k])
    assert_same(results, (np.take_along_axis(x, order, 1), np.int32(order)))


@pytest.mark.parametrize(("length", "k"), [(6, 2), (300, 1), (6000, 50), (3000, 2000)])
def test_top_k(length, k, device):
    program = build(top_k(2, length, k), device)
    check_top_k(program, 2, length, k)
    assert any(kernel.name.startswith("merge") for kernel in program.kernels) == (k > 1000)


def test_top_k_of_a_dynamic_length():
    program = build(top_k(2, None, 400), "sim:phone")
    for length in (0, 7, 5000):
        check_top_k(program, 2, length, 400)
