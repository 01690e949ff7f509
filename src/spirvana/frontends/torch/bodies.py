"""MLIR functions as the bodies of `torch.library` custom ops."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any

import torch

from spirvana import ir
from spirvana.dialects.common.functions import signature
from spirvana.errors import InvalidError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Tensor, TensorBuilder
from spirvana.frontends.torch.arrays import element_of
from spirvana.frontends.torch.rules.call import OpCall
from spirvana.frontends.torch.rules.lookup import add_rule


def register_op_body(
    op: Any, source: str | os.PathLike[str] | ir.Operation, entry: str | None = None
) -> None:
    """Compiles a PyTorch op as a call of an MLIR function on tensors, which fuses like any other.

    `op` is what `torch.library.custom_op` returns, or `torch.ops.namespace.name`. `source` is MLIR
    text, a path or a parsed module. `entry` defaults to its only public function, which takes the
    op's arguments in order.
    """
    overload = getattr(op, "_opoverload", None) or getattr(op, "default", op)
    if not isinstance(overload, torch._ops.OpOverload):
        raise InvalidError(f"expected an op of torch.library, but got {op!r}")
    schema = overload._schema
    if schema.is_mutable:
        raise InvalidError(f"{overload} mutates an argument, and a body can only return results")
    module = _read(source)
    function = _entry_of(module, entry)
    types = signature(function)
    if (len(types.inputs), len(types.results)) != (len(schema.arguments), len(schema.returns)):
        raise function.invalid(f"has the type {types}, which does not fit {schema}")
    add_rule(overload, partial(_call, module, function))


def _read(source: str | os.PathLike[str] | ir.Operation) -> ir.Operation:
    if isinstance(source, ir.Operation):
        module = source.clone({})
    elif isinstance(source, os.PathLike) or (source.endswith(".mlir") and "\n" not in source):
        try:
            text = Path(source).read_text("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InvalidError(f"cannot read {source}: {error}") from None
        module = ir.parse_module(text, os.fspath(source))
    else:
        module = ir.parse_module(source, "<body>")
    ir.verify(module)
    return module


def _entry_of(module: ir.Operation, entry: str | None) -> ir.Operation:
    functions = [op for op in module.body.ops if op.name == "func.func"]
    private = ir.StringAttr("private")
    found = [
        op
        for op in functions
        if (
            op.symbol_name == entry if entry else op.attributes.get("sym_visibility") is not private
        )
    ]
    if len(found) != 1:
        names = ", ".join(f"@{op.symbol_name}" for op in functions) or "none"
        raise InvalidError(f"give as `entry` the name of one of the body's functions: {names}")
    return found[0]


def _call(module: ir.Operation, function: ir.Operation, call: OpCall, /, *_: Any, **__: Any) -> Any:
    builder, types = call.builder, signature(function)
    prefix = f"{call.node.target}."
    if ir.symbol_in(builder.module, prefix + str(function.symbol_name)) is None:
        _link(builder.module, module, prefix)
    # Rules are not given arguments such as `dtype`, but a custom op's may have any name.
    given = call.arguments().values()
    operands = [
        _operand(builder, function, *pair) for pair in zip(given, types.inputs, strict=True)
    ]
    callee: dict[str, ir.Attribute] = {
        "callee": ir.SymbolRefAttr(prefix + str(function.symbol_name))
    }
    op = builder.ops.create("func.call", operands, types.results, callee)
    examples = call.example if isinstance(call.example, list | tuple) else [call.example]
    results = [_result(call, function, *pair) for pair in zip(op.results, examples, strict=True)]
    return results if examples is call.example else results[0]


def _link(destination: ir.Operation, module: ir.Operation, prefix: str) -> None:
    """Copies all the symbols of a module, with `prefix` before their names."""
    names = {op.symbol_name for op in module.body.ops}
    for original in module.body.ops:
        copy = destination.body.insert(original.clone({}))
        copy.attributes["sym_name"] = ir.StringAttr(prefix + str(copy.symbol_name))
        if copy.name == "func.func":
            copy.attributes["sym_visibility"] = ir.StringAttr("private")
        for op in copy.walk():
            for key, value in op.attributes.items():
                if isinstance(value, ir.SymbolRefAttr) and value.root in names:
                    op.attributes[key] = ir.SymbolRefAttr(prefix + value.root, value.nested)


def _fits(type_: ir.Type, shape: tensors.Shape, element: ir.Type) -> bool:
    if not isinstance(type_, ir.TensorType) or type_.rank != len(shape):
        return False
    pairs = zip(type_.shape, tensors.static_shape(shape), strict=True)
    return type_.element is tensors.signless(element) and all(
        a == b or ir.DYNAMIC in (a, b) for a, b in pairs
    )


def _operand(
    builder: TensorBuilder, function: ir.Operation, value: Any, type_: ir.Type
) -> ir.Value:
    if isinstance(value, Tensor) and _fits(type_, value.shape, value.element):
        return builder.pure("tensor.cast", [value.value], type_)
    is_number = isinstance(value, int | float | tensors.Scalar)
    if is_number and (
        tensors.is_float(type_) or (tensors.is_integer(type_) and not isinstance(value, float))
    ):
        return builder.scalar(value, type_).value
    raise function.invalid(f"takes {type_}, but the call at {builder.location} gives {value}")


def _result(call: OpCall, function: ir.Operation, value: ir.Value, example: Any) -> Tensor:
    builder, symbols = call.builder, call.reader.symbols
    element = element_of(example.dtype)
    static = [
        size if isinstance(size, int) else builder.scalar(0, ir.INDEX) for size in example.shape
    ]
    if not _fits(value.type, static, element):
        wanted = tensors.tensor_type(static, element)
        raise function.invalid(f"returns {value.type}, but the op's fake kernel says {wanted}")
    result = builder.wrap(value, element)
    for size, number in zip(result.shape, example.shape, strict=True):
        symbols.learn(number, size)
        message = f"the body of {call.node.target} must give the shape that its fake kernel gives"
        builder.same_size(size, symbols.size(number), message)
    return result
