"""Decorations of ops and arguments, which are attributes named in snake case."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from spirvana import spec
from spirvana.dialects.spirv.attributes import (
    LinkageAttr,
    LoadCacheControlAttr,
    RecordAttr,
    StoreCacheControlAttr,
)
from spirvana.dialects.spirv.enums import (
    enum,
    enum_attribute_name,
    enum_names,
    enum_value,
    find_enumerant,
    snake_case,
    spelling,
)
from spirvana.errors import InvalidError
from spirvana.ir import (
    F32,
    I32,
    UNIT,
    ArrayAttr,
    Attribute,
    EnumAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    integer_attr,
)

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

Parameters = list[tuple[str, Any]]

ARGUMENT_DECORATION = "spirv.decoration"
_ARGUMENT_PREFIX = "spirvana."  # MLIR wants a dialect's prefix on the attributes of arguments.
_CACHE_CONTROLS: dict[str, tuple[type[RecordAttr], str]] = {
    "CacheControlLoadINTEL": (LoadCacheControlAttr, "LoadCacheControl"),
    "CacheControlStoreINTEL": (StoreCacheControlAttr, "StoreCacheControl"),
}
# Attributes of ops that happen to share a decoration's name.
_MEMORY_MASKS = ("memory_access", "memory_operand")


def attribute_name(decoration: str) -> str:
    return snake_case(spelling("Decoration", decoration))


@cache
def _by_attribute_name() -> dict[str, spec.Enumerant]:
    return {attribute_name(found.name): found for found in spec.kind("Decoration").enumerants()}


def decorations_of(attributes: Mapping[str, Attribute]) -> list[tuple[str, Parameters]]:
    """Each decoration's name and parameters. Parameters that are ids stay attributes."""
    found: list[tuple[str, Parameters]] = []
    for key, attribute in attributes.items():
        if key == ARGUMENT_DECORATION:
            found.append((enum_names(attribute)[0], []))
            continue
        decoration = _by_attribute_name().get(key.removeprefix(_ARGUMENT_PREFIX))
        is_operand = key == "alignment" and any(mask in attributes for mask in _MEMORY_MASKS)
        if decoration and not is_operand:
            for items in _uses(key, decoration, attribute):
                found.append((decoration.name, _parameters(key, decoration, items)))
    return found


def _uses(key: str, decoration: spec.Enumerant, attribute: Attribute) -> list[Sequence[Attribute]]:
    """The parameters of each use: an array of arrays stands for a decoration that is repeated."""
    items = attribute.values if isinstance(attribute, ArrayAttr) else (attribute,)
    if decoration.name in _CACHE_CONTROLS:
        record, kind = _CACHE_CONTROLS[decoration.name]
        if not (items and isinstance(attribute, ArrayAttr) and {*map(type, items)} == {record}):
            raise InvalidError(f"'{key}' must be a non-empty array of #spirv.{record.mnemonic}")
        fields = ([getattr(item, name) for name in record.field_names()] for item in items)
        return [(integer_attr(level), enum(kind, control)) for level, control in fields]
    if isinstance(attribute, LinkageAttr):
        return [(StringAttr(attribute.linkage_name), enum("LinkageType", attribute.linkage_type))]
    repeats = [item.values for item in items if isinstance(item, ArrayAttr)]
    if repeats and len(repeats) == len(items):
        return list(repeats)
    return [() if attribute is UNIT else items]


def _kinds(decoration: spec.Enumerant, count: int) -> list[str]:
    kinds = [parameter.kind for parameter in decoration.parameters]
    if kinds and decoration.parameters[-1].quantifier == "*":
        return kinds[:-1] + kinds[-1:] * (count - len(kinds) + 1)
    return kinds


def _parameters(key: str, decoration: spec.Enumerant, items: Sequence[Attribute]) -> Parameters:
    kinds = _kinds(decoration, len(items))
    if len(kinds) != len(items):
        wanted = ", ".join(kinds) or "no value"
        raise InvalidError(f"the decoration '{key}' takes {wanted}, but has {len(items)} values")
    return [(kind, _parameter(key, kind, item)) for kind, item in zip(kinds, items, strict=True)]


def _parameter(key: str, kind: str, item: Attribute) -> Any:
    if kind.startswith("Id"):
        return item
    if kind == "LiteralString":
        if isinstance(item, StringAttr):
            return item.value
    elif isinstance(item, IntegerAttr):
        if -(1 << 31) <= item.value < 1 << 32:
            return item.value & 0xFFFFFFFF
    elif isinstance(item, FloatAttr) and kind == "LiteralFloat" and item.type is F32:
        return item.bits
    elif isinstance(item, EnumAttr) and item.name == enum_attribute_name(kind):
        return enum_value(item)
    elif isinstance(item, StringAttr) and (enumerant := find_enumerant(kind, item.value)):
        return enumerant.value
    raise InvalidError(f"the decoration '{key}' takes a {kind}, not {str(item)[:80]}")


def _attribute(kind: str, value: Any) -> Attribute:
    if isinstance(value, Attribute):
        return value
    if kind == "LiteralString":
        return StringAttr(str(value))
    if kind == "LiteralFloat":
        return FloatAttr(int(value), F32)
    if kind.startswith(("Literal", "Id")):
        return integer_attr(value, I32)
    attribute = enum(kind, str(value) if isinstance(value, str) else int(value))
    return StringAttr(attribute.value) if kind == "BuiltIn" else attribute


def add_decoration(
    attributes: dict[str, Attribute],
    name: str,
    parameters: Sequence[Any],
    *,
    argument: bool = False,
) -> None:
    """Parameters are numbers, strings, and attributes for ids."""
    decoration = spec.enumerant("Decoration", name)
    if argument and not decoration.parameters and ARGUMENT_DECORATION not in attributes:
        attributes[ARGUMENT_DECORATION] = enum("Decoration", decoration.value)
        return
    key = (_ARGUMENT_PREFIX if argument else "") + attribute_name(name)
    kinds = _kinds(decoration, len(parameters))
    items = tuple(_attribute(kind, value) for kind, value in zip(kinds, parameters, strict=True))
    earlier = attributes.get(key)
    if not items:
        attributes[key] = UNIT
    elif decoration.name == "LinkageAttributes":
        attributes[key] = LinkageAttr(str(parameters[0]), enum_names(items[1])[0])
    elif decoration.name in _CACHE_CONTROLS:
        record, kind = _CACHE_CONTROLS[decoration.name]
        control = record(int(parameters[0]), spelling(kind, parameters[1]))
        attributes[key] = ArrayAttr((*getattr(earlier, "values", ()), control))
    else:
        uses = dict.fromkeys(
            [*map(tuple, _uses(key, decoration, earlier) if earlier else ()), items]
        )
        if len(uses) > 1:
            attributes[key] = ArrayAttr(tuple(map(ArrayAttr, uses)))
        else:
            attributes[key] = items[0] if len(items) == 1 else ArrayAttr(items)
