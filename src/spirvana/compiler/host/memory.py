"""Buffers on the host: allocation, globals, copies and element access."""

from collections.abc import Sequence

from spirvana import ir, plan
from spirvana.compiler.host.context import (
    Handler,
    HostContext,
    component_type,
    positions,
    vector_shape,
)
from spirvana.compiler.host.sizes import byte_size, check_allocation, describe
from spirvana.dialects.common import built_in
from spirvana.plan import Expr, Query

_HOST_INDEX_SIZE = 8


def strided_layout(context: HostContext, type_: ir.MemRefType) -> ir.StridedLayoutAttr | None:
    """The layout, unless a row-major buffer at offset 0 already has it."""
    if type_.layout is None:
        return None
    from spirvana.dialects.memref import strides_and_offset

    found = strides_and_offset(type_)
    if found is None:
        raise context.op.unsupported(f"uses {type_}, whose layout is not strided")
    strides, offset = found
    row_major: int | None = 1
    is_row_major = not offset
    for size, stride in zip(reversed(type_.shape), reversed(strides), strict=True):
        is_row_major &= stride in (None, row_major)
        row_major = None if row_major is None or size == ir.DYNAMIC else row_major * size
    return None if is_row_major else ir.StridedLayoutAttr(tuple(strides), offset)


def allocate(
    context: HostContext, type_: ir.MemRefType, sizes: Sequence[Expr], folded: bool = False
) -> str:
    name, dtype, inner = context.name(), context.dtype(type_), vector_shape(type_.element)
    layout = strided_layout(context, type_)
    if layout is None:
        context.emit(plan.Alloc(name, dtype, (*sizes, *inner), folded))
        return name
    if min([layout.offset or 0, *(stride or 0 for stride in layout.strides)]) < 0:
        raise context.op.unsupported(f"cannot allocate {type_}, which has a negative stride")
    # The axes whose stride is ours to choose go outside all that the fixed strides reach.
    extent: Expr = 1
    for size, stride in zip(sizes, layout.strides, strict=True):
        extent = context.add(extent, context.multiply(size, stride or 0))
    strides: list[Expr] = []
    for size, stride in zip(reversed(sizes), reversed(layout.strides), strict=True):
        strides.insert(0, extent if stride is None else stride)
        extent = context.multiply(extent, size) if stride is None else extent
    context.emit(plan.Alloc(name, dtype, (context.add(extent, layout.offset or 0), *inner)))
    return context.view(name, type_, sizes, strides, layout.offset or 0)


def _alloc(context: HostContext, op: ir.Operation) -> None:
    memref = op.results[0]
    type_ = memref.type_as(ir.MemRefType)
    if op.group("symbolOperands"):
        raise op.unsupported("with symbols in its layout cannot run on the host")
    dynamic = iter(context.components(op.group("dynamicSizes")))
    sizes = [next(dynamic) if size == ir.DYNAMIC else size for size in type_.shape]
    check_allocation(op, describe(memref), byte_size(context, type_, sizes))
    context.bind(
        op.results, [allocate(context, type_, sizes, "spirvana.folded" in op.attributes), 0]
    )


def global_buffer(context: HostContext, definition: ir.Operation) -> str:
    """The constant that holds a `memref.global`."""
    if definition not in context.constants:
        type_ = definition.attr("type", ir.TypeAttr).value
        assert isinstance(type_, ir.MemRefType)
        if strided_layout(context, type_):
            raise definition.unsupported("needs the identity layout")
        dtype = context.dtype(type_)
        data = _initial_bytes(definition) or bytes(plan.ITEM_SIZES[dtype])
        shape = (*type_.shape, *vector_shape(type_.element))
        name = f"global{len(context.constants)}"
        symbol = definition.symbol_name or ""
        check_allocation(definition, f"@{symbol} ({type_})", byte_size(context, type_, type_.shape))
        if any(other.symbol == symbol for other in context.constants.values()):
            symbol += f".{name}"  # Each `gpu.module` has its own symbols.
        mutable = "constant" not in definition.attributes
        constant = plan.Constant(name, dtype, shape, data, symbol, mutable)
        context.constants[definition] = constant if mutable else _as_in_model(constant, definition)
    return context.constants[definition].name


def built_in_weights(context: HostContext, entry: ir.Operation) -> tuple[plan.BuiltIn, ...]:
    """Those that earlier stages have noted, and the tables that kernels hold in their code."""
    weights = built_in.weights_of(entry.parent) if entry.parent else {}
    for module in dict.fromkeys(kernel.parent for kernel in context.kernels if kernel.parent):
        for op in module.find_all("memref.get_global"):
            definition = ir.lookup_symbol(op, op.attr("name", ir.SymbolRefAttr))
            assert definition is not None
            value = definition.attributes.get("initial_value")
            if isinstance(value, ir.DenseElementsAttr) and definition not in context.constants:
                weights.setdefault(definition.symbol_name or "", value)
    return tuple(
        plan.BuiltIn.of(name, tuple(x.type.shape), x.data, ir.byte_size(x.type.element))
        for name, x in weights.items()
    )


def _as_in_model(weight: plan.Constant, definition: ir.Operation) -> plan.Constant:
    """Adds what a front end has noted, so that the model's own weights can be swapped in."""
    if aliases := definition.attributes.get("spirvana.aliases"):
        items = aliases.values if isinstance(aliases, ir.ArrayAttr) else [None]
        names = tuple(each.value for each in items if isinstance(each, ir.StringAttr))
        if len(names) != len(items):
            raise definition.invalid("needs a list of strings as its spirvana.aliases")
        weight = weight.replace(aliases=names)
    if axes := definition.attributes.get("spirvana.axes"):
        order = tuple(axes.values) if isinstance(axes, ir.DenseArrayAttr) else None
        if order is None or sorted(order) != list(range(len(weight.shape))):
            raise definition.invalid("needs an order of its dimensions as its spirvana.axes")
        weight = weight.replace(axes=tuple(map(int, order)))
    return weight


def _initial_bytes(definition: ir.Operation) -> bytes | memoryview:
    value = definition.attributes.get("initial_value")
    if value is None:
        raise definition.unsupported("is external, and nothing here defines it")
    if not isinstance(value, ir.DenseElementsAttr | ir.DenseResourceAttr):
        return b""
    if isinstance(value, ir.DenseElementsAttr):
        data = value.data
    else:
        data, needed = (
            value.resource.data or b"",
            value.type.count * ir.byte_size(value.type.element),
        )
        if len(data) != needed:
            raise definition.invalid(
                f"needs {needed} bytes from the resource '{value.resource.name}', "
                f"but the file has {len(data)}"
            )
    if value.type.element is not ir.INDEX:
        return data
    # An index has 32 bits on the device.
    words = (data[at : at + _HOST_INDEX_SIZE] for at in range(0, len(data), _HOST_INDEX_SIZE))
    try:
        numbers = (int.from_bytes(word, "little", signed=True) for word in words)
        return b"".join(number.to_bytes(4, "little", signed=True) for number in numbers)
    except OverflowError:
        raise definition.unsupported("holds an index that does not fit in 32 bits") from None


def _get_global(context: HostContext, op: ir.Operation) -> None:
    definition = ir.lookup_symbol(op, op.attr("name", ir.SymbolRefAttr))
    assert definition is not None
    context.bind(op.results, [global_buffer(context, definition)])


def _places(
    context: HostContext, memref: ir.Value, indices: Sequence[ir.Value], accessed: ir.Type
) -> list[tuple[str, tuple[Expr, ...]]]:
    """The buffer and the indices of each component of an access."""
    element = ir.element_type(memref.type)
    name, start = context.buffer(memref), context.components(indices)
    if isinstance(element, ir.ComplexType):
        parts = ir.MemRefType((), ir.VectorType((2,), component_type(element)))
        layout = context.sizes(memref), context.strides(memref), context.offset(memref)
        name = context.view(name, parts, *layout)
        return [(name, (*start, part)) for part in (0, 1)]
    context.component_count(accessed)  # Refuses a vector that is too long to unroll.
    shape = vector_shape(accessed)
    if accessed is element:
        return [(name, (*start, *position)) for position in positions(shape)]
    fixed = len(start) - len(shape)
    if fixed < 0:
        raise context.op.unsupported("accesses a vector of higher rank than its memref on the host")
    return [
        (name, (*start[:fixed], *map(context.add, start[fixed:], position)))
        for position in positions(shape)
    ]


def _load(context: HostContext, op: ir.Operation) -> None:
    memref, *indices = op.operands
    names = context.names_for(op.results)
    for name, place in zip(names, _places(context, memref, indices, op.result.type), strict=True):
        context.emit(plan.Load(name, *place))
    element = component_type(op.result.type)
    context.bind(op.results, [_extended(context, name, element) for name in names])


def _extended(context: HostContext, stored: Expr, type_: ir.Type) -> Expr:
    """The number that an integer such as an `i4` stands for. Memory leaves its upper bits open."""
    if not isinstance(type_, ir.IntegerType) or type_ is ir.I1:
        return stored
    dtype = context.dtype(type_)
    padding = 8 * plan.ITEM_SIZES[dtype] - type_.width
    if not padding:
        return stored
    shift_back = "shrui" if dtype.startswith("u") else "shrsi"
    at_top = plan.Apply("shli", (stored, padding), dtype)
    return context.define(plan.Apply(shift_back, (at_top, padding), dtype))


def _store(context: HostContext, op: ir.Operation) -> None:
    value, memref, *indices = op.operands
    places = _places(context, memref, indices, value.type)
    for component, place in zip(context.components([value]), places, strict=True):
        context.emit(plan.Store(*place, component))


def _copy(context: HostContext, op: ir.Operation) -> None:
    context.emit(plan.Copy(*map(context.buffer, op.operands)))


def _clone(context: HostContext, op: ir.Operation) -> None:
    source, type_ = op.operands[0], op.result.type
    if not isinstance(source.type, ir.MemRefType) or not isinstance(type_, ir.MemRefType):
        raise op.unsupported("needs ranked memrefs")
    copy = allocate(context, type_, context.sizes(source))
    context.emit(plan.Copy(context.buffer(source), copy))
    context.bind(op.results, [copy])


def _realloc(context: HostContext, op: ir.Operation) -> None:
    source, type_ = op.operands[0], op.result.type_as(ir.MemRefType)
    sizes = context.components(op.operands[1:]) or [*type_.shape]
    resized = allocate(context, type_, sizes)
    kept = context.define(plan.Apply("minsi", (*sizes, *context.sizes(source))))
    old, new = (
        context.view(each, type_, [kept], None, 0) for each in (context.buffer(source), resized)
    )
    context.emit(plan.Copy(old, new))
    context.bind(op.results, [resized])


def _memcpy(context: HostContext, op: ir.Operation) -> None:
    target, source = map(context.buffer, op.operands[-2:])
    context.emit(plan.Copy(source, target))
    _ignore(context, op)


def _memset(context: HostContext, op: ir.Operation) -> None:
    memref, value = op.operands[-2:]
    if context.component_count(value.type) > 1:
        raise op.unsupported(f"cannot fill with {value.type}; use a scalar")
    context.emit(plan.Fill(context.buffer(memref), context.scalar(value)))
    _ignore(context, op)


def _dim(context: HostContext, op: ir.Operation) -> None:
    memref, axis = op.operands[0], context.scalar(op.operands[1])
    if isinstance(axis, int):
        context.bind(op.results, [context.define(Query(context.buffer(memref), "size", axis))])
        return
    if not isinstance(memref.type, ir.MemRefType):
        raise op.unsupported("of an unranked memref needs a constant axis")
    size: Expr = 0
    for position, candidate in enumerate(context.sizes(memref)):
        chosen = plan.Apply("cmpi.eq", (axis, position), "i1", "index")
        size = context.define(plan.Apply("select", (chosen, candidate, size)))
    context.bind(op.results, [size])


def _address(context: HostContext, op: ir.Operation) -> None:
    """Upstream's deallocation compares these, to find the memrefs that are one allocation."""
    context.bind(op.results, [context.define(Query(context.buffer(op.operands[0]), "allocation"))])


def _dealloc(context: HostContext, op: ir.Operation) -> None:
    """Frees nothing, but says which of the retained memrefs it would have had to free."""
    given = list(zip(op.group("memrefs"), context.components(op.group("conditions")), strict=True))
    owned = []
    for retained in op.group("retained"):
        is_owned: Expr = 0
        for memref, condition in given:
            pair = tuple(Query(context.buffer(each), "allocation") for each in (memref, retained))
            aliases = plan.Apply("cmpi.eq", pair, "i1", "index")
            applies = plan.Apply("andi", (aliases, condition), "i1")
            is_owned = context.define(plan.Apply("ori", (is_owned, applies), "i1"))
        owned.append(is_owned)
    context.bind(op.results, owned)


def _rank(context: HostContext, op: ir.Operation) -> None:
    memref = op.operands[0]
    while not isinstance(memref.type, ir.MemRefType):
        if memref.op is None or memref.op.name != "memref.cast":
            raise op.unsupported("needs a memref whose rank is known when compiling")
        memref = memref.op.operands[0]
    context.bind(op.results, [memref.type.rank])


def _ignore(context: HostContext, op: ir.Operation) -> None:
    """Buffers are freed after their last use and steps run in order, so tokens mean nothing."""
    context.bind(op.results, [0])


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("memref.alloc", "memref.alloca", "gpu.alloc"), _alloc),
    **dict.fromkeys(("memref.load", "vector.load"), _load),
    **dict.fromkeys(("memref.store", "vector.store"), _store),
    **dict.fromkeys(
        (
            "memref.dealloc",
            "memref.prefetch",
            "gpu.dealloc",
            "gpu.wait",
            "gpu.host_register",
            "gpu.host_unregister",
        ),
        _ignore,
    ),
    "memref.get_global": _get_global,
    "memref.copy": _copy,
    "memref.realloc": _realloc,
    "bufferization.clone": _clone,
    "bufferization.dealloc": _dealloc,
    "memref.dim": _dim,
    "memref.extract_aligned_pointer_as_index": _address,
    "memref.rank": _rank,
    "gpu.memcpy": _memcpy,
    "gpu.memset": _memset,
}
