"""The passes that finish a `spirv.module`, by their names in MLIR."""

PASSES = {
    "decorate-spirv-composite-type-layout": "spirvana.transforms.decorate_layout:run",
    "spirv-attach-target": "spirvana.transforms.attach_target:run",
    "spirv-lower-abi-attrs": "spirvana.transforms.lower_abi:run",
    "spirv-update-vce": "spirvana.transforms.update_vce:run",
}
