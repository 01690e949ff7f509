"""Checks IR: first what each definition declares and the structure, then each op's own rules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.ir.constraints import Constraint
from spirvana.ir.core import Block, Operation, Region, Value
from spirvana.ir.definition import OpDefinition, Trait, count_message, derive, split
from spirvana.ir.dominance import Dominators
from spirvana.ir.process import deep_recursion
from spirvana.ir.registry import find_dialect
from spirvana.ir.types import comma

if TYPE_CHECKING:
    from collections.abc import Hashable, Sequence


@deep_recursion()
def verify(root: Operation) -> None:
    """Raises `InvalidIRError` at the first broken rule."""
    ops = list(root.walk())
    passed: set[Hashable] = set()
    for op in ops:
        definition = op.definition
        # Most ops repeat an earlier one's types and attributes.
        key = (
            op.name,
            *[value.type for value in op.operands],
            None,
            *[value.type for value in op.results],
            *op.attributes.items(),
        )
        if key not in passed:
            check_declared(op)
            passed.add(key)
        _check_structure(op, definition)
    for op in ops:
        if op.regions:
            _check_terminators(op)
    _Visibility().check(root)
    for op in ops:
        if check := op.definition.verify:
            check(op)
        for name, attribute in op.attributes.items():
            dialect = find_dialect(name.partition(".")[0]) if "." in name else None
            if dialect and dialect.verify_attribute:
                dialect.verify_attribute(op, name, attribute)


def check_declared(op: Operation) -> None:
    """Checks one op, which may be detached, against its declared attributes and types."""
    _check_attributes(op, op.definition)
    _check_types(op, op.definition)


def _check_attributes(op: Operation, definition: OpDefinition) -> None:
    for name, kind in definition.attributes.items():
        attribute = op.attributes.get(name)
        if attribute is None:
            if kind.required:
                raise op.invalid(f"needs the attribute '{name}', {kind.description}")
        elif not kind.accepts(attribute):
            shown = str(attribute)[:80]
            raise op.invalid(f"attribute '{name}' must be {kind.description}, not {shown}")


def _check_types(op: Operation, definition: OpDefinition) -> None:
    types = {name: [v.type for v in values] for name, values in definition.groups(op).items()}
    roles = [("operand", definition.operands), ("result", definition.results)]
    labelled = [(f"{role} '{group.name}'", group) for role, groups in roles for group in groups]
    for label, (name, _, rule) in labelled:
        for type_ in types[name]:
            if isinstance(rule, Constraint) and not rule.accepts(type_):
                raise op.invalid(f"{label} must be {rule.description}, not {type_}")
    known = definition.known(types, op.attributes)
    for label, group in labelled:
        found = types[group.name]
        if isinstance(group.rule, Constraint) or (group.arity == "?" and not found):
            continue
        wanted = derive(group, known, len(found))
        if wanted is None and found:
            raise op.invalid(f"has types from which that of {label} does not follow")
        if wanted is not None and wanted != found:
            same = f", the type of '{group.rule}'" if isinstance(group.rule, str) else ""
            raise op.invalid(f"{label} must be ({comma(wanted)}){same}, not ({comma(found)})")


def _check_structure(op: Operation, definition: OpDefinition) -> None:
    traits = definition.traits
    if (op.regions or definition.regions) and split(definition.regions, op.regions) is None:
        raise op.invalid(count_message("regions", definition.regions, len(op.regions)))
    if op.successors or definition.successors:
        if split(definition.successors, op.successors) is None:
            raise op.invalid(count_message("successors", definition.successors, len(op.successors)))
        if any(block.region and block is block.region.blocks[0] for block in op.successors):
            raise op.invalid("branches to an entry block")
    if op.next and (Trait.TERMINATOR in traits or op.successors):
        raise op.invalid("must be the last op of its block")
    if definition.parents and not (op.parent and op.parent.name in definition.parents):
        raise op.invalid(f"must be directly inside {' or '.join(definition.parents)}")
    for region in op.regions:
        if len(region.blocks) > 1 and (Trait.SINGLE_BLOCK in traits or definition.terminator):
            raise op.invalid("may have only one block in each region")
    if Trait.SYMBOL_TABLE in traits:
        _check_unique_symbols(op)


def _check_terminators(op: Operation) -> None:
    definition = op.definition
    if definition.traits.isdisjoint((Trait.NO_TERMINATOR, Trait.FOREIGN)):
        for block in (block for region in op.regions for block in region.blocks):
            _check_terminator(op, block, definition.terminator)


def _check_terminator(op: Operation, block: Block, wanted: str) -> None:
    last = block.last
    if last is None:
        raise op.invalid("has an empty block, which needs a terminator")
    if last.definition.traits.isdisjoint((Trait.TERMINATOR, Trait.FOREIGN)):
        if last.definition.verify and not last.regions and Trait.ISOLATED in op.definition.traits:
            # The op's own fault says more than the terminator that a short example leaves out.
            last.definition.verify(last)
        raise last.invalid("ends a block but is no terminator")
    if wanted and last.name != wanted:
        raise last.invalid(f"cannot end a region of '{op.name}'; use '{wanted}'")


def _check_unique_symbols(table: Operation) -> None:
    seen: dict[str, Operation] = {}
    for block in table.regions[0].blocks:
        for op in block.ops:
            name = op.symbol_name
            if name is not None and seen.setdefault(name, op) is not op:
                raise op.invalid(f"redefines the symbol @{name} of {seen[name].location}")


def block_successors(block: Block) -> Sequence[Block]:
    return block.last.successors if block.last else ()


class _Visibility:
    """Walks each region down its dominator tree, keeping the set of values in sight."""

    def __init__(self) -> None:
        self.visible: dict[Value, None] = {}

    def check(self, op: Operation) -> None:
        outer, traits = self.visible, op.definition.traits
        if Trait.ISOLATED in traits:
            self.visible = {}
        for region in op.regions:
            if region.blocks:
                self._region(region, not traits.isdisjoint((Trait.NO_TERMINATOR, Trait.FOREIGN)))
        self.visible = outer

    def _region(self, region: Region, unordered: bool) -> None:
        base = len(self.visible)
        blocks = region.blocks
        if len(blocks) > 1:
            tree = Dominators(blocks[0], block_successors)
            pending = [(blocks[0], base)]
            while pending:
                block, size = pending.pop()
                self._forget(size)
                self._block(block)
                pending += [(child, len(self.visible)) for child in tree.children[block]]
            blocks, unordered = [block for block in blocks if block not in tree.rank], True
        if blocks and unordered:
            for block in region.blocks:
                self.visible |= dict.fromkeys(block.arguments)
                self.visible |= dict.fromkeys(value for op in block.ops for value in op.results)
        for block in blocks:
            self._block(block)
        self._forget(base)

    def _forget(self, size: int) -> None:
        while len(self.visible) > size:
            self.visible.popitem()

    def _block(self, block: Block) -> None:
        visible = self.visible
        visible |= dict.fromkeys(block.arguments)
        for op in block.ops:
            for index, value in enumerate(op.operands):
                if value not in visible:
                    raise op.invalid(f"operand #{index} is not defined on every path to this use")
            if op.regions:
                self.check(op)
            for result in op.results:
                visible[result] = None
