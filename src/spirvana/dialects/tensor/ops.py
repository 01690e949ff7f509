"""The `tensor` dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects.common import checks, views
from spirvana.dialects.common.checks import ANY_TENSOR, shaped
from spirvana.dialects.common.folding import constant_int, filled, fold_identity, splat_value
from spirvana.dialects.common.syntax import CAST, mixed_list
from spirvana.ir import DYNAMIC, DYNAMIC_INDEX, INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import FLAG, I64_ARRAY, I64_ATTR
from spirvana.ir.constraints import ANY, TENSOR, element_of

if TYPE_CHECKING:
    from spirvana.dialects.common.folding import Constants, Folded

dialect = Dialect("tensor")
views.define_reshapes(dialect, TENSOR)
views.define_shape_ops(dialect, ANY_TENSOR, TENSOR)

dialect.op(
    "empty",
    operands={"dynamicSizes*": INDEX},
    results={"result": TENSOR},
    traits=[Trait.PURE],
    syntax="({dynamicSizes}){attrs} : {result:type}",
    verify=lambda op: checks.check_dynamic_sizes(op, "dynamicSizes"),
)
dialect.op(
    "splat",
    operands={"input": element_of("aggregate"), "dynamicSizes*": INDEX},
    results={"aggregate": TENSOR},
    traits=[Trait.PURE],
    syntax="{input}{?[{dynamicSizes}]}{attrs} : {aggregate:type}",
    verify=lambda op: checks.check_dynamic_sizes(op, "dynamicSizes"),
    fold=lambda op, known: (value := splat_value(known[0])) and filled(value, op.result.type),
)


def _verify_cast(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    checks.check_compatible(op, source, result)
    if op.name == "tensor.cast":
        checks.check_same_element(op, source, result)
    elif len({getattr(ir.element_type(type_), "width", type_) for type_ in (source, result)}) > 1:
        raise op.invalid(f"needs elements of the same width in {source} and {result}")


for _name in ("cast", "bitcast"):
    dialect.op(
        _name,
        operands={"source": ANY_TENSOR},
        results={"result": ANY_TENSOR},
        traits=[Trait.PURE],
        syntax=CAST,
        verify=_verify_cast,
        fold=fold_identity,
    )


def _fold_extract(op: Operation, constants: Constants) -> Folded:
    if value := splat_value(constants[0]):
        return [value]
    position, source = 0, op.operands[0].op
    for size, index in zip(shaped(op, "tensor").shape, op.operands[1:], strict=True):
        known = constant_int(index)
        if known is None or not 0 <= known < size:
            return None
        position = position * size + known
    if source and source.name == "tensor.from_elements":
        return [source.operands[position]]
    if isinstance(constants[0], ir.DenseElementsAttr):
        size = ir.byte_size(op.result.type)
        data = constants[0].data[position * size : (position + 1) * size]
        value = splat_value(ir.DenseElementsAttr(constants[0].type, data))
    return [value] if value else None


dialect.op(
    "extract",
    operands={"tensor": TENSOR, "indices*": INDEX},
    results={"result": element_of("tensor")},
    traits=[Trait.PURE],
    syntax="{tensor}[{indices}]{attrs} : {tensor:type}",
    verify=lambda op: checks.check_indices(op, "tensor"),
    fold=_fold_extract,
)
dialect.op(
    "insert",
    operands={"scalar": element_of("dest"), "dest": TENSOR, "indices*": INDEX},
    results={"result": "dest"},
    traits=[Trait.PURE],
    syntax="{scalar} into {dest}[{indices}]{attrs} : {dest:type}",
    verify=lambda op: checks.check_indices(op, "dest"),
)


def _verify_from_elements(op: Operation) -> None:
    result = shaped(op, "result")
    if not result.is_static:
        raise op.invalid(f"needs a static shape, not {result}")
    checks.check_count(op, f"elements for {result}", len(op.operands), result.count)


dialect.op(
    "from_elements",
    operands={"elements*": element_of("result")},
    results={"result": TENSOR},
    traits=[Trait.PURE],
    syntax="{elements}{attrs} : {result:type}",
    verify=_verify_from_elements,
)


def _fold_slice(op: Operation, _: Constants) -> Folded:
    whole = op.operands[0 if op.name == "tensor.extract_slice" else 1].type
    same = op.operands[0].type is op.result.type and views.is_whole(op, whole, op.result.type)
    return op.operands[:1] if same else None


dialect.op(
    "extract_slice",
    **views.slice_fields({"source": TENSOR}),
    results={"result": TENSOR},
    traits=[Trait.PURE],
    syntax="{source}" + views.SLICE + "{attrs} : {source:type} to {result:type}",
    verify=lambda op: views.check_slice(op, shaped(op, "source"), shaped(op, "result")),
    fold=_fold_slice,
)
_INSERTS: dict[str, dict[str, object]] = {
    "insert_slice": {"results": {"result": "dest"}, "traits": [Trait.PURE], "fold": _fold_slice},
    "parallel_insert_slice": {"parents": ["scf.forall.in_parallel"]},
}
for _name, _fields in _INSERTS.items():
    dialect.op(
        _name,
        **views.slice_fields({"source": TENSOR, "dest": TENSOR}),
        syntax="{source} into {dest}" + views.SLICE + "{attrs} : {source:type} into {dest:type}",
        verify=lambda op: views.check_slice(op, shaped(op, "dest"), shaped(op, "source")),
        **_fields,
    )


def _check_generator(op: Operation) -> None:
    result = shaped(op, "result")
    checks.check_body(op, op.regions[0], [INDEX] * result.rank, [result.element])


def _verify_generate(op: Operation) -> None:
    checks.check_dynamic_sizes(op, "dynamicExtents")
    _check_generator(op)


def _verify_pad(op: Operation) -> None:
    source, result = shaped(op, "source"), shaped(op, "result")
    for name in ("low", "high"):
        checks.check_mixed(op, name, f"static_{name}", source.rank)
    checks.check_same_element(op, source, result)
    padded = [
        DYNAMIC if size == DYNAMIC or DYNAMIC_INDEX in pads else size + sum(pads)
        for size, *pads in zip(
            source.shape, op.ints("static_low"), op.ints("static_high"), strict=True
        )
    ]
    if not checks.compatible(padded, result.shape):
        raise op.invalid(f"gives {result.replace(shape=tuple(padded))}, not {result}")
    _check_generator(op)


dialect.op(
    "generate",
    operands={"dynamicExtents*": INDEX},
    results={"result": TENSOR},
    regions="body",
    traits=[Trait.RECURSIVE],
    terminator="tensor.yield",
    syntax="{dynamicExtents} {body}{attrs} : {result:type}",
    verify=_verify_generate,
)
dialect.op(
    "pad",
    operands={"source": TENSOR, "low*": INDEX, "high*": INDEX},
    results={"result": TENSOR},
    attributes={"static_low": I64_ARRAY, "static_high": I64_ARRAY, "nofold": FLAG},
    regions="region",
    traits=[Trait.RECURSIVE],
    terminator="tensor.yield",
    syntax="{source}{? nofold{nofold}} low{lows} high{highs} {region}{attrs} "
    ": {source:type} to {result:type}",
    directives={f"{name}s": mixed_list(name, f"static_{name}") for name in ("low", "high")},
    verify=_verify_pad,
)
dialect.op(
    "yield",
    operands={"value": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["tensor.generate", "tensor.pad"],
    syntax="{value}{attrs} : {value:type}",
)


def _verify_concat(op: Operation) -> None:
    result, axis = shaped(op, "result"), op.attr("dim", ir.IntegerAttr).value
    inputs = [value.type_as(ir.ShapedType) for value in op.operands]
    if not inputs or any(type_.rank != result.rank for type_ in inputs):
        raise op.invalid(f"needs one or more inputs of rank {result.rank}")
    if not 0 <= axis < result.rank:
        raise op.invalid(f"joins along dimension {axis}, which {result} lacks")
    checks.check_same_element(op, result, *inputs)
    for position, size in enumerate(result.shape):
        sizes = [type_.shape[position] for type_ in inputs]
        if position == axis:
            sizes = [] if DYNAMIC in sizes else [sum(sizes)]
        if len({size, *sizes} - {DYNAMIC}) > 1:
            raise op.invalid(f"has inputs that do not make up dimension {position} of {result}")


dialect.op(
    "concat",
    operands={"inputs*": TENSOR},
    results={"result": TENSOR},
    attributes={"dim": I64_ATTR},
    traits=[Trait.PURE],
    syntax="dim({dim}) {inputs}{attrs} : {signature}",
    verify=_verify_concat,
)


def _verify_indexed(op: Operation) -> None:
    """For gather and scatter: the slices' shape is that of the indices, then of the whole."""
    gathers = op.name == "tensor.gather"
    whole, slices = (
        shaped(op, name) for name in (("source", "result") if gathers else ("dest", "source"))
    )
    axes, indices = op.ints("gather_dims" if gathers else "scatter_dims"), shaped(op, "indices")
    if not axes or list(axes) != sorted(set(axes) & set(range(whole.rank))):
        raise op.invalid(f"needs dimensions of {whole} in increasing order")
    if indices.shape[-1:] != (len(axes),) or not isinstance(
        indices.element, ir.IntegerType | ir.IndexType
    ):
        raise op.invalid(f"needs {len(axes)} integers in the last dimension of its indices")
    checks.check_same_element(op, whole, slices)
    full = tuple(1 if axis in axes else size for axis, size in enumerate(whole.shape))
    reduced = tuple(size for axis, size in enumerate(whole.shape) if axis not in axes)
    if slices.shape not in (indices.shape[:-1] + full, indices.shape[:-1] + reduced):
        raise op.invalid(f"needs {slices.replace(shape=indices.shape[:-1] + full)}, not {slices}")


dialect.op(
    "gather",
    operands={"source": TENSOR, "indices": TENSOR},
    results={"result": TENSOR},
    attributes={"gather_dims": I64_ARRAY, "unique": FLAG},
    traits=[Trait.PURE],
    syntax="{source}[{indices}] gather_dims({gather_dims}){? unique{unique}}{attrs} : {signature}",
    verify=_verify_indexed,
)
dialect.op(
    "scatter",
    operands={"source": TENSOR, "dest": TENSOR, "indices": TENSOR},
    results={"result": "dest"},
    attributes={"scatter_dims": I64_ARRAY, "unique": FLAG},
    traits=[Trait.PURE],
    syntax="{source} into {dest}[{indices}] scatter_dims({scatter_dims}){? unique{unique}}{attrs} "
    ": {signature}",
    verify=_verify_indexed,
)
