"""The `affine` dialect. Any index value may serve as a dimension or a symbol."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects.affine import syntax
from spirvana.dialects.arith.ops import ATOMIC_KINDS, check_atomic_kind
from spirvana.dialects.common import checks
from spirvana.dialects.common.checks import AFFINE_MAP, check_count, shaped, types_of
from spirvana.dialects.common.folding import fold_elements
from spirvana.dialects.common.syntax import PREFETCH_ATTRIBUTES, PREFETCH_SYNTAX, mixed_list
from spirvana.ir import INDEX, AffineMapAttr, Dialect, Operation, Trait
from spirvana.ir import attribute_kinds as kinds
from spirvana.ir.constraints import ANY, MEMREF, VECTOR, element_of

if TYPE_CHECKING:
    from spirvana.dialects.common.folding import Bits, Constants, Folded

dialect = Dialect("affine")
dialect.unsupported = ("dma_start", "dma_wait")


def _check_inputs(op: Operation, attribute: str, group: str) -> None:
    function = op.attributes[attribute]
    assert isinstance(function, AffineMapAttr | ir.IntegerSetAttr)
    wanted = function.dims + function.symbols
    check_count(op, f"operands for {function}", len(op.group(group)), wanted)


def _check_bound(op: Operation, attribute: str, group: str) -> None:
    _check_inputs(op, attribute, group)
    if not op.attr(attribute, AffineMapAttr).results:
        raise op.invalid(f"needs a result in '{attribute}'")


def _verify_value(op: Operation) -> None:
    _check_bound(op, "map", "operands")
    if op.name == "affine.apply":
        check_count(op, "result in its map", len(op.attr("map", AffineMapAttr).results), 1)


def _fold_value(op: Operation, constants: Constants) -> Folded:
    map_ = op.attr("map", AffineMapAttr)

    def evaluate(*operands: Bits) -> int | None:
        inputs = [ir.AffineConstant(operand.signed) for operand in operands]
        results = [e.substitute(inputs[: map_.dims], inputs[map_.dims :]) for e in map_.results]
        numbers = [result.value for result in results if isinstance(result, ir.AffineConstant)]
        choose = max if op.name == "affine.max" else min
        return choose(numbers) if len(numbers) == len(results) else None

    if len(map_.results) == 1 and isinstance(map_.results[0], ir.AffineDim | ir.AffineSymbol):
        only = map_.results[0]
        first = map_.dims if isinstance(only, ir.AffineSymbol) else 0
        return [op.operands[first + only.position]]
    return fold_elements(evaluate, constants, INDEX)


for _name in ("apply", "min", "max"):
    dialect.op(
        _name,
        operands={"operands*": INDEX},
        results={"result": INDEX},
        attributes={"map": AFFINE_MAP},
        traits=[Trait.PURE],
        syntax="{applied}{attrs}",
        directives={"applied": syntax.applied("map", "operands")},
        verify=_verify_value,
        fold=_fold_value,
    )


def _verify_access(op: Operation) -> None:
    _check_inputs(op, "map", "indices")
    memref = shaped(op, "memref")
    check_count(
        op, f"indices for {memref}", len(op.attr("map", AffineMapAttr).results), memref.rank
    )
    if op.name.startswith("affine.vector_"):
        checks.check_same_element(op, memref, (op.results or op.operands)[0].type)


def _has_plain_operands(op: Operation) -> bool:
    """MLIR cannot read `%results#1` inside an affine expression."""
    return all(len(value.op.results) == 1 for value in op.operands if value.op)


_ACCESS = {
    "has_custom_form": _has_plain_operands,
    "directives": {"subscripts": syntax.SUBSCRIPTS},
    "verify": _verify_access,
}
for _prefix, _value, _type in (
    ("", element_of("memref"), ""),
    ("vector_", VECTOR, ", {value:type}"),
):
    _syntax = "{memref}{subscripts}{attrs} : {memref:type}" + _type
    dialect.op(
        f"{_prefix}load",
        operands={"memref": MEMREF, "indices*": INDEX},
        results={"value": _value},
        traits=[Trait.READS],
        attributes={"map": AFFINE_MAP},
        syntax=_syntax,
        **_ACCESS,
    )
    dialect.op(
        f"{_prefix}store",
        operands={"value": _value, "memref": MEMREF, "indices*": INDEX},
        attributes={"map": AFFINE_MAP},
        syntax="{value}, " + _syntax,
        **_ACCESS,
    )
dialect.op(
    "prefetch",
    operands={"memref": MEMREF, "indices*": INDEX},
    attributes={"map": AFFINE_MAP, **PREFETCH_ATTRIBUTES},
    syntax="{memref}{subscripts}" + PREFETCH_SYNTAX,
    **_ACCESS,
)


def _verify_for(op: Operation) -> None:
    for side in ("lower", "upper"):
        _check_bound(op, f"{side}BoundMap", f"{side}BoundOperands")
    if op.attr("step", ir.IntegerAttr).value <= 0:
        raise op.invalid("needs a positive step")
    carried = types_of(op.group("inits"))
    checks.check_types(op, "results", op.results, carried)
    checks.check_body(op, op.regions[0], [INDEX, *carried], carried)


def _verify_if(op: Operation) -> None:
    _check_inputs(op, "condition", "operands")
    checks.check_branches(op)


def _verify_parallel(op: Operation) -> None:
    steps, inputs = syntax.integers(op, "steps"), 0
    if min(steps, default=1) <= 0:
        raise op.invalid("needs positive steps")
    for side in ("lower", "upper"):
        map_ = op.attr(f"{side}BoundsMap", AffineMapAttr)
        inputs += map_.dims + map_.symbols
        count = op.attr(f"{side}BoundsGroups", ir.DenseElementsAttr).type.count
        check_count(op, f"{side} bounds", count, len(steps))
        groups = syntax.integers(op, f"{side}BoundsGroups")
        if min(groups, default=1) <= 0 or sum(groups) != len(map_.results):
            raise op.invalid(f"needs one or more expressions for each {side} bound")
    check_count(op, "operands", len(op.operands), inputs)
    check_count(op, "reductions", len(syntax.integers(op, "reductions")), len(op.results))
    for kind, result in zip(syntax.integers(op, "reductions"), op.results, strict=True):
        check_atomic_kind(op, kind, result.type)
    checks.check_body(op, op.regions[0], [INDEX] * len(steps), types_of(op.results))


_STRUCTURED = {
    "results": {"results*": ANY},
    "traits": [Trait.RECURSIVE],
    "terminator": "affine.yield",
}
dialect.op(
    "for",
    operands={"lowerBoundOperands*": INDEX, "upperBoundOperands*": INDEX, "inits*": ANY},
    attributes={
        "lowerBoundMap": AFFINE_MAP,
        "upperBoundMap": AFFINE_MAP,
        "step": kinds.integer_kind(INDEX),
    },
    regions="region",
    syntax="{loop}{attrs}",
    directives={"loop": syntax.FOR},
    verify=_verify_for,
    **_STRUCTURED,
)
dialect.op(
    "if",
    operands={"operands*": INDEX},
    attributes={"condition": kinds.attr_of("an affine set", ir.IntegerSetAttr)},
    regions="thenRegion elseRegion",
    syntax="{applied}{? -> {results:results}} {thenRegion}{? else {elseRegion}}{attrs}",
    directives={"applied": syntax.applied("condition", "operands")},
    verify=_verify_if,
    **_STRUCTURED,
)
_GROUP_SIZES = kinds.AttrKind(
    "elements of type i32",
    lambda a: isinstance(a, ir.DenseElementsAttr) and a.type.element is ir.I32,
)
dialect.op(
    "parallel",
    operands={"mapOperands*": INDEX},
    attributes={
        "lowerBoundsMap": AFFINE_MAP,
        "upperBoundsMap": AFFINE_MAP,
        "lowerBoundsGroups": _GROUP_SIZES,
        "upperBoundsGroups": _GROUP_SIZES,
        "steps": kinds.list_kind(kinds.I64_ATTR),
        "reductions": kinds.list_kind(kinds.keyword_kind(ATOMIC_KINDS)),
    },
    regions="region",
    syntax="{loop}{attrs}",
    directives={"loop": syntax.PARALLEL},
    has_custom_form=_has_plain_operands,
    verify=_verify_parallel,
    **_STRUCTURED,
)
dialect.op(
    "yield",
    operands={"operands*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["affine.for", "affine.if", "affine.parallel"],
    syntax="{attrs}{? {operands:typed}}",
)


def _verify_basis(op: Operation) -> None:
    checks.check_mixed(op, "dynamic_basis", "static_basis")
    basis = op.ints("static_basis")
    if len(op.group("multi_index")) - len(basis) not in (0, 1):
        raise op.invalid("needs one size for each index; only the first may be left out")
    if any(ir.DYNAMIC_INDEX < size <= 0 for size in basis):
        raise op.invalid("needs positive sizes")


_BASIS = {
    "traits": [Trait.PURE],
    "directives": {"basis": mixed_list("dynamic_basis", "static_basis", "()")},
    "verify": _verify_basis,
}
dialect.op(
    "delinearize_index",
    operands={"linear_index": INDEX, "dynamic_basis*": INDEX},
    results={"multi_index*": INDEX},
    attributes={"static_basis": kinds.I64_ARRAY},
    syntax="{linear_index} into {basis}{attrs} : {multi_index:type}",
    **_BASIS,
)
dialect.op(
    "linearize_index",
    operands={"multi_index*": INDEX, "dynamic_basis*": INDEX},
    results={"linear_index": INDEX},
    attributes={"static_basis": kinds.I64_ARRAY, "disjoint": kinds.FLAG},
    syntax="{? disjoint{disjoint}} [{multi_index}] by {basis}{attrs} : {linear_index:type}",
    **_BASIS,
)
