"""Helpers for the tests of the PyTorch front end."""

import logging

import numpy as np
import pytest
import torch
from torch.utils import _pytree as pytree

from spirvana.frontends.torch.arrays import as_array, as_tensor


@pytest.fixture(autouse=True)
def fresh_pytorch():
    torch.compiler.reset()
    torch.manual_seed(0)
    # pytest's log handlers make PyTorch write out its traces, which doubles the time of a test.
    logging.disable(logging.INFO)
    yield
    logging.disable(logging.NOTSET)


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def export(function, *inputs, sizes=None):
    """`sizes` has the dynamic dimensions of each input."""
    return torch.export.export(Function(function), inputs, dynamic_shapes=sizes and (tuple(sizes),))


def assert_same_results(program, function, *inputs, **tolerances):
    """Shapes, dtypes and values must be those of `function`, which PyTorch runs."""
    results = program(*(as_array(x.clone()) if torch.is_tensor(x) else x for x in inputs))
    with torch.no_grad():
        expected = pytree.tree_leaves(function(*inputs))
    for result, wanted in zip(pytree.tree_leaves(results), expected, strict=True):
        assert result.dtype == as_array(wanted).dtype
        actual = as_tensor(np.array(result), wanted.dtype)
        torch.testing.assert_close(actual, wanted, equal_nan=True, **tolerances)
