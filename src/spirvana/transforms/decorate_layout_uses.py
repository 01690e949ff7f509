"""Brings the uses of buffers in line with the layouts that the buffers were given."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from spirvana import ir, layout, spec
from spirvana.dialects.common.functions import signature
from spirvana.dialects.spirv.control_flow import BREAK, CONTINUE, exit_target
from spirvana.dialects.spirv.instructions import instruction_of
from spirvana.dialects.spirv.types import PointerType, StructType, element_count, element_type
from spirvana.layout.rules import stride_of
from spirvana.transforms.spirv_modules import defined_values, pointer_of

# For each kind of access chain, the position of the first index that enters the pointee.
_FIRST_INDEX = {
    "OpAccessChain": 1,
    "OpInBoundsAccessChain": 1,
    "OpPtrAccessChain": 2,
    "OpInBoundsPtrAccessChain": 2,
}
_COPY_LOGICAL = (1, 4)
_MAX_PARTS = 65532  # What fits in one OpCompositeConstruct.


def _instruction(op: ir.Operation) -> str:
    instruction = instruction_of(op.name)
    return instruction.name if instruction else ""


def _returned(function: ir.Operation) -> list[ir.Value]:
    return [op.operands[0] for op in function.walk() if op.name == "spirv.ReturnValue"]


def _handovers(module: ir.Operation, op: ir.Operation) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Each pair of a value and the one that it becomes through `op`; their types must agree."""
    if op.name == "spirv.FunctionCall":
        callee = ir.symbol_in(module, op.attr("callee", ir.SymbolRefAttr).root)
        if callee and callee.regions[0].blocks:
            yield from zip(op.operands, callee.body.arguments, strict=True)
            if op.results and isinstance(op.result.type, PointerType):
                yield from ((value, op.result) for value in _returned(callee))
    elif op.successors or op.name in (BREAK, CONTINUE):
        targets = [x for block in op.successors or [exit_target(op)] for x in block.arguments]
        yield from zip(op.operands[len(op.operands) - len(targets) :], targets, strict=True)
    elif op.name == "spirv.mlir.merge" and op.parent:
        yield from zip(op.operands, op.parent.results, strict=True)
    elif _instruction(op) in ("OpSelect", "OpCopyObject"):
        yield from ((value, op.result) for value in op.operands[-2:])


def _derived_type(op: ir.Operation) -> ir.Type | None:
    """The result's type, where it is a pointer that follows from the first operand's."""
    name = _instruction(op)
    if name == "OpLoad" and isinstance(op.result.type, PointerType):
        return op.operands[0].type_as(PointerType).pointee
    if name not in _FIRST_INDEX:
        return None
    pointee = op.operands[0].type_as(PointerType).pointee
    for index in op.operands[_FIRST_INDEX[name] :]:
        constant = index.op.attributes.get("value") if index.op else None
        is_member = isinstance(pointee, StructType) and isinstance(constant, ir.IntegerAttr)
        pointee = element_type(pointee, constant.value if is_member else 0)  # type: ignore[union-attr]
    return op.result.type_as(PointerType).replace(pointee=pointee)


def propagate(module: ir.Operation, ops: Sequence[ir.Operation]) -> None:
    """Gives each pointer the layout of the variable that it comes from."""
    handovers = [
        (op, source, target)
        for op in ops
        for source, target in _handovers(module, op)
        if isinstance(source.type, PointerType)
    ]
    receivers = defaultdict(list)
    for _, source, target in handovers:
        receivers[source].append(target)
    changed: list[ir.Value] = []
    received: set[ir.Value] = set()

    def retype(value: ir.Value, type_: ir.Type | None) -> None:
        if type_ not in (None, value.type):
            value.type = type_
            changed.append(value)

    for op in ops:
        if op.name == "spirv.mlir.addressof":
            variable = ir.symbol_in(module, op.attr("variable", ir.SymbolRefAttr).root)
            retype(op.result, pointer_of(variable) if variable else None)
        elif op.results:
            retype(op.result, _derived_type(op))
    for value in changed:
        for user in (user for user in value.users if user.results):
            retype(user.result, _derived_type(user))
        for target in receivers[value]:
            if target not in received and target.type is not value.type:
                received.add(target)
                retype(target, value.type)

    for op, source, target in handovers:
        if source.type is not target.type:
            raise op.invalid(
                f"passes {source.type} where {target.type} also arrives; "
                "give both buffers the same layout rule"
            )


def stride_pointers(ops: Sequence[ir.Operation], rule: str) -> None:
    """A PtrAccessChain steps by the stride of its base pointer, which must then have one."""
    strided: dict[ir.Type, ir.Type] = {}
    for op in (op for op in ops if _FIRST_INDEX.get(_instruction(op)) == 2):
        base, *indices = op.operands
        pointer = base.type_as(PointerType)
        if pointer.stride or pointer.storage_class not in layout.LAID_OUT_STORAGE:
            continue
        stride = stride_of(pointer.pointee, layout.rule_for(rule, pointer.storage_class))
        if pointer.storage_class == "PhysicalStorageBuffer":
            cast = ir.Builder.ahead_of(op).value(
                "spirv.Bitcast", [base], pointer.replace(stride=stride)
            )
            op.set_operands([cast, *indices])
        else:
            strided[pointer] = pointer.replace(stride=stride)
    # A logical pointer cannot be cast, so all of its type change together.
    for op in ops if strided else ():
        for value in defined_values(op) if op.name != "spirv.mlir.addressof" else ():
            value.type = strided.get(value.type, value.type)


def update_signature(function: ir.Operation) -> None:
    inputs = tuple(argument.type for argument in function.body.arguments)
    results = tuple(value.type for value in _returned(function)[:1]) or signature(function).results
    function.attributes["function_type"] = ir.TypeAttr(ir.FunctionType(inputs, results))


def convert_accesses(ops: Sequence[ir.Operation], version: spec.Version) -> None:
    """Converts composites that are loaded from, or stored to, a type with another layout."""
    converter = _Converter(version)
    handlers = {
        "OpLoad": converter.load,
        "OpStore": converter.store,
        "OpCopyMemory": converter.copy,
    }
    for op in ops:
        if handler := handlers.get(_instruction(op)):
            handler(op)


def _pointee(pointer: ir.Value) -> ir.Type | None:
    return pointer.type.pointee if isinstance(pointer.type, PointerType) else None


class _Converter:
    def __init__(self, version: spec.Version) -> None:
        self._copies_logically = version >= _COPY_LOGICAL
        self._parts = 0

    def load(self, op: ir.Operation) -> None:
        value, plain, stored = op.result, op.result.type, _pointee(op.operands[0])
        if stored is None or stored is plain:
            return
        value.type = stored
        users = [user for user in value.users if not self._takes_any_layout(user)]
        if users and op.block:
            converted = self._convert(op, ir.Builder(op.block, op.next, op.location), value, plain)
            for user in users:
                user.set_operands([converted if x is value else x for x in user.operands])

    @staticmethod
    def _takes_any_layout(user: ir.Operation) -> bool:
        if _instruction(user) == "OpCompositeExtract":
            return isinstance(ir.element_type(user.result.type), ir.IntegerType | ir.FloatType)
        return _instruction(user) == "OpStore"

    def store(self, op: ir.Operation) -> None:
        pointer, value, *others = op.operands
        stored = _pointee(pointer) or value.type
        op.set_operands(
            [pointer, self._convert(op, ir.Builder.ahead_of(op), value, stored), *others]
        )

    def copy(self, op: ir.Operation) -> None:
        target, source = op.operands[:2]
        stored, loaded = _pointee(target), _pointee(source)
        if stored is None or loaded is None or stored is loaded:
            return
        builder = ir.Builder.ahead_of(op)
        of_target = {k: v for k, v in op.attributes.items() if not k.startswith("source_")}
        of_source = {
            k.removeprefix("source_"): v for k, v in op.attributes.items() if k not in of_target
        }
        value = builder.value("spirv.Load", [source], loaded, **(of_source or of_target))
        builder.create(
            "spirv.Store", [target, self._convert(op, builder, value, stored)], (), of_target
        )
        op.erase()

    def _convert(
        self, op: ir.Operation, builder: ir.Builder, value: ir.Value, wanted: ir.Type
    ) -> ir.Value:
        self._parts = 0
        if (
            self._copies_logically
            and value.type is not wanted
            and not isinstance(wanted, PointerType)
        ):
            return builder.value("spirv.CopyLogical", [value], wanted)
        return self._rebuild(op, builder, value, wanted)

    def _rebuild(
        self, op: ir.Operation, builder: ir.Builder, value: ir.Value, wanted: ir.Type
    ) -> ir.Value:
        if value.type is wanted:
            return value
        if isinstance(wanted, PointerType):
            raise op.invalid(f"moves {value.type} to {wanted}; give both the same layout rule")
        count = element_count(wanted)
        self._parts += _MAX_PARTS + 1 if count is None else count
        if self._parts > _MAX_PARTS:
            raise op.unsupported(
                f"copies {wanted} between layouts, which at this size needs SPIR-V 1.4; "
                "copy it in a loop, or choose a later version"
            )
        parts = []
        for index in range(count or 0):
            indices = ir.ArrayAttr((ir.integer_attr(index, ir.I32),))
            given = element_type(value.type, index)
            part = builder.value("spirv.CompositeExtract", [value], given, indices=indices)
            parts.append(self._rebuild(op, builder, part, element_type(wanted, index)))
        return builder.value("spirv.CompositeConstruct", parts, wanted)
