"""What mlir-opt's ordinary passes and options leave is read. What we lack is not called invalid."""

import pytest

from spirvana import InvalidError, UnsupportedError, ir
from support.mlir_text import as_mlir_reads, parse, transformed
from support.oracles import mlir_opt

SCRIPT = """
#map = affine_map<(d0) -> (d0)>
!handle = !transform.any_op
func.func @main() { return }
module attributes {transform.with_named_sequence} {
  transform.named_sequence private @declared(!handle {transform.readonly})
  transform.named_sequence @__transform_main(%root: !handle {transform.readonly})
      // A bracket in a comment: {
      attributes {note = "and in a string: }", map = #map}
  {
    %f = transform.structured.match ops{["func.func"]} in %root : (!handle) -> !handle
    transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : !handle
    transform.yield
  } }
transform.sequence failures(propagate) {
^bb0(%root: !transform.any_op):
}
func.func private @last()
"""


@pytest.mark.parametrize("form", ["\n", "\r\n", "\r", "--mlir-print-debuginfo"])
def test_a_transform_script_is_kept(form):
    text = mlir_opt(SCRIPT, form) if form.startswith("-") else SCRIPT.replace("\n", form)
    module = transformed(text, "canonicalize,cse")
    printed = [str(module), ir.print_op(module, generic=True)]
    assert as_mlir_reads(printed) == as_mlir_reads([SCRIPT]) * 2
    assert str(parse(printed[0])) == printed[0]


def test_a_transform_script_that_is_cut_short():
    with pytest.raises(InvalidError, match=r"in.mlir:1:1: .* a bracket that is never closed"):
        parse("transform.named_sequence @s() {")


@pytest.mark.parametrize(
    "flag", ["--mlir-elide-resource-strings-if-larger=4", "--mlir-elide-elementsattrs-if-larger=1"]
)
def test_elided_weights(flag):
    text = """func.func @f() -> (tensor<2xi8>, tensor<2xi8>) {
      %0 = arith.constant dense_resource<w> : tensor<2xi8>
      %1 = arith.constant dense<[3, 4]> : tensor<2xi8>
      return %0, %1 : tensor<2xi8>, tensor<2xi8>
    }
    {-# dialect_resources: {builtin: {w: "0x010000000102"}} #-}"""
    assert "dense_resource<" in str(parse(mlir_opt(text, flag)))


def test_the_locations_of_loop_counters():
    text = (
        "func.func @f() { affine.for %i = 0 to 8 { affine.parallel (%j) = (0) to (4) {} } return }"
    )
    assert str(parse(mlir_opt(text, "--mlir-print-debuginfo"))) == str(parse(text))


def test_rarer_ops_print_as_they_were_read():
    text = """
    func.func @f(%t: tensor<4xi1>, %r: tensor<1x1xf16>, %z: tensor<1x1xcomplex<f32>>,
                 %filter: tensor<2x3x1x5xf32>, %tiles: tensor<6x1x5x2xf32>) attributes {
        pattern = #unknown.bytes<1> : tensor<4xi8>} {
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          ins(%t : tensor<4xi1>) {
      ^bb0(%holds: i1):
        cf.assert %holds, "false"
        linalg.yield
      }
      %2 = linalg.conv_2d ins(%r, %z : tensor<1x1xf16>, tensor<1x1xcomplex<f32>>)
          outs(%z : tensor<1x1xcomplex<f32>>) -> tensor<1x1xcomplex<f32>>
      %3 = linalg.winograd_filter_transform fmr(F_4_3) ins(%filter : tensor<2x3x1x5xf32>)
          outs(%tiles : tensor<6x1x5x2xf32>) -> tensor<6x1x5x2xf32>
      return
    }"""
    (generic,) = as_mlir_reads([text])
    assert as_mlir_reads([str(parse(text)), str(parse(generic))]) == [generic] * 2


@pytest.mark.parametrize(
    "text",
    [
        "ml_program.func private @f(i32) -> i32",
        '"memref.dma_wait"() : () -> ()',
        "func.func private @f(!gpu.sparse.spmat_handle)",
        '"my.op"() {a = #complex.number<:f32 1.0, 0.0>} : () -> ()',
        '"my.op"() {a = sparse<[[0]], [1]> : tensor<4xi8>} : () -> ()',
        '"my.op"() {a = dense<"text"> : tensor<2x!my.string>} : () -> ()',
        '"my.op"() {a = 1.5 : f80} : () -> ()',
    ],
)
def test_what_only_mlir_has_is_unsupported(text):
    with pytest.raises(UnsupportedError, match=r"in\.mlir:1:"):
        parse(text)
