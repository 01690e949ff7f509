"""Decides which tensors get a buffer and a kernel; the others are computed by their readers.

Tensors are visited from last to first, so that all the reads of one are known when its turn
comes. A kernel can take in one matrix product, one sequential loop, or any number of reductions
that run along the same rows. That last case is what makes softmax and layer norm one kernel.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirvana.ir import INDEX
from spirvana.schedule.expr.algebra import (
    Expr,
    Var,
    delinearize,
    is_nonnegative,
    linearize,
    variable,
)
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import (
    Access,
    FlatRead,
    Guard,
    Loop,
    Read,
    Reduce,
    find,
    rewrite,
    walk,
)
from spirvana.schedule.expr.scalars import ScalarOp
from spirvana.schedule.graph.contraction import factors_of
from spirvana.schedule.graph.tensors import Tensor, tensor_of
from spirvana.target import Target

# Costs count roughly the instructions for one element.
_KERNEL_COST = 600
_BROADCAST_COST = 24  # The most that is recomputed for each read by one kernel.
_DUPLICATE_COST = 8  # The most that several kernels each compute for themselves.
_RESERVED_BUFFERS = 3  # For the result, for assertions and for arguments that spill.
# One workgroup takes a whole row, so a few long rows are better off with separate kernels.
_LONG_ROW, _FEW_ROWS = 2**18, 32


class Use(NamedTuple):
    """`access` is evaluated for each value of the variables in `scope`."""

    group: Group
    access: Access
    scope: frozenset[Var]
    guarded: bool


class Traits(NamedTuple):
    cost: int
    total_cost: int  # With all that would be computed along with it.
    sources: frozenset[Tensor]
    loop: Loop | None
    is_view: bool
    row_length: Expr | None  # Of the reduction that it is an elementwise function of.
    is_epilogue: bool  # It can join the kernel of a loop that nothing else reads.


class Group:
    """The tensors that one kernel computes."""

    def __init__(self, root: Tensor, job: Job) -> None:
        self.root = root
        self.job = job
        self.members = [root]
        self.definitions: dict[Expr, Expr] = {}
        self.seen: set[tuple[Expr, frozenset[Var], bool]] = set()
        self.buffers: set[Tensor] = set()
        self.cost = 0
        self.rows: frozenset[Var] | None = None
        self.step: Var | None = None  # What all its reductions run over, if it can take more.

    def finish(self) -> Job:
        done: dict[Expr, Expr] = {}

        def replace(expr: Expr) -> Expr | None:
            if expr in self.definitions:
                return rewrite(self.definitions[expr], replace, done)
            if isinstance(expr, Read):
                offset = linearize(
                    [rewrite(i, replace, done) for i in expr.args], tensor_of(expr).shape
                )
                return FlatRead(expr.type, (offset,), tensor_of(expr))
            return None

        job = self.job.rewrite(replace)
        inner = tuple(var for var in job.outer if self.rows is not None and var not in self.rows)
        return job._replace(outer=tuple(var for var in job.outer if var not in inner), inner=inner)


def _cost(expr: Expr) -> int:
    if isinstance(expr, ScalarOp) and expr.type is not INDEX:
        name = expr.data.name
        return 8 if name.startswith("math.") else 4 if "div" in name or "rem" in name else 1
    return int(isinstance(expr, Access))


def _is_product(loop: Loop | None) -> bool:
    return isinstance(loop, Reduce) and factors_of(loop) is not None


def _traits(tensors: Sequence[Tensor]) -> dict[Tensor, Traits]:
    parts = {t: [e for value in t.job.values for e in walk(value)] for t in tensors if t.job}
    reads = {
        t: [tensor_of(e) for e in found if isinstance(e, Access)] for t, found in parts.items()
    }
    readers = Counter(source for sources in reads.values() for source in set(sources))
    traits: dict[Tensor, Traits] = {}
    for tensor, found in parts.items():
        cost = sum(map(_cost, found))
        loops = [expr for expr in found if isinstance(expr, Loop)]
        loop = max(loops, key=lambda expr: isinstance(expr, Reduce), default=None)
        upstream = [
            (traits[s], readers[s] == 1) for s in reads[tensor] if s in traits and not s.pinned
        ]
        total = cost + sum(
            source.total_cost - 1
            for source, is_private in upstream
            if not source.is_epilogue and (is_private or source.total_cost <= _DUPLICATE_COST)
        )
        lengths = [source.row_length for source, _ in upstream if source.row_length]
        if loop:
            lengths = (
                [loop.var.extent] if isinstance(loop, Reduce) and not _is_product(loop) else []
            )
        is_view = not loop and len(reads[tensor]) <= 1 and cost <= 1 + _conditions(found)
        is_epilogue = bool(loop) or any(s.is_epilogue and is_private for s, is_private in upstream)
        length = next(iter(lengths), None)
        traits[tensor] = Traits(
            cost, total, frozenset(reads[tensor]), loop, is_view, length, is_epilogue
        )
    return traits


def _conditions(parts: Sequence[Expr]) -> int:
    """The cost of testing indices, as padding does."""
    tests = {part for expr in parts if isinstance(expr, Guard) for part in walk(expr.args[0])}
    return sum(map(_cost, tests))


def _at_most(first: Expr, second: Expr) -> bool:
    return is_nonnegative(second - first)


def _is_repeated(use: Use) -> bool:
    """Whether some element may be read more than once."""
    if not use.scope <= use.access.free:
        return True
    is_padding = use.guarded and use.scope.issubset(use.group.job.outer)
    return not (is_padding or _at_most(count(list(use.scope)), tensor_of(use.access).size))


def _indices(access: Access) -> Sequence[Expr]:
    return (
        access.args
        if isinstance(access, Read)
        else delinearize(access.args[0], tensor_of(access).shape)
    )


class Fusion:
    def __init__(self, tensors: Sequence[Tensor], target: Target) -> None:
        self._tensors = tensors
        self._traits = _traits(tensors)
        self._most_buffers = target.max_storage_buffers - _RESERVED_BUFFERS
        self._uses: dict[Tensor, list[Use]] = defaultdict(list)

    def groups(self) -> Iterator[Group]:
        """The kernels, last first. A group is complete only once the iteration has ended."""
        for tensor in reversed(self._tensors):
            uses = self._uses.pop(tensor, [])
            if tensor.job is None:
                continue
            is_needed = tensor.pinned or bool(tensor.storage.users)
            if tensor.reshapes and is_needed:
                tensor.marker.name = "memref.cast"
                tensor.marker.set_operands([tensor.reshapes.storage])
            elif is_needed or (uses and not self._can_inline(tensor, uses)):
                yield self._start(tensor, tensor.job)
            else:
                for use in uses:
                    self._inline(tensor, use)

    def _start(self, tensor: Tensor, job: Job) -> Group:
        group, loop = Group(tensor, job), self._traits[tensor].loop
        group.cost = self._traits[tensor].cost
        if loop or job.serial:
            group.rows = frozenset(job.outer)
            if isinstance(loop, Reduce) and not _is_product(loop):
                group.step = loop.var
        for value in (*job.values, *(place.args[0] for place in job.places)):
            self._register(group, value, frozenset(job.outer), guarded=False)
        return group

    def _register(self, group: Group, expr: Expr, scope: frozenset[Var], guarded: bool) -> None:
        if (expr, scope, guarded) in group.seen or expr.on_host:
            return
        group.seen.add((expr, scope, guarded))
        if isinstance(expr, Access) and expr not in group.definitions:
            self._uses[tensor_of(expr)].append(Use(group, expr, scope, guarded))
            group.buffers.add(tensor_of(expr))
        if isinstance(expr, Loop):
            scope = (
                group.rows if isinstance(expr, Reduce) and group.rows is not None else scope
            ) | {expr.var}
        for position, arg in enumerate(expr.args):
            self._register(group, arg, scope, guarded or (isinstance(expr, Guard) and position > 0))

    def _can_inline(self, tensor: Tensor, uses: Sequence[Use]) -> bool:
        traits = self._traits[tensor]
        if traits.is_view:
            return True
        groups = {use.group: None for use in uses}
        for group in groups:
            buffers = len(group.buffers | traits.sources) - 1
            if group.cost + traits.cost > _KERNEL_COST or buffers > max(
                self._most_buffers, len(group.buffers)
            ):
                return False
        group, accesses = uses[0].group, len({use.access for use in uses})
        is_private = len(groups) == 1 and tensor.marker.block is group.root.marker.block
        if traits.loop:
            return is_private and accesses == 1 and self._take_loop(traits.loop, uses)
        if is_private and accesses <= (2 if group.step else 1):
            if not any(map(_is_repeated, uses)):
                return True
            if traits.row_length and all(_rows(use, traits.row_length) is not None for use in uses):
                return True
        limit = _BROADCAST_COST if len(groups) == accesses == 1 else _DUPLICATE_COST
        return not traits.is_epilogue and traits.total_cost <= limit

    def _take_loop(self, loop: Loop, uses: Sequence[Use]) -> bool:
        group, access = uses[0].group, uses[0].access
        if isinstance(loop, Reduce) and not _is_product(loop):
            found = {_rows(use, loop.var.extent) for use in uses}
            if None in found:
                return False
            (group.rows,) = found
            inner = [var for var in group.job.outer if var not in access.free]
            group.step = group.step or (inner[0] if len(inner) == 1 else variable(loop.var.extent))
            return True
        if group.rows is not None or any(
            use.guarded or _is_repeated(use) or _is_gather(use) for use in uses
        ):
            return False
        if isinstance(loop, Reduce) and not _keeps_roles(loop, access):
            return False
        group.rows = frozenset(group.job.outer)
        return True

    def _inline(self, tensor: Tensor, use: Use) -> None:
        group, traits = use.group, self._traits[tensor]
        if use.access not in group.definitions:
            assert tensor.job
            value = tensor.job.value
            if isinstance(traits.loop, Reduce) and group.step:
                value = rewrite(value, lambda _: None, {traits.loop.var: group.step})
            group.definitions[use.access] = tensor.at(value, _indices(use.access))
            group.members.append(tensor)
            group.buffers.discard(tensor)
            group.cost += 0 if traits.is_view else traits.cost
        self._register(group, group.definitions[use.access], use.scope, use.guarded)


def _is_gather(use: Use) -> bool:
    return any(find(position, Access) for position in use.access.args)


def _rows(use: Use, length: Expr) -> frozenset[Var] | None:
    """The kernel's row variables, if it can itself reduce rows of `length` for this read."""
    group, rows = use.group, use.access.free
    if use.guarded or _is_gather(use) or not rows.issubset(group.job.outer):
        return None
    row_count = count(list(rows))
    if not _at_most(row_count, tensor_of(use.access).size):
        return None
    if group.rows is not None:
        return rows if group.step and rows == group.rows and length is group.step.extent else None
    inner = [var for var in group.job.outer if var not in rows]
    if not inner:
        return rows
    is_long = len(length.args) > 1 if length.constant is None else length.constant > _LONG_ROW
    is_few = row_count.constant is not None and row_count.constant < _FEW_ROWS
    return rows if count(inner) is length and not (is_long and is_few) else None


def _keeps_roles(product: Reduce, access: Access) -> bool:
    """Whether rows, columns and batches of a matrix product stay apart in its reader's loops."""
    left, right = product.body.args
    roles: dict[Var, tuple[bool, bool]] = {}
    for own, given in zip(tensor_of(access).indices, _indices(access), strict=True):
        role = own in left.free, own in right.free
        if any(roles.setdefault(var, role) != role for var in given.free):
            return False
    return True
