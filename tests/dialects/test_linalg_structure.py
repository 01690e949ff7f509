"""The generic form of each named op, against mlir-opt's generalization."""

import pytest

from spirvana import ir
from spirvana.dialects import linalg
from spirvana.dialects.linalg.bodies import ARITIES
from spirvana.dialects.linalg.named import NAMED
from support.mlir_text import as_mlir_reads, parse


def function(name, inputs, output, header="", trailer=None):
    arguments = ", ".join(f"%{index}: {type_}" for index, type_ in enumerate(inputs))
    values = ", ".join(f"%{index}" for index in range(len(inputs)))
    return f"""func.func @f({arguments}, %out: {output}) -> {output} {{
      %r = linalg.{name} {header} ins({values} : {", ".join(inputs)}) outs(%out : {output}) {trailer or f"-> {output}"}
      return %r : {output}
    }}"""


def from_table(name, narrow, wide):
    named = NAMED[name]
    *inputs, output = (len(map_.results) for map_ in named.maps())
    types = [f"tensor<{'?x' * rank}{narrow}>" if rank else "i32" for rank in inputs]
    count, header = len(named.window), ""
    if named.strided:
        strides, dilations = (
            f"dense<{f[:count]}> : tensor<{count}xi64>" for f in ([2, 3, 4], [5, 6, 7])
        )
        header = f"{{strides = {strides}, dilations = {dilations}}}"
    return function(name, types, f"tensor<{'?x' * output}{wide}>", header)


def described(text):
    (op,) = (op for op in parse(text).walk() if linalg.is_structured(op))
    form = linalg.structure(op)
    values = [*form.body.arguments, *(value for inner in form.body.ops for value in inner.results)]
    body = [
        (inner.name, [values.index(value) for value in inner.operands]) for inner in form.body.ops
    ]
    return list(form.maps), list(form.iterators), len(form.inputs), [v.type for v in values], body


def assert_generalize_alike(texts):
    generic = as_mlir_reads(texts, "--linalg-generalize-named-ops")
    for text, reference in zip(texts, generic, strict=True):
        assert described(text) == described(reference), text
    assert as_mlir_reads([str(parse(text)) for text in texts]) == as_mlir_reads(texts)


@pytest.mark.parametrize(("narrow", "wide"), [("i8", "i32"), ("f16", "f32")])
def test_table(narrow, wide):
    names = [name for name in NAMED if narrow == "i8" or "unsigned" not in name]
    assert len(names) > 50
    assert_generalize_alike([from_table(name, narrow, wide) for name in names])


def test_elementwise_functions():
    texts = []
    for kind, count in ARITIES.items():
        type_ = "tensor<3xi32>" if "unsigned" in kind else "tensor<3xf32>"
        inputs = ["tensor<3xi1>" if count == 3 else type_, *[type_] * (count - 1)]
        if kind != "reciprocal":  # Generalizing moves its constant out of the body.
            texts.append(
                function("elementwise", inputs, type_, f"kind=#linalg.elementwise_kind<{kind}>")
            )
            if not kind.startswith(("max_u", "min_u")):
                texts.append(function(kind.removesuffix("_signed"), inputs, type_))
    assert_generalize_alike(texts)


def test_ops_with_dimension_lists():
    cube = "tensor<2x3x4xf32>"
    assert_generalize_alike(
        [
            function("transpose", [cube], "tensor<4x2x3xf32>", trailer="permutation = [2, 0, 1]"),
            function("broadcast", ["tensor<3xf32>"], cube, trailer="dimensions = [0, 2]"),
            function("reduce", [cube], "tensor<2x4xf32>", "{ arith.subf }", "dimensions = [1]"),
        ]
    )


def test_reciprocal_divides_one():
    *_, body = described(function("reciprocal", ["tensor<3xf32>"], "tensor<3xf32>"))
    assert body == [("arith.constant", []), ("arith.divf", [2, 0]), ("linalg.yield", [3])]


@pytest.mark.parametrize(
    ("name", "batch", "a", "b"),
    [
        ("matmul_transpose_a", "", "5x2", "5x3"),
        ("matmul_transpose_b", "", "2x5", "3x5"),
        ("batch_matmul_transpose_a", "7x", "5x2", "5x3"),
        ("batch_matmul_transpose_b", "7x", "2x5", "3x5"),
    ],
)
def test_older_transposed_names_become_matmuls(name, batch, a, b):
    types = [f"tensor<{batch}{shape}xf32>" for shape in (a, b, "2x3")]
    text = str(parse(function(name, types[:2], types[2])))
    assert f"linalg.{name.partition('_transpose')[0]} indexing_maps" in text
    assert described(as_mlir_reads([text], "--linalg-generalize-named-ops")[0]) == described(text)


def test_older_map_body_gains_the_output_argument():
    trailer = "(%x: f32) { linalg.yield %x : f32 }"
    assert (
        described(function("map", ["tensor<3xf32>"], "tensor<3xf32>", trailer=trailer))[3]
        == [ir.F32] * 2
    )
