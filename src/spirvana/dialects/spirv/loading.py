"""The `spirv` dialect. Each part is imported when the first name asks for it."""

from spirvana.dialects.spirv import placement
from spirvana.ir import Attribute, Dialect, Operation, Type


def _define_op(mnemonic: str) -> None:
    from spirvana.dialects.spirv.ops.declared import DECLARED

    definition = DECLARED.ops.get(mnemonic)
    if definition is None:
        from spirvana.dialects.spirv.ops.from_grammar import definition_from_grammar

        definition = definition_from_grammar(mnemonic)
    if definition:
        dialect.ops[mnemonic] = definition


def _define_type(mnemonic: str) -> None:
    from spirvana.dialects.spirv.parse_types import find_parser

    if parser := find_parser(mnemonic):
        dialect.types[mnemonic] = parser


def _define_attribute(mnemonic: str) -> None:
    from spirvana.dialects.spirv.enums import find_enum
    from spirvana.dialects.spirv.parse_attributes import PARSERS

    if mnemonic in PARSERS:
        dialect.attributes[mnemonic] = PARSERS[mnemonic]
    elif enum := find_enum(mnemonic):
        dialect.enums[mnemonic] = enum


def _materialize(value: Attribute, type_: Type) -> Operation | None:
    return Operation("spirv.Constant", (), [type_], {"value": value})


dialect = Dialect("spirv")
dialect.define_missing_op = _define_op
dialect.define_missing_type = _define_type
dialect.define_missing_attribute = _define_attribute
dialect.verify_attribute = placement.check_on_op
dialect.verify_argument_attribute = placement.check_on_argument
dialect.verify_result_attribute = placement.check_on_result
dialect.materialize = _materialize
