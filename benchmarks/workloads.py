"""The work that `speed.py` times: PyTorch functions and networks, and their inputs."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from llama import Llama

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32


class Call(torch.nn.Module):
    """`function(*inputs)`, or with a network `function(network, *inputs)`."""

    def __init__(self, function, network):
        super().__init__()
        self.function, self.network = function, network

    def forward(self, *inputs):
        return self.function(self.network, *inputs) if self.network else self.function(*inputs)


class Workload(NamedTuple):
    """`shapes` names each input's dimensions. The dynamic variant opens those in `dynamic`."""

    name: str
    function: Callable
    shapes: str
    sizes: dict[str, int]
    dynamic: str
    dtype: torch.dtype = F32
    flops: int = 0  # Zero where memory is the limit.
    network: Callable | None = None
    draw: Callable | None = None  # Makes the inputs from their shapes, if they are not just noise.

    def inputs(self):
        shapes = [[self.sizes[name] for name in shape] for shape in self.shapes.split()]
        if self.draw:
            return self.draw(*shapes)
        return [torch.randn(shape).to(self.dtype) for shape in shapes]

    def module(self):
        return Call(self.function, self.network and self.network().to(self.dtype)).eval()

    def dynamic_shapes(self):
        dimensions = [enumerate(shape) for shape in self.shapes.split()]
        open_ = torch.export.Dim.DYNAMIC
        return [
            tuple({i: open_ for i, name in each if name in self.dynamic} for each in dimensions)
        ]


def _softmax(name, rows, length):
    return Workload(name, lambda x: x.softmax(-1), "mn", {"m": rows, "n": length}, "mn")


def _product(name, function, shapes, dtype=F32, **sizes):
    flops = 2 * sizes.get("b", 1) * sizes["m"] * sizes["n"] * sizes["k"]
    return Workload(name, function, shapes, sizes, "".join(sizes), dtype, flops)


def _linear(rows):
    sizes = {"m": rows, "n": 14336, "k": 4096}
    return Workload(f"linear {rows}×4096 → 14336 f16", F.linear, "mk nk", sizes, "m", F16)


def _attention(name, is_causal, **sizes):
    def attend(query, key, value):
        return F.scaled_dot_product_attention(query, key, value, is_causal=is_causal)

    flops = (2 if is_causal else 4) * sizes["b"] * sizes["h"] * sizes["s"] ** 2 * sizes["d"]
    return Workload(name, attend, "bhsd bhsd bhsd", sizes, "bs", F16, flops)


def _resnet(name, batch, dtype, flops, **config):
    def network():
        import transformers

        chosen = transformers.ResNetConfig(num_labels=1000, **config)
        model = transformers.ResNetForImageClassification(chosen)
        # One pass gives the norms real statistics, without which f16 would overflow.
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1
        model(torch.randn(8, 3, 224, 224))
        return model

    def classify(network, images):
        return network(images).logits

    sizes, dynamic = {"b": batch, "c": 3, "h": 224}, "b" * (batch > 1)
    return Workload(name, classify, "bchh", sizes, dynamic, dtype, batch * flops, network)


def _encoder(name, batch, length, dtype, layers, hidden):
    def network():
        import transformers

        config = transformers.BertConfig(
            hidden_size=hidden, num_hidden_layers=layers, intermediate_size=4 * hidden
        )
        return transformers.BertModel(config, add_pooling_layer=False)

    def encode(network, tokens):
        # Under a graph's capture the whole model would make a mask, which slows PyTorch.
        return network.encoder(network.embeddings(tokens)).last_hidden_state

    flops = layers * 2 * batch * length * hidden * (12 * hidden + 2 * length)
    sizes = {"b": batch, "s": length}
    dynamic = "s" if length < 512 else "b"
    return Workload(name, encode, "bs", sizes, dynamic, dtype, flops, network, _tokens)


def _tokens(shape):
    return [torch.randint(30000, shape)]


def _transformers_llama():
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=128256,
        max_position_embeddings=8192,
        tie_word_embeddings=True,
    )
    return transformers.LlamaForCausalLM(config)


def _next_logits(network, tokens):
    """Layer by layer, since with no mask PyTorch uses its fastest causal attention."""
    model, positions = network.model, torch.arange(tokens.shape[1], device=tokens.device)[None]
    x = model.embed_tokens(tokens)
    angles = model.rotary_emb(x, positions)
    for layer in model.layers:
        x = layer(x, position_embeddings=angles)
    return network.lm_head(model.norm(x[:, -1]))


_WIDE = {"m": 16384, "n": 4096}
_CUBE = {"m": 4096, "n": 4096, "k": 4096}
_SQUARE = {"m": 8192, "n": 8192}
_RESNET_18 = {"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512]}

WORKLOADS = [
    Workload(
        "Llama 1B, prompt of 2048, f16",
        _next_logits,
        # Of the last layer only the keys and values count, since one token's result is read.
        *("bs", {"b": 1, "s": 2048}, "s", F16, 4_000_000_000_000, _transformers_llama, _tokens),
    ),
    Workload(
        "Llama 1B, token at 1024, f16",
        lambda network, tokens, positions: network(tokens, positions),
        *("bb b", {"b": 1}, "", F16, 0, Llama),
        draw=lambda shape, _: [*_tokens(shape), torch.tensor([1024])],
    ),
    _encoder("BERT-base 32×512 f16", 32, 512, F16, layers=12, hidden=768),
    _encoder("BERT-base 1×128 f16", 1, 128, F16, layers=12, hidden=768),
    _encoder("MiniLM 1×128 f32", 1, 128, F32, layers=6, hidden=384),
    _encoder("MiniLM 64×128 f32", 64, 128, F32, layers=6, hidden=384),
    _resnet("ResNet-50 batch 32 f16", 32, F16, 8_180_000_000),
    _resnet("ResNet-50 batch 1 f16", 1, F16, 8_180_000_000),
    _resnet("ResNet-18 batch 1 f32", 1, F32, 3_630_000_000, **_RESNET_18),
    _attention("attention 2×16×4096×128 f16", False, b=2, h=16, s=4096, d=128),
    _attention("causal attention 4×12×2000×64 f16", True, b=4, h=12, s=2000, d=64),
    _product("matmul 4096³ f16", torch.matmul, "mk kn", F16, **_CUBE),
    _product("matmul 4096³ bf16", torch.matmul, "mk kn", BF16, **_CUBE),
    *map(_linear, (2, 16, 64)),
    _product("matmul 4096³ f32", torch.matmul, "mk kn", **_CUBE),
    _product("matmul 4093×4091×4099", torch.matmul, "mk kn", m=4093, n=4091, k=4099),
    _product("matmul 4096³ A·Bᵀ", lambda a, b: a @ b.t(), "mk nk", **_CUBE),
    _product("matmul 4096³ Aᵀ·B", lambda a, b: a.t() @ b, "km kn", **_CUBE),
    _product("matmul 64 of 512³", torch.bmm, "bmk bkn", b=64, m=512, n=512, k=512),
    _product("matmul 64×64×262144", torch.matmul, "mk kn", m=64, n=64, k=262144),
    Workload("matrix × vector 8192×8192", torch.mv, "mn n", _SQUARE, "mn"),
    Workload(
        "3×3 convolution 32×128×56×56",
        lambda x, filters: F.conv2d(x, filters, padding=1),
        *("bchh cckk", {"b": 32, "c": 128, "h": 56, "k": 3}, "b"),
        flops=2 * 32 * 128 * 56 * 56 * 128 * 9,
    ),
    Workload("add 2^26", torch.add, "n n", {"n": 2**26}, "n"),
    Workload("sum 2^26", torch.sum, "n", {"n": 2**26}, "n"),
    Workload("column sums 16384×4096", lambda x: x.sum(0), "mn", _WIDE, "mn"),
    Workload(
        "layer norm 16384×4096",
        lambda x, scale, shift: F.layer_norm(x, (4096,), scale, shift),
        *("mn n n", _WIDE, "m"),
    ),
    _softmax("softmax 16384×4096", 16384, 4096),
    _softmax("softmax 16381×4093", 16381, 4093),
    _softmax("softmax 65521×1001", 65521, 1001),
    _softmax("softmax 2^21×32", 2**21, 32),
    _softmax("softmax 320×200000", 320, 200000),
    Workload("transpose 8192×8192", lambda x: x.t().contiguous(), "mn", _SQUARE, "mn"),
    Workload(
        "bias + GELU + residual 16384×4096",
        lambda x, bias, residual: F.gelu(x + bias) + residual,
        *("mn n mn", _WIDE, "mn"),
    ),
    Workload("cumsum 4096×8192", lambda x: x.cumsum(1), "mn", {"m": 4096, "n": 8192}, "mn"),
    Workload("topk(50) 8×128256", lambda x: tuple(x.topk(50)), "mn", {"m": 8, "n": 128256}, "m"),
    Workload("sort 64×131072", lambda x: tuple(x.sort()), "mn", {"m": 64, "n": 131072}, "mn"),
]
