"""The rules for structs in buffers: which ones are Blocks, and that they have a layout.

A struct that is a variable's block and also a member or a local becomes two SPIR-V types.
Values that lead to such a block are given a `BlockOf` type here; the IR is not changed. Where one
pointer may have either type, the variable's struct is wrapped in a Block of its own instead.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from spirvana import ir
from spirvana.dialects.spirv.types import (
    ArrayType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructType,
)
from spirvana.errors import InvalidError

BLOCK_STORAGE = ("Uniform", "StorageBuffer", "PushConstant")
LAID_OUT_STORAGE = (*BLOCK_STORAGE, "PhysicalStorageBuffer")
_PLAIN_STORAGE = ("Function", "Private", "Workgroup", "PhysicalStorageBuffer")
BLOCK_DECORATIONS = ("Block", "BufferBlock")


class BlockOf(ir.Type):
    struct: StructType


def innermost(type_: ir.Type) -> ir.Type:
    """What is left of a type without its arrays."""
    while isinstance(type_, ArrayType | RuntimeArrayType):
        type_ = type_.element
    return type_


def is_declared_block(struct: StructType) -> bool:
    return any(decoration.name in BLOCK_DECORATIONS for decoration in struct.decorations)


def _parts(type_: ir.Type) -> Iterable[ir.Type]:
    match type_:
        case PointerType():
            return (type_.pointee,)
        case StructType():
            return type_.members
        case ArrayType() | RuntimeArrayType():
            return (type_.element,)
        case ir.FunctionType():
            return type_.inputs + type_.results
    return ()


def types_within(roots: Iterable[ir.Type]) -> set[ir.Type]:
    found = set(roots)
    pending = list(found)
    while pending:
        parts = set(_parts(pending.pop())) - found
        found |= parts
        pending += parts
    return found


def _member_structs(struct: StructType) -> Iterator[StructType]:
    return (inner for inner in map(innermost, struct.members) if isinstance(inner, StructType))


def _nested_in(roots: Iterable[StructType]) -> set[StructType]:
    found: set[StructType] = set()
    pending = list(roots)
    while pending:
        members = set(_member_structs(pending.pop())) - found
        found |= members
        pending += members
    return found


@cache
def _missing_layout(struct: StructType) -> str | None:
    if struct.members and not struct.offsets:
        return f"{struct} has no member offsets"
    for position, member in enumerate(struct.members):
        while isinstance(member, ArrayType | RuntimeArrayType):
            if not member.stride:
                return f"{struct} has an array without a stride in member {position}"
            member = member.element
        names = {decoration.name for decoration in struct.decorations_of(position)}
        if isinstance(member, MatrixType) and "MatrixStride" not in names:
            return f"{struct} has a matrix without a MatrixStride in member {position}"
        if isinstance(member, StructType) and (problem := _missing_layout(member)):
            return problem
    return None


def check_layout(pointer: PointerType) -> None:
    struct, problem = pointer.pointee, None
    while isinstance(struct, ArrayType | RuntimeArrayType):
        # Elsewhere it may be an array of descriptors, which has none.
        if not struct.stride and pointer.storage_class == "PhysicalStorageBuffer":
            problem = f"{struct} has no stride"
        struct = struct.element
    if pointer.storage_class in LAID_OUT_STORAGE and isinstance(struct, StructType):
        problem = problem or _missing_layout(struct)
    if problem:
        raise InvalidError(
            f"uses {pointer.storage_class} memory, which needs an explicit layout, but {problem}; "
            "run --decorate-spirv-composite-type-layout first"
        )


def _with_block(type_: ir.Type) -> ir.Type:
    if isinstance(type_, PointerType):
        return type_.replace(pointee=_with_block(type_.pointee))
    if isinstance(type_, ArrayType | RuntimeArrayType):
        return type_.replace(element=_with_block(type_.element))
    return BlockOf(type_) if isinstance(type_, StructType) else type_


class Blocks:
    def __init__(self, module: ir.Operation) -> None:
        ops = list(module.walk())
        variables = {
            op: pointer
            for op in module.body.ops
            if op.name == "spirv.GlobalVariable"
            and isinstance(pointer := op.attr("type", ir.TypeAttr).value, PointerType)
        }
        roots = {result.type for op in ops for result in op.results}
        for op in module.body.ops:
            roots.update(a.value for a in op.attributes.values() if isinstance(a, ir.TypeAttr))
        types = types_within(roots)
        structs = [type_ for type_ in types if isinstance(type_, StructType)]
        outermost = {
            op: struct
            for op, pointer in variables.items()
            if isinstance(struct := innermost(pointer.pointee), StructType)
            and (pointer.storage_class in BLOCK_STORAGE or is_declared_block(struct))
        }
        implied = {struct for struct in outermost.values() if not is_declared_block(struct)}
        declared = set(filter(is_declared_block, structs))
        held = {
            innermost(type_.pointee)
            for type_ in types
            if isinstance(type_, PointerType) and type_.storage_class in _PLAIN_STORAGE
        }
        runtime_sized = set(self._runtime_sized(types))
        self._nested = implied & (_nested_in(structs) | (held - runtime_sized))
        self._nested |= declared & _nested_in(implied | declared)
        self._implied = implied | runtime_sized
        self.variable_types = {
            op.symbol_name: _with_block(variables[op])
            for op, struct in outermost.items()
            if struct in self._nested
        }
        self.value_types: dict[ir.Value, ir.Type] = {}
        self.wrapped: set[str | None] = set()
        if self.variable_types and (ambiguous := self._follow_addresses(ops)):
            self._wrap({op.symbol_name: pointer for op, pointer in variables.items()}, ambiguous)

    def _wrap(self, declared: dict[str | None, PointerType], ambiguous: ir.Operation) -> None:
        self.value_types.clear()
        self.wrapped.update(self.variable_types)
        for name in self.wrapped:
            inner = declared[name].pointee
            if not isinstance(inner, StructType):
                raise ambiguous.unsupported(
                    f"takes a pointer to a struct that is both the Block of the buffers @{name} "
                    "and used elsewhere; wrap it in one more struct there"
                )
            kinds = tuple(d for d in inner.decorations if d.name in BLOCK_DECORATIONS)
            outer = StructType((inner,), (0,), decorations=kinds)
            self.variable_types[name] = declared[name].replace(pointee=BlockOf(outer))

    def is_block(self, struct: StructType) -> bool:
        return (struct in self._implied or is_declared_block(struct)) and struct not in self._nested

    @staticmethod
    def _runtime_sized(types: set[ir.Type]) -> Iterator[StructType]:
        """Vulkan allows a runtime array only in a Block, even behind a physical pointer."""
        for pointer in types:
            match pointer:
                case PointerType(
                    storage_class="PhysicalStorageBuffer",
                    pointee=StructType(members=(*_, RuntimeArrayType())) as struct,
                ):
                    yield struct

    def _follow_addresses(self, ops: list[ir.Operation]) -> ir.Operation | None:
        """Returns an op at which a pointer to a block may meet another, if there is one."""
        pending = [
            op.result
            for op in ops
            if op.name == "spirv.mlir.addressof"
            and op.attr("variable", ir.SymbolRefAttr).root in self.variable_types
        ]
        calls = [op for op in ops if op.name == "spirv.FunctionCall"]
        while pending:
            pointer = pending.pop()
            if pointer not in self.value_types:
                self.value_types[pointer] = _with_block(pointer.type)
                for user in pointer.users:
                    derived = self._derived(user, pointer)
                    if derived is None:
                        return user
                    pending += derived
        for call in calls:
            for argument, parameter in zip(call.operands, _parameters(call), strict=False):
                if (argument in self.value_types) != (parameter in self.value_types):
                    return call
        return None

    @staticmethod
    def _derived(user: ir.Operation, pointer: ir.Value) -> list[ir.Value] | None:
        """The values through which `user` hands on the address of the block, if that is known."""
        name = user.name.removeprefix("spirv.").removeprefix("Op")
        if name in ("AccessChain", "InBoundsAccessChain", "CopyObject"):
            target = innermost(user.result.type_as(PointerType).pointee)
            is_block = target is innermost(pointer.type_as(PointerType).pointee)
            return [user.result] if is_block else []
        if name == "FunctionCall" and _parameters(user):
            pairs = zip(user.operands, _parameters(user), strict=True)
            return [parameter for argument, parameter in pairs if argument is pointer]
        is_copy = name == "CopyMemory" and not user.attributes
        if name == "Load" or is_copy or (name == "Store" and user.operands[0] is pointer):
            return []
        return None


def _parameters(call: ir.Operation) -> list[ir.Value]:
    callee = ir.lookup_symbol(call, call.attr("callee", ir.SymbolRefAttr))
    return callee.body.arguments if callee and callee.regions[0].blocks else []
