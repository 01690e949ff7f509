"""The dialect → binary, judged by spirv-val and on the disassembly."""

import re

import pytest

import spirvana
from spirvana.binary.serializer import serialize
from support.binaries import differences, through_text
from support.oracles import spirv_dis, spirv_val


def module(body="", declarations="", version="v1.3", capabilities="Shader"):
    return spirvana.parse(f"""
        spirv.module Logical GLSL450 requires #spirv.vce<{version}, [{capabilities}], []> {{
          {declarations}
          spirv.func @main() "None" {{
            %true = spirv.Constant true
            %zero = spirv.Constant 0 : i32
            %one = spirv.Constant 1 : i32
            {body}
            spirv.Return
          }}
          spirv.EntryPoint "GLCompute" @main{interface(declarations) if version > "v1.3" else ""}
          spirv.ExecutionMode @main "LocalSize", 1, 1, 1
        }}""")


def interface(declarations):
    return "".join(f", {name}" for name in re.findall(r"GlobalVariable (@\w+)", declarations))


def listing(*arguments, **options):
    binary = serialize(module(*arguments, **options))
    spirv_val(binary)
    return spirv_dis(binary)


def block_structs(text):
    """The member types of each struct that is a Block."""
    assert "BufferBlock" not in text
    blocks = re.findall(r"OpDecorate (%\w+) Block$", text, re.M)
    nested = " ".join(re.findall(r"OpTypeStruct (.*)", text)).split()
    assert not set(blocks) & set(nested)
    return sorted(
        len(re.search(rf"{name} = OpTypeStruct (.*)", text)[1].split()) for name in blocks
    )


INNER = "!spirv.struct<(f32 [0], i32 [4], i32 [8])>"
DECLARED = "!spirv.struct<Inner, (f32 [0], i32 [4], i32 [8]), Block>"


@pytest.mark.parametrize("storage", ["Uniform", "StorageBuffer", "PushConstant"])
def test_only_the_outermost_struct_is_a_block(storage):
    binding = "" if storage == "PushConstant" else "bind(0, 0)"
    text = listing(
        "",
        f"spirv.GlobalVariable @v {binding} : !spirv.ptr<!spirv.struct<({INNER} [16])>, {storage}>",
    )
    assert block_structs(text) == [1]
    assert sorted(re.findall(r"OpMemberDecorate %\w+ (\d) Offset (\d+)", text)) == [
        ("0", "0"),
        ("0", "16"),
        ("1", "4"),
        ("2", "8"),
    ]


def test_an_array_of_descriptors_holds_blocks():
    text = listing(
        "",
        f"spirv.GlobalVariable @v bind(0, 0) : !spirv.ptr<!spirv.array<2 x {INNER}>, StorageBuffer>",
    )
    assert block_structs(text) == [3]


def test_workgroup_structs_are_no_blocks():
    assert (
        block_structs(
            listing("", "spirv.GlobalVariable @v : !spirv.ptr<!spirv.struct<(f32)>, Workgroup>")
        )
        == []
    )


@pytest.mark.parametrize("version", ["v1.3", "v1.5"])
@pytest.mark.parametrize("inner", [INNER, DECLARED])
def test_one_struct_as_block_and_as_member(version, inner):
    pointer = f"!spirv.ptr<{inner}, StorageBuffer>"
    outer = f"!spirv.ptr<!spirv.struct<({inner} [0])>, StorageBuffer>"
    many = f"!spirv.ptr<!spirv.array<2 x {inner}>, StorageBuffer>"
    declarations = f"""
        spirv.GlobalVariable @alone bind(0, 0) : {pointer}
        spirv.GlobalVariable @outer bind(0, 1) : {outer}
        spirv.GlobalVariable @many bind(0, 2) : {many}"""
    body = f"""
        %alone = spirv.mlir.addressof @alone : {pointer}
        %outer = spirv.mlir.addressof @outer : {outer}
        %many = spirv.mlir.addressof @many : {many}
        %member = spirv.AccessChain %outer[%zero] : {outer}, i32 -> {pointer}
        %second = spirv.AccessChain %many[%one] : {many}, i32 -> {pointer}
        %field = spirv.AccessChain %second[%one] : {pointer}, i32 -> !spirv.ptr<i32, StorageBuffer>
        spirv.Store "StorageBuffer" %field, %one : i32
        %whole = spirv.Load "StorageBuffer" %alone : {inner}
        spirv.Store "StorageBuffer" %member, %whole : {inner}
        spirv.Store "StorageBuffer" %second, %whole : {inner}
        spirv.CopyMemory "StorageBuffer" %alone, "StorageBuffer" %member : {inner}"""
    assert block_structs(listing(body, declarations, version)) == [1, 3]


@pytest.mark.parametrize(
    "storage", ["Uniform", "StorageBuffer", "PushConstant", "PhysicalStorageBuffer"]
)
@pytest.mark.parametrize(
    ("struct", "problem"),
    [
        ("!spirv.struct<(f32)>", "has no member offsets"),
        (
            "!spirv.struct<(!spirv.array<2 x !spirv.struct<(f32)>, stride=16> [0])>",
            "has no member offsets",
        ),
        ("!spirv.struct<(!spirv.rtarray<f32> [0])>", "without a stride"),
        ("!spirv.struct<(!spirv.matrix<2 x vector<2xf32>> [0])>", "without a MatrixStride"),
    ],
)
def test_a_buffer_without_layout_is_refused(storage, struct, problem):
    with pytest.raises(
        spirvana.InvalidError, match=f"(?s):3:.*{problem}.*--decorate-spirv-composite-type-layout"
    ):
        serialize(module("", f"spirv.GlobalVariable @v : !spirv.ptr<{struct}, {storage}>"))


def test_kernel_modules_need_no_layout():
    binary = serialize(
        spirvana.parse("""
        spirv.module Physical64 OpenCL requires #spirv.vce<v1.0, [Kernel, Addresses], []> {
          spirv.func @main(%p: !spirv.ptr<!spirv.struct<(f32, i32)>, CrossWorkgroup>) "None" { spirv.Return }
          spirv.EntryPoint "Kernel" @main
        }""")
    )
    spirv_val(binary, "opencl2.2")
    assert "Decorate" not in spirv_dis(binary)


def test_narrow_and_wide_constants():
    values = [
        "-1 : si16",
        "-1 : i16",
        "-2 : si64",
        "0x7FC00001 : f32",
        "-0.0 : f32",
        "1.5 : f16",
        "255 : ui8",
    ]
    body = "".join(
        f"%c{i} = spirv.Constant {value}\n%v{i} = spirv.Variable init(%c{i}) : !spirv.ptr<{value.split()[-1]}, Function>\n"
        for i, value in enumerate(values)
    )
    text = listing(body, capabilities="Shader, Int8, Int16, Int64, Float16")
    expected = [
        "%short -1",
        "%ushort 65535",
        "%long -2",
        "%float 0x1.800002p+128",
        "%float -0",
        "%half 0x1.8p+0",
        "%uchar 255",
    ]
    assert re.findall(r"OpConstant (.*)", text) == expected


def test_signless_and_unsigned_integers_are_one_type():
    body = "%a = spirv.Variable : !spirv.ptr<ui32, Function>\n%b = spirv.Variable : !spirv.ptr<i32, Function>"
    assert listing(body).count("OpTypeInt") == 1


def huge_constant(value):
    array = "!spirv.array<1000000000 x i32>"
    body = f"%c = spirv.Constant dense<{value}> : tensor<1000000000xi32> : {array}\n%v = spirv.Variable init(%c) : !spirv.ptr<{array}, Function>"
    return module(body)


def test_a_huge_constant_takes_no_memory():
    assert "OpConstantNull" in spirv_dis(serialize(huge_constant(0)))
    with pytest.raises(spirvana.UnsupportedError, match="pass the data in a buffer"):
        serialize(huge_constant(1))


LOOP = """
    spirv.mlir.loop {{
      spirv.Branch ^header(%zero : i32)
    ^header(%i: i32):
      {header}
      %more = spirv.SLessThan %i, %one : i32
      spirv.BranchConditional %more, ^body, ^merge
    ^body:
      {body}
    ^continue:
      %next = spirv.IAdd %i, %one : i32
      spirv.Branch ^header(%next : i32)
    ^merge:
      spirv.mlir.merge
    }}"""
SELECTION = """
    %chosen = spirv.mlir.selection -> i32 {
      spirv.BranchConditional %true, ^merge(%zero : i32), ^merge(%one : i32)
    ^merge(%value: i32):
      spirv.mlir.merge %value : i32
    }"""


def test_a_variable_in_a_loop_is_initialized_each_time():
    body = "%v = spirv.Variable init(%one) : !spirv.ptr<i32, Function>\nspirv.Branch ^continue"
    text = listing(LOOP.format(header="", body=body))
    assert re.search(
        r"(?s)(%\w+) = OpVariable %\w+ Function\n.*OpLoopMerge.*OpStore \1 %uint_1", text
    )


def test_two_edges_to_one_block_keep_their_own_values():
    assert re.search(r"OpPhi %uint %uint_0 (%\w+) %uint_1 (?!\1)", listing(SELECTION))


def test_a_loop_header_may_hold_a_selection():
    text = listing(LOOP.format(header=SELECTION, body="spirv.Branch ^continue"))
    assert text.index("OpLoopMerge") < text.index("OpSelectionMerge")


def test_a_continue_target_is_written_even_if_never_reached():
    assert "OpIAdd" in listing(LOOP.format(header="", body="spirv.Return"))


def test_blocks_are_ordered_by_dominance_and_dead_ones_dropped():
    body = """
        spirv.Branch ^first
      ^second:
        %b = spirv.IMul %a, %a : i32
        spirv.Branch ^last
      ^dead:
        spirv.Unreachable
      ^first:
        %a = spirv.IAdd %one, %one : i32
        spirv.Branch ^second
      ^last:"""
    assert "OpUnreachable" not in listing(body)


def test_a_long_chain_of_specialized_operations():
    links = "".join(
        f'%s{i + 1} = spirv.SpecConstantOperation wraps "spirv.IAdd"(%s{i}, %one) : (i32, i32) -> i32\n'
        for i in range(2000)
    )
    body = f"%s0 = spirv.mlir.referenceof @n : i32\n{links}%use = spirv.IMul %s2000, %one : i32"
    assert listing(body, "spirv.SpecConstant @n = 1 : i32").count("OpSpecConstantOp") == 2000


def test_graphs():
    tensor = "!spirv.arm.tensor<2x3xi32>"
    binary = serialize(
        spirvana.parse(f"""
        spirv.module Logical Vulkan requires #spirv.vce<v1.5, [VulkanMemoryModel, Shader, TensorsARM, GraphARM], [SPV_ARM_tensors, SPV_ARM_graph]> {{
          spirv.GlobalVariable @in bind(0, 0) : !spirv.ptr<{tensor}, UniformConstant>
          spirv.GlobalVariable @copy bind(0, 1) : !spirv.ptr<{tensor}, UniformConstant>
          spirv.GlobalVariable @weights bind(0, 2) : !spirv.ptr<{tensor}, UniformConstant>
          spirv.ARM.GraphEntryPoint @g, @in, @copy, @weights
          spirv.ARM.Graph @g(%x: {tensor}) -> ({tensor}, {tensor}) attributes {{entry_point = true}} {{
            %w = spirv.ARM.GraphConstant {{graph_constant_id = 9 : i32}} : {tensor}
            spirv.ARM.GraphOutputs %x, %w : {tensor}, {tensor}
          }}
        }}""")
    )
    spirv_val(binary, "spv1.5")
    assert "spirv.ARM.GraphConstant" in str(spirvana.deserialize(binary))
    assert differences(binary, through_text(binary)) == []


def test_lines_are_written_on_request():
    parsed = module("%a = spirv.IAdd %one, %one : i32\n" + SELECTION)
    assert "OpLine" not in spirv_dis(serialize(parsed))
    binary = serialize(parsed, debug_lines=True)
    spirv_val(binary)
    assert re.search(r"OpLine %\w+ 8 \d+\n.*OpIAdd", spirv_dis(binary))


def test_the_module_is_left_as_it_was():
    parsed = module(SELECTION)
    before = str(parsed)
    assert serialize(parsed) == serialize(parsed) and str(parsed) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module {}", "exactly one 'spirv.module'"),
        ("spirv.module Logical GLSL450 {}", "--spirv-update-vce"),
        (
            'spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> { spirv.SpecConstant @"a\\00b" = 1 : i32 }',
            "'spirv.SpecConstant' .*NUL",
        ),
        (
            'spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> { "spirv.mlir.instruction"() {opcode = "OpUndef", operands = [1], type = i32} : () -> () }',
            "too many operands",
        ),
    ],
)
def test_refusals(text, message):
    with pytest.raises(spirvana.InvalidError, match=message):
        serialize(spirvana.parse(text))


def test_mlir_target_tests_serialize_to_a_fixed_point(corpus):
    folder, count = corpus / "mlir-21", 0
    for row in (folder / "cases.tsv").read_text().splitlines():
        path, number, verdict = row.split("\t")[:3]
        if not (path.startswith("Target/") and verdict == "accept"):
            continue
        chunk = re.split(r"(?m)^// -----$", (folder / path).read_text())[int(number)]
        if "expected-error" in chunk:
            with pytest.raises(spirvana.Error):
                serialize(spirvana.parse(chunk))
            continue
        if path.endswith(
            ("/struct.mlir", "/undef.mlir")
        ):  # Shaders need the layouts that these lack.
            chunk = chunk.replace("[Shader]", "[Kernel]")
        parsed = spirvana.parse(chunk)
        for op in [op for op in parsed.walk() if op.name == "spirv.module"]:
            once = serialize(spirvana.deserialize(serialize(op)))
            assert serialize(spirvana.deserialize(once)) == once, f"{path} {number}"
            count += 1
    assert count > 100
