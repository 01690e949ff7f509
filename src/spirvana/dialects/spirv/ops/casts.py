"""Conversions."""

from spirvana.dialects.spirv.constraints import (
    ANY_FLOAT,
    FLOAT32,
    INTEGER,
    POINTER,
    SCALARS,
    lane_count,
    lanes_of,
    lanes_or_cooperative,
    one_of,
    scalar_width,
)
from spirvana.dialects.spirv.enums import enum_names
from spirvana.dialects.spirv.ops.common import PURE, OpFamily, enclosing_module, same_shape
from spirvana.dialects.spirv.types import PointerType
from spirvana.ir import I16, IntegerType, Operation
from spirvana.ir.constraints import either

family = OpFamily()

_INTEGERS, _FLOATS = lanes_or_cooperative(INTEGER), lanes_or_cooperative(ANY_FLOAT)
_SINGLES, _HALF_WORDS = lanes_of(FLOAT32), lanes_of(one_of("i16", I16))
_BITS = either(SCALARS, POINTER)
_NAMED_ADDRESS_SPACES = ("Workgroup", "CrossWorkgroup", "Function")


def _changes_width(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    if scalar_width(source) == scalar_width(result):
        raise op.invalid(f"must change the bit width, but converts {source} to {result}")


def _check_bitcast(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    if source is result:
        raise op.invalid(f"must give a type that differs from its operand's, {source}")
    if isinstance(source, PointerType) != isinstance(result, PointerType):
        raise op.invalid('cannot cast between a pointer and a number; "spirv.OpBitcast" can')
    before, after = (scalar_width(type_) * lane_count(type_) for type_ in (source, result))
    if before != after:
        raise op.invalid(f"must keep the bit width, but casts {before} bits to {after}")


def _check_generic_cast(op: Operation) -> None:
    generic, named = (value.type_as(PointerType) for value in (op.operands[0], op.result))
    roles = ["operand", "result"]
    if op.name == "spirv.PtrCastToGeneric":
        generic, named, roles = named, generic, roles[::-1]
    if generic.storage_class != "Generic":
        raise op.invalid(f"{roles[0]} must have the storage class Generic")
    if named.storage_class not in _NAMED_ADDRESS_SPACES:
        classes = ", ".join(_NAMED_ADDRESS_SPACES)
        raise op.invalid(f"{roles[1]} must have one of the storage classes {classes}")
    if generic.pointee is not named.pointee:
        raise op.invalid("must keep the pointee type")


def _check_address_cast(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    pointer, number = (source, result) if op.name == "spirv.ConvertPtrToU" else (result, source)
    if isinstance(number, IntegerType) and number.signedness:
        raise op.invalid(f"needs a signless integer as the address, not {number}")
    module = enclosing_module(op)
    if module is None or not isinstance(pointer, PointerType):
        return
    (model,) = enum_names(module.attributes["addressing_model"])
    is_buffer = pointer.storage_class == "PhysicalStorageBuffer"
    if model == "Logical" or (model == "PhysicalStorageBuffer64" and not is_buffer):
        raise op.invalid(f"needs a physical pointer, which {pointer} is not under {model}")


for _names, _source, _result, _checks in (
    ("ConvertFToS ConvertFToU", _FLOATS, _INTEGERS, [same_shape]),
    ("ConvertSToF ConvertUToF", _INTEGERS, _FLOATS, [same_shape]),
    ("FConvert", _FLOATS, _FLOATS, [same_shape, _changes_width]),
    ("SConvert UConvert", _INTEGERS, _INTEGERS, [same_shape, _changes_width]),
    ("Bitcast", _BITS, _BITS, [_check_bitcast]),
    ("ConvertPtrToU", POINTER, INTEGER, [_check_address_cast]),
    ("ConvertUToPtr", INTEGER, POINTER, [_check_address_cast]),
    ("PtrCastToGeneric", POINTER, POINTER, [_check_generic_cast]),
    ("GenericCastToPtr GenericCastToPtrExplicit", POINTER, POINTER, [_check_generic_cast]),
    ("INTEL.ConvertBF16ToF", _HALF_WORDS, _SINGLES, [same_shape]),
    ("INTEL.ConvertFToBF16", _SINGLES, _HALF_WORDS, [same_shape]),
    ("INTEL.RoundFToTF32", _SINGLES, _SINGLES, [same_shape]),
):
    family.define(
        _names,
        *_checks,
        operands={"operand": _source},
        results={"result": _result},
        traits=PURE,
        syntax="{operand}{attrs} : {operand:type} to {result:type}",
    )
