"""Typed builders for `func`."""

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.common.functions import signature
from spirvana.ir import Builder, Operation, Type, Value


def func(builder: Builder, name: str, inputs: Sequence[Type], private: bool = False) -> Operation:
    """A function with an empty entry block, `op.body`. `return_` settles its result types."""
    attributes: dict[str, ir.Attribute] = {
        "sym_name": ir.StringAttr(name),
        "function_type": ir.TypeAttr(ir.FunctionType(tuple(inputs), ())),
    }
    if private:
        attributes["sym_visibility"] = ir.StringAttr("private")
    return builder.create("func.func", (), (), attributes, [ir.Region([ir.Block(inputs)])])


def return_(builder: Builder, values: Sequence[Value] = ()) -> Operation:
    """Also gives the function the types of its entry block's arguments and of `values`."""
    function = builder.block.op
    assert function, "the block is in no function"
    inputs = tuple(argument.type for argument in function.body.arguments)
    results = tuple(value.type for value in values)
    function.attributes["function_type"] = ir.TypeAttr(ir.FunctionType(inputs, results))
    return builder.create("func.return", values)


def call(builder: Builder, callee: Operation, arguments: Sequence[Value]) -> list[Value]:
    name = ir.SymbolRefAttr(callee.attr("sym_name", ir.StringAttr).value)
    op = builder.create("func.call", arguments, signature(callee).results, {"callee": name})
    return op.results
