"""Reductions, running totals and softmax."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx import folding
from spirvana.frontends.onnx.node import Node, axes_in, axis_in
from spirvana.frontends.onnx.values import Array, Known, reshaped
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, function, select

OPS = Table()


def _real(name: str) -> Callable[[Scalar], Any]:
    """A function of floats, which integers may be given to as well."""
    return lambda x: function(name, x if tb.is_float(x.type) else x.to(ir.F64))


def _square(x: Scalar) -> Any:
    return x * x


# What is done to each element, the kind of reduction, and what is done to its result.
_REDUCTIONS: dict[str, tuple[Any, str, Any]] = {
    "ReduceSum": (None, "sum", None),
    "ReduceProd": (None, "prod", None),
    "ReduceMax": (None, "max", None),
    "ReduceMin": (None, "min", None),
    "ReduceL1": (abs, "sum", None),
    "ReduceL2": (_square, "sum", _real("sqrt")),
    "ReduceSumSquare": (_square, "sum", None),
    "ReduceLogSum": (None, "sum", _real("log")),
}


def _axes(node: Node) -> list[int]:
    rank, axes = node.array(0).rank, node.integers("axes", 1)
    if not axes:
        return [] if node.get("noop_with_empty_axes") else list(range(rank))
    return axes_in(axes, rank)


def _is_shape(value: Known) -> bool:
    is_list = value.rank == 1 and value.shape[0] > 0
    return is_list and value.element is ir.I64 and folding.can_fold([value])


@OPS.enter(" ".join(_REDUCTIONS))
def _reduce(node: Node) -> Array:
    before, kind, after = _REDUCTIONS[node.op_type]
    source, axes, keep = node.array(0), _axes(node), bool(node["keepdims"])
    if isinstance(source, Known) and axes == [0] and not (before or after) and _is_shape(source):
        entries = [source.like(entry) for entry in source.array]
        folded = folding.apply(lambda *x: functools.reduce(tb.COMBINERS[kind], x), entries, ir.I64)
        return reshaped(folded, [1] if keep else [])
    terms = tb.cast(node.tensor(0), tb.widened(source.element))
    total = tb.reduce(tb.elementwise(before, terms) if before else terms, kind, axes, keep)
    return tb.cast(tb.elementwise(after, total) if after else total, source.element)


@OPS.enter("ReduceMean")
def _reduce_mean(node: Node) -> Tensor:
    return tb.mean(node.tensor(0), _axes(node), bool(node["keepdims"]))


@OPS.enter("ReduceLogSumExp")
def _reduce_log_sum_exp(node: Node) -> Tensor:
    source, axes = node.tensor(0), _axes(node)
    wide = tb.widened(source.element) if tb.is_float(source.element) else ir.F64
    terms = tb.cast(source, wide)
    greatest = tb.reduce(terms, "max", axes, keep_axes=True)
    shift = tb.elementwise(lambda x: select(abs(x) < math.inf, x, 0), greatest)
    powers = tb.elementwise(lambda x, y: function("exp", x - y), terms, shift)
    total = tb.reduce(powers, "sum", axes, keep_axes=True)
    result = tb.elementwise(lambda x, y: (function("log", x) + y).to(source.element), total, shift)
    return result if node["keepdims"] else tb.reshape(result, tb.without(source.shape, axes))


@OPS.enter("ArgMax ArgMin")
def _arg_reduce(node: Node) -> Tensor:
    source, kind = node.tensor(0), node.op_type[3:].lower()
    axis, last = axis_in(node["axis"], source.rank), bool(node.get("select_last_index"))
    node.builder.require(source.shape[axis] > 0, "an empty axis has no greatest or least element")
    return tb.arg_reduce(source, kind, axis, bool(node["keepdims"]), last)[1]


def _log_softmax(rows: Tensor, axis: int) -> Tensor:
    """The greatest element's term is 1, and is kept apart so that tiny others are not lost."""
    shifted = tb.elementwise(lambda x, y: x - y, rows, tb.reduce(rows, "max", [axis], True))
    ones = tb.elementwise(lambda x: x.eq(0).to(x.type), shifted)
    others = tb.elementwise(lambda x: select(x.eq(0), 0, function("exp", x)), shifted)
    sums = [tb.reduce(terms, "sum", [axis], keep_axes=True) for terms in (ones, others)]
    return tb.elementwise(lambda x, a, b: x - function("log1p", (a - 1) + b), shifted, *sums)


@OPS.enter("Softmax LogSoftmax Hardmax")
def _softmax(node: Node) -> Tensor:
    source = rows = node.tensor(0)
    axis = axis_in(node["axis"], source.rank)
    if node.version < 13:  # These took all axes from `axis` on as one.
        rows = tb.reshape(source, [*source.shape[:axis], tb.count(source.shape[axis:])])
    if node.op_type == "Softmax":
        result = tb.softmax(rows, axis)
    elif node.op_type == "LogSoftmax":
        result = _log_softmax(tb.cast(rows, tb.widened(rows.element)), axis)
    else:
        best = tb.arg_reduce(rows, "max", axis, keep_axes=True)[1]
        result = tb.elementwise(Scalar.eq, best, tb.iota(node.builder, rows.shape, axis, ir.I64))
    return tb.reshape(tb.cast(result, source.element), source.shape)


@OPS.enter("CumSum CumProd")
def _running_total(node: Node) -> Tensor:
    source = node.tensor(0)
    axis = axis_in(node.constant(1).item(), source.rank)
    mirrored = [axis] if node["reverse"] else []
    totals = tb.scan(
        tb.flip(source, mirrored), axis, node.op_type[3:].lower(), not node["exclusive"]
    )
    return tb.flip(totals, mirrored)
