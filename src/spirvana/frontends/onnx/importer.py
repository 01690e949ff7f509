"""Turns an ONNX model into a module of `linalg` and `tensor` ops."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.diagnostics import located
from spirvana.frontends.onnx import files, schemas
from spirvana.frontends.onnx.graph import GraphScope, MissingKnowledge, Model, missing_ops
from spirvana.frontends.onnx.ops.table import OPS
from spirvana.frontends.onnx.values import Known, Value
from spirvana.frontends.templates import NeedsArgumentsError, Slot, Template

_MOST_DECIDING_ELEMENTS = 64
"""A program is compiled for each value of an input only if that is as small as a shape is."""
_MOST_STATIC_INSTANCES = 4
"""An input that has had more values, such as a length, becomes dynamic wherever it can."""
_NEWEST_OPERATOR_SET = 29
"""A later one may give an op another meaning."""


class _Input(NamedTuple):
    name: str
    element: ir.Type
    shape: list[int | str | None] | None
    """A string is the name of a dynamic size. None as a whole is an unknown rank."""


def import_model(model: onnx.ModelProto | str | os.PathLike[str]) -> ir.Operation:
    """Raises `NeedsArgumentsError` if the program depends on its inputs' values or shapes."""
    path = None if isinstance(model, onnx.ModelProto) else os.fsdecode(model)
    proto = model if path is None else files.read_model(path)
    source = _Source(proto, path)
    try:
        if any(each.shape is None for each in source.inputs):
            raise MissingKnowledge(source.location)
        return source.translate({}, None)
    except MissingKnowledge as missing:
        source.learn(missing)
        names = ", ".join(f"'{name}'" for name in sorted(missing.names))
        reason = f"the value of {names}" if names else "the shapes of its inputs"
        message = f"{missing.location}: the model can be compiled only once it is given {reason}"
        raise NeedsArgumentsError(message, source) from None


class _Source(Template):
    """A checked model, and what has turned out to decide its shapes."""

    def __init__(self, proto: onnx.ModelProto, path: str | None) -> None:
        self._proto, self._path = proto, path
        model = Model(proto, path, OPS)
        self.name, self.location = model.name, model.builder.location
        with located(self.location):
            _check(model, proto)
            weights = {each.name for each in proto.graph.initializer}
            weights |= {each.values.name for each in proto.graph.sparse_initializer}
            self.inputs = [_input(each) for each in proto.graph.input if each.name not in weights]
        self.slots = [
            Slot(name, _outer_type(element), None if shape is None else list(map(_number, shape)))
            for name, element, shape in self.inputs
        ]
        self._deciding: set[str] = set()
        self._needs_shapes = False
        self._weights: dict[str, Any] = {}
        self._instances = 0

    def learn(self, missing: MissingKnowledge) -> None:
        self._deciding |= missing.names
        if not missing.names:
            self._needs_shapes = True

    def key(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        values = self._values(arguments).items()
        contents = tuple((name, array.shape, array.tobytes()) for name, array in values)
        shapes = tuple(map(np.shape, arguments)) if self._needs_shapes else None
        return contents, shapes

    def _values(self, arguments: Sequence[Any]) -> dict[str, Any]:
        values = {}
        for each, argument in zip(self.inputs, arguments, strict=True):
            if each.name in self._deciding:
                array, dtype = np.array(argument), ir.numpy_dtype(each.element)
                if not np.can_cast(array.dtype, dtype, "same_kind"):
                    raise InvalidError(
                        f"'{each.name}' must have elements of {dtype}, not {array.dtype}"
                    )
                values[each.name] = array.astype(dtype)
        return values

    def instantiate(self, arguments: Sequence[Any]) -> ir.Operation:
        self._instances += 1
        if self._instances == _MOST_STATIC_INSTANCES + 1:
            self._deciding.clear()  # What is still needed will be asked for again.
        while True:
            shapes = list(map(np.shape, arguments)) if self._needs_shapes else None
            try:
                return self.translate(self._values(arguments), shapes)
            except MissingKnowledge as missing:
                self.learn(missing)

    def translate(
        self, values: Mapping[str, Any], shapes: Sequence[Sequence[int]] | None
    ) -> ir.Operation:
        model, named_sizes = Model(self._proto, self._path, OPS), dict[str, tb.Size]()
        model.weights = self._weights
        model.prefers_dynamic = self._instances > _MOST_STATIC_INSTANCES
        inputs: list[Value] = []
        with located(self.location):
            for position, each in enumerate(self.inputs):
                shape = each.shape or []
                if each.name in values or shapes is not None:
                    actual = shapes[position] if shapes else values[each.name].shape
                    shape = _fitted(each, actual)
                argument = _argument(model, each, shape, named_sizes)
                is_given = each.name in values
                inputs.append(Known(values[each.name], each.element) if is_given else argument)
            scope = GraphScope(model, schemas.versions_of(self._proto))
            outputs = scope.run_graph(self._proto.graph, inputs)
            declared = zip(outputs, self._proto.graph.output, strict=True)
            return model.finish([_result(model, *pair) for pair in declared])


def _check(model: Model, proto: onnx.ModelProto) -> None:
    if not proto.HasField("graph") or not proto.graph.output:
        raise InvalidError("this is no ONNX model, or its graph has no outputs")
    version = schemas.versions_of(proto).get("", 1)
    newest = min(_NEWEST_OPERATOR_SET, onnx.defs.onnx_opset_version())
    if version > newest:
        raise UnsupportedError(
            f"the model uses operator set {version}, and with onnx {onnx.__version__} "
            f"the newest that is supported is {newest}"
        )
    if missing := missing_ops(model, proto):
        listed = ""
        for op, (first, *others) in sorted(missing.items()):
            listed += f"\n  {op}: node '{first}'" + (f" and {len(others)} more" if others else "")
        raise UnsupportedError(f"these ops are not supported:{listed}")


def _input(info: onnx.ValueInfoProto) -> _Input:
    if not info.type.HasField("tensor_type"):
        raise UnsupportedError(f"the input '{info.name}' is no tensor")
    type_ = info.type.tensor_type
    sizes = [
        size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else size.dim_param
        for size in type_.shape.dim
    ]
    # Some exporters call every dynamic size "?" or "None", without meaning that they are equal.
    shape = [None if size in ("", "?", "None", "-1") else size for size in sizes]
    element = files.element_of_code(type_.elem_type)
    return _Input(info.name, element, shape if type_.HasField("shape") else None)


def _number(size: int | str | None) -> int | None:
    return size if isinstance(size, int) else None


def _fitted(declared: _Input, actual: Sequence[int]) -> list[int | str | None]:
    wanted = list(actual) if declared.shape is None else list(map(_number, declared.shape))
    pairs = zip(wanted, actual, strict=False)
    if len(wanted) != len(actual) or any(size not in (None, found) for size, found in pairs):
        raise InvalidError(f"'{declared.name}' must have the shape {declared.shape}, not {actual}")
    return list(actual)


def _outer_type(element: ir.Type) -> ir.Type:
    """Callers pass and get integers of 2 and 4 bits as bytes."""
    is_narrow = isinstance(element, ir.IntegerType) and 1 < element.width < 8
    return element.replace(width=8) if is_narrow else element


def _argument(
    model: Model, info: _Input, shape: Sequence[int | str | None], named: dict[str, tb.Size]
) -> tb.Tensor:
    builder, static = model.builder, list(map(_number, shape))
    attributes = {"spirvana.name": ir.StringAttr(info.name)}
    tensor = builder.argument(static, _outer_type(info.element), attributes=attributes)
    sizes = list(tensor.shape)
    for axis, name in enumerate(shape):
        if isinstance(name, str):
            message = f"dimension {axis} of '{info.name}' must be equal to the other '{name}'"
            sizes[axis] = builder.same_size(
                named.setdefault(name, sizes[axis]), sizes[axis], message
            )
    model.input_sizes |= {size for size in sizes if isinstance(size, tb.Scalar)}
    tensor = tb.cast(tb.Tensor(builder, tensor.value, sizes, tensor.element), info.element)
    model.origins[tensor] = frozenset([info.name])
    is_list = static == [None] and tb.is_integer(info.element)
    if (
        is_list
        or math.prod(math.inf if n is None else n for n in static) <= _MOST_DECIDING_ELEMENTS
    ):
        model.small_inputs.add(info.name)
    return tensor


def _result(model: Model, value: Value, info: onnx.ValueInfoProto) -> tb.Tensor:
    if value is None or isinstance(value, list):
        raise UnsupportedError(f"the output '{info.name}' is no tensor")
    code = info.type.tensor_type.elem_type
    if code and files.element_of_code(code) is not value.element:
        wanted = files.element_of_code(code)
        raise InvalidError(
            f"the output '{info.name}' is declared as {wanted}, but is {value.element}"
        )
    return tb.cast(model.tensor(value), _outer_type(value.element))
