"""The models, on the simulator as it poses as other vendors' devices."""

import numpy as np
import pytest

import spirvana
from spirvana.target import DEFAULT_PROFILE
from support.devices import swiftshader
from support.models import LAYERS, PROGRAMS, arrays, check_export, exports_in
from support.oracles import spirv_val

PROFILES = ("apple", "adreno", "mali", "arc", "rdna3")
SQUARE = """func.func @main(%x: tensor<8x{1}>) -> tensor<8x{1}> {{
  %r = arith.mul{0} %x, %x : tensor<8x{1}>
  return %r : tensor<8x{1}>
}}"""


def check(path, name):
    for kernel in check_export(path, f"sim:{name}").kernels:
        spirv_val(kernel.spirv)


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize("path", exports_in(PROGRAMS), ids=lambda path: path.stem)
def test_model(path, name):
    check(path, name)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        pytest.param(path, name, id=f"{path.stem}-{name}")
        for number, path in enumerate(exports_in(LAYERS))
        for name in [PROFILES[number % len(PROFILES)]]
    ],
)
def test_layer_on_each_profile_in_turn(path, name):
    check(path, name)


@pytest.mark.parametrize(
    "path",
    [
        PROGRAMS / "transformer_block.mlir",
        PROGRAMS / "layernorm.mlir",
        PROGRAMS / "embedding_argmax.mlir",
        LAYERS / "llama.mlir",
    ],
    ids=lambda path: path.stem,
)
@pytest.mark.filterwarnings("ignore:the target .* stands for devices without f64")
def test_a_model_that_is_saved_for_the_default_profile_loads_everywhere(path, tmp_path):
    spirvana.compile(path, target=DEFAULT_PROFILE).save(tmp_path / "saved")
    for name in PROFILES:
        spirvana.load(tmp_path / "saved", f"sim:{name}")
    program = spirvana.load(tmp_path / "saved", swiftshader())
    results = program(*arrays(path, "arg"))
    results = results if isinstance(results, tuple) else (results,)
    for result, expected in zip(results, arrays(path, "out"), strict=True):
        np.testing.assert_allclose(result, expected, 1e-4, 1e-4)


def test_the_default_profile_emulates_only_the_f64_that_a_caller_does_not_see():
    with pytest.warns(
        RuntimeWarning, match="without f64 too, so .*layernorm.mlir:21.*--demote-f64"
    ):
        spirvana.compile(PROGRAMS / "layernorm.mlir", target=DEFAULT_PROFILE)
    (kernel,) = spirvana.compile(SQUARE.format("f", "f64"), target=DEFAULT_PROFILE).kernels
    assert "Float64" in kernel.requires.capabilities


def test_a_program_of_integers_keeps_the_devices_own():
    (kernel,) = spirvana.compile(SQUARE.format("i", "i64"), target=DEFAULT_PROFILE).kernels
    assert "Int64" in kernel.requires.capabilities
