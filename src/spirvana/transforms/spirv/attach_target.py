"""`spirv-attach-target`: says what the module is to be compiled for."""

import re

from spirvana import ir, spec
from spirvana import target as targets
from spirvana.dialects.spirv.attributes import TargetEnvAttr, VceAttr
from spirvana.dialects.spirv.enums import MLIR_ENUMS
from spirvana.errors import InvalidError


def run(
    root: ir.Operation,
    *,
    target: str = "",
    module: str = "",
    ver: str = "v1.0",
    caps: str = "",
    exts: str = "",
    client_api: str = "Unknown",
    vendor: str = "Unknown",
    device_type: str = "Unknown",
    device_id: int = -1,
) -> None:
    """`target` names a profile for the whole module. The other options are MLIR's.

    They describe a target that is added to each `gpu.module` whose name matches `module`.
    """
    if target:
        targets.attach(root, targets.profile(target))
        return
    version = re.fullmatch(r"v1\.([0-6])", ver)
    if not version:
        raise InvalidError(f"ver must be one of v1.0 to v1.6, not '{ver}'")
    capabilities, extensions = (tuple(filter(None, text.split(","))) for text in (caps, exts))
    for name in capabilities:
        if name not in spec.kind("Capability"):
            raise InvalidError(f"unknown capability '{name}'")
    for option, value in {
        "client_api": client_api,
        "vendor": vendor,
        "device_type": device_type,
    }.items():
        if value not in MLIR_ENUMS[option]:
            raise InvalidError(f"{option} must be one of {', '.join(MLIR_ENUMS[option])}")
    environment = TargetEnvAttr(
        VceAttr((1, int(version[1])), capabilities, extensions),
        api=client_api,
        vendor=vendor,
        device_type=device_type,
        device_id=None if device_id < 0 else device_id,
    )
    try:
        pattern = re.compile(module)
    except re.error as error:
        raise InvalidError(f"module must be a regular expression: {error}") from None
    for op in root.body.ops:
        if op.name == "gpu.module" and pattern.search(op.symbol_name or ""):
            listed = op.attributes.get("targets")
            present = listed.values if isinstance(listed, ir.ArrayAttr) else ()
            op.attributes["targets"] = ir.ArrayAttr(tuple(dict.fromkeys((*present, environment))))
