"""Constant tensors: a splat is an expression, and any other becomes a `memref.global`."""

from __future__ import annotations

from spirvana import ir
from spirvana.ir import DenseElementsAttr, DenseResourceAttr, MemRefType, Operation, TensorType
from spirvana.schedule.expr.algebra import index
from spirvana.schedule.expr.nodes import Const, from_attribute
from spirvana.schedule.graph.tensors import Graph, Tensor, flat_memref

_GLOBAL_LOADS = ("ml_program.global_load", "ml_program.global_load_const")


class Symbols:
    """Gives names that a module does not have yet."""

    def __init__(self, module: Operation) -> None:
        self._taken = {op.symbol_name for op in module.body.ops}
        self._counts: dict[str, int] = {}

    def fresh(self, stem: str) -> str:
        while True:
            number = self._counts[stem] = self._counts.get(stem, -1) + 1
            if f"{stem}_{number}" not in self._taken:
                return f"{stem}_{number}"


class Constants:
    def __init__(self, module: Operation, symbols: Symbols) -> None:
        self._module = module
        self._symbols = symbols
        self._globals: dict[ir.Attribute, Operation] = {}

    def tensor(self, graph: Graph, op: Operation) -> Tensor | None:
        """The value of `op`, if it is a constant."""
        source: Operation | None = op
        if op.name in _GLOBAL_LOADS:
            source = ir.symbol_in(self._module, op.attr("global", ir.SymbolRefAttr).root)
        elif op.name != "arith.constant":
            return None
        value = source.attributes.get("value") if source else None
        if not isinstance(value, DenseElementsAttr | DenseResourceAttr):
            raise op.unsupported("needs a value that is `dense` or `dense_resource`")
        shape, element = [index(size) for size in value.type.shape], value.type.element
        if isinstance(value, DenseResourceAttr):
            _check_resource(op, value)
        elif value.is_splat:
            parts = value.scalars()
            splat = (
                from_attribute(parts[0])
                if len(parts) == 1
                else Const(element, (), ir.ArrayAttr(tuple(parts)))
            )
            return graph.define(shape, lambda _: splat)
        type_ = MemRefType((value.type.count,), element)
        name = ir.SymbolRefAttr(self._global(value, type_, op.location).symbol_name or "")
        buffer = graph.host.builder.value("memref.get_global", (), type_, name=name)
        tensor = graph.in_memory(
            shape, graph.host.builder.value("memref.cast", [buffer], flat_memref(element))
        )
        tensor.contents = value if isinstance(value, DenseElementsAttr) else None
        return tensor

    def _global(self, value: ir.Attribute, type_: MemRefType, location: ir.Location) -> Operation:
        flat = value.replace(type=TensorType(type_.shape, type_.element))
        if flat not in self._globals:
            attributes = {
                "sym_name": ir.StringAttr(self._symbols.fresh("constant")),
                "sym_visibility": ir.StringAttr("private"),
                "type": ir.TypeAttr(type_),
                "initial_value": flat,
                "constant": ir.UNIT,
            }
            self._globals[flat] = Operation(
                "memref.global", attributes=attributes, location=location
            )
        return self._globals[flat]

    def finish(self) -> None:
        """Adds the globals that are still used."""
        ops = list(self._module.walk())
        used = {
            op.attr("name", ir.SymbolRefAttr).root for op in ops if op.name == "memref.get_global"
        }
        first = self._module.body.first
        for global_ in self._globals.values():
            if global_.symbol_name in used:
                self._module.body.insert(global_, first)
        for op in ops:
            if op.name == "ml_program.global":
                op.erase()


def _check_resource(op: Operation, value: DenseResourceAttr) -> None:
    data, name = value.resource.data, value.resource.name
    if data is None:
        raise op.invalid(f"needs the resource '{name}', which the file's dialect_resources lack")
    wanted = value.type.count * ir.byte_size(value.type.element)
    if len(data) != wanted:
        raise op.invalid(f"needs {wanted} bytes for {value.type}, but '{name}' has {len(data)}")
