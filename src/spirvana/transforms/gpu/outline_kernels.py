"""`gpu-kernel-outlining`: moves the body of each `gpu.launch` into a kernel of its own.

    gpu.launch blocks(…) threads(%i, …) {        gpu.launch_func @main_kernel::@main_kernel
      memref.store %x, %buffer[%i]                 blocks in (…) threads in (…) args(%x, %buffer)
      gpu.terminator                        →    gpu.func @main_kernel(%x, %buffer) kernel {
    }                                              %i = gpu.thread_id x
                                                   memref.store %x, %buffer[%i] …

What the body uses from outside becomes an argument, except for constants, which are copied.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects import gpu
from spirvana.ir import (
    INDEX,
    UNIT,
    Attribute,
    Builder,
    FunctionType,
    IntegerAttr,
    MemRefType,
    Operation,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    Value,
    constant_int,
    i32_array,
)
from spirvana.transforms.kernel_ops import referenced_symbols

if TYPE_CHECKING:
    from collections.abc import Sequence

# What the arguments of a launch's body stand for, three at a time.
_QUERIES = ("block_id", "thread_id", "grid_dim", "block_dim", "cluster_id", "cluster_dim")
_COPIED_OPS = ("arith.constant", "index.constant", "ub.poison")


def run(module: Operation) -> None:
    names: dict[Operation, set[str | None]] = {}
    for launch in module.find_all("gpu.launch"):
        if len(launch.find_all("gpu.launch")) > 1:
            raise launch.unsupported("holds another launch, but kernels cannot launch kernels")
        function = next((op for op in launch.ancestors() if op.symbol_name), None)
        if function is None or function.parent is None:
            raise launch.unsupported("must be inside a function")
        table = function.parent
        if table not in names:
            names[table] = {op.symbol_name for op in table.body.ops}
        _outline(launch, function, names[table])


def _chosen_name(launch: Operation, attribute: str, default: str) -> str:
    name = launch.attributes.get(attribute)
    return name.root if isinstance(name, SymbolRefAttr) else default


def _outline(launch: Operation, function: Operation, taken: set[str | None]) -> None:
    name = _chosen_name(launch, "function", f"{function.symbol_name}_kernel")
    module_name = hint = _chosen_name(launch, "module", name)
    while module_name in taken:
        module_name = f"{hint}_{len(taken)}" if module_name == hint else f"{module_name}_"
    taken.add(module_name)
    name = name if "function" in launch.attributes else module_name

    # A global in device memory is passed, so that the host and all kernels share it.
    for op in launch.find_all("memref.get_global"):
        if op.result.type_as(MemRefType).memory_space is None:
            Builder.ahead_of(launch).insert(op.detach())
    symbols = [symbol.clone({}) for symbol in referenced_symbols(launch)]
    if symbol := next(filter(_is_shared_global, symbols), None):
        raise launch.unsupported(
            f"calls a function that uses the variable @{symbol.symbol_name}; make it an argument"
        )
    kernel, captured = _build_kernel(launch, name, queries=6 if launch.group("clusterSizeX") else 4)
    levels = {
        "known_grid_size": gpu.grid_sizes(launch),
        "known_block_size": gpu.block_sizes(launch),
    }
    for attribute, values in levels.items():
        sizes = [constant_int(value) or 0 for value in values]
        if all(0 < size < 2**31 for size in sizes):
            kernel.attributes[attribute] = i32_array(sizes)

    builder = Builder.after(function)
    builder.location = launch.location
    module = gpu.module(builder, module_name)
    for op in (kernel, *symbols):
        module.body.insert(op)
    call = Builder.ahead_of(launch).create_by_group(
        "gpu.launch_func",
        {**launch.definition.groups(launch), "kernelOperands": captured},
        [result.type for result in launch.results],
        {"kernel": SymbolRefAttr(module_name, (name,))},
    )
    launch.replace_with(call.results)


def _is_shared_global(symbol: Operation) -> bool:
    if symbol.name != "memref.global" or "constant" in symbol.attributes:
        return False
    type_ = symbol.attr("type", TypeAttr).value
    return isinstance(type_, MemRefType) and type_.memory_space is None


def _build_kernel(launch: Operation, name: str, queries: int) -> tuple[Operation, Sequence[Value]]:
    """The `gpu.func`, and the values to pass to it. The launch loses its body."""
    inside = list(launch.walk())[1:]
    blocks = [block for op in (launch, *inside) for region in op.regions for block in region.blocks]
    local = {value for block in blocks for value in block.arguments}
    local.update(result for op in inside for result in op.results)
    outer = dict.fromkeys(value for op in inside for value in op.operands if value not in local)

    entry = launch.body
    old_arguments, entry.arguments = entry.arguments, []
    builder = Builder(entry, entry.first, launch.location)
    replacements: dict[Value, Value] = {}
    captured = []
    for value in outer:
        if value.op and value.op.name in _COPIED_OPS:
            builder.insert(value.op.clone(replacements))
        else:
            captured.append(value)
            replacements[value] = entry.add_argument(value.type)
    for position, argument in enumerate(old_arguments):
        if position >= 3 * queries:
            replacements[argument] = entry.add_argument(argument.type)
        elif argument.users:
            axis = gpu.DIMENSION("xyz"[position % 3])
            query = f"gpu.{_QUERIES[position // 3]}"
            replacements[argument] = builder.value(query, (), INDEX, dimension=axis)
    for op in inside:
        op.set_operands([replacements.get(value, value) for value in op.operands])
        if op.name == "gpu.terminator":
            op.name = "gpu.return"
    for value in outer:
        if value.op and value.op.name in _COPIED_OPS and not value.users:
            value.op.erase()

    attributes: dict[str, Attribute] = {
        "sym_name": StringAttr(name),
        "function_type": TypeAttr(FunctionType(tuple(value.type for value in captured), ())),
        "gpu.kernel": UNIT,
    }
    if isinstance(count := launch.attributes.get("workgroup_attributions"), IntegerAttr):
        attributes["workgroup_attributions"] = count
    attributes |= {key: value for key, value in launch.attributes.items() if "." in key}
    body = [launch.regions[0].take()]
    return Operation("gpu.func", (), (), attributes, body, (), launch.location), captured
