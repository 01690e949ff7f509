"""Makes the plan of an entry function: its parameters, its steps and its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from spirvana import ir, plan
from spirvana.compiler.host.context import HostContext, component_type, positions, vector_shape
from spirvana.compiler.host.handlers import HANDLERS
from spirvana.compiler.host.launches import launch
from spirvana.compiler.host.memory import allocate, built_in_weights, strided_layout
from spirvana.compiler.host.sizes import byte_size, check_allocation, describe
from spirvana.dialects.common.functions import argument_attributes, signature

if TYPE_CHECKING:
    from spirvana.compiler.kernels import CompiledKernel


def plan_function(entry: ir.Operation, kernels: Mapping[ir.Operation, CompiledKernel]) -> plan.Plan:
    """`entry` is a host `func.func`, or a kernel that the caller gives a grid."""
    context = HostContext(entry, kernels, HANDLERS)
    # A kernel's block also has its workgroup and private memory as arguments.
    arguments = entry.body.arguments[: len(signature(entry).inputs)]
    parameters = tuple(_parameter(context, entry, argument) for argument in arguments)
    for argument, parameter in zip(arguments, parameters, strict=True):
        _receive(context, argument, parameter.name)

    results: tuple[plan.Result, ...] = ()
    if entry in kernels:
        launch(context, entry, arguments, plan.GRID)
    else:
        context.translate(entry.body, context.components(arguments))
        results = tuple(_result(context, value) for value in entry.body.terminator.operands)

    for argument, parameter in zip(arguments, parameters, strict=True):
        if parameter.kind == "memref" and context.buffer(argument) != parameter.name:
            context.emit(plan.Copy(context.buffer(argument), parameter.name))
    return plan.Plan(
        entry.symbol_name or "",
        parameters,
        results,
        tuple(compiled.kernel for compiled in kernels.values()),
        tuple(context.steps),
        tuple(context.constants.values()),
        takes_grid=entry in kernels,
        built_in=built_in_weights(context, entry),
    )


def _buffer_shape(type_: ir.MemRefType) -> tuple[int | None, ...]:
    sizes = (None if size == ir.DYNAMIC else size for size in type_.shape)
    return (*sizes, *vector_shape(type_.element))


def _parameter(context: HostContext, entry: ir.Operation, argument: ir.Value) -> plan.Parameter:
    name, type_ = f"arg{argument.index}", argument.type
    attributes = argument_attributes(entry, argument.index)
    given = attributes.get("spirvana.name")
    label = given.value if isinstance(given, ir.StringAttr) else ""
    if isinstance(type_, ir.UnrankedMemRefType):
        raise entry.unsupported(f"takes {type_}, but the entry's arguments need a rank")
    if not isinstance(type_, ir.MemRefType):
        return plan.Parameter(name, "scalar", context.dtype(type_), vector_shape(type_), label)
    dtype, shape = context.dtype(type_), _buffer_shape(type_)
    check_allocation(entry, describe(argument), byte_size(context, type_, type_.shape))
    is_tensor = "spirvana.tensor" in attributes
    return plan.Parameter(name, "tensor" if is_tensor else "memref", dtype, shape, label)


def _receive(context: HostContext, argument: ir.Value, name: str) -> None:
    type_ = argument.type
    components: Sequence[plan.Expr] = [name]
    if isinstance(type_, ir.VectorType):
        components = [
            plan.Query(name, "element", component)
            for component in range(context.component_count(type_))
        ]
    elif isinstance(type_, ir.ComplexType):
        cell, pair = context.name(), ir.MemRefType((2,), type_.element)
        context.emit(plan.Alloc(cell, context.dtype(type_), ()))
        context.emit(plan.Store(cell, (), name))
        parts, components = context.view(cell, pair, (2,), None, 0), context.names_for([argument])
        for position, component in enumerate(components):
            context.emit(plan.Load(component, parts, (position,)))
    context.bind([argument], components)
    if isinstance(type_, ir.MemRefType) and strided_layout(context, type_):
        # Arrays arrive row-major, so one whose type says otherwise works on a copy.
        copy = allocate(context, type_, context.sizes(argument))
        context.emit(plan.Copy(name, copy))
        context.bind([argument], [copy])


def _result(context: HostContext, value: ir.Value) -> plan.Result:
    type_ = value.type
    if isinstance(type_, ir.MemRefType):
        return plan.Result(context.buffer(value), context.dtype(type_), _buffer_shape(type_))
    if isinstance(type_, ir.UnrankedMemRefType):
        raise context.op.unsupported(f"returns {type_}, but the entry's results need a rank")
    if not isinstance(type_, ir.VectorType | ir.ComplexType):
        return plan.Result(context.scalar(value), context.dtype(type_))
    name, shape = context.name(), (2,) if isinstance(type_, ir.ComplexType) else type_.shape
    context.emit(plan.Alloc(name, context.dtype(component_type(type_)), shape))
    for position, component in zip(positions(shape), context.components([value]), strict=True):
        context.emit(plan.Store(name, position, component))
    if isinstance(type_, ir.ComplexType):
        name, shape = context.view(name, ir.MemRefType((), type_), (), None, 0), ()
    return plan.Result(name, context.dtype(type_), shape)
