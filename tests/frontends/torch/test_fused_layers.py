"""What a language model does right after a product is computed in that product's kernel."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F

import spirvana
from support.pytorch import export


def run(function, inputs, device):
    program = spirvana.compile(export(function, *inputs), device=device)
    return torch.from_numpy(program(*(each.numpy() for each in inputs))), program


def by_halves(q):
    first, second = q.chunk(2, -1)
    return torch.cat((-second, first), -1)


def by_neighbours(q):
    return torch.stack((-q[..., 1::2], q[..., ::2]), -1).flatten(-2)


@pytest.mark.parametrize("turned", [by_halves, by_neighbours])
def test_a_rotary_embedding_of_one_token_is_part_of_its_product(turned, device):
    def rotary(x, weights, cos, sin):
        q = F.linear(x, weights).view(5, 16)
        return q * cos + turned(q) * sin

    torch.manual_seed(0)
    inputs = tuple(torch.randint(-4, 5, shape).float() for shape in [(1, 128), (80, 128), (16,), (16,)])  # fmt: skip
    for where in (device, "sim:h100"):
        found, program = run(rotary, inputs, where)
        assert torch.equal(found, rotary(*inputs))
    assert [kernel.name for kernel in program.kernels] == ["matvec_0"]


ACTIVATIONS = {
    "silu": F.silu,
    "sigmoid": torch.sigmoid,
    "gelu": F.gelu,
    "gelu by tanh": partial(F.gelu, approximate="tanh"),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_after_a_product_is_right_for_every_f16(name, gpu):
    activation = ACTIVATIONS[name]
    every = torch.arange(-(2**15), 2**15).short().view(torch.float16).view(256, 256)
    zeros = torch.zeros(256, 16, dtype=torch.float16)

    def layer(a, b, bias):
        return activation(torch.addmm(bias, a, b.T))

    expected = activation(every.double()).half()
    for where in (gpu, "sim:h100"):
        found, _ = run(layer, (zeros, zeros.clone(), every), where)
        # One step of f16, or what f32 itself loses in 1 + erf(x) below -3.
        torch.testing.assert_close(found, expected, rtol=2**-10, atol=5e-7, equal_nan=True)
