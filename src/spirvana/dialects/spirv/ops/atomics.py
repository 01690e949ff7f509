"""Atomics and barriers."""

from spirvana.dialects.spirv.constraints import FLOAT, INTEGER, NUMBER, POINTER, angled, pointee_of
from spirvana.dialects.spirv.enums import enum_names
from spirvana.dialects.spirv.ops.common import OpFamily
from spirvana.dialects.spirv.types import PointerType
from spirvana.ir import Operation
from spirvana.ir.constraints import Constraint

family = OpFamily()

_ORDERS = ("Acquire", "Release", "AcquireRelease", "SequentiallyConsistent")
_SCOPE, _SEMANTICS = angled("Scope"), angled("MemorySemantics")


def check_memory_order(op: Operation) -> None:
    for attribute in filter(_SEMANTICS.accepts, op.attributes.values()):
        if sum(name in _ORDERS for name in enum_names(attribute)) > 1:
            raise op.invalid(f"may have at most one of the memory orders {', '.join(_ORDERS)}")


def _define_atomic(
    names: str, scalar: Constraint, values: str, semantics: str = "semantics"
) -> None:
    def check_pointee(op: Operation) -> None:
        pointee = op.operands[0].type_as(PointerType).pointee
        if not scalar.accepts(pointee):
            raise op.invalid(f"pointer must point to {scalar.description}, not to {pointee}")

    attributes = {"memory_scope": _SCOPE, **dict.fromkeys(semantics.split(), _SEMANTICS)}
    operands = {"pointer": POINTER, **dict.fromkeys(values.split(), pointee_of("pointer"))}
    enums = " ".join(f"{{{name}}}" for name in attributes)
    uses = ", ".join(f"{{{name}}}" for name in operands)
    family.define(
        names,
        check_pointee,
        check_memory_order,
        operands=operands,
        results={"result": pointee_of("pointer")},
        attributes=attributes,
        syntax=f"{enums} {uses}" + "{attrs} : {pointer:type}",
    )


_define_atomic("AtomicAnd AtomicOr AtomicXor AtomicIAdd AtomicISub", INTEGER, "value")
_define_atomic("AtomicSMax AtomicSMin AtomicUMax AtomicUMin", INTEGER, "value")
_define_atomic("AtomicIIncrement AtomicIDecrement", INTEGER, "")
_define_atomic("AtomicExchange", NUMBER, "value")
_define_atomic("EXT.AtomicFAdd", FLOAT, "value")
_define_atomic(
    "AtomicCompareExchange AtomicCompareExchangeWeak",
    INTEGER,
    "value comparator",
    "equal_semantics unequal_semantics",
)

_MEMORY = {"memory_scope": _SCOPE, "memory_semantics": _SEMANTICS}
family.define(
    "MemoryBarrier",
    check_memory_order,
    attributes=_MEMORY,
    syntax="{memory_scope}, {memory_semantics}{attrs}",
)
family.define(
    "ControlBarrier",
    check_memory_order,
    attributes={"execution_scope": _SCOPE, **_MEMORY},
    syntax="{execution_scope}, {memory_scope}, {memory_semantics}{attrs}",
)
family.define(
    "INTEL.ControlBarrierArrive INTEL.ControlBarrierWait",
    attributes={"execution_scope": _SCOPE, **_MEMORY},
    syntax="{execution_scope} {memory_scope} {memory_semantics}{attrs}",
)
