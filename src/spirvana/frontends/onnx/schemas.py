"""What the `onnx` package knows of an op: its signature, and the body of one that is a function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import onnx

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends.onnx.files import code_of
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.onnx.values import Value


def domain_of(proto: onnx.NodeProto | onnx.OperatorSetIdProto | onnx.FunctionProto) -> str:
    return "" if proto.domain == "ai.onnx" else str(proto.domain)


def full_name(node: onnx.NodeProto) -> str:
    return f"{domain_of(node)}.{node.op_type}".removeprefix(".")


def versions_of(proto: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {domain_of(entry): entry.version for entry in proto.opset_import}


@cache
def find_schema(op_type: str, version: int, domain: str) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op_type, version, domain)
    except (onnx.defs.SchemaError, TypeError):
        return None


def has_body(schema: onnx.defs.OpSchema | None) -> bool:
    return bool(schema and (schema.has_function or schema.has_context_dependent_function))


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


@cache
def _spelling(element: ir.Type) -> str:
    return f"tensor({onnx.TensorProto.DataType.Name(code_of(element)).lower()})"


def check(node: Node, versions: Mapping[str, int]) -> None:
    """Holds a node to its schema: its inputs, their element types, and its attributes."""
    schema = node.schema
    if schema is None:
        return
    # ONNX's checker would copy a constant's data, and does not know a subgraph's outer names.
    if node.op_type != "Constant" and next(subgraphs(node.proto), None) is None:
        context = onnx.checker.C.CheckerContext()
        context.ir_version = onnx.IR_VERSION
        context.opset_imports = {**versions, node.proto.domain: node.version}
        try:
            onnx.checker.check_node(node.proto, context)
        except onnx.checker.ValidationError as error:
            if not schema.deprecated:
                raise InvalidError(str(error).splitlines()[0]) from None
    formals, bound = schema.inputs, dict[str, str]()
    for position, value in enumerate(node.inputs):
        if value is None or isinstance(value, list) or not formals:
            continue
        formal, found = formals[min(position, len(formals) - 1)], _spelling(value.element)
        if formal.is_homogeneous and bound.setdefault(formal.type_str, found) != found:
            raise InvalidError(
                f"'{formal.name}' is a {found}, but must be a {bound[formal.type_str]}"
            )
        if found not in formal.types and f"optional({found})" not in formal.types:
            raise InvalidError(
                f"'{formal.name}' cannot be a {found} in operator set {node.version}"
            )


def _type_proto(value: Value) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    if isinstance(value, list):
        return onnx.helper.make_sequence_type_proto(_type_proto(value[0] if value else None))
    shape = [size if isinstance(size, int) else None for size in value.shape]
    return onnx.helper.make_tensor_type_proto(code_of(value.element), shape)


def _newest(available: Sequence[int], version: int) -> int:
    """A body may need newer ops than the node's own set has. It means the same."""
    return max((each for each in available if each <= version), default=min(available))


def function_body(node: Node) -> onnx.FunctionProto:
    schema = node.schema
    if schema is None or not has_body(schema):
        raise UnsupportedError("this form of the op is not supported")
    if schema.has_context_dependent_function:
        version = _newest(schema.context_dependent_function_opset_versions, node.version)
        types = [_type_proto(value).SerializeToString() for value in node.inputs]
        try:
            data = schema.get_context_dependent_function_with_opset_version(
                version, node.proto.SerializeToString(), types
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise InvalidError(str(error)) from None
    else:
        version = _newest(schema.function_opset_versions, node.version)
        data = schema.get_function_with_opset_version(version)
    body = onnx.FunctionProto.FromString(data)
    if not body.node:
        raise UnsupportedError("ONNX has no function body for these inputs and attributes")
    for name, attribute in schema.attributes.items():
        if attribute.default_value.type:
            body.attribute_proto.append(attribute.default_value)
            body.attribute_proto[-1].name = name
    return body
