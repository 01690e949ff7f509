"""`prepare-for-spirv`: leaves structured control flow, and all parallel work in kernels."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spirvana.ir import Operation

# Each transform, with the ops that call for it. Most programs need none, and import none.
_STEPS = {
    "lower_affine": ("affine.",),
    "structurize": ("cf.br", "cf.cond_br", "cf.switch", "ub.unreachable"),
    "parallel_to_gpu": ("scf.parallel", "scf.forall", "affine.parallel"),
    "outline_kernels": ("gpu.terminator", "scf.parallel", "scf.forall", "affine.parallel"),
}


def run(module: Operation) -> None:
    _apply(module, *_STEPS)


def structure(module: Operation) -> None:
    """Only the steps that stay inside each function."""
    _apply(module, "lower_affine", "structurize")


def _apply(module: Operation, *steps: str) -> None:
    names = {op.name for op in module.walk()}
    if any(name.startswith("linalg.") for name in names):
        from spirvana.transforms import linalg_to_loops

        linalg_to_loops.run(module, kernels_only=True)
    for step in steps:
        if any(name.startswith(_STEPS[step]) for name in names):
            importlib.import_module(f"spirvana.transforms.{step}").run(module)
