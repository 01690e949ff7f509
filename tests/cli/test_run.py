"""`run`, `compile`, `bench` and `devices`."""

import re

import ml_dtypes
import numpy as np
import pytest

from spirvana.cli.values import read_arguments
from spirvana.plan import Parameter
from support.oracles import glslang, spirv_val

SUM = "out0: 2x2xf32\n[[11. 12.]\n [13. 14.]]\n"
INPUTS = "--input 2x2xf32=1,2,3,4 --input 2x2xf32=10"


def test_literals_in_and_results_printed(command, gpu):
    assert command(f"run add.mlir {INPUTS}") == (0, SUM, "")


def test_files_in_and_results_saved(command):
    a, b = np.float32([[1, 2], [3, 4]]), np.float32([[5, 6], [7, 8]])
    np.savez("both.npz", arg1=b, arg0=a, out0=a)
    np.save("a.npy", a)
    assert command("run add.mlir --device sim --input both.npz --output sum.npz") == (0, "", "")
    assert command("run add.mlir --device sim --input a.npy --input a.npy -o twice").status == 0
    np.testing.assert_array_equal(np.load("sum.npz")["out0"], a + b)
    np.testing.assert_array_equal(np.load("twice")["out0"], a + a)


def test_kernel_and_its_binary_show_the_updated_buffers(command):
    assert command("compile scale.mlir -o scale.spv --target vulkan1.1") == (0, "", "")
    for file in ("scale.mlir", "scale.spv"):
        outcome = command(f"run {file} --device sim --grid 3 --input 4xf32=1,2,3,4 --input 0.5")
        assert outcome == (0, "out0: 4xf32\n[0.5 1.  1.5 4. ]\n", "")


def test_glslang_binary(command, folder, gpu):
    source = """#version 450
        layout(constant_id = 3) const int STEP = 1;
        layout(binding = 0) uniform U { int base; };
        layout(binding = 1) buffer B { int x[]; };
        layout(push_constant) uniform P { int factor; };
        void main() { x[gl_WorkGroupID.x] = base + factor * STEP * int(gl_WorkGroupID.x); }"""
    (folder / "shader.spv").write_bytes(glslang(source))
    inputs = "--input 1xi32=100 --input 3xi32 --input i32=-2"
    outcome = command(f"run shader.spv {inputs} --grid 3,1,1 --specialize STEP=5")
    assert outcome.out.endswith("out1: 3xi32\n[100  90  80]\n"), outcome.err


def test_check_compares_with_the_simulator(command, folder, gpu):
    assert command(f"run add.mlir {INPUTS} --check")[:2] == (0, SUM)
    (folder / "race.mlir").write_text(
        (folder / "scale.mlir").read_text().replace("block_id x", "block_id y")
    )
    outcome = command("run race.mlir --grid 2 --input 4xf32=1 --input 2.0 --check")
    assert outcome.status == 1
    assert "race" in outcome.err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x2xi8=[[1, -2], [0x10, 255]]", np.int8([[1, -2], [16, -1]])),
        ("3xf16=inf -0 1e-3", np.float16([np.inf, -0.0, 1e-3])),
        ("2xi1=true,0", np.bool_([1, 0])),
        ("2xbf16=1.5", np.full(2, 1.5, ml_dtypes.bfloat16)),
        ("ui64=18446744073709551615", np.uint64(2**64 - 1)),
        ("0x3xf64=", np.zeros((0, 3))),
        ("1xcomplex<f32>=1+2j", np.complex64([1 + 2j])),
    ],
)
def test_literal(text, expected):
    (value,) = read_arguments([text], [])
    assert (value.dtype, value.shape, value.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )


def test_bfloat16_survives_a_numpy_file():
    np.save("x.npy", np.array([1.5], ml_dtypes.bfloat16))
    assert read_arguments(["x.npy"], [Parameter("x", "tensor", "bf16")])[0].tolist() == [1.5]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "required: COMMAND"),
        ("run", 2, "required: FILE"),
        ("run add.mlir --grid 1,a", 2, "expected X,Y,Z"),
        ("compile add.mlir -o x --target dx12", 2, "vulkan1.1"),
        ("bench add.mlir --repeat 0", 2, "positive integer"),
        ("run nothing.mlir", 1, "cannot read nothing.mlir: No such file"),
        ("run .", 1, "plan.json"),
        ("compile . -o x", 1, "Is a directory"),
        ("compile scale.mlir -o no/x.spv", 1, "cannot write no/x.spv"),
        ("run add.mlir --device sim", 1, "takes 2 arguments"),
        ("run add.mlir --device 99", 1, "Vulkan device"),
        ("run add.mlir --device sim --input 2x2xf32 --input 4xf32", 1, "argument 1: expected"),
        ("run add.mlir --device sim --input 2x2xf32=1,2,3", 1, "expected 4 values or one, got 3"),
        ("run add.mlir --device sim --input 2xi8=300", 1, "300 is out of range for i8"),
        ("run add.mlir --device sim --input 2xi32=1.5", 1, "expected i32"),
        ("run add.mlir --device sim --input 2xf32=1,x", 1, "'x' is not a number"),
        ("run add.mlir --device sim --input 2xfloat=1", 1, "no literal such as"),
        ("run add.mlir --device sim --input 999999999999x999999999999xf32", 1, "too big"),
        ("run add.mlir --device sim --input text.npy", 1, "not a NumPy file"),
        ("run add.mlir --device sim --input gap.npz", 1, "holds arg0, arg2"),
        ("run scale.mlir --device sim --input 4xf32 --input 1", 1, "give its grid"),
        ("run latin.mlir", 1, "latin.mlir:2: error: this is not UTF-8"),
        ("bench scale.mlir --device sim", 1, "give it with --input"),
    ],
)
def test_faults_have_a_message_and_a_status(command, folder, line, status, message):
    (folder / "text.npy").write_text("1,2,3")
    (folder / "latin.mlir").write_bytes(b"\n// caf\xe9")
    np.savez("gap.npz", arg0=0, arg2=0)
    outcome = command(line)
    assert outcome.status == status
    assert message in outcome.err


def test_saved_folder_runs(command, folder):
    assert command("compile add.mlir -o saved") == (0, "", "")
    (binary,) = folder.glob("saved/*.spv")
    spirv_val(binary.read_bytes(), "vulkan1.2")
    assert command(f"run saved --device sim {INPUTS}") == (0, SUM, "")
    for flag in ("--tune", "--demote-f64"):
        status, _, err = command(f"run saved {flag} {INPUTS}")
        assert status and flag in err and "were settled" in err


def test_failure_leaves_the_old_output(command, folder):
    (folder / "host.mlir").write_text("func.func @main() { return }")
    (folder / "out.spv").write_text("old")
    before = set(folder.iterdir())
    outcome = command("compile host.mlir -o out.spv")
    assert outcome.status == 1
    assert "0 kernels" in outcome.err
    assert (folder / "out.spv").read_text() == "old"
    assert set(folder.iterdir()) == before


def test_bench(command, gpu):
    outcome = command("bench add.mlir --repeat 2")
    assert re.search(r"\n\S+ +1 +[\d.]+ +100% +[\d.]+  add.mlir:\d\S*\ntotal", outcome.out), outcome


def test_devices(command, gpu):
    out = command("devices").out
    assert gpu.name in out
    assert re.search("^sim ", out, re.MULTILINE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x3xi8=[1 2 3][4 5 6]", np.int8([[1, 2, 3], [4, 5, 6]])),
        ("2x2xi8=[1,2,3,4]", np.int8([[1, 2], [3, 4]])),
        ("1x2x1xi8=[[[1],[2]]]", np.int8([[[1], [2]]])),
        ("2xf32=0x3F800000,0xFF800000", np.float32([1, -np.inf])),
        ("2xf8E4M3FN=1.5,0x38", np.array([1.5, 1], ml_dtypes.float8_e4m3fn)),
    ],
)
def test_brackets_and_bits(text, expected):
    np.testing.assert_array_equal(read_arguments([text], [])[0], expected, strict=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x3xf32=[[1,2],[3,4],[5,6]]", "the brackets give the shape (3, 2), not (2, 3)"),
        ("6xf32=[[1,2],[3,4],[5,6]]", "the brackets give the shape (3, 2), not (6,)"),
        ("2x2xf32=[[1],[2,3,4]]", "differ in length or depth"),
        ("2xf32=[1,2", "never closed"),
        ("2xf32=1,2]", "closes nothing"),
        ("f16=0x3F800000", "is not the 16 bits of an f16"),
    ],
)
def test_literals_that_would_be_misread(command, text, message):
    outcome = command("run add.mlir --device sim --input", text)
    assert outcome.status == 1
    assert message in outcome.err


@pytest.mark.parametrize(
    ("text", "value"), [("-1e-3", -1e-3), ("-inf", -np.inf), ("0x40000000", 2)]
)
def test_a_bare_number_and_one_array_out(command, text, value):
    line = f"run scale.mlir --device sim --grid 4 --input 4xf32=1 --input {text} --output o.npy"
    assert command(line).status == 0
    np.testing.assert_array_equal(np.load("o.npy"), np.full(4, value, np.float32), strict=True)


def test_two_arrays_do_not_fit_an_npy_file(command, folder):
    (folder / "two.mlir").write_text(
        "func.func @main(%a: f32) -> (f32, f32) { return %a, %a : f32, f32 }"
    )
    outcome = command("run two.mlir --device sim --input 1 --output o.npy")
    assert "o.npy can hold one array, but there are 2" in outcome.err
    assert not (folder / "o.npy").exists()


@pytest.mark.parametrize(
    "inputs",
    ["named.npz", "by=3 --input a=4xf32=2", "by=3 --input 4xf32=2", "a=a.npy --input 3"],
)
def test_inputs_by_name(command, inputs):
    np.savez("named.npz", by=np.float32(3), a=np.full(4, 2, np.float32), out0=np.zeros(1))
    np.save("a.npy", np.full(4, 2, np.float32))
    outcome = command(f"run scale.mlir --device sim --grid 4 --input {inputs}")
    assert outcome == (0, "out0: 4xf32\n[6. 6. 6. 6.]\n", "")


def test_findings_follow_the_results(command, folder):
    source = """#version 450
    layout(local_size_x = 2) in;
    layout(constant_id = 0) const float VALUE = 0;
    layout(binding = 0, r32f) uniform image1D cell;
    void main() { imageStore(cell, 0, vec4(VALUE)); }"""
    (folder / "race.spv").write_bytes(glslang(source))
    line = "run race.spv --grid 1 --input cell=1xf32 --specialize VALUE=0x40000000 --device"
    outcome = command(line, "sim:keep-going")
    assert outcome[:2] == (1, "out0: 1xf32\n[2.]\n")
    assert outcome.err.count("race on the image 'cell'") == 1
    assert command(line, "sim:ignore=race") == (0, outcome.out, "")
