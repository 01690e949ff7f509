"""`opt`, `translate` and `layout`."""

import numpy as np
import pytest

import spirvana
from support.oracles import glslang, mlir_opt, spirv_val

LAYOUT = "decorate-spirv-composite-type-layout"
GOOD = "func.func private @good()\n"
BAD = "func.func @bad(%x: i32) {\n  %y = arith.addf %x, %x : i32\n  return\n}\n"


@pytest.mark.parametrize(
    "options",
    [
        [f"--{LAYOUT}=rule=scalar", "--cse"],
        [f"-{LAYOUT}=rule=scalar "],
        [f"--pass-pipeline=builtin.module(spirv.module({LAYOUT}{{rule=scalar}}), cse)"],
    ],
)
def test_spellings_of_passes(command, options):
    assert "stride=12" in mlir_opt(command("opt", *options, "block.mlir").out)


def test_generic_form_dumps_and_output_file(command, folder):
    outcome = command(
        "opt add.mlir --linalg-to-gpu --cse --mlir-print-ir-after-all --mlir-print-op-generic -o out.mlir"
    )
    assert outcome[:2] == (0, "")
    assert outcome.err.count("IR Dump After") == 2
    assert '"gpu.launch_func"' in (folder / "out.mlir").read_text()


@pytest.mark.parametrize(
    "options", ["--no-such-pass", "--cse=x=1", "--pass-pipeline=cse(", "--cse --pass-pipeline=cse"]
)
def test_wrong_passes_are_a_wrong_command_line(command, options):
    assert command(f"opt add.mlir {options}").status == 2


def test_split_input_goes_on_after_a_fault(command, folder):
    (folder / "split.mlir").write_bytes(
        f"{GOOD}// -----\n{BAD}// -----\n{GOOD}".replace("\n", "\r\n").encode()
    )
    outcome = command("opt split.mlir -split-input-file")
    assert (outcome.status, outcome.out.count("@good"), outcome.out.count("// -----")) == (1, 2, 2)
    assert outcome.err.startswith("split.mlir:4:")
    assert command("opt split.mlir --split-input-file -o out.mlir").status == 1
    assert not (folder / "out.mlir").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("// expected-error @+2 {{arith.addf}}\n" + BAD, ""),
        (
            BAD.replace(
                "{\n",
                "{\n// expected-error-re@below {{'arith.{{a.df}}'}}\n// expected-note@+1 {{x}}\n",
            ),
            "",
        ),
        (BAD.replace("i32\n", "i32 // expected-error {{addf}}\n"), ""),
        ("// expected-error @+1 {{arith.addf}}\n" + BAD, "was not produced"),
        ("// expected-error @+2 {{another}}\n" + BAD, "'arith.addf'"),
        ("// expected-error @below {{any}}\n" + GOOD, 'expected error "any" was not produced'),
    ],
)
def test_verify_diagnostics(command, folder, text, complaint):
    (folder / "case.mlir").write_text(f"{GOOD}// -----\n{text}")
    outcome = command("opt case.mlir --split-input-file --verify-diagnostics")
    assert outcome.status == bool(complaint)
    assert complaint in outcome.err


def test_translate_both_ways(command, folder):
    refusal = command("translate --serialize-spirv block.mlir -o block.spv")
    assert refusal.status == 1
    assert LAYOUT in refusal.err
    assert command(f"opt block.mlir --{LAYOUT} -o laid.mlir").status == 0
    assert (
        command("translate -no-implicit-module -serialize-spirv laid.mlir -o block.spv").status == 0
    )
    spirv_val((folder / "block.spv").read_bytes())
    text = command("translate --deserialize-spirv block.spv").out
    assert "@data bind(0, 1)" in mlir_opt(text)
    assert command("translate --test-spirv-roundtrip laid.mlir").out == text
    assert "not a SPIR-V binary" in command("translate --deserialize-spirv laid.mlir").err


def test_layout_table(command):
    assert command("layout block.mlir").out.splitlines()[:5] == [
        "data: StorageBuffer, set 0, binding 1, 52 bytes",
        "offset  size  stride  padding  member  type",
        "     0     4               12  m0      f32",
        "    16    28      16        4  m1      vector<3xf32>[2]",
        "    48     4                   m2      i32",
    ]
    assert "32 bytes" in command("layout block.mlir --rule scalar").out
    assert "PushConstant" in command("layout scale.mlir").out


def test_layout_of_a_binary_gives_a_dtype_that_the_shader_agrees_with(command, folder, device):
    binary = glslang("""#version 450
        struct Light { vec3 color; mat3 turn; };
        layout(binding = 0) buffer Scene { float total; Light lights[]; };
        void main() { total = lights[1].color.y + lights[1].turn[2][1]; }""")
    (folder / "scene.spv").write_bytes(binary)
    out = command("layout scene.spv").out
    assert "lights[0].turn" in out
    assert out.endswith(f"NumPy: np.{spirvana.buffer_dtypes(binary)['Scene']!r}\n")
    scene = np.zeros((), spirvana.buffer_dtypes(binary, length=2)["Scene"])
    scene["lights"][1]["color"] = 1, 2, 3
    scene["lights"][1]["turn"]["value"][2] = 10, 20, 30
    spirvana.compile(binary, device=device)(scene, grid=1)
    assert scene["total"] == 22
