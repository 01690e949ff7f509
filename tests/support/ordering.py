"""Scans, sorts and top-k as programs, and their checks against NumPy."""

import numpy as np

from support.scheduling import DTYPES, assert_same, function, shaped, whole_numbers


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
