"""The many ways in which models write to a cache. Each must be right, and in place."""

import copy
import math

import numpy as np
import pytest
import torch

import spirvana
from spirvana.runtime.backend import Dispatch
from support.spies import spied

DYNAMIC = torch.export.Dim.DYNAMIC
SPELLINGS = {}


def spelling(function):
    SPELLINGS[function.__name__] = function
    return function


def within(at, rows):
    torch._check(at >= 0)
    torch._check(at + 2 <= rows)


class Cache(torch.nn.Module):
    """`keys` is (batch, heads, rows, width), and `layers` holds three of those."""

    def __init__(self, write, rows):
        super().__init__()
        self.write, self.rows = write, rows
        self.register_buffer("keys", torch.randn(2, 3, rows, 4))
        self.register_buffer("layers", torch.randn(3, 2, 3, rows, 4))
        self.register_buffer("length", torch.tensor(5))

    def forward(self, new, positions, at):
        """`new` is (batch, heads, 2, width), for two `positions` that start `at`."""
        return self.write(self, new, positions, at)


@spelling
def index_copy(cache, new, positions, at):
    cache.keys.index_copy_(2, positions, new)


@spelling
def index_put(cache, new, positions, at):
    cache.keys[:, :, positions] = new


@spelling
def a_position_for_each_batch(cache, new, positions, at):
    cache.keys[torch.arange(2), :, positions] = new[:, :, 0]


@spelling
def scatter(cache, new, positions, at):
    cache.keys.scatter_(2, positions[:, None].expand_as(new), new)


@spelling
def index_add(cache, new, positions, at):
    cache.keys.index_add_(2, positions, new)


@spelling
def a_slice(cache, new, positions, at):
    within(at, cache.rows)
    cache.keys[:, :, at : at + 2] = new


@spelling
def a_slice_of_a_part_of_the_batch(cache, new, positions, at):
    within(at, cache.rows)
    cache.keys[:1, :, at : at + 2] = new[:1]


@spelling
def narrow_and_add(cache, new, positions, at):
    within(at, cache.rows)
    cache.keys.narrow(2, at, 2).add_(new)


@spelling
def one_row(cache, new, positions, at):
    within(at, cache.rows)
    cache.keys[:, :, at : at + 1] = new[:, :, :1]


@spelling
def assigned(cache, new, positions, at):
    cache.keys = cache.keys.index_copy(2, positions, new)


@spelling
def copied_back(cache, new, positions, at):
    within(at, cache.rows)
    cache.keys.copy_(cache.keys.slice_scatter(new, 2, at, at + 2))


@spelling
def moved_to_its_own_type(cache, new, positions, at):
    cache.keys.to(new).index_copy_(2, positions, new)


@spelling
def through_data(cache, new, positions, at):
    cache.keys.detach()[:, :, positions] = new


@spelling
def a_ring_with_a_counter(cache, new, positions, at):
    cache.keys.index_copy_(2, (cache.length + torch.arange(2)) % cache.rows, new)
    cache.length += 2


@spelling
def pages(cache, new, positions, at):
    cache.keys.view(-1, 4)[positions] = new[0, 0]


@spelling
def transposed(cache, new, positions, at):
    cache.keys.transpose(1, 2)[:, positions] = new.transpose(1, 2)


@spelling
def layers_in_one_buffer(cache, new, positions, at):
    for layer in range(3):
        cache.layers[layer].index_copy_(2, positions, new)
        new = new + cache.layers[layer, :, :, :8].sum(2, keepdim=True)
    return new


@spelling
def slices_of_layers_in_one_buffer(cache, new, positions, at):
    within(at, cache.rows)
    for layer in range(3):
        cache.layers[layer, 0, :, at : at + 2] = new[0]
        new = new + cache.layers[layer, :, :, :8].sum(2, keepdim=True)
    return new


@spelling
def unbound_layers(cache, new, positions, at):
    keys, values, _ = cache.layers.unbind()
    keys[:, :, positions], values[:, :, positions] = new, -new
    return keys[:, :, :8] * values[:, :, :8]


@spelling
def the_old_rows_are_returned(cache, new, positions, at):
    old = cache.keys[:, :, positions]
    cache.keys[:, :, positions] = new
    return old


@spelling
def a_view_from_before_sees_the_write(cache, new, positions, at):
    head = cache.keys[:, :, :8]
    cache.keys.index_copy_(2, positions, new)
    return head + 1


@spelling
def a_copy_from_before_does_not(cache, new, positions, at):
    head = cache.keys[:, :, :8].clone()
    cache.keys.index_copy_(2, positions, new)
    return head + 1


def inputs(at):
    return torch.randn(2, 3, 2, 4), torch.tensor([at, at + 1]), at


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_write_is_right_and_in_place(gpu, name):
    model = Cache(SPELLINGS[name], 4096)
    sizes = None, None, DYNAMIC
    exported = torch.export.export(copy.deepcopy(model), inputs(3), dynamic_shapes=sizes)
    device, spy = spied(gpu)
    program = spirvana.compile(exported, device=device)
    assert program.state
    spy.recorded.clear()
    for at in (6, 0, 4094):
        arguments = inputs(at)
        result, expected = program(*arguments), model(*arguments)
        if expected is not None:
            np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)
        for buffer, value in program.state.items():
            np.testing.assert_allclose(value, getattr(model, buffer), rtol=1e-5, atol=1e-5)
        if at == 6:
            assert max(extent(each) for commands in spy.recorded for each in commands) <= 2048


def test_a_write_to_buffers_that_overlap_is_refused():
    def write(cache, new, positions, at):
        cache.keys.index_copy_(2, positions, new)
        return cache.layers.sum(0)

    model = Cache(write, 8)
    model.keys = model.layers[1]
    exported = torch.export.export(model, inputs(3))
    with pytest.raises(spirvana.UnsupportedError, match="give each its own memory"):
        spirvana.compile(exported)


def extent(command):
    """Its threads or its bytes."""
    if isinstance(command, Dispatch):
        return math.prod(command.grid) * math.prod(command.kernel.workgroup_size)
    return command.size
