"""What a name in an ONNX graph stands for while the graph is translated.

ONNX computes shapes with ordinary ops on small tensors: `Shape`, `Gather`, `Concat`, `Reshape`.
Those are evaluated here and now, on arrays whose dynamic entries are the builder's sizes. So no
kernel is spent on them, and the scheduler sees which sizes are equal.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.files import element_of_dtype
from spirvana.frontends.tensors import Scalar, Size, Tensor

MOST_FOLDED = 256
"""A result with more elements is left to the device, where it mostly takes no memory at all."""


class Known:
    """A tensor whose elements the host has.

    The array's dtype is `object` if some are known only at run time. Those are `Scalar`s, of type
    `index` in a tensor of integers.

    Whatever reads `array` may compile the elements in. So an initializer keeps track of that.
    """

    __slots__ = ("_array", "element", "initializer", "name", "weight")

    def __init__(self, array: Any, element: ir.Type | None = None, name: str = "") -> None:
        self._array: NDArray[Any] = np.asarray(array)
        self.element = element or element_of_dtype(self._array.dtype)
        if self._array.dtype == object and not any(isinstance(x, Scalar) for x in self._array.flat):
            self._array = self._array.astype(ir.numpy_dtype(self.element))
        self.name = name
        self.weight: Tensor | None = None
        self.initializer: Initializer | None = None  # That which it is, or is a reshaping of.

    @property
    def array(self) -> NDArray[Any]:
        if self.initializer:
            self.initializer.was_read = True
        return self._array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def rank(self) -> int:
        return self._array.ndim

    @property
    def is_constant(self) -> bool:
        return bool(self._array.dtype != object)

    @property
    def is_small(self) -> bool:
        return self._array.size <= MOST_FOLDED

    def like(self, array: Any) -> Known:
        """Other elements of the same type. NumPy gives a lone element without its array."""
        return Known(np.array(array, self._array.dtype), self.element)

    def reshaped(self, shape: Sequence[Size]) -> Known:
        result = Known(self._array.reshape(shape), self.element, self.name)
        result.initializer = self.initializer
        return result


class Initializer:
    """A weight of the model, which users may want to swap by its name."""

    def __init__(self, name: str, array: NDArray[Any]) -> None:
        self.name = name
        self.value = Known(array)
        self.value.initializer = self
        self.stored = as_stored(array, self.value.element)
        self.was_read = False
        self.weight: Tensor | None = None

    @property
    def is_buffer(self) -> bool:
        """A lone number and a few integers are mostly settings, which kernels gain from knowing."""
        is_floats = tb.is_float(self.value.element) and self.stored.size > 1
        return is_floats or not self.value.is_small


def as_stored(array: NDArray[Any], element: ir.Type) -> NDArray[Any]:
    """Integers of 2 and 4 bits are stored as bytes."""
    is_narrow = tb.is_integer(element) and 1 < tb.width_of(element) < 8
    return array.astype(ir.numpy_dtype(element)) if is_narrow else array


Array: TypeAlias = "Known | Tensor"
Value: TypeAlias = "Known | Tensor | list[Known | Tensor] | None"
"""A list is an ONNX sequence. None is an input that is left out, or an empty optional."""


def known_sizes(sizes: Sequence[Size]) -> Known:
    return Known(np.array(sizes, object), ir.I64)


def reshaped(value: Array, shape: Sequence[Size]) -> Array:
    if isinstance(value, Tensor):
        return tb.reshape(value, shape)
    return value.reshaped(shape)


def _operands(size: Scalar) -> list[Size]:
    assert size.value.op
    wrapped = [size.builder.wrap_scalar(value) for value in size.value.op.operands]
    return [_number(each) for each in wrapped]


def _number(size: Scalar) -> Size:
    op = size.value.op
    return op.attr("value", ir.IntegerAttr).value if op and op.name == "arith.constant" else size


def _factors(sizes: Sequence[Size]) -> tuple[int, Counter[Scalar]]:
    """A product as a number and its dynamic factors: [2 * n, 3, m] gives 6 and {n, m}."""
    number, dynamic, pending = 1, Counter[Scalar](), list(sizes)
    while pending:
        size = pending.pop()
        if isinstance(size, int):
            number *= size
        elif size.value.op and size.value.op.name == "arith.muli" and len(pending) < 64:
            pending += _operands(size)
        else:
            dynamic[size] += 1
    return number, dynamic


def quotient(dividend: Sequence[Size], divisor: Sequence[Size]) -> Size:
    """One product over another, with common factors cancelled: [n, 384] / [n, 32] is 12."""
    (top, above), (bottom, below) = _factors(dividend), _factors(divisor)
    if bottom and top % bottom == 0:
        top, bottom = top // bottom, 1
    rest = tb.count([bottom, *(below - above).elements()])
    whole = tb.count([top, *(above - below).elements()])
    if isinstance(rest, int):
        return whole // rest
    result: Size = whole // tb.maximum(rest, 1)
    return result


_KEEP_SIGN = ("arith.addi", "arith.muli", "arith.minsi", "arith.floordivsi", "arith.divsi")


def is_nonnegative(size: Size, depth: int = 8) -> bool:
    """Whether that can be shown. Exporters compare every size with -1, and that must fold."""
    if isinstance(size, int):
        return size >= 0
    op = size.value.op
    if (is_nonnegative, size) in size.builder.known or (op and op.name == "tensor.dim"):
        return True
    if not (op and depth and op.name in (*_KEEP_SIGN, "arith.maxsi")):
        return False
    signs = (is_nonnegative(operand, depth - 1) for operand in _operands(size))
    return any(signs) if op.name == "arith.maxsi" else all(signs)


def note_nonnegative(sizes: Sequence[Size]) -> None:
    for size in sizes:
        if isinstance(size, Scalar):
            size.builder.known[is_nonnegative, size] = True
