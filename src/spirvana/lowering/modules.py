"""The passes that lower whole kernels."""

from __future__ import annotations

from spirvana import target
from spirvana.ir import Operation, StringAttr, SymbolRefAttr, lookup_symbol
from spirvana.lowering import partial, prepare
from spirvana.lowering.kernel import lower_kernel
from spirvana.lowering.patterns.table import MODULES
from spirvana.transforms.kernel_ops import KERNEL_OPS


def convert_gpu(module: Operation, *, use_64bit_index: bool = False) -> None:
    """Puts a `spirv.module` for each kernel before its `gpu.module`, which launches still name."""
    for op in [op for op in module.walk() if op.name == "gpu.module"]:
        prepare.structure(op)
    launches: dict[Operation | None, list[Operation]] = {}
    kernels = []
    for op in module.walk():
        if op.name == "gpu.launch_func":
            kernel = lookup_symbol(op, op.attr("kernel", SymbolRefAttr))
            launches.setdefault(kernel, []).append(op)
        elif op.name == "gpu.func" and "gpu.kernel" in op.attributes:
            kernels.append(op)
    for kernel in kernels:
        # Whoever launches this output knows of no hidden push constants, so no grid is split.
        width = 64 if use_64bit_index else 32
        _place(lower_kernel(kernel, launches.get(kernel, ()), False, width).module, kernel)


def _place(lowered: Operation, kernel: Operation) -> None:
    holder = kernel.parent
    assert holder and holder.block
    taken = {op.symbol_name for op in holder.block.ops}
    name = f"__spv__{holder.symbol_name}"
    while name in taken:
        name += f"_{kernel.symbol_name}"
    lowered.attributes["sym_name"] = StringAttr(name)
    declared = target.find(kernel)
    if declared and declared != target.find(holder.parent or holder):
        target.attach(lowered, declared)
    holder.block.insert(lowered, holder)


def convert_all(module: Operation, *, use_64bit_index: bool = False) -> None:
    """Lowers the kernels of a module. Where it has none, its functions are converted in place."""
    if any(op.name in KERNEL_OPS for op in module.walk()):
        prepare.run(module)
        convert_gpu(module, use_64bit_index=use_64bit_index)
    else:
        prepare.structure(module)
        partial.convert(module, tuple(MODULES), use_64bit_index, strict=True)
