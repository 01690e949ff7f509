"""Each workaround changes the code as it should, only where its quirk is named, and not the values.

No driver that CI has shows NVIDIA's faults, so these tests look at the instructions.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import spirvana
from spirvana.lowering.workarounds.avoid_faults import STAGES
from spirvana.target import PROFILES, attach, profile
from spirvana.target.quirks import QUIRKS
from support.devices import swiftshader
from support.oracles import glslang, mlir_opt, spirv_dis, spirv_val

PLAIN = profile("h100").replace(quirks=frozenset())
DTYPES = {"i1": bool, "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "f32": "f4", "f64": "f8"}


def kernel(source, result, body):
    return f"""module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
    gpu.func @main(%in: memref<6x{source}>, %out: memref<6x{result}>) kernel attributes {{known_block_size = array<i32: 6, 1, 1>}} {{
      %id = gpu.thread_id x
      %a = memref.load %in[%id] : memref<6x{source}>
      {body.replace(";", " ")}
      memref.store %r, %out[%id] : memref<6x{result}>
      gpu.return
    }} }} }}"""


def reproducer(name):
    return kernel(*QUIRKS[name].types, QUIRKS[name].reproducer)


def code_of(text, target):
    binary = spirvana.compile(text, target=target, device="sim:h100").kernels[0].spirv
    spirv_val(binary)
    return spirv_dis(binary)


def hidden_ids(code):
    ids = (
        set(re.findall(r"(%\w+) = OpBitwise(?:Or|Xor)", code)) if "NumWorkgroups" in code else set()
    )
    return ids | {to for to, of in re.findall(r"(%\w+) = OpBitcast \S+ (%\w+)", code) if of in ids}


def hides_operand(instruction):
    return lambda code: any(hidden_ids(code) & set(line.split()) for line in re.findall(rf"{instruction} (.*)", code))  # fmt: skip


def hides_result(instruction):
    def check(code):
        results = re.findall(rf"(%\w+) = {instruction}", code)
        return any(re.search(rf"OpBitwiseOr \S+ {result} ", code) for result in results)

    return check


def lacks(pattern):
    return lambda code: not re.search(pattern, code)


def has(pattern):
    return lambda code: bool(re.search(pattern, code))


def stores_a_phi(code):
    stored = re.search(r"OpStore \S+ (%\w+)", code)[1]
    return f"{stored} = OpPhi" in code


NEGATED = "%k = arith.constant 1 : i32  %n = arith.subi %k, %a : i32"
# One case for each workaround: its quirk, what holds with it alone, and a kernel if not the quirk's.
CASES = [
    ("float-choice", hides_operand(r"OpFOrd\w+"), None),
    ("negated-zero", lacks("OpFNegate"), None),
    ("dropped-narrowing", has("OpBitwiseOr"), None),
    ("narrow-negation", hides_result("OpISub %ushort"), None),
    ("narrow-negation", hides_operand("OpUConvert %uchar"), kernel("i32", "i8", f"{NEGATED} %r = arith.trunci %n : i32 to i8")),
    ("narrow-negation", hides_operand("OpBitwiseAnd"), kernel("i32", "i32", f"{NEGATED} %m = arith.constant 255 : i32  %r = arith.andi %n, %m : i32")),
    ("conditional-sum-64", hides_result("OpISub %ulong"), None),
    ("conditional-sum-64", hides_operand("OpUMod"), kernel("i64", "i64", "%k = arith.constant -3 : i64  %r = arith.remui %a, %k : i64")),
    ("constant-shift", hides_operand("OpShiftLeftLogical"), None),
    ("merged-narrow-tests", hides_operand("OpIEqual"), None),
    ("merged-narrow-tests", hides_operand("OpSGreaterThan"), None),
    ("unsigned-maximum", hides_operand("UMax"), None),
    ("narrow-bit-count", hides_operand("OpBitCount"), None),
    ("vector-division-64", lacks("Op[SU]Div"), None),
    ("conversion-to-64", lacks("OpConvertFTo. %ulong"), None),
    ("carried-boolean", lacks("OpPhi %bool"), None),
    ("folded-zero", lacks("OpFMul"), None),
    ("round-trip-zero", hides_result("OpConvertFToS"), None),
    ("round-even-64", lacks("RoundEven"), None),
    ("unsigned-conversion", lacks("OpConvertUToF"), None),
    ("extended-comparison", hides_result("OpSConvert"), None),
    ("values-after-loop", stores_a_phi, None),
    ("partial-subgroup", has("SubgroupSize"), None),
    ("swapped-loop-values", has("OpSelectionMerge"), None),
    ("branches-in-loop", lambda code: code.count("OpSelectionMerge") == 2, None),
    ("inferred-zero", hides_operand("OpFMul"), None),
]  # fmt: skip
NOT_DEFAULT = {"swapped-loop-values", "inferred-zero", "branches-in-loop"}


@pytest.mark.parametrize(("name", "holds", "text"), CASES, ids=[case[0] for case in CASES])
def test_a_workaround_applies_where_its_quirk_is_named(name, holds, text):
    text = text or reproducer(name)
    assert not holds(code_of(text, PLAIN))
    assert holds(code_of(text, PLAIN.replace(quirks=frozenset({name}))))
    assert name in NOT_DEFAULT or holds(code_of(text, profile("h100")))


def test_every_workaround_has_a_case_and_a_quirk():
    names = sorted(workaround.quirk for stage in STAGES for workaround in stage)
    assert names == sorted(name for name, _, _ in CASES)
    assert set(names) == set(QUIRKS)


def test_vulkan_profiles_have_the_default_quirks_and_opencl_none():
    for target in PROFILES.values():
        assert target.quirks == (set() if target.is_opencl else set(QUIRKS) - NOT_DEFAULT)


def arrays_for(source, result):
    def shape_and_dtype(type):
        vector = re.fullmatch(r"vector<(\d)x(\w+)>", type)
        return ((6, int(vector[1])), DTYPES[vector[2]]) if vector else ((6,), DTYPES[type])

    shape, dtype = shape_and_dtype(source)
    values = np.resize([-128, -0.0, 1.5, 77, -2.5, 0, 26], shape).astype(dtype)
    return values, np.zeros(*shape_and_dtype(result))


@pytest.mark.parametrize("name", QUIRKS)
def test_workarounds_change_no_value_on_a_faultless_device(name):
    results = []
    for quirks in (frozenset(), frozenset(QUIRKS)):
        target = PLAIN.replace(quirks=quirks)
        values, out = arrays_for(*QUIRKS[name].types)
        spirvana.compile(reproducer(name), target=target, device="sim:h100")(
            values, out, grid=(1, 1, 1)
        )
        results.append(out.tobytes())
    assert results[0] == results[1]


MAGNITUDE = kernel("f32", "f32", """%z = arith.constant 0.0 : f32  %p = arith.cmpf olt, %a, %z : f32
    %n = arith.negf %a : f32  %r = arith.select %p, %n, %a : f32""")  # fmt: skip


def converted(text, passes):
    module = spirvana.parse(text)
    spirvana.run_passes(module, passes)
    return next(op for op in module.walk() if op.name == "spirv.module")


def test_the_conversion_emits_plain_spirv():
    names = [op.name for op in converted(MAGNITUDE, "convert-gpu-to-spirv").walk()]
    start = names.index("spirv.FOrdLessThan")
    assert names[start : start + 3] == ["spirv.FOrdLessThan", "spirv.FNegate", "spirv.Select"]
    assert "spirv.Bitcast" not in names


def test_swiftshader_builds_a_loop_of_many_branches():
    """Without the workaround it would take 2**24 steps, and with a few more all the memory."""
    steps = "".join(
        f"""%k{n} = arith.constant {n + 2} : i32  %p{n} = arith.cmpi ugt, %x{n}, %k{n} : i32
        %x{n + 1} = scf.if %p{n} -> i32 {{
          %loaded = memref.load %in[%id] : memref<6xi32>
          %y = arith.addi %x{n}, %loaded : i32  scf.yield %y : i32
        }} else {{ scf.yield %x{n} : i32 }} """
        for n in range(24)
    )
    body = f"""%z = arith.constant 0 : i32  %k = arith.constant 1 : i32
      %r = scf.for %i = %z to %a step %k iter_args(%x0 = %a) -> i32 : i32 {{
        {steps} scf.yield %x24 : i32 }}"""
    values, out = np.arange(6, dtype=np.int32), np.zeros(6, np.int32)
    start = time.process_time()
    spirvana.compile(kernel("i32", "i32", body), device=swiftshader())(values, out, grid=1)
    assert time.process_time() - start < 5
    assert out.tolist() == [0, 1, 2, *(a + 24 * a * a for a in (3, 4, 5))]


def test_opencl_gets_no_workaround():
    text = kernel("f32", "f64", "%x = arith.addf %a, %a : f32  %r = arith.extf %x : f32 to f64")
    target = profile("opencl2.2").replace(quirks=frozenset(QUIRKS))
    assert "min" not in spirv_dis(spirvana.compile(text, target=target).kernels[0].spirv).lower()


@pytest.mark.parametrize("name", sorted(set(QUIRKS) - NOT_DEFAULT))
def test_input_in_the_spirv_dialect_gets_the_workarounds(name):
    _, holds, _ = next(case for case in CASES if case[0] == name)
    text = str(converted(reproducer(name), "convert-gpu-to-spirv"))
    binary = spirvana.compile(text, device="sim:h100").kernels[0].spirv
    spirv_val(binary)
    assert holds(spirv_dis(binary))


SIGNED_SHADER = """spirv.module Logical GLSL450 {
  spirv.GlobalVariable @count built_in("NumWorkgroups") : !spirv.ptr<vector<3xui32>, Input>
  spirv.GlobalVariable @data bind(0, 0) : !spirv.ptr<!spirv.struct<(!spirv.array<2 x vector<2xsi64>, stride=16> [0])>, StorageBuffer>
  spirv.func @main() "None" {
    %data = spirv.mlir.addressof @data : !spirv.ptr<!spirv.struct<(!spirv.array<2 x vector<2xsi64>, stride=16> [0])>, StorageBuffer>
    %c0 = spirv.Constant 0 : si32
    %minus = spirv.Constant -1 : si32
    %c1 = spirv.SNegate %minus : si32
    %p = spirv.AccessChain %data[%c0, %c0] : !spirv.ptr<!spirv.struct<(!spirv.array<2 x vector<2xsi64>, stride=16> [0])>, StorageBuffer>, si32, si32 -> !spirv.ptr<vector<2xsi64>, StorageBuffer>
    %q = spirv.AccessChain %data[%c0, %c1] : !spirv.ptr<!spirv.struct<(!spirv.array<2 x vector<2xsi64>, stride=16> [0])>, StorageBuffer>, si32, si32 -> !spirv.ptr<vector<2xsi64>, StorageBuffer>
    %a = spirv.Load "StorageBuffer" %p : vector<2xsi64>
    %b = spirv.Load "StorageBuffer" %q : vector<2xsi64>
    %quotient = spirv.SDiv %a, %b : vector<2xsi64>
    %sum = spirv.IAdd %quotient, %b : vector<2xsi64>
    %rest = spirv.SMod %a, %b : vector<2xsi64>
    spirv.Store "StorageBuffer" %p, %sum : vector<2xsi64>
    spirv.Store "StorageBuffer" %q, %rest : vector<2xsi64>
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}"""


def test_a_shader_with_signed_types_and_its_own_built_in(device):
    module = spirvana.parse(SIGNED_SHADER)
    spirvana.run_passes(module, "spirv-avoid-driver-faults")
    assert "spirv.SDiv" not in str(spirvana.parse(str(module)))
    program = spirvana.compile(SIGNED_SHADER, device=device)
    spirv_val(program.kernels[0].spirv)
    data = np.int64([[-7, 2**40], [2, -3]])
    program(data, grid=(1, 1, 1))
    assert data.tolist() == [[-3 + 2, -(2**40 // 3) - 3], [-7 % 2, 2**40 % -3]]


GLSL = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_KHR_shader_subgroup_basic : enable
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int64_t K = 3;
layout(binding = 0) buffer B { i64vec3 a, b; i16vec4 s; int8_t c; uint8_t d; f16vec3 h; dvec3 e; vec2 f; int i; uint n; };
void main() {
  a = a / b + a % b * (K + 1) << 3;
  s = min(-s, abs(s)) << int16_t(2);
  c = max(c, int8_t(-c));
  d = uint8_t(-i) >> 1;
  h = mix(-h, h, lessThan(h, h.zxy));
  e = roundEven(e) + dvec3(vec3(h * h));
  precise vec2 g = f * 0.0;
  b.xy = i64vec2(g);
  n = max(n, 0u) + gl_NumSubgroups + gl_NumWorkGroups.x + bitCount(n);
  bool p = i > 3;
  for (int j = 0; j < i; j++) { p = !p; if (j == 7) break; if (f.x > j) continue; n++; }
  n += uint(p);
}"""


@pytest.mark.parametrize("flags", [(), ("-Os",), ("-gVS",)])
def test_another_compilers_shader_stays_valid(flags):
    module = spirvana.deserialize(glslang(GLSL, *flags, env="vulkan1.3"))
    spirvana.run_passes(module, "spirv-avoid-driver-faults")
    assert "spirv.SDiv" not in str(module)
    spirv_val(spirvana.serialize(spirvana.parse(str(module))))


@pytest.mark.parametrize("name", QUIRKS)
def test_the_pass_leaves_valid_ir(name):
    module = spirvana.parse(
        reproducer(name).replace("arith.constant true", "arith.cmpi eq, %a, %k : i32")
    )
    attach(module, PLAIN.replace(quirks=frozenset(QUIRKS)))
    spirvana.run_passes(module, "convert-gpu-to-spirv,spirv-avoid-driver-faults")
    mlir_opt(str(spirvana.parse(str(module))))


def test_an_unknown_quirk_is_refused():
    with pytest.raises(spirvana.InvalidError, match="no quirk 'flaot-choice'; choose from"):
        code_of(MAGNITUDE, PLAIN.replace(quirks=frozenset({"flaot-choice"})))


def test_the_page_is_current():
    generator = Path(__file__).parents[3] / "tools" / "generate_driver_faults.py"
    done = subprocess.run([sys.executable, generator, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
