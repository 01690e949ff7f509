"""Passes a kernel its arguments, as its ABI wants them."""

from collections.abc import Sequence

from spirvana import ir, plan
from spirvana.compiler.entries import launched_kernel
from spirvana.compiler.host.context import Handler, HostContext, component_type
from spirvana.compiler.host.memory import global_buffer
from spirvana.compiler.host.sizes import check_bindings
from spirvana.lowering.entry.abi import ArgumentBinding, ArgumentSlot
from spirvana.plan import Expr


def launch(
    context: HostContext,
    function: ir.Operation,
    arguments: Sequence[ir.Value],
    grid: Sequence[Expr],
    block: Sequence[Expr] = (),
) -> None:
    """Without a `block` the kernel keeps its own workgroup size."""
    compiled = context.kernels[function]
    abi = compiled.abi
    buffers = [
        _buffer(context, function, binding, arguments)
        for binding in abi.bindings
        if binding.role not in ("spill", "status")
    ]
    bound = [arguments[x.argument] for x in abi.bindings if x.argument is not None]
    check_bindings(context, function, bound, len(abi.bindings))
    scalars = [
        _scalar(context, slot, arguments[slot.argument])
        for slot in abi.slots
        if slot.argument is not None
    ]
    sizes = zip(abi.workgroup_size_ids, block, strict=False)
    specialization = tuple((number, size) for number, size in sizes if number is not None)
    x, y, z = grid
    step = plan.Launch(compiled.number, (x, y, z), tuple(buffers), tuple(scalars), specialization)
    context.emit(step)


def _buffer(
    context: HostContext,
    function: ir.Operation,
    binding: ArgumentBinding,
    arguments: Sequence[ir.Value],
) -> str:
    if binding.argument is None:
        definition = ir.lookup_symbol(function, binding.symbol or "")
        assert definition is not None
        return global_buffer(context, definition)
    argument = arguments[binding.argument]
    if binding.role == "argument":
        return context.buffer(argument)
    name, components = context.name(), context.components([argument])
    context.emit(plan.Alloc(name, context.dtype(component_type(argument.type)), (len(components),)))
    for position, component in enumerate(components):
        context.emit(plan.Store(name, (position,), component))
    return name


def _scalar(context: HostContext, slot: ArgumentSlot, argument: ir.Value) -> Expr:
    if slot.role == "offset":
        return context.offset(argument)
    if slot.role == "scalar":
        return context.components([argument])[slot.axis]
    return (context.sizes if slot.role == "size" else context.strides)(argument)[slot.axis]


def _launch_func(context: HostContext, op: ir.Operation) -> None:
    grid, block = (
        context.components(op.group(f"{kind}Size{axis}")[0] for axis in "XYZ")
        for kind in ("grid", "block")
    )
    launch(context, launched_kernel(op), op.group("kernelOperands"), grid, block)
    context.bind(op.results, [0])


HANDLERS: dict[str, Handler] = {"gpu.launch_func": _launch_func}
