"""One node of a graph, as the translation of its op sees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import onnx
from numpy.typing import NDArray

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.values import Array, Known, Value
from spirvana.frontends.tensors import Size, Tensor

if TYPE_CHECKING:
    from spirvana.frontends.onnx.graph import GraphScope


class Node:
    """`node["axis"]` is an attribute. Inputs are asked for by position, in the form needed."""

    def __init__(
        self,
        scope: GraphScope,
        proto: onnx.NodeProto,
        version: int,
        schema: onnx.defs.OpSchema | None,
    ) -> None:
        self.scope = scope
        self.builder = scope.model.builder
        self.proto = proto
        self.op_type: str = proto.op_type
        self.version = version
        """Of the operator set that the node is from."""
        self.schema = schema
        self.inputs: list[Value] = [scope.lookup(name) if name else None for name in proto.input]
        self.attributes = {attribute.name: attribute for attribute in proto.attribute}

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute, else the default in the op's schema, else `default`."""
        attribute = self.attributes.get(name)
        if attribute is None and self.schema and name in self.schema.attributes:
            attribute = self.schema.attributes[name].default_value
        if attribute is None or not attribute.type:
            return default
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type == onnx.AttributeProto.STRINGS:
            return [item.decode(errors="replace") for item in value]
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def __getitem__(self, name: str) -> Any:
        value = self.get(name)
        if value is None:
            raise InvalidError(f"the attribute '{name}' is missing")
        return value

    def choice(self, name: str, options: str, default: str | None = None) -> str:
        value: str = self.get(name, default)
        if value not in options.split():
            raise InvalidError(f"'{name}' is '{value}', but must be one of: {options}")
        return value

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not None

    def wants(self, position: int) -> bool:
        """Whether the node has this output."""
        return position < len(self.proto.output) and bool(self.proto.output[position])

    def array(self, position: int) -> Array:
        value = self.inputs[position] if self.has(position) else None
        if value is None or isinstance(value, list):
            raise InvalidError(f"input {position} must be a tensor")
        return value

    def tensor(self, position: int) -> Tensor:
        return self.scope.model.tensor(self.array(position))

    def optional(self, position: int) -> Tensor | None:
        return self.tensor(position) if self.has(position) else None

    @property
    def tensors(self) -> list[Tensor]:
        return [self.tensor(position) for position in range(len(self.inputs))]

    def scalar(self, position: int) -> Tensor:
        """An input of one element, with rank 0."""
        return tb.reshape(self.tensor(position), [])

    def constant(self, position: int) -> NDArray[Any]:
        """An input whose elements must be known now, if need be by waiting for the first call."""
        value = self.array(position)
        if isinstance(value, Known) and value.is_constant:
            return value.array
        self.scope.model.ask_for(value)
        name = self.proto.input[position]
        raise UnsupportedError(f"'{name}' must be a constant, or follow from small inputs")

    def sizes(self, position: int) -> list[Size]:
        """An input that gives sizes or offsets. The host reads those that the device computes."""
        value = self.array(position)
        if isinstance(value, Known):
            return [x if isinstance(x, tb.Scalar) else int(x) for x in value.array.ravel().tolist()]
        self.scope.model.wish_for(value)
        (length,) = self.static([value.size])
        flat, limit = tb.reshape(value, [length]), 2**31 - 1
        wide = [flat[i].to(ir.I64) for i in range(length)]
        return [tb.clamp(each, -limit, limit).to(ir.INDEX) for each in wide]

    def integers(self, name: str, position: int) -> list[int] | None:
        """A list that is an attribute in older operator sets, and an input in newer ones."""
        if self.has(position):
            return [int(x) for x in self.constant(position).ravel().tolist()]
        return self.get(name)  # type: ignore[no-any-return]

    def static(self, sizes: Sequence[Size]) -> list[int]:
        """Sizes that must be known now, if need be by waiting for the first call."""
        numbers = [size for size in sizes if isinstance(size, int)]
        if len(numbers) < len(sizes):
            self.scope.model.ask_for_shapes()
            for value in self.inputs:
                self.scope.model.ask_for(value)
            raise UnsupportedError("a size that depends on the data must be static here")
        return numbers


def axis_in(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise InvalidError(f"there is no axis {axis} in a tensor of rank {rank}")
    return int(axis % rank)


def axes_in(axes: Sequence[int], rank: int) -> list[int]:
    resolved = [axis_in(axis, rank) for axis in axes]
    if len({*resolved}) < len(resolved):
        raise InvalidError(f"the axes {list(axes)} name one twice")
    return resolved


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """A vector, reshaped to broadcast along one axis of a tensor."""
    return tb.reshape(vector, [vector.size, *[1] * (rank - axis - 1)])
