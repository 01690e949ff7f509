"""Rebuilds the functions of a module that use a model's dialect, such as TOSA, with the builder.

Calls are inlined on the way. Ops of other dialects are kept, so a function may mix them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from spirvana import ir
from spirvana.dialects.common.functions import signature
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.diagnostics import located
from spirvana.frontends.quantized_types import parse_quantized
from spirvana.frontends.tables import Translator
from spirvana.frontends.tensors import Scalar, Tensor, TensorBuilder
from spirvana.ir import DYNAMIC, Block, Operation, Region, TensorType


def integer(op: Operation, name: str) -> int:
    return op.attr(name, ir.IntegerAttr).value


class Legalizer:
    """Rebuilds one function. A subclass gives the dialects and their patterns."""

    dialects: ClassVar[tuple[str, ...]]
    patterns: ClassVar[Mapping[str, Translator]]
    """Each takes the legalizer, the op and its operands, and gives a result or a list of them."""

    def __init__(self, function: Operation) -> None:
        self.builder = TensorBuilder(function.symbol_name or "", function.location)
        self.values: dict[ir.Value, Any] = {}
        self._function = function
        self._callers = [function]

    @classmethod
    def run(cls, module: Operation) -> None:
        for table in [op for op in module.walk() if op.name == "builtin.module"]:
            functions = [op for op in table.body.ops if op.name == "func.func"]
            callees = {function: list(_referenced(function)) for function in functions}
            affected = cls._affected(callees)
            called = {callee for function in affected for callee in callees[function]}
            inlined = {function for function in affected & called if _is_private(function)}
            kept = [each for each in functions if each in affected and each not in inlined]
            cls._check_supported(_reachable(kept, callees, cls.is_native))
            rebuilt = [(function, cls(function)._rebuild()) for function in kept]
            for function, built in rebuilt:
                _replace_body(table, function, built)
            for function in inlined:
                function.erase()

    @classmethod
    def owns(cls, op: Operation) -> bool:
        return op.name.partition(".")[0] in cls.dialects

    @classmethod
    def missing(cls, op: Operation) -> str | None:
        """What to call the op in an error, if we cannot translate it."""
        is_known = op.name in cls.patterns or ir.Trait.TERMINATOR in op.definition.traits
        return op.name if cls.owns(op) and not is_known else None

    @classmethod
    def is_native(cls, op: Operation) -> bool:
        """Whether the op's translation leaves the functions that it names unused."""
        return False

    @classmethod
    def _affected(cls, callees: Mapping[Operation, Sequence[Operation]]) -> set[Operation]:
        """The functions that use the dialects, or call one that does."""
        callers: dict[Operation, list[Operation]] = {}
        for function, its_callees in callees.items():
            for callee in its_callees:
                callers.setdefault(callee, []).append(function)
        pending = [function for function in callees if any(map(cls.owns, function.walk()))]
        affected = set(pending)
        while pending:
            fresh = {*callers.get(pending.pop(), ())} - affected
            affected |= fresh
            pending += fresh
        return affected

    @classmethod
    def _check_supported(cls, functions: Iterable[Operation]) -> None:
        firsts: dict[str, Operation] = {}
        for op in (op for function in functions for op in function.walk()):
            if name := cls.missing(op):
                firsts.setdefault(name, op)
        if firsts:
            listed = "".join(f"\n  {name}, first at {op.location}" for name, op in firsts.items())
            location = next(iter(firsts.values())).location
            raise ir.UnsupportedIRError(location, f"these ops are not supported:{listed}")

    def _rebuild(self) -> Operation:
        function, builder = self._function, self.builder
        with located(function.location):
            entry = builder.ops.block
            inputs = [entry.add_argument(self.outer_type(t)) for t in signature(function).inputs]
            pairs = zip(inputs, signature(function).inputs, strict=True)
            results = self.run_block(_only_block(function), [self.receive(*pair) for pair in pairs])
            types = signature(function).results
            values = [self.deliver(*pair) for pair in zip(results, types, strict=True)]
            return builder.finish(list(map(builder.wrap_scalar, values)))

    def outer_type(self, type_: ir.Type) -> ir.Type:
        """The type under which a value crosses into code of other dialects."""
        if isinstance(type_, ir.TupleType | ir.UnrankedTensorType | ir.OpaqueType):
            raise UnsupportedError(f"{type_} is not supported as an argument or result")
        return ir.with_element(type_, self.storage(ir.element_type(type_)))

    def storage(self, element: ir.Type) -> ir.Type:
        return parse_quantized(element).storage if isinstance(element, ir.OpaqueType) else element

    def element(self, value: ir.Value) -> ir.Type:
        """The element type that we compute the value in."""
        element = self.storage(ir.element_type(value.type))
        is_signed = isinstance(element, ir.IntegerType) and element.signedness == "s"
        return tb.signless(element) if is_signed else element

    def receive(self, value: ir.Value, declared: ir.Type) -> Any:
        """Takes in a value of the `outer_type` of `declared`."""
        if not isinstance(value.type, TensorType):
            return value
        element, plain = self.element(value), tb.signless(value.type.element)
        if plain is not value.type.element:
            value = self.builder.pure("tensor.bitcast", [value], value.type.replace(element=plain))
        return self.builder.wrap(value, element)

    def deliver(self, item: Any, declared: ir.Type) -> ir.Value:
        """The reverse of `receive`."""
        type_ = self.outer_type(declared)
        if isinstance(item, ir.Value):
            return item
        assert isinstance(item, Tensor) and isinstance(type_, TensorType)
        value, shaped = item.value, type_.replace(element=tb.signless(item.element))
        if value.type is not shaped:
            value = self.builder.pure("tensor.cast", [value], shaped)
        return value if shaped is type_ else self.builder.pure("tensor.bitcast", [value], type_)

    def dense(self, attribute: ir.Attribute, element: ir.Type) -> Tensor:
        """The tensor of `dense<…>` or `dense_resource<…>`, whose data are not copied."""
        if not isinstance(attribute, ir.DenseElementsAttr | ir.DenseResourceAttr):
            raise UnsupportedError("a constant must be `dense` or `dense_resource`")
        type_ = tb.tensor_type(attribute.type.shape, element)
        value = self.builder.ops.value(
            "arith.constant", (), type_, value=attribute.replace(type=type_)
        )
        return Tensor(self.builder, value, type_.shape, element)

    def run_block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        """Translates a block, and gives the operands of its terminator."""
        outer_location = self.builder.location
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops[:-1]:
            self.builder.location = op.location
            with located(op.location, partial(_operand_types, op), f"'{op.name}': "):
                results = self.translate(op, [self.values[value] for value in op.operands])
                self.values.update(zip(op.results, results, strict=True))
        self.builder.location = outer_location
        return [self.values[value] for value in block.terminator.operands]

    def translate(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        if op.name == "func.call" and self.callee(op, "callee").regions[0].blocks:
            return self.call(self.callee(op, "callee"), operands)
        if not self.owns(op):
            return self._keep(op, operands)
        outcome = self.patterns[op.name](self, op, *operands)
        results = outcome if isinstance(outcome, list) else [outcome]
        if len(results) != len(op.results):
            raise InvalidError(f"it has {len(op.results)} results, but must have {len(results)}")
        return [self._as_declared(*pair) for pair in zip(results, op.results, strict=True)]

    def callee(self, op: Operation, attribute: str) -> Operation:
        name = op.attr(attribute, ir.SymbolRefAttr)
        function = ir.lookup_symbol(op, name)
        if not function or function.name != "func.func":
            raise InvalidError(f"{name} is no function of this module")
        return function

    def call(self, function: Operation, arguments: Sequence[Any]) -> list[Any]:
        if function in self._callers:
            raise UnsupportedError(f"@{function.symbol_name} calls itself")
        self._callers.append(function)
        results = self.run_block(_only_block(function), arguments)
        self._callers.pop()
        return results

    def _as_declared(self, item: Any, result: ir.Value) -> Any:
        """Holds a result to its type, from which it may learn static sizes."""
        type_ = result.type
        if not (isinstance(item, Tensor) and isinstance(type_, TensorType)):
            return item
        pairs = list(zip(item.shape, type_.shape, strict=False))
        fits = all(b in (a, DYNAMIC) or isinstance(a, Scalar) for a, b in pairs)
        if not fits or item.rank != type_.rank or item.element is not self.element(result):
            raise InvalidError(f"its result must be {item}, not {type_}")
        return tb.reshape(
            item, [a if b == DYNAMIC else self.builder.same_size(a, b) for a, b in pairs]
        )

    def loosened(self, tensor: Tensor, declared: ir.Type) -> Tensor:
        """What a loop carries may change in the sizes that its type leaves dynamic."""
        sizes = getattr(declared, "shape", ())
        dynamic = [axis for axis, size in enumerate(sizes) if size == DYNAMIC]
        return tb.loosen(tensor, dynamic) if dynamic else tensor

    def _keep(self, op: Operation, operands: Sequence[Any]) -> list[Any]:
        """Copies an op of another dialect, and translates what is inside it."""
        if self.builder.is_in_body:
            raise UnsupportedError("it cannot run for each element of a tensor")
        given = [
            self.deliver(item, value.type)
            for item, value in zip(operands, op.operands, strict=True)
        ]
        regions = [Region(map(self._kept_block, region.blocks)) for region in op.regions]
        if op.successors or any(len(region.blocks) > 1 for region in regions):
            raise UnsupportedError(f"branches cannot be mixed with {self.dialects[0]} ops")
        types = [self.outer_type(result.type) for result in op.results]
        copy = self.builder.ops.create(op.name, given, types, dict(op.attributes), regions)
        return [
            self.receive(new, old.type) for new, old in zip(copy.results, op.results, strict=True)
        ]

    def _kept_block(self, block: Block) -> Block:
        copy = Block(self.outer_type(argument.type) for argument in block.arguments)
        with self.builder.inside(copy):
            pairs = zip(copy.arguments, block.arguments, strict=True)
            yielded = self.run_block(block, [self.receive(new, old.type) for new, old in pairs])
            self._keep(block.terminator, yielded)
        return copy


def _operand_types(op: Operation) -> str:
    return ", ".join(str(value.type) for value in op.operands)


def _is_private(function: Operation) -> bool:
    return function.attributes.get("sym_visibility") is ir.StringAttr("private")


def _only_block(function: Operation) -> Block:
    if len(function.regions[0].blocks) != 1:
        raise function.unsupported("must have one block to be translated; lift its branches first")
    return function.body


def _referenced(
    function: Operation, is_skipped: Callable[[Operation], bool] = lambda _: False
) -> Iterator[Operation]:
    for op in itertools.filterfalse(is_skipped, function.walk()):
        for attribute in op.attributes.values():
            for item in attribute.values if isinstance(attribute, ir.ArrayAttr) else [attribute]:
                found = ir.lookup_symbol(op, item) if isinstance(item, ir.SymbolRefAttr) else None
                if found and found.name == "func.func":
                    yield found


def _reachable(
    roots: Sequence[Operation],
    known: Mapping[Operation, object],
    is_skipped: Callable[[Operation], bool],
) -> list[Operation]:
    found, seen = list(roots), set(roots)
    for function in found:
        for callee in _referenced(function, is_skipped):
            if callee in known and callee not in seen:
                seen.add(callee)
                found.append(callee)
    return found


def _replace_body(table: Operation, function: Operation, built: Operation) -> None:
    """The function itself stays, since others may hold it. The builder's tables move beside it."""
    *tables, fresh = built.body.ops
    taken, renamed = {op.symbol_name for op in table.body.ops}, {}
    for global_ in tables:
        name = f"{function.symbol_name}.{global_.symbol_name}"
        while name in taken:
            name += "_"
        renamed[ir.SymbolRefAttr(global_.symbol_name or "")] = ir.SymbolRefAttr(name)
        global_.attributes["sym_name"] = ir.StringAttr(name)
        global_.attr("value", ir.DenseResourceAttr).resource.name = name
        table.body.insert(global_.detach(), function)
    for op in fresh.find_all("ml_program.global_load_const"):
        symbol = op.attr("global", ir.SymbolRefAttr)
        op.attributes["global"] = renamed.get(symbol, symbol)
    function.attributes["function_type"] = fresh.attributes["function_type"]
    function.regions = fresh.regions
    function.regions[0].op = function
