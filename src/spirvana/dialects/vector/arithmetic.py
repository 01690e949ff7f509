"""The `vector` ops that compute, and those that mask and print."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from spirvana import ir
from spirvana.dialects.arith.ops import FAST
from spirvana.dialects.common import checks, syntax
from spirvana.dialects.common.checks import check_combining_kind, shaped
from spirvana.dialects.vector.elements import MASK, check_shape
from spirvana.dialects.vector.memory import mask_shape
from spirvana.ir import Dialect, Operation, Trait, VectorType
from spirvana.ir import attribute_kinds as kinds
from spirvana.ir.constraints import ANY, FLOAT, VECTOR, Constraint, Derived, element_of
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.syntax import Directive

_KINDS = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf"
_TRAITS = ("indexing_maps", "iterator_types", "kind")
_OF_FLOATS = Constraint(
    "a vector of floats", lambda t: isinstance(t, VectorType) and FLOAT.accepts(t.element)
)


def _verify_reduction(op: Operation) -> None:
    if shaped(op, "vector").rank > 1:
        raise op.invalid("needs a vector of rank 0 or 1; use vector.multi_reduction")
    check_combining_kind(op, "kind", op.result.type)


def _check_reduced(op: Operation, what: str, found: ir.Type, axes: tuple[int, ...]) -> None:
    source = shaped(op, "source")
    if len(set(axes) & set(range(source.rank))) < len(axes):
        raise op.invalid(f"needs distinct dimensions of {source}, not {list(axes)}")
    kept = [size for axis, size in enumerate(source.shape) if axis not in axes]
    check_shape(op, what, found, kept, source.element)
    check_combining_kind(op, "kind", source)


def _verify_scan(op: Operation) -> None:
    axis = op.attr("reduction_dim", ir.IntegerAttr).value
    _check_reduced(op, "the initial value", op.operands[1].type, (axis,))


def contraction_sizes(op: Operation) -> list[int]:
    """The extent of each loop of a `vector.contract`."""
    loops, maps = len(syntax.iterator_types(op)), checks.affine_maps(op)
    checks.check_count(op, "indexing maps", len(maps), 3)
    sizes: dict[int, int] = {}
    for map_, type_ in zip(maps, checks.types_of(op.operands), strict=True):
        shape = type_.shape if isinstance(type_, VectorType) else ()
        axes = [expr.position for expr in map_.results if isinstance(expr, ir.AffineDim)]
        are_distinct_dimensions = len(set(axes)) == len(map_.results) == len(shape)
        if (map_.dims, map_.symbols) != (loops, 0) or not are_distinct_dimensions:
            raise op.invalid(f"needs distinct dimensions, of {loops}, for {type_}, not {map_}")
        for axis, size in zip(axes, shape, strict=True):
            if sizes.setdefault(axis, size) != size:
                raise op.invalid(f"gives d{axis} both the sizes {sizes[axis]} and {size}")
    checks.check_count(op, "loops that index an operand", len(sizes), loops)
    return [sizes[axis] for axis in range(loops)]


def _verify_contract(op: Operation) -> None:
    contraction_sizes(op)
    checks.check_same_element(op, *checks.types_of(op.operands[:2]))
    check_combining_kind(op, "kind", op.result.type)
    lhs, rhs, kept = (map_.results for map_ in checks.affine_maps(op))
    if not set(kept) <= {*lhs, *rhs}:
        raise op.invalid("has a dimension in its result that neither factor has")
    for axis, iterator in enumerate(syntax.iterator_types(op)):
        is_kept = ir.AffineDim(axis) in kept
        if is_kept and iterator != "parallel":
            raise op.invalid("needs exactly the parallel loops in its result")
        if iterator == "parallel" and not is_kept:
            raise op.unsupported("needs every parallel loop in its result")


def _outer_product(known: Mapping[str, Any]) -> ir.Type | None:
    lhs, rhs = known["lhs"], known["rhs"]
    if not isinstance(lhs, VectorType) or lhs.rank != 1 or ir.element_type(rhs) is not lhs.element:
        return None
    if not isinstance(rhs, VectorType):
        return lhs if rhs is lhs.element else None
    scalable = lhs.scalable + (1,) * len(rhs.scalable)
    return VectorType(lhs.shape + rhs.shape, lhs.element, scalable) if rhs.rank == 1 else None


def _parse_masked(parser: Parser, state: OpState) -> None:
    region = parser.region()
    state.regions["maskRegion"] = [region]
    ops = region.blocks[0].ops
    if len(ops) == 2 and not ops[1].operands:
        ops[1].set_operands(ops[0].results)


_MASK_SHAPES: dict[str, Callable[[Operation], Sequence[int]]] = {
    "vector.transfer_read": mask_shape,
    "vector.transfer_write": mask_shape,
    "vector.gather": mask_shape,
    "vector.reduction": lambda op: shaped(op, "vector").shape,
    "vector.multi_reduction": lambda op: shaped(op, "source").shape,
    "vector.outerproduct": lambda op: shaped(op, "result").shape,
    "vector.contract": contraction_sizes,
}


def _verify_mask(op: Operation) -> None:
    checks.check_body(op, op.regions[0], [], checks.types_of(op.results))
    *masked, terminator = op.body.ops
    if len(masked) > 1 or (masked and list(terminator.operands) != masked[0].results):
        raise op.invalid("must hold one op, and give its results")
    for inner in masked:
        if inner.name not in _MASK_SHAPES:
            raise inner.invalid("cannot be masked")
        check_shape(op, "the mask", op.operands[0].type, _MASK_SHAPES[inner.name](inner), ir.I1)


def define(dialect: Dialect) -> None:
    kind = dialect.enum("kind", _KINDS.split())
    iterator = dialect.enum("iterator_type", syntax.ITERATORS)
    punctuation = dialect.enum(
        "punctuation", ["no_punctuation", "newline", "comma", "open", "close"]
    )
    adding = {"kind": kind.angled.optional(kind("add"))}
    dialect.op(
        "fma",
        operands={"lhs": _OF_FLOATS, "rhs": "lhs", "acc": "lhs"},
        results={"result": "lhs"},
        traits=[Trait.PURE],
        syntax="{lhs}, {rhs}, {acc}{attrs} : {lhs:type}",
    )
    dialect.op(
        "reduction",
        operands={"vector": VECTOR, "acc?": "dest"},
        results={"dest": element_of("vector")},
        attributes={"kind": kind.angled, **FAST[0]},
        traits=[Trait.PURE],
        syntax="{kind}, {vector}{?, {acc}}" + FAST[1] + "{attrs} : {vector:type} into {dest:type}",
        verify=_verify_reduction,
    )
    dialect.op(
        "multi_reduction",
        operands={"source": VECTOR, "acc": "dest"},
        results={"dest": ANY},
        attributes={"kind": kind.angled, "reduction_dims": kinds.I64_ARRAY},
        traits=[Trait.PURE],
        syntax="{kind}, {source}, {acc}{attrs} {reduction_dims} : {source:type} to {dest:type}",
        verify=lambda op: _check_reduced(
            op, "the result", op.result.type, op.ints("reduction_dims")
        ),
    )
    dialect.op(
        "scan",
        operands={"source": VECTOR, "initial_value": VECTOR},
        results={"dest": "source", "accumulated_value": "initial_value"},
        attributes={
            "kind": kind.angled,
            "reduction_dim": kinds.I64_ATTR,
            "inclusive": kinds.BOOL_ATTR,
        },
        traits=[Trait.PURE],
        syntax="{kind}, {source}, {initial_value}{attrs} : {source:type}, {initial_value:type}",
        verify=_verify_scan,
    )
    dialect.op(
        "contract",
        operands={"lhs": VECTOR, "rhs": VECTOR, "acc": "result"},
        results={"result": ANY},
        attributes={
            "indexing_maps": checks.AFFINE_MAPS,
            "iterator_types": kinds.list_kind(iterator.angled),
            **adding,
        },
        traits=[Trait.PURE],
        syntax="{traits} {lhs}, {rhs}, {acc}{attrs} "
        ": {lhs:type}, {rhs:type}{ignored} into {result:type}",
        directives={
            # MLIR lets the accumulator's type follow, and never prints it.
            "ignored": Directive(
                lambda parser, _: parser.accept(",") and parser.type(), lambda *_: ""
            ),
            "traits": Directive(
                syntax.parse_traits, lambda _, op: syntax.show_traits(op, _TRAITS), _TRAITS
            ),
        },
        verify=_verify_contract,
    )
    dialect.op(
        "outerproduct",
        operands={"lhs": VECTOR, "rhs": ANY, "acc?": "result"},
        results={"result": Derived(_outer_product)},
        attributes=adding,
        traits=[Trait.PURE],
        syntax="{lhs}, {rhs}{?, {acc}}{attrs} : {lhs:type}, {rhs:type}",
        verify=lambda op: check_combining_kind(op, "kind", op.result.type),
    )
    dialect.op(
        "mask",
        operands={"mask": MASK, "passthru?": Derived(lambda known: known["results"][:1])},
        results={"results*": ANY},
        regions="maskRegion",
        traits=[Trait.RECURSIVE],
        terminator="vector.yield",
        syntax="{mask}{?, {passthru}} {masked}{attrs} : {mask:type}{? -> {results:results}}",
        directives={
            "masked": Directive(_parse_masked, lambda printer, op: printer.region(op.regions[0]))
        },
        verify=_verify_mask,
    )
    dialect.op(
        "yield",
        operands={"operands*": ANY},
        traits=[Trait.PURE, Trait.TERMINATOR],
        parents=["vector.mask"],
        syntax="{attrs}{? {operands:typed}}",
    )
    dialect.op(
        "print",
        operands={"source?": ANY},
        attributes={
            "punctuation": punctuation.angled.optional(punctuation("newline")),
            "stringLiteral": kinds.STRING_ATTR.optional(),
        },
        syntax="{? {source} : {source:type}}{? str {stringLiteral}}"
        "{? punctuation {punctuation}}{attrs}",
    )
