"""The pass lays out every buffer, and the uses follow."""

import numpy as np
import pytest

import spirvana
from support.oracles import mlir_opt, run_tool, spirv_dis, spirv_val

PASS = "decorate-spirv-composite-type-layout"
ALIASES = """
!pair = !spirv.struct<(f32, !spirv.array<2 x f32>)>
!block = !spirv.struct<(!pair, !pair)>
!stored = !spirv.ptr<!pair, StorageBuffer>
"""


def module(body, version="v1.3", capabilities="Shader", addressing="Logical", attributes=""):
    return f"""{ALIASES} spirv.module {addressing} GLSL450
        requires #spirv.vce<{version}, [{capabilities}], []> attributes {{{attributes}}} {{ {body} }}"""


def shader(variables, body, **options):
    return module(
        f"""{variables}
        spirv.func @main() "None" {{
          %0 = spirv.Constant 0 : i32
          %1 = spirv.Constant 1 : i32
          {body}
          spirv.Return
        }}
        spirv.EntryPoint "GLCompute" @main
        spirv.ExecutionMode @main "LocalSize", 1, 1, 1""",
        **options,
    )


def decorated(text, options=""):
    parsed = spirvana.parse(text)
    spirvana.run_passes(parsed, f"{PASS}{{{options}}}")
    return str(spirvana.parse(parsed))


def variable(type_, storage="StorageBuffer", attributes=""):
    return f"spirv.GlobalVariable @v {{{attributes}}} : !spirv.ptr<{type_}, {storage}>"


BUFFERS = """
    spirv.GlobalVariable @in bind(0, 0) : !spirv.ptr<!block, Uniform>
    spirv.GlobalVariable @out bind(0, 1) : !spirv.ptr<!block, StorageBuffer>"""
POINTERS = """
    %in = spirv.mlir.addressof @in : !spirv.ptr<!block, Uniform>
    %out = spirv.mlir.addressof @out : !spirv.ptr<!block, StorageBuffer>"""
COPIES = {
    "load and store": """
        %v = spirv.Load "Uniform" %in : !block
        spirv.Store "StorageBuffer" %out, %v : !block""",
    "copy": 'spirv.CopyMemory "StorageBuffer" %out, "Uniform" %in ["Aligned", 4] : !block',
    "through a variable": """
        %local = spirv.Variable : !spirv.ptr<!block, Function>
        spirv.CopyMemory "Function" %local, "Uniform" %in : !block
        spirv.CopyMemory "StorageBuffer" %out, "Function" %local : !block""",
    "through a call and a block argument": """
        %v = spirv.Load "Uniform" %in : !block
        %w = spirv.FunctionCall @same(%v) : (!block) -> !block
        spirv.Branch ^next(%w : !block)
      ^next(%x: !block):
        spirv.Store "StorageBuffer" %out, %x : !block""",
}


@pytest.mark.parametrize("version", ["v1.3", "v1.5"])
@pytest.mark.parametrize("how", COPIES)
def test_composites_move_between_layouts(how, version, device):
    same = 'spirv.func @same(%v: !block) -> !block "None" { spirv.ReturnValue %v : !block }'
    text = decorated(shader(BUFFERS + same, POINTERS + COPIES[how], version=version))
    assert decorated(mlir_opt(text)) == decorated(text) == text
    program = spirvana.compile(text, device=device)
    spirv_val(program.kernels[0].spirv, "vulkan1.2")
    source, result = np.arange(24, dtype=np.float32), np.zeros(6, np.float32)
    program(source, result, grid=1)
    assert result.tolist() == [0, 4, 8, 12, 16, 20]


def test_a_variables_rule_follows_its_pointers(device):
    text = shader(
        """
        spirv.GlobalVariable @out bind(0, 0) {spirvana.layout = "std140"} : !spirv.ptr<!block, StorageBuffer>
        spirv.func @same(%p: !stored) -> !stored "None" { spirv.ReturnValue %p : !stored }""",
        """
        %out = spirv.mlir.addressof @out : !spirv.ptr<!block, StorageBuffer>
        %a = spirv.AccessChain %out[%1] : !spirv.ptr<!block, StorageBuffer>, i32 -> !stored
        %b = spirv.FunctionCall @same(%a) : (!stored) -> !stored
        spirv.Branch ^next(%b : !stored)
      ^next(%c: !stored):
        %d = spirv.AccessChain %c[%1, %1] : !stored, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
        %seven = spirv.Constant 7.0 : f32
        spirv.Store "StorageBuffer" %d, %seven : f32""",
    )
    program = spirvana.compile(text, device=device)
    spirv_val(program.kernels[0].spirv)
    result = np.zeros(24, np.float32)
    program(result, grid=1)
    assert np.flatnonzero(result).tolist() == [20]


def test_small_conversions_suit_mlir_and_large_ones_are_one_instruction():
    text = shader(BUFFERS, POINTERS + COPIES["load and store"], version="v1.5")
    binary = spirvana.serialize(spirvana.parse(decorated(text)))
    assert b"spirv.Store" in run_tool("mlir-translate-22", "--deserialize-spirv", stdin=binary)
    large = spirvana.compile(decorated(text.replace("<2 x f32>", "<999 x f32>"))).kernels[0].spirv
    spirv_val(large)
    assert "OpCopyLogical" in spirv_dis(large)


# `set` passes its pointer on, so that a second layout needs copies of two functions.
SET = """
    spirv.func @set(%p: !stored) "None" {
      spirv.FunctionCall @store(%p) : (!stored) -> ()
      spirv.Return
    }
    spirv.func @store(%p: !stored) "None" {
      %1 = spirv.Constant 1 : i32
      %d = spirv.AccessChain %p[%1, %1] : !stored, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
      %seven = spirv.Constant 7.0 : f32
      spirv.Store "StorageBuffer" %d, %seven : f32
      spirv.Return
    }"""


@pytest.mark.parametrize(("rule", "place"), [("std140", 8), ("std430", 2)])
def test_one_function_takes_a_block_and_a_member_of_any_layout(rule, place, device):
    text = shader(
        f"""
        spirv.GlobalVariable @a bind(0, 0) {{spirvana.layout = "{rule}"}} : !stored
        spirv.GlobalVariable @b bind(0, 1) : !spirv.ptr<!block, StorageBuffer> {SET}""",
        """
        %a = spirv.mlir.addressof @a : !stored
        %b = spirv.mlir.addressof @b : !spirv.ptr<!block, StorageBuffer>
        %c = spirv.AccessChain %b[%1] : !spirv.ptr<!block, StorageBuffer>, i32 -> !stored
        spirv.FunctionCall @set(%a) : (!stored) -> ()
        spirv.FunctionCall @set(%c) : (!stored) -> ()""",
    )
    program = spirvana.compile(text, device=device)
    spirv_val(program.kernels[0].spirv)
    assert spirv_dis(program.kernels[0].spirv).count(" Block\n") == 2
    first, second = np.zeros((2, 12), np.float32)
    program(first, second, grid=1)
    assert [*np.flatnonzero(first), *np.flatnonzero(second)] == [place, 5]


@pytest.mark.parametrize("storage", ["Uniform", "PushConstant"])
def test_a_buffer_that_is_the_head_of_a_list(storage):
    physical = "PhysicalStorageBuffer"
    node = f"!spirv.struct<Node, (!spirv.ptr<!spirv.struct<Node>, {physical}>, !pair)>"
    text = shader(
        variable(
            node, storage, "descriptor_set = 0 : i32, binding = 0 : i32" * (storage == "Uniform")
        ),
        f"""
        %v = spirv.mlir.addressof @v : !spirv.ptr<{node}, {storage}>
        %head = spirv.Load "{storage}" %v : {node}
        %next = spirv.CompositeExtract %head[0 : i32] : {node}
        %after = spirv.PtrAccessChain %next[%1] : !spirv.ptr<{node}, {physical}>, i32 -> !spirv.ptr<{node}, {physical}>
        spirv.Store "{physical}" %after, %head ["Aligned", 16] : {node}""",
        version="v1.5",
        capabilities="Shader, PhysicalStorageBufferAddresses",
        addressing="PhysicalStorageBuffer64",
    )
    result = spirvana.parse(decorated(text))
    spirvana.run_passes(result, "spirv-update-vce")
    binary = spirvana.serialize(result)
    spirv_val(binary)
    assert spirv_dis(binary).count(" Block\n") == 1


def test_a_uniform_buffer_must_keep_std140():
    text = module(variable("!spirv.struct<(!spirv.array<2 x f32, stride=4> [0])>", "Uniform"))
    with pytest.raises(spirvana.InvalidError, match=r"aligned to 16 bytes; .* rule=std430"):
        decorated(text)


def test_physical_pointers_and_recursive_structs():
    node = "!spirv.struct<Node, (vector<3xf32>, !spirv.ptr<!spirv.struct<Node>, PhysicalStorageBuffer>)>"
    pointer = f"!spirv.ptr<{node}, PhysicalStorageBuffer>"
    text = shader(
        variable(f"!spirv.struct<({pointer})>", "PushConstant"),
        f"""
        %v = spirv.mlir.addressof @v : !spirv.ptr<!spirv.struct<({pointer})>, PushConstant>
        %slot = spirv.AccessChain %v[%0] : !spirv.ptr<!spirv.struct<({pointer})>, PushConstant>, i32 -> !spirv.ptr<{pointer}, PushConstant>
        %first = spirv.Load "PushConstant" %slot : {pointer}
        %second = spirv.PtrAccessChain %first[%1] : {pointer}, i32 -> {pointer}
        %node = spirv.Load "PhysicalStorageBuffer" %second ["Aligned", 16] : {node}
        %next = spirv.CompositeExtract %node[1 : i32] : {node}
        spirv.Store "PhysicalStorageBuffer" %next, %node ["Aligned", 16] : {node}""",
        version="v1.5",
        capabilities="Shader, PhysicalStorageBufferAddresses",
        addressing="PhysicalStorageBuffer64",
    )
    result = decorated(text)
    assert "PhysicalStorageBuffer> [16]" in result
    assert "PhysicalStorageBuffer, stride=32>" in result
    spirv_val(spirvana.compile(result).kernels[0].spirv)


@pytest.mark.parametrize(
    ("option", "on_module", "on_variable", "storage", "expected"),
    [
        ("", "", "", "Uniform", "stride=16> [16]"),
        ("", "", "", "PushConstant", "stride=4> [4]"),
        ("", "std140", "", "StorageBuffer", "stride=16> [16]"),
        ("std430", "std140", "", "Uniform", "stride=4> [4]"),
        ("scalar", "", "std140", "StorageBuffer", "stride=16> [16]"),
        ("std140", "", "", "Workgroup", "(f32, !spirv.array<2 x f32>)"),
    ],
)
def test_where_the_rule_comes_from(option, on_module, on_variable, storage, expected):
    own, outer = (rule and f'spirvana.layout = "{rule}"' for rule in (on_variable, on_module))
    text = module(variable("!pair", storage, own), attributes=outer)
    assert expected in decorated(text, option and f"rule={option}")


def test_what_is_kept():
    given = "!spirv.struct<(f32 [256], !spirv.array<2 x f32, stride=4> [4], vector<2xf32> [20])>"
    assert given in decorated(module(variable(given)), "rule=std140")
    uniform = decorated(module(variable(given, "Uniform")), "rule=std430")
    assert given in decorated(uniform)
    matrix = "!spirv.matrix<2 x vector<2xf32>> [0, MatrixStride=16, RowMajor]"
    packed = f"!spirv.struct<Named, ({matrix}, f32 [24])>"
    assert packed in decorated(module(variable(packed, "Uniform")))
    descriptors = decorated(module(variable("!spirv.array<3 x !spirv.struct<(f32)>>")))
    assert "!spirv.array<3 x !spirv.struct<(f32 [0])>>" in descriptors
    kernel = f"spirv.module Physical64 OpenCL {{ {variable('!spirv.struct<(f32)>', 'Uniform')} }}"
    assert "[0]" not in decorated(kernel)
    tight = decorated(module(variable("!spirv.struct<(f32, vector<4xf32>)>")), "rule=scalar")
    assert decorated(tight) == tight


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("f64 [0], f32 [4]", "members 0 and 1 .* overlap"),
        ("f32 [0], f32 [2]", "overlap"),
        ("!spirv.rtarray<f32>, f32", "runtime array, but not the last"),
        ("f32 [2]", "offset 2 of member 0 .* not aligned to 4"),
        (
            "f32 [0], vector<4xf32> [4]",
            "not aligned to 16 bytes; a tighter layout needs rule=scalar",
        ),
        ("!spirv.array<2 x f64, stride=4> [0]", "elements of 8 bytes overlap"),
        ("!spirv.array<2 x f32> [0], f32 [4]", "overlap"),
        ("!spirv.ptr<f32, Workgroup>", "pointer to Workgroup has no size"),
        ("!spirv.array<2000000000 x f64>, f32", "does not fit in 32 bits"),
    ],
)
def test_bad_layouts_are_refused(members, message):
    with pytest.raises(spirvana.InvalidError, match=rf"<input>:\d+:\d+: .*{message}"):
        decorated(module(variable(f"!spirv.struct<({members})>")))


@pytest.mark.parametrize("member", ["vector<5xf32>", "vector<2x2xf32>", "i0", "!spirv.sampler"])
def test_types_without_a_size_are_refused(member):
    with pytest.raises(spirvana.Error):
        decorated(module(variable(f"!spirv.struct<({member})>")))


def test_unknown_rule():
    with pytest.raises(spirvana.InvalidError, match="unknown layout rule 'std999'"):
        decorated("", "rule=std999")


def test_serializer_names_the_pass():
    with pytest.raises(spirvana.InvalidError, match=PASS):
        spirvana.serialize(spirvana.parse(shader(BUFFERS, "")))
