"""Matrix products as programs, and their check against NumPy."""

import numpy as np

from spirvana.schedule.kernels.choices import choosing
from support.oracles import spirv_dis
from support.scheduling import (
    DTYPES,
    assert_same,
    function,
    generic,
    launched,
    shaped,
    whole_numbers,
)

SUMS = {"f16": "f32", "bf16": "f32", "i8": "i32"}


def product(m, n, k, element="f32", layout="mk kn", sums=None):
    """Adds a product to zeros. `layout` gives the order of each factor's dimensions."""
    sizes, sums = {"m": m, "n": n, "k": k}, sums or SUMS.get(element, element)
    a, b = (shaped([sizes[axis] for axis in order], element) for order in layout.split())
    maps = ", ".join(
        f"affine_map<(m, n, k) -> ({', '.join(at)})>" for at in [*layout.split(), "mn"]
    )
    dims = [
        f"%{axis} = tensor.dim %{name}, %c{order.index(axis)} : {type_}"
        for axis, name, order, type_ in zip("mn", "ab", layout.split(), (a, b), strict=True)
    ]
    result = shaped((m, n), sums)
    body = f"""  {"  ".join(dims)}
  %zero = arith.constant {"0.0" if "f" in sums else 0} : {sums}
  %e = tensor.empty({", ".join(f"%{axis}" for axis in "mn" if sizes[axis] is None)}) : {result}
  %f = linalg.fill ins(%zero : {sums}) outs(%e : {result}) -> {result}
  %r = linalg.matmul indexing_maps = [{maps}] ins(%a, %b : {a}, {b}) outs(%f : {result}) -> {result}"""
    return function({"a": a, "b": b}, {"r": result}, body)


def check_product(program, m, n, k, element="f32", layout="mk kn"):
    """Gives the kernels that ran."""
    a, b = whole_numbers((m, k), element), whole_numbers((k, n), element, seed=1)
    expected = (a.astype(float) @ b.astype(float)).astype(DTYPES[SUMS.get(element, element)])
    with launched(program) as launches:
        assert_same(program(a if "mk" in layout else a.T, b if "kn" in layout else b.T), expected)
    return {launch.kernel for launch in launches}


def directly(rows):
    """A context in which each product that can gets the direct tile with that many rows."""

    def pick(_, options):
        wanted = (i for i, text in enumerate(options) if f"DirectTiling(rows={rows}," in text)
        return next(wanted, 0)

    return choosing(pick)


def is_direct(kernel):
    return "OpCooperativeMatrixLengthKHR" in spirv_dis(kernel.spirv)


def gated(m, n, k, element="f16", layouts=("nk", "nk")):
    """`max(x × g, 1) - 2 × (x × u)`, in which it shows if the two products change places."""
    sizes, result = {"m": m, "n": n, "k": k}, shaped((m, n))
    x, g, u = (shaped([sizes[axis] for axis in order], element) for order in ("mk", *layouts))
    body = f"""%m = tensor.dim %x, %c0 : {x}
      %zero = arith.constant 0.0 : f32
      %zeros = tensor.splat %zero{"[%m]" if m is None else ""} : {result}\n"""
    for name, type_, order in zip("gu", (g, u), layouts, strict=True):
        maps = ", ".join(
            f"affine_map<(m, n, k) -> ({', '.join(at)})>" for at in ("mk", order, "mn")
        )
        body += f"%x{name} = linalg.matmul indexing_maps = [{maps}] ins(%x, %{name} : {x}, {type_}) outs(%zeros : {result}) -> {result}\n"
    mix = """%one = arith.constant 1.0 : f32  %open = arith.maximumf %a, %one : f32
      %twice = arith.addf %b, %b : f32  %y = arith.subf %open, %twice : f32  yield %y"""
    body += generic(
        "i, j: [i, j] [i, j] [i, j]", {"xg": result, "xu": result}, {"zeros": result}, mix
    )
    return function({"x": x, "g": g, "u": u}, {"r": result}, body)


def check_gated(program, m, n, k, element="f16", layouts=("nk", "nk")):
    """Gives the launches."""
    x, g, u = (whole_numbers(shape, element, seed=i) for i, shape in enumerate([(m, k), (k, n), (k, n)]))  # fmt: skip
    xg, xu = (x.astype(float) @ each.astype(float) for each in (g, u))
    weights = [each if order == "kn" else each.T for each, order in zip((g, u), layouts, strict=True)]  # fmt: skip
    with launched(program) as launches:
        assert_same(program(x, *weights), np.float32(np.maximum(xg, 1) - 2 * xu))
    return launches
