"""What other tools really produce. The right values are in each file's comment or its `.npz`."""

from pathlib import Path

import numpy as np
import pytest

import spirvana
from spirvana import binary
from support.devices import vulkan_device
from support.models import arrays, exports_in
from support.oracles import glslang, spirv_as, spirv_val

FOLDER = Path(__file__).with_name("real_inputs")
PROFILES = ["sim", "sim:h100", "sim:phone", "sim:subgroup8", "sim:subgroup64"]


@pytest.fixture(params=["vulkan", *PROFILES])
def device(request):
    return vulkan_device() if request.param == "vulkan" else spirvana.device(request.param)


def compile_valid(path, device):
    program = spirvana.compile(path, device=device)
    for kernel in program.kernels:
        spirv_val(kernel.spirv)
    return program


@pytest.mark.parametrize("path", exports_in(FOLDER / "tensors"), ids=lambda path: path.stem)
def test_tensor_programs(path, device):
    results = compile_valid(path, device)(*arrays(path, "arg"))
    results = results if isinstance(results, tuple) else (results,)
    for result, expected in zip(results, arrays(path, "out"), strict=True):
        if expected.dtype.kind == "f":
            tolerance = 2e-3 if expected.dtype == np.float16 else 1e-4
            np.testing.assert_allclose(result, expected, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(result, expected)


PRINTED = {
    "elided-resources": "",
    "host-i4-sign": "-3\n-3\n1\n-3\n",
    "print-0d-vector": "( 9 )\n",
    "print-unranked-tensor": "Unranked Memref base@ = 0x0 rank = 1 offset = 0 sizes = [2] "
    "strides = [1] data = \n[5,  6]\n",
}


@pytest.mark.parametrize("name", PRINTED)
def test_printing(name, device, capsys):
    compile_valid(FOLDER / f"host/{name}.mlir", device)()
    assert capsys.readouterr().out == PRINTED[name]


def test_f8_constant(device):
    program = compile_valid(FOLDER / "host/f8-constant.mlir", device)
    assert program(np.float32([1, 2])).tolist() == [1.5, 4]


@pytest.mark.parametrize("name", ["generic-without-outputs", "unused-assertion"])
def test_assertions_stay(name, device):
    program = compile_valid(FOLDER / f"host/{name}.mlir", device)
    assert program(np.ones(4, np.float32)).tolist() == [1] * 4
    with pytest.raises(spirvana.ExecutionError, match="zero element"):
        program(np.float32([1, 1, 0, 1]))


def shader(name, device, env="vulkan1.1"):
    """Skips nothing: a device that lacks the shader's capabilities must refuse it, giving None."""
    text = (FOLDER / "shaders" / name).read_text()
    spirv = glslang(text, env=env) if name.endswith(".comp") else spirv_as(text, env)
    program = spirvana.compile(spirv, device=device)
    lacking = set(program.kernels[0].requires.capabilities) - device.target.capabilities
    if not lacking:
        return program
    assert device.name != "sim"
    with pytest.raises(spirvana.UnsupportedError, match=min(lacking)):
        program.device  # noqa: B018
    return None


def test_matrix_shapes_follow_the_specialization(device):
    if program := shader("coopmat-specialized.comp", device, "vulkan1.3"):
        shapes = [
            each for each in device.target.matrix_shapes if (each.a, each.c) == ("f16", "f32")
        ]
        with pytest.raises(spirvana.UnsupportedError, match="2x2x2"):
            program(np.ones(4, np.float16), np.zeros(4, np.float32), grid=1)
        # The shader's 32 invocations must be one subgroup, or they would race.
        for side in {
            x.m for x in shapes if x.m == x.n == x.k and device.target.subgroup_size == 32
        }:
            y = np.zeros(side * side, np.float32)
            program(np.ones(side * side, np.float16), y, grid=1, specialization={0: side})
            assert y.tolist() == [side] * side * side


def test_workgroup_memory_follows_the_specialization(device):
    program, y = shader("shared-specialized.comp", device), np.zeros(1, np.float32)
    program(y, grid=1, specialization={0: 4})
    assert y[0] == 7
    with pytest.raises(spirvana.UnsupportedError, match="4194304 bytes of workgroup memory"):
        program(y, grid=1, specialization={"N": 1 << 20})


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("fma-khr.spvasm", [np.float32([3])], 12),
        ("ptrdiff-bytes.spvasm", [np.zeros(8, np.int32)], 3),
        ("uniform-2-bytes.comp", [np.float16([3]), np.zeros(1, np.float32)], 3),
    ],
)
def test_shaders(name, inputs, expected, device):
    env = "vulkan1.1" if name.endswith(".comp") else "vulkan1.1spv1.4"
    if program := shader(name, device, env):
        copies = [each.copy() for each in inputs]
        program(*copies, grid=1)
        assert copies[-1][0] == expected


def test_a_capability_newer_than_the_grammar_is_unsupported():
    """The assembler may be as old as our grammar, so the capability goes in by its number."""
    text = (FOLDER / "shaders/new-capability.spvasm").read_text()
    header, instructions = binary.decode(
        spirv_as(text.replace("CooperativeMatrixDecodeVectorNV", "Int8"), "vulkan1.3")
    )
    newer = [x._replace(operands=(5447,)) if x.operands == ("Int8",) else x for x in instructions]
    with pytest.raises(
        spirvana.UnsupportedError, match="5447 is not a known Capability; it may be"
    ):
        spirvana.deserialize(binary.encode(binary.Module(header, newer)))
