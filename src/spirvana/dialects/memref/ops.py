"""The `memref` dialect."""

from spirvana import ir
from spirvana.dialects.arith.ops import ATOMIC_KINDS, check_atomic_kind
from spirvana.dialects.common import checks, views
from spirvana.dialects.common.checks import ALIGNMENT, ANY_MEMREF, check_indices, shaped
from spirvana.dialects.common.folding import fold_identity
from spirvana.dialects.common.functions import VISIBILITY
from spirvana.dialects.common.syntax import CAST, PREFETCH_ATTRIBUTES, PREFETCH_SYNTAX
from spirvana.dialects.memref import layouts
from spirvana.ir import INDEX, Dialect, MemRefType, Operation, Trait
from spirvana.ir import attribute_kinds as kinds
from spirvana.ir.constraints import ANY, FLOAT, MEMREF, SIGNLESS, either, element_of
from spirvana.ir.text.parse_affine import parse_bare_affine_map
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive

dialect = Dialect("memref")
dialect.unsupported = ("dma_start", "dma_wait")
views.define_reshapes(dialect, MEMREF, layouts.verify_reshape)
views.define_shape_ops(dialect, ANY_MEMREF, MEMREF)

_ACCESS_ATTRIBUTES = {"nontemporal": kinds.BOOL_ATTR.optional(), "alignment": ALIGNMENT}
_ELEMENT = {"memref": MEMREF, "indices*": INDEX}

dialect.op(
    "load",
    operands=_ELEMENT,
    results={"result": element_of("memref")},
    attributes=_ACCESS_ATTRIBUTES,
    traits=[Trait.READS],
    syntax="{memref}[{indices}]{attrs} : {memref:type}",
    verify=lambda op: check_indices(op, "memref"),
)
dialect.op(
    "store",
    operands={"value": element_of("memref"), **_ELEMENT},
    attributes=_ACCESS_ATTRIBUTES,
    syntax="{value}, {memref}[{indices}]{attrs} : {memref:type}",
    verify=lambda op: check_indices(op, "memref"),
)


def _verify_atomic(op: Operation) -> None:
    check_indices(op, "memref")
    check_atomic_kind(op, op.attr("kind", ir.IntegerAttr).value, op.result.type)
    checks.check_result(op, shaped(op, "memref").element)


def _verify_generic_atomic(op: Operation) -> None:
    check_indices(op, "memref")
    checks.check_body(op, op.regions[0], [op.result.type], [op.result.type])


dialect.op(
    "atomic_rmw",
    operands={"value": "result", **_ELEMENT},
    results={"result": either(SIGNLESS, FLOAT)},
    attributes={"kind": kinds.keyword_kind(ATOMIC_KINDS)},
    syntax="{kind} {value}, {memref}[{indices}]{attrs} "
    ": ({value:type}, {memref:type}) -> {result:type}",
    verify=_verify_atomic,
)
dialect.op(
    "generic_atomic_rmw",
    operands=_ELEMENT,
    results={"result": element_of("memref")},
    regions="body",
    terminator="memref.atomic_yield",
    syntax="{memref}[{indices}] : {memref:type} {body}{attrs}",
    verify=_verify_generic_atomic,
)
dialect.op(
    "atomic_yield",
    operands={"result": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["memref.generic_atomic_rmw"],
    syntax="{result}{attrs} : {result:type}",
)


dialect.op(
    "prefetch",
    operands=_ELEMENT,
    attributes=PREFETCH_ATTRIBUTES,
    syntax="{memref}[{indices}]" + PREFETCH_SYNTAX,
    verify=lambda op: check_indices(op, "memref"),
)

for _name in ("alloc", "alloca"):
    dialect.op(
        _name,
        operands={"dynamicSizes*": INDEX, "symbolOperands*": INDEX},
        results={"memref": MEMREF},
        attributes={"alignment": kinds.I64_ATTR.optional()},
        traits=[Trait.ALLOCATES],
        syntax="({dynamicSizes}){?[{symbolOperands}]}{attrs} : {memref:type}",
        verify=layouts.verify_allocation,
    )
dialect.op("dealloc", operands={"memref": ANY_MEMREF}, syntax="{memref}{attrs} : {memref:type}")


def _verify_realloc(op: Operation) -> None:
    source, result = shaped(op, "source"), shaped(op, "result")
    if (source.rank, result.rank) != (1, 1):
        raise op.invalid("needs memrefs of rank 1")
    checks.check_same_element(op, source, result)
    checks.check_dynamic_sizes(op, "dynamicResultSize")


dialect.op(
    "realloc",
    operands={"source": MEMREF, "dynamicResultSize?": INDEX},
    results={"result": MEMREF},
    attributes={"alignment": kinds.I64_ATTR.optional()},
    syntax="{source}{?({dynamicResultSize})}{attrs} : {source:type} to {result:type}",
    verify=_verify_realloc,
)
dialect.op(
    "alloca_scope",
    results={"results*": ANY},
    regions="body",
    traits=[Trait.RECURSIVE],
    terminator="memref.alloca_scope.return",
    syntax="{? -> {results:results}} {body}{attrs}",
    verify=lambda op: checks.check_body(op, op.regions[0], [], checks.types_of(op.results)),
)
dialect.op(
    "alloca_scope.return",
    operands={"results*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["memref.alloca_scope"],
    syntax="{attrs}{? {results:typed}}",
)
dialect.op(
    "copy",
    operands={"source": ANY_MEMREF, "target": ANY_MEMREF},
    syntax="{source}, {target}{attrs} : {source:type} to {target:type}",
    verify=checks.check_copy,
)


def _verify_space_cast(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    if source.replace(memory_space=None) is not result.replace(memory_space=None):
        raise op.invalid(f"may change only the memory space, not {source} to {result}")


for _name, _verify in (("cast", layouts.verify_cast), ("memory_space_cast", _verify_space_cast)):
    dialect.op(
        _name,
        operands={"source": ANY_MEMREF},
        results={"result": ANY_MEMREF},
        traits=[Trait.PURE],
        syntax=CAST,
        verify=_verify,
        fold=fold_identity,
    )
dialect.op(
    "subview",
    **views.slice_fields({"source": MEMREF}),
    results={"result": MEMREF},
    traits=[Trait.PURE],
    syntax="{source}" + views.SLICE + "{attrs} : {source:type} to {result:type}",
    verify=layouts.verify_subview,
    fold=lambda op, _: (
        op.operands[:1] if views.is_whole(op, op.operands[0].type, op.result.type) else None
    ),
)
dialect.op(
    "reinterpret_cast",
    **views.slice_fields({"source": ANY_MEMREF}),
    results={"result": MEMREF},
    traits=[Trait.PURE],
    syntax="{source} to offset: {offset_list}, sizes: {size_list}, strides: {stride_list}{attrs} "
    ": {source:type} to {result:type}",
    verify=layouts.verify_reinterpret_cast,
)
dialect.op(
    "transpose",
    operands={"in": MEMREF},
    results={"result": MEMREF},
    attributes={
        "permutation": checks.AFFINE_MAP._replace(
            parse=parse_bare_affine_map, show=ir.AffineMapAttr.bare
        )
    },
    traits=[Trait.PURE],
    syntax="{in} {permutation}{attrs} : {in:type} to {result:type}",
    verify=layouts.verify_transpose,
)


def _verify_view(op: Operation) -> None:
    source, result = op.operands[0].type_as(MemRefType), op.result.type_as(MemRefType)
    if (source.rank, source.element) != (1, ir.I8) or source.layout or result.layout:
        raise op.invalid("needs a source of rank 1 with i8 elements, and identity layouts")
    layouts.check_same_space(op)
    checks.check_dynamic_sizes(op, "sizes")


dialect.op(
    "view",
    operands={"source": MEMREF, "byte_shift": INDEX, "sizes*": INDEX},
    results={"result": MEMREF},
    traits=[Trait.PURE],
    syntax="{source}[{byte_shift}][{sizes}]{attrs} : {source:type} to {result:type}",
    verify=_verify_view,
)
dialect.op(
    "assume_alignment",
    operands={"memref": MEMREF},
    results={"result": "memref"},
    attributes={"alignment": kinds.I32_ATTR},
    traits=[Trait.PURE],
    syntax="{memref}, {alignment}{attrs} : {memref:type}",
)
dialect.op(
    "distinct_objects",
    operands={"operands*": MEMREF},
    results={"results*": "operands"},
    traits=[Trait.PURE],
    syntax="{operands}{attrs} : {operands:type}",
)
dialect.op(
    "extract_aligned_pointer_as_index",
    operands={"source": ANY_MEMREF},
    results={"result": INDEX},
    traits=[Trait.PURE],
    syntax="{source} : {source:type} -> {result:type}{attrs}",
)


def _verify_metadata(op: Operation) -> None:
    source = op.operands[0].type_as(MemRefType)
    layouts.strided(op, source)
    base = source.replace(shape=(), layout=None)
    checks.check_types(op, "results", op.results, [base, *[INDEX] * (1 + 2 * source.rank)])


dialect.op(
    "extract_strided_metadata",
    operands={"source": MEMREF},
    results={"results*": ANY},
    traits=[Trait.PURE],
    syntax="{source} : {source:type} -> {results:type}{attrs}",
    verify=_verify_metadata,
)


def _tensor_like(memref: ir.Attribute) -> ir.Type | None:
    type_ = getattr(memref, "value", None)
    is_static = isinstance(type_, MemRefType) and type_.is_static
    return ir.TensorType(type_.shape, type_.element) if type_ and is_static else None


def _parse_initial_value(parser: Parser, state: OpState) -> None:
    type_ = _tensor_like(state.attributes["type"])
    if type_ is None:
        raise state.invalid("needs a memref type with a static shape")
    if parser.accept("="):
        value = ir.UNIT if parser.accept("uninitialized") else parser.attribute(type_)
        state.attributes["initial_value"] = value


def _show_initial_value(_: Printer, op: Operation) -> str:
    value = op.attributes.get("initial_value")
    if isinstance(value, ir.DenseElementsAttr | ir.DenseResourceAttr):
        return f" = {value.literal()}"
    return " = uninitialized" if value else ""


def _verify_global(op: Operation) -> None:
    value, wanted = op.attributes.get("initial_value"), _tensor_like(op.attributes["type"])
    if value and value is not ir.UNIT and ir.attribute_type(value) is not wanted:
        raise op.invalid(f"needs an initial value of type {wanted}")


def _verify_get_global(op: Operation) -> None:
    name = op.attr("name", ir.SymbolRefAttr)
    found = ir.lookup_symbol(op, name)
    if not found or found.name != "memref.global":
        raise op.invalid(f"refers to {name}, which is no memref.global of this module")
    checks.check_result(op, found.attr("type", ir.TypeAttr).value)


dialect.op(
    "global",
    attributes={
        "sym_name": kinds.SYMBOL_NAME,
        "sym_visibility": VISIBILITY._replace(show=str, first='"'),
        "type": kinds.TYPE_ATTR._replace(
            description="a memref type with a static shape",
            accepts=lambda attribute: _tensor_like(attribute) is not None,
        ),
        "initial_value": kinds.ANY_ATTR.optional(),
        "constant": kinds.FLAG,
        "alignment": ALIGNMENT,
    },
    syntax="{? {sym_visibility}}{? constant{constant}} {sym_name} : {type}{initial}{attrs}",
    directives={
        "initial": Directive(_parse_initial_value, _show_initial_value, ("initial_value",))
    },
    verify=_verify_global,
)
dialect.op(
    "get_global",
    results={"result": MEMREF},
    attributes={"name": kinds.SYMBOL_REF},
    traits=[Trait.PURE],
    syntax="{name} : {result:type}{attrs}",
    verify=_verify_get_global,
)
