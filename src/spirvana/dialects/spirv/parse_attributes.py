"""Parses what follows `#spirv.mnemonic`, apart from enums."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from spirvana.dialects.spirv import attributes
from spirvana.dialects.spirv.enums import (
    MLIR_ENUMS,
    GrammarEnum,
    enum_names,
    is_known_extension,
    parse_enumerant,
    spelling,
)
from spirvana.dialects.spirv.parse_types import parse_word
from spirvana.ir import I1, I32, Attribute, IntegerAttr

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.text.parse_attributes import AttributeParser

Kind = TypeVar("Kind", bound=Attribute)


def _attribute_of(kind: type[Kind], what: str, parser: AttributeParser) -> Kind:
    start, attribute = parser.position, parser.attribute()
    if not isinstance(attribute, kind):
        raise parser.error(f"expected {what}", start)
    return attribute


def _list_of(kind: type[Kind], what: str, parser: AttributeParser) -> tuple[Kind, ...]:
    return tuple(parser.delimited("[", "]", lambda: _attribute_of(kind, what, parser)))


def _enum_attribute(kind: str, parser: AttributeParser) -> str:
    start, enum = parser.position, GrammarEnum(kind)
    attribute = enum.parse_angled(parser)
    if not enum.accepts(attribute):
        raise parser.error(f"expected a #{enum.name}", start)
    return enum_names(attribute)[0]


def _enum_keyword(kind: str, parser: AttributeParser) -> str:
    return spelling(kind, parse_enumerant(parser, kind).name)


def _integer(parser: AttributeParser) -> int:
    return parser.integer_of(I32).value


_FIELDS: dict[str, Callable[[AttributeParser], Any]] = {
    **dict.fromkeys(("a_type", "b_type", "c_type", "result_type"), lambda parser: parser.type()),
    "acc_sat": lambda parser: bool(parser.integer_of(I1).value),
    "cooperative_matrix_properties_khr": partial(
        _list_of, attributes.CoopMatrixPropsKhrAttr, "a #spirv.coop_matrix_props_khr"
    ),
    "cooperative_matrix_properties_nv": partial(
        _list_of, attributes.CoopMatrixPropsNvAttr, "a #spirv.coop_matrix_props_nv"
    ),
    "linkage_name": lambda parser: parser.string(),
    "linkage_type": partial(_enum_attribute, "LinkageType"),
    "load_cache_control": partial(_enum_keyword, "LoadCacheControl"),
    "max_compute_workgroup_size": partial(_list_of, IntegerAttr, "an integer"),
    "scope": partial(_enum_attribute, "Scope"),
    "store_cache_control": partial(_enum_keyword, "StoreCacheControl"),
    "workgroup_size": lambda parser: tuple(parser.delimited("[", "]", lambda: _integer(parser))),
}
"""How to read the fields of records that are not integers."""


def _record(kind: type[attributes.RecordAttr], parser: AttributeParser) -> Attribute:
    start = parser.position
    fields: dict[str, Any] = {}

    def field() -> None:
        name = parser.choice([name for name in kind.field_names() if name not in fields])
        parser.expect("=")
        fields[name] = _FIELDS.get(name, _integer)(parser)

    parser.delimited("<", ">", field)
    for name in kind.field_names():
        if name not in fields and not hasattr(kind, name):
            raise parser.error(f"#spirv.{kind.mnemonic} needs the field '{name}'", start)
    if sizes := fields.get("max_compute_workgroup_size"):
        fields["max_compute_workgroup_size"] = tuple(size.value for size in sizes)
        fields["size_type"] = sizes[0].type
    return kind(**fields)


def _extension(parser: AttributeParser) -> str:
    start, is_quoted, name = parser.position, parser.at('"'), parser.name()
    if not (is_quoted or is_known_extension(name)):
        raise parser.error(f"'{name}' is no known extension; put it in quotes to use it", start)
    return name


def _vce(parser: AttributeParser) -> Attribute:
    parser.expect("<")
    major, minor = parser.choice(MLIR_ENUMS["version"]).removeprefix("v").split(".")
    parser.expect(",")
    capabilities = parser.delimited("[", "]", lambda: parse_enumerant(parser, "Capability").name)
    parser.expect(",")
    extensions = parser.delimited("[", "]", lambda: _extension(parser))
    parser.expect(">")
    return attributes.VceAttr((int(major), int(minor)), tuple(capabilities), tuple(extensions))


def _target_env(parser: AttributeParser) -> Attribute:
    parser.expect("<")
    vce = _attribute_of(attributes.VceAttr, "a #spirv.vce", parser)
    parser.expect(",")
    fields: dict[str, Any] = {}
    if parser.accept("api"):
        parser.expect("=")
        fields["api"] = parser.choice(MLIR_ENUMS["client_api"])
        parser.expect(",")
    if parser.peek_keyword():
        fields["vendor"] = parser.choice(MLIR_ENUMS["vendor"])
        if parser.accept(":"):
            fields["device_type"] = parser.choice(MLIR_ENUMS["device_type"])
            if parser.accept(":"):
                fields["device_id"] = parse_word(parser, "a device id")
        parser.expect(",")
    limits = _attribute_of(attributes.ResourceLimitsAttr, "a #spirv.resource_limits", parser)
    parser.expect(">")
    return attributes.TargetEnvAttr(vce, limits, **fields)


def _interface_var_abi(parser: AttributeParser) -> Attribute:
    parser.expect("<", "(")
    descriptor_set = parse_word(parser, "a descriptor set")
    parser.expect(",")
    binding = parse_word(parser, "a binding")
    parser.expect(")")
    storage_class = parse_enumerant(parser, "StorageClass").name if parser.accept(",") else None
    parser.expect(">")
    return attributes.InterfaceVarAbiAttr(descriptor_set, binding, storage_class)


PARSERS: dict[str, Callable[[AttributeParser], Attribute]] = {
    "interface_var_abi": _interface_var_abi,
    "target_env": _target_env,
    "vce": _vce,
    **{kind.mnemonic: partial(_record, kind) for kind in attributes.RecordAttr.__subclasses__()},
}
