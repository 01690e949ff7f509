"""The `vector` ops that read and write memrefs and tensors."""

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.dialects.common.checks import ALIGNMENT, TENSOR_OR_MEMREF, check_indices, shaped
from spirvana.dialects.common.syntax import CAST
from spirvana.dialects.memref.layouts import check_unit_stride
from spirvana.dialects.vector.elements import MASK, check_shape
from spirvana.ir import INDEX, AffineConstant, AffineDim, Dialect, Operation, Trait, VectorType
from spirvana.ir.attribute_kinds import BOOL_ATTR, list_kind
from spirvana.ir.constraints import ANY, MEMREF, TENSOR, VECTOR
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive


def _moved(op: Operation) -> ir.ShapedType:
    """The vector that is read or written."""
    groups = op.definition.groups(op)
    return (groups.get("valueToStore") or op.results)[0].type_as(VectorType)


def _verify_access(op: Operation) -> None:
    check_indices(op, "base")
    element, vector = shaped(op, "base").element, _moved(op)
    if element is not vector and element is not vector.element:
        raise op.invalid(f"cannot access elements of type {element} as {vector}")
    if element is not vector and vector.count > 1:
        if vector.rank > shaped(op, "base").rank:
            raise op.invalid(f"needs a memref of at least the rank of {vector}")
        check_unit_stride(op, "base")


def _verify_masked(op: Operation) -> None:
    is_indexed = op.name in ("vector.gather", "vector.scatter")
    check_indices(op, "base", "offsets" if is_indexed else "indices")
    base, vector = shaped(op, "base"), _moved(op)
    checks.check_same_element(op, base, vector)
    check_shape(op, "the mask", shaped(op, "mask"), vector.shape, ir.I1)
    if is_indexed:
        indices = shaped(op, "indices")
        element = INDEX if isinstance(indices.element, ir.FloatType) else indices.element
        check_shape(op, "the indices", indices, vector.shape, element)


def _transfer_rank(base: ir.ShapedType, vector: ir.ShapedType) -> int:
    return vector.rank - (base.element.rank if isinstance(base.element, VectorType) else 0)


def _mask_type(vector: ir.ShapedType, map_: ir.AffineMapAttr) -> VectorType:
    """A mask follows the order of the memory's dimensions, and leaves out broadcast ones."""
    results = enumerate(map_.results[: vector.rank])
    dimension_of = {axis: expr.position for axis, expr in results if isinstance(expr, AffineDim)}
    axes = sorted(dimension_of, key=dimension_of.__getitem__)
    scalable = tuple(i for i, axis in enumerate(axes) if axis in getattr(vector, "scalable", ()))
    return VectorType(tuple(vector.shape[axis] for axis in axes) or (1,), ir.I1, scalable)


def mask_shape(op: Operation) -> tuple[int, ...]:
    """That of the mask for a transfer or a gather."""
    map_ = op.attributes.get("permutation_map")
    return (
        _mask_type(_moved(op), map_) if isinstance(map_, ir.AffineMapAttr) else _moved(op)
    ).shape


def _minor_identity(base: ir.ShapedType, vector: ir.ShapedType) -> ir.AffineMapAttr:
    if base.rank == 0 and vector.shape == (1,):
        return ir.AffineMapAttr(0, 0, (AffineConstant(0),))
    return ir.projection_map(
        base.rank, range(max(base.rank - _transfer_rank(base, vector), 0), base.rank)
    )


def _transfer_types(groups: tuple[str, str]) -> Directive:
    """`{…} : type, type`. The map, the bounds and the other types have defaults that follow."""

    def parse(parser: Parser, state: OpState) -> None:
        state.attributes |= parser.optional_dictionary()
        for separator, group in zip(":,", groups, strict=True):
            parser.expect(separator)
            state.types[group] = [parser.type()]
        (base,) = state.types["base"]
        (vector,) = state.types["vector" if "vector" in groups else "valueToStore"]
        if not isinstance(base, ir.TensorType | ir.MemRefType):
            raise state.invalid(f"needs a ranked tensor or memref, not {base}")
        if not isinstance(vector, VectorType):
            raise state.invalid(f"needs a vector, not {vector}")
        map_ = state.attributes.setdefault("permutation_map", _minor_identity(base, vector))
        if not isinstance(map_, ir.AffineMapAttr):
            raise state.invalid("attribute 'permutation_map' must be an affine map")
        state.attributes.setdefault("in_bounds", ir.ArrayAttr((ir.FALSE,) * len(map_.results)))
        state.types["mask"] = [_mask_type(vector, map_)] * len(state.operands.get("mask", ()))
        state.types["padding"] = [base.element]
        state.types["result"] = checks.tensors_among(base)

    def show(printer: Printer, op: Operation) -> str:
        map_ = _minor_identity(shaped(op, "base"), _moved(op))
        defaults = {
            "permutation_map": map_,
            "in_bounds": ir.ArrayAttr((ir.FALSE,) * len(map_.results)),
        }
        shown = [name for name, default in defaults.items() if op.attributes[name] is default]
        return f"{printer.attributes(op, shown)} : {shaped(op, groups[0])}, {shaped(op, groups[1])}"

    return Directive(parse, show)


def _verify_transfer(op: Operation) -> None:
    check_indices(op, "base")
    base, vector = shaped(op, "base"), _moved(op)
    map_ = op.attr("permutation_map", ir.AffineMapAttr)
    reads = op.name == "vector.transfer_read"
    moving = [expr for expr in map_.results if not (reads and expr is AffineConstant(0))]
    axes = {expr for expr in moving if isinstance(expr, AffineDim)}
    rank = _transfer_rank(base, vector)
    if (map_.dims, map_.symbols, len(map_.results), len(axes)) != (base.rank, 0, rank, len(moving)):
        raise op.invalid(f"needs a permutation_map to {rank} distinct dimensions of {base}")
    checks.check_count(
        op, "entries in 'in_bounds'", len(op.attr("in_bounds", ir.ArrayAttr).values), rank
    )
    if mask := op.group("mask"):
        check_shape(op, "the mask", mask[0].type, mask_shape(op), ir.I1)
    if reads:
        checks.check_types(op, "padding", op.group("padding"), [base.element])
    else:
        checks.check_types(op, "results", op.results, checks.tensors_among(base))


def define(dialect: Dialect) -> None:
    aligned = {"alignment": ALIGNMENT}
    plain = {
        "attributes": {"nontemporal": BOOL_ATTR.optional(), **aligned},
        "verify": _verify_access,
    }
    masked = {"attributes": aligned, "verify": _verify_masked}
    place = {"base": MEMREF, "indices*": INDEX}
    dialect.op(
        "load",
        operands=place,
        results={"result": VECTOR},
        traits=[Trait.READS],
        syntax="{base}[{indices}]{attrs} : {base:type}, {result:type}",
        **plain,
    )
    dialect.op(
        "store",
        operands={"valueToStore": VECTOR, **place},
        syntax="{valueToStore}, {base}[{indices}]{attrs} : {base:type}, {valueToStore:type}",
        **plain,
    )
    for load, store in (("maskedload", "maskedstore"), ("expandload", "compressstore")):
        dialect.op(
            load,
            operands={**place, "mask": MASK, "pass_thru": VECTOR},
            results={"result": "pass_thru"},
            traits=[Trait.READS],
            syntax="{base}[{indices}], {mask}, {pass_thru}{attrs} "
            ": {base:type}, {mask:type}, {pass_thru:type} into {result:type}",
            **masked,
        )
        dialect.op(
            store,
            operands={**place, "mask": MASK, "valueToStore": VECTOR},
            syntax="{base}[{indices}], {mask}, {valueToStore}{attrs} "
            ": {base:type}, {mask:type}, {valueToStore:type}",
            **masked,
        )
    indexed = {"base": TENSOR_OR_MEMREF, "offsets*": INDEX, "indices": VECTOR, "mask": MASK}
    dialect.op(
        "gather",
        operands={**indexed, "pass_thru": VECTOR},
        results={"result": "pass_thru"},
        traits=[Trait.READS],
        syntax="{base}[{offsets}] [{indices}], {mask}, {pass_thru}{attrs} "
        ": {base:type}, {indices:type}, {mask:type}, {pass_thru:type} into {result:type}",
        **masked,
    )
    dialect.op(
        "scatter",
        operands={**indexed, "valueToStore": VECTOR},
        results={"result?": TENSOR},
        traits=[Trait.BUFFERS],
        syntax="{base}[{offsets}] [{indices}], {mask}, {valueToStore}{attrs} "
        ": {base:type}, {indices:type}, {mask:type}, {valueToStore:type}{? -> {result:type}}",
        **masked,
    )
    transfer = {
        "attributes": {"permutation_map": checks.AFFINE_MAP, "in_bounds": list_kind(BOOL_ATTR)},
        "verify": _verify_transfer,
    }
    dialect.op(
        "transfer_read",
        operands={"base": TENSOR_OR_MEMREF, "indices*": INDEX, "padding": ANY, "mask?": MASK},
        results={"vector": VECTOR},
        traits=[Trait.READS],
        syntax="{base}[{indices}], {padding}{?, {mask}}{types}",
        directives={"types": _transfer_types(("base", "vector"))},
        **transfer,
    )
    dialect.op(
        "transfer_write",
        operands={
            "valueToStore": VECTOR,
            "base": TENSOR_OR_MEMREF,
            "indices*": INDEX,
            "mask?": MASK,
        },
        results={"result?": TENSOR},
        traits=[Trait.BUFFERS],
        syntax="{valueToStore}, {base}[{indices}]{?, {mask}}{types}",
        directives={"types": _transfer_types(("valueToStore", "base"))},
        **transfer,
    )
    dialect.op(
        "type_cast",
        operands={"source": MEMREF},
        results={"result": MEMREF},
        traits=[Trait.PURE],
        syntax=CAST,
    )
