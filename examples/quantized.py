"""Linear layers with 8-bit or 4-bit weights, in plain PyTorch.

`forward` spells out the decoding. Spirvana fuses it into the product, so the weights stay packed.
"""

import torch
import torch.nn.functional as F
from torch import nn

GROUP = 32  # This many 4-bit weights share a scale.


def divided(weight, scales):
    return torch.where(scales == 0, 0, weight.float() / scales).round()


class Int8Linear(nn.Module):
    """Each output channel has a scale."""

    def __init__(self, weight, bias):
        super().__init__()
        self.bias = bias
        self.register_buffer("scales", weight.abs().amax(1) / 127)
        integers = divided(weight, self.scales[:, None]).clamp(-127, 127)
        self.register_buffer("integers", integers.to(torch.int8).contiguous())

    @property
    def weight(self):
        return self.integers.to(self.scales.dtype) * self.scales[:, None]

    def forward(self, x):
        return F.linear(x, self.weight, self.bias)


class Int4Linear(nn.Module):
    """A byte holds two neighbouring weights, each plus 8, the first in its low half."""

    def __init__(self, weight, bias):
        super().__init__()
        self.bias = bias
        groups = weight.unflatten(1, (-1, GROUP))
        # The weight that is farthest from zero becomes -8, which uses all 16 values.
        self.register_buffer("scales", groups.gather(2, groups.abs().argmax(2, True)) / -8)
        halves = (divided(groups, self.scales) + 8).clamp(0, 15).to(torch.uint8).flatten(1)
        self.register_buffer("packed", (halves[:, ::2] | halves[:, 1::2] << 4).contiguous())

    @property
    def weight(self):
        halves = torch.stack((self.packed & 15, self.packed >> 4), dim=-1)
        groups = halves.reshape(len(halves), -1, GROUP).to(self.scales.dtype)
        return ((groups - 8) * self.scales).flatten(1)

    def forward(self, x):
        return F.linear(x, self.weight, self.bias)


KINDS = {"int8": Int8Linear, "int4": Int4Linear}


@torch.no_grad()
def quantize(module, kind):
    """Replaces the linear layers in place. GPT-2 calls its own `Conv1D`, and transposes them."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, KINDS[kind](child.weight, child.bias))
        elif type(child).__name__ == "Conv1D":
            setattr(module, name, KINDS[kind](child.weight.T.contiguous(), child.bias))
        else:
            quantize(child, kind)
