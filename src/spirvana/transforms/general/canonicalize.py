"""`canonicalize`: folds, applies each op's own simplifications, and removes what is dead."""

from collections import Counter
from collections.abc import Hashable, Sequence

from spirvana import ir
from spirvana.dialects.common.folding import constant_of
from spirvana.ir import Attribute, Block, Operation, Region, Trait, Value
from spirvana.ir.dominance import postorder
from spirvana.ir.registry import find_dialect
from spirvana.ir.verifier import block_successors
from spirvana.transforms.general import dce
from spirvana.transforms.general.effects import is_boundary, open_regions

# In other regions, such as those of spirv.mlir.loop, the blocks' places have a meaning.
PLAIN_GRAPHS = ("func.func", "gpu.func", "gpu.launch", "scf.execute_region", "spirv.func")


def run(
    module: Operation,
    *,
    max_iterations: int = 10,
    region_simplify: str = "normal",
    test_convergence: bool = False,
) -> None:
    for _ in range(max_iterations):
        _gather_constants(module, None)
        changed = _simplify_inside(module, region_simplify != "disabled")
        if not dce.run(module) and not changed:
            return
    if test_convergence:
        raise module.unsupported(f"still changes after {max_iterations} rounds of canonicalize")


def _simplify_inside(op: Operation, simplify_graphs: bool) -> bool:
    changed = False
    for region in open_regions(op):
        is_graph = simplify_graphs and len(region.blocks) > 1 and op.name in PLAIN_GRAPHS
        if is_graph:
            changed |= _erase_unreachable(region) | _merge_blocks(region)
        for inner in [inner for block in region.blocks for inner in block.ops]:
            if inner.block and inner.regions:
                changed |= _simplify_inside(inner, simplify_graphs)
            if inner.block:
                changed |= _simplify(inner)
    return changed


def _simplify(op: Operation) -> bool:
    definition, changed = op.definition, False
    constants = [constant_of(value) for value in op.operands]
    if Trait.COMMUTATIVE in definition.traits and len(constants) == 2:
        changed = constants[0] is not None and constants[1] is None
        if changed:
            op.set_operands(op.operands[::-1])
            constants.reverse()
    folded = definition.fold(op, constants) if definition.fold else None
    if folded and _replace(op, folded):
        return True
    return bool(definition.canonicalize and definition.canonicalize(op)) or changed


def _replace(op: Operation, folded: Sequence[Value | Attribute]) -> bool:
    values, constants = [], []
    for item, result in zip(folded, op.results, strict=True):
        if isinstance(item, Attribute):
            constant = _materialize(op, item, result.type)
            if constant is None:
                return False
            constant.location = op.location
            constants.append(constant)
            item = constant.result
        if item.type is not result.type or item.owner is op:
            return False
        values.append(item)
    for constant in constants:
        ir.Builder.ahead_of(op).insert(constant)
    op.replace_with(values)
    return True


def _materialize(op: Operation, value: Attribute, type_: ir.Type) -> Operation | None:
    dialect = find_dialect(op.name.partition(".")[0])
    if not (dialect and dialect.materialize):
        dialect = find_dialect("arith")
    return dialect.materialize(value, type_) if dialect and dialect.materialize else None


class _Constants:
    """The distinct constants at the start of an entry block."""

    def __init__(self, entry: Block) -> None:
        self._entry = entry
        self._known: dict[Hashable, Operation] = {}
        self._last: Operation | None = None

    def add(self, op: Operation) -> None:
        key = (op.name, op.result.type, frozenset(op.attributes.items()))
        first = self._known.setdefault(key, op)
        if first is op:
            op.detach()
            self._last = self._entry.insert(
                op, self._last.next if self._last else self._entry.first
            )
        else:
            op.replace_with(first.results)


def _gather_constants(op: Operation, constants: _Constants | None) -> None:
    for region in open_regions(op):
        if region.blocks and is_boundary(op):
            is_module = Trait.SYMBOL_TABLE in op.definition.traits
            constants = None if is_module else _Constants(region.blocks[0])
        for inner in [inner for block in region.blocks for inner in block.ops]:
            if inner.regions:
                _gather_constants(inner, constants)
            elif constants and Trait.CONSTANT in inner.definition.traits and not inner.operands:
                constants.add(inner)


def _erase_unreachable(region: Region) -> bool:
    reachable = set(postorder(region.blocks[0], block_successors))
    dead = [block for block in region.blocks if block not in reachable]
    for op in (op for block in dead for op in block.ops):
        op.erase()
    region.blocks = [block for block in region.blocks if block in reachable]
    return bool(dead)


def _merge_blocks(region: Region) -> bool:
    """Appends each block to its only predecessor, where that ends in `cf.br`."""
    arrivals = Counter(target for block in region.blocks for target in block_successors(block))
    merged = set()
    for block in reversed(postorder(region.blocks[0], block_successors)):
        while (branch := block.last) and branch.name == "cf.br":
            (target,) = branch.successors
            if arrivals[target] != 1:
                break
            for argument, value in zip(target.arguments, branch.operands, strict=True):
                argument.replace_all_uses_with(value)
            branch.erase()
            for op in target.ops:
                block.insert(op.detach())
            merged.add(target)
    region.blocks = [block for block in region.blocks if block not in merged]
    return bool(merged)
