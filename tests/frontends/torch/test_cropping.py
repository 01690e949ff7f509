"""Only the part of a tensor that is read is computed. `--programs=N` tries N random chains."""

import random

import pytest
import torch
import torch.nn.functional as F

import spirvana
from support.pytorch import export
from support.scheduling import launched

TOKENS, WIDTH = 12, 8


def attend(x, is_causal=False):
    return F.scaled_dot_product_attention(x * 2, x.flip(-1), x + 1, is_causal=is_causal)


# Each keeps the shape [batch, TOKENS, WIDTH].
STEPS = {
    "linear": lambda x, w: F.linear(x, w),
    "residual": lambda x, w: x + F.gelu(x @ w),
    "norm": lambda x, w: F.layer_norm(x, (WIDTH,), w[0], w[1]),
    "softmax over tokens": lambda x, w: x.softmax(1),
    "attention": lambda x, w: attend(x),
    "causal attention": lambda x, w: attend(x, is_causal=True),
    "convolution": lambda x, w: F.conv1d(x.mT, w[..., None].expand(-1, -1, 3), padding=1).mT,
    "scan": lambda x, w: x.cumsum(1),
    "sort": lambda x, w: x.sort(-1).values,
    "roll": lambda x, w: x.roll(5, 1),
    "flip": lambda x, w: x.flip(1),
    "pad": lambda x, w: F.pad(x[:, :4], (0, 0, 3, TOKENS - 7)),
    "broadcast": lambda x, w: x[:, 2:3].expand_as(x) * w[0],
    "reshape": lambda x, w: x.mT.reshape(x.shape),
    "two rows": lambda x, w: x[:, :1].expand_as(x) - x[:, -1:],
}
ENDS = {
    "first": lambda x: x[:, 0],
    "last": lambda x: x[:, -1],
    "every third": lambda x: x[:, 1::3],
    "corner": lambda x: x[:, 7:10, 4:],
    "flat": lambda x: x.flatten(1)[:, 3::16],
    "sum of a few": lambda x: x[:, 2:6].sum(1),
    "diagonal": lambda x: x[:, :4, 4:].diagonal(dim1=1, dim2=2),
    "none": lambda x: x[:, 5:5],
}


def compiled(function, inputs, device, is_dynamic=False):
    sizes = [{0: torch.export.Dim.DYNAMIC}, None] if is_dynamic else None
    return spirvana.compile(export(function, *inputs, sizes=sizes), device=device)


def check(program, function, inputs, note=""):
    found = torch.from_numpy(program(*(each.numpy() for each in inputs)))
    expected = function(*(each.double() for each in inputs)).float()
    torch.testing.assert_close(found, expected, rtol=2e-3, atol=2e-3, msg=lambda m: f"{note}: {m}")


def operands(batch, seed=0):
    torch.manual_seed(seed)
    return torch.randn(batch, TOKENS, WIDTH), torch.randn(WIDTH, WIDTH) / 3


@pytest.mark.parametrize("is_dynamic", [False, True], ids=["static", "dynamic batch"])
def test_what_follows_the_last_attention_is_computed_for_one_token(is_dynamic):
    def classify(x, w):
        for name in ("causal attention", "linear", "norm", "residual", "linear"):
            x = STEPS[name](x, w)
        return x[:, -1]

    inputs = operands(3)
    program = compiled(classify, inputs, "sim:h100", is_dynamic)
    with launched(program) as launches:
        check(program, classify, inputs)
    names = [launch.kernel.name for launch in launches]
    last = max(i for i, name in enumerate(names) if name.startswith("attention"))
    sizes = {each.used for launch in launches[last + 2 :] for each in launch.ranges}
    assert sizes and max(sizes) <= inputs[1].nbytes < inputs[0].nbytes


def test_random_chains_that_end_in_a_slice(device, programs):
    for seed in range(programs or len(ENDS)):
        choices = random.Random(seed)
        steps, end = choices.choices(list(STEPS), k=4), list(ENDS)[seed % len(ENDS)]

        def chain(x, w, steps=steps, end=end):
            for name in steps:
                x = STEPS[name](x, w)
            return ENDS[end](x)

        is_dynamic = choices.random() < 0.3
        program = compiled(chain, operands(3), device, is_dynamic)
        for batch in (3, 1) if is_dynamic else (3,):
            check(program, chain, operands(batch, seed), f"seed {seed}, {steps}, {end}")
