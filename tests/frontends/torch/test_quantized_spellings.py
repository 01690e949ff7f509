"""The many ways in which models decode quantized weights. Each must stay packed in memory."""

import numpy as np
import pytest
import torch
import torch.ao.quantization.fx._decomposed  # Registers the ops of PyTorch 2's quantization.
import torch.nn.functional as F

import spirvana
from spirvana.plan import Alloc

ROWS, COLUMNS, GROUP = 192, 256, 32
GROUPS = COLUMNS // GROUP
DECOMPOSED = torch.ops.quantized_decomposed
SPELLINGS = {}


def spelling(function):
    SPELLINGS[function.__name__] = function
    return function


class Layer(torch.nn.Module):
    def __init__(self, product):
        super().__init__()
        self.product = product
        buffers = {
            "int8": torch.randint(-128, 128, (ROWS, COLUMNS), dtype=torch.int8),
            "pairs": torch.randint(0, 256, (ROWS, COLUMNS // 2), dtype=torch.uint8),
            "words": torch.randint(-(2**31), 2**31, (COLUMNS // 8, ROWS), dtype=torch.int32),
            "zero_words": torch.randint(-(2**31), 2**31, (GROUPS, ROWS // 8), dtype=torch.int32),
            "scale": torch.rand(ROWS) / 100,
            "zero": torch.randint(-5, 5, (ROWS,)),
            "scales": torch.rand(ROWS, GROUPS) / 10,
            "zeros": torch.rand(ROWS, GROUPS) * 8,
            "groups": torch.randperm(COLUMNS) // GROUP,
            "codes": torch.randn(16),
        }
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, x):
        return self.product(self, x)


def grouped(integers, scales, zeros=8):
    return ((integers.view(ROWS, GROUPS, GROUP).float() - zeros) * scales[..., None]).flatten(1)


@spelling
def scaled_afterwards(w, x):
    return F.linear(x, w.int8.to(x.dtype)) * w.scale


@spelling
def with_a_zero_point(w, x):
    return x @ ((w.int8.int() - w.zero[:, None]) * w.scale[:, None]).T


@spelling
def int8pack_mm(w, x):
    return torch._weight_int8pack_mm(x, w.int8, w.scale)


@spelling
def dequantize_per_channel(w, x):
    weight = DECOMPOSED.dequantize_per_channel(w.int8, w.scale, w.zero, 0, -128, 127, torch.int8)
    return F.linear(x, weight)


@spelling
def dequantize_per_group(w, x):
    limits = -128, 127, torch.int8, GROUP, torch.float32
    return F.linear(x, DECOMPOSED.dequantize_per_channel_group(w.int8, w.scales, None, *limits))


@spelling
def activations_are_quantized_too(w, x):
    limits, scales, zeros = (-100, 90, torch.int8), w.scales.flatten()[:COLUMNS], w.groups
    x = DECOMPOSED.quantize_per_channel(x, scales, zeros, 1, *limits)
    x = DECOMPOSED.dequantize_per_channel(x, scales, zeros, 1, *limits)
    x = DECOMPOSED.quantize_per_tensor(x, 0.02, 3, *limits)
    x = DECOMPOSED.dequantize_per_tensor(x, 0.02, 3, *limits)
    return F.linear(x, DECOMPOSED.dequantize_per_tensor(w.int8, 0.01, -2, -128, 127, torch.int8))


@spelling
def halves_of_a_row(w, x):
    return F.linear(x, grouped(torch.cat((w.pairs & 15, w.pairs >> 4), 1), w.scales))


@spelling
def halves_of_a_group(w, x):
    blocks = w.pairs.view(ROWS, GROUPS, -1)
    integers = torch.cat((blocks % 16, blocks // 16), -1)
    return F.linear(x, grouped(integers, w.scales, w.zeros[..., None]))


@spelling
def signed_by_shifts(w, x):
    signed = w.pairs.view(torch.int8)
    integers = torch.stack((signed << 4 >> 4, signed >> 4), -1).flatten(1)
    return F.linear(x, integers * w.scales.repeat_interleave(GROUP, 1))


@spelling
def assigned_to_strided_slices(w, x):
    integers = torch.empty(ROWS, COLUMNS, dtype=torch.uint8)
    integers[:, ::2], integers[:, 1::2] = w.pairs & 15, w.pairs >> 4
    return F.linear(x, grouped(integers, w.scales))


@spelling
def a_table_of_codes(w, x):
    integers = torch.stack((w.pairs >> 4, w.pairs & 15), -1)
    return F.linear(x, grouped(w.codes[integers.long()], w.scales, 0))


@spelling
def words_with_packed_zeros_and_shuffled_groups(w, x):
    shifts = torch.arange(0, 32, 4, dtype=torch.int32)
    integers = ((w.words[:, None] >> shifts[:, None]) & 15).flatten(0, 1)
    zeros = ((w.zero_words[..., None] >> shifts) & 15).flatten(1) + 1
    return x @ (w.scales.T[w.groups] * (integers - zeros[w.groups]))


@spelling
def tied_to_an_embedding(w, x):
    weight = grouped(torch.stack((w.pairs & 15, w.pairs >> 4), -1), w.scales)
    return F.linear(x + weight[x.argmax(-1) % ROWS], weight)


@spelling
def used_twice(w, x):
    weight = grouped(torch.stack((w.pairs & 15, w.pairs >> 4), -1), w.scales)
    return F.linear(x, weight).relu() @ weight


@spelling
def keys_and_values(w, x):
    cache = (w.int8 * w.scale[:, None]).view(1, 4, ROWS, -1)
    return F.scaled_dot_product_attention(x.view(1, 4, len(x), -1), cache, cache)


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_weights_stay_packed(gpu, name):
    """Every other spelling gets one token, and the rest a prompt."""
    tokens = 24 if list(SPELLINGS).index(name) % 2 else 1
    layer, x = Layer(SPELLINGS[name]), torch.randn(tokens, COLUMNS)
    exported = torch.export.export(layer, (x,))
    program = spirvana.compile(exported, device=gpu)
    expected = layer(x).numpy()
    np.testing.assert_allclose(program(x), expected, atol=2e-5 * np.abs(expected).max())
    for plan in (program.plan, spirvana.compile(exported, target="h100").plan):
        buffers = [step for step in plan.steps if isinstance(step, Alloc)]
        floats = [each for each in (*buffers, *plan.constants) if each.dtype == "f32"]
        assert not [each for each in buffers if np.prod(each.shape) == ROWS * COLUMNS]
        assert not [each for each in floats if np.prod(each.shape) == ROWS * COLUMNS]
