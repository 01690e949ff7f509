"""Typed builders for `gpu`. An axis is "x", "y" or "z"."""

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.dialects.common.building import flags
from spirvana.dialects.gpu.types import DIMENSION, REDUCTION, SHUFFLE_MODE, MMAMatrixType
from spirvana.ir import INDEX, Attribute, Block, Builder, Operation, Region, Type, Value


def _per_axis(name: str) -> Callable[[Builder, str], Value]:
    return lambda builder, axis: builder.value(name, (), INDEX, dimension=DIMENSION(axis))


def _of_subgroup(name: str) -> Callable[[Builder], Value]:
    return lambda builder: builder.value(name, (), INDEX)


thread_id = _per_axis("gpu.thread_id")
block_id = _per_axis("gpu.block_id")
global_id = _per_axis("gpu.global_id")
block_dim = _per_axis("gpu.block_dim")
grid_dim = _per_axis("gpu.grid_dim")
lane_id = _of_subgroup("gpu.lane_id")
subgroup_id = _of_subgroup("gpu.subgroup_id")
subgroup_size = _of_subgroup("gpu.subgroup_size")
num_subgroups = _of_subgroup("gpu.num_subgroups")


def module(builder: Builder, name: str) -> Operation:
    """An empty `gpu.module`. The module around it gains `gpu.container_module`."""
    if outer := builder.block.op:
        outer.attributes["gpu.container_module"] = ir.UNIT
    attributes: dict[str, Attribute] = {"sym_name": ir.StringAttr(name)}
    return builder.create("gpu.module", (), (), attributes, [Region([Block()])])


def func(
    builder: Builder,
    name: str,
    inputs: Sequence[Type],
    workgroup: Sequence[Type] = (),
    private: Sequence[Type] = (),
    block_size: Sequence[int] = (),
) -> Operation:
    """A kernel with an empty entry block, whose arguments are the inputs and then the memory."""
    attributes: dict[str, Attribute] = {
        "sym_name": ir.StringAttr(name),
        "function_type": ir.TypeAttr(ir.FunctionType(tuple(inputs), ())),
        "workgroup_attributions": ir.integer_attr(len(workgroup)),
        "gpu.kernel": ir.UNIT,
    }
    if block_size:
        attributes["known_block_size"] = ir.i32_array(block_size)
    body = Region([Block([*inputs, *workgroup, *private])])
    return builder.create("gpu.func", (), (), attributes, [body])


def return_(builder: Builder, values: Sequence[Value] = ()) -> Operation:
    return builder.create("gpu.return", values)


def _launch_sizes(grid: Sequence[Value], block: Sequence[Value]) -> dict[str, list[Value]]:
    groups = {f"gridSize{axis}": [size] for axis, size in zip("XYZ", grid, strict=True)}
    return groups | {f"blockSize{axis}": [size] for axis, size in zip("XYZ", block, strict=True)}


def launch(
    builder: Builder,
    grid: Sequence[Value],
    block: Sequence[Value],
    body: Callable[[Sequence[Value], Sequence[Value]], object],
) -> Operation:
    """`body` gets the three block ids and the three thread ids."""
    with builder.inside(Block([INDEX] * 12)) as entry:  # The ids, then the sizes.
        body(entry.arguments[:3], entry.arguments[3:6])
        builder.create("gpu.terminator")
    sizes = _launch_sizes(grid, block)
    return builder.create_by_group("gpu.launch", sizes, regions=[Region([entry])])


def launch_func(
    builder: Builder,
    kernel: ir.SymbolRefAttr,
    grid: Sequence[Value],
    block: Sequence[Value],
    arguments: Sequence[Value],
    shared_memory_size: Value | None = None,
) -> Operation:
    """`kernel` is `SymbolRefAttr(module, (function,))`. `grid` and `block` have three sizes."""
    groups = _launch_sizes(grid, block)
    groups["dynamicSharedMemorySize"] = [shared_memory_size] if shared_memory_size else []
    groups["kernelOperands"] = list(arguments)
    return builder.create_by_group("gpu.launch_func", groups, attributes={"kernel": kernel})


def grid_sizes(launch: Operation) -> list[Value]:
    """Of a `gpu.launch` or `gpu.launch_func`."""
    return [launch.operand(f"gridSize{axis}") for axis in "XYZ"]


def block_sizes(launch: Operation) -> list[Value]:
    """Of a `gpu.launch` or `gpu.launch_func`."""
    return [launch.operand(f"blockSize{axis}") for axis in "XYZ"]


def barrier(builder: Builder) -> Operation:
    return builder.create("gpu.barrier")


def printf(builder: Builder, format_: str, arguments: Sequence[Value] = ()) -> Operation:
    return builder.create("gpu.printf", arguments, (), {"format": ir.StringAttr(format_)})


def shuffle(builder: Builder, mode: str, value: Value, offset: Value, width: Value) -> list[Value]:
    """`mode` is "xor", "down", "up" or "idx". Returns the value, and whether it is valid."""
    operands, types = [value, offset, width], [value.type, ir.I1]
    return builder.create("gpu.shuffle", operands, types, {"mode": SHUFFLE_MODE(mode)}).results


def subgroup_reduce(builder: Builder, kind: str, value: Value, cluster_size: int = 0) -> Value:
    """`kind` is spelt as in MLIR: "add", "maximumf", "minsi"…"""
    attributes: dict[str, Attribute] = {"op": REDUCTION(kind)}
    if cluster_size:
        attributes["cluster_size"] = ir.integer_attr(cluster_size, ir.I32)
    return builder.value("gpu.subgroup_reduce", [value], value.type, **attributes)


def all_reduce(builder: Builder, kind: str, value: Value) -> Value:
    attributes: dict[str, Attribute] = {"op": REDUCTION(kind)}
    return builder.create("gpu.all_reduce", [value], [value.type], attributes, [Region()]).result


def _matrix_access(lead_dimension: int, transpose: bool) -> dict[str, Attribute]:
    return {"leadDimension": ir.integer_attr(lead_dimension, INDEX), **flags(transpose=transpose)}


def subgroup_mma_load_matrix(
    builder: Builder,
    memref: Value,
    indices: Sequence[Value],
    type_: MMAMatrixType,
    lead_dimension: int,
    transpose: bool = False,
) -> Value:
    access = _matrix_access(lead_dimension, transpose)
    return builder.value("gpu.subgroup_mma_load_matrix", [memref, *indices], type_, **access)


def subgroup_mma_store_matrix(
    builder: Builder,
    matrix: Value,
    memref: Value,
    indices: Sequence[Value],
    lead_dimension: int,
    transpose: bool = False,
) -> Operation:
    access = _matrix_access(lead_dimension, transpose)
    return builder.create("gpu.subgroup_mma_store_matrix", [matrix, memref, *indices], (), access)


def subgroup_mma_constant_matrix(builder: Builder, value: Value, type_: MMAMatrixType) -> Value:
    return builder.value("gpu.subgroup_mma_constant_matrix", [value], type_)


def subgroup_mma_compute(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    return builder.value("gpu.subgroup_mma_compute", [a, b, c], c.type)
