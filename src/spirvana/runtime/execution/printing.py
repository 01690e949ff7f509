"""Prints values in the format of MLIR's runner utilities."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from spirvana.runtime.execution.buffers import MemRef


def format_scalar(value: Any) -> str:
    if isinstance(value, complex):
        return f"({value.real:g},{value.imag:g})"
    return f"{value:g}" if isinstance(value, float) else str(int(value))


def substitute(text: str, values: Sequence[Any]) -> str:
    """Puts the values at the first `{}` marks. All other text stays as it is."""
    first, *rest = text.split("{}", len(values))
    return first + "".join(format_scalar(v) + part for v, part in zip(values, rest, strict=False))


def format_buffer(buffer: MemRef, array: NDArray[Any]) -> str:
    rank = array.ndim

    def nested(items: Any, depth: int) -> str:
        if depth == rank:
            return format_scalar(items)
        separator = (", \n" if depth < rank - 1 else ", ") + " " * (depth + 1)
        return f"[{separator.join(nested(item, depth + 1) for item in items)}]"

    data = nested(array.tolist(), 0) if array.size else "[]"
    return (
        f"Unranked Memref base@ = 0x0 rank = {rank} offset = {buffer.offset} "
        f"sizes = {list(buffer.shape)} strides = {list(buffer.strides)} data = \n"
        f"{data if rank else f'[{data}]'}\n"
    )
