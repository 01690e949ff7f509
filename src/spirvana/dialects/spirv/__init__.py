"""The `spirv` dialect. Importing it is cheap: each part loads when the first name asks for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.ir import Attribute, Dialect, Operation, Type

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.text.parse_attributes import AttributeParser


class _TypeParsers(dict[str, "Callable[[AttributeParser], Type]"]):
    def __contains__(self, mnemonic: object) -> bool:
        from spirvana.dialects.spirv.parse_types import find_parser

        if isinstance(mnemonic, str) and (parse := self.get(mnemonic) or find_parser(mnemonic)):
            self[mnemonic] = parse
            return True
        return False


def _define_op(mnemonic: str) -> None:
    from spirvana.dialects.spirv.ops import define_missing

    define_missing(mnemonic)


def _define_attribute(mnemonic: str) -> None:
    from spirvana.dialects.spirv.enums import find_enum
    from spirvana.dialects.spirv.parse_attributes import PARSERS

    if mnemonic in PARSERS:
        dialect.attributes[mnemonic] = PARSERS[mnemonic]
    elif enum := find_enum(mnemonic):
        dialect.enums[mnemonic] = enum


def _verify_attribute(op: Operation, name: str, attribute: Attribute) -> None:
    from spirvana.dialects.spirv.placement import check_on_op

    check_on_op(op, name, attribute)


def _verify_argument_attribute(op: Operation, type_: Type, name: str, value: Attribute) -> None:
    from spirvana.dialects.spirv.placement import check_on_argument

    check_on_argument(op, type_, name, value)


def _verify_result_attribute(op: Operation, type_: Type, name: str, value: Attribute) -> None:
    from spirvana.dialects.spirv.placement import check_on_result

    check_on_result(op, type_, name, value)


def _materialize(value: Attribute, type_: Type) -> Operation | None:
    return Operation("spirv.Constant", (), [type_], {"value": value})


dialect = Dialect("spirv")
dialect.types = _TypeParsers()
dialect.define_missing_op = _define_op
dialect.define_missing_attribute = _define_attribute
dialect.verify_attribute = _verify_attribute
dialect.verify_argument_attribute = _verify_argument_attribute
dialect.verify_result_attribute = _verify_result_attribute
dialect.materialize = _materialize
