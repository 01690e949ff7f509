"""Finding the loader and a device that opens, and building on it."""

import copy
import io
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from spirvana.errors import DeviceError
from spirvana.runtime import discovery
from spirvana.runtime.vulkan import adapter, loader, threads


def test_where_the_loader_is_looked_for(monkeypatch):
    monkeypatch.setenv("VULKAN_SDK", "/sdk")
    paths = loader.library_paths("darwin")
    assert paths[:2] == ["libvulkan.1.dylib", "/sdk/lib/libvulkan.1.dylib"]
    for folder in ("/usr/local/lib", "/opt/homebrew/lib"):
        assert paths.index(f"{folder}/libvulkan.1.dylib") < paths.index("libMoltenVK.dylib")
        assert f"{folder}/libMoltenVK.dylib" in paths
    assert loader.library_paths("android") == ["libvulkan.so.1", "libvulkan.so"]
    assert loader.library_paths("win32") == ["vulkan-1.dll"]


@pytest.mark.parametrize("name", ["libvulkan.1.dylib", "libMoltenVK.dylib"])
def test_macos_opens_a_library_that_the_system_does_not_search_for(gpu, name, tmp_path):
    """This system's loader stands in for it."""
    mapped = Path("/proc/self/maps").read_text().split()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / name).symlink_to(next(each for each in mapped if "/libvulkan.so" in each))
    script = """import sys, spirvana.runtime.vulkan.backend
sys.platform = "darwin"
print(spirvana.runtime.vulkan.adapter.adapters()[0].name)"""
    env = os.environ | {"VULKAN_SDK": str(tmp_path)}
    found = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert found.strip() == adapter.adapters()[0].name


def fail(*_):
    raise DeviceError("it is broken")


@pytest.mark.parametrize(
    ("platform", "advice"),
    [("darwin", "brew install"), ("win32", "GPU's maker"), ("linux", "mesa-vulkan-drivers")],
)
def test_the_advice_suits_the_system(monkeypatch, platform, advice):
    monkeypatch.setattr(discovery, "_opened", {})
    monkeypatch.setattr(adapter, "adapters", fail)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(DeviceError, match=advice):
        discovery.device("vulkan")


def test_the_next_device_serves_if_the_best_does_not_open(gpu, monkeypatch, capsys):
    working = gpu.engine.backend.queue.adapter
    broken = copy.copy(working)
    broken.name, broken.rank, broken.open = "Best", -1, fail
    monkeypatch.setattr(discovery, "_opened", {0: gpu})
    monkeypatch.setattr(adapter, "adapters", lambda: [working, broken])
    assert discovery.device() is gpu
    assert "Best does not open: it is broken" in capsys.readouterr().err
    with pytest.raises(DeviceError, match="Best does not open"):
        discovery.device(1)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_jobs_run_side_by_side(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    meeting = threading.Barrier(3, timeout=60)
    assert sorted(threads.run_side_by_side([meeting.wait] * 3, "")) == [0, 1, 2]


@pytest.mark.parametrize(("stream", "is_shown"), [(Terminal, True), (io.StringIO, False)])
def test_slow_jobs_show_their_progress_on_a_terminal(monkeypatch, stream, is_shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream())
    threads.run_side_by_side([lambda: time.sleep(0.8)] * 2, "building [red]")
    shown = sys.stderr.getvalue()
    assert ("building [red]" in shown and "100%" in shown) if is_shown else not shown


def test_a_failure_drops_the_jobs_that_wait(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    done = []
    with pytest.raises(DeviceError):
        threads.run_side_by_side([fail, *[lambda: done.append(time.sleep(0.1))] * 50], "")
    assert len(done) < 50
