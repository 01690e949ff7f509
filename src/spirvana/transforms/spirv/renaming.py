"""Renames the symbols and identified structs of a `spirv.module`, wherever they are mentioned."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from spirvana import ir
from spirvana.dialects.spirv.types import ArrayType, CooperativeMatrixType, StructRef, StructType
from spirvana.ir.interning import Interned
from spirvana.transforms.spirv.modules import defined_values

# The fields of types and attributes that hold the name of a symbol.
_SYMBOL_FIELDS: dict[type, tuple[str, ...]] = {
    ir.SymbolRefAttr: ("root",),
    ArrayType: ("length",),
    CooperativeMatrixType: ("rows_symbol", "columns_symbol"),
}


class Renaming:
    def __init__(self, symbols: Mapping[str, str], structs: Mapping[str, str]) -> None:
        self._symbols = symbols
        self._structs = structs
        self._done: dict[Interned, Interned] = {}

    def __call__(self, item: Any) -> Any:
        """A type, an attribute or a tuple of them, with the new names."""
        if type(item) is tuple:
            return tuple(map(self, item))
        if not isinstance(item, Interned):
            return item
        if item not in self._done:
            fields = {name: self(value) for name, value in item.fields().items()}
            for name in _SYMBOL_FIELDS.get(type(item), ()):
                fields[name] = self._symbols.get(fields[name], fields[name])
            if isinstance(item, StructType | StructRef) and item.name is not None:
                fields["name"] = self._structs.get(item.name, item.name)
            self._done[item] = type(item)(**fields)
        return self._done[item]


def _change_mentions(module: ir.Operation, change: Callable[[Any], Any]) -> None:
    for op in module.walk():
        op.attributes = {name: change(value) for name, value in op.attributes.items()}
        for value in defined_values(op):
            value.type = change(value.type)


def replace_symbol_uses(module: ir.Operation, symbols: Mapping[str, str]) -> None:
    """The ops that define the symbols keep their names."""
    _change_mentions(module, Renaming(symbols, {}))
    for entry_point in module.find_all("spirv.EntryPoint"):
        distinct = dict.fromkeys(entry_point.attr("interface", ir.ArrayAttr).values)
        entry_point.attributes["interface"] = ir.ArrayAttr(tuple(distinct))


def rename_structs(module: ir.Operation, names: Mapping[str, str]) -> None:
    _change_mentions(module, Renaming({}, names))


def identified_structs(module: ir.Operation) -> Iterator[StructType]:
    pending: list[object] = []
    for op in module.walk():
        pending += op.attributes.values()
        pending += [value.type for value in defined_values(op)]
    seen = set()
    while pending:
        item = pending.pop()
        if isinstance(item, tuple):
            pending += item
        elif isinstance(item, Interned) and item not in seen:
            seen.add(item)
            pending += item.fields().values()
            if isinstance(item, StructType) and item.name is not None:
                yield item
