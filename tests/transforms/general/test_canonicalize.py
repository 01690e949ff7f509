import pytest

from support.mlir_text import SAMPLES, as_mlir_reads, assert_becomes, transformed


def function(body):
    return (
        f"func.func @f(%x: i32, %y: i32, %b: i1, %n: index, %m: memref<?xi32>) -> i32 {{ {body} }}"
    )


def loop(lower, upper, flag=""):
    return f"""
      %l = arith.constant {lower} : i32 %u = arith.constant {upper} : i32 %s = arith.constant 4 : i32
      %0 = scf.for {flag} %i = %l to %u step %s iter_args(%a = %x) -> i32 : i32 {{
        %1 = arith.muli %a, %i : i32
        scf.yield %1 : i32
      }}
      return %0 : i32"""


CHANGES = {
    "constants fold, move to the right and are shared": (
        """%2 = arith.constant 2 : i32 %0 = arith.addi %2, %2 : i32 %1 = arith.muli %0, %x : i32
           %4 = arith.constant 4 : i32 %3 = arith.xori %1, %4 : i32 return %3 : i32""",
        "%4 = arith.constant 4 : i32 %1 = arith.muli %x, %4 : i32 %3 = arith.xori %1, %4 : i32 return %3 : i32",
    ),
    "dead ops go, and effects stay": (
        """%0 = memref.load %m[%n] : memref<?xi32> %1 = arith.addi %0, %0 : i32 %2 = memref.alloc() : memref<i32>
           scf.if %b { %3 = arith.addi %x, %y : i32 }
           scf.if %b { memref.store %x, %m[%n] : memref<?xi32> } return %x : i32""",
        "scf.if %b { memref.store %x, %m[%n] : memref<?xi32> } return %x : i32",
    ),
    "known condition": (
        """%t = arith.cmpi sge, %x, %x : i32 cf.assert %t, "no"
           %0 = scf.if %t -> i32 { scf.yield %y : i32 } else { scf.yield %x : i32 } return %0 : i32""",
        "return %y : i32",
    ),
    "unused result of a branch": (
        """%0:2 = scf.if %b -> (i32, i32) { scf.yield %x, %y : i32, i32 } else { scf.yield %y, %x : i32, i32 }
           return %0#1 : i32""",
        "%0 = scf.if %b -> i32 { scf.yield %y : i32 } else { scf.yield %x : i32 } return %0 : i32",
    ),
    "known case": (
        """%c = arith.constant 5 : index
           %0 = scf.index_switch %c -> i32 case 5 { scf.yield %y : i32 } default { scf.yield %x : i32 } return %0 : i32""",
        "return %y : i32",
    ),
    "loop of no trips": (loop(3, 3), "return %x : i32"),
    "loop of one trip": (
        loop(3, 7),
        "%l = arith.constant 3 : i32 %0 = arith.muli %x, %l : i32 return %0 : i32",
    ),
    "loop of two trips": (loop(3, 8),) * 2,
    "unsigned loop": (loop(3, -1, "unsigned"),) * 2,
    "invariant carried value": (
        """%0:2 = scf.for %i = %n to %n step %n iter_args(%p = %x, %q = %y) -> (i32, i32) {
             %1 = arith.addi %q, %p : i32 scf.yield %p, %1 : i32, i32 } return %0#1 : i32""",
        """%0 = scf.for %i = %n to %n step %n iter_args(%q = %y) -> i32 {
             %1 = arith.addi %q, %x : i32 scf.yield %1 : i32 } return %0 : i32""",
    ),
    "known branches and their blocks": (
        """%c = arith.constant 7 : i32 %f = arith.constant false
           cf.switch %c : i32, [default: ^dead, 7: ^next(%y : i32)]
           ^dead: return %x : i32
           ^next(%a: i32): cf.cond_br %f, ^dead, ^exit
           ^exit: return %a : i32""",
        "return %y : i32",
    ),
    "sizes and elements": (
        """%c = arith.constant 1 : index %t = tensor.empty(%n) : tensor<2x?xf32> %d = tensor.dim %t, %c : tensor<2x?xf32>
           %v = vector.from_elements %x, %y : vector<2xi32> %e = vector.extract %v[%c] : i32 from vector<2xi32>
           memref.store %e, %m[%d] : memref<?xi32>
           %k = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32> %z = affine.apply affine_map<(d0) -> (d0 - 1)>(%c)
           %r = tensor.extract %k[%c, %z] : tensor<2x2xi32> return %r : i32""",
        "%r = arith.constant 3 : i32 memref.store %y, %m[%n] : memref<?xi32> return %r : i32",
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_change(name):
    assert_becomes("canonicalize{test-convergence}", *map(function, CHANGES[name]))


def test_constants_stay_inside_a_launch():
    text = function(
        """gpu.launch blocks(%0, %1, %2) in (%3 = %n, %4 = %n, %5 = %n) threads(%6, %7, %8) in (%9 = %n, %10 = %n, %11 = %n) {
             %c = arith.constant 1 : i32 memref.store %c, %m[%6] : memref<?xi32> gpu.terminator }
           return %x : i32"""
    )
    assert_becomes("canonicalize,cse", text, text)


def test_spirv_folds():
    def module(body):
        return f'spirv.module Logical GLSL450 {{ spirv.func @f() -> i32 "None" {{ {body} spirv.ReturnValue %r : i32 }} }}'

    before = "%a = spirv.Constant 6 : i32 %r = spirv.IMul %a, %a : i32"
    assert_becomes("canonicalize", module(before), module("%r = spirv.Constant 36 : i32"))


def test_samples_stay_valid_for_mlir():
    texts = [sample.read_text(encoding="utf-8") for sample in SAMPLES]
    results = [
        str(transformed(text, "inline,canonicalize{test-convergence},cse")) for text in texts
    ]
    assert all(as_mlir_reads(results))
