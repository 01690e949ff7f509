"""A Llama decoder in plain PyTorch, with its cache in buffers. The sizes are Llama 3.2 1B's."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn


class Sizes(NamedTuple):
    layers: int = 16
    hidden: int = 2048
    inner: int = 8192
    heads: int = 32
    key_heads: int = 8
    words: int = 128256
    positions: int = 1088

    @property
    def head(self):
        return self.hidden // self.heads


def rotated(x, cos, sin):
    first, second = x.chunk(2, dim=-1)
    return x * cos + torch.cat((-second, first), dim=-1) * sin


class Layer(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        hidden, shared = sizes.hidden, sizes.key_heads * sizes.head
        self.head = sizes.head
        self.norm1, self.norm2 = nn.RMSNorm(hidden, 1e-5), nn.RMSNorm(hidden, 1e-5)
        self.query, self.key, self.value, self.output = (
            nn.Linear(hidden, size, bias=False) for size in (hidden, shared, shared, hidden)
        )
        self.gate, self.up = (nn.Linear(hidden, sizes.inner, bias=False) for _ in range(2))
        self.down = nn.Linear(sizes.inner, hidden, bias=False)
        for name in ("keys", "values"):
            self.register_buffer(name, torch.randn(1, sizes.key_heads, sizes.positions, sizes.head))

    def forward(self, x, positions, cos, sin, mask):
        normal = self.norm1(x)
        query, key, value = (
            linear(normal).unflatten(-1, (-1, self.head)).transpose(1, 2)
            for linear in (self.query, self.key, self.value)
        )
        self.keys.index_copy_(2, positions, rotated(key, cos, sin))
        self.values.index_copy_(2, positions, value)
        mixed = F.scaled_dot_product_attention(
            rotated(query, cos, sin), self.keys, self.values, mask, enable_gqa=True
        )
        x = x + self.output(mixed.transpose(1, 2).flatten(2))
        normal = self.norm2(x)
        return x + self.down(F.silu(self.gate(normal)) * self.up(normal))


class Llama(nn.Module):
    """Takes tokens of shape (1, n) and their n positions. Gives the logits of the next token."""

    def __init__(self, sizes=Sizes()):  # noqa: B008
        super().__init__()
        self.embedding = nn.Embedding(sizes.words, sizes.hidden)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.layers = nn.ModuleList(Layer(sizes) for _ in range(sizes.layers))
        self.norm = nn.RMSNorm(sizes.hidden, 1e-5)
        rates = 500000 ** -(torch.arange(0, sizes.head, 2) / sizes.head)
        angles = torch.arange(sizes.positions)[:, None] * rates.repeat(2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, tokens, positions):
        mask = torch.arange(len(self.cos), device=tokens.device) <= positions[:, None]
        x, cos, sin = self.embedding(tokens), self.cos[positions], self.sin[positions]
        for layer in self.layers:
            x = layer(x, positions, cos, sin, mask)
        return F.linear(self.norm(x[:, -1]), self.embedding.weight)
