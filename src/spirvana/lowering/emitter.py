"""Emits `spirv` ops: cached constants, structured control flow, helper functions and globals."""

from __future__ import annotations

from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.types import PointerType, StructType, element_type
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
    i32_array,
    integer_attr,
    scalar_attr,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

    Arm = Callable[[], Sequence[Value] | None]

Attributes = dict[str, Attribute]
Number = float | tuple[float, ...]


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


class Emitter:
    """Appends ops to `block`, and symbols to the body of `module`."""

    def __init__(self, module: Operation) -> None:
        self.module = module
        self.block = Block()
        self.scope = FunctionScope()
        self.location = UNKNOWN
        self.pinned: set[Value] = set()
        self._first_symbol = module.body.first
        self._names = {op.symbol_name for op in module.body.ops}
        self._removable: list[Operation] = []
        self._known: dict[Value, Number] = {}
        self._helpers: dict[Hashable, Operation] = {}
        self._builtins: dict[str, Operation] = {}

    def emit(
        self, name: str, operands: Iterable[Value], type_: Type, attrs: Attributes | None = None
    ) -> Value:
        """An op without side effects, which `sweep` removes if nothing uses it."""
        op = Operation(name, operands, (type_,), dict(attrs or ()), (), (), self.location)
        self._removable.append(self.block.insert(op))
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
        return self.block.insert(op)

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
        saved, self.block = self.block, block
        try:
            yield
        finally:
            self.block = saved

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
        if key in self.scope.cache:
            return self.scope.cache[key]
        if isinstance(type_, VectorType):
            numbers = number if isinstance(number, tuple) else (number,) * type_.count
            lanes = [scalar_attr(lane, type_.element) for lane in numbers]
            value = self.constant_attr(type_, dense_attr(type_, lanes))
            self._known[value] = tuple(lane.value for lane in lanes)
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
        symbol = SymbolRefAttr(variable.attr("sym_name", StringAttr).value)
        type_ = variable.attr("type", TypeAttr).value
        return self.declare(variable, "spirv.mlir.addressof", type_, {"variable": symbol})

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
        return self.module.body.insert(op, self._first_symbol)

    def global_variable(self, hint: str, type_: PointerType, **attrs: Attribute) -> Operation:
        return self.add_symbol("spirv.GlobalVariable", hint, {"type": TypeAttr(type_), **attrs})

    def builtin(self, name: str, type_: Type = I32) -> Value:
        if name not in self._builtins:
            pointer = PointerType(type_, "Input")
            self._builtins[name] = self.global_variable(name, pointer, built_in=StringAttr(name))
        return self.once(name, lambda: self.load(self.address_of(self._builtins[name])))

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
        self.emit_void(*(("spirv.ReturnValue", [result]) if result else ("spirv.Return", [])))

    def call(self, function: Operation, arguments: Iterable[Value]) -> list[Value]:
        signature = function.attr("function_type", TypeAttr).value
        assert isinstance(signature, FunctionType)
        attrs: Attributes = {"callee": SymbolRefAttr(function.attr("sym_name", StringAttr).value)}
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

    # Structured control flow.

    def branch(self, target: Block, values: Iterable[Value] = ()) -> None:
        self.emit_effect("spirv.Branch", values, (), None, (), (target,))

    def branch_if(self, condition: Value, then: Block, otherwise: Block) -> None:
        attrs: Attributes = {"operandSegmentSizes": i32_array((1, 0, 0))}
        self.emit_effect("spirv.BranchConditional", (condition,), (), attrs, (), (then, otherwise))

    def _construct(
        self, name: str, control: Attributes, blocks: list[Block], results: Sequence[Value]
    ) -> list[Value]:
        with self.inside(blocks[-1]):
            self.emit_void("spirv.mlir.merge", results)
        types = [result.type for result in results]
        return self.emit_effect(name, (), types, control, [Region(blocks)]).results

    def _selection(self, header: Block, arms: dict[Block, Arm], merge: Block) -> list[Value]:
        location = self.location
        for block, arm in arms.items():
            with self.inside(block):
                values = arm() or ()
                self.location = location
                if not (block.last and block.last.name == "spirv.Return"):
                    for value in values[len(merge.arguments) :]:
                        merge.add_argument(value.type)
                    self.branch(merge, values)
        control: Attributes = {"selection_control": enum("SelectionControl", "None")}
        blocks = [header, *arms, merge]
        return self._construct("spirv.mlir.selection", control, blocks, merge.arguments)

    def if_(self, condition: Value, then: Arm, otherwise: Arm | None = None) -> list[Value]:
        """Each arm emits its ops and returns what it yields."""
        header, then_block, else_block, merge = Block(), Block(), Block(), Block()
        with self.inside(header):
            self.branch_if(condition, then_block, else_block if otherwise else merge)
        arms = {then_block: then, else_block: otherwise} if otherwise else {then_block: then}
        return self._selection(header, arms, merge)

    def switch(self, selector: Value, cases: dict[int, Arm], default: Arm) -> list[Value]:
        if not cases:
            return list(default() or ())
        header = Block()
        arms = {Block(): arm for arm in (default, *cases.values())}
        numbers = [integer_attr(case, selector.type) for case in cases]
        attrs: Attributes = {
            "literals": dense_attr(VectorType((len(cases),), selector.type), numbers),
            "case_operand_segments": i32_array([0] * len(cases)),
            "operandSegmentSizes": i32_array((1, 0, 0)),
        }
        with self.inside(header):
            self.emit_effect("spirv.Switch", (selector,), (), attrs, (), arms)
        return self._selection(header, arms, Block())

    def loop(
        self,
        inits: Sequence[Value],
        before: Callable[[list[Value]], tuple[Value, Sequence[Value]]],
        after: Callable[[list[Value]], Sequence[Value]],
        control: Attribute | None = None,
    ) -> list[Value]:
        """As `scf.while`: `before` gives the condition and the values for `after` or the exit.

        Booleans go round as integers: NVIDIA's compiler (580) crashes on some loops that carry one.
        """
        words: dict[Value, Value] = {}
        forwarded: list[Value] = []

        def encode(value: Value) -> Value:
            if value.type is not I1:
                return value
            choice = value, self.constant(I32, 1), self.constant(I32, 0)
            return words.get(value) or self.emit("spirv.Select", choice, I32)

        def decode(values: Sequence[Value], originals: Sequence[Value]) -> list[Value]:
            decoded = list(values)
            for at, (word, original) in enumerate(zip(values, originals, strict=True)):
                if original.type is I1:
                    decoded[at] = self.emit("spirv.INotEqual", (word, self.constant(I32, 0)), I1)
                    words[decoded[at]] = word
            return decoded

        def test(values: list[Value]) -> tuple[Value, Sequence[Value]]:
            condition, forwarded[:] = before(decode(values, inits))
            return condition, list(map(encode, forwarded))

        def iterate(values: list[Value]) -> Sequence[Value]:
            return list(map(encode, after(decode(values, forwarded))))

        return decode(self._loop(list(map(encode, inits)), test, iterate, control), forwarded)

    def _loop(
        self,
        inits: Sequence[Value],
        before: Callable[[list[Value]], tuple[Value, Sequence[Value]]],
        after: Callable[[list[Value]], Sequence[Value]],
        control: Attribute | None,
    ) -> list[Value]:
        """Only the header's arguments leave the loop.

        Mesa 22's lavapipe goes on computing any other value for an invocation that has left,
        while its neighbours are still in the loop.
        """
        location = self.location
        entry, gate, test, body, latch, merge = (Block() for _ in range(6))
        header = Block(value.type for value in inits)
        carried = list(header.arguments)
        with self.inside(test):
            condition, forwarded = before(list(carried))
            if set(forwarded) <= set(carried):
                blocks = [entry, header, test, body, latch, merge]
                self.branch_if(condition, body, merge)
                self.block = body
                following = after(list(forwarded))
            else:
                # The last trip goes round once more, to hand its values to the header.
                blocks = [entry, header, gate, test, latch, merge]
                following = self.if_(condition, partial(after, list(forwarded)), lambda: carried)
                following = [*following, condition, *forwarded]
                inits = [*inits, self.constant(I1, 1), *(self.undef(v.type) for v in forwarded)]
                running, *forwarded = (header.add_argument(v.type) for v in inits[len(carried) :])
                with self.inside(gate):
                    self.branch_if(running, test, merge)
            self.location = location
            following = self.next_trip(header.arguments, following)
            self.branch(latch)
        for block, target, values in (
            (entry, header, inits),
            (header, blocks[2], ()),
            (latch, header, following),
        ):
            with self.inside(block):
                self.branch(target, values)
        attrs = {"loop_control": control or enum("LoopControl", "None")}
        return self._construct("spirv.mlir.loop", attrs, blocks, forwarded)

    def next_trip(self, present: Sequence[Value], following: Sequence[Value]) -> Sequence[Value]:
        """What a loop's header receives at the end of a trip."""
        return following

    def while_(
        self,
        inits: Sequence[Value],
        condition: Callable[[list[Value]], Value],
        body: Callable[[list[Value]], Sequence[Value]],
    ) -> list[Value]:
        return self.loop(inits, lambda values: (condition(values), values), body)

    def for_(
        self,
        start: Value,
        stop: Value,
        step: Value,
        inits: Sequence[Value],
        body: Callable[[Value, list[Value]], Sequence[Value] | None],
    ) -> list[Value]:
        def iterate(values: list[Value]) -> list[Value]:
            following = body(values[0], values[1:]) or ()
            return [self.emit("spirv.IAdd", (values[0], step), step.type), *following]

        return self.while_(
            [start, *inits], lambda values: self.test("spirv.SLessThan", values[0], stop), iterate
        )[1:]


def function_attributes(entry: Block, results: Iterable[Type]) -> Attributes:
    signature = FunctionType(tuple(argument.type for argument in entry.arguments), tuple(results))
    return {
        "function_type": TypeAttr(signature),
        "function_control": enum("FunctionControl", "None"),
    }
