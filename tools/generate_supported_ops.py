"""Writes docs/supported-ops.md from the lowering's tables."""

from itertools import groupby
from pathlib import Path

from generated_file import write_or_check

from spirvana.lowering.patterns.table import lowered_ops
from spirvana.transforms.loops.lift_cf_to_scf import BRANCHES
from spirvana.transforms.loops.lower_affine import REWRITTEN_OPS

OUTPUT = Path(__file__).parent.parent / "docs" / "supported-ops.md"
INTRODUCTION = """# Ops that a kernel may hold

`tools/generate_supported_ops.py` writes this page from the code. Terminators go with their ops, and
`spirv` ops pass through unchanged. [Lowering](lowering.md) has the rules and limits, and
[Accuracy](accuracy.md) the number types.

| Dialect | Ops |
| --- | --- |
"""


def generate() -> str:
    names = sorted({*lowered_ops(), *REWRITTEN_OPS, *BRANCHES})
    rows = [
        f"| `{dialect}` | {', '.join(f'`{op}`' for _, op in ops)} |\n"
        for dialect, ops in groupby((name.split(".", 1) for name in names), lambda parts: parts[0])
    ]
    return INTRODUCTION + "".join(rows)


if __name__ == "__main__":
    write_or_check(OUTPUT, generate, __doc__)
