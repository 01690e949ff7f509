"""Kernels print, on Vulkan and on the simulator."""

import ctypes

import numpy as np
import pytest

import spirvana
from spirvana.runtime.printf import format_message
from spirvana.runtime.rewriting.printing import print_to_buffer
from support.oracles import glslang, spirv_val
from support.shaders import compile_glsl

HOST = r"""
func.func @main(%n: index) {
  %one = arith.constant 1 : index
  vector.print str "before\n"
  gpu.launch blocks(%x, %y, %z) in (%a = %n, %b = %one, %c = %one)
             threads(%u, %v, %w) in (%d = %one, %e = %one, %f = %one) {
    %i = arith.index_cast %x : index to i32
    %byte = arith.constant -3 : i8
    %wide = arith.constant -5000000000 : i64
    %float = arith.sitofp %i : i32 to f32
    gpu.printf "block %d: %d %lld %.2f 100%%\n", %i, %byte, %wide, %float : i32, i8, i64, f32
    gpu.terminator
  }
  vector.print str "after\n"
  return
}"""


def test_gpu_printf_keeps_its_place_among_the_hosts_prints(device, capsys):
    program = spirvana.compile(HOST, device=device)
    for count in (3, 2, 3):
        program(count)
        first, *lines, last = capsys.readouterr().out.splitlines()
        assert (first, last) == ("before", "after")
        assert sorted(lines) == [f"block {i}: -3 -5000000000 {i}.00 100%" for i in range(count)]


def test_the_least_target_prints(capsys):
    with pytest.raises(spirvana.UnsupportedError, match="printing an i64 needs the capability"):
        spirvana.compile(HOST, device="sim:phone")
    spirvana.compile(HOST.replace("-5000000000", "-5").replace("i64", "i32"), device="sim:phone")(1)
    assert "block 0: -3 -5 0.00" in capsys.readouterr().out


def test_debug_printf_in_divergent_control_flow(device, capsys):
    binary = compile_glsl(
        "",
        r"""for (uint k = 0; k < i; k++) if (k != 1) debugPrintfEXT("%u %u %v2f %lu %d\n",
            i, k, vec2(0.5, i), uint64_t(1) << 40, k == 0);""",
        size=4,
        extensions=["EXT_debug_printf"],
    )
    spirv_val(print_to_buffer(binary, 0)[0])
    spirvana.compile(binary, device=device)(grid=1)
    assert sorted(capsys.readouterr().out.splitlines()) == [
        f"{i} {k} 0.500000, {i}.000000 {2**40} {int(k == 0)}"
        for i, k in [(1, 0), (2, 0), (3, 0), (3, 2)]
    ]


def test_spirv_1_0_gets_the_extension_for_its_log():
    source = """#version 450
    #extension GL_EXT_debug_printf : require
    void main() { debugPrintfEXT("hello"); }"""
    spirv_val(print_to_buffer(glslang(source, env="vulkan1.0"), 0)[0], "vulkan1.0")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, np.uint32(2**32 - 42)) for text in ["%d", "%u", "%#x", "%-6d|", "%+07i", "%o"]),
        *((text, np.float64(-1234.5)) for text in ["%f", "%10.1e", "%g", "%a", "%.0f"]),
        ("%c%%", np.uint32(65)),
    ],
)
def test_formats_are_those_of_c(text, value):
    expected = ctypes.create_string_buffer(64)
    argument = ctypes.c_double(value) if value.dtype.kind == "f" else ctypes.c_uint32(value)
    ctypes.CDLL(None).snprintf(expected, 64, text.encode(), argument)
    assert format_message(text, [np.array([value])]) == expected.value.decode()
