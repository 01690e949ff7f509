"""`lower-affine`: rewrites the `affine` dialect into `arith`, `scf`, `memref` and `vector`.

affine.for %i = 0 to 8 {                  scf.for %i = %c0 to %c8 step %c1 {
  %x = affine.load %a[%i * 2]        →      %0 = arith.muli %i, %c2
}                                           %x = memref.load %a[%0]
                                          }
"""

from __future__ import annotations

import math
from itertools import islice
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects import arith, scf
from spirvana.dialects.common.checks import types_of
from spirvana.dialects.common.syntax import mixed
from spirvana.ir import AffineMapAttr, Builder, Operation, PatternRewriter, Value

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Lowering = Callable[[Builder, Operation], Sequence[Value]]
    """Builds the values that replace an op's results."""

    Combine = Callable[[Builder, Value, Value], Value]

_LOWEST, _HIGHEST = "lowest", "highest"
# For each kind of reduction: the combining op and its identity.
_REDUCTIONS: dict[str, tuple[Combine, float | str]] = {
    "addf": (arith.addf, 0.0),
    "addi": (arith.addi, 0),
    "andi": (arith.andi, -1),
    "maximumf": (arith.maximumf, -math.inf),
    "maxnumf": (arith.maxnumf, math.nan),
    "maxs": (arith.maxsi, _LOWEST),
    "maxu": (arith.maxui, 0),
    "minimumf": (arith.minimumf, math.inf),
    "minnumf": (arith.minnumf, math.nan),
    "mins": (arith.minsi, _HIGHEST),
    "minu": (arith.minui, -1),
    "mulf": (arith.mulf, 1.0),
    "muli": (arith.muli, 1),
    "ori": (arith.ori, 0),
    "xori": (arith.xori, 0),
}


def run(module: Operation) -> None:
    ir.apply_patterns_greedily(module, [ir.RewritePattern(REWRITTEN_OPS, _lower)], fold=False)


def _lower(op: Operation, rewriter: PatternRewriter) -> bool:
    rewriter.replace(op, _LOWERINGS[op.name](rewriter, op))
    return True


def _modulo(builder: Builder, a: Value, b: Value) -> Value:
    """Never negative, unlike `arith.remsi`."""
    rest = arith.remsi(builder, a, b)
    is_negative = arith.cmpi(builder, "slt", rest, 0)
    return arith.select(builder, is_negative, arith.addi(builder, rest, b), rest)


_OPERATORS: dict[str, Combine] = {
    "+": arith.addi,
    "*": arith.muli,
    "floordiv": arith.floordivsi,
    "ceildiv": arith.ceildivsi,
    "mod": _modulo,
}


def expand(builder: Builder, expr: ir.AffineExpr, inputs: Sequence[Value], dims: int) -> Value:
    """The ops that compute `expr`. The first `dims` inputs are dimensions, the rest symbols."""
    if isinstance(expr, ir.AffineDim):
        return inputs[expr.position]
    if isinstance(expr, ir.AffineSymbol):
        return inputs[dims + expr.position]
    if isinstance(expr, ir.AffineConstant):
        return arith.constant(builder, expr.value)
    assert isinstance(expr, ir.AffineBinary)
    lhs = expand(builder, expr.lhs, inputs, dims)
    rhs = expand(builder, expr.rhs, inputs, dims)
    return _OPERATORS[expr.kind](builder, lhs, rhs)


def _apply(builder: Builder, op: Operation, name: str, inputs: Sequence[Value]) -> list[Value]:
    """The results of the map in the attribute `name`."""
    map_ = op.attr(name, AffineMapAttr)
    return [expand(builder, expr, inputs, map_.dims) for expr in map_.results]


def _extremum(combine: Combine) -> Lowering:
    def lower(builder: Builder, op: Operation) -> Sequence[Value]:
        return [arith.fold_left(builder, combine, _apply(builder, op, "map", op.operands))]

    return lower


def _access(name: str) -> Lowering:
    """For a load or store, which keeps its other operands and its attributes."""

    def lower(builder: Builder, op: Operation) -> Sequence[Value]:
        stored = [] if op.results else [op.operand("value")]
        indices = _apply(builder, op, "map", op.group("indices"))
        operands = [*stored, op.operand("memref"), *indices]
        attributes = {key: value for key, value in op.attributes.items() if key != "map"}
        return builder.create(name, operands, types_of(op.results), attributes).results

    return lower


def _for(builder: Builder, op: Operation) -> Sequence[Value]:
    lower_bounds = _apply(builder, op, "lowerBoundMap", op.group("lowerBoundOperands"))
    lower = arith.fold_left(builder, arith.maxsi, lower_bounds)
    upper_bounds = _apply(builder, op, "upperBoundMap", op.group("upperBoundOperands"))
    upper = arith.fold_left(builder, arith.minsi, upper_bounds)
    step = arith.constant(builder, op.attr("step", ir.IntegerAttr).value)
    operands = [lower, upper, step, *op.group("inits")]
    discardable = {key: value for key, value in op.attributes.items() if "." in key}
    body = op.regions[0].take()
    return builder.create("scf.for", operands, types_of(op.results), discardable, [body]).results


def _if(builder: Builder, op: Operation) -> Sequence[Value]:
    rules = op.attr("condition", ir.IntegerSetAttr)
    tests = []
    for expr, is_equality in rules.constraints:
        value = expand(builder, expr, op.operands, rules.dims)
        tests.append(arith.cmpi(builder, "eq" if is_equality else "sge", value, 0))
    condition = arith.fold_left(builder, arith.andi, tests or [arith.constant(builder, 1, ir.I1)])
    regions = [region.take() for region in op.regions]
    return builder.create("scf.if", [condition], types_of(op.results), None, regions).results


def _bounds(
    builder: Builder, op: Operation, side: str, combine: Combine, inputs: Sequence[Value]
) -> list[Value]:
    """One map holds the bounds of all loops. `…Groups` says how many belong to each."""
    values = iter(_apply(builder, op, f"{side}BoundsMap", inputs))
    sizes = op.attr(f"{side}BoundsGroups", ir.DenseElementsAttr).integers()
    return [arith.fold_left(builder, combine, islice(values, size)) for size in sizes]


def _integers(op: Operation, name: str) -> list[int]:
    items = op.attr(name, ir.ArrayAttr).values
    return [item.value for item in items if isinstance(item, ir.IntegerAttr)]


def _reduction(builder: Builder, kind: str, type_: ir.Type) -> tuple[Value, ir.Region]:
    """The initial value, and the region for `scf.reduce`."""
    combine, identity = _REDUCTIONS[kind]
    if isinstance(identity, str):
        width = type_.width if isinstance(type_, ir.IntegerType) else 32
        identity = -(2 ** (width - 1)) if identity == _LOWEST else 2 ** (width - 1) - 1
    region = builder.region(
        [type_, type_], "scf.reduce.return", lambda a, b: [combine(builder, a, b)]
    )
    return arith.constant(builder, identity, type_), region


def _parallel(builder: Builder, op: Operation) -> Sequence[Value]:
    lower_map = op.attr("lowerBoundsMap", AffineMapAttr)
    split = lower_map.dims + lower_map.symbols
    groups = {
        "lowerBound": _bounds(builder, op, "lower", arith.maxsi, op.operands[:split]),
        "upperBound": _bounds(builder, op, "upper", arith.minsi, op.operands[split:]),
        "step": [arith.constant(builder, step) for step in _integers(op, "steps")],
    }
    kinds = [arith.ATOMIC_KINDS[number] for number in _integers(op, "reductions")]
    if "assign" in kinds:
        raise op.unsupported("cannot reduce by assignment")
    types = types_of(op.results)
    reductions = [_reduction(builder, *pair) for pair in zip(kinds, types, strict=True)]
    groups["initVals"] = [initial for initial, _ in reductions]
    yielded, combiners = op.body.terminator, [region for _, region in reductions]
    Builder.ahead_of(yielded).create("scf.reduce", yielded.operands, (), None, combiners)
    yielded.erase()
    body = op.regions[0].take()
    return builder.create_by_group("scf.parallel", groups, types, None, [body]).results


def _inner_sizes(builder: Builder, op: Operation) -> list[Value]:
    """The basis without the outermost size, which the op may leave out."""
    basis = [arith.as_value(builder, size) for size in mixed(op, "dynamic_basis", "static_basis")]
    return basis[1:] if len(basis) == len(op.group("multi_index")) else basis


def _delinearize(builder: Builder, op: Operation) -> Sequence[Value]:
    rest, indices = op.operand("linear_index"), []
    for size in reversed(_inner_sizes(builder, op)):
        indices.append(_modulo(builder, rest, size))
        rest = arith.floordivsi(builder, rest, size)
    return [rest, *reversed(indices)]


def _linearize(builder: Builder, op: Operation) -> Sequence[Value]:
    linear, *inner = op.group("multi_index") or [arith.constant(builder, 0)]
    for index, size in zip(inner, _inner_sizes(builder, op), strict=True):
        linear = arith.addi(builder, arith.muli(builder, linear, size), index)
    return [linear]


_LOWERINGS: dict[str, Lowering] = {
    "affine.apply": lambda builder, op: _apply(builder, op, "map", op.operands),
    "affine.delinearize_index": _delinearize,
    "affine.for": _for,
    "affine.if": _if,
    "affine.linearize_index": _linearize,
    "affine.load": _access("memref.load"),
    "affine.max": _extremum(arith.maxsi),
    "affine.min": _extremum(arith.minsi),
    "affine.parallel": _parallel,
    "affine.prefetch": lambda builder, op: (),
    "affine.store": _access("memref.store"),
    "affine.vector_load": _access("vector.load"),
    "affine.vector_store": _access("vector.store"),
    "affine.yield": lambda builder, op: scf.yield_(builder, op.operands).results,
}
REWRITTEN_OPS = tuple(_LOWERINGS)
