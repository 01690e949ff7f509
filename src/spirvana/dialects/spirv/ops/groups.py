"""Group and subgroup instructions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spirvana.dialects.spirv.attributes import TargetEnvAttr, VceAttr
from spirvana.dialects.spirv.constraints import (
    BOOL,
    BOOLS,
    FLOAT,
    FLOATS,
    INT32,
    INTEGER,
    INTEGERS,
    SCALARS,
    TYPE,
    UNSIGNED,
    angled,
    integers,
    lanes_of,
    vector_of,
)
from spirvana.dialects.spirv.enums import enum_names
from spirvana.dialects.spirv.ops.common import REMOVABLE, OpFamily, constant_integer, is_constant
from spirvana.ir import I1, Operation
from spirvana.ir.constraints import Constraint, either

if TYPE_CHECKING:
    from spirvana.dialects.spirv.ops.common import Check

family = OpFamily()

_BALLOT = vector_of(UNSIGNED, (4,))
_PLAIN = lanes_of(Constraint("a bool, integer or float", either(BOOL, INTEGER, FLOAT).accepts))
_DYNAMIC_BROADCAST_VERSION = (1, 5)


def _define(names: str, *checks: Check, syntax: str, subgroup: bool = False, **fields: Any) -> None:
    scopes = ("Subgroup",) if subgroup else ("Workgroup", "Subgroup")

    def check_scope(op: Operation) -> None:
        (scope,) = enum_names(op.attributes["execution_scope"])
        if scope not in scopes:
            raise op.invalid(f"execution scope must be {' or '.join(scopes)}, not {scope}")

    attributes = {"execution_scope": angled("Scope")}
    if "{group_operation}" in syntax:
        attributes["group_operation"] = angled("GroupOperation")
    syntax = "{execution_scope}" + syntax
    family.define(
        names,
        check_scope,
        *checks,
        attributes=attributes,
        traits=REMOVABLE,
        syntax=syntax,
        **fields,
    )


def _check_cluster_size(op: Operation) -> None:
    sizes = op.group("cluster_size")
    if not sizes and "ClusteredReduce" in enum_names(op.attributes.get("group_operation")):
        raise op.invalid("needs a cluster size for ClusteredReduce")
    for size in map(constant_integer, sizes):
        if size is None:
            raise op.invalid("cluster size must be a spirv.Constant")
        if size <= 0 or size.bit_count() != 1:
            raise op.invalid(f"cluster size must be a power of two, not {size}")


def _non_uniform(names: str) -> str:
    return " ".join(f"GroupNonUniform{name}" for name in names.split())


for _names, _type in (
    ("IAdd IMul SMax SMin UMax UMin BitwiseAnd BitwiseOr BitwiseXor", INTEGERS),
    ("FAdd FMul FMax FMin", FLOATS),
    ("LogicalAnd LogicalOr LogicalXor", BOOLS),
):
    _define(
        _non_uniform(_names),
        _check_cluster_size,
        operands={"value": _type, "cluster_size?": INTEGER},
        results={"result": "value"},
        syntax=" {group_operation} {value}{? cluster_size({cluster_size})}{attrs}"
        " : {value:type}{?, {cluster_size:type}} -> {result:type}",
    )

for _names, _type in (
    ("GroupIAdd KHR.GroupIMul GroupSMax GroupSMin GroupUMax GroupUMin", INTEGERS),
    ("GroupFAdd KHR.GroupFMul GroupFMax GroupFMin", FLOATS),
):
    _define(
        _names,
        operands={"x": _type},
        results={"result": "x"},
        syntax=" {group_operation} {x}{attrs} : {x:type}",
    )


def _version_around(op: Operation) -> tuple[int, int]:
    for ancestor in op.ancestors():
        vce, env = map(ancestor.attributes.get, ("vce_triple", "spirv.target_env"))
        vce = env.vce if vce is None and isinstance(env, TargetEnvAttr) else vce
        if isinstance(vce, VceAttr):
            return vce.version
    return (1, 0)


def _check_broadcast(op: Operation) -> None:
    if not is_constant(op.operands[1]) and _version_around(op) < _DYNAMIC_BROADCAST_VERSION:
        raise op.invalid("id must be a constant before SPIR-V 1.5")


for _names, _type, _id, _checks in (
    ("GroupBroadcast", TYPE, either(INTEGER, vector_of(INTEGER, (2, 3))), []),
    (_non_uniform("Broadcast"), TYPE, INTEGER, [_check_broadcast]),
    (_non_uniform("Shuffle ShuffleXor ShuffleUp ShuffleDown"), SCALARS, UNSIGNED, []),
):
    _define(
        _names,
        *_checks,
        operands={"value": _type, "id": _id},
        results={"result": "value"},
        syntax=" {value}, {id}{attrs} : {value:type}, {id:type}",
    )

_define(
    _non_uniform("RotateKHR"),
    _check_cluster_size,
    operands={"value": _PLAIN, "delta": UNSIGNED, "cluster_size?": UNSIGNED},
    results={"result": "value"},
    syntax=" {value}, {delta}{?, cluster_size({cluster_size})}{attrs}"
    " : {value:type}, {delta:type}{?, {cluster_size:type}} -> {result:type}",
)
_define(
    _non_uniform("QuadSwap"),
    subgroup=True,
    operands={"value": _PLAIN, "direction": UNSIGNED},
    results={"result": "value"},
    syntax=" {value} {direction}{attrs} : {value:type}, {direction:type}",
)
_define(_non_uniform("Elect"), results={"result": BOOL}, syntax="{attrs} : {result:type}")

for _names, _result, _subgroup in (("All Any", BOOL, True), ("Ballot", _BALLOT, False)):
    _define(
        _non_uniform(_names),
        subgroup=_subgroup,
        operands={"predicate": I1},
        results={"result": _result},
        syntax=" {predicate}{attrs} : {result:type}",
    )

for _names, _type, _result, _subgroup in (
    ("AllEqual", _PLAIN, BOOL, True),
    ("BallotFindLSB BallotFindMSB", _BALLOT, UNSIGNED, False),
):
    _define(
        _non_uniform(_names),
        subgroup=_subgroup,
        operands={"value": _type},
        results={"result": _result},
        syntax=" {value}{attrs} : {value:type}, {result:type}",
    )

_define(
    _non_uniform("BallotBitCount"),
    subgroup=True,
    operands={"value": vector_of(integers((32,), signed=False), (4,))},
    results={"result": UNSIGNED},
    syntax=" {group_operation} {value}{attrs} : {value:type} -> {result:type}",
)
family.define(
    "KHR.SubgroupBallot",
    operands={"predicate": I1},
    results={"result": vector_of(INT32, (4,))},
    traits=REMOVABLE,
    syntax="{predicate}{attrs} : {result:type}",
)
