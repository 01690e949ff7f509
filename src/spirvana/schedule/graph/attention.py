"""Finds attention by its structure, however a model spells it, and makes one expression of it.

    s[i, j] = Σ q[i, d] × k[j, d]
    t[i, j] = s[i, j] × scale + mask[i, j]          # any elementwise function of s
    m[i]    = max t[i, j]
    e[i, j] = exp(t[i, j] - m[i])
    z[i]    = Σ e[i, j]
    o[i, c] = Σ e[i, j] / z[i] × v[j, c]

becomes `o[i, c] = Attention(j, d, dot, q[i, d], k[j, d], v[j, c], dot × scale + mask[i, j])`, and
the other five tensors are left unread. Views and casts may stand between any two steps. Equal
expressions are identical, so each step is checked by expanding both sides and comparing with `is`.
The division by `z[i]` may also come after the second product.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import permutations

from spirvana.ir import F32, INDEX, FloatType, byte_size
from spirvana.schedule.expr.algebra import Expr, Var, delinearize, variable
from spirvana.schedule.expr.attention import Attention, Rounding, Unseen
from spirvana.schedule.expr.nodes import (
    Access,
    Guard,
    Loop,
    Read,
    Reduce,
    accumulator,
    constant,
    find,
    number_of,
    rewrite,
    substitute,
    walk,
)
from spirvana.schedule.expr.scalars import ScalarOp, apply, is_op, predicate_of
from spirvana.schedule.graph.tensors import Graph, LazyTensor, tensor_of

_CASTS = ("arith.extf", "arith.truncf")
_MAXIMA = ("arith.maximumf", "arith.maxnumf")
_MOST_MASK_OPS, _MOST_MASK_READS = 16, 3  # A mask this cheap is computed from the indices.


def fuse_attention(graph: Graph) -> None:
    """Changes the job of each tensor that is the last step of an attention."""
    parts = {tensor: walk(tensor.job.roots) for tensor in graph.tensors if tensor.job}
    sources = {
        tensor: {tensor_of(part) for part in found if isinstance(part, Access)} - {tensor}
        for tensor, found in parts.items()
    }
    readers = _live_readers(graph.tensors, sources)
    exponentials: set[LazyTensor] = set()  # The elementwise functions of some `math.exp`.
    undivided: set[LazyTensor] = set()  # What follows from their products, up to a division.
    for tensor, found in parts.items():
        loops = [part for part in found if isinstance(part, Loop)]
        follows_exp = not exponentials.isdisjoint(sources[tensor])
        follows_exp = follows_exp or any(is_op(part, "math.exp") for part in found)
        if follows_exp and not loops:
            exponentials.add(tensor)
        elif follows_exp and len(loops) == 1 and isinstance(loops[0], Reduce):
            is_fused = _fuse(graph, tensor, loops[0], readers)
            if _factors(loops[0]) and not is_fused:
                undivided.add(tensor)
        if not loops and not undivided.isdisjoint(sources[tensor]):
            quotients = [part for part in found if is_op(part, "arith.divf")]
            if not quotients:
                undivided.add(tensor)
            elif not any(isinstance(part, Guard) for part in found):
                _fuse_quotient(graph, tensor, quotients[0], readers)


def _live_readers(
    tensors: Sequence[LazyTensor], sources: dict[LazyTensor, set[LazyTensor]]
) -> dict[LazyTensor, set[LazyTensor]]:
    readers: dict[LazyTensor, set[LazyTensor]] = defaultdict(set)
    for tensor in reversed(tensors):
        if tensor.is_needed or readers[tensor]:
            for source in sources.get(tensor, ()):
                readers[source].add(tensor)
    return readers


def _fuse(
    graph: Graph, tensor: LazyTensor, total: Reduce, readers: dict[LazyTensor, set[LazyTensor]]
) -> bool:
    assert tensor.job
    for weights, value in permutations(_factors(total), 2):
        match = _Match(graph, tensor, total.var)
        attention = match.attention(weights, value)
        # Where something else needs the scores, as a gradient does, fusing would only repeat work.
        if attention and match.is_private(readers):
            tensor.job = tensor.job.rewrite({total: attention}.get)  # type: ignore[arg-type]
            return True
    return False


def _fuse_quotient(
    graph: Graph, tensor: LazyTensor, quotient: Expr, readers: dict[LazyTensor, set[LazyTensor]]
) -> None:
    """For a model that divides after the second product: `(Σ e[i, j] × v[j, c]) / z[i]`."""
    assert tensor.job
    if not quotient.free.issuperset(tensor.job.outer) or byte_size(quotient.type) > byte_size(F32):
        return
    match = _Match(graph, tensor, variable(1))
    attention = match.divided_late(*quotient.args)
    if attention and match.is_private(readers):
        if quotient.type is not F32:
            attention = apply("arith.truncf", [attention], quotient.type)
        tensor.job = tensor.job.rewrite({quotient: attention}.get)


def _factors(total: Reduce) -> tuple[Expr, ...]:
    is_product = total.data == "arith.addf" and is_op(total.body, "arith.mulf")
    return total.body.args if is_product and total.type is F32 else ()


def _uncast(expr: Expr) -> Expr:
    while is_op(expr, *_CASTS):
        expr = expr.args[0]
    return expr


def _is_view(value: Expr) -> bool:
    """Whether a tensor only moves or widens the elements of another."""
    return isinstance(value.args[0] if is_op(value, "arith.extf") else value, Access)


def _is_cheap(value: Expr) -> bool:
    parts = walk(value)
    names = [part.data.name for part in parts if isinstance(part, ScalarOp)]
    return (
        len(names) <= _MOST_MASK_OPS
        and sum(isinstance(part, Access) for part in parts) <= _MOST_MASK_READS
        and not any(name.startswith("math.") or "div" in name for name in names)
    )


def _negated(condition: Expr) -> Expr | None:
    """The `x` of `x xor true`."""
    if is_op(condition, "arith.xori"):
        for value, other in (condition.args, condition.args[::-1]):
            if other.constant:
                return value
    return None


class _Match:
    """One attempt to read a sum over `key` as attention."""

    def __init__(self, graph: Graph, result: LazyTensor, key: Var) -> None:
        self.graph = graph
        self.result = result
        self.key = key
        self.seen: dict[LazyTensor, None] = {}
        self.product: LazyTensor | None = None
        self._expanded: dict[Expr, Expr] = {}

    def _definition(self, expr: Expr) -> Expr | None:
        """The value behind a read of a lazy tensor, if it may be computed as late as the result."""
        if not isinstance(expr, Access):
            return None
        tensor = tensor_of(expr)
        if tensor.job is None or tensor.pinned or not self.graph.lasts_until(tensor, self.result):
            return None
        if find(tensor.job.value, Loop) and tensor.marker.block is not self.result.marker.block:
            return None
        self.seen[tensor] = None
        indices = expr.args if isinstance(expr, Read) else delinearize(expr.args[0], tensor.shape)
        return tensor.at(tensor.job.value, indices)

    def _expand_where(
        self, expr: Expr, wanted: Callable[[Expr, Expr], bool], done: dict[Expr, Expr]
    ) -> Expr:
        """Puts definitions in place of reads, where `wanted(read, definition)`."""

        def replace(part: Expr) -> Expr | None:
            definition = self._definition(part)
            if definition is None or find(definition, Loop) or not wanted(part, definition):
                return None
            return rewrite(definition, replace, done)

        return rewrite(expr, replace, done)

    def _expand(self, expr: Expr) -> Expr:
        """Sees through all elementwise tensors."""
        return self._expand_where(expr, lambda *_: True, self._expanded)

    def _term(self, expr: Expr, *combiners: str) -> Expr | None:
        """The term for `key`, if `expr` reads a reduction over all keys by one of these ops."""
        if self.key in expr.free:
            return None
        total = _uncast(self._definition(_uncast(expr)) or expr)
        if not (isinstance(total, Reduce) and total.data in combiners):
            return None
        if total.var.extent is not self.key.extent:
            return None
        start = number_of(total.start)
        if start is None or (total.data in _MAXIMA and start > -math.inf):
            return None
        if total.data in ("arith.andi", "arith.ori") and bool(start) != (
            total.data == "arith.andi"
        ):
            return None
        return _uncast(self._expand(substitute(total.body, {total.var: self.key})))

    def divided_late(self, sums: Expr, divisor: Expr) -> Expr | None:
        """Finds the sum over the keys, whose variable then becomes `key`."""
        sums = _uncast(self._expand(sums))
        total = _uncast(self._definition(sums) or sums)
        # Through a reshape, one loop could run over both the queries and the columns.
        is_direct = isinstance(sums, Read) and sums.free == {at for at in sums.args if at.free}
        if not (is_direct and isinstance(total, Reduce)):
            return None
        self.key = total.var
        wide = divisor if divisor.type is F32 else apply("arith.extf", [divisor], F32)
        for power, value in permutations(_factors(total), 2):
            share = apply("arith.divf", (power, wide))
            if is_op(narrow := self._expand(power), "arith.extf"):
                share = narrow.rebuild([apply("arith.truncf", [share], narrow.args[0].type)])
            if attention := self.attention(share, value):
                return attention
        return None

    def attention(self, weights: Expr, value: Expr) -> Attention | None:
        weights = self._expand(weights)
        value = self._through_views(value)
        narrow = value.args[0].type if is_op(value, "arith.extf") else None
        narrows_weights = is_op(weights, "arith.extf") and weights.args[0].type is narrow

        share, test = _uncast(weights), None
        if is_op(share, "arith.select") and number_of(share.args[1]) == 0:
            test, share = share.args[0], _uncast(share.args[2])
        score = self._softmax_of(share)
        if score is None:
            return None
        unseen = Unseen.NAN if test is None else self._unseen(test, share, score)
        parts = self._around_product(score)
        if unseen is None or parts is None:
            return None
        depth, dot, query, key, score = parts
        args = (self.key, depth, dot, query, key, value, score)
        return Attention(F32, args, Rounding(unseen, narrows_weights))

    def _through_views(self, expr: Expr) -> Expr:
        return self._expand_where(expr, lambda _, definition: _is_view(definition), {})

    def _unscaled(self, factor: Expr) -> tuple[Expr, float]:
        """Takes a constant scale off the queries or keys, which then need no kernel for it."""
        factor = self._through_views(factor)
        narrow = factor.args[0] if is_op(factor, "arith.extf") else factor
        product = _uncast(self._definition(narrow) or narrow)
        if is_op(product, "arith.mulf"):
            for value, scale in (product.args, product.args[::-1]):
                number, value = number_of(scale), _uncast(value)
                if (
                    isinstance(value, Access)
                    and value.type is narrow.type
                    and 0 < (number or 0) <= 1
                ):
                    unscaled = rewrite(factor, lambda _: None, {narrow: value})
                    return self._through_views(unscaled), number or 1
        return factor, 1

    def _softmax_of(self, share: Expr) -> Expr | None:
        """The `t` of `exp(t - max t) / Σ exp(t - max t)`."""
        quotients = [share.args] if is_op(share, "arith.divf") else []
        if is_op(share, "arith.mulf"):
            for power, inverse in (share.args, share.args[::-1]):
                inverse = _uncast(inverse)
                if is_op(inverse, "arith.divf") and number_of(inverse.args[0]) == 1:
                    quotients.append((power, inverse.args[1]))
        for power, total in quotients:
            power = _uncast(power)
            if not is_op(power, "math.exp") or self._term(total, "arith.addf") is not power:
                continue
            difference = _uncast(power.args[0])
            if not is_op(difference, "arith.subf"):
                continue
            score, peak = difference.args
            if is_op(peak, *_MAXIMA) and -math.inf in map(number_of, peak.args):
                peak = next(arg for arg in peak.args if number_of(arg) is None)
            if self._term(peak, *_MAXIMA) is _uncast(score):
                return score
        return None

    def _unseen(self, test: Expr, share: Expr, score: Expr) -> Unseen | None:
        """The meaning of `0 if test else share`."""
        if predicate_of(test) in ("uno", "une") and {*map(_uncast, test.args)} == {share}:
            return Unseen.ZERO_EVEN_FOR_NAN
        if inverse := _negated(test):  # `not any(not masked)`
            term = self._term(inverse, "arith.ori")
            test = (term and _negated(term)) or test
        else:  # `all(masked)`, or `masked` itself
            test = self._term(test, "arith.andi") or test
        if predicate_of(test) != "oeq" or number_of(test.args[1]) != -math.inf:
            return None
        return Unseen.ZERO if _uncast(test.args[0]) is _uncast(score) else None

    def _around_product(self, score: Expr) -> tuple[Var, Var, Expr, Expr, Expr] | None:
        """The depth, the dot product's variable, its factors, and `score` in terms of it."""
        if not isinstance(score.type, FloatType) or score.type.width > F32.width:
            return None
        for read in find(score, Access):
            definition = self._definition(read) if self.key in read.free else None
            loops = find(definition, Loop) if definition else []
            if definition is None or len(loops) != 1 or not isinstance(loops[0], Reduce):
                continue
            total = loops[0]
            factors = sorted(_factors(total), key=lambda factor: self.key in factor.free)
            if not factors or self.key in factors[0].free or total.var.extent.free:
                continue
            self.product, dot = tensor_of(read), accumulator(F32)
            (query, query_scale), (key, key_scale) = map(self._unscaled, factors)
            scaled: Expr = dot
            if query_scale * key_scale != 1:
                scaled = apply("arith.mulf", (dot, constant(query_scale * key_scale, F32)))
            definition = self._expand(rewrite(definition, lambda _: None, {total: scaled}))
            score = self._without_dear_masks(
                rewrite(score, lambda _: None, {read: definition}), dot
            )
            if score.type is not F32:
                score = apply("arith.extf", [score], F32)
            return total.var, dot, query, key, score
        return None

    def _without_dear_masks(self, score: Expr, dot: Var) -> Expr:
        """Reads a costly mask or bias from its tensor again, which all layers may then share."""
        reads = {
            value: read
            for read, value in self._expanded.items()
            if isinstance(read, Access) and value.type is not INDEX
        }

        def replace(part: Expr) -> Expr | None:
            if dot in part.free:
                return None
            return part if _is_cheap(part) else reads.get(part)

        return rewrite(score, replace, {})

    def is_private(self, readers: dict[LazyTensor, set[LazyTensor]]) -> bool:
        """Whether nothing but the result needs the product, or any step after it."""
        assert self.product
        steps = [self.product]
        for step in steps:
            if step.storage.users or not all(
                reader is self.result or reader in self.seen for reader in readers[step]
            ):
                return False
            steps += [reader for reader in readers[step] if reader not in (self.result, *steps)]
        return True
