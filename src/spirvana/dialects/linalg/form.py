"""The one form that every structured op has, and its rules."""

from collections.abc import Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.dialects.common.syntax import iterator_types
from spirvana.dialects.linalg.bodies import body_type
from spirvana.dialects.linalg.named import NAMED
from spirvana.dialects.linalg.winograd import WINOGRAD_OPS
from spirvana.ir import DYNAMIC, AffineDim, AffineMapAttr, Operation, Value, projection_map
from spirvana.ir.affine import AffineConstant

_UNSTRUCTURED = {
    "linalg.yield",
    "linalg.index",
    "linalg.softmax",
    "linalg.pack",
    "linalg.unpack",
    *WINOGRAD_OPS,
}


class Structure(NamedTuple):
    """`maps` and the arguments of `body` follow the inputs, then the outputs."""

    inputs: Sequence[Value]
    outputs: Sequence[Value]
    maps: Sequence[AffineMapAttr]
    iterators: Sequence[str]  # "parallel" or "reduction"
    body: ir.Block


def is_structured(op: Operation) -> bool:
    return op.name.startswith("linalg.") and op.name not in _UNSTRUCTURED


def structure(op: Operation) -> Structure:
    """Any structured op, seen as a `linalg.generic`."""
    inputs, outputs = op.group("inputs"), op.group("outputs")
    maps = _maps(op, inputs, outputs)
    if op.name == "linalg.generic":
        iterators = iterator_types(op)
    else:
        kept = {part for expr in maps[-1].results for part in expr.walk()}
        loops = map(AffineDim, range(maps[-1].dims))
        iterators = ["parallel" if loop in kept else "reduction" for loop in loops]
    return Structure(inputs, outputs, maps, iterators, op.body)


def shape_of(value: Value) -> tuple[int, ...]:
    """Anything but a tensor or memref is passed to the body whole."""
    return value.type.shape if isinstance(value.type, ir.TensorType | ir.MemRefType) else ()


def _factors(op: Operation, name: str) -> list[int]:
    attribute = op.attributes.get(name)
    return attribute.integers() if isinstance(attribute, ir.DenseElementsAttr) else []


def _maps(op: Operation, inputs: Sequence[Value], outputs: Sequence[Value]) -> list[AffineMapAttr]:
    name = op.name.removeprefix("linalg.")
    if "indexing_maps" in op.definition.attributes and "indexing_maps" in op.attributes:
        return checks.affine_maps(op)
    if name in NAMED:
        factors = (
            (_factors(op, "strides"), _factors(op, "dilations")) if NAMED[name].strided else ()
        )
        return NAMED[name].maps(*factors)
    rank = len(shape_of(inputs[0] if name == "reduce" else outputs[0]))
    identity = projection_map(rank, range(rank))
    if name == "transpose":
        permutation = op.ints("permutation")
        return [projection_map(rank, map(permutation.index, range(rank))), identity]
    if name in ("reduce", "broadcast"):
        narrow = projection_map(rank, (i for i in range(rank) if i not in op.ints("dimensions")))
        first, second = (identity, narrow) if name == "reduce" else (narrow, identity)
        return [first] * len(inputs) + [second] * len(outputs)
    scalar = projection_map(rank, ())
    return [identity if shape_of(value) else scalar for value in (*inputs, *outputs)]


def verify_structured(op: Operation) -> None:
    inputs, outputs = op.group("inputs"), op.group("outputs")
    operands = [*inputs, *outputs]
    kinds = {type(value.type) for value in operands} & {ir.TensorType, ir.MemRefType}
    if len(kinds) > 1:
        raise op.invalid("needs either tensors or memrefs throughout")
    # A generic may be there only for its assertions.
    if not outputs and op.name != "linalg.generic":
        raise op.invalid("needs an output")
    tensors = checks.types_of(outputs) if ir.TensorType in kinds else []
    checks.check_types(op, "results", op.results, tensors)
    elements = [body_type(value.type) for value in operands]
    checks.check_body(op, op.regions[0], elements, elements[len(inputs) :])
    checks.check_count(op, "indexing maps", len(_maps(op, inputs, outputs)), len(operands))
    form = structure(op)
    for index, (map_, value) in enumerate(zip(form.maps, operands, strict=True)):
        if map_.dims != len(form.iterators) or map_.symbols:
            raise op.invalid(f"needs {len(form.iterators)} dimensions and no symbols in {map_}")
        if len(map_.results) != len(shape_of(value)):
            raise op.invalid(
                f"operand #{index} must have rank {len(map_.results)}, not be {value.type}"
            )
    _check_sizes(op, form, [shape_of(value) for value in operands])


def _check_sizes(op: Operation, form: Structure, shapes: Sequence[tuple[int, ...]]) -> None:
    accesses = [
        (f"dimension {axis} of operand #{index}", expr, size)
        for index, (map_, shape) in enumerate(zip(form.maps, shapes, strict=True))
        for axis, (expr, size) in enumerate(zip(map_.results, shape, strict=True))
    ]
    extents: dict[int, tuple[int, str]] = {}
    for place, expr, size in accesses:
        if isinstance(expr, AffineDim):
            extent, origin = extents.get(expr.position, (DYNAMIC, ""))
            if extent == DYNAMIC:
                extents[expr.position] = size, place
            elif size not in (DYNAMIC, extent):
                raise op.invalid(f"{place} is {size}, but must equal {origin}, which is {extent}")
    for loop in range(len(form.iterators)):
        if loop not in extents:
            raise op.invalid(f"has no operand from which the extent of d{loop} follows")
    sizes = [extents[loop][0] for loop in range(len(form.iterators))]
    if 0 in sizes:
        return
    for place, expr, size in accesses:
        loops = [part.position for part in expr.walk() if isinstance(part, AffineDim)]
        if isinstance(expr, AffineDim) or DYNAMIC in (size, *(sizes[loop] for loop in loops)):
            continue
        for corner in ([0] * len(sizes), [extent - 1 for extent in sizes]):
            index = expr.substitute([AffineConstant(position) for position in corner], [])
            if not isinstance(index, AffineConstant):
                raise op.invalid(f"divides by a number that is not positive in {expr}")
            if not 0 <= index.value < size:
                raise op.invalid(f"{place} is {size}, but is indexed at {index}")
