"""Tells whether the contents of an array have changed, without keeping a copy of it.

Each row of 32-bit words is multiplied by random 64-bit factors, and summed modulo 2⁶⁴. Whatever the
change, the chance that a row keeps its sum is at most 2⁻³³. Plain sums are no faster, and miss an
exchange of elements or an even number of changed signs. A CRC from `zlib` takes twice as long.
"""

import os
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROW_WORDS = 4096
_ROWS_PER_THREAD = 256  # Less takes about as long as to start the thread.
_FACTORS = np.frombuffer(os.urandom(8 * _ROW_WORDS), np.uint64)


def checksum(array: NDArray[Any]) -> Hashable:
    """Comparable only within one process. It takes 1/2048 of the array's memory."""
    data = np.ascontiguousarray(array.ravel(order="K")).view(np.uint8)
    words = data[: len(data) - len(data) % 4].view(np.uint32)
    in_rows = len(words) - len(words) % _ROW_WORDS
    rows, last_row = words[:in_rows].reshape(-1, _ROW_WORDS), words[in_rows:].reshape(1, -1)
    threads = min(len(rows) // _ROWS_PER_THREAD, os.cpu_count() or 1)
    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            sums = b"".join(pool.map(_sums, np.array_split(rows, threads)))
    else:
        sums = _sums(rows)
    return sums, _sums(last_row), data[words.nbytes :].tobytes()


def _sums(rows: NDArray[np.uint32]) -> bytes:
    sums: NDArray[np.uint64] = np.einsum("ij,j->i", rows, _FACTORS[: rows.shape[1]])
    return sums.tobytes()
