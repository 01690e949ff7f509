"""Nine whole models, on every kind of device and at every level of the compiler."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import spirvana
from spirvana.compiler import sources
from spirvana.compiler.pipeline import Pipeline
from spirvana.target import profile
from support.models import PROGRAMS, arrays, check_export, exports_in
from support.oracles import mlir_opt, old_lavapipe, spirv_dis, spirv_val

each_program = pytest.mark.parametrize("path", exports_in(PROGRAMS), ids=lambda path: path.stem)


@each_program
def test_matches_pytorch(path, device):
    for kernel in check_export(path, device).kernels:
        spirv_val(kernel.spirv)


def test_all_match_pytorch_on_the_old_lavapipe():
    script = (
        "from support.models import *\nfor p in exports_in(PROGRAMS): check_export(p, 'vulkan')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=PROGRAMS.parents[1],
        env=old_lavapipe(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "count"),
    [("mlp", 2), ("mlp_weights", 2), ("softmax", 1), ("layernorm", 1), ("attention", 1)],
)
def test_kernel_count(name, count):
    assert len(spirvana.compile(PROGRAMS / f"{name}.mlir", device="sim").kernels) == count


@each_program
def test_mlir_accepts_every_level(path):
    levels = []
    pipeline = Pipeline(target=profile("h100"), after_stage=lambda _, op: levels.append(str(op)))
    pipeline.to_plan(sources.read(path))
    assert "gpu.launch_func" in levels[0] and "spirv.module" in levels[-1]
    mlir_opt("\n// -----\n".join(levels), "--split-input-file")


def test_a_comparison_with_an_f64_constant_needs_no_f64():
    for kernel in spirvana.compile(PROGRAMS / "attention.mlir", device="sim:h100").kernels:
        assert "Float64" not in spirv_dis(kernel.spirv)


def test_one_program_serves_every_batch_size(device):
    path = PROGRAMS / "mlp_dynamic.mlir"
    program = spirvana.compile(path, device=device)
    (batch, *weights), (expected,) = arrays(path, "arg"), arrays(path, "out")
    for size in (0, 1, 4, 131):
        rows = np.arange(size) % len(batch)
        np.testing.assert_allclose(program(batch[rows], *weights), expected[rows], 1e-4, 1e-4)


def test_the_example_matches_pytorch():
    check_export(Path(__file__).parents[2] / "examples" / "mlp.mlir", "sim")
