"""The ops that MLIR 22 dropped. They are read, and replaced at once by their successors."""

from spirvana import ir
from spirvana.ir import INDEX, Dialect, Operation, Value, VectorType
from spirvana.ir.constraints import VECTOR, Constraint, element_of

_POSITION = Constraint("an integer or index", lambda t: isinstance(t, ir.IntegerType) or t is INDEX)
_AT = "[{?{position} : {position:type}}]{attrs}"


def _verify_position(op: Operation, vector: str) -> None:
    rank = op.group(vector)[0].type_as(VectorType).rank
    if rank != len(op.group("position")):
        raise op.invalid("needs a vector of rank 1 and a position, or of rank 0 and none")


def define(dialect: Dialect) -> None:
    dialect.op(
        "splat",
        operands={"input": element_of("aggregate")},
        results={"aggregate": VECTOR},
        syntax="{input}{attrs} : {aggregate:type}",
    )
    dialect.op(
        "extractelement",
        operands={"vector": VECTOR, "position?": _POSITION},
        results={"result": element_of("vector")},
        syntax="{vector}" + _AT + " : {vector:type}",
        verify=lambda op: _verify_position(op, "vector"),
    )
    dialect.op(
        "insertelement",
        operands={"source": element_of("dest"), "dest": VECTOR, "position?": _POSITION},
        results={"result": "dest"},
        syntax="{source}, {dest}" + _AT + " : {dest:type}",
        verify=lambda op: _verify_position(op, "dest"),
    )


def upgrade(module: Operation) -> None:
    """Replaces the retired ops of a verified module."""
    for op in list(module.walk()):
        if op.name == "vector.splat":
            op.name = "vector.broadcast"
        elif op.name in ("vector.extractelement", "vector.insertelement"):
            position = [_as_index(op, value) for value in op.group("position")]
            op.set_operands([*op.operands[: len(op.operands) - len(position)], *position])
            op.attributes["static_position"] = ir.i64_array([ir.DYNAMIC_INDEX] * len(position))
            op.name = op.name.removesuffix("element")


def _as_index(user: Operation, position: Value) -> Value:
    if position.type is INDEX:
        return position
    return ir.Builder.ahead_of(user).value("arith.index_castui", [position], INDEX)
