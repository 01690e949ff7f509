"""`spirvana link`: each entry point of the result does what it did in its own module."""

import numpy as np
import pytest

import spirvana
from spirvana.cli import main
from support.mlir_text import chunks
from support.oracles import glslang, spirv_dis, spirv_val

FIRST = """#version 450
layout(local_size_x = 4) in;
layout(constant_id = 0) const int N = 2;
struct Inner { float x; };
layout(binding = 0) buffer Data { Inner items[]; } data;
shared float table[N];
float helper(float x) { return x * N; }
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i == 0) table[N - 1] = 7;
  barrier();
  data.items[i].x = helper(data.items[i].x) + table[N - 1];
}"""
# The same names with other meanings, another workgroup size, and one more capability.
SECOND = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 2) in;
layout(constant_id = 1) const int N = 3;
struct Inner { float unused, x; };
layout(binding = 0) buffer Data { Inner items[]; } data;
shared float table[N];
float helper(float x) { return float(double(x) - N); }
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i == 0) table[N - 1] = 9;
  barrier();
  data.items[i].x = helper(data.items[i].x) + table[N - 1];
}"""
IMPORT = """
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader, Linkage], []> {
  spirv.GlobalVariable @data bind(0, 0) : !spirv.ptr<!spirv.struct<(f32 [0])>, StorageBuffer>
  spirv.func @declared(f32) -> f32 "None" attributes {
    linkage_attributes = #spirv.linkage_attributes<linkage_name = "twice", linkage_type = <Import>>}
  spirv.func @main() "None" {
    %zero = spirv.Constant 0 : i32
    %data = spirv.mlir.addressof @data : !spirv.ptr<!spirv.struct<(f32 [0])>, StorageBuffer>
    %p = spirv.AccessChain %data[%zero] : !spirv.ptr<!spirv.struct<(f32 [0])>, StorageBuffer>, i32 -> !spirv.ptr<f32, StorageBuffer>
    %x = spirv.Load "StorageBuffer" %p : f32
    %y = spirv.FunctionCall @declared(%x) : (f32) -> f32
    spirv.Store "StorageBuffer" %p, %y : f32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}"""
EXPORT = """
spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader, Linkage], []> {
  spirv.func @defined(%x: f32) -> f32 "None" attributes {
    linkage_attributes = #spirv.linkage_attributes<linkage_name = "twice", linkage_type = <Export>>} {
    %y = spirv.FAdd %x, %x : f32
    spirv.ReturnValue %y : f32
  }
}"""


@pytest.fixture
def link(tmp_path):
    """Gives the output's contents, or None if the command fails."""

    def run(*sources, output="out.spv"):
        paths = []
        for number, source in enumerate(sources):
            is_text = isinstance(source, str)
            paths.append(tmp_path / f"in{number}.{'mlir' if is_text else 'spv'}")
            paths[-1].write_bytes(source.encode() if is_text else source)
        if main(["link", *map(str, paths), "-o", str(tmp_path / output)]):
            assert not (tmp_path / output).exists()
            return None
        return (tmp_path / output).read_bytes()

    return run


def result(binary, entry=None):
    data = np.arange(1, 9, dtype="f4")
    spirvana.compile(binary, entry, device="sim")(data, grid=(1, 1, 1))
    return data.tolist()


@pytest.mark.parametrize("flags", [(), ("-g0",), ("-gV",)], ids=["names", "no names", "debug"])
@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])
def test_shaders_whose_names_clash(link, flags, env):
    binaries = [glslang(FIRST, *flags), glslang(SECOND, *flags, env=env), glslang(FIRST, *flags)]
    linked = link(*binaries)
    spirv_val(linked)
    for entry, binary in zip(["main", "main_1", "main_2"], binaries, strict=True):
        assert result(linked, entry) == result(binary)


def test_text_and_binaries_mix(link):
    second = str(spirvana.deserialize(glslang(SECOND)))
    text = link(glslang(FIRST), second, output="out.mlir").decode()
    assert text.count('built_in("GlobalInvocationId")') == 1
    assert result(text, "main_1") == result(second)


def test_entry_points_of_different_stages_keep_their_name(link):
    vertex = glslang("#version 450\nvoid main() { gl_Position = vec4(1); }", stage="vert")
    spirv_val(linked := link(vertex, glslang(FIRST)))
    entry_points = [line for line in spirv_dis(linked).splitlines() if "OpEntryPoint" in line]
    assert ['"main"' in line for line in entry_points] == [True, True]


def test_an_import_finds_its_export(link):
    linked = link(IMPORT, EXPORT)
    spirv_val(linked)
    assert result(linked)[0] == 2


SPECIALIZED_SIZE = SECOND.replace("local_size_x = 2", "local_size_x_id = 5")


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([IMPORT, EXPORT.replace("f32", "f64")], 'imports "twice" as (f32) -> f32, but'),
        ([EXPORT, EXPORT], 'exports "twice", and so does'),
        ([IMPORT, EXPORT.replace("GLSL450", "Simple")], "has the memory model Simple, but"),
        ([IMPORT, "spirv.module Logical GLSL450 {}"], "only some modules have `requires"),
        ([IMPORT, "func.func private @f()"], "in1.mlir holds no spirv.module"),
        ([FIRST, SPECIALIZED_SIZE], "in1.spv: error: 'spirv.module' cannot share a module"),
    ],
    ids=range(6),
)
def test_refusals(link, capsys, sources, message):
    assert link(*(glslang(s) if s.startswith("#version") else s for s in sources)) is None
    assert message in capsys.readouterr().err


def test_shaders_with_the_same_specialized_size(link):
    binary = glslang(SPECIALIZED_SIZE)
    spirv_val(linked := link(binary, binary))
    assert result(linked, "main_1") == result(binary)


def test_corpus(corpus, link):
    folder = corpus / "mlir-21/Dialect/SPIRV/Linking/ModuleCombiner"
    texts = [text for path in folder.iterdir() for text in chunks(path.read_text(encoding="utf-8"))]
    assert texts
    for number, text in enumerate(texts):
        linked = link(text, output=f"out{number}.mlir")
        assert (linked is None) == ("expected-error" in text or "spirv.module" not in text)
