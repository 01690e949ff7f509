"""The package installs as a pure-Python wheel, and runs away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def output_of(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(project):
    output_of(*PIP, "wheel", *OFFLINE, project)
    (wheel,) = Path().glob("spirvana-*-py3-none-any.whl")
    return wheel


def as_git_url(project):
    git = ("git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for action in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=test"]):
        output_of(*git, *action)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_installed_command_runs(package, folder):
    project, site = folder / "project", folder / "site"
    shutil.copytree(ROOT / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, project)
    output_of(*PIP, "install", *OFFLINE, "--no-compile", "--target", site, package(project))
    shutil.rmtree(project)

    installed = os.environ | {"PYTHONPATH": str(site)}
    home = output_of(
        sys.executable, "-c", "import spirvana; print(spirvana.__file__)", env=installed
    )
    assert home.startswith(str(site))
    inputs = ["--input", "2x2xf32=1", "--input", "2x2xf32=2"]
    printed = output_of(site / "bin/spirvana", "run", "add.mlir", *inputs, env=installed)
    assert printed == "out0: 2x2xf32\n[[3. 3.]\n [3. 3.]]\n"
