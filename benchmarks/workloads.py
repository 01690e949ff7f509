"""The work that `speed.py` times: PyTorch functions, their inputs, and the ratio aimed at."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F


class Workload(NamedTuple):
    """`shapes` names its dimensions; the dynamic variant leaves those in `dynamic` open."""

    name: str
    function: Callable
    shapes: str
    sizes: dict[str, int]
    dynamic: str
    goal: float
    dtype: torch.dtype = torch.float32
    flops: int = 0  # Zero where memory is the limit.
    compiled: bool = False  # Whether `torch.compile` is timed too.
    network: Callable | None = None  # Its weights follow the inputs.

    def inputs(self, device):
        torch.manual_seed(0)
        shapes = [[self.sizes[name] for name in shape] for shape in self.shapes.split()]
        if self.dtype == torch.int64:
            tokens, mask = (torch.randint(30000, shape, device=device) for shape in shapes)
            given = [tokens, torch.ones_like(mask)]
        else:
            given = [torch.randn(shape, device=device).to(self.dtype) for shape in shapes]
        return given + list(weights(self.network, device).values() if self.network else ())

    def callable(self, device):
        """What PyTorch runs: a network holds its own weights, as it would in use."""
        if not self.network:
            return self.function
        network, count = self.network().to(device), len(self.shapes.split())
        return lambda *inputs: self.function(network, *inputs[:count])


def weights(network, device):
    module = network()
    named = [*module.named_parameters(), *module.named_buffers()]
    return {name: tensor.detach().to(device).contiguous() for name, tensor in sorted(named)}


@cache
def resnet18():
    import transformers

    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    return transformers.ResNetForImageClassification(config).eval()


@cache
def minilm():
    import transformers

    config = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
    )
    return transformers.BertModel(config, add_pooling_layer=False).eval()


def _softmax(name, rows, length, goal):
    return Workload(name, lambda x: x.softmax(-1), "mn", {"m": rows, "n": length}, "mn", goal)


def _product(name, function, shapes, goal, dtype=torch.float32, **sizes):
    flops = 2 * sizes.get("b", 1) * sizes["m"] * sizes["n"] * sizes["k"]
    return Workload(name, function, shapes, sizes, "".join(sizes), goal, dtype, flops)


def _encoder(batch, goal):
    def encode(network, tokens, mask):
        return network(input_ids=tokens, attention_mask=mask).last_hidden_state

    flops = 6 * 2 * batch * 128 * 384 * (4 * 384 + 2 * 1536 + 2 * 128)
    name, sizes = f"MiniLM {batch}×128", {"b": batch, "s": 128}
    return Workload(name, encode, "bs bs", sizes, "s", goal, torch.int64, flops, True, minilm)


_WIDE = {"m": 16384, "n": 4096}
_CUBE = {"m": 4096, "n": 4096, "k": 4096}
_SQUARE = {"m": 8192, "n": 8192}

WORKLOADS = [
    Workload("add 2^26", torch.add, "n n", {"n": 2**26}, "n", 0.95),
    Workload("sum 2^26", torch.sum, "n", {"n": 2**26}, "n", 0.9),
    Workload("column sums 16384×4096", lambda x: x.sum(0), "mn", _WIDE, "mn", 0.9),
    _softmax("softmax 16384×4096", 16384, 4096, 1.0),
    Workload(
        "layer norm 16384×4096",
        lambda x, scale, shift: F.layer_norm(x, (4096,), scale, shift),
        *("mn n n", _WIDE, "m", 1.0),
    ),
    _softmax("softmax 16381×4093", 16381, 4093, 0.9),
    _softmax("softmax 65521×1001", 65521, 1001, 0.9),
    _softmax("softmax 2^21×32", 2**21, 32, 0.9),
    _softmax("softmax 320×200000", 320, 200000, 0.9),
    Workload("transpose 8192×8192", lambda x: x.t().contiguous(), "mn", _SQUARE, "mn", 1.0),
    Workload(
        "bias + GELU + residual 16384×4096",
        lambda x, bias, residual: F.gelu(x + bias) + residual,
        *("mn n mn", _WIDE, "mn", 2.0),
        compiled=True,
    ),
    _product("matmul 4096³ f32", torch.matmul, "mk kn", 0.8, **_CUBE),
    _product("matmul 4096³ f16", torch.matmul, "mk kn", 0.45, torch.float16, **_CUBE),
    _product("matmul 4096³ bf16", torch.matmul, "mk kn", 0.45, torch.bfloat16, **_CUBE),
    _product("matmul 4093×4091×4099", torch.matmul, "mk kn", 0.6, m=4093, n=4091, k=4099),
    _product("matmul 4096³ A·Bᵀ", lambda a, b: a @ b.t(), "mk nk", 0.6, **_CUBE),
    _product("matmul 4096³ Aᵀ·B", lambda a, b: a.t() @ b, "km kn", 0.6, **_CUBE),
    _product("matmul 64 of 512³", torch.bmm, "bmk bkn", 0.6, b=64, m=512, n=512, k=512),
    _product("matmul 64×64×262144", torch.matmul, "mk kn", 0.6, m=64, n=64, k=262144),
    Workload("matrix × vector 8192×8192", torch.mv, "mn n", _SQUARE, "mn", 0.9),
    Workload(
        "3×3 convolution 32×128×56×56",
        lambda x, filters: F.conv2d(x, filters, padding=1),
        *("bchh cckk", {"b": 32, "c": 128, "h": 56, "k": 3}, "b", 0.4),
        flops=2 * 32 * 128 * 56 * 56 * 128 * 9,
    ),
    Workload(
        "ResNet-18 batch 1",
        lambda network, image: network(image).logits,
        *("bchh", {"b": 1, "c": 3, "h": 224}, "b", 1.5),
        flops=3_630_000_000,
        compiled=True,
        network=resnet18,
    ),
    _encoder(1, 1.5),
    _encoder(64, 0.7),
]
