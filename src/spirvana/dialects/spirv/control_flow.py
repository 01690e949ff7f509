"""Where the exits from structured constructs lead."""

from spirvana.ir import Block, IntegerAttr, Operation

LOOP, SELECTION = "spirv.mlir.loop", "spirv.mlir.selection"
BREAK, CONTINUE = "spirv.mlir.break", "spirv.mlir.continue"
CONTINUE_TARGET = "spirv.mlir.continue_target"


def continue_block(loop: Operation) -> Block:
    """The block that holds the marker, or else the one with the back edge."""
    blocks = loop.regions[0].blocks
    marked = (block for block in blocks if any(op.name == CONTINUE_TARGET for op in block.ops))
    return next(marked, blocks[-2])


def exited_construct(exit_: Operation) -> Operation | None:
    """The loop or selection that a `spirv.mlir.break` or `spirv.mlir.continue` refers to."""
    depth = exit_.attr("depth", IntegerAttr).value
    for level, ancestor in enumerate(exit_.ancestors()):
        if ancestor.name not in (LOOP, SELECTION):
            break
        if level == depth:
            return ancestor
    return None


def exit_target(exit_: Operation) -> Block:
    construct = exited_construct(exit_)
    assert construct, "the exit leads out of its function"
    return continue_block(construct) if exit_.name == CONTINUE else construct.regions[0].blocks[-1]
