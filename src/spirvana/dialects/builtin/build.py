"""Typed builders for `builtin`."""

from spirvana.ir import UNKNOWN, Block, Builder, Location, Operation, Region, Type, Value


def module(location: Location = UNKNOWN) -> Operation:
    """An empty module. Fill it with `Builder(module.body)`."""
    return Operation("builtin.module", regions=[Region([Block()])], location=location)


def unrealized_conversion_cast(builder: Builder, source: Value, type_: Type) -> Value:
    return builder.value("builtin.unrealized_conversion_cast", [source], type_)
