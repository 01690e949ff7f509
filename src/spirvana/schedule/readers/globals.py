"""Constants, weights and state. A splat is an expression, and the others are `memref.global`s."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects import memref
from spirvana.dialects.common import built_in
from spirvana.ir import DenseElementsAttr, DenseResourceAttr, MemRefType, Operation, TensorType
from spirvana.schedule.expr.algebra import index, product
from spirvana.schedule.expr.nodes import Const, from_attribute
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, LazyTensor
from spirvana.schedule.readers.translation import Translation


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


class GlobalTable:
    """An `ml_program.global` keeps its name and shape, by which users read, set and swap it."""

    def __init__(self, module: Operation, symbols: Symbols) -> None:
        self._module = module
        self._symbols = symbols
        self._made: dict[ir.Attribute | str, Operation] = {}  # By name, or else by value.
        self._splats: dict[str, DenseElementsAttr] = {}
        # The tensors whose elements may be read when compiling, with their globals.
        self._visible: list[tuple[LazyTensor, Operation]] = []

    def constant(self, t: Translation, op: Operation) -> Sequence[LazyTensor]:
        return [self._immutable(t.graph, op, op.attributes["value"], None)]

    def load(self, t: Translation, op: Operation) -> Sequence[LazyTensor]:
        """A scalar global gives a tensor of rank 0."""
        source = self._source(op)
        value = source.attributes.get("value")
        if isinstance(value, ir.IntegerAttr | ir.FloatAttr):
            value = ir.dense_attr(TensorType((), value.type), [value])
        if "is_mutable" not in source.attributes:
            return [self._immutable(t.graph, op, value, source)]
        name = op.attr("global", ir.SymbolRefAttr)
        if name.root not in self._made:
            type_ = source.attr("type", ir.TypeAttr).value
            type_ = type_ if isinstance(type_, ir.ShapedType) else TensorType((), type_)
            if not (isinstance(type_, TensorType) and type_.is_static):
                raise source.unsupported(f"needs a number or a tensor of static shape, not {type_}")
            first = ir.UNIT if value is None else _elements(op, value)
            self._made[name.root] = _global(source, name.root, type_, first, constant=False)
        buffer = memref.get_global(t.graph.host.builder, self._made[name.root])
        return [memory.view(t.graph, buffer, t.destinations.global_memory(name))]

    def store(self, t: Translation, op: Operation) -> Sequence[LazyTensor]:
        (value,) = op.operands
        if isinstance(value.type, TensorType):
            source = t.tensor(value)
        else:
            source = t.graph.define((), lambda _: t.scalar(value))
        memory.assign(t.graph, self.load(t, op)[0], source)
        return ()

    def _source(self, op: Operation) -> Operation:
        source = ir.symbol_in(self._module, op.attr("global", ir.SymbolRefAttr).root)
        assert source, "the verifier found it"
        return source

    def _immutable(
        self, graph: Graph, op: Operation, given: ir.Attribute | None, source: Operation | None
    ) -> LazyTensor:
        value = _elements(op, given)
        shape, element = [index(size) for size in value.type.shape], value.type.element
        if isinstance(value, DenseElementsAttr) and value.is_splat:
            if source and source.symbol_name:
                self._splats[source.symbol_name] = value
            parts = value.scalars()
            splat = (
                from_attribute(parts[0])
                if len(parts) == 1
                else Const(element, (), ir.ArrayAttr(tuple(parts)))
            )
            return graph.define(shape, lambda _: splat)
        name = source.symbol_name if source else None
        if name is None:  # Nameless constants of the same elements are one.
            value = value.replace(type=TensorType((value.type.count,), element))
        key = name or value
        if key not in self._made:
            name = name or self._symbols.fresh("constant")
            self._made[key] = _global(source or op, name, value.type, value, constant=True)
        buffer = memref.get_global(graph.host.builder, self._made[key])
        tensor = graph.in_memory(shape, memory.flatten(graph, buffer, product(shape)))
        if source is None and isinstance(value, DenseElementsAttr):  # Named ones can be swapped.
            tensor.contents = value
            self._visible.append((tensor, self._made[key]))
        tensor.is_constant = True
        return tensor

    def finish(self) -> None:
        """Puts the globals that are still used, and all state, in the place of `ml_program`'s."""
        ops = list(self._module.walk())
        used = {
            op.attr("name", ir.SymbolRefAttr).root for op in ops if op.name == "memref.get_global"
        }
        for op in ops:
            if op.name == "ml_program.global":
                op.erase()
        first = self._module.body.first
        for global_ in self._made.values():
            if global_.symbol_name in used or "constant" not in global_.attributes:
                self._module.body.insert(global_, first)
        read = {
            global_.symbol_name or "": global_.attr("initial_value", DenseElementsAttr)
            for tensor, global_ in self._visible
            if tensor.contents_were_read and global_.symbol_name in used
        }
        built_in.note(self._module, self._splats | read)


def _global(
    origin: Operation, name: str, type_: ir.ShapedType, value: ir.Attribute, constant: bool
) -> Operation:
    builder = ir.Builder(ir.Block(), location=origin.location)
    buffer_type = MemRefType(type_.shape, type_.element)
    made = memref.global_(builder, name, buffer_type, value, constant).detach()
    for key in ("spirvana.aliases", "spirvana.axes"):
        if key in origin.attributes:
            made.attributes[key] = origin.attributes[key]
    return made


def _elements(op: Operation, value: ir.Attribute | None) -> DenseElementsAttr | DenseResourceAttr:
    if isinstance(value, DenseElementsAttr):
        return value
    if not isinstance(value, DenseResourceAttr):
        raise op.unsupported("needs a value that is `dense` or `dense_resource`")
    data, name = value.resource.data, value.resource.name
    if data is None:
        raise op.invalid(f"needs the resource '{name}', which the file's dialect_resources lack")
    wanted = value.type.count * ir.byte_size(value.type.element)
    if len(data) != wanted:
        raise op.invalid(f"needs {wanted} bytes for {value.type}, but '{name}' has {len(data)}")
    return value
