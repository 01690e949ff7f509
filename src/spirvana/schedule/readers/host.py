"""Rewrites a function on tensors as host code on memrefs, leaving a place for each kernel."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.common import functions
from spirvana.ir import Block, Builder, Operation, Region, TensorType, Value
from spirvana.ir.dominance import postorder
from spirvana.ir.verifier import block_successors
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.nodes import host
from spirvana.schedule.expr.scalars import predicate_of
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, Tensor
from spirvana.schedule.readers import linalg
from spirvana.schedule.readers.constants import Constants
from spirvana.schedule.readers.tensor import TENSOR_OPS, require_element, same_shape
from spirvana.schedule.readers.translation import Translation, is_arithmetic, is_scalar

_TENSOR_TYPES = (TensorType, ir.UnrankedTensorType)
# These pass tensors on without looking into them, so they work on buffers as they are.
_FORWARDING = {
    *("func.return", "func.call", "cf.br", "cf.cond_br", "cf.switch", "arith.select"),
    *("scf.for", "scf.if", "scf.while", "scf.index_switch", "scf.execute_region"),
    *("scf.yield", "scf.condition", "affine.for", "affine.if", "affine.yield"),
}


def has_tensors(op: Operation) -> bool:
    return any(isinstance(value.type, _TENSOR_TYPES) for value in (*op.operands, *op.results))


def needs_kernels(op: Operation) -> bool:
    return op.name.startswith("linalg.") or has_tensors(op)


def convert_signature(function: Operation) -> None:
    signature = functions.signature(function)
    if any(
        isinstance(type_, ir.UnrankedTensorType) for type_ in signature.inputs + signature.results
    ):
        raise function.unsupported("needs the rank of each tensor that it takes and returns")
    inputs, results = (
        tuple(map(memory.buffer_type, part)) for part in (signature.inputs, signature.results)
    )
    function.attributes["function_type"] = ir.TypeAttr(ir.FunctionType(inputs, results))
    marked = []
    for position, type_ in enumerate(signature.inputs):
        entries = functions.argument_attributes(function, position)
        if isinstance(type_, TensorType):
            entries["spirvana.tensor"] = ir.UNIT
        marked.append(ir.dictionary_attr(entries))
    if inputs != signature.inputs:
        function.attributes["arg_attrs"] = ir.ArrayAttr(tuple(marked))


class HostWriter:
    def __init__(self, function: Operation, constants: Constants) -> None:
        self._function = function
        self._constants = constants
        self._entry = Block(memory.buffer_type(value.type) for value in function.body.arguments)
        self._blocks = {function.body: self._entry}
        self.graph = Graph(Builder(self._entry, location=function.location))
        self._translation = Translation(self.graph)

    def write(self) -> Graph:
        for position, argument in enumerate(self._entry.arguments):
            self.graph.names[host(argument)] = f"argument {position}"
        region = self._region(self._function.regions[0])
        region.op, self._function.regions = self._function, (region,)
        self.graph.settle()
        return self.graph

    def _region(self, region: Region) -> Region:
        if not region.blocks:
            return Region()
        order = postorder(region.blocks[0], block_successors)[::-1]
        for block in order:
            types = [memory.buffer_type(argument.type) for argument in block.arguments]
            self._blocks.setdefault(block, Block(types))
        learns = self.graph.learns
        for block in order:
            copy = self._blocks[block]
            self.graph.learns = copy is self._entry
            with self.graph.host.inside(copy):
                self._adopt(block.arguments, copy.arguments)
                for op in block.ops:
                    self._translate(op)
        self.graph.learns = learns
        return Region(self._blocks[block] for block in order)

    def _adopt(self, old: Sequence[Value], new: Sequence[Value]) -> None:
        for source, value in zip(old, new, strict=True):
            is_tensor = isinstance(source.type, TensorType)
            adopted = memory.as_tensor(self.graph, value) if is_tensor else host(value)
            self._translation.values[source] = adopted

    def _host_value(self, value: Value) -> Value:
        found = self._translation.values[value]
        if isinstance(found, Tensor):
            return memory.as_memref(self.graph, found, value.type)
        return self.graph.host.evaluate(self.graph.canonical(found))

    def _translate(self, op: Operation) -> None:
        graph, translation = self.graph, self._translation
        graph.host.builder.location = op.location
        graph.subject, graph.origins = f"'{op.name}' at {op.location}", {}
        translation.reads_memrefs = False
        for value in (*op.operands, *op.results) if needs_kernels(op) else ():
            if not isinstance(value.type, ir.VectorType) and not is_scalar(
                ir.element_type(value.type)
            ):
                raise op.unsupported(f"needs numbers as elements, not those of {value.type}")
        if op.name == "tensor.extract" and op.result.users:
            require_element(translation, op.operands[0], op.operands[1:])
        if op.results and translation.pure(op):
            return
        if op.name == "cf.assert" and self._assert(op):
            return
        results = self._tensors(op)
        if results is None:
            self._keep(op)
            return
        if translation.reads_memrefs and op.name != "bufferization.to_tensor":
            results = [memory.copy(graph, result) for result in results]
        translation.values.update(zip(op.results, results, strict=True))

    def _assert(self, op: Operation) -> bool:
        """Drops what must hold, and learns from an assertion that two sizes are equal."""
        graph, condition = self.graph, self._translation.scalar(op.operands[0])
        if (
            predicate_of(condition) == "eq"
            and condition.on_host
            and condition.args[0].type is ir.INDEX
        ):
            graph.subject = f"{op.attr('msg', ir.StringAttr).value} at {op.location}"
            graph.same(condition.args[0], condition.args[1])
            return True
        return bool(condition.constant)

    def _tensors(self, op: Operation) -> Sequence[Tensor] | None:
        """The results of an op that computes on tensors, and None for any other."""
        translation = self._translation
        if not needs_kernels(op):
            return None
        if op.name in TENSOR_OPS:
            return [TENSOR_OPS[op.name](translation, op)]
        if op.name.startswith("tm_tensor."):
            from spirvana.schedule.readers.tm_tensor import TM_TENSOR_OPS

            return TM_TENSOR_OPS[op.name](translation, op)
        if op.name == "linalg.softmax":
            return linalg.softmax(translation, op)
        if op.name.startswith("linalg."):
            return linalg.structured(translation, op)
        if op.name == "bufferization.materialize_in_destination":
            source, destination = map(translation.tensor, op.operands)
            if not op.results:
                memory.assign(self.graph, destination, source)
            return [source] * len(op.results)
        if (tensor := self._constants.tensor(self.graph, op)) is not None:
            return [tensor]
        if is_arithmetic(op) and isinstance(op.operands[0].type, TensorType):
            return self._elementwise(op)
        return None

    def _elementwise(self, op: Operation) -> list[Tensor]:
        graph, translation = self.graph, self._translation
        operands = [translation.tensor(value) for value in op.operands]
        shape = same_shape(graph, operands)

        def result(which: int) -> Tensor:
            def element(indices: Sequence[Expr]) -> Expr:
                args = [graph.read(operand, indices) for operand in operands]
                return translation.arithmetic(op, args)[which]

            return graph.define(shape, element)

        return [result(which) for which in range(len(op.results))]

    def _keep(self, op: Operation) -> None:
        builder = self.graph.host.builder
        if op.name != "cf.assert":
            self.graph.settle()
        if op.name == "bufferization.to_buffer":
            copy = memory.copy(self.graph, self._translation.tensor(op.operands[0]))
            buffer = memory.as_memref(self.graph, copy, op.operands[0].type)
            self._adopt(op.results, [builder.value("memref.cast", [buffer], op.result.type)])
            return
        inner = list(op.walk())[1:] if op.name not in _FORWARDING else []
        if op.name not in _FORWARDING and (has_tensors(op) or any(map(needs_kernels, inner))):
            raise op.unsupported("is not supported on tensors or around linalg ops")
        operands = [self._host_value(value) for value in op.operands]
        if op.name in _FORWARDING:
            regions = [self._region(region) for region in op.regions]
        else:
            known = self._translation.values
            captured = {
                v: self._host_value(v) for user in inner for v in user.operands if v in known
            }
            regions = [region.clone(captured) for region in op.regions]
        types = [memory.buffer_type(result.type) for result in op.results]
        successors = [self._blocks[block] for block in op.successors]
        copy_ = builder.create(op.name, operands, types, dict(op.attributes), regions, successors)
        self._adopt(op.results, copy_.results)
