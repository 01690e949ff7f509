"""The threads that reduce one row together, and how they combine their parts."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana import ir
from spirvana.ir import F32, F64, I32, I64, INDEX, Value
from spirvana.schedule.expr.algebra import Expr, index
from spirvana.schedule.expr.combiners import COMBINERS
from spirvana.schedule.expr.job import component_of, width_of
from spirvana.schedule.expr.nodes import FlatRead, Reduce
from spirvana.schedule.expr.scalars import apply, compare
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr, is_narrow

SHUFFLED_TYPES = (F32, F64, I32, I64)
_RADIX = 16
_XOR = ir.EnumAttr("gpu.shuffle_mode", "xor", True)


class Team:
    """`size` threads, a power of two: neighbours if `adjacent`, else evenly spread.

    All threads of the workgroup must reach `combine`, and all of a team get the same result.
    """

    def __init__(self, kernel: KernelBuilder, size: int, adjacent: bool) -> None:
        self.kernel = kernel
        self.size = size
        subgroup, capabilities = kernel.target.subgroup_size, kernel.target.capabilities
        can_shuffle = adjacent and size > 1 and "GroupNonUniformShuffle" in capabilities
        self._subgroup = (
            subgroup if can_shuffle and subgroup and kernel.threads % subgroup == 0 else 0
        )
        self._thread = (
            kernel.thread_by_subgroup(self._subgroup) if self._subgroup else kernel.thread()
        )
        teams = kernel.threads // size
        self._stride = 1 if adjacent else teams
        self.member = self._thread // self._stride % size
        self.number = self._thread // size if adjacent else self._thread % teams

    def combine(self, total: Reduce, part: Expr) -> Expr:
        if self.size == 1:
            return part
        if component_of(part) is None and total.type in SHUFFLED_TYPES:
            if self._subgroup:
                return self._by_known_subgroups(total, part)
            if self.size == self.kernel.threads and self._is_native(total):
                return self._by_any_subgroups(total, part)
        return self._by_memory(total, part)

    @property
    def lanes(self) -> int:
        """How many of its threads can combine their parts without memory."""
        return min(self.size, self._subgroup or 1)

    def combine_lanes(self, total: Reduce, part: Expr) -> Expr:
        """Combines the parts of each run of `lanes` members."""
        return self._among_lanes(total, part, self.lanes)

    def shuffle(self, part: Expr, bits: int) -> Expr:
        """The `part` of the lane whose number differs from this one's in these bits."""
        kernel = self.kernel
        operands = [kernel.evaluate(part), *(kernel.number(n, I32) for n in (bits, self._subgroup))]
        other, _ = kernel.create("gpu.shuffle", operands, [part.type, ir.I1], {"mode": _XOR})
        return as_expr(other, None)

    def by_shuffles(self, combiner: str, part: Expr, lanes: int, stride: int = 1) -> Expr:
        """Combines the parts of each set of `lanes` lanes that lie `stride` apart."""
        for bit in range(lanes.bit_length() - 1):
            part = apply(combiner, (part, self.shuffle(part, stride << bit)))
        return part

    def _is_native(self, total: Reduce) -> bool:
        has_type = total.type in (F32, I32) or total.data == "arith.addf"
        return has_type and "GroupNonUniformArithmetic" in self.kernel.target.capabilities

    def _subgroup_reduce(self, total: Reduce, part: Expr) -> Expr:
        operation = COMBINERS[total.data].subgroup_operation
        attributes = {"op": ir.EnumAttr("gpu.all_reduce_op", operation, True), "uniform": ir.UNIT}
        value = self.kernel.evaluate(part)
        return as_expr(
            self.kernel.create("gpu.subgroup_reduce", [value], [part.type], attributes)[0], None
        )

    def _among_lanes(self, total: Reduce, part: Expr, lanes: int) -> Expr:
        kernel = self.kernel
        # NVIDIA's own sum first tests which lanes are active, and that branch keeps sums apart.
        prefers_shuffles = total.data == "arith.addf" and not is_narrow(kernel.target)
        if lanes == self._subgroup and self._is_native(total) and not prefers_shuffles:
            return self._subgroup_reduce(total, part)
        return self.by_shuffles(total.data, part, lanes)

    def _place(self, total: Reduce, position: Expr, width: int = 1) -> Expr:
        return FlatRead(
            total.type, (position,), self.kernel.shared(self.kernel.threads * width, total.type)
        )

    def _fetch(self, total: Reduce, first: Expr, step: int, count: Expr | int) -> Expr:
        """Combines `count` slots, between barriers."""
        kernel, component = self.kernel, component_of(first)
        width = width_of(component) if component else 1

        def add(i: Expr, sums: Sequence[Value]) -> list[Value]:
            slot = self._place(total, first + i * (step * width), width)
            value = as_expr(kernel.compute(slot), component)
            return [
                kernel.vector(apply(total.data, (as_expr(sums[0], component), value)), component)
            ]

        kernel.barrier()
        result = kernel.loop(
            count, [kernel.vector(total.start, component)], add, unroll=isinstance(count, int)
        )
        kernel.barrier()
        return as_expr(result[0], component)

    def _by_known_subgroups(self, total: Reduce, part: Expr) -> Expr:
        lanes, subgroups = self._subgroup, self.size // self._subgroup
        part = self._among_lanes(total, part, min(self.size, lanes))
        if subgroups <= 1:
            return part
        self.kernel.evaluate(part)
        lane = self._thread % lanes
        self.kernel.store(self._place(total, self._thread // lanes), part, compare("eq", lane, 0))
        readers = min(subgroups, lanes)
        part = self._fetch(
            total, self.number * subgroups + lane % readers, readers, subgroups // readers
        )
        return self._among_lanes(total, part, readers)

    def _by_any_subgroups(self, total: Reduce, part: Expr) -> Expr:
        kernel = self.kernel
        lane, subgroup, subgroups = (
            kernel.bind(kernel.pure(f"gpu.{name}", (), INDEX), kernel.threads + 1)
            for name in ("lane_id", "subgroup_id", "num_subgroups")
        )
        kernel.store(
            self._place(total, subgroup), self._subgroup_reduce(total, part), compare("eq", lane, 0)
        )
        return self._fetch(total, index(0), 1, subgroups)

    def _by_memory(self, total: Reduce, part: Expr) -> Expr:
        component, done = component_of(part), 1
        width = width_of(component) if component else 1
        while done < self.size:
            radix, step = min(_RADIX, self.size // done), done * self._stride
            own = self._thread * width + (component or 0)
            self.kernel.write(self._place(total, own, width), self.kernel.vector(part, component))
            part = self._fetch(
                total, own - self.member // done % radix * (step * width), step, radix
            )
            done *= radix
        return part
