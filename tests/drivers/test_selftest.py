"""`spirvana devices --check` passes a sound driver, and catches one that is not."""

import sys
from pathlib import Path

import numpy as np
import pytest

import spirvana
from spirvana.cli import main
from spirvana.runtime import discovery
from spirvana.runtime.devices.device import Device
from spirvana.runtime.sim import Simulator
from spirvana.schedule import kernels
from spirvana.selftest import edge_values, kernel_kinds, random_kernels, report
from support.devices import swiftshader


class Careless(Simulator):
    """A driver that turns each NaN into infinity."""

    def read(self, memory, offset, data):
        super().read(memory, offset, data)
        words = data[: len(data) & -4].view(np.uint32)
        words[words & 0x7FFFFFFF == 0x7FC00000] = 0x7F800000


@pytest.fixture
def only_f32_edges(monkeypatch):
    cases = edge_values.cases
    monkeypatch.setattr(
        edge_values, "cases", lambda t: [c for c in cases(t) if c.name == "float32"]
    )
    monkeypatch.setattr(kernel_kinds, "cases", list)
    monkeypatch.setattr(report, "RANDOM_KERNELS", 1)


def test_the_default_device_passes(gpu, capsys):
    assert main(["devices", "--check", "--device", "vulkan"]) == 0
    out = capsys.readouterr().out
    assert all(part in out for part in ("Spirvana", "NumPy", gpu.name, "capabilities:", "sort: ok"))
    assert "FAILED" not in out and "passed 6" in out


def test_swiftshader_passes():
    device = swiftshader()
    for case in [
        *edge_values.cases(device.target),
        *kernel_kinds.cases(),
        *random_kernels.cases(8),
    ]:
        assert not list(case.faults(case.compile(device))), case.name


@pytest.mark.parametrize("name", ["apple", "adreno", "mali", "arc", "rdna3"])
def test_each_kind_of_kernel_is_free_of_faults_as_these_devices_get_it(name):
    device = discovery.device(f"sim:{name}")
    for case in kernel_kinds.cases():
        assert not list(case.faults(case.compile(device))), case.name


def test_the_kinds_reach_every_generator_of_kernels():
    """A generator is a file with a `build` function. That of variants.py only joins others."""
    reached = set()

    def note(frame, event, _):
        if event == "call":
            reached.add(frame.f_code.co_filename if frame.f_code.co_name == "build" else None)

    for case in kernel_kinds.cases():
        module = case.module()
        sys.setprofile(note)
        try:
            spirvana.compile(module, target="h100")
        finally:
            sys.setprofile(None)
    files = {path: path.read_text() for path in Path(kernels.__file__).parent.rglob("*.py")}
    generators = {str(path) for path, text in files.items() if "def build(kernel" in text}
    assert len(generators) > 8
    assert {Path(each).name for each in generators - reached} <= {"variants.py"}


def test_a_wrong_value_is_reported_with_its_operands(only_f32_edges, monkeypatch, capsys):
    monkeypatch.setitem(discovery._opened, "sim", Device(Careless()))
    assert main(["devices", "--check", "--device", "sim"]) == 1
    out, err = capsys.readouterr()
    assert "sqrt of -1.0, 0.0 is inf, not nan" in out and "FAILED 1 of 2 programs" in out
    assert "do not rely on results" in err
