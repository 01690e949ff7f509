"""`lower-affine`: rewrites the `affine` dialect into `arith`, `scf`, `memref` and `vector`."""

from __future__ import annotations

import math
from itertools import islice
from typing import TYPE_CHECKING

from spirvana.ir import (
    DYNAMIC_INDEX,
    I1,
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMapAttr,
    AffineSymbol,
    ArrayAttr,
    Block,
    Builder,
    DenseElementsAttr,
    IntegerAttr,
    IntegerSetAttr,
    IntegerType,
    Operation,
    Region,
    Type,
    Value,
    scalar_attr,
)
from spirvana.transforms.index_builder import (
    arith,
    compare,
    constant,
    fold_left,
    select,
    take_region,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Rewrite = Callable[[Builder, Operation], Sequence[Value]]

_OPERATORS = {"+": "addi", "*": "muli", "floordiv": "floordivsi", "ceildiv": "ceildivsi"}
_LOWEST, _HIGHEST = "lowest", "highest"
# By the number of `arith.atomic_rmw_kind`: the combining op and its identity.
_REDUCTIONS: dict[int, tuple[str, float | str]] = {
    0: ("addf", 0.0),
    1: ("addi", 0),
    2: ("andi", -1),
    4: ("maximumf", -math.inf),
    5: ("maxnumf", math.nan),
    6: ("maxsi", _LOWEST),
    7: ("maxui", 0),
    8: ("minimumf", math.inf),
    9: ("minnumf", math.nan),
    10: ("minsi", _HIGHEST),
    11: ("minui", -1),
    12: ("mulf", 1.0),
    13: ("muli", 1),
    14: ("ori", 0),
    15: ("xori", 0),
}


def run(module: Operation) -> None:
    for op in list(module.walk()):
        if op.name in _REWRITES and op.block:
            op.replace_with(_REWRITES[op.name](Builder.ahead_of(op), op))


def _modulo(builder: Builder, a: Value, b: Value) -> Value:
    """Never negative, unlike `arith.remsi`."""
    rest = arith(builder, "remsi", a, b)
    return select(builder, compare(builder, "slt", rest, 0), arith(builder, "addi", rest, b), rest)


def expand(builder: Builder, expr: AffineExpr, inputs: Sequence[Value], dims: int) -> Value:
    if isinstance(expr, AffineDim | AffineSymbol):
        return inputs[expr.position + dims * isinstance(expr, AffineSymbol)]
    if isinstance(expr, AffineConstant):
        return constant(builder, expr.value)
    assert isinstance(expr, AffineBinary)
    lhs, rhs = (expand(builder, side, inputs, dims) for side in (expr.lhs, expr.rhs))
    if expr.kind == "mod":
        return _modulo(builder, lhs, rhs)
    return arith(builder, _OPERATORS[expr.kind], lhs, rhs)


def _apply(builder: Builder, op: Operation, name: str, inputs: Sequence[Value]) -> list[Value]:
    map_ = op.attr(name, AffineMapAttr)
    return [expand(builder, expr, inputs, map_.dims) for expr in map_.results]


def _extremum(name: str) -> Rewrite:
    return lambda builder, op: [fold_left(builder, name, _apply(builder, op, "map", op.operands))]


def _access(name: str, leading: int) -> Rewrite:
    """For an op whose indices follow `leading` other operands."""

    def rewrite(builder: Builder, op: Operation) -> Sequence[Value]:
        operands = [*op.operands[:leading], *_apply(builder, op, "map", op.operands[leading:])]
        attributes = {key: value for key, value in op.attributes.items() if key != "map"}
        return builder.create(name, operands, _types(op), attributes).results

    return rewrite


def _types(op: Operation) -> list[Type]:
    return [result.type for result in op.results]


def _for(builder: Builder, op: Operation) -> Sequence[Value]:
    lower, upper, _ = op.ints("operandSegmentSizes")
    operands = (
        fold_left(builder, "maxsi", _apply(builder, op, "lowerBoundMap", op.operands[:lower])),
        fold_left(builder, "minsi", _apply(builder, op, "upperBoundMap", op.operands[lower:])),
        constant(builder, op.attr("step", IntegerAttr).value),
        *op.operands[lower + upper :],
    )
    kept = {key: value for key, value in op.attributes.items() if "." in key}
    return builder.create(
        "scf.for", operands, _types(op), kept, [take_region(op.regions[0])]
    ).results


def _if(builder: Builder, op: Operation) -> Sequence[Value]:
    rules = op.attr("condition", IntegerSetAttr)
    tests = [
        compare(
            builder, "eq" if equal else "sge", expand(builder, expr, op.operands, rules.dims), 0
        )
        for expr, equal in rules.constraints
    ]
    condition = fold_left(builder, "andi", tests) if tests else constant(builder, 1, I1)
    regions = [take_region(region) for region in op.regions]
    return builder.create("scf.if", [condition], _types(op), None, regions).results


def _bounds(
    builder: Builder, op: Operation, side: str, name: str, inputs: Sequence[Value]
) -> list[Value]:
    values = iter(_apply(builder, op, f"{side}BoundsMap", inputs))
    groups = op.attr(f"{side}BoundsGroups", DenseElementsAttr)
    sizes = [int(size.value) for size in groups.scalars()]
    sizes *= groups.type.count // max(len(sizes), 1)
    return [fold_left(builder, name, islice(values, size)) for size in sizes]


def _integers(op: Operation, name: str) -> list[int]:
    return [item.value for item in op.attr(name, ArrayAttr).values if isinstance(item, IntegerAttr)]


def _parallel(builder: Builder, op: Operation) -> Sequence[Value]:
    lower_map = op.attr("lowerBoundsMap", AffineMapAttr)
    split = lower_map.dims + lower_map.symbols
    groups = [
        _bounds(builder, op, "lower", "maxsi", op.operands[:split]),
        _bounds(builder, op, "upper", "minsi", op.operands[split:]),
        [constant(builder, step) for step in _integers(op, "steps")],
        [],
    ]
    combiners = []
    for kind, type_ in zip(_integers(op, "reductions"), _types(op), strict=True):
        if kind not in _REDUCTIONS:
            raise op.unsupported("cannot reduce by assignment")
        name, identity = _REDUCTIONS[kind]
        if isinstance(identity, str):
            reach = 1 << ((type_.width if isinstance(type_, IntegerType) else 32) - 1)
            identity = -reach if identity == _LOWEST else reach - 1
        groups[3].append(
            builder.value("arith.constant", (), type_, value=scalar_attr(identity, type_))
        )
        with builder.inside(Block((type_, type_))) as block:
            builder.create("scf.reduce.return", [arith(builder, name, *block.arguments)])
        combiners.append(Region([block]))
    yielded = op.body.terminator
    Builder.ahead_of(yielded).create("scf.reduce", yielded.operands, (), None, combiners)
    yielded.erase()
    body = [take_region(op.regions[0])]
    return builder.create_segmented("scf.parallel", groups, _types(op), None, body).results


def _basis(builder: Builder, op: Operation, count: int, first: int) -> list[Value]:
    """The sizes of all of `count` dimensions but the outermost."""
    dynamic = iter(op.operands[first:])
    sizes = op.ints("static_basis")
    basis = [next(dynamic) if n == DYNAMIC_INDEX else constant(builder, n) for n in sizes]
    return basis[len(basis) - count + 1 :]


def _delinearize(builder: Builder, op: Operation) -> Sequence[Value]:
    rest, indices = op.operands[0], []
    for size in reversed(_basis(builder, op, len(op.results), 1)):
        indices.append(_modulo(builder, rest, size))
        rest = arith(builder, "floordivsi", rest, size)
    return [rest, *reversed(indices)]


def _linearize(builder: Builder, op: Operation) -> Sequence[Value]:
    count = op.ints("operandSegmentSizes")[0]
    linear = op.operands[0] if count else constant(builder, 0)
    for index, size in zip(op.operands[1:count], _basis(builder, op, count, count), strict=True):
        linear = arith(builder, "addi", arith(builder, "muli", linear, size), index)
    return [linear]


def _yield(builder: Builder, op: Operation) -> Sequence[Value]:
    return builder.create("scf.yield", op.operands).results


_REWRITES: dict[str, Rewrite] = {
    "affine.apply": lambda builder, op: _apply(builder, op, "map", op.operands),
    "affine.delinearize_index": _delinearize,
    "affine.for": _for,
    "affine.if": _if,
    "affine.linearize_index": _linearize,
    "affine.load": _access("memref.load", 1),
    "affine.max": _extremum("maxsi"),
    "affine.min": _extremum("minsi"),
    "affine.parallel": _parallel,
    "affine.prefetch": lambda builder, op: (),
    "affine.store": _access("memref.store", 2),
    "affine.vector_load": _access("vector.load", 1),
    "affine.vector_store": _access("vector.store", 2),
    "affine.yield": _yield,
}
REWRITTEN_OPS = tuple(_REWRITES)
