"""Rewrite patterns, and the greedy driver that applies them until none matches.

A pattern looks at one op. If it does not match, it changes nothing and returns False:

    @pattern("arith.muli")
    def double_by_adding(op, rewriter):
        x, factor = op.operands
        if constant_int(factor) != 2:
            return False
        rewriter.replace(op, [arith.addi(rewriter, x, x)])
        return True
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from spirvana.ir import folding
from spirvana.ir.builder import Builder
from spirvana.ir.core import Block, Operation, Region, Value
from spirvana.ir.effects import erase_dead_ops, open_regions
from spirvana.ir.process import deep_recursion

# Patterns that undo each other would run for ever. This many rewrites are taken as proof of that.
_REWRITES_PER_OP = 64
_SPARE_REWRITES = 10_000


class PatternRewriter(Builder):
    """A builder that starts just before the matched op, and tells the driver what has changed."""

    def __init__(self, op: Operation, revisit: Callable[[Operation], None]) -> None:
        assert op.block, "the op is in no block"
        super().__init__(op.block, op, op.location)
        self._revisit = revisit

    def insert(self, op: Operation) -> Operation:
        self._revisit(op)
        return super().insert(op)

    def replace_uses(self, old: Value, new: Value) -> None:
        for user in old.users:
            self._revisit(user)
        old.replace_all_uses_with(new)

    def replace(self, op: Operation, values: Value | Sequence[Value]) -> None:
        """Makes the users of each result use one of `values`, and erases the op."""
        values = [values] if isinstance(values, Value) else values
        for result, value in zip(op.results, values, strict=True):
            self.replace_uses(result, value)
        self.erase(op)

    def erase(self, op: Operation) -> None:
        if self.before is op:
            self.before = op.next
        for value in op.operands:
            if value.op:
                self._revisit(value.op)  # It may have lost its last user.
        op.erase()

    def replace_by_block(
        self, op: Operation, block: Block, arguments: Sequence[Value] = ()
    ) -> None:
        """Puts the ops of one of `op`'s blocks in its place. What they yield are its results."""
        for argument, value in zip(block.arguments, arguments, strict=True):
            self.replace_uses(argument, value)
        builder = Builder.ahead_of(op)
        for inner in block.ops[:-1]:
            builder.insert(inner.detach())
        self.replace(op, block.terminator.operands)


Rewrite = Callable[[Operation, PatternRewriter], bool]


class RewritePattern(NamedTuple):
    roots: tuple[str, ...]  # The names of the ops that it may match; none for any op.
    rewrite: Rewrite


def pattern(*roots: str) -> Callable[[Rewrite], RewritePattern]:
    """Makes a function a pattern for the ops of these names, or with no name for every op."""
    if not all(isinstance(root, str) for root in roots):
        raise TypeError('write the names of ops after it, as in @pattern("arith.addi")')
    return lambda rewrite: RewritePattern(roots, rewrite)


@deep_recursion()
def apply_patterns_greedily(
    root: Operation,
    patterns: Iterable[RewritePattern],
    *,
    fold: bool = True,
    canonicalize: bool = False,
    max_iterations: int = 10,
    simplify_region: Callable[[Region], bool] | None = None,
) -> bool:
    """Rewrites the ops inside `root`. Returns whether a whole sweep found nothing left to do.

    Of several patterns that match an op, the first in `patterns` is applied. With `fold` the
    driver also folds ops, gathers constants in the entry block, and erases dead ops. With
    `canonicalize` it also applies the patterns in each op's definition.
    """
    driver = _GreedyDriver(root, patterns, fold, canonicalize, simplify_region)
    return any(not driver.sweep() for _ in range(max_iterations))


class _GreedyDriver:
    """A sweep visits every op, inner ops before the op around them and otherwise top down.

    A rewrite puts the ops that it made or touched back on the worklist, so a chain of rewrites
    takes one sweep. The next sweep catches whatever a pattern changed behind the rewriter's back.
    """

    def __init__(
        self,
        root: Operation,
        patterns: Iterable[RewritePattern],
        fold: bool,
        canonicalize: bool,
        simplify_region: Callable[[Region], bool] | None,
    ) -> None:
        self._root = root
        self._patterns = list(patterns)
        self._rewrites_by_name: dict[str, list[Rewrite]] = {}
        self._fold = fold
        self._canonicalize = canonicalize
        self._simplify_region = simplify_region
        self._worklist: dict[Operation, None] = {}  # An ordered set, taken from its end.
        self._rewrites_left = _SPARE_REWRITES + _REWRITES_PER_OP * sum(1 for _ in root.walk())

    def sweep(self) -> bool:
        """Says whether anything changed."""
        if self._fold:
            folding.gather_constants(self._root)
        ops: list[Operation] = []
        changed = self._collect(self._root, ops)
        self._worklist = dict.fromkeys(reversed(ops))
        while self._worklist:
            op, _ = self._worklist.popitem()
            if op.block and self._visit(op):
                changed = True
                self._count_rewrite(op)
        if self._fold:
            changed |= erase_dead_ops(self._root)
        return changed

    def _collect(self, op: Operation, ops: list[Operation]) -> bool:
        """Adds the ops inside `op`. Says whether `simplify_region` changed a region on the way."""
        changed = False
        for region in open_regions(op):
            if self._simplify_region:
                changed |= self._simplify_region(region)
            for block in region.blocks:
                for inner in block.ops:
                    if inner.regions:
                        changed |= self._collect(inner, ops)
                    ops.append(inner)
        return changed

    def _revisit(self, op: Operation) -> None:
        if op.parent is None or open_regions(op.parent):
            self._worklist.setdefault(op)

    def _visit(self, op: Operation) -> bool:
        swapped = self._fold and folding.move_constant_right(op)
        if self._fold and (values := folding.fold(op)):
            rewriter = PatternRewriter(op, self._revisit)
            for value in values:
                if value.op and not value.op.block:
                    rewriter.insert(value.op)
            rewriter.replace(op, values)
            return True
        for rewrite in self._rewrites_for(op):
            if rewrite(op, PatternRewriter(op, self._revisit)) or not op.block:
                self._revisit(op)
                return True
        return swapped

    def _rewrites_for(self, op: Operation) -> list[Rewrite]:
        if op.name not in self._rewrites_by_name:
            given = [rewrite for roots, rewrite in self._patterns if not roots or op.name in roots]
            own = op.definition.canonicalize if self._canonicalize else ()
            self._rewrites_by_name[op.name] = [*given, *own]
        return self._rewrites_by_name[op.name]

    def _count_rewrite(self, op: Operation) -> None:
        self._rewrites_left -= 1
        if self._rewrites_left < 0:
            raise op.unsupported(
                "is rewritten again and again; a pattern must return False if it changes nothing, "
                "and two patterns must not undo each other"
            )
