"""The syntax and the verifiers of StableHLO, CHLO and Shardy."""

import pytest

import spirvana
from spirvana import ir

V, M, S, I = "tensor<4xf32>", "tensor<4x4xf32>", "tensor<f32>", "tensor<i32>"  # noqa: E741
IMAGE = "tensor<1x4x4x1xf32>"
ARGUMENTS = (
    f"%v: {V}, %m: {M}, %s: {S}, %i: {I}, %t: tensor<2x1xi32>, %x: {IMAGE}, %k: tensor<2x2x1x1xf32>"
)
GATHER = "#stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"


def parse(op):
    return spirvana.parse(f"func.func @f({ARGUMENTS}) {{\n{op}\nreturn\n}}")


@pytest.mark.parametrize(
    "op",
    [
        f"stablehlo.add %v, %v : {V}",
        f"stablehlo.constant dense<1.0> : {V}",
        f"stablehlo.compare LT, %v, %v, TOTALORDER : ({V}, {V}) -> tensor<4xi1>",
        "stablehlo.complex %v, %v : tensor<4xcomplex<f32>>",
        f"stablehlo.iota dim = 1 : {M}",
        f"stablehlo.slice %m [0:4:2, 1:2] : ({M}) -> tensor<2x1xf32>",
        f"stablehlo.pad %v, %s, low = [-1], high = [0], interior = [1] : ({V}, {S}) -> tensor<6xf32>",
        f"stablehlo.dynamic_slice %m, %i, %i, sizes = [1, 1] : ({M}, {I}, {I}) -> tensor<1x1xf32>",
        f"stablehlo.reduce_precision %v, format = e5m10 : {V}",
        f"stablehlo.dot_general %m, %m, batching_dims = [0] x [1], contracting_dims = [1] x [0], precision = [HIGH, DEFAULT] : ({M}, {M}) -> {V}",
        f"stablehlo.convolution(%x, %k) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {{pad = [[1, 0], [0, 1]], reverse = [true, false]}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}} : ({IMAGE}, tensor<2x2x1x1xf32>) -> {IMAGE}",
        f"stablehlo.reduce(%m init: %s) applies stablehlo.add across dimensions = [0] : ({M}, {S}) -> {V}",
        f'"stablehlo.gather"(%m, %t) <{{dimension_numbers = {GATHER}, slice_sizes = array<i64: 1, 4>}}> : ({M}, tensor<2x1xi32>) -> tensor<2x4xf32>',
        f'"stablehlo.transpose"(%m) {{permutation = dense<[1, 0]> : tensor<2xi64>}} : ({M}) -> {M}',
        f"stablehlo.fft %v, type = RFFT, length = [4] : ({V}) -> tensor<3xcomplex<f32>>",
        f"stablehlo.cholesky %m, lower = true : {M}",
        f"stablehlo.optimization_barrier %v, %m : {V}, {M}",
        f"%p = stablehlo.tuple %v, %s : tuple<{V}, {S}>\n stablehlo.get_tuple_element %p[1] : (tuple<{V}, {S}>) -> {S}",
        f"stablehlo.while(%a = %s) : {S} cond {{ %c = stablehlo.is_finite %a : ({S}) -> tensor<i1>\n stablehlo.return %c : tensor<i1> }} do {{ stablehlo.return %s : {S} }}",
        f'stablehlo.custom_call @Sharding(%v) {{backend_config = ""}} : ({V}) -> {V}',
        f"chlo.top_k(%v, k = 2) : {V} -> (tensor<2xf32>, tensor<2xi32>)",
        f"chlo.broadcast_add %m, %v {{broadcast_dimensions = array<i64: 0>}} : ({M}, {V}) -> {M}",
        f"sdy.sharding_constraint %v <@mesh, [{{}}]> : {V}",
    ],
)
def test_an_op_reads_back_in_both_syntaxes_and_legalizes(op):
    module = parse(op)
    for generic in (False, True):
        assert str(spirvana.parse(ir.print_op(module, generic))) == str(module)
    spirvana.run_passes(module, "stablehlo-legalize-to-linalg")
    ir.verify(module)
    assert not any(each.name.startswith(("stablehlo", "chlo", "sdy")) for each in module.walk())


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (f"stablehlo.add %v, %m : ({V}, {M}) -> {M}", "needs the same shape"),
        (f"stablehlo.and %v, %v : {V}", "must be a ranked tensor of integers"),
        (f"stablehlo.reshape %v : ({V}) -> {M}", "cannot reshape"),
        (f"stablehlo.broadcast_in_dim %v, dims = [2] : ({V}) -> {M}", "distinct dimensions below 2"),
        (f"stablehlo.slice %v [1:5] : ({V}) -> {V}", r"cannot take \[1:5\]"),
        (f"stablehlo.dynamic_slice %m, %i, sizes = [1, 1] : ({M}, {I}) -> {M}", "needs 2 start indices"),
        (f"stablehlo.dot_general %v, %t, contracting_dims = [0] x [0] : ({V}, tensor<2x1xi32>) -> {S}", "equal contracting sizes"),
        (f'"stablehlo.gather"(%m, %t) <{{dimension_numbers = {GATHER}, slice_sizes = array<i64: 1, 5>}}> : ({M}, tensor<2x1xi32>) -> {M}', "does not fit"),
        ("stablehlo.convolution(%x, %k) dim_numbers = [b, 0, 0, f]x[0, 1, i, o]->[b, 0, 1, f]", "once each"),
    ],
)  # fmt: skip
def test_a_broken_rule_is_named(op, message):
    with pytest.raises(spirvana.InvalidError, match=rf"<input>:2:\d+: error: .*{message}"):
        parse(op)
