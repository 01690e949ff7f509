import pytest

import spirvana
from spirvana.errors import UnsupportedError
from support.mlir_text import assert_becomes, transformed
from support.oracles import glslang, spirv_val

CALL = "(%x) : (i32) -> i32"
ABSOLUTE = """func.func private @abs(%x: i32) -> i32 {
  %b = arith.trunci %x : i32 to i1
  cf.cond_br %b, ^odd, ^even
^odd: %0 = math.absi %x : i32 return %0 : i32
^even: return %x : i32
}"""


def calling(name, *callees, header="private"):
    calls = " ".join(f"%{i} = call @{callee}{CALL}" for i, callee in enumerate(callees))
    return f"func.func {header} @{name}(%x: i32) -> i32 {{ {calls} return %0 : i32 }}\n"


def test_chain_of_private_functions_goes():
    leaf = "func.func private @leaf(%x: i32) -> i32 { %0 = math.absi %x : i32 return %0 : i32 }"
    before = calling("main", "middle", header="") + calling("middle", "leaf") + leaf
    assert_becomes("inline", before, leaf.replace("private @leaf", "@main"))


def test_several_blocks():
    after = """func.func @main(%x: i32) -> i32 {
      %b = arith.trunci %x : i32 to i1
      cf.cond_br %b, ^odd, ^even
    ^odd: %0 = math.absi %x : i32 cf.br ^rest(%0 : i32)
    ^even: cf.br ^rest(%x : i32)
    ^rest(%r: i32): return %r : i32
    }"""
    assert_becomes("inline", calling("main", "abs", header="") + ABSOLUTE, after)


@pytest.mark.parametrize(
    "text",
    [
        calling("main", "a", header="") + calling("a", "b") + calling("b", "a"),
        calling("main", "outside", header="") + "func.func private @outside(i32) -> i32",
        calling("main", "f", header="")
        + "func.func private @f(%x: i32) -> i32 attributes {no_inline} { return %x : i32 }",
        f"func.func @main(%x: i32, %b: i1) {{ scf.if %b {{ %0 = func.call @abs{CALL} }} return }} {ABSOLUTE}",
    ],
    ids=["recursion", "declaration", "no_inline", "blocks in a one-block region"],
)
def test_calls_that_stay(text):
    assert_becomes("inline", text, text)


def test_exponential_growth_is_refused():
    text = calling("main", "f0", header="") + "".join(
        calling(f"f{i}", *[f"f{i + 1}"] * 2) for i in range(60)
    )
    with pytest.raises(UnsupportedError, match="would grow by more than 2000000 ops"):
        transformed(text + "func.func private @f60(i32) -> i32", "inline")


def shader(callee):
    return f"""spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {{
      spirv.func @callee(%b: i1) "None" {{ {callee} spirv.Return }}
      spirv.func @main() "None" {{
        %b = spirv.Undef : i1
        spirv.mlir.loop {{
          spirv.Branch ^header
        ^header: spirv.BranchConditional %b, ^body, ^merge
        ^body: spirv.FunctionCall @callee(%b) : (i1) -> () spirv.Branch ^continue
        ^continue: spirv.Branch ^header
        ^merge: spirv.mlir.merge
        }}
        spirv.Return
      }}
      spirv.EntryPoint "GLCompute" @main
      spirv.ExecutionMode @main "LocalSize", 1, 1, 1
    }}"""


def ops_of_main(text):
    module = transformed(text, "inline{default-pipeline=''}")
    spirv_val(spirvana.serialize(module))
    (main,) = (op for op in module.walk() if op.symbol_name == "main")
    return {op.name: op for op in main.walk()}


def test_spirv_variables_move_to_the_entry_and_start_anew():
    ops = ops_of_main(
        shader(
            "%c = spirv.Constant 1 : i32 %v = spirv.Variable init(%c) : !spirv.ptr<i32, Function> spirv.Branch ^next ^next:"
        )
    )
    assert "spirv.FunctionCall" not in ops
    assert ops["spirv.Variable"].block is ops["spirv.func"].body
    assert ops["spirv.Store"].parent is ops["spirv.mlir.loop"]


def test_spirv_with_debug_information():
    source = """#version 450
        layout(binding = 0) buffer B { float x; };
        float twice(float a) { float t = a; if (a > 0) t *= 2; return t; }
        void main() { x = twice(x) + twice(1); }"""
    module = spirvana.deserialize(glslang(source, "-gVS"))
    spirvana.run_passes(module, "inline,cse")
    assert "spirv.FunctionCall" not in str(module)
    spirv_val(spirvana.serialize(module))


def test_spirv_variable_with_a_symbolic_initializer_starts_anew():
    text = shader("%v = spirv.Variable {spirvana.initial_value = @n} : !spirv.ptr<i32, Function>")
    ops = ops_of_main(text.replace("spirv.func", "spirv.SpecConstant @n = 1 : i32 spirv.func", 1))
    assert ops["spirv.Store"].parent is ops["spirv.mlir.loop"]


def test_spirv_early_return_is_not_inlined():
    callee = "spirv.mlir.selection { spirv.BranchConditional %b, ^then, ^merge ^then: spirv.Return ^merge: spirv.mlir.merge }"
    assert "spirv.FunctionCall" in ops_of_main(shader(callee))
