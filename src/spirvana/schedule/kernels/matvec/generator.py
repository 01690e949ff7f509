"""Writes the kernel of a matrix-vector product.

Its time is that of reading the weights, so loads must always be under way. A team of threads spans
the depth. Each thread prepares its part of the vector once, and then meets it with many rows:

    start loading the first rows' runs        # 128 bits each
    normalize the vector, if a norm was moved in, and keep this thread's part in registers
    for each step:
        start loading the next rows' runs
        sums = weight[row, k] * vector[k], added over the runs and over the subgroup
    thread `r` adds up the subgroups' sums for row `r`, and finishes it
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import chain

from spirvana.ir import F32, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, Var, clamp, index, variable
from spirvana.schedule.expr.job import component_variable, spread
from spirvana.schedule.expr.nodes import (
    Checked,
    FlatRead,
    Reduce,
    find,
    source_of,
    substitute,
    unconditional_parts,
    unconditional_reads,
    without_totals,
)
from spirvana.schedule.expr.scalars import add_product, all_of, apply, compare, less, pick, select
from spirvana.schedule.graph.matvec import Matvec, Term
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
from spirvana.schedule.kernels.choices import decide
from spirvana.schedule.kernels.matvec.decoding import BitField, Decoder
from spirvana.schedule.kernels.matvec.runs import Run, choose_run, fetch, load, unpack, vectors_of
from spirvana.schedule.kernels.matvec.sharing import Sharing, sharings
from spirvana.schedule.kernels.pointwise import store_results
from spirvana.schedule.kernels.reduction.team import Team
from spirvana.schedule.kernels.variants import Recipe, has_few_registers, usual_threads
from spirvana.target import Target

_LONGEST_NORM_RUN = 8
_WIDTH = 4  # Of an access to workgroup memory.

Runs = list[tuple[list[Expr], Expr]]
"""The positions in each of a thread's runs, and the condition that the run counts."""


def launch(problem: Matvec, target: Target) -> Recipe | None:
    run = choose_run(problem)
    if run is None:
        return None
    text = f"matvec {len(problem.terms)}×{problem.rows}×{problem.depth} in runs of {run.length}"
    sharing, threads = decide(text, sharings(problem, run, target)), usual_threads(target)
    height = threads // sharing.team * sharing.rows * sharing.steps
    groups = index(-(-problem.rows // height))

    def build(kernel: KernelBuilder) -> None:
        _Writer(kernel, problem, run, sharing, kernel.group(groups) * height).write()

    return Recipe("matvec", groups, threads, build, light=False)


def _runs(run: Run, depth: int, team: Team, numbers: Iterable[Expr]) -> Runs:
    count, own = index(depth // run.length), [n * team.size + team.member for n in numbers]
    return [(run.steps(clamp(number, count), depth), less(number, count)) for number in own]


def _at(value: Expr, var: Var, positions: Sequence[Expr]) -> list[Expr]:
    return [substitute(value, {var: position}) for position in positions]


class _Norms:
    """The reductions of the vector, which the whole workgroup computes together."""

    def __init__(self, kernel: KernelBuilder, problem: Matvec, run: Run) -> None:
        self.kernel = kernel
        self.depth = problem.depth
        self.combines_parts = problem.combines_parts
        self.run = Run(min(run.length, _LONGEST_NORM_RUN), 1)
        self.team = Team(kernel, kernel.threads, adjacent=True)
        self.passes = -(-self.depth // (self.run.length * kernel.threads))
        self.known: dict[Expr, Expr] = {}
        if self.passes == 1 and problem.norms:
            self._read_early(problem)
        for norm in problem.norms:
            start, add = [kernel.evaluate(norm.start)], partial(self._add, norm)
            if self.passes == 1:
                # The branch is always taken. It keeps the driver from putting off the early loads.
                is_taken = compare("eq", kernel.unknown_zero(), 0)
                (part,) = kernel.branch(is_taken, partial(add, index(0), start), start.copy)
            else:
                (part,) = kernel.loop(self.passes, start, add)
            self.known[norm] = self.team.combine(norm, as_expr(part, None))

    def _read_early(self, problem: Matvec) -> None:
        """Starts the loads that follow the reductions, such as a norm's weights, before them."""
        ((positions, _),) = _runs(self.run, self.depth, self.team, [index(0)])
        for term in problem.terms:
            elements = _at(without_totals(term.vector, problem.norms), term.total.var, positions)
            for vector in vectors_of(elements):
                if vector.reads[0].free <= positions[0].free:
                    fetch(self.kernel, vector)

    def _elements(self, value: Expr, var: Var, number: Expr) -> tuple[list[Expr], list[Expr], Expr]:
        ((positions, valid),) = _runs(self.run, self.depth, self.team, [number])
        values = _at(substitute(value, {}, self.known), var, positions)
        decoder = Decoder(load(self.kernel, values, together=self.combines_parts))
        return positions, [decoder.resolved(each) for each in values], valid

    def _add(self, norm: Reduce, number: Expr, carried: Sequence[Value]) -> list[Value]:
        _, terms, valid = self._elements(norm.body, norm.var, number)
        part = select(valid, reduce(lambda a, b: apply(norm.data, (a, b)), terms), norm.start)
        return [self.kernel.evaluate(apply(norm.data, (as_expr(carried[0], None), part)))]

    def stage(self, vector: Expr, var: Var, piece: int) -> Expr:
        """Puts the vector in workgroup memory, and gives the read of it.

        A gap after each `piece` lets threads that read a piece each use different banks.
        """
        kernel, component = self.kernel, component_variable(_WIDTH)
        gaps = var // piece * _WIDTH if piece > _WIDTH else 0
        shared = kernel.shared(self.depth * 3 // 2 // _WIDTH * _WIDTH, vector.type, "vector")
        place = FlatRead(vector.type, (var + gaps,), shared)

        def put(number: Expr, _: Sequence[Value]) -> None:
            positions, values, valid = self._elements(vector, var, number)
            for first in range(0, len(values), _WIDTH):
                elements = [kernel.evaluate(each) for each in values[first : first + _WIDTH]]
                type_ = VectorType((_WIDTH,), vector.type)
                value = as_expr(kernel.pure("vector.from_elements", elements, type_), component)
                kernel.store(substitute(place, {var: positions[first] + component}), value, valid)

        kernel.loop(self.passes, (), put)
        kernel.barrier()
        return place


class _Writer:
    def __init__(
        self, kernel: KernelBuilder, problem: Matvec, run: Run, sharing: Sharing, first_row: Expr
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        self.run = run
        self.sharing = sharing
        self.first_row = first_row
        self.team = Team(kernel, sharing.team, adjacent=True)
        self.teams = kernel.threads // sharing.team
        self.height = self.teams * sharing.rows * sharing.steps
        self.pieces = sharing.team // self.team.lanes
        self.batches = -(-problem.depth // (run.length * sharing.team * sharing.batch))
        self.step = variable(sharing.steps)
        step = self.step if sharing.steps > 1 else index(0)
        first = (step * self.teams + self.team.number) * sharing.rows
        self.sums = [(term, first + row) for term in problem.terms for row in range(sharing.rows)]
        self.vectors = {term: term.vector for term in problem.terms}
        self.known: dict[Expr, Expr] = {}

    def _row(self, number: Expr) -> dict[Var, Expr]:
        """Teams past the last row redo it, since all must meet at barriers."""
        position = clamp(self.first_row + number, index(self.problem.rows))
        return spread(position, self.problem.job.outer)

    def _batch(self, number: Expr) -> Runs:
        numbers = [number * self.sharing.batch + i for i in range(self.sharing.batch)]
        return _runs(self.run, self.problem.depth, self.team, numbers)

    def _weights(self, term: Term, row: Expr, positions: Sequence[Expr]) -> list[Expr]:
        return _at(substitute(term.weight, self._row(row)), term.total.var, positions)

    def _all_weights(self, runs: Runs) -> Iterable[Expr]:
        return chain(*(self._weights(*each, at) for at, _ in runs for each in self.sums))

    def write(self) -> None:
        kernel, starts = self.kernel, [term.total.start for term, _ in self.sums]
        self._read_for_results()
        if self.batches > 1:
            self._prepare_vector()
            sums = kernel.loop(self.batches, [*map(kernel.evaluate, starts)], self._add_batch)
            self._finish(self._put([as_expr(total, None) for total in sums]))
            return
        runs = self._batch(index(0))
        loads = vectors_of(self._all_weights(runs))
        first = [fetch(kernel, vector, {self.step: index(0)}) for vector in loads]
        self._prepare_vector()
        self._look_up_for_results()
        elements, sums_so_far = self._elements(runs), list[Expr]()

        def take_step(number: Expr, loaded: Sequence[Value]) -> Sequence[Value]:
            kernel.remember(self.step, kernel.evaluate(number))
            # Loading the last rows again is cheaper than a branch.
            ahead = {self.step: clamp(number + 1, self.step.extent)}
            following = [fetch(kernel, vector, ahead) for vector in loads]
            fields: dict[Expr, BitField] = {}
            for vector, value in zip(loads, loaded, strict=True):
                fields |= unpack(kernel, vector, value)
            sums_so_far[:] = self._put(self._added(runs, Decoder(fields), elements, starts))
            return following

        usual, kernel.unrolling = kernel.unrolling, "DontUnroll"
        kernel.loop(self.sharing.steps, first, take_step, unroll=True)
        kernel.unrolling = usual
        self._finish(sums_so_far)

    def _own_row(self) -> tuple[Expr, Expr]:
        """The row that this thread finishes, and whether it has one."""
        team, rows = self.team, self.sharing.rows
        if self._needs_memory:
            row = team.number * team.size + team.member
            return row, less(row, self.height)
        return team.number * rows + team.member, less(team.member, rows)

    def _read_for_results(self) -> None:
        """Starts to load what is added to the sums, for which nothing would run meanwhile later."""
        job = self.problem.job
        reads = unconditional_reads(without_totals(job.roots, job.totals))
        self._start_early(read for read in reads if not find(read, Checked))

    def _look_up_for_results(self) -> None:
        """Likewise for tables, such as the angles of a position. Their checks wait for a load."""
        parts = unconditional_parts(self.problem.job.computed)
        lookups = (p for p in parts if isinstance(p, Checked | FlatRead) and find(p, Checked))
        self._start_early(part for part in lookups if not find(part, Reduce))

    def _start_early(self, parts: Iterable[Expr]) -> None:
        """Evaluates those that depend only on this thread's row, and that no store changes."""
        job = self.problem.job
        if has_few_registers(self.kernel.target):
            return
        written = {source_of(place) for place in job.places}
        row = self._row(clamp(self._own_row()[0], index(self.height)))
        for part in parts:
            sources = map(source_of, find(part, FlatRead))
            if part.free.issubset(job.outer) and written.isdisjoint(sources):
                self.kernel.evaluate(substitute(part, row))

    def _prepare_vector(self) -> None:
        kernel, problem = self.kernel, self.problem
        if not (problem.norms or problem.combines_parts):
            return
        norms, var = _Norms(kernel, problem, self.run), problem.terms[0].total.var
        self.known = norms.known
        distinct = {substitute(term.vector, {term.total.var: var}) for term in problem.terms}
        is_held_already = self.teams == 1 and norms.run == self.run
        if problem.combines_parts and self.sharing.batch * self.batches > 1:
            is_held_already = False  # The parts of several runs would fill the registers.
        has_room = problem.depth * _WIDTH * 3 <= kernel.target.max_workgroup_memory
        if len(distinct) == 1 and has_room and not is_held_already:
            place = norms.stage(distinct.pop(), var, self.run.length // self.run.pieces)
            self.vectors = {t: substitute(place, {var: t.total.var}) for t in problem.terms}
        else:
            self.vectors = {t: substitute(t.vector, {}, self.known) for t in problem.terms}

    def _elements(self, runs: Runs) -> list[dict[Term, list[Expr]]]:
        """Computes each term's part of the vector, for each run."""
        parts = [
            {term: _at(vector, term.total.var, at) for term, vector in self.vectors.items()}
            for at, _ in runs
        ]
        values = [value for part in parts for each in part.values() for value in each]
        decoder = Decoder(load(self.kernel, values, together=self.problem.combines_parts))

        def computed(element: Expr) -> Expr:
            return as_expr(self.kernel.evaluate(decoder.resolved(element)), None)

        return [{term: [*map(computed, part[term])] for term in part} for part in parts]

    def _add_batch(self, number: Expr, carried: Sequence[Value]) -> list[Value]:
        runs = self._batch(number)
        decoder = Decoder(load(self.kernel, self._all_weights(runs)))
        sums = [as_expr(total, None) for total in carried]
        return [*map(self.kernel.evaluate, self._added(runs, decoder, self._elements(runs), sums))]

    def _added(
        self,
        runs: Runs,
        decoder: Decoder,
        elements: Sequence[dict[Term, list[Expr]]],
        sums: Sequence[Expr],
    ) -> list[Expr]:
        sums = list(sums)
        for (positions, valid), vectors in zip(runs, elements, strict=True):
            for number, (term, row) in enumerate(self.sums):
                pairs = zip(self._weights(term, row, positions), vectors[term], strict=True)
                added = decoder.resolved(_add_run(decoder, term, pairs, sums[number]))
                sums[number] = as_expr(
                    self.kernel.evaluate(select(valid, added, sums[number])), None
                )
        return sums

    @property
    def _needs_memory(self) -> bool:
        return self.pieces > 1 or self.sharing.steps > 1

    def _place(self, term: Term, row: Expr, piece: Expr) -> Expr:
        name, type_ = f"sums{self.problem.terms.index(term)}", term.total.type
        shared = self.kernel.shared(self.height * self.pieces, type_, name)
        return FlatRead(type_, (piece * self.height + row,), shared)

    def _put(self, parts: Sequence[Expr]) -> list[Expr]:
        """Combines the parts as far as subgroups can, and leaves them for `_finish`."""
        team, pairs = self.team, zip(self.sums, parts, strict=True)
        sums = [team.combine_lanes(term.total, part) for (term, _), part in pairs]
        if self._needs_memory:
            places = [self._place(term, row, team.member // team.lanes) for term, row in self.sums]
            self.kernel.store_all(places, sums, compare("eq", team.member % team.lanes, 0))
        return sums

    def _finish(self, sums: Sequence[Expr]) -> None:
        kernel, team, rows = self.kernel, self.team, self.sharing.rows
        known, (row, is_own) = dict(self.known), self._own_row()
        if self._needs_memory:
            kernel.barrier()
            piece = variable(self.pieces)
            for term in self.problem.terms:
                total = term.total
                known[total] = total.rebuild([piece, total.start, self._place(term, row, piece)])
        else:
            for number, term in enumerate(self.problem.terms):
                known[term.total] = pick(team.member, sums[number * rows : (number + 1) * rows])
                kernel.evaluate(known[term.total])
        at = partial(substitute, values=self._row(clamp(row, index(self.height))), known=known)
        is_row = less(self.first_row + row, self.problem.rows)
        store_results(kernel, self.problem.job, at, all_of(is_own, is_row))


def _add_run(decoder: Decoder, term: Term, pairs: Iterable[tuple[Expr, Expr]], total: Expr) -> Expr:
    """A scale that the quantized weights of a run share is applied once, to their sum."""
    if term.total.type is not F32:
        products = (apply("arith.muli", pair) for pair in pairs)
        return reduce(lambda a, b: apply("arith.addi", (a, b)), products, total)
    by_scale: dict[Expr | None, list[tuple[Expr, Expr]]] = defaultdict(list)
    for weight, element in pairs:
        value, scale = decoder.unscaled(weight)
        by_scale[scale].append((value, element))
    for scale, group in by_scale.items():
        if scale is None:
            total = reduce(add_product, group, total)
        else:
            part = reduce(add_product, group[1:], apply("arith.mulf", group[0]))
            total = add_product(total, (part, scale))
    return total
