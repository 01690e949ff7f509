"""The compiled program as plain data, which is saved and loaded without the compiler."""

from spirvana.plan.expressions import ITEM_SIZES, Apply, Expr, Query
from spirvana.plan.kernels import (
    Binding,
    Kernel,
    Requirements,
    ScalarSlot,
    SourceLine,
    SpecConstant,
)
from spirvana.plan.program import GRID, Constant, Parameter, Plan, Result
from spirvana.plan.steps import (
    Alloc,
    Assign,
    Check,
    Copy,
    Fill,
    For,
    If,
    Launch,
    Load,
    Print,
    PrintBuffer,
    Step,
    Store,
    View,
    While,
)

Slot = ScalarSlot  # Until its users have moved.

__all__ = [
    "GRID",
    "ITEM_SIZES",
    "Alloc",
    "Apply",
    "Assign",
    "Binding",
    "Check",
    "Constant",
    "Copy",
    "Expr",
    "Fill",
    "For",
    "If",
    "Kernel",
    "Launch",
    "Load",
    "Parameter",
    "Plan",
    "Print",
    "PrintBuffer",
    "Query",
    "Requirements",
    "Result",
    "ScalarSlot",
    "Slot",
    "SourceLine",
    "SpecConstant",
    "Step",
    "Store",
    "View",
    "While",
]
