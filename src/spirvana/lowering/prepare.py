"""`prepare-for-spirv`: leaves structured control flow, and all parallel work in kernels."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spirvana.ir import Operation

# Each transform, with the ops that call for it. Most programs need none, and import none.
_STEPS = {
    "loops.lower_affine": ("affine.",),
    "loops.lift_cf_to_scf": ("cf.br", "cf.cond_br", "cf.switch", "ub.unreachable"),
    "gpu.parallel_to_gpu": ("scf.parallel", "scf.forall", "affine.parallel"),
    "gpu.outline_kernels": ("gpu.terminator", "scf.parallel", "scf.forall", "affine.parallel"),
}


def run(module: Operation) -> None:
    _apply(module, *_STEPS)


def structure(module: Operation) -> None:
    """Only the steps that stay inside each function."""
    _apply(module, "loops.lower_affine", "loops.lift_cf_to_scf")


def _apply(module: Operation, *steps: str) -> None:
    names = {op.name for op in module.walk()}
    if any(name.startswith("linalg.") for name in names):
        from spirvana.transforms.loops import linalg_to_loops

        linalg_to_loops.run(module, kernels_only=True)
    for step in steps:
        if any(name.startswith(_STEPS[step]) for name in names):
            importlib.import_module(f"spirvana.transforms.{step}").run(module)
