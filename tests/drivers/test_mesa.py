"""Mesa's real compilers for AMD and Intel GPUs build every kind of kernel."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from spirvana import spec
from spirvana.runtime.vulkan.statistics import summarize
from spirvana.target import MatrixShape, profile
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


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        drivers = ("amd", "intel") if metafunc.config.getoption("--intel") else ("amd",)
        metafunc.parametrize("name", [name for name, facts in GPUS.items() if facts[0] in drivers])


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
