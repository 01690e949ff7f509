"""Variables, pointers, loads and stores."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.constraints import (
    ALIGNMENT,
    COMPOSITE,
    INTEGER,
    POINTER,
    TYPE,
    pointee_of,
    quoted,
)
from spirvana.dialects.spirv.enums import enum, enum_names, spelling
from spirvana.dialects.spirv.ops.common import (
    PURE,
    OpFamily,
    constant_integer,
    has_only_own_attributes,
    is_constant,
)
from spirvana.dialects.spirv.types import (
    ArrayType,
    PointerType,
    StructType,
    element_type,
)
from spirvana.ir import I32, Operation, StringAttr, Type, Value
from spirvana.ir import element_type as scalar_type
from spirvana.ir.attribute_kinds import I32_ATTR
from spirvana.ir.attributes import quote
from spirvana.ir.constraints import ANY
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma

if TYPE_CHECKING:
    from spirvana.ir.text.parse_attributes import AttributeParser
    from spirvana.ir.text.parser import OpState, Parser
    from spirvana.ir.text.printer import Printer

family = OpFamily()

UNSPECIFIED_ALIASING = "spirvana.unspecified_aliasing"
_MASK = quoted("MemoryAccess").optional()
_STORAGE_CLASS = quoted("StorageClass")
_INTERFACE_DECORATIONS = ("descriptor_set", "binding", "built_in")


def check_alignment(op: Operation, mask: str, alignment: str) -> None:
    is_aligned = "Aligned" in enum_names(op.attributes.get(mask))
    if is_aligned and alignment not in op.attributes:
        raise op.invalid(f"is Aligned, so it needs the attribute '{alignment}'")
    if not is_aligned and alignment in op.attributes:
        raise op.invalid(f"has the attribute '{alignment}', but '{mask}' is not Aligned")


def _check_access(op: Operation) -> None:
    check_alignment(op, "memory_access", "alignment")
    check_alignment(op, "source_memory_access", "source_alignment")


def _access(prefix: str = "") -> Directive:
    """`["Aligned", 4]`."""
    mask, alignment = f"{prefix}memory_access", f"{prefix}alignment"

    def parse(parser: Parser, state: OpState) -> None:
        parser.expect("[")
        state.attributes[mask] = _MASK.parse(parser)
        if "Aligned" in enum_names(state.attributes[mask]):
            parser.expect(",")
            state.attributes[alignment] = parser.scalar(I32)
        parser.expect("]")

    def show(_: Printer, op: Operation) -> str:
        number = (
            f", {ALIGNMENT.show(op.attributes[alignment])}" if alignment in op.attributes else ""
        )
        return f"[{_MASK.show(op.attributes[mask])}{number}]"

    return Directive(
        parse, show, (mask, alignment), lambda op: mask in op.attributes, lambda p: p.at("[")
    )


def _class_of(group: str) -> Directive:
    """`"Function"`. The pointer's type is completed by `_pointee`."""

    def parse(parser: Parser, state: OpState) -> None:
        (storage_class,) = enum_names(_STORAGE_CLASS.parse(parser))
        state.types[group] = [PointerType(I32, storage_class)]

    def show(_: Printer, op: Operation) -> str:
        pointer = op.group(group)[0].type_as(PointerType)
        return quote(spelling("StorageClass", pointer.storage_class))

    return Directive(parse, show)


def _parse_pointee(parser: Parser, state: OpState) -> None:
    pointee = parser.type()
    for group, (pointer,) in list(state.types.items()):
        state.types[group] = [pointer.replace(pointee=pointee)]


_DIRECTIVES = {
    "access": _access(),
    "source_access": _access("source_"),
    "class": _class_of("ptr"),
    "source_class": _class_of("source"),
    "pointee": Directive(
        _parse_pointee, lambda _, op: str(op.operands[0].type_as(PointerType).pointee)
    ),
}
_ACCESS_ATTRIBUTES = {"memory_access": _MASK, "alignment": ALIGNMENT}


def _has_plain_pointers(op: Operation) -> bool:
    """The syntax gives a pointer's class and pointee, but not its stride."""
    pointers = op.operands if op.name == "spirv.CopyMemory" else op.operands[:1]
    return not any(getattr(pointer.type, "stride", 0) for pointer in pointers)


def _is_plain_write(op: Operation) -> bool:
    return _has_plain_pointers(op) and has_only_own_attributes(op)


family.define(
    "Load",
    _check_access,
    operands={"ptr": POINTER},
    results={"value": pointee_of("ptr")},
    attributes=_ACCESS_ATTRIBUTES,
    syntax="{class} {ptr}{? {access}}{attrs} : {pointee}",
    directives=_DIRECTIVES,
    has_custom_form=_has_plain_pointers,
)
family.define(
    "Store",
    _check_access,
    operands={"ptr": POINTER, "value": pointee_of("ptr")},
    attributes=_ACCESS_ATTRIBUTES,
    syntax="{class} {ptr}, {value}{? {access}} : {pointee}{attrs}",
    directives=_DIRECTIVES,
    has_custom_form=_is_plain_write,
)


def _check_copy(op: Operation) -> None:
    target, source = (operand.type_as(PointerType).pointee for operand in op.operands)
    if target is not source:
        raise op.invalid(f"needs pointers to the same type, not to {target} and {source}")


family.define(
    "CopyMemory",
    _check_copy,
    _check_access,
    operands={"ptr": POINTER, "source": POINTER},
    attributes={**_ACCESS_ATTRIBUTES, "source_memory_access": _MASK, "source_alignment": ALIGNMENT},
    syntax="{class} {ptr}, {source_class} {source}{? {access}}{?, {source_access}}"
    " : {pointee}{attrs}",
    directives=_DIRECTIVES,
    has_custom_form=_is_plain_write,
)


def _check_block_access(op: Operation) -> None:
    pointee, value = op.operands[0].type_as(PointerType).pointee, (*op.operands, *op.results)[1]
    if scalar_type(value.type) is not pointee:
        raise op.invalid(f"needs a value whose components are {pointee}, not {value.type}")


def _parse_block_type(parser: Parser, state: OpState) -> None:
    value = parser.type()
    state.types["ptr"] = [state.types["ptr"][0].replace(pointee=scalar_type(value))]
    state.types["value"] = [value]


family.define(
    "INTEL.SubgroupBlockRead",
    _check_block_access,
    operands={"ptr": POINTER},
    results={"value": TYPE},
    syntax="{ptr}{attrs} : {ptr:type} -> {value:type}",
)
family.define(
    "INTEL.SubgroupBlockWrite",
    _check_block_access,
    operands={"ptr": POINTER, "value": TYPE},
    syntax="{class} {ptr}, {value} : {block}",
    directives={
        **_DIRECTIVES,
        "block": Directive(_parse_block_type, lambda _, op: str(op.operands[1].type)),
    },
    has_custom_form=_is_plain_write,
)


def check_access_chain(op: Operation) -> None:
    base, result = op.operands[0].type_as(PointerType), op.result.type_as(PointerType)
    type_ = base.pointee
    for index in op.operands[2 if op.name.endswith("PtrAccessChain") else 1 :]:
        member = 0
        if isinstance(type_, StructType):
            member = _member_number(op, index, type_)
        elif not COMPOSITE.accepts(type_):
            raise op.invalid(f"cannot index into {type_}, which is no composite")
        type_ = element_type(type_, member)
    if result.pointee is not type_ or result.storage_class != base.storage_class:
        raise op.invalid(f"result must be {PointerType(type_, base.storage_class)}, not {result}")


def _member_number(op: Operation, index: Value, struct: StructType) -> int:
    member = constant_integer(index)
    if member is None:
        raise op.invalid(f"needs a spirv.Constant as the index into {struct}")
    if not 0 <= member < len(struct.members):
        raise op.invalid(f"index {member} is out of bounds for {struct}")
    return member


family.define(
    "AccessChain",
    check_access_chain,
    operands={"base_ptr": POINTER, "indices*": INTEGER},
    results={"component_ptr": POINTER},
    traits=PURE,
    syntax="{base_ptr}[{indices}]{attrs} : {base_ptr:type}, {index_types} -> {component_ptr:type}",
    directives={
        "index_types": Directive(
            lambda parser, state: state.types.update(indices=parser.separated(parser.type)),
            lambda _, op: comma(index.type for index in op.operands[1:]),
        )
    },
    has_custom_form=lambda op: len(op.operands) > 1,
)
family.define(
    "PtrAccessChain InBoundsPtrAccessChain",
    check_access_chain,
    operands={"base_ptr": POINTER, "element": INTEGER, "indices*": INTEGER},
    results={"result": POINTER},
    traits=PURE,
    syntax="{base_ptr}[{element}{? {indices}}]{attrs} : {base_ptr:type}, {element:type}"
    "{?, {indices:type}} -> {result:type}",
)


def _parse_interface(parser: Parser, state: OpState) -> None:
    if parser.accept("bind"):
        parser.expect("(")
        state.attributes["descriptor_set"] = parser.scalar(I32)
        parser.expect(",")
        state.attributes["binding"] = parser.scalar(I32)
        parser.expect(")")
    elif parser.accept("built_in"):
        parser.expect("(")
        state.attributes["built_in"] = StringAttr(parser.string())
        parser.expect(")")
    state.attributes |= parser.optional_dictionary()


def _show_interface(printer: Printer, op: Operation) -> str:
    shown = ["sym_name", "type", "initializer", "storage_class"]
    descriptor_set, binding, built_in = map(op.attributes.get, _INTERFACE_DECORATIONS)
    text = ""
    if descriptor_set and binding:
        text = f" bind({I32_ATTR.show(descriptor_set)}, {I32_ATTR.show(binding)})"
        shown += ["descriptor_set", "binding"]
    elif built_in:
        text = f" built_in({built_in})"
        shown.append("built_in")
    return text + printer.attributes(op, shown)


INTERFACE = Directive(_parse_interface, _show_interface)
"""`bind(0, 1)` or `built_in("Name")`, and then the other decorations."""


def parse_pointer_type(parser: AttributeParser) -> PointerType:
    start, pointer = parser.position, parser.type()
    if not isinstance(pointer, PointerType):
        raise parser.error(f"expected a pointer type, not {pointer}", start)
    return pointer


def _parse_variable_type(parser: Parser, state: OpState) -> None:
    pointer = parse_pointer_type(parser)
    state.types["pointer"] = [pointer]
    state.types["initializer"] = [pointer.pointee] * len(state.operands.get("initializer", ()))
    state.attributes["storage_class"] = enum("StorageClass", pointer.storage_class)


def holds_physical_pointer(type_: Type) -> bool:
    pointer = type_.element if isinstance(type_, ArrayType) else type_
    return isinstance(pointer, PointerType) and pointer.storage_class == "PhysicalStorageBuffer"


def _check_variable(op: Operation) -> None:
    pointer = op.result.type_as(PointerType)
    if {pointer.storage_class, *enum_names(op.attributes["storage_class"])} != {"Function"}:
        raise op.invalid("must have the storage class Function; others need spirv.GlobalVariable")
    for value in op.operands:
        if not (is_constant(value) or (value.op and value.op.name == "spirv.mlir.addressof")):
            raise op.invalid("initializer must be a constant or a global variable's address")
        if value.type is not pointer.pointee:
            raise op.invalid(f"initializer must have the type {pointer.pointee}, not {value.type}")
    for name in _INTERFACE_DECORATIONS:
        if name in op.attributes:
            raise op.invalid(f"cannot have '{name}', which is for spirv.GlobalVariable")
    if holds_physical_pointer(pointer.pointee):
        aliasing = ("aliased_pointer", "restrict_pointer", UNSPECIFIED_ALIASING)
        if sum(name in op.attributes for name in aliasing) != 1:
            raise op.invalid(
                "holds a physical pointer, so it needs exactly one of "
                "'aliased_pointer' and 'restrict_pointer'"
            )


family.define(
    "Variable",
    _check_variable,
    operands={"initializer?": ANY},
    results={"pointer": POINTER},
    attributes={"storage_class": _STORAGE_CLASS},
    syntax="{? init({initializer})}{interface} : {type}",
    directives={
        "interface": INTERFACE,
        "type": Directive(_parse_variable_type, lambda _, op: str(op.result.type)),
    },
)
