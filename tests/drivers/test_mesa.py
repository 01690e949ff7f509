"""Mesa's real compilers for AMD and Intel GPUs build every kind of kernel."""

import json
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from spirvana import spec
from spirvana.runtime.vulkan.statistics import summarize
from spirvana.target import MatrixShape, profile
from support.models import PROGRAMS, arrays
from support.oracles import missing, other_driver

TESTS = Path(__file__).parents[1]
# The driver, the subgroup size, the registers, and whether there are matrix units.
GPUS = {
    "rdna3": ("amd", 64, 256, True),
    "rdna2": ("amd", 64, 256, False),
    "renoir": ("amd", 64, 256, False),
    "iris-xe": ("intel", 16, 64, False),
    "arc": ("intel", 16, 64, True),
    "lunar-lake": ("intel", 16, 80, True),
}
INTEGRATED = ("renoir", "iris-xe", "lunar-lake")


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        drivers = ("amd", "intel") if metafunc.config.getoption("--intel") else ("amd",)
        metafunc.parametrize("name", [name for name, facts in GPUS.items() if facts[0] in drivers])


@cache
def built_on(name):
    other_driver(GPUS[name][0])
    script = Path(__file__).with_name("build_all.py")
    command = ["bash", TESTS.parent / "scripts" / "as-gpu", name, sys.executable, script]
    path = os.pathsep.join([str(TESTS), *filter(None, [os.environ.get("PYTHONPATH")])])
    env = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_every_kind_builds_quickly_without_spills_or_complaints(name):
    report = built_on(name)
    if not report["validated"]:
        missing("the Vulkan validation layer")
    assert not report["messages"]
    assert tuple(report["facts"].values()) == GPUS[name][1:]
    capabilities = set(report["capabilities"])
    assert spec.implied_capabilities(capabilities) == capabilities
    if name in ("arc", "rdna3"):
        posing = profile(name)
        assert posing.capabilities <= capabilities
        assert set(posing.matrix_shapes) <= {MatrixShape(*each) for each in report["matrix_shapes"]}
        assert posing.buffer_only_atomics == set(report["buffer_only_atomics"])
    assert len(report["kernels"]) > 20
    for kernel, registers, spills, seconds in report["kernels"]:
        assert registers > 0 and spills == 0 and seconds < 3, (kernel, registers, spills, seconds)


def test_no_kernel_of_the_benchmark_spills(request):
    """Large sizes get other tiles than the self-test's. Without --intel, one network stands in."""
    is_whole = request.config.getoption("--intel")
    other_driver("intel" if is_whole else "amd")
    chosen = list(GPUS) if is_whole else ["--only=ResNet-50 batch 32", "rdna3"]
    command = [sys.executable, TESTS.parent / "benchmarks" / "registers.py", *chosen]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "rdna3, " in done.stdout


def test_only_a_long_call_is_cut_into_submissions(name):
    """The long one has 5.5e11 multiply-adds, which take an integrated GPU about a second."""
    submissions = built_on(name)["submissions"]
    assert submissions["short product"] == 1
    least, most = (55, 200) if name in INTEGRATED else (1, 8)
    assert least <= submissions["long product"] <= most


def test_only_a_discrete_gpu_stages_an_upload(name):
    assert (built_on(name)["submissions"]["upload"] == 0) == (name in INTEGRATED)


def test_a_buffer_takes_64_bit_atomics(name):
    assert "Int64Atomics" in built_on(name)["atomic_capabilities"]


def test_a_device_that_does_not_open_gives_way_to_the_next(tmp_path):
    """RADV's null device has no memory."""
    mesa, swiftshader = other_driver("amd") / "mesa" / "usr", other_driver("swiftshader")
    manifests = [mesa / "share/vulkan/icd.d/radeon_icd.json", *swiftshader.glob("*/vk_swift*.json")]
    env = os.environ | dict.fromkeys(
        ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), os.pathsep.join(map(str, manifests))
    )
    env |= {"RADV_FORCE_FAMILY": "navi31", "LD_LIBRARY_PATH": str(*mesa.glob("lib/*-linux-gnu"))}
    model, output = PROGRAMS / "mlp_dynamic.mlir", tmp_path / "result.npy"
    command = ["spirvana", "run", model, "--input", model.with_suffix(".npz"), "--output", output]
    done = subprocess.run([sys.executable, "-m", *command], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search("running on SwiftShader.*RADV.* does not open: .* no memory", done.stderr)
    np.testing.assert_allclose(np.load(output), *arrays(model, "out"), 1e-4, 1e-4)


@pytest.mark.parametrize(
    ("reported", "figures"),
    [
        ({"Register Count": 168, "Local Memory Size": 2**36 + 40}, (168, 10, None)),
        ({"SGPRs": 128, "VGPRs": 240, "Spilled VGPRs": 52, "Instructions": 9}, (240, 52, 9)),
        ({"Instruction Count": 9, "Spill Count": 0, "Max live registers": 90}, (90, 0, 9)),
        ({"Cycles": 1.5}, (None, None, None)),
    ],
)
def test_each_drivers_names(reported, figures):
    assert summarize(reported)[:3] == figures
