"""The table from an op's name to the function that lowers it. Modules load on first use."""

from __future__ import annotations

import importlib
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spirvana.lowering.context import ConversionPattern

# For each dialect, the modules whose `PATTERNS` hold its ops, the most used first.
MODULES = {
    "arith": ("patterns.arith",),
    "builtin": ("conversion.materialization",),
    "cf": ("patterns.cf",),
    "complex": ("patterns.complex",),
    "func": ("patterns.func",),
    "gpu": (
        "patterns.gpu.ids",
        "patterns.gpu.subgroups",
        "patterns.gpu.reductions",
        "patterns.gpu.matrices",
        "patterns.gpu.printf",
        "patterns.gpu.warps",
    ),
    "index": ("patterns.index",),
    "math": ("patterns.math",),
    "memref": ("patterns.memref", "patterns.atomics"),
    "scf": ("patterns.scf",),
    "tensor": ("patterns.tensor",),
    "ub": ("patterns.ub",),
    "vector": (
        "patterns.vector.elements",
        "patterns.vector.memory",
        "patterns.vector.reductions",
        "patterns.vector.masks",
        "patterns.memref",
    ),
}


def _table(module: str) -> dict[str, ConversionPattern]:
    table: dict[str, ConversionPattern] = importlib.import_module(
        f"spirvana.lowering.{module}"
    ).PATTERNS
    return table


@cache
def find_pattern(name: str) -> ConversionPattern | None:
    tables = map(_table, MODULES.get(name.partition(".")[0], ()))
    return next((table[name] for table in tables if name in table), None)


def lowered_ops() -> set[str]:
    return {name for modules in MODULES.values() for module in modules for name in _table(module)}
