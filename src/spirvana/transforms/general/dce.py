"""Removes ops whose results nothing uses."""

from spirvana.ir import Operation
from spirvana.transforms.general.effects import is_removable, open_regions


def run(root: Operation) -> bool:
    """Goes backwards, so that a chain of dead ops falls in one sweep. Says whether any did."""
    changed = False
    for region in reversed(open_regions(root)):
        for block in reversed(region.blocks):
            for op in reversed(block.ops):
                if is_removable(op):
                    op.erase()
                    changed = True
                elif op.regions:
                    changed |= run(op)
    return changed
