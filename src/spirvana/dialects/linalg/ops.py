"""The `linalg` dialect. `structure` shows any structured op in the generic form."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.dialects.common.checks import AFFINE_MAPS, TENSOR_OR_MEMREF, shaped
from spirvana.dialects.common.syntax import ITERATORS
from spirvana.dialects.linalg import bodies, packing, syntax, winograd
from spirvana.dialects.linalg.form import (
    is_structured,
    shape_of,
    structure,
    verify_structured,
)
from spirvana.dialects.linalg.named import NAMED, TRANSPOSED
from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import I64_ARRAY, I64_ATTR, STRING_ATTR, AttrKind, list_kind
from spirvana.ir.constraints import ANY, TENSOR
from spirvana.ir.registry import lookup_op

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.text.parser import OpState

dialect = Dialect("linalg")
ITERATOR_TYPE = dialect.enum("iterator_type", ITERATORS)
_CAST = {"cast": dialect.enum("type_fn", ["cast_signed", "cast_unsigned"]).angled.optional()}
dialect.unsupported = ("binary_fn", "ternary_fn", "unary_fn")
_KIND = dialect.enum("elementwise_kind", bodies.ARITIES).angled._replace(show=str)
_MAPS = "{? indexing_maps = {indexing_maps}}"
packing.define(dialect)
winograd.define(dialect)


def _structured(name: str, check: Callable[[Operation], None] | None = None, **fields: Any) -> None:
    """`check` holds what must be so before the op's indexing maps can be made."""

    def verify(op: Operation) -> None:
        if check:
            check(op)
        verify_structured(op)

    dialect.op(
        name,
        results={"results*": TENSOR},
        regions="region",
        traits=[Trait.RECURSIVE, Trait.BUFFERS],
        terminator="linalg.yield",
        verify=verify,
        **{"operands": {"inputs*": ANY, "outputs*": TENSOR_OR_MEMREF}, **fields},
    )


def _named(
    name: str,
    kind: str,
    attributes: dict[str, AttrKind] | None = None,
    header: str = "",
    complete: Callable[[OpState], None] = lambda _: None,
) -> None:
    def check(op: Operation) -> None:
        function = kind or op.attr("kind", ir.EnumAttr).value
        checks.check_count(op, "inputs", len(op.group("inputs")), bodies.input_count(function))
        checks.check_count(op, "output", len(op.group("outputs")), 1)
        if kind == "random" and len(shape_of(op.operands[-1])) != 2:
            raise op.invalid("needs an output of rank 2")

    directives = {"operation": syntax.named(kind, complete)}
    _structured(
        name, check, attributes=attributes, syntax=header + "{operation}", directives=directives
    )


def _window_factors(count: int) -> AttrKind:
    def accepts(attribute: ir.Attribute) -> bool:
        if not isinstance(attribute, ir.DenseElementsAttr):
            return False
        fits = attribute.type.shape == (count,) and attribute.type.element is ir.I64
        return fits and all(scalar.value > 0 for scalar in attribute.scalars())

    return AttrKind(f"{count} positive elements of type i64", accepts).optional()


def _define_from_table(name: str) -> None:
    if name in TRANSPOSED:
        _named(name, "contract", _CAST, complete=_as_matmul)
    if name not in NAMED:
        return
    named = NAMED[name]
    kind = named.kind
    if named.strided:
        factors = _window_factors(len(named.window))
        _named(name, kind, {"strides": factors, "dilations": factors})
    elif name in ("matmul", "batch_matmul", "batch_reduce_matmul"):
        maps = AFFINE_MAPS.optional(ir.ArrayAttr(tuple(named.maps())))
        _named(name, kind, {"indexing_maps": maps, **_CAST}, _MAPS)
    else:
        _named(name, kind)


def _as_matmul(state: OpState) -> None:
    old = state.definition.name.removeprefix("linalg.")
    state.definition = lookup_op("linalg." + old.partition("_transpose")[0])
    state.attributes["indexing_maps"] = ir.ArrayAttr(tuple(TRANSPOSED[old].maps()))


def _default_to_identity_maps(state: OpState) -> None:
    types = syntax.operand_types(state)
    rank = getattr(types[-1], "rank", 0)
    identities = ir.ArrayAttr((ir.projection_map(rank, range(rank)),) * len(types))
    state.attributes.setdefault("indexing_maps", identities)


dialect.define_missing_op = _define_from_table
for _function in bodies.ARITIES:
    if _function not in ("max_unsigned", "min_unsigned"):
        _named(_function.removesuffix("_signed"), _function)
_named("copy", "copy", _CAST)
_named("fill", "copy")
_named("fill_rng_2d", "random")
_named("contract", "contract", {"indexing_maps": AFFINE_MAPS, **_CAST}, _MAPS)
_named(
    "elementwise",
    "",
    {"kind": _KIND, "indexing_maps": AFFINE_MAPS.optional()},
    "kind={kind}" + _MAPS,
    _default_to_identity_maps,
)
_structured(
    "generic",
    attributes={
        "indexing_maps": AFFINE_MAPS,
        "iterator_types": list_kind(ITERATOR_TYPE.angled),
        "doc": STRING_ATTR.optional(),
        "library_call": STRING_ATTR.optional(),
    },
    syntax=syntax.GENERIC,
)


def _check_dimensions(op: Operation) -> None:
    if not op.operands:
        raise op.invalid("needs an input and an output")
    wide = op.operands[0 if op.name == "linalg.reduce" else -1]
    axes = op.ints("dimensions")
    if len(set(axes) & set(range(len(shape_of(wide))))) < len(axes):
        raise op.invalid(f"needs distinct dimensions of {wide.type}, not {list(axes)}")


def _check_transpose(op: Operation) -> None:
    checks.check_permutation(op, op.ints("permutation"), shaped(op, "outputs").rank)


_ONE_TO_ONE = {"inputs": TENSOR_OR_MEMREF, "outputs": TENSOR_OR_MEMREF}
_structured(
    "map",
    operands={"inputs*": TENSOR_OR_MEMREF, "outputs": TENSOR_OR_MEMREF},
    syntax=syntax.destination_style(),
)
_structured(
    "reduce",
    _check_dimensions,
    operands={"inputs*": TENSOR_OR_MEMREF, "outputs*": TENSOR_OR_MEMREF},
    segmented=False,
    attributes={"dimensions": I64_ARRAY},
    syntax=syntax.destination_style("dimensions"),
)
for _name, _attribute, _check in [
    ("broadcast", "dimensions", _check_dimensions),
    ("transpose", "permutation", _check_transpose),
]:
    _structured(
        _name,
        _check,
        operands=_ONE_TO_ONE,
        attributes={_attribute: I64_ARRAY},
        syntax=syntax.destination_style(_attribute, has_body=False),
    )


def _verify_in_body(op: Operation) -> None:
    if not (op.parent and is_structured(op.parent)):
        raise op.invalid("must be directly inside a structured linalg op")
    if op.name == "linalg.index":
        loop, loops = op.attr("dim", ir.IntegerAttr).value, len(structure(op.parent).iterators)
        if not 0 <= loop < loops:
            raise op.invalid(f"asks for loop {loop}, but '{op.parent.name}' has {loops}")


dialect.op(
    "yield",
    operands={"values*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    syntax="{values}{attrs}{? : {values:type}}",
    verify=_verify_in_body,
)
dialect.op(
    "index",
    results={"result": ir.INDEX},
    attributes={"dim": I64_ATTR},
    # Not PURE: it must not be merged with its like in the body of another op.
    traits=[Trait.READS],
    syntax="{dim}{attrs} : {result:type}",
    verify=_verify_in_body,
)


def _verify_softmax(op: Operation) -> None:
    source, output = shaped(op, "input"), shaped(op, "output")
    checks.check_compatible(op, source, output)
    checks.check_types(op, "results", op.results, checks.tensors_among(output))
    if not 0 <= op.attr("dimension", ir.IntegerAttr).value < source.rank:
        raise op.invalid(f"needs a dimension of {source}")


dialect.op(
    "softmax",
    operands={"input": TENSOR_OR_MEMREF, "output": TENSOR_OR_MEMREF},
    results={"result*": TENSOR},
    attributes={"dimension": I64_ATTR},
    traits=[Trait.BUFFERS],
    syntax="{attrs} dimension({dimension}) ins({input} : {input:type}) "
    "outs({output} : {output:type}){? -> {result:type}}",
    verify=_verify_softmax,
)
