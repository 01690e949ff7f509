"""The legalizer for StableHLO: its regions and its quantized tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import Legalizer
from spirvana.frontends.quantized_types import Quantized, parse_quantized
from spirvana.frontends.stablehlo.scalars import convert
from spirvana.frontends.tensors import Scalar, Size, Tensor
from spirvana.frontends.tensors.bits import exact_quotient
from spirvana.ir import DYNAMIC, Operation


def call_target(op: Operation) -> str:
    return "@" + op.attr("call_target_name", ir.StringAttr).value


def quantization(type_: ir.Type) -> Quantized | None:
    element = ir.element_type(type_)
    is_quantized = isinstance(type_, ir.TensorType) and isinstance(element, ir.OpaqueType)
    return parse_quantized(element) if is_quantized else None


class HloLegalizer(Legalizer):
    """A value is a `Tensor`, a tuple of values, or None for a token.

    In a region that runs for each element, a tensor of rank 0 is a `Scalar`. A quantized tensor
    is held as the floats that it stands for, as the specification defines its ops on those.
    """

    dialects = ("stablehlo", "chlo", "sdy")

    @classmethod
    def missing(cls, op: Operation) -> str | None:
        if op.name == "stablehlo.custom_call" and call_target(op) not in cls.patterns:
            return f"{op.name} {call_target(op)}"
        return super().missing(op)

    @classmethod
    def is_native(cls, op: Operation) -> bool:
        """JAX exports a CHLO op as a composite, whose body is slower or less exact than ours."""
        if op.name != "stablehlo.composite":
            return False
        name = op.attr("name", ir.StringAttr).value
        return name.startswith("chlo.") and name in cls.patterns

    def element(self, value: ir.Value) -> ir.Type:
        quantized = quantization(value.type)
        return quantized.expressed if quantized else super().element(value)

    def receive(self, value: ir.Value, declared: ir.Type) -> Any:
        return self.dequantized(super().receive(value, declared), declared)

    def deliver(self, item: Any, declared: ir.Type) -> ir.Value:
        return super().deliver(self._quantized(item, declared), declared)

    def translate(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        ranks = (getattr(value.type, "rank", 0) for value in (*op.operands, *op.results))
        if self.builder.is_in_body and any(ranks):
            raise UnsupportedError("only scalars are supported where it runs for each element")
        pairs = zip(super().translate(op, operands), op.results, strict=True)
        return [self.dequantized(self._quantized(x, to.type), to.type) for x, to in pairs]

    def dequantized(self, item: Any, declared: ir.Type) -> Any:
        if not (found := quantization(declared)):
            return item

        def body(x: Scalar, scale: Any, zero: Any) -> Any:
            return (x.to(ir.I32).to(found.expressed) - zero) * scale

        return self.apply(body, item, *self._parameters(found, declared))

    def _quantized(self, item: Any, declared: ir.Type) -> Any:
        if not (found := quantization(declared)):
            return item

        def body(x: Scalar, scale: Any, zero: Any) -> Any:
            whole = tb.function("roundeven", exact_quotient(x, x.like(scale)) + zero)
            return convert(tb.clamp(whole, *found.bounds), found.storage)

        return self.apply(body, item, *self._parameters(found, declared))

    def _parameters(self, found: Quantized, declared: ir.Type) -> list[Any]:
        if found.axis is None:
            return [found.scales[0], found.zero_points[0]]
        assert isinstance(declared, ir.TensorType)
        shape, dtype = (
            [-1] + [1] * (declared.rank - found.axis - 1),
            ir.numpy_dtype(found.expressed),
        )
        lists = found.scales, found.zero_points
        return [self.builder.constant(np.array(each, dtype).reshape(shape)) for each in lists]

    def apply(self, body: Callable[..., Any], *operands: Any) -> Any:
        """A function of scalars, on tensors or on the scalars of a region."""
        if not self.builder.is_in_body:
            return tb.elementwise(body, *operands)
        return body(*(x[()] if isinstance(x, Tensor) else x for x in operands))

    def region(self, op: Operation, which: int = 0) -> Callable[..., list[Any]]:
        """A region as a function of scalars, which are converted to its arguments' types."""
        block = op.regions[which].blocks[0]

        def run(*scalars: Scalar) -> list[Any]:
            pairs = zip(scalars, block.arguments, strict=True)
            results = self.run_block(block, [x.to(self.element(argument)) for x, argument in pairs])
            return [x[()] if isinstance(x, Tensor) else x for x in results]

        return run

    def sizes(self, vector: Tensor) -> list[Size]:
        """The entries of an operand that gives a size or an offset for each dimension."""
        assert isinstance(vector.shape[0], int), "a shape must have a static length"
        return [vector[i].to(ir.INDEX) for i in range(vector.shape[0])]

    def shape(self, op: Operation, given: Tensor | None = None) -> list[Size]:
        """That of the result: from its type, and where that is dynamic from an operand."""
        declared = op.result.type_as(ir.TensorType).shape
        if DYNAMIC not in declared:
            return list(declared)
        if given is None:
            raise op.invalid("needs a result of static shape")
        return [b if a == DYNAMIC else a for a, b in zip(declared, self.sizes(given), strict=True)]
