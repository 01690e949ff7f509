import subprocess
import sys
from typing import NamedTuple

import pytest

from spirvana.cli import main

ADD = """\
func.func @main(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %sum = linalg.add ins(%a, %b : tensor<2x2xf32>, tensor<2x2xf32>) outs(%a : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %sum : tensor<2x2xf32>
}
"""
SCALE = """\
gpu.module @m {
  gpu.func @scale(%a: memref<4xf32>, %by: f32) kernel {
    %i = gpu.block_id x
    %x = memref.load %a[%i] : memref<4xf32>
    %y = arith.mulf %x, %by : f32
    memref.store %y, %a[%i] : memref<4xf32>
    gpu.return
  }
}
"""
BLOCK = """\
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @data bind(0, 1) : !spirv.ptr<!spirv.struct<(f32, !spirv.array<2 x vector<3xf32>>, i32)>, StorageBuffer>
  spirv.func @main() "None" { spirv.Return }
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working directory, with three small programs."""
    monkeypatch.chdir(tmp_path)
    for name, text in {"add": ADD, "scale": SCALE, "block": BLOCK}.items():
        (tmp_path / f"{name}.mlir").write_text(text)
    return tmp_path


@pytest.fixture
def command(capsys):
    """Runs a command line in this process. Further arguments may hold spaces."""

    def run(line, *more):
        try:
            status = main([*line.split(), *more])
        except SystemExit as exit_:
            status = exit_.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def start():
    """Starts a command line as a process of its own."""

    def run(line, *python_options, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        return subprocess.Popen(
            [sys.executable, *python_options, "-m", "spirvana", *line.split()], **pipes
        )

    return run
