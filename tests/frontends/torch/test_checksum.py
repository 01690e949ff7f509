"""The checksum notices the changes that cancel in plain sums."""

import numpy as np
import pytest

from spirvana.frontends.torch.checksum import checksum


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("size", [5, 4097, 2**21 + 3])
def test_signs_and_exchanges(size, dtype):
    array = (np.arange(size) % 1000 + 1).astype(dtype)
    before = checksum(array)
    assert checksum(array.copy()) == before
    for places in ([0], [size - 1], [1, 3], slice(1, None, 2)):
        changed = array.copy()
        changed[places] *= -1
        assert checksum(changed) != before
    assert checksum(np.roll(array, 2)) != before


def test_arrays_of_any_strides():
    array = np.arange(24, dtype=np.int8).reshape(4, 6)
    views = array.T, array[:, ::2], array[0, ::2], array[0, 0, ...]
    before = list(map(checksum, views))
    array[0, 0] = 1
    assert all(checksum(view) != old for view, old in zip(views, before, strict=True))
    assert checksum(array[:0]) == checksum(array[4:])
