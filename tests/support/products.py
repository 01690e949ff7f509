"""Matrix products as programs, and their check against NumPy."""

from support.scheduling import DTYPES, assert_same, function, launched, shaped, whole_numbers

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
