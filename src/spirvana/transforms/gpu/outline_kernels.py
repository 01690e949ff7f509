"""`gpu-kernel-outlining`: moves the body of each `gpu.launch` into a kernel of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.common.folding import constant_int
from spirvana.ir import (
    INDEX,
    UNIT,
    Attribute,
    Block,
    Builder,
    EnumAttr,
    FunctionType,
    IntegerAttr,
    MemRefType,
    Operation,
    Region,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    Value,
    i32_array,
    lookup_symbol,
)
from spirvana.transforms.index_builder import take_region

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

# The ops whose bodies are kernels, or become such.
KERNEL_OPS = ("gpu.module", "gpu.launch", "scf.forall", "scf.parallel", "affine.parallel")
# What the arguments of a launch's body stand for, three at a time.
_QUERIES = ("block_id", "thread_id", "grid_dim", "block_dim", "cluster_id", "cluster_dim")
_COPIED_OPS = ("arith.constant", "index.constant", "ub.poison")


def run(module: Operation) -> None:
    names: dict[Operation, set[str | None]] = {}
    for launch in [op for op in module.walk() if op.name == "gpu.launch"]:
        if any(inner.name == "gpu.launch" for inner in list(launch.walk())[1:]):
            raise launch.unsupported("holds another launch, but kernels cannot launch kernels")
        function = next((op for op in launch.ancestors() if op.symbol_name), None)
        if function is None or function.parent is None:
            raise launch.unsupported("must be inside a function")
        table = function.parent
        if table not in names:
            names[table] = {op.symbol_name for op in table.body.ops}
        _outline(launch, function, names[table])
        table.attributes["gpu.container_module"] = UNIT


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

    operands = iter(launch.operands)
    groups = [[next(operands) for _ in range(n)] for n in launch.ints("operandSegmentSizes")]
    # A global in device memory is passed, so that the host and all kernels share it.
    for op in list(launch.walk()):
        if op.name == "memref.get_global" and op.result.type_as(MemRefType).memory_space is None:
            Builder.ahead_of(launch).insert(op.detach())
    symbols = [symbol.clone({}) for symbol in referenced_symbols(launch)]
    for symbol in filter(_is_shared_global, symbols):
        raise launch.unsupported(
            f"calls a function that uses the variable @{symbol.symbol_name}; make it an argument"
        )
    kernel, captured = _build_kernel(launch, name, queries=6 if groups[7] else 4)
    for attribute, first in (("known_grid_size", 1), ("known_block_size", 4)):
        sizes = [constant_int(group[0]) or 0 for group in groups[first : first + 3]]
        if all(0 < size < 2**31 for size in sizes):
            kernel.attributes[attribute] = i32_array(sizes)

    body = Block()
    for op in (kernel, *symbols):
        body.insert(op)
    assert function.block
    Builder(function.block, function.next, launch.location).create(
        "gpu.module", (), (), {"sym_name": StringAttr(module_name)}, [Region([body])]
    )
    call = Builder.ahead_of(launch).create_segmented(
        "gpu.launch_func",
        [*groups, captured, []],
        [result.type for result in launch.results],
        {"kernel": SymbolRefAttr(module_name, (name,))},
    )
    launch.replace_with(call.results)


def _is_shared_global(symbol: Operation) -> bool:
    if symbol.name != "memref.global" or "constant" in symbol.attributes:
        return False
    type_ = symbol.attr("type", TypeAttr).value
    return isinstance(type_, MemRefType) and type_.memory_space is None


def referenced_symbols(user: Operation) -> Iterator[Operation]:
    """The functions and globals that an op reaches."""
    pending, seen = [user], {user}
    while pending:
        for op in pending.pop().walk():
            for key in ("callee", "name", "value"):
                reference = op.attributes.get(key)
                symbol = isinstance(reference, SymbolRefAttr) and lookup_symbol(op, reference)
                if symbol and symbol not in seen:
                    seen.add(symbol)
                    pending.append(symbol)
                    yield symbol


def _build_kernel(launch: Operation, name: str, queries: int) -> tuple[Operation, Sequence[Value]]:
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
            axis = EnumAttr("gpu.dim", "xyz"[position % 3], True)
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
    body = [take_region(launch.regions[0])]
    return Operation("gpu.func", (), (), attributes, body, (), launch.location), captured
