"""Every named pass. The tables hold import paths, so listing them loads none."""

import sys

from spirvana.lowering.passes import PASSES as _LOWERING
from spirvana.schedule.passes import PASSES as _SCHEDULE
from spirvana.transforms.general_passes import PASSES as _GENERAL
from spirvana.transforms.spirv_passes import PASSES as _SPIRV

PASSES = {**_GENERAL, **_SCHEDULE, **_LOWERING, **_SPIRV}


def dump_ir(stage: str, module: object) -> None:
    """Prints the IR as `--mlir-print-ir-after-all` does."""
    print(f"// -----// IR Dump After {stage} //----- //\n{module}", file=sys.stderr)
