"""Looks up symbols."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.ir.attributes import SymbolRefAttr
from spirvana.ir.definition import Trait

if TYPE_CHECKING:
    from spirvana.ir.core import Operation


def symbol_in(table: Operation, name: str) -> Operation | None:
    """The op of that name directly inside `table`. A hit takes constant time."""
    if not (table.regions and table.regions[0].blocks):
        return None
    block = table.body
    op = block.symbols.get(name)
    if op is None or op.block is not block or op.symbol_name != name:
        block.symbols = {found: op for op in block.ops if (found := op.symbol_name) is not None}
    return block.symbols.get(name)


def lookup_symbol(user: Operation, symbol: SymbolRefAttr | str) -> Operation | None:
    """Resolves a reference in the nearest symbol table around `user`."""
    reference = SymbolRefAttr(symbol) if isinstance(symbol, str) else symbol
    op = next((op for op in user.ancestors() if Trait.SYMBOL_TABLE in op.definition.traits), None)
    for name in (reference.root, *reference.nested):
        op = symbol_in(op, name) if op else None
    return op
