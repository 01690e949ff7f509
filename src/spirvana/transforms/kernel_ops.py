"""Which code runs on the device."""

from collections.abc import Iterator

from spirvana.ir import Operation, SymbolRefAttr, lookup_symbol

KERNEL_OPS = ("gpu.module", "gpu.launch", "scf.forall", "scf.parallel", "affine.parallel")
"""The ops whose bodies are kernels, or become such."""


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
