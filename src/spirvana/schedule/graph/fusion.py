"""Decides which tensors get a buffer and a kernel; the others are computed by their readers.

Each lazy tensor is an expression of its indices, so to fuse is to substitute. From

    product[i, j] = sum over k of x[i, k] * w[k, j]
    bias[i, j]    = b[j]
    result[i, j]  = max(product[i, j] + bias[i, j], 0)

only `result` is needed by the host. It starts a group, which takes in the other two:

    result[i * N + j] = max((sum over k of x[i * K + k] * w[k * N + j]) + b[j], 0)

Tensors are visited from last to first, so that all the reads of one are known when its turn
comes. A kernel can take in one matrix product, one sequential loop, or any number of reductions
that run along the same rows. That last case is what makes softmax and layer norm one kernel.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirvana.ir import Operation
from spirvana.schedule.expr.algebra import (
    Expr,
    Var,
    bounds,
    is_nonnegative,
    linearize,
    variable,
)
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import (
    Access,
    FlatRead,
    Guard,
    Loop,
    Reduce,
    find,
    guard,
    rewrite,
)
from spirvana.schedule.expr.ordering import RowLoop
from spirvana.schedule.expr.scalars import apply, is_op
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import Graph, LazyTensor, indices_of, tensor_of
from spirvana.schedule.graph.traits import (
    DUPLICATE_COST,
    Traits,
    is_product,
    is_row_reduction,
    traits_of,
)
from spirvana.target import Target

# Costs count roughly the instructions for one element.
_KERNEL_COST = 600
_BROADCAST_COST = 24  # The most that is recomputed for each read by one kernel.
_LARGE_FACTOR = 2**16  # Elements. A smaller one is not worth a launch.
_MANY_READS, _SEVERAL_READS = 256, 64  # What earns a buffer for a cheap factor, and a dear one.
RESERVED_BUFFERS = 3  # For the result, for assertions and for arguments that spill.
# One workgroup takes a whole row, so a few long rows are better off with separate kernels.
LONG_ROW, FEW_ROWS = 2**18, 32


class _Use(NamedTuple):
    """`access` is evaluated for each value of the variables in `scope`."""

    group: _Group
    access: Access
    scope: frozenset[Var]
    guarded: bool


class _Group:
    """The tensors that one kernel computes."""

    def __init__(self, root: LazyTensor, job: Job) -> None:
        self.root = root
        self.job = job
        self.members = [root]
        self.definitions: dict[Expr, Expr] = {}
        self.seen: set[tuple[Expr, frozenset[Var], bool]] = set()
        self.buffers: set[LazyTensor] = set()
        self.cost = 0
        # What counts an attention's keys. Each tile of queries reads all that depends on it again.
        self.keys: set[Var] = set()
        self.depths: set[Var] = set()  # What its products sum over. Their tiles do likewise.
        self.rows: frozenset[Var] | None = None
        self.step: Var | None = None  # What all its reductions run over, if it can take more.

    def finish(self, anchor: Operation) -> Task:
        """The job still reads tensors by their indices, since their layouts are open."""
        done: dict[Expr, Expr] = {}

        def replace(expr: Expr) -> Expr | None:
            if expr in self.definitions:
                return rewrite(self.definitions[expr], replace, done)
            if isinstance(expr, Guard):
                return _widened_last(expr.rebuild([rewrite(e, replace, done) for e in expr.args]))
            return None

        job = self.job.rewrite(replace)
        inner = tuple(var for var in job.outer if self.rows is not None and var not in self.rows)
        job = job._replace(outer=tuple(var for var in job.outer if var not in inner), inner=inner)
        results = [self.root] if job.place.data is self.root else []
        origins = {op: at for member in self.members for op, at in member.origins.items()}
        return Task([job], results, anchor, self.root.marker.location, origins)


def _widened_last(choice: Expr) -> Expr:
    """Pads or concatenates the narrow values, so that a product sees that its factors are."""
    casts = [arm for arm in choice.args[1:] if is_op(arm, "arith.extf")]
    if not (isinstance(choice, Guard) and casts):
        return choice
    arms = [apply("arith.truncf", [arm], casts[0].args[0].type) for arm in choice.args[1:]]
    widened = tuple(casts[0].rebuild([arm]) for arm in arms)
    is_exact = widened == choice.args[1:]
    return casts[0].rebuild([guard(choice.args[0], *arms)]) if is_exact else choice


def _at_most(first: Expr, second: Expr) -> bool:
    return is_nonnegative(second - first)


def _is_repeated(use: _Use) -> bool:
    """Whether some element may be read more than once."""
    if not use.scope <= use.access.free:
        return True
    is_padding = use.guarded and use.scope.issubset(use.group.job.outer)
    return not (is_padding or _at_most(count(list(use.scope)), tensor_of(use.access).size))


def _is_large_factor(use: _Use, reads: int) -> bool:
    """Whether a product reads each element this often. Its tiles would each compute it again."""
    size = tensor_of(use.access).size
    is_large = size.constant is None or size.constant >= _LARGE_FACTOR
    is_factor = is_large and bool(use.access.free & use.group.depths)
    return is_factor and _at_most(size * reads, count(list(use.scope)))


class Fusion:
    def __init__(self, graph: Graph, target: Target) -> None:
        self._tensors = graph.tensors
        self._traits = traits_of(graph)
        self._most_buffers = target.max_storage_buffers - RESERVED_BUFFERS
        self._uses: dict[LazyTensor, list[_Use]] = defaultdict(list)

    def tasks(self) -> list[Task]:
        """One for each kernel, in the order of the host code."""
        anchors: dict[Operation | None, Operation] = {}
        for marker in (tensor.marker for tensor in reversed(self._tensors) if tensor.job):
            assert marker.next, "a terminator follows"
            anchors[marker] = anchors.get(marker.next, marker.next)
        groups = reversed(list(self._groups()))
        return [group.finish(anchors[group.root.marker]) for group in groups]

    def _groups(self) -> Iterator[_Group]:
        """The kernels, last first. A group is complete only once the iteration has ended."""
        for tensor in reversed(self._tensors):
            uses = self._uses.pop(tensor, [])
            if tensor.job is None:
                continue
            if tensor.reshapes and tensor.is_needed and self._traits[tensor].deadline == math.inf:
                tensor.marker.name = "memref.cast"
                tensor.marker.set_operands([tensor.reshapes.storage])
            elif tensor.is_needed or not self._inlines(tensor, uses):
                yield self._start(tensor, tensor.job)
                continue
            for use in uses:
                self._inline(tensor, use)

    def _start(self, tensor: LazyTensor, job: Job) -> _Group:
        group, loop = _Group(tensor, job), self._traits[tensor].loop
        group.cost = self._traits[tensor].cost
        if loop or job.serial:
            group.rows = frozenset(job.outer)
            if loop and is_row_reduction(loop):
                group.step = loop.var
        for value in (*job.values, *(place.args[0] for place in job.places)):
            self._register(group, value, frozenset(job.outer), guarded=False)
        return group

    def _register(self, group: _Group, expr: Expr, scope: frozenset[Var], guarded: bool) -> None:
        if (expr, scope, guarded) in group.seen or expr.on_host:
            return
        group.seen.add((expr, scope, guarded))
        if isinstance(expr, Access) and expr not in group.definitions:
            self._uses[tensor_of(expr)].append(_Use(group, expr, scope, guarded))
            group.buffers.add(tensor_of(expr))
        if isinstance(expr, Attention):
            group.keys.add(expr.var)
        if isinstance(expr, Reduce) and is_product(expr):
            group.depths.add(expr.var)
        if isinstance(expr, Loop):
            scope = (
                group.rows if isinstance(expr, Reduce) and group.rows is not None else scope
            ) | {expr.var}
        for position, arg in enumerate(expr.args):
            self._register(group, arg, scope, guarded or (isinstance(expr, Guard) and position > 0))

    def _inlines(self, tensor: LazyTensor, uses: Sequence[_Use]) -> bool:
        """Whether its readers compute it. If it has a loop, their group then takes that on."""
        traits = self._traits[tensor]
        if tensor.has_assertions and not any(map(_reads_all, uses)):
            return False
        if any(use.group.root.time > traits.deadline for use in uses):
            return False
        if traits.is_view or not uses:
            return True
        groups = list({use.group: None for use in uses})
        if not all(self._has_room(group, traits) for group in groups):
            return False
        if traits.is_decoded:  # Quantized weights and caches stay packed.
            return True
        reads = _MANY_READS if traits.total_cost <= DUPLICATE_COST else _SEVERAL_READS
        if any(use.access.free & use.group.keys or _is_large_factor(use, reads) for use in uses):
            return False
        group, accesses = groups[0], len({use.access for use in uses})
        is_private = len(groups) == 1 and tensor.marker.block is group.root.marker.block
        if traits.loop:
            return is_private and accesses == 1 and self._take_loop(traits.loop, uses)
        # A kernel of rows reads an element twice at no cost: to reduce it, and for the result.
        free_accesses = 2 if group.step else 1
        if is_private and accesses <= free_accesses:
            if not any(map(_is_repeated, uses)):
                return True
            if traits.row_length and all(_rows(use, traits.row_length) is not None for use in uses):
                return True
        # Now each element would be computed several times, which only cheap ones are worth.
        if traits.row_length and (traits.row_length.constant or 0) > LONG_ROW and accesses <= 2:
            return traits.total_cost <= _BROADCAST_COST  # Such as the powers of a long softmax.
        limit = _BROADCAST_COST if len(groups) == accesses == 1 else DUPLICATE_COST
        return not traits.is_epilogue and traits.total_cost <= limit

    def _has_room(self, group: _Group, traits: Traits) -> bool:
        buffers = len(group.buffers | traits.sources) - 1
        is_small = group.cost + traits.cost <= _KERNEL_COST
        return is_small and buffers <= max(self._most_buffers, len(group.buffers))

    def _take_loop(self, loop: Loop, uses: Sequence[_Use]) -> bool:
        group, access = uses[0].group, uses[0].access
        if isinstance(loop, RowLoop):
            return False
        if is_row_reduction(loop):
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
        if isinstance(loop, Reduce | Attention) and not _keeps_roles(loop, access):
            return False
        group.rows = frozenset(group.job.outer)
        return True

    def _inline(self, tensor: LazyTensor, use: _Use) -> None:
        group, traits = use.group, self._traits[tensor]
        if use.access not in group.definitions:
            assert tensor.job
            value = tensor.job.value
            if isinstance(traits.loop, Reduce) and group.step:
                value = rewrite(value, lambda _: None, {traits.loop.var: group.step})
            group.definitions[use.access] = tensor.at(value, indices_of(use.access))
            group.members.append(tensor)
            group.buffers.discard(tensor)
            group.cost += 0 if traits.is_view else traits.cost
        self._register(group, group.definitions[use.access], use.scope, use.guarded)


def _reads_all(use: _Use) -> bool:
    """Whether every element is sure to be read: its loops cover all the dimensions between them."""
    tensor = tensor_of(use.access)
    if use.guarded or not use.access.free <= use.scope:
        return False
    if count(list(use.access.free)) is not tensor.size:
        return False
    positions = use.access.args
    if isinstance(use.access, FlatRead):
        return bounds(positions[0])[1] is tensor.size - 1
    loops = [position for position in positions if position.constant != 0]
    if len(set(loops)) == len(loops) and use.scope.issuperset(loops):
        return True
    offset = linearize(positions, tensor.shape)
    is_linear = use.scope.issuperset(atom for term in offset.terms for atom in term if atom.free)
    return is_linear and bounds(offset)[1] is tensor.size - 1


def _is_gather(use: _Use) -> bool:
    return any(find(position, Access) for position in use.access.args)


def _rows(use: _Use, length: Expr) -> frozenset[Var] | None:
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
    is_long = len(length.args) > 1 if length.constant is None else length.constant > LONG_ROW
    is_few = row_count.constant is not None and row_count.constant < FEW_ROWS
    return rows if count(inner) is length and not (is_long and is_few) else None


def _keeps_roles(product: Reduce | Attention, access: Access) -> bool:
    """Whether rows, columns and batches of a matrix product stay apart in its reader's loops."""
    roles: dict[Var, tuple[bool, bool]] = {}
    for own, given in zip(tensor_of(access).indices, indices_of(access), strict=True):
        if isinstance(product, Attention):
            role = product.role(own)
        else:
            role = own in product.body.args[0].free, own in product.body.args[1].free
        if any(roles.setdefault(var, role) != role for var in given.free):
            return False
    return True
