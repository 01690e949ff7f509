"""`canonicalize`: folds, applies each op's own patterns, and removes what is dead.

    %c2 = arith.constant 2 : i32                   %c4 = arith.constant 4 : i32
    %0 = arith.addi %c2, %c2 : i32            →    %0 = arith.muli %x, %c4 : i32
    %1 = arith.muli %0, %x : i32

The folders and patterns stand in the ops' definitions, as `fold=` and `canonicalize=`.
"""

from collections import Counter

from spirvana import ir
from spirvana.ir import Operation, Region
from spirvana.ir.dominance import postorder
from spirvana.ir.verifier import block_successors

# In other regions, such as those of spirv.mlir.loop, the blocks' places have a meaning.
PLAIN_GRAPHS = ("func.func", "gpu.func", "gpu.launch", "scf.execute_region", "spirv.func")


def run(
    module: Operation,
    *,
    max_iterations: int = 10,
    region_simplify: str = "normal",
    test_convergence: bool = False,
) -> None:
    has_converged = ir.apply_patterns_greedily(
        module,
        patterns=(),
        canonicalize=True,
        max_iterations=max_iterations,
        simplify_region=None if region_simplify == "disabled" else _simplify_graph,
    )
    if test_convergence and not has_converged:
        raise module.unsupported(f"still changes after {max_iterations} rounds of canonicalize")


def _simplify_graph(region: Region) -> bool:
    if len(region.blocks) < 2 or region.op is None or region.op.name not in PLAIN_GRAPHS:
        return False
    erased = _erase_unreachable(region)
    merged = _merge_blocks(region)
    return erased or merged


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
