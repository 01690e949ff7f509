"""Emits straight-line `spirv` ops, with the constants, globals and functions that they use."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING

from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.types import PointerType, StructType, element_type
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    I1,
    I32,
    UNKNOWN,
    ArrayAttr,
    Attribute,
    Block,
    FunctionType,
    Operation,
    Region,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    Value,
    VectorType,
    dense_attr,
    integer_attr,
    scalar_attr,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

    from spirvana.target import Target

Attributes = dict[str, Attribute]
Number = float | tuple[float, ...]


def reference(symbol: Operation) -> SymbolRefAttr:
    return SymbolRefAttr(symbol.attr("sym_name", StringAttr).value)


def literals(values: Iterable[int]) -> ArrayAttr:
    return ArrayAttr(tuple(integer_attr(value, I32) for value in values))


class FunctionScope:
    """What opens a function: its declarations, then the inputs that it reads only once."""

    def __init__(self) -> None:
        self.declarations = Block()
        self.inputs = Block()
        self.cache: dict[Hashable, Value] = {}

    def prepend_to(self, entry: Block) -> None:
        first = entry.first
        for op in self.declarations.ops + self.inputs.ops:
            entry.insert(op.detach(), first)


class OpEmitter:
    """Inserts ops into `block`, before `before` or at the end, and symbols into `module`."""

    def __init__(self, module: Operation, target: Target) -> None:
        self.module = module
        self.target = target
        self.is_opencl = target.is_opencl
        self.block = Block()
        self.before: Operation | None = None
        self.scope = FunctionScope()
        self.location = UNKNOWN
        self.pinned: set[Value] = set()
        """What `sweep` keeps even if nothing uses it."""
        self.symbols_before = module.body.first
        """The op ahead of which new symbols go."""
        self._names = {op.symbol_name for op in module.body.ops}
        self._removable: list[Operation] = []
        self._known: dict[Value, Number] = {}
        self._helpers: dict[Hashable, Operation] = {}
        self.builtins: dict[str, Operation] = {}

    def supports(self, capability: str) -> bool:
        return capability in self.target.capabilities

    def require(self, capability: str, purpose: str) -> None:
        if not self.supports(capability):
            raise UnsupportedError(
                f"{purpose} needs the capability {capability}, which the target lacks"
            )

    def emit(
        self, name: str, operands: Iterable[Value], type_: Type, attrs: Attributes | None = None
    ) -> Value:
        """An op without side effects, which `sweep` removes if nothing uses it."""
        op = Operation(name, operands, (type_,), dict(attrs or ()), (), (), self.location)
        self._removable.append(self.block.insert(op, self.before))
        return op.results[0]

    def emit_effect(
        self,
        name: str,
        operands: Iterable[Value],
        types: Iterable[Type],
        attrs: Attributes | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
    ) -> Operation:
        op = Operation(name, operands, types, attrs, regions, successors, self.location)
        return self.block.insert(op, self.before)

    def emit_void(
        self, name: str, operands: Iterable[Value], attrs: Attributes | None = None
    ) -> Operation:
        return self.emit_effect(name, operands, (), attrs)

    def sweep(self) -> None:
        for op in reversed(self._removable):
            if not op.results[0].users and op.results[0] not in self.pinned:
                op.erase()
        self._removable.clear()

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        saved = self.block, self.before
        self.block, self.before = block, None
        try:
            yield
        finally:
            self.block, self.before = saved

    # Values that a function holds once.

    def declare(self, key: Hashable, name: str, type_: Type, attrs: Attributes) -> Value:
        value = self.scope.cache.get(key)
        if value is None:
            with self.inside(self.scope.declarations):
                value = self.scope.cache[key] = self.emit(name, (), type_, attrs)
        return value

    def once(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """A value computed at the start of the function, by straight-line code."""
        if key not in self.scope.cache:
            with self.inside(self.scope.inputs):
                self.scope.cache[key] = build()
        return self.scope.cache[key]

    def constant(self, type_: Type, number: Number) -> Value:
        # Integers are looked up directly. Floats are not, because 0.0 == -0.0.
        key = (type_, number) if type(number) is int else None
        if known := self.scope.cache.get(key):
            return known
        if isinstance(type_, VectorType):
            numbers = number if isinstance(number, tuple) else (number,) * type_.count
            components = [scalar_attr(component, type_.element) for component in numbers]
            value = self.constant_attr(type_, dense_attr(type_, components))
            self._known[value] = tuple(component.value for component in components)
        else:
            assert not isinstance(number, tuple)
            scalar = scalar_attr(number, type_)
            value = self.constant_attr(type_, scalar)
            self._known[value] = scalar.value
        if key:
            self.scope.cache[key] = value
        return value

    def constant_attr(self, type_: Type, attribute: Attribute) -> Value:
        return self.declare((type_, attribute), "spirv.Constant", type_, {"value": attribute})

    def known(self, value: Value) -> Number | None:
        return self._known.get(value)

    def undef(self, type_: Type) -> Value:
        return self.declare((type_, None), "spirv.Undef", type_, {})

    def variable(self, type_: Type, initializer: Value | None = None) -> Value:
        with self.inside(self.scope.declarations):
            return self.emit(
                "spirv.Variable",
                [initializer] if initializer else [],
                PointerType(type_, "Function"),
                {"storage_class": enum("StorageClass", "Function")},
            )

    def address_of(self, variable: Operation) -> Value:
        type_ = variable.attr("type", TypeAttr).value
        return self.declare(
            variable, "spirv.mlir.addressof", type_, {"variable": reference(variable)}
        )

    # Memory and composites.

    def chain(self, pointer: Value, *indices: Value) -> Value:
        if not indices:
            return pointer
        type_ = pointer.type_as(PointerType)
        pointee = type_.pointee
        for index in indices:
            member = self.known(index)
            is_struct = isinstance(pointee, StructType)
            pointee = element_type(pointee, member if is_struct and isinstance(member, int) else 0)
        result = PointerType(pointee, type_.storage_class)
        return self.emit("spirv.AccessChain", (pointer, *indices), result)

    def load(self, pointer: Value, *indices: Value) -> Value:
        pointer = self.chain(pointer, *indices)
        return self.emit("spirv.Load", (pointer,), pointer.type_as(PointerType).pointee)

    def store(self, pointer: Value, value: Value, *indices: Value) -> Operation:
        return self.emit_void("spirv.Store", (self.chain(pointer, *indices), value))

    def extract(self, composite: Value, index: int) -> Value:
        type_ = element_type(composite.type, index)
        attrs: Attributes = {"indices": literals([index])}
        return self.emit("spirv.CompositeExtract", (composite,), type_, attrs)

    def test(self, name: str, *operands: Value) -> Value:
        """A scalar comparison or logical op."""
        return self.emit(name, operands, I1)

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        """Between scalars."""
        return self.emit("spirv.Select", (condition, a, b), a.type)

    # Symbols.

    def unique_name(self, hint: str) -> str:
        name, count = hint, len(self._names)
        while name in self._names:
            name, count = f"{hint}_{count}", count + 1
        self._names.add(name)
        return name

    def add_symbol(
        self, op_name: str, hint: str, attrs: Attributes, regions: Iterable[Region] = ()
    ) -> Operation:
        attrs = {**attrs, "sym_name": StringAttr(self.unique_name(hint))}
        op = Operation(op_name, (), (), attrs, regions, (), self.location)
        return self.module.body.insert(op, self.symbols_before)

    def global_variable(self, hint: str, type_: PointerType, **attrs: Attribute) -> Operation:
        return self.add_symbol("spirv.GlobalVariable", hint, {"type": TypeAttr(type_), **attrs})

    def builtin(self, name: str, type_: Type = I32) -> Value:
        if name not in self.builtins:
            pointer = PointerType(type_, "Input")
            self.builtins[name] = self.global_variable(name, pointer, built_in=StringAttr(name))
        return self.once(name, lambda: self.load(self.address_of(self.builtins[name])))

    @contextmanager
    def function_body(self, entry: Block) -> Iterator[None]:
        saved, self.scope = self.scope, FunctionScope()
        try:
            with self.inside(entry):
                yield
            self.scope.prepend_to(entry)
        finally:
            self.scope = saved

    def function(
        self, hint: str, types: Iterable[Type], build: Callable[[list[Value]], Value | None]
    ) -> Operation:
        entry = Block(types)
        with self.function_body(entry):
            result = build(list(entry.arguments))
            self.return_(result)
        attrs = function_attributes(entry, [result.type] if result else [])
        return self.add_symbol("spirv.func", hint, attrs, [Region([entry])])

    def return_(self, result: Value | None = None) -> None:
        if result:
            self.emit_void("spirv.ReturnValue", [result])
        else:
            self.emit_void("spirv.Return", [])

    def call(self, function: Operation, arguments: Iterable[Value]) -> list[Value]:
        signature = function.attr("function_type", TypeAttr).value
        assert isinstance(signature, FunctionType)
        attrs: Attributes = {"callee": reference(function)}
        return self.emit_effect("spirv.FunctionCall", arguments, signature.results, attrs).results

    def call_helper(
        self, name: str, arguments: Sequence[Value], build: Callable[[list[Value]], Value]
    ) -> Value:
        """Calls a function that the module holds once for each name and argument types."""
        types = [argument.type for argument in arguments]
        key = (name, *types)
        if key not in self._helpers:
            self._helpers[key] = self.function(name, types, build)
        return self.call(self._helpers[key], arguments)[0]


def function_attributes(entry: Block, results: Iterable[Type]) -> Attributes:
    signature = FunctionType(tuple(argument.type for argument in entry.arguments), tuple(results))
    return {
        "function_type": TypeAttr(signature),
        "function_control": enum("FunctionControl", "None"),
    }
