"""The outside tools that judge our output."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def missing(what):
    """Skips the test for want of an oracle; in CI nothing may be skipped."""
    message = f"{what} is not installed (scripts/test installs it)"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)


def tool(name):
    return shutil.which(name) or missing(name)


def run_tool(name, *arguments, stdin=b""):
    done = subprocess.run([tool(name), *map(str, arguments)], input=stdin, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def least_environment(version):
    """The oldest Vulkan environment, from 1.1 on, that takes this version of SPIR-V."""
    newer = {(1, 4): "vulkan1.1spv1.4", (1, 5): "vulkan1.2", (1, 6): "vulkan1.3"}
    return newer.get(version, "vulkan1.1")


def spirv_val(binary, env="vulkan1.3", *flags):
    run_tool("spirv-val", "--target-env", env, *flags, "-", stdin=binary)


def spirv_dis(binary, *flags):
    return run_tool("spirv-dis", *flags, "-", stdin=binary).decode()


def spirv_as(text, env="vulkan1.1"):
    return run_tool("spirv-as", "--target-env", env, "-o", "-", "-", stdin=text.encode())


def mlir_opt(text, *flags):
    return run_tool("mlir-opt-22", *flags, stdin=text.encode()).decode()


def glslang(source, *flags, stage="comp", env="vulkan1.1"):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "shader.spv")
        arguments = ["--stdin", "-S", stage, "-V", "--target-env", env, *flags, "-o", output]
        run_tool("glslang", *arguments, stdin=source.encode())
        return output.read_bytes()


def other_driver(name):
    """The folder into which scripts/other-drivers has unpacked this driver."""
    folder = os.environ.get("SPIRVANA_DRIVERS")
    if not (folder and Path(folder, f"{name}.installed").exists()):
        missing(f"the {name} driver")
    return Path(folder)


def old_lavapipe():
    """The environment of a process that sees only Debian's lavapipe, which has no matrices."""
    manifests = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    driver = str(manifests[0]) if manifests else missing("Debian's mesa-vulkan-drivers")
    return os.environ | {"VK_DRIVER_FILES": driver, "VK_ICD_FILENAMES": driver}
