"""The passes of this package, and those that prepare for it, under MLIR's names."""

_SEPARATE = ("arith", "cf", "complex", "func", "index", "math", "memref", "scf", "tensor", "ub")

PASSES = {
    "check-loop-limit": "spirvana.transforms.check_loop_limit:run",
    "convert-gpu-to-spirv": "spirvana.lowering.modules:convert_gpu",
    "convert-linalg-to-loops": "spirvana.transforms.linalg_to_loops:run",
    "convert-parallel-loops-to-gpu": "spirvana.transforms.parallel_to_gpu:run",
    "convert-to-spirv": "spirvana.lowering.modules:convert_all",
    "gpu-kernel-outlining": "spirvana.transforms.outline_kernels:run",
    "gpu-map-parallel-loops": "spirvana.transforms.parallel_to_gpu:run",
    "lift-cf-to-scf": "spirvana.transforms.structurize:run",
    "lower-affine": "spirvana.transforms.lower_affine:run",
    "map-memref-spirv-storage-class": "spirvana.lowering.storage_classes:run",
    "prepare-for-spirv": "spirvana.lowering.prepare:run",
    **{
        f"convert-{dialect}-to-spirv": f"spirvana.lowering.separate:convert_{dialect}"
        for dialect in (*_SEPARATE, "vector")
    },
}
