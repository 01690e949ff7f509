"""Building and taking apart vectors, arrays, matrices and structs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.constraints import (
    COMPOSITE,
    I32_LIST,
    INTEGER,
    SCALARS,
    TYPE,
    VECTOR,
    lane_count,
    numbers_in,
)
from spirvana.dialects.spirv.ops.common import PURE, OpFamily, has_only_own_attributes
from spirvana.dialects.spirv.types import CooperativeMatrixType, element_count, element_type
from spirvana.ir import ArrayAttr, IntegerAttr, Operation, Type, VectorType
from spirvana.ir import element_type as scalar_type
from spirvana.ir.constraints import element_of
from spirvana.ir.text.syntax import Directive

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.ir import Attribute
    from spirvana.ir.text.parser import OpState, Parser

family = OpFamily()

_UNDEFINED_COMPONENT = -1


def check_constituents(op: Operation, composite: Type, given: Sequence[Type]) -> None:
    """One constituent for each part; a cooperative matrix has just one."""
    count = 1 if isinstance(composite, CooperativeMatrixType) else element_count(composite)
    if count is not None and count != len(given):
        raise op.invalid(f"needs {count} constituents for {composite}, not {len(given)}")
    for index, type_ in enumerate(given):
        wanted = element_type(composite, index)
        if type_ is not wanted:
            raise op.invalid(f"constituent #{index} must have the type {wanted}, not {type_}")


def _check_construct(op: Operation) -> None:
    result = op.result.type
    given = [operand.type for operand in op.operands]
    if isinstance(result, VectorType) and len(given) != result.count:
        # A vector may be joined from shorter vectors.
        given = [
            part
            for type_ in given
            for part in (
                [scalar_type(type_)] * lane_count(type_) if SCALARS.accepts(type_) else [type_]
            )
        ]
    check_constituents(op, result, given)


family.define(
    "CompositeConstruct",
    _check_construct,
    operands={"constituents*": TYPE},
    results={"result": COMPOSITE},
    traits=PURE,
    syntax="{constituents}{attrs} : {signature}",
)


def _selected_type(type_: Type, indices: Attribute, invalid: Callable[[str], Exception]) -> Type:
    items = indices.values if isinstance(indices, ArrayAttr) else ()
    if not items:
        raise invalid("needs at least one index")
    for item in items:
        if not isinstance(item, IntegerAttr):
            raise invalid(f"needs integers as indices, not {item}")
        if not COMPOSITE.accepts(type_):
            raise invalid(f"cannot index into {type_}, which is no composite")
        count = element_count(type_)
        if item.value < 0 or (count is not None and item.value >= count):
            raise invalid(f"index {item.value} is out of bounds for {type_}")
        type_ = element_type(type_, item.value)
    return type_


def _check_part(op: Operation) -> None:
    is_extract = op.name == "spirv.CompositeExtract"
    role, part = ("result", op.result) if is_extract else ("object", op.operands[0])
    wanted = _selected_type(op.operands[-1].type, op.attributes["indices"], op.invalid)
    if part.type is not wanted:
        raise op.invalid(f"{role} must have the type {wanted} of that part, not {part.type}")


def _infer_component(_: Parser, state: OpState) -> None:
    (composite,) = state.types["composite"]
    state.types["component"] = [
        _selected_type(composite, state.attributes["indices"], state.invalid)
    ]


family.define(
    "CompositeExtract",
    _check_part,
    operands={"composite": COMPOSITE},
    results={"component": TYPE},
    attributes={"indices": I32_LIST},
    traits=PURE,
    syntax="{composite}{indices} : {composite:type}{infer}",
    directives={"infer": Directive(_infer_component, lambda *_: "")},
    has_custom_form=has_only_own_attributes,
)
family.define(
    "CompositeInsert",
    _check_part,
    operands={"object": TYPE, "composite": COMPOSITE},
    results={"result": "composite"},
    attributes={"indices": I32_LIST},
    traits=PURE,
    syntax="{object}, {composite}{indices} : {object:type} into {composite:type}",
    has_custom_form=has_only_own_attributes,
)
family.define(
    "VectorExtractDynamic",
    operands={"vector": VECTOR, "index": INTEGER},
    results={"result": element_of("vector")},
    traits=PURE,
    syntax="{vector}[{index}]{attrs} : {vector:type}, {index:type}",
)
family.define(
    "VectorInsertDynamic",
    operands={"vector": VECTOR, "component": element_of("vector"), "index": INTEGER},
    results={"result": "vector"},
    traits=PURE,
    syntax="{component}, {vector}[{index}]{attrs} : {vector:type}, {index:type}",
)


def _check_shuffle(op: Operation) -> None:
    first, second, result = (value.type_as(VectorType) for value in (*op.operands, op.result))
    if not first.element is second.element is result.element:
        raise op.invalid("needs the same element type in both operands and the result")
    components = numbers_in(op.attr("components", ArrayAttr))
    if len(components) != result.count:
        raise op.invalid(f"selects {len(components)} components, but {result} has {result.count}")
    total = first.count + second.count
    for component in components:
        if not _UNDEFINED_COMPONENT <= component < total:
            raise op.invalid(f"component {component} is out of range: use 0 to {total - 1}, or -1")


family.define(
    "VectorShuffle",
    _check_shuffle,
    operands={"vector1": VECTOR, "vector2": VECTOR},
    results={"result": VECTOR},
    attributes={"components": I32_LIST},
    traits=PURE,
    syntax="{attrs} {components} {vector1}, {vector2} : {vector1:type}, {vector2:type}"
    " -> {result:type}",
)
