"""The public functions: sources, entries, targets and SPIR-V programs."""

import gc
import re
from dataclasses import replace

import numpy as np
import pytest

import spirvana
from spirvana.target import profile
from support.oracles import glslang, spirv_as, spirv_val

TARGET_ENV = (
    "spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader], []>, #spirv.resource_limits<>>"
)
SHADER = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float BIAS = 0.5;
layout(set = 1, binding = 0) uniform Settings { float gains[2]; vec3 shift; } settings;
layout(set = 0, binding = 3) buffer Values { float values[]; };
layout(push_constant) uniform Constants { uint count; vec2 scale; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) values[i] = values[i] * settings.gains[1] * scale.y + settings.shift.z + BIAS;
}"""


def kernel(name="main", element="f32"):
    return f"""gpu.func @{name}(%a: memref<?x{element}>) kernel {{
      %i = gpu.block_id x
      %x = memref.load %a[%i] : memref<?x{element}>
      %y = arith.addf %x, %x : {element}
      memref.store %y, %a[%i] : memref<?x{element}>
      gpu.return
    }}"""


def constant(name, value, visibility=""):
    return f"func.func {visibility} @{name}() -> i32 {{ %c = arith.constant {value} : i32\n return %c : i32 }}\n"


DOUBLE = f"gpu.module @m {{ {kernel()} }}"


class Printable:
    def __str__(self):
        return DOUBLE


def test_every_public_name_resolves():
    assert all(getattr(spirvana, name) for name in dir(spirvana))
    with pytest.raises(AttributeError):
        spirvana.missing  # noqa: B018


def test_kinds_of_source(tmp_path):
    path = tmp_path / "déjà vu.mlir"
    path.write_bytes(b"\xef\xbb\xbf" + DOUBLE.replace("\n", "\r\n").encode())
    for source in (DOUBLE, path, str(path), Printable(), spirvana.parse(DOUBLE)):
        values = np.float32([1, 2])
        spirvana.compile(source, device="sim")(values, grid=2)
        assert values.tolist() == [2, 4]
    assert gc.isenabled()


def test_compiling_leaves_a_parsed_module_alone():
    module = spirvana.parse(DOUBLE)
    before = str(module)
    spirvana.compile(module, target="vulkan1.1")
    assert str(module) == before


@pytest.mark.parametrize(
    ("text", "entry", "expected"),
    [
        (constant("other", 1) + constant("main", 2), None, 2),
        (constant("only", 3), None, 3),
        (constant("helper", 1, "private") + constant("model", 4), None, 4),
        (constant("main", 1) + constant("b", 5), "@b", 5),
        (f"module @inner {{ {constant('f', 6)} }}" + constant("g", 1), "inner::f", 6),
        (constant("main", 7) + 'func.func @odd() { "my.op"() : () -> ()\n return }', None, 7),
    ],
)
def test_choice_of_entry(text, entry, expected):
    assert spirvana.compile(text, entry, "sim")() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((constant("a", 1) + constant("b", 2),), "several entries; choose .*: a, b"),
        ((constant("a", 1), "main"), "no entry 'main'; there are: a"),
        (("",), "no function, kernel or entry point"),
        ((DOUBLE, None, None, "vulkan9"), "unknown target 'vulkan9'"),
        ((DOUBLE, None, None, 1.3), "a target is"),
        ((DOUBLE, 5), "an entry is"),
        ((DOUBLE, None, "tpu"), "unknown device 'tpu'"),
        (("missing.mlir",), "cannot read missing.mlir"),
        ((b"\x03\x02\x23\x07\0\0",), "word|bytes"),
    ],
)
def test_misuse_is_an_invalid_error(arguments, message):
    with pytest.raises(spirvana.InvalidError, match=message):
        spirvana.compile(*arguments)


@pytest.mark.parametrize("call", ["serialize", "deserialize"])
def test_wrong_kind_of_argument(call):
    with pytest.raises(spirvana.InvalidError, match="expected"):
        getattr(spirvana, call)("module {}")


def test_target_comes_from_the_argument_then_the_module_then_the_device():
    wide = f"gpu.module @m {{ {kernel(element='f64')} }}"
    narrow = f"module attributes {{{TARGET_ENV}}} {{ {wide} }}"

    def has_doubles(source, **options):
        return "Float64" in spirvana.compile(source, **options).kernels[0].requires.capabilities

    assert has_doubles(narrow, target="vulkan1.2", device="sim:phone")
    assert has_doubles(wide, device="sim:h100")
    assert not has_doubles(narrow, device="sim:h100")
    assert not has_doubles(wide, device="sim:phone")
    custom = replace(profile("vulkan1.1"), capabilities=frozenset({"Shader"}))
    assert not has_doubles(wide, target=custom)


@pytest.mark.parametrize(
    "target", ["vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4", "opencl2.2"]
)
def test_a_program_records_only_what_it_needs(target):
    (compiled,) = spirvana.compile(DOUBLE, target=target).kernels
    spirv_val(compiled.spirv, target)
    assert {"Float64", "Float16", "Int8"}.isdisjoint(compiled.requires.capabilities)


def test_our_own_binary_runs_like_its_source(device):
    binary = spirvana.compile(DOUBLE, target="vulkan1.1").kernels[0].spirv
    values = np.float32([1, 2, 3])
    spirvana.compile(binary, device=device)(values, grid=2)
    assert values.tolist() == [2, 4, 3]


def test_glslang_shader_with_uniforms_and_constants(device):
    binary = glslang(SHADER)
    dtypes = spirvana.buffer_dtypes(binary)
    settings = np.zeros((), dtypes["settings"])
    settings["gains"]["value"], settings["shift"] = [0, 3], [0, 0, 100]
    block = np.array((3, (0, 2)), dtypes["Constants"])
    program = spirvana.compile(binary, device=device)
    for constants in ((3, [0.0, 2.0]), (block,)):
        values = np.float32([1, 2, 3, 4])
        program(values, settings, *constants, grid=2, specialization={0: 2, "BIAS": 0.25})
        assert values.tolist() == [106.25, 112.25, 118.25, 4]


def test_binary_outside_the_target_is_refused():
    binary = glslang(SHADER.replace("float values", "double values"))
    with pytest.raises(spirvana.UnsupportedError, match="phone lacks: capability Float64"):
        spirvana.compile(binary, target="phone")


def test_binaries_that_cannot_run_say_why():
    fragment = glslang("#version 450\nvoid main() {}", stage="frag")
    with pytest.raises(spirvana.UnsupportedError, match=r"only compute shaders .* Fragment"):
        spirvana.compile(fragment)
    image = "#version 450\nlayout(binding = 2, r32f) uniform imageCube i; void main() { imageStore(i, ivec3(0), vec4(0)); }"
    with pytest.raises(
        spirvana.UnsupportedError, match="binding 2 is a Cube image, which Spirvana"
    ):
        spirvana.compile(glslang(image))


def test_invalid_binary_never_reaches_a_driver():
    binary = spirv_as("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %float = OpTypeFloat 32
        %one = OpConstant %float 1
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %sum = OpIAdd %float %one %one
        OpReturn
        OpFunctionEnd""")
    with pytest.raises(spirvana.InvalidError, match="IAdd"):
        spirvana.compile(binary)


@pytest.mark.parametrize(
    ("type_", "message"),
    [
        ("!spirv.struct<(!spirv.array<2 x i1>)>", "cannot hold an i1"),
        ("!spirv.array<2 x f32>", "in a struct"),
    ],
)
def test_invalid_buffer_never_reaches_a_driver(type_, message):
    with pytest.raises(spirvana.InvalidError, match=message):
        spirvana.compile(f"""spirv.module Logical GLSL450 {{
          spirv.GlobalVariable @v bind(0, 0) : !spirv.ptr<{type_}, StorageBuffer>
          spirv.func @main() "None" {{ spirv.Return }}
          spirv.EntryPoint "GLCompute" @main
        }}""")


def test_kernels_know_their_source_lines():
    (compiled,) = spirvana.compile(DOUBLE, target="vulkan1.1").kernels
    assert re.match(r"%y = arith.addf", {x.line: x.text for x in compiled.sources}[4])
