"""What the ops of a module need: from the grammar, and from rules that only its prose states."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from spirvana import ir, layout, spec
from spirvana.dialects.spirv.control_flow import BREAK, CONTINUE
from spirvana.dialects.spirv.decorations import decorations_of
from spirvana.dialects.spirv.enums import enum_attribute_name, enum_names, enumerants_of
from spirvana.dialects.spirv.instructions import extended_set, instruction_of, operands_of
from spirvana.dialects.spirv.types import (
    ArrayType,
    CooperativeMatrixType,
    ImageType,
    PointerType,
    RuntimeArrayType,
    StructType,
)
from spirvana.transforms.spirv.modules import (
    FULL_INTERFACE,
    defined_values,
    is_stage_variable,
    listed_interface,
    pointer_of,
)
from spirvana.transforms.spirv.update_vce.types import (
    Need,
    capability,
    decoration_needs,
    enumerant_need,
    type_needs,
    value_needs,
)

__all__ = ["Need", "collect_needs"]

# Ops that are no plain instruction, with the instruction that decides their availability.
_STRUCTURAL = {
    "spirv.ExecutionModeId": "OpExecutionModeId",
    "spirv.EXT.ConstantCompositeReplicate": "OpConstantCompositeReplicateEXT",
    "spirv.EXT.SpecConstantCompositeReplicate": "OpSpecConstantCompositeReplicateEXT",
    "spirv.ARM.Graph": "OpGraphARM",
    "spirv.ARM.GraphConstant": "OpGraphConstantARM",
    "spirv.ARM.GraphEntryPoint": "OpGraphEntryPointARM",
}
# With only a storage capability, numbers of 8 and 16 bits may be moved and converted.
_MOVES = frozenset({"OpLoad", "OpStore", "OpCopyObject", "OpFConvert", "OpSConvert", "OpUConvert"})
_EXTENDED_SETS = {"GLSL.std.450": "Shader", "OpenCL.std": "Kernel"}
_DEVICE_SCOPE = 1
_UNSIGNED_CONVERSION = Need("OpUConvert in a specialization constant", version=(1, 4))
_PLAIN_OPS = frozenset({"spirv.Constant", "spirv.CompositeExtract", "spirv.VectorShuffle"})


def collect_needs(module: ir.Operation) -> dict[Need, ir.Operation]:
    """Each need, with the first op that has it."""
    collector = _Collector(module)
    needs: dict[Need, ir.Operation] = {}
    seen: set[object] = set()
    for op in module.walk():
        # Most ops repeat another's name, types and attributes.
        attributes = (
            () if op.name in _PLAIN_OPS and len(op.attributes) == 1 else op.attributes.items()
        )
        key = (op.name, *[value.type for value in (*op.operands, *op.results)], *attributes)
        if key not in seen or op.regions or op.name.startswith(_BY_OPERAND_VALUE):
            seen.add(key)
            for need in collector.needs(op):
                needs.setdefault(need, op)
    return needs


@cache
def _instruction_needs(op_name: str) -> tuple[Need, ...]:
    structural = _STRUCTURAL.get(op_name)
    instruction = spec.instruction(structural) if structural else instruction_of(op_name)
    if instruction is None:
        return ()
    return (Need.of("", instruction.availability), *_set_needs(extended_set(op_name)))


def _set_needs(name: str | None) -> Iterator[Need]:
    if name in _EXTENDED_SETS:
        yield capability("", _EXTENDED_SETS[name])
    elif name and name.startswith("NonSemantic."):
        yield Need(name, extensions=("SPV_KHR_non_semantic_info",), version=(1, 6))
    elif name and name.startswith("SPV_"):
        yield Need(name, extensions=(name,), version=None)


@cache
def _is_of_grammar(enum: str) -> bool:
    return enum in map(enum_attribute_name, spec.core().kind_names())


def _attribute_needs(attributes: Mapping[str, ir.Attribute]) -> Iterator[Need]:
    for attribute in attributes.values():
        for item in attribute.values if isinstance(attribute, ir.ArrayAttr) else (attribute,):
            if isinstance(item, ir.TypeAttr):
                yield from type_needs(item.value)
            elif isinstance(item, ir.DictionaryAttr):
                yield from _attribute_needs(dict(item.entries))
            elif isinstance(item, ir.EnumAttr) and _is_of_grammar(item.name):
                yield from map(enumerant_need, enumerants_of(item))
    for name, parameters in decorations_of(attributes):
        yield from decoration_needs(name, parameters)


class _Collector:
    def __init__(self, module: ir.Operation) -> None:
        self.module = module
        self.is_vulkan_model = enum_names(module.attributes["memory_model"]) == ("Vulkan",)
        addressing = enum_names(module.attributes["addressing_model"])[0]
        self.is_logical = addressing not in ("Physical32", "Physical64")
        variables = (op for op in module.body.ops if op.name == "spirv.GlobalVariable")
        storage = [pointer_of(op).storage_class for op in variables]
        self.has_several_buffers = storage.count("StorageBuffer") > 1

    def needs(self, op: ir.Operation) -> Iterator[Need]:
        instruction = instruction_of(op.name)
        name = instruction.name if instruction and not extended_set(op.name) else op.name
        yield from _instruction_needs(op.name)
        yield from _attribute_needs(op.attributes if op is not self.module else _models(op))
        for value in defined_values(op):
            yield from type_needs(value.type)
        for value in (*op.operands, *defined_values(op)):
            if name not in _MOVES or isinstance(value.type, StructType | ArrayType):
                yield from value_needs(value.type)
        if self.is_vulkan_model and "Device" in _scopes(op):
            yield capability("the Device scope", "VulkanMemoryModelDeviceScope")
        if self.is_logical:
            yield from _variable_pointer_needs(op, name, self.has_several_buffers)
        if instruction and instruction.category == "Atomic":
            yield from _atomic_needs(op, name)
        if name.startswith("OpGroupNonUniform") and "group_operation" in op.attributes:
            yield from _reduction_needs(op, name)
        if name in _RULES:
            # OpenCL has always had what shaders got with this version.
            skipped = None if self.is_logical else _UNSIGNED_CONVERSION
            yield from (need for need in _RULES[name](op) if need is not skipped)


def _models(module: ir.Operation) -> dict[str, ir.Attribute]:
    return {name: module.attributes[name] for name in ("addressing_model", "memory_model")}


def _scopes(op: ir.Operation) -> Iterator[str]:
    for attribute in op.attributes.values():
        if isinstance(attribute, ir.EnumAttr) and attribute.name == "spirv.scope":
            yield attribute.value
    if op.name.startswith("spirv.Op"):
        for kind, value in operands_of(op):
            number = value.op.attributes.get("value") if kind == "IdScope" and value.op else None
            if isinstance(number, ir.IntegerAttr) and number.value == _DEVICE_SCOPE:
                yield "Device"


def _variable_pointer_needs(
    op: ir.Operation, name: str, has_several_buffers: bool
) -> Iterator[Need]:
    """Under logical addressing, a pointer that is chosen at run time needs a capability."""
    values: list[ir.Value] = []
    if name in ("OpSelect", "OpLoad", "OpPtrAccessChain", "OpConstantNull", "spirv.FunctionCall"):
        values += op.results
    if op.successors or name in ("OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff", BREAK, CONTINUE):
        values += op.operands
    storage = [x.type.storage_class for x in values if isinstance(x.type, PointerType)]
    if name == "spirv.FunctionCall":
        for value in (x for x in op.operands if isinstance(x.type, PointerType)):
            passed = value.type_as(PointerType).storage_class
            is_part = value.op is not None and value.op.name.endswith("AccessChain")
            storage += [passed] if is_part or passed == "StorageBuffer" else []
    if name in ("OpVariable", "spirv.GlobalVariable"):
        held = layout.innermost(_pointer(op).pointee)
        storage += [held.storage_class] if isinstance(held, PointerType) else []
    if "Workgroup" in storage:
        yield capability("a variable pointer", "VariablePointers")
    if "StorageBuffer" in storage:
        yield capability("a variable pointer", "VariablePointersStorageBuffer")
        is_choice = name in ("OpSelect", BREAK, CONTINUE) or op.successors
        if is_choice and has_several_buffers:
            # The lesser capability allows a choice only within one buffer.
            yield Need("a variable pointer", ("VariablePointers",), is_optional=True)


def _atomic_needs(op: ir.Operation, name: str) -> Iterator[Need]:
    pointer = op.operands[0].type
    number = pointer.pointee if isinstance(pointer, PointerType) else None
    if isinstance(number, ir.IntegerType) and number.width == 64:
        yield capability("a 64-bit atomic", "Int64Atomics")
        if isinstance(pointer, PointerType) and pointer.storage_class == "Image":
            yield capability("a 64-bit atomic", "Int64ImageEXT")
    elif isinstance(number, ir.FloatType) and name.startswith("OpAtomicF"):
        kind = "Add" if name == "OpAtomicFAddEXT" else "MinMax"
        yield capability(f"an atomic on {number}", f"AtomicFloat{number.width}{kind}EXT")


def _reduction_needs(op: ir.Operation, name: str) -> Iterator[Need]:
    operation = enum_names(op.attributes["group_operation"])[0]
    if name != "OpGroupNonUniformBallotBitCount" and operation.endswith(("Reduce", "Scan")):
        # The grammar accepts either capability, but Vulkan ties each to its operations.
        kind = "Clustered" if operation == "ClusteredReduce" else "Arithmetic"
        yield Need("", (f"GroupNonUniform{kind}",), is_optional=True)


def _select(op: ir.Operation) -> Iterator[Need]:
    condition, result = op.operands[0].type, op.result.type
    is_scalar = isinstance(result, ir.IntegerType | ir.FloatType | PointerType)
    if not (is_scalar or isinstance(condition, ir.VectorType)):
        yield Need("one condition that selects a composite", version=(1, 4))


def _copy_memory(op: ir.Operation) -> Iterator[Need]:
    if "source_memory_access" in op.attributes:
        yield Need("a second memory operand", version=(1, 4))


def _broadcast(op: ir.Operation) -> Iterator[Need]:
    source = op.operands[-1].op
    if source is None or source.name not in ("spirv.Constant", "spirv.mlir.referenceof"):
        yield Need("an id that is no constant", version=(1, 5))


def _bitcast(op: ir.Operation) -> Iterator[Need]:
    kinds = {type(op.operands[0].type), type(op.result.type)}
    if kinds == {PointerType, ir.VectorType}:
        extensions = ("SPV_KHR_physical_storage_buffer", "SPV_EXT_physical_storage_buffer")
        yield Need("a cast between a pointer and a vector", extensions=extensions, version=(1, 5))


def _conversion(op: ir.Operation) -> Iterator[Need]:
    source, result = op.operands[0].type, op.result.type
    if isinstance(source, CooperativeMatrixType) and source.use != getattr(result, "use", None):
        yield capability("a matrix that changes its use", "CooperativeMatrixConversionsNV")


def _dot(op: ir.Operation) -> Iterator[Need]:
    if ir.element_type(op.result.type) is ir.BF16:
        yield capability("bf16", "BFloat16DotProductKHR")


def _integer_dot(op: ir.Operation) -> Iterator[Need]:
    vector = op.operands[0].type
    if not isinstance(vector, ir.VectorType):
        yield capability("packed vectors", "DotProductInput4x8BitPacked")
    elif vector.count == 4 and ir.byte_size(vector.element) == 1:
        yield capability(str(vector), "DotProductInput4x8Bit", "DotProductInputAll")
    else:
        yield capability(str(vector), "DotProductInputAll")


def _image_access(op: ir.Operation, direction: str) -> Iterator[Need]:
    image = op.operands[0].type
    if isinstance(image, ImageType) and image.format == "Unknown" and image.dim != "SubpassData":
        yield capability(
            "an image of unknown format", f"StorageImage{direction}WithoutFormat", "Kernel"
        )


def _entry_point(op: ir.Operation) -> Iterator[Need]:
    assert op.parent
    if not all(map(is_stage_variable, listed_interface(op.parent, op))):
        yield Need("an interface with more than inputs and outputs", version=FULL_INTERFACE)
    if enum_names(op.attributes["execution_model"])[0] in ("Vertex", "TessellationEvaluation"):
        for variable in listed_interface(op.parent, op):
            name = getattr(variable.attributes.get("built_in"), "value", None)
            if name in ("Layer", "ViewportIndex"):
                yield capability(name, "ShaderViewportIndexLayerEXT", f"Shader{name}")


def _pointer(variable: ir.Operation) -> PointerType:
    return variable.result.type_as(PointerType) if variable.results else pointer_of(variable)


def _variable(op: ir.Operation) -> Iterator[Need]:
    pointer = _pointer(op)
    yield from type_needs(pointer.pointee, pointer.storage_class)
    if "non_writable" in op.attributes and pointer.storage_class in ("Function", "Private"):
        yield Need(f"NonWritable in {pointer.storage_class}", version=(1, 4))
    is_resource = pointer.storage_class in ("StorageBuffer", "Uniform", "UniformConstant")
    if is_resource and isinstance(pointer.pointee, RuntimeArrayType):
        yield capability("an unsized array of descriptors", "RuntimeDescriptorArray")


def _any_instruction(op: ir.Operation) -> Iterator[Need]:
    opcode, owner = op.attr("opcode", ir.StringAttr).value, op.attributes.get("set")
    if isinstance(owner, ir.StringAttr):
        yield from _set_needs(owner.value)
    elif opcode in spec.core():
        yield Need.of(opcode, spec.instruction(opcode).availability)
    if "Constant" in opcode and isinstance(type_ := op.attributes.get("type"), ir.TypeAttr):
        yield from value_needs(type_.value)
    operands = op.attributes.get("operands")
    first = operands.values[0] if isinstance(operands, ir.ArrayAttr) and operands.values else None
    name = first.value if isinstance(first, ir.StringAttr) else None
    # An import alone, as of GLSL.std.450 in a kernel, needs no capability.
    if opcode == "OpExtInstImport" and name not in _EXTENDED_SETS:
        yield from _set_needs(name)
    elif opcode == "OpSpecConstantOp" and name == "OpUConvert":
        yield _UNSIGNED_CONVERSION


def _specialization_constant(op: ir.Operation) -> Iterator[Need]:
    value = op.attributes["default_value"]
    if isinstance(value, ir.IntegerAttr | ir.FloatAttr):
        yield from (*type_needs(value.type), *value_needs(value.type))


def _specialized(op: ir.Operation) -> Iterator[Need]:
    if op.body.ops[0].name in ("spirv.UConvert", "spirv.OpUConvert"):
        yield _UNSIGNED_CONVERSION


def _module(op: ir.Operation) -> Iterator[Need]:
    is_opencl = enum_names(op.attributes["memory_model"]) == ("OpenCL",)
    yield capability("its memory model", "Kernel" if is_opencl else "Shader")


_DOTS = ("OpSDot", "OpUDot", "OpSUDot", "OpSDotAccSat", "OpUDotAccSat", "OpSUDotAccSat")
_BY_OPERAND_VALUE = (
    "spirv.Op",
    "spirv.FunctionCall",
    "spirv.GroupNonUniformBroadcast",
    "spirv.GroupNonUniformQuadBroadcast",
)
_RULES: dict[str, Callable[[ir.Operation], Iterator[Need]]] = {
    **dict.fromkeys(_DOTS, _integer_dot),
    "OpBitcast": _bitcast,
    "OpCopyMemory": _copy_memory,
    "OpFConvert": _conversion,
    "OpDot": _dot,
    "OpGroupNonUniformBroadcast": _broadcast,
    "OpGroupNonUniformQuadBroadcast": _broadcast,
    "OpImageRead": lambda op: _image_access(op, "Read"),
    "OpImageWrite": lambda op: _image_access(op, "Write"),
    "OpSelect": _select,
    "OpVariable": _variable,
    "spirv.EntryPoint": _entry_point,
    "spirv.GlobalVariable": _variable,
    "spirv.SpecConstant": _specialization_constant,
    "spirv.SpecConstantOperation": _specialized,
    "spirv.mlir.instruction": _any_instruction,
    "spirv.module": _module,
}
