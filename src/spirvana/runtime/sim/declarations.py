"""Types, constants and variables."""

from collections.abc import Mapping

import numpy as np

from spirvana.binary import Instruction
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.sim.addresses import PHYSICAL
from spirvana.runtime.sim.barriers import SUBGROUP
from spirvana.runtime.sim.builder import Code, Reference, Slots, StepBuilder, Variable
from spirvana.runtime.sim.datatypes import BFLOAT16, BOOL, POINTER, DataType, TypeKind, place
from spirvana.runtime.sim.grid import GridState, Site
from spirvana.runtime.sim.instructions import translate
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.module import MALFORMED, located
from spirvana.runtime.sim.values import UNSIGNED, DType, Pointer

_FLOATS: dict[tuple[object, ...], DType] = {
    (16,): np.dtype(np.float16),
    (32,): np.dtype(np.float32),
    (64,): np.dtype(np.float64),
    (16, "BFloat16KHR"): BFLOAT16,
}
_SEQUENCES: dict[str, TypeKind] = {"OpTypeVector": "vector", "OpTypeMatrix": "matrix"}
_HANDLE = DataType("scalar", UNSIGNED[4])


def declare_all(builder: StepBuilder, specialization: Mapping[int, bytes]) -> None:
    """Evaluates everything outside the functions.

    A module may hold what only other stages use, so what the simulator lacks is refused
    only when the entry point uses it.
    """
    for site in builder.module.declarations:
        builder.site, instruction = site, site.instruction
        try:
            builder.check_supported(instruction)
            if instruction.name == "OpTypeForwardPointer":
                builder.types[instruction.operands[0]] = _address_type()
            elif instruction.name.startswith("OpType"):
                builder.types[instruction.result or 0] = _type(builder, instruction)
            elif instruction.name == "OpVariable":
                builder.define(instruction, declare_variable(builder, instruction))
            else:
                builder.define(instruction, _constant(builder, instruction, specialization))
        except UnsupportedError as error:
            builder.unsupported[instruction.result or instruction.operands[0]] = str(error)
        except (*MALFORMED, InvalidError, RecursionError) as error:
            raise located(error, site) from error


def _address_type() -> DataType:
    return DataType("pointer", UNSIGNED[8], storage=PHYSICAL)


def _type(builder: StepBuilder, instruction: Instruction) -> DataType:
    name, operands, id = instruction.name, instruction.operands, instruction.result or 0
    types, decorations = builder.types, builder.decorations
    match name:
        case "OpTypeVoid" | "OpTypeFunction":
            return DataType("void")
        case "OpTypeBool":
            return DataType("scalar", BOOL)
        case "OpTypeInt" if operands[0] in (8, 16, 32, 64):
            return DataType("scalar", UNSIGNED[operands[0] // 8])
        case "OpTypeFloat" if operands in _FLOATS:
            return DataType("scalar", _FLOATS[operands])
        case "OpTypeVector" | "OpTypeMatrix":
            return DataType(_SEQUENCES[name], parts=(types[operands[0]],), count=operands[1])
        case "OpTypeArray":
            element, count = types[operands[0]], builder.integer(operands[1])
            return DataType("array", parts=(element,), count=count, decorations=decorations)
        case "OpTypeRuntimeArray":
            return DataType("runtime array", parts=(types[operands[0]],), decorations=decorations)
        case "OpTypeStruct":
            by_member = builder.module.member_decorations
            return DataType(
                "struct",
                parts=tuple(types[member] for member in operands),
                decorations=decorations,
                member_decorations=tuple(by_member[id, index] for index in range(len(operands))),
            )
        case "OpTypeImage" | "OpTypeSampler":
            return _HANDLE
        case "OpTypeSampledImage":
            return DataType("vector", parts=(_HANDLE,), count=2)
        case "OpTypePointer" if operands[0] == PHYSICAL:
            # Structs may hold the forward-declared type already, so that one is completed.
            address = types.get(id) or _address_type()
            address.parts, address.decorations = (types[operands[1]],), decorations
            return address
        case "OpTypePointer":
            pointee = types[operands[1]]
            return DataType(
                "pointer", parts=(pointee,), storage=operands[0], decorations=decorations
            )
        case "OpTypeCooperativeMatrixKHR":
            scope, rows, columns, use = map(builder.integer, operands[1:])
            count, rest = divmod(rows * columns, builder.subgroup_size)
            if scope != SUBGROUP or rest or not count:
                raise UnsupportedError(
                    f"a {rows}x{columns} cooperative matrix must have Subgroup scope and spread "
                    f"evenly over a subgroup of {builder.subgroup_size}"
                )
            parts, shape = (types[operands[0]],), (rows, columns)
            return DataType("cooperative matrix", parts=parts, count=count, shape=shape, use=use)
    detail = f" {' '.join(map(str, operands))}" if name in ("OpTypeInt", "OpTypeFloat") else ""
    raise UnsupportedError(f"the simulator has no {name}{detail}")


def _constant(builder: StepBuilder, instruction: Instruction, given: Mapping[int, bytes]) -> Slots:
    type, operands = builder.result_type, instruction.operands
    name = instruction.name.replace("OpSpecConstant", "OpConstant")
    override = given.get(builder.decorations.get("SpecId", (-1,))[0])
    match name:
        case "OpConstantTrue" | "OpConstantFalse":
            truth = name == "OpConstantTrue" if override is None else any(override)
            return [builder.constant(np.bool_(truth))]
        case "OpConstant":
            bits = operands[0] if override is None else int.from_bytes(override, "little")
            data = bits.to_bytes(8, "little")
            return [builder.constant(np.frombuffer(data, type.dtype)[0])]
        case "OpConstantNull":
            zeros = {
                dtype: builder.constant(Pointer(None, 0) if dtype == POINTER else dtype.type(0))
                for dtype in dict.fromkeys(type.dtypes)
            }
            return [zeros[dtype] for dtype in type.dtypes]
        case "OpConstantComposite" | "OpConstantCompositeReplicateEXT":
            name = name.replace("OpConstantComposite", "OpCompositeConstruct")
            return _evaluate(builder, instruction._replace(name=name))
        case "OpConstantOp":
            nested = instruction._replace(name=operands[0], operands=operands[1:])
            return _evaluate(builder, nested)
        case "OpUndef" | "OpPoisonKHR":
            return _evaluate(builder, instruction)
    raise UnsupportedError(f"the simulator cannot execute {instruction.name}")


def _evaluate(builder: StepBuilder, instruction: Instruction) -> Slots:
    """Runs an instruction on constants, so that its result is a constant too."""
    code = builder.code = Code()
    builder.site = Site(instruction)
    slots = translate(builder, instruction)
    if code.steps:
        machine = Batch(GridState("", (1, 1, 1), (1, 1, 1), 1, 1, builder.notes, 0), 0, 1)
        for step in code.steps:
            step(builder.registers, machine)
    return slots or ()


def declare_variable(builder: StepBuilder, instruction: Instruction) -> Slots:
    """Each batch puts the variable's pointer in its register before it starts."""
    id, pointee = instruction.result or 0, builder.result_type.element
    storage, *initializer = instruction.operands
    is_array = storage in ("StorageBuffer", "Uniform") and pointee.kind.endswith("array")
    placement = place(pointee.element if is_array else pointee, storage)
    (slot,) = builder.allocate(1, None)
    name = builder.module.variable_name(instruction)
    variable = Variable(name, storage, placement, builder.decorations, slot, is_array=is_array)
    if initializer:
        variable.initializer = builder.value(initializer[0])
    elif storage in ("Function", "Private"):
        text = f"'{name}' is read while uninitialized; it is declared"
        variable.initializer = builder.undefined(pointee.dtypes, text)
    builder.variables.append(variable)
    builder.references[id] = Reference(slot, placement, storage, variable, is_array=is_array)
    return [slot]
