"""Rules that a shader must keep before a Vulkan driver sees it.

They are apart from the ops' verifiers because MLIR allows a module to break them: it may be a
fragment, or not yet fully lowered.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from spirvana.dialects.common.functions import signature
from spirvana.dialects.spirv.attributes import VceAttr
from spirvana.dialects.spirv.constraints import integers, lane_count, numbers_in, vector_of
from spirvana.dialects.spirv.control_flow import LOOP
from spirvana.dialects.spirv.enums import enum_names, enumerants_of
from spirvana.dialects.spirv.instructions import instruction_of
from spirvana.dialects.spirv.types import ArrayType, PointerType, RuntimeArrayType, StructType
from spirvana.ir import (
    I1,
    ArrayAttr,
    Block,
    Operation,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    VectorType,
    lookup_symbol,
)
from spirvana.ir.dominance import postorder
from spirvana.ir.verifier import block_successors

if TYPE_CHECKING:
    from collections.abc import Iterator

_READ_ONLY = ("Input", "PushConstant", "UniformConstant")
_NOT_SHARED = ("Function", "Private", "Output", *_READ_ONLY)
_RESOURCES = ("StorageBuffer", "Uniform", "UniformConstant")
_BUFFERS = ("StorageBuffer", "Uniform", "PushConstant")
_WRITES = ("OpStore", "OpCopyMemory", "OpCooperativeMatrixStoreKHR")
_FRAGMENT_ONLY = ("OpKill", "OpTerminateInvocation", "OpDemoteToHelperInvocation")
_FULL_INTERFACE_VERSION = (1, 4)
_INDEX, _INDICES = integers((32,)), vector_of(integers((32,)), (3,))
_BUILT_IN_TYPES = {
    **dict.fromkeys(
        ("GlobalInvocationId", "LocalInvocationId", "NumWorkgroups", "WorkgroupId"), _INDICES
    ),
    **dict.fromkeys(("LocalInvocationIndex", "NumSubgroups", "SubgroupId"), _INDEX),
    **dict.fromkeys(("SubgroupLocalInvocationId", "SubgroupSize"), _INDEX),
}


def check_shaders(module: Operation) -> None:
    """Checks what the entry points of a verified `spirv.module` use. OpenCL kernels pass."""
    ops = module.body.ops
    points = [op for op in ops if op.name == "spirv.EntryPoint" and _model(op) != "Kernel"]
    if not points:
        return
    functions = {point: _call_tree(point) for point in points}
    entry_functions = {_symbol(point, "fn") for point in points}
    for function in dict.fromkeys(each for tree in functions.values() for each in tree):
        _check_function(function, entry_functions)
    for point in points:
        _check_entry_point(point, functions[point])
    for op in ops:
        if op.name == "spirv.ExecutionMode":
            _check_execution_mode(op, entry_functions)
        elif op.name == "spirv.GlobalVariable":
            _check_global(op)


def _model(point: Operation) -> str:
    return enum_names(point.attributes["execution_model"])[0]


def _symbol(user: Operation, attribute: str) -> Operation | None:
    return lookup_symbol(user, user.attr(attribute, SymbolRefAttr))


def _callees(function: Operation) -> Iterator[Operation]:
    calls = (op for op in function.walk() if op.name == "spirv.FunctionCall")
    return filter(None, (_symbol(call, "callee") for call in calls))


def _call_tree(point: Operation) -> list[Operation]:
    function = _symbol(point, "fn")
    assert function
    order = postorder(function, _callees)
    finished: set[Operation] = set()
    for caller in order:
        if not finished.issuperset(_callees(caller)):
            raise caller.invalid(f"@{caller.symbol_name} is recursive, which a shader cannot be")
        finished.add(caller)
    return order


def _check_entry_point(point: Operation, functions: list[Operation]) -> None:
    entry = functions[-1]
    if signature(entry).inputs or signature(entry).results:
        raise entry.invalid("is a shader's entry point, so it can have no arguments or result")
    vce = point.parent.attributes.get("vce_triple") if point.parent else None
    lists_all = isinstance(vce, VceAttr) and vce.version >= _FULL_INTERFACE_VERSION
    interface = set(point.attr("interface", ArrayAttr).values)
    for op in (op for function in functions for op in function.walk()):
        instruction = instruction_of(op.name)
        if instruction and instruction.name in _FRAGMENT_ONLY and _model(point) != "Fragment":
            raise op.invalid(f"is for fragment shaders, not for {_model(point)}")
        if op.name != "spirv.mlir.addressof":
            continue
        name, variable = op.attributes["variable"], _symbol(op, "variable")
        storage_class = op.result.type_as(PointerType).storage_class
        if (lists_all or storage_class in ("Input", "Output")) and name not in interface:
            raise point.invalid(f"must list {name} in its interface")
        is_bound = variable and {"descriptor_set", "binding"} <= variable.attributes.keys()
        if variable and storage_class in _RESOURCES and not is_bound:
            raise variable.invalid("needs a descriptor set and a binding: bind(set, binding)")


def _check_execution_mode(op: Operation, entry_functions: set[Operation | None]) -> None:
    if _symbol(op, "fn") not in entry_functions:
        raise op.invalid(f"names {op.attributes['fn']}, which is no entry point")
    (mode,), values = enumerants_of(op.attributes["execution_mode"]), op.attr("values", ArrayAttr)
    if len(values.values) != len(mode.parameters):
        raise op.invalid(f"needs {len(mode.parameters)} values for {mode.name}")
    if mode.name == "LocalSize" and min(numbers_in(values)) <= 0:
        raise op.invalid("needs a positive size on each axis")


def _is_unsized(type_: Type) -> bool:
    while isinstance(type_, ArrayType | StructType):
        if isinstance(type_, StructType) and not type_.members:
            return False
        type_ = type_.element if isinstance(type_, ArrayType) else type_.members[-1]
    return isinstance(type_, RuntimeArrayType)


def _check_global(op: Operation) -> None:
    pointer, built_in = op.attr("type", TypeAttr).value, op.attributes.get("built_in")
    assert isinstance(pointer, PointerType)
    wanted = _BUILT_IN_TYPES.get(built_in.value) if isinstance(built_in, StringAttr) else None
    if wanted and not (wanted.accepts(pointer.pointee) and pointer.storage_class == "Input"):
        raise op.invalid(
            f"is the built-in {built_in}, so it must be an Input: {wanted.description}"
        )
    if pointer.storage_class in ("Private", "Workgroup") and _is_unsized(pointer.pointee):
        raise op.invalid(f"cannot hold a runtime array in {pointer.storage_class} storage")
    if pointer.storage_class in _BUFFERS:
        block = pointer.pointee
        if isinstance(block, ArrayType | RuntimeArrayType):
            block = block.element
        if not isinstance(block, StructType):
            raise op.invalid(f"is in {pointer.storage_class} storage, so wrap its type in a struct")
        if _holds_boolean(block):
            raise op.invalid("is a buffer, which cannot hold an i1; use an integer")


@lru_cache(maxsize=4096)
def _holds_boolean(type_: Type) -> bool:
    if isinstance(type_, StructType):
        return any(map(_holds_boolean, type_.members))
    if isinstance(type_, ArrayType | RuntimeArrayType | VectorType):
        return _holds_boolean(type_.element)
    return type_ is I1


def _check_function(function: Operation, entry_functions: set[Operation | None]) -> None:
    for op in function.walk():
        if op.regions and op.regions[0].blocks:
            _check_structure(op)
        if op.name == "spirv.FunctionCall" and _symbol(op, "callee") in entry_functions:
            raise op.invalid("cannot call an entry point")
        if instruction := instruction_of(op.name):
            _check_instruction(op, instruction.name, instruction.category)


def _check_instruction(op: Operation, name: str, category: str) -> None:
    first = op.operands[0].type if op.operands else None
    storage_class = first.storage_class if isinstance(first, PointerType) else None
    if name in _WRITES and storage_class in _READ_ONLY:
        raise op.invalid(f"cannot write to {storage_class} storage")
    if category == "Atomic" and storage_class in _NOT_SHARED:
        raise op.invalid(f"cannot be used on {storage_class} storage")
    if name in ("OpLoad", "OpVariable"):
        type_ = op.result.type if name == "OpLoad" else op.result.type_as(PointerType).pointee
        if _is_unsized(type_):
            raise op.invalid("cannot hold a runtime array")
    if category == "Non-Uniform" and "Workgroup" in enum_names(
        op.attributes.get("execution_scope")
    ):
        raise op.invalid("must have the execution scope Subgroup in a shader")
    if name == "Cross" and lane_count(op.result.type) != 3:
        raise op.invalid("needs vectors of 3 components")


def _declares_merges(block: Block) -> bool:
    """A binary whose constructs do not fit regions keeps its merge instructions as they were."""
    before = block.terminator.previous
    return before is not None and before.name == "spirv.mlir.instruction"


def _check_structure(op: Operation) -> None:
    blocks = op.regions[0].blocks
    if op.name == "spirv.func" and any(map(_declares_merges, blocks)):
        return
    finished = {blocks[1]} if op.name == LOOP else set()
    for block in postorder(blocks[0], block_successors):
        branch = block.terminator
        if not finished.issuperset(branch.successors):
            raise branch.invalid("makes a loop, which in a shader must be a spirv.mlir.loop")
        if op.name == "spirv.func" and len(set(branch.successors)) > 1:
            raise branch.invalid("must be in a spirv.mlir.selection or spirv.mlir.loop in a shader")
        finished.add(block)
