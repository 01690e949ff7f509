"""Gives pointers the layouts of the buffers that they lead into."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from spirvana import ir, layout
from spirvana.dialects import spirv
from spirvana.dialects.common.functions import signature
from spirvana.dialects.spirv.control_flow import BREAK, CONTINUE, exit_target
from spirvana.dialects.spirv.ops.common import constant_integer
from spirvana.dialects.spirv.types import GrammarType, PointerType, StructType, element_type
from spirvana.layout.rules import stride_of
from spirvana.transforms.spirv.modules import defined_values, instruction_name, pointer_of

# For each kind of access chain, the position of the first index that enters the pointee.
_FIRST_INDEX = {
    "OpAccessChain": 1,
    "OpInBoundsAccessChain": 1,
    "OpPtrAccessChain": 2,
    "OpInBoundsPtrAccessChain": 2,
}
_MAX_ROUNDS = 64  # Each settles one more level of calls; a recursion would never end.
_Handover = tuple[ir.Operation, ir.Value, ir.Value]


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
    elif instruction_name(op) in ("OpSelect", "OpCopyObject"):
        yield from ((value, op.result) for value in op.operands[-2:])


def _derived_type(op: ir.Operation) -> ir.Type | None:
    """The result's type, where it is a pointer that follows from the first operand's."""
    name = instruction_name(op)
    if not (op.operands and isinstance(op.operands[0].type, PointerType)):
        return None  # An untyped pointer, too, says nothing of what it leads to.
    if name == "OpLoad" and isinstance(op.result.type, PointerType):
        return op.operands[0].type_as(PointerType).pointee
    if name not in _FIRST_INDEX:
        return None
    pointee = op.operands[0].type_as(PointerType).pointee
    for index in op.operands[_FIRST_INDEX[name] :]:
        if isinstance(pointee, GrammarType):
            return None
        member = constant_integer(index) if isinstance(pointee, StructType) else None
        pointee = element_type(pointee, member or 0)
    return op.result.type_as(PointerType).replace(pointee=pointee)


def propagate(module: ir.Operation) -> None:
    """Gives each pointer the layout of its variable. A function gets a copy for each layout."""
    for _ in range(_MAX_ROUNDS):
        previous, conflicts = _spread(module)
        if not conflicts:
            return
        op, source, target = conflicts[0]
        error = op.invalid(
            f"passes {source.type} where {target.type} also arrives; "
            "give both buffers the same layout rule"
        )
        groups = defaultdict(list)
        for call in dict.fromkeys(op for op, _, to in conflicts if _is_parameter(op, to)):
            groups[call.attributes["callee"], *(x.type for x in call.operands)].append(call)
        if not groups:
            break
        for value, type_ in previous.items():
            value.type = type_
        for calls in groups.values():
            _call_a_copy(module, calls)
    raise error


def _is_parameter(op: ir.Operation, value: ir.Value) -> bool:
    return op.name == "spirv.FunctionCall" and value not in op.results


def _call_a_copy(module: ir.Operation, calls: Sequence[ir.Operation]) -> None:
    name = calls[0].attr("callee", ir.SymbolRefAttr).root
    callee = ir.symbol_in(module, name)
    assert callee
    copy = callee.clone({})
    copy.attributes.pop("linkage_attributes", None)
    candidates = (f"{name}_{number}" for number in count(1))
    name = next(candidate for candidate in candidates if not ir.symbol_in(module, candidate))
    copy.attributes["sym_name"] = ir.StringAttr(name)
    module.body.insert(copy, callee.next)
    for call in calls:
        call.attributes["callee"] = ir.SymbolRefAttr(name)


def _spread(module: ir.Operation) -> tuple[dict[ir.Value, ir.Type], list[_Handover]]:
    """Returns the types that it replaced, and the handovers whose types still disagree."""
    ops = list(module.walk())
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
    previous: dict[ir.Value, ir.Type] = {}
    received: set[ir.Value] = set()

    def retype(value: ir.Value, type_: ir.Type | None) -> None:
        if type_ not in (None, value.type):
            previous.setdefault(value, value.type)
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
    return previous, [(op, a, b) for op, a, b in handovers if a.type is not b.type]


def stride_pointers(ops: Sequence[ir.Operation], rule: str) -> None:
    """A PtrAccessChain steps by the stride of its base pointer, which must then have one."""
    strided: dict[ir.Type, ir.Type] = {}
    for op in (op for op in ops if _FIRST_INDEX.get(instruction_name(op)) == 2):
        base, *indices = op.operands
        pointer = base.type_as(PointerType)
        if pointer.stride or pointer.storage_class not in layout.LAID_OUT_STORAGE:
            continue
        stride = stride_of(pointer.pointee, layout.rule_for(rule, pointer.storage_class))
        if pointer.storage_class == "PhysicalStorageBuffer":
            cast = spirv.bitcast(ir.Builder.ahead_of(op), base, pointer.replace(stride=stride))
            op.set_operands([cast, *indices])
        else:
            strided[pointer] = pointer.replace(stride=stride)
    # A logical pointer cannot be cast, so all of its type change together.
    if not strided:
        return
    for op in ops:
        if op.name != "spirv.mlir.addressof":
            for value in defined_values(op):
                value.type = strided.get(value.type, value.type)


def update_signature(function: ir.Operation) -> None:
    inputs = tuple(argument.type for argument in function.body.arguments)
    results = tuple(value.type for value in _returned(function)[:1]) or signature(function).results
    function.attributes["function_type"] = ir.TypeAttr(ir.FunctionType(inputs, results))
