"""`symbol-dce`: removes private symbols that nothing live refers to."""

from collections.abc import Callable, Iterable, Iterator

from spirvana import ir
from spirvana.ir import Attribute, Operation, SymbolRefAttr, Trait


def run(module: Operation) -> None:
    erase_unreferenced(module, is_private)


def is_private(op: Operation) -> bool:
    visibility = op.attributes.get("sym_visibility")
    return op.symbol_name is not None and visibility is ir.StringAttr("private")


def erase_unreferenced(module: Operation, may_go: Callable[[Operation], bool]) -> None:
    """Marks from the module down: an op that may go is dead until a live op refers to it."""
    dead = {op: None for op in module.walk() if op is not module and may_go(op)}
    pending = [module] if dead else []
    while pending:
        op = pending.pop()
        pending += [inner for inner in op.children() if inner not in dead]
        for symbol in _referenced(op):
            if symbol in dead:
                del dead[symbol]
                pending.append(symbol)
    for op in dead:
        op.erase()


def _referenced(op: Operation) -> Iterator[Operation | None]:
    for reference in _references(op.attributes.values()):
        if Trait.SYMBOL_TABLE in op.definition.traits:
            yield ir.symbol_in(op, reference.root)
        for length in range(len(reference.nested) + 1):
            yield ir.lookup_symbol(op, reference.replace(nested=reference.nested[:length]))


def _references(attributes: Iterable[Attribute]) -> Iterator[SymbolRefAttr]:
    for attribute in attributes:
        if isinstance(attribute, SymbolRefAttr):
            yield attribute
        elif isinstance(attribute, ir.ArrayAttr):
            yield from _references(attribute.values)
        elif isinstance(attribute, ir.DictionaryAttr):
            yield from _references(value for _, value in attribute.entries)
