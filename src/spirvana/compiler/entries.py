"""Finds the function that a program starts at, and drops what that never reaches."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from spirvana import ir
from spirvana.errors import InvalidError

T = TypeVar("T")

_NAMING_FUNCTIONS = (
    "func.call",
    "func.constant",
    "gpu.launch_func",
    "stablehlo.composite",
    "stablehlo.custom_call",
)
_CONTAINERS = ("builtin.module", "gpu.module")


def choose(candidates: Sequence[tuple[str, T]], entry: str | None, likely: Sequence[T]) -> T:
    """The candidate named `entry`; by default `main`, else the only one among the `likely`."""
    if not isinstance(entry, str | None):
        raise InvalidError(f"an entry is a function's name, but got {entry!r}")
    wanted = (entry or "main").replace("@", "")
    exact = [each for name, each in candidates if name == wanted]
    matches = exact[:1] or [each for name, each in candidates if name.endswith(f"::{wanted}")]
    matches = matches or ([] if entry else list(likely))
    if len(matches) == 1:
        return matches[0]
    if not candidates:
        raise InvalidError("the input has no function, kernel or entry point to compile")
    names = ", ".join(name for name, _ in candidates)
    if entry and not matches:
        raise InvalidError(f"there is no entry '{entry}'; there are: {names}")
    raise InvalidError(f"there are several entries; choose one with --entry or entry=: {names}")


def is_kernel(op: ir.Operation) -> bool:
    return op.name == "gpu.func" and not {"gpu.kernel", "kernel"}.isdisjoint(op.attributes)


def spirv_entry_names(module: ir.Operation) -> Iterator[str]:
    for op in module.body.ops:
        if op.name == "spirv.EntryPoint":
            name = op.attributes.get("spirvana.name")
            renamed = isinstance(name, ir.StringAttr) and name.value
            yield renamed or op.attr("fn", ir.SymbolRefAttr).root
        elif op.name == "spirv.func" and "spirv.entry_point_abi" in op.attributes:
            yield op.symbol_name or ""


def _candidates(container: ir.Operation, prefix: str) -> Iterator[tuple[str, ir.Operation]]:
    for op in container.body.ops:
        is_host = op.name == "func.func" and container.name == "builtin.module"
        if op.name in _CONTAINERS:
            yield from _candidates(op, f"{prefix}{op.symbol_name or ''}::")
        elif op.name == "spirv.module":
            qualifier = f"{prefix}{op.symbol_name or 'spirv'}::"
            yield from ((qualifier + name, op) for name in dict.fromkeys(spirv_entry_names(op)))
        elif (is_host and op.regions[0].blocks) or is_kernel(op):
            yield f"{prefix}{op.symbol_name}", op


def find_entry(module: ir.Operation, entry: str | None) -> ir.Operation:
    """A `func.func`, a kernel `gpu.func`, or the `spirv.module` that holds the entry point."""
    candidates = list(_candidates(module, ""))
    ops = list(dict.fromkeys(op for _, op in candidates))
    if len(ops) > 1:
        used = {symbol for op in ops for symbol in _references(op) if symbol is not op}
        # A converted kernel stays beside its `spirv.module`, and then needs its qualified name.
        lowered = _lowered_forms(candidates)
        used.update([form for kernel, form in lowered.items() if kernel in used], lowered)
        wanted = str(entry).replace("@", "")
        candidates = [(name, op) for name, op in candidates if op not in lowered or name == wanted]
        ops = [op for op in ops if op not in used] or ops
        private = ir.StringAttr("private")
        ops = [op for op in ops if op.attributes.get("sym_visibility") is not private] or ops
    return choose(candidates, entry, ops)


def _lowered_forms(
    candidates: Sequence[tuple[str, ir.Operation]],
) -> dict[ir.Operation, ir.Operation]:
    """The `spirv.module` that `convert-gpu-to-spirv` has made of each kernel."""
    modules = [op for _, op in candidates if op.name == "spirv.module"]
    return {
        kernel: module
        for _, kernel in candidates
        for module in modules
        if kernel.name == "gpu.func"
        and kernel.parent
        and (module.symbol_name or "").startswith(f"__spv__{kernel.parent.symbol_name}")
        and (kernel.symbol_name or "") in spirv_entry_names(module)
    }


def _references(function: ir.Operation) -> Iterator[ir.Operation]:
    for op in function.walk():
        if op.name in _NAMING_FUNCTIONS:
            listed = op.attributes.get("called_computations")
            for attribute in (*op.attributes.values(), *getattr(listed, "values", ())):
                if isinstance(attribute, ir.SymbolRefAttr):
                    yield from filter(None, [ir.lookup_symbol(op, attribute)])


def reachable(entry: ir.Operation) -> list[ir.Operation]:
    """The entry, and the functions and kernels that it may call or launch."""
    found = {entry: None}
    pending = [entry]
    while pending:
        for symbol in _references(pending.pop()):
            if symbol not in found:
                found[symbol] = None
                pending.append(symbol)
    return list(found)


def drop_unreachable(module: ir.Operation, kept: set[ir.Operation]) -> None:
    """A function that the entry never reaches need not be one that we can compile."""
    for op in module.body.ops:
        if op.name in _CONTAINERS:
            drop_unreachable(op, kept)
        elif op.name in ("func.func", "gpu.func") and op not in kept:
            op.erase()


def launched_kernel(launch: ir.Operation) -> ir.Operation:
    symbol = launch.attr("kernel", ir.SymbolRefAttr)
    kernel = ir.lookup_symbol(launch, symbol)
    if kernel is None or not is_kernel(kernel):
        raise launch.unsupported(f"can only launch a gpu.func kernel, which {symbol} is not")
    return kernel
