"""The constraints of StableHLO's specification on an op's operands, attributes and regions.

Result shapes that take arithmetic to find are checked by `stablehlo-legalize-to-linalg`, which
has to find them anyway.
"""

from collections.abc import Iterable, Sequence

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.dialects.stablehlo.attributes import ConvolutionLayout, DimensionNumbers, integers
from spirvana.ir import DYNAMIC, Operation, TensorType, Type, Value


def _tensors(values: Iterable[Value]) -> list[TensorType]:
    return [value.type_as(TensorType) for value in values]


def _scalar(type_: Type) -> TensorType:
    return TensorType((), ir.element_type(type_))


def _check_same_element(op: Operation, *types: Type) -> None:
    """Quantized elements, which are opaque to us, may differ in their scale and zero point."""
    plain = [type_ for type_ in types if not isinstance(ir.element_type(type_), ir.OpaqueType)]
    checks.check_same_element(op, *plain)


def _check_axes(op: Operation, what: str, axes: Sequence[int], rank: int) -> None:
    if len({*axes}) < len(axes) or not all(0 <= axis < rank for axis in axes):
        raise op.invalid(f"needs distinct dimensions below {rank} as {what}, not {list(axes)}")


def _check_sizes(op: Operation, what: str, first: Sequence[int], second: Sequence[int]) -> None:
    if not checks.compatible(first, second):
        raise op.invalid(f"needs equal {what}, not {list(first)} and {list(second)}")


def _per_axis(op: Operation, rank: int, *names: str, least: int | None = None) -> None:
    """Each of these attributes, if it is there, has an entry (or two) for each dimension."""
    for name in filter(op.attributes.__contains__, names):
        entries = integers(op, name)
        wanted = 2 * rank if name == "padding" else rank
        checks.check_count(op, f"entries in '{name}'", len(entries), wanted)
        if least is not None and any(entry < least for entry in entries):
            raise op.invalid(f"needs entries of at least {least} in '{name}', not {entries}")


def _check_scalars(op: Operation, what: str, values: Iterable[Value]) -> None:
    for type_ in _tensors(values):
        if type_.rank:
            raise op.invalid(f"needs a rank of 0 for {what}, not {type_}")


def _check_combiner(op: Operation, region: int, results: Sequence[Value]) -> None:
    """A combiner may work in a wider type than its inputs have, which is then the results'."""
    scalars = [_scalar(result.type) for result in results]
    checks.check_body(op, op.regions[region], scalars * 2, scalars)


def same_shape(op: Operation) -> None:
    for value in (*op.operands, *op.results):
        checks.check_compatible(op, op.operands[0].type, value.type)
    _check_same_element(op, *checks.types_of(op.operands))


def same_type(op: Operation) -> None:
    same_shape(op)
    _check_same_element(op, op.operands[0].type, op.result.type)


def constant(op: Operation) -> None:
    type_ = ir.attribute_type(op.attributes["value"])
    if not isinstance(type_, TensorType):
        raise op.invalid("needs a tensor as its value")
    if not isinstance(ir.element_type(op.result.type), ir.OpaqueType):
        checks.check_result(op, type_)


def select_or_clamp(op: Operation) -> None:
    """A predicate or a bound may be a scalar."""
    types, is_select = _tensors(op.operands), op.name == "stablehlo.select"
    for position, type_ in enumerate(types):
        may_be_scalar = position == 0 or (position == 2 and not is_select)
        if type_.rank or not may_be_scalar:
            checks.check_compatible(op, type_, op.result.type)
    if is_select and types[0].element is not ir.I1:
        raise op.invalid(f"needs a predicate of i1, not {types[0]}")
    _check_same_element(op, *(types[1:] if is_select else types), op.result.type)


def along_dimension(op: Operation) -> None:
    name = "iota_dimension" if "iota" in op.name else "dimension"
    subject = op.result if "iota" in op.name else op.operands[0]
    _check_axes(op, name, [op.attr(name, ir.IntegerAttr).value], subject.type_as(TensorType).rank)


def broadcast_in_dim(op: Operation) -> None:
    source, result = _tensors([op.operands[0], op.result])
    axes = integers(op, "broadcast_dimensions")
    _per_axis(op, source.rank, "broadcast_dimensions")
    _check_axes(op, "broadcast_dimensions", axes, result.rank)
    for size, axis in zip(source.shape, axes, strict=True):
        if size != 1 and not checks.compatible([size], [result.shape[axis]]):
            raise op.invalid(f"cannot broadcast {source} to {result} by {axes}")


def reshape(op: Operation) -> None:
    source, result = _tensors([op.operands[0], op.result])
    if not result.is_static or (source.is_static and source.count != result.count):
        raise op.invalid(f"cannot reshape {source} to {result}")


def transpose(op: Operation) -> None:
    checks.check_permutation(op, integers(op, "permutation"), _tensors(op.operands)[0].rank)


def reverse(op: Operation) -> None:
    _check_axes(op, "dimensions", integers(op, "dimensions"), _tensors(op.operands)[0].rank)


def concatenate(op: Operation) -> None:
    if not op.operands:
        raise op.invalid("needs an operand")
    along_dimension(op)
    axis, types = op.attr("dimension", ir.IntegerAttr).value, _tensors(op.operands)
    _check_same_element(op, *types)
    wanted = [DYNAMIC if i == axis else size for i, size in enumerate(types[0].shape)]
    for type_ in types:
        _check_sizes(op, f"sizes outside dimension {axis}", wanted, type_.shape)


def slice_(op: Operation) -> None:
    (source,) = _tensors(op.operands)
    _per_axis(op, source.rank, "start_indices", "limit_indices", least=0)
    _per_axis(op, source.rank, "strides", least=1)
    starts, limits = integers(op, "start_indices"), integers(op, "limit_indices")
    for start, limit, size in zip(starts, limits, source.shape, strict=True):
        if start > limit or (size != DYNAMIC and limit > size):
            raise op.invalid(f"cannot take [{start}:{limit}] of a dimension of {source}")


def _check_window_fits(op: Operation, sizes: Sequence[int], source: TensorType) -> None:
    checks.check_count(op, "sizes", len(sizes), source.rank)
    if any(whole != DYNAMIC and n > whole for n, whole in zip(sizes, source.shape, strict=True)):
        raise op.invalid(f"has a slice of {list(sizes)}, which does not fit in {source}")


def dynamic_slice(op: Operation) -> None:
    source, starts = _tensors(op.operands)[0], op.group("start_indices")
    checks.check_count(op, "start indices", len(starts), source.rank)
    _check_scalars(op, "a start index", starts)
    if op.name == "stablehlo.dynamic_slice":
        _per_axis(op, source.rank, "slice_sizes", least=0)
        _check_window_fits(op, integers(op, "slice_sizes"), source)
    else:
        _check_same_element(op, source, op.operands[1].type)
        _check_window_fits(op, _tensors(op.operands)[1].shape, source)


def pad(op: Operation) -> None:
    source, filler, *_ = _tensors(op.operands)
    _check_scalars(op, "the padding value", op.operands[1:2])
    _check_same_element(op, source, filler)
    _per_axis(op, source.rank, "edge_padding_low", "edge_padding_high")
    _per_axis(op, source.rank, "interior_padding", least=0)


def dot_general(op: Operation) -> None:
    left, right = _tensors(op.operands)
    numbers = op.attr("dot_dimension_numbers", DimensionNumbers)
    left_batch, right_batch, left_summed, right_summed = numbers.lists
    _check_axes(op, "the left operand's", left_batch + left_summed, left.rank)
    _check_axes(op, "the right operand's", right_batch + right_summed, right.rank)
    for what, left_axes, right_axes in (
        ("batching sizes", left_batch, right_batch),
        ("contracting sizes", left_summed, right_summed),
    ):
        left_sizes = [left.shape[axis] for axis in left_axes]
        _check_sizes(op, what, left_sizes, [right.shape[axis] for axis in right_axes])


def dot(op: Operation) -> None:
    left, right = _tensors(op.operands)
    if not {left.rank, right.rank} <= {1, 2}:
        raise op.invalid("needs vectors or matrices")
    _check_sizes(op, "contracting sizes", left.shape[-1:], right.shape[:1])


def convolution(op: Operation) -> None:
    source, kernel, *_, result = _tensors([*op.operands, op.result])
    layout = op.attr("dimension_numbers", ConvolutionLayout)
    ranks = {len(layout.input), len(layout.kernel), len(layout.output)}
    if len(ranks | {source.rank, kernel.rank, result.rank}) > 1:
        raise op.invalid(f"needs one rank in its tensors and in {layout.literal()}")
    _per_axis(op, source.rank - 2, "window_strides", "lhs_dilation", "rhs_dilation", least=1)
    _per_axis(op, source.rank - 2, "padding", "window_reversal")
    groups = op.attr("feature_group_count", ir.IntegerAttr).value
    batch_groups = op.attr("batch_group_count", ir.IntegerAttr).value
    if min(groups, batch_groups) != 1:
        raise op.invalid("needs positive group counts, of which one is 1")
    features, batch = (source.shape[layout.input.index(role)] for role in "fb")
    taken, made = (kernel.shape[layout.kernel.index(role)] for role in "io")
    if DYNAMIC not in (features, taken) and features != taken * groups:
        raise op.invalid(f"has {features} input features, but {groups} groups of {taken}")
    for size, count in ((made, groups * batch_groups), (batch, batch_groups)):
        if size != DYNAMIC and size % count:
            raise op.invalid(f"cannot divide a size of {size} into {count} groups")


def _check_inputs(op: Operation, *groups: str) -> TensorType:
    """Each group has one tensor for each result, all of one shape. Gives the very first."""
    for name in groups:
        checks.check_count(op, f"'{name}'", len(op.group(name)), max(len(op.results), 1))
        for value in op.group(name):
            checks.check_compatible(op, op.group(name)[0].type, value.type)
    return _tensors(op.operands)[0]


def reduce(op: Operation) -> None:
    source = _check_inputs(op, "inputs", "init_values")
    _check_scalars(op, "an initial value", op.group("init_values"))
    _check_axes(op, "dimensions", integers(op, "dimensions"), source.rank)
    _check_combiner(op, 0, op.results)


def _check_window(op: Operation, rank: int) -> None:
    _per_axis(op, rank, "window_dimensions", "window_strides", least=1)
    _per_axis(op, rank, "base_dilations", "window_dilations", least=1)
    _per_axis(op, rank, "padding")


def reduce_window(op: Operation) -> None:
    _check_window(op, _check_inputs(op, "inputs", "init_values").rank)
    _check_scalars(op, "an initial value", op.group("init_values"))
    _check_combiner(op, 0, op.results)


def select_and_scatter(op: Operation) -> None:
    operand, source, _ = _tensors(op.operands)
    checks.check_count(op, "dimensions in its source", source.rank, operand.rank)
    _check_window(op, operand.rank)
    _check_scalars(op, "the initial value", op.operands[2:])
    checks.check_body(op, op.regions[0], [_scalar(operand)] * 2, [_scalar(ir.I1)])
    _check_combiner(op, 1, op.results)


def sort(op: Operation) -> None:
    rank = _check_inputs(op, "inputs").rank
    if not -rank <= op.attr("dimension", ir.IntegerAttr).value < rank:
        raise op.invalid(f"sorts along a dimension that {op.operands[0].type} does not have")
    pairs = [_scalar(value.type) for value in op.operands for _ in range(2)]
    checks.check_body(op, op.regions[0], pairs, [_scalar(ir.I1)])


def map_(op: Operation) -> None:
    for value in op.operands:
        checks.check_compatible(op, value.type, op.result.type)
    arguments = [_scalar(value.type) for value in op.operands]
    checks.check_body(op, op.regions[0], arguments, [_scalar(op.result.type)])


def _check_indexing(
    op: Operation, numbers: DimensionNumbers, operand: TensorType, table: TensorType, rank: int
) -> None:
    """What gather and scatter share. `rank` is that of the result, or of the updates."""
    window, collapsed, batching, table_batching, index_map = numbers.lists
    vector_axis = numbers.index_vector_dim
    if not isinstance(table.element, ir.IntegerType) or not 0 <= vector_axis <= table.rank:
        raise op.invalid(f"cannot read indices along dimension {vector_axis} of {table}")
    _check_axes(op, "the window's", window, rank)
    _check_axes(op, "the collapsed and batching ones", collapsed + batching, operand.rank)
    _check_axes(op, "the indexed and batching ones", index_map + batching, operand.rank)
    _check_axes(op, "the indices' batching ones", table_batching, table.rank)
    if list(window) != sorted(window) or vector_axis in table_batching:
        raise op.invalid("needs a sorted window, and an index vector that is no batch")
    used = len(window) + len(collapsed) + len(batching)
    checks.check_count(op, "window, collapsed and batching dimensions", used, operand.rank)
    rows = table.rank - 1 if vector_axis < table.rank else table.rank
    checks.check_count(op, "dimensions outside the window", rank - len(window), rows)
    _check_sizes(op, "lengths of an index", [[*table.shape, 1][vector_axis]], [len(index_map)])
    batch = [operand.shape[axis] for axis in batching]
    _check_sizes(op, "batching sizes", batch, [table.shape[axis] for axis in table_batching])


def gather(op: Operation) -> None:
    operand, table, *_, result = _tensors([*op.operands, op.result])
    numbers = op.attr("dimension_numbers", DimensionNumbers)
    _check_indexing(op, numbers, operand, table, result.rank)
    if "slice_sizes" in op.attributes:
        _per_axis(op, operand.rank, "slice_sizes", least=0)
        _check_window_fits(op, integers(op, "slice_sizes"), operand)


def scatter(op: Operation) -> None:
    count = len(op.results)
    if not count or len(op.operands) != 2 * count + 1:
        raise op.invalid("needs an input and updates for each result, with the indices between")
    types = _tensors(op.operands)
    inputs, table, updates = types[:count], types[count], types[count + 1 :]
    for input_, update in zip(inputs, updates, strict=True):
        checks.check_compatible(op, inputs[0], input_)
        checks.check_compatible(op, updates[0], update)
    numbers = op.attr("scatter_dimension_numbers", DimensionNumbers)
    _check_indexing(op, numbers, inputs[0], table, updates[0].rank)
    rows = [n for axis, n in enumerate(table.shape) if axis != numbers.index_vector_dim]
    listed = [n for axis, n in enumerate(updates[0].shape) if axis not in numbers.lists[0]]
    _check_sizes(op, "numbers of indices and of updates", rows, listed)
    _check_combiner(op, 0, op.results)


def _check_returns(op: Operation, region: ir.Region, arguments: Sequence[Type]) -> None:
    returned = checks.check_entry(op, region, arguments).terminator.operands
    checks.check_count(op, "values from each region", len(returned), len(op.results))
    for value, result in zip(returned, op.results, strict=True):
        _check_same_element(op, value.type, result.type)
        checks.check_compatible(op, value.type, result.type)


def while_(op: Operation) -> None:
    types = checks.types_of(op.operands)
    checks.check_types(op, "results", op.results, types)
    checks.check_body(op, op.regions[0], types, [_scalar(ir.I1)])
    _check_returns(op, op.regions[1], types)


def branches(op: Operation) -> None:
    selector = ir.I1 if op.name == "stablehlo.if" else ir.I32
    checks.check_types(op, "operand", op.operands, [_scalar(selector)])
    if not op.regions:
        raise op.invalid("needs a branch")
    for region in op.regions:
        _check_returns(op, region, [])


def fft(op: Operation) -> None:
    lengths = integers(op, "fft_length")
    if not 1 <= len(lengths) <= min(3, _tensors(op.operands)[0].rank) or min(lengths) < 0:
        raise op.invalid(f"cannot transform {op.operands[0].type} with the lengths {lengths}")


def square_matrices(op: Operation) -> None:
    matrices, *others = _tensors(op.operands)
    if matrices.rank < 2 or any(other.rank != matrices.rank for other in others):
        raise op.invalid("needs matrices, or batches of them of one rank")
    _check_sizes(op, "numbers of rows and columns", matrices.shape[-1:], matrices.shape[-2:-1])


def batch_norm(op: Operation) -> None:
    axis = op.attr("feature_index", ir.IntegerAttr).value
    _check_axes(op, "feature_index", [axis], _tensors(op.operands)[0].rank)


def get_tuple_element(op: Operation) -> None:
    elements = op.operands[0].type_as(ir.TupleType).elements
    position = op.attr("index", ir.IntegerAttr).value
    if not 0 <= position < len(elements):
        raise op.invalid(f"asks for element {position} of {op.operands[0].type}")
    checks.check_result(op, elements[position])
