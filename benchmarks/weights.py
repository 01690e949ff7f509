"""The private host memory and the time that saving, loading and uploading weights take (Linux).

python benchmarks/weights.py [GIGABYTES]

On a device whose memory is the host's, such as lavapipe, the upload counts the device's copy too.
"""

import re
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import spirvana

PIECE = 1 << 24  # Elements of one weight.


def private_bytes():
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(name, action):
    before = peak = private_bytes()
    start, results = time.perf_counter(), []
    thread = threading.Thread(target=lambda: results.append(action()))
    thread.start()
    while thread.is_alive():
        peak = max(peak, private_bytes())
        time.sleep(0.002)
    print(f"{name:10} {time.perf_counter() - start:5.1f} s, {(peak - before) / 1e6:5.0f} MB more")
    return results[0]


def sum_of_weights(count):
    """A program that has `count` weights, and adds one element of each to its argument."""
    kind, cell = f"memref<{PIECE}xf32>", "memref<1xf32>"
    lines = [f'memref.global "private" constant @w{n} : {kind} = dense<0.0>' for n in range(count)]
    lines.append(f"func.func @main(%sum: {cell}) {{")
    for n in range(count):
        lines += [
            f"%w{n} = memref.get_global @w{n} : {kind}",
            f"%x{n} = memref.reinterpret_cast %w{n} to offset: [0], sizes: [1], strides: [1]",
            f"  : {kind} to {cell}",
            f"linalg.add ins(%sum, %x{n} : {cell}, {cell}) outs(%sum : {cell})",
        ]
    return spirvana.compile("\n".join([*lines, "return", "}"]))


def main():
    count = round(float(sys.argv[1] if sys.argv[1:] else 2.5) * 1e9 / (4 * PIECE))
    weights = {f"w{n}": np.full(PIECE, n, np.float32) for n in range(count)}
    program = sum_of_weights(count).with_weights(weights)
    print(f"{count * 4 * PIECE / 1e9:.1f} GB on {program.device.name}")
    with tempfile.TemporaryDirectory() as folder:
        measure("Save", lambda: program.save(folder))
        loaded = measure("Load", lambda: spirvana.load(folder))
        total = np.zeros(1, np.float32)
        measure("First call", lambda: loaded(total))
        assert total == sum(range(count))


if __name__ == "__main__":
    main()
