"""Every named pass. The table holds import paths, so listing the passes loads none."""

import sys

from spirvana.transforms.general.passes import PASSES as GENERAL_PASSES

_CONVERTED_DIALECTS = "arith cf complex func index math memref scf tensor ub vector"

_FUNCTIONS = {
    "linalg-to-gpu": "schedule.linalg_to_gpu:run",
    "check-loop-limit": "transforms.gpu.check_loop_limit:run",
    "convert-gpu-to-spirv": "lowering.modules:convert_gpu",
    "convert-linalg-to-loops": "transforms.loops.linalg_to_loops:run",
    "convert-parallel-loops-to-gpu": "transforms.gpu.parallel_to_gpu:run",
    "convert-to-spirv": "lowering.modules:convert_all",
    "demote-f64": "transforms.gpu.demote_f64:run",
    "gpu-kernel-outlining": "transforms.gpu.outline_kernels:run",
    "gpu-map-parallel-loops": "transforms.gpu.parallel_to_gpu:run",
    "lift-cf-to-scf": "transforms.loops.lift_cf_to_scf:run",
    "linalg-decompose-winograd": "transforms.general.decompose_winograd:run",
    "lower-affine": "transforms.loops.lower_affine:run",
    "map-memref-spirv-storage-class": "lowering.storage_classes:run",
    "prepare-for-spirv": "lowering.prepare:run",
    **{
        f"convert-{dialect}-to-spirv": f"lowering.partial:convert_{dialect}"
        for dialect in _CONVERTED_DIALECTS.split()
    },
    "decorate-spirv-composite-type-layout": "transforms.spirv.decorate_layout.decorate:run",
    "stablehlo-legalize-to-linalg": "frontends.stablehlo.legalize:run",
    "tosa-to-linalg": "frontends.tosa.legalize:run",
    "spirv-attach-target": "transforms.spirv.attach_target:run",
    "spirv-avoid-driver-faults": "lowering.workarounds.avoid_faults:run",
    "spirv-canonicalize-gl": "transforms.spirv.canonicalize_gl:run",
    "spirv-lower-abi-attrs": "transforms.spirv.lower_abi:run",
    "spirv-promote-to-replicated-constants": "transforms.spirv.replicate_constants:run",
    "spirv-rewrite-inserts": "transforms.spirv.rewrite_inserts:run",
    "spirv-unify-aliased-resource": "transforms.spirv.unify_aliased:run",
    "spirv-update-vce": "transforms.spirv.update_vce.deduce:run",
    "spirv-webgpu-prepare": "transforms.spirv.webgpu_prepare:run",
}
PASSES = GENERAL_PASSES | {name: f"spirvana.{path}" for name, path in _FUNCTIONS.items()}


def dump_ir(stage: str, module: object) -> None:
    """Prints the IR as `--mlir-print-ir-after-all` does."""
    print(f"// -----// IR Dump After {stage} //----- //\n{module}", file=sys.stderr)
