"""Every value of the floats of 8 bits and fewer, in buffers, against `ml_dtypes`."""

import ml_dtypes
import numpy as np
import pytest

from spirvana.scalars.dtypes import DTYPES
from spirvana.scalars.formats import FORMATS

KERNEL = """module attributes {gpu.container_module} { gpu.module @kernels {
gpu.func @main(%small: memref<4x?xT>, %wide: memref<2x?xf32>, %nan: memref<?xi1>) kernel
    attributes {known_block_size = array<i32: 64, 1, 1>} {
  %i = gpu.global_id x
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index  %c3 = arith.constant 3 : index
  %a = memref.load %small[%c0, %i] : memref<4x?xT>
  %x = memref.load %wide[%c0, %i] : memref<2x?xf32>
  %extended = arith.extf %a : T to f32
  %rounded = arith.truncf %x : f32 to T
  %negated = arith.negf %a : T
  %magnitude = math.absf %a : T
  %is_nan = math.isnan %a : T
  memref.store %extended, %wide[%c1, %i] : memref<2x?xf32>
  memref.store %rounded, %small[%c1, %i] : memref<4x?xT>
  memref.store %negated, %small[%c2, %i] : memref<4x?xT>
  memref.store %magnitude, %small[%c3, %i] : memref<4x?xT>
  memref.store %is_nan, %nan[%i] : memref<?xi1>
  gpu.return
} } }"""


def assert_same(actual, expected):
    actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected)
    assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("name", [name for name, format in FORMATS.items() if format.width <= 8])
def test_every_value_is_read_rounded_to_and_written(runner, name):
    dtype = np.dtype(getattr(ml_dtypes, DTYPES[name].numpy))
    values = np.arange(2 ** FORMATS[name].width, dtype=np.uint8).view(dtype)
    finite = np.unique(values[np.isfinite(values)].astype(np.float32))
    ties = (finite[1:] + finite[:-1]) / 2
    beyond = np.float32([1.02, 1.1, 2, np.inf]) * finite[-1]
    beside = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
    inputs = np.concatenate([finite, ties, *beside, beyond, -beyond, np.float32([-0.0, -1e-30])])
    if np.isnan(values).any():
        inputs = np.append(inputs, np.float32(np.nan))
    count = len(inputs) + -len(inputs) % 64
    small, wide = np.zeros((4, count), dtype), np.zeros((2, count), np.float32)
    small[0], wide[0] = np.resize(values, count), np.resize(inputs, count)
    is_nan = np.zeros(count, bool)
    runner.run(KERNEL.replace("T", name), small, wide, is_nan, grid=(count // 64, 1, 1))
    exact = small[0].astype(np.float32)
    assert_same(wide[1], exact)
    assert_same(small[1], wide[0].astype(dtype))
    assert_same(small[2], (-exact).astype(dtype))
    assert_same(small[3], abs(exact).astype(dtype))
    np.testing.assert_array_equal(is_nan, np.isnan(exact))
