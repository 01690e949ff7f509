"""The legalizer for TOSA."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import Legalizer
from spirvana.frontends.tensors import Scalar, Tensor
from spirvana.frontends.tensors.stretching import stretch_together


class TosaLegalizer(Legalizer):
    """A value is a `Tensor`, or a tuple of sizes for a `!tosa.shape`.

    A quantized element is its stored integer: TOSA's ops are given all scales and zero points.
    """

    dialects = ("tosa",)

    def broadcasting(self, body: Callable[..., Any], *operands: Tensor) -> Tensor:
        sizes = [size for x in operands for size in x.shape if isinstance(size, Scalar)]
        given = [size for size in sizes if size.value.defined_by("tensor.dim")]
        return tb.elementwise(body, *stretch_together(operands, given))

    def element(self, value: ir.Value) -> ir.Type:
        """An `i48` is held in 64 bits, so that its sums need no masking."""
        element = super().element(value)
        return ir.I64 if element is ir.IntegerType(48) else element

    def receive(self, value: ir.Value, declared: ir.Type) -> Any:
        if ir.element_type(value.type) is ir.IntegerType(48):
            return tb.cast(self.builder.wrap(value), ir.I64)
        return super().receive(value, declared)

    def deliver(self, item: Any, declared: ir.Type) -> ir.Value:
        if isinstance(item, Tensor) and ir.element_type(declared) is ir.IntegerType(48):
            item = tb.cast(item, ir.IntegerType(48))
        return super().deliver(item, declared)


def ignores_nan(op: ir.Operation) -> bool:
    return op.attr("nan_mode", ir.EnumAttr).value == "IGNORE"


def only_element(tensor: Tensor) -> Tensor:
    """A zero point, a shift or a filler, as a tensor of rank 0."""
    return tb.reshape(tensor, [])
