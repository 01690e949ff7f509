"""PyTorch layers and small models at awkward sizes, for `export_layers.py`.

An input is written as its sizes, then `:dtype` unless it is float32, then `<bound` for integers.
A letter is a size that the dynamic export leaves open.
"""

import torch
import transformers
from torch import nn
from torch.nn import functional as F

LAYERS = {}


def layer(name, inputs, function, *modules):
    """`function` takes the modules, and then the inputs."""
    LAYERS[name] = inputs.split(), function, modules


def module(name, inputs, *modules):
    layer(name, inputs, lambda network, *args: network(*args), nn.Sequential(*modules))


torch.manual_seed(0)

# Convolutions
module("conv1d", "b,3,w", nn.Conv1d(3, 5, 4, stride=2, padding=3, dilation=2))
module("conv1d_depthwise", "b,6,w", nn.Conv1d(6, 6, 3, padding=1, groups=6))
module("conv1d_grouped", "b,6,w", nn.Conv1d(6, 9, 3, groups=3))
module("conv1d_transposed", "b,3,w", nn.ConvTranspose1d(3, 4, 5, stride=3, padding=1))
module("conv2d", "b,3,h,w", nn.Conv2d(3, 7, (3, 2), (2, 1), (1, 2), (1, 3)), nn.ReLU())
module("conv2d_grouped", "b,6,h,w", nn.Conv2d(6, 9, 3, padding=1, groups=3))
module("conv2d_depthwise", "b,5,h,w", nn.Conv2d(5, 5, 3, 2, 1, groups=5), nn.ReLU6())
module("conv2d_multiplier", "b,3,h,w", nn.Conv2d(3, 6, 3, groups=3, dilation=2))
module("conv2d_pointwise", "b,5,h,w", nn.Conv2d(5, 7, 1, bias=False), nn.SiLU())
module("conv2d_reflect", "b,2,h,w", nn.Conv2d(2, 3, 3, padding=2, padding_mode="reflect"))
module("conv2d_circular", "b,2,h,w", nn.Conv2d(2, 3, 3, padding=1, padding_mode="circular"))
module("conv2d_transposed", "b,3,h,w", nn.ConvTranspose2d(3, 5, 3, 2, 1, output_padding=1))
module("conv2d_transposed_grouped", "b,4,h,w", nn.ConvTranspose2d(4, 6, 2, 2, groups=2))
module("conv3d", "b,2,n,h,w", nn.Conv3d(2, 3, (2, 3, 3), (1, 2, 1), 1))
module("conv3d_transposed", "b,2,3,4,5", nn.ConvTranspose3d(2, 3, 2, 2))
layer("unfold", "b,2,h,w", lambda x: F.unfold(x, 3, padding=1, stride=2))
layer("fold", "2,8,12", lambda x: F.fold(x, (4, 5), 2))

# Pooling and resampling
module("max_pool1d", "b,3,w", nn.MaxPool1d(3, 2, 1))
module("max_pool2d_ceil", "b,3,h,w", nn.MaxPool2d(3, 2, 1, ceil_mode=True))
module("max_pool2d_dilated", "b,3,h,w", nn.MaxPool2d(2, 1, dilation=3))
module("max_pool3d", "b,2,n,h,w", nn.MaxPool3d(2, 2, 1))
layer("max_pool2d_indices", "b,3,h,w", lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True))
module("avg_pool1d", "b,3,w", nn.AvgPool1d(3, 2, 1))
module("avg_pool2d_ceil", "b,3,h,w", nn.AvgPool2d(3, 2, 1, True, count_include_pad=False))
module("avg_pool3d", "b,2,n,h,w", nn.AvgPool3d(2))
module("adaptive_avg_pool1d", "b,3,w", nn.AdaptiveAvgPool1d(4))
module("adaptive_avg_pool2d", "b,3,h,w", nn.AdaptiveAvgPool2d((4, 3)))
module("adaptive_max_pool2d", "b,3,h,w", nn.AdaptiveMaxPool2d((2, 5)))
module("global_pool", "b,5,h,w", nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(5, 3))
module("upsample_nearest", "b,2,h,w", nn.Upsample(scale_factor=2))
module("upsample_bilinear", "b,2,h,w", nn.Upsample((14, 7), mode="bilinear"))
module("upsample_aligned", "b,2,h,w", nn.UpsamplingBilinear2d(scale_factor=2))
module("upsample_bicubic", "1,2,h,w", nn.Upsample((12, 7), mode="bicubic"))
layer("grid_sample", "b,2,h,w b,n,3,2", lambda x, at: F.grid_sample(x, at, align_corners=False))
module("pixel_shuffle", "b,8,h,w", nn.PixelShuffle(2), nn.Tanh())
module("pixel_unshuffle", "b,2,6,9", nn.PixelUnshuffle(3))
layer("pad_constant", "b,h,w", lambda x: F.pad(x, (2, -1, 0, 3), value=1.5))
layer("pad_reflect", "b,2,h,w", lambda x: F.pad(x, (2, 1, 3, 0), mode="reflect"))
layer("pad_replicate", "b,2,h,w", lambda x: F.pad(x, (2, 1, 3, 2), mode="replicate"))

# Norms, statistics and losses
module("batch_norm", "b,5,h,w", nn.BatchNorm2d(5), nn.LeakyReLU())
module("group_norm", "b,6,h,w", nn.GroupNorm(3, 6), nn.SiLU())
module("instance_norm", "b,3,h,w", nn.InstanceNorm2d(3, affine=True))
module("rms_norm", "b,n,37", nn.RMSNorm(37))
module("layer_norm_2d", "b,5,7", nn.LayerNorm((5, 7)))
module("response_norm", "b,7,3,5", nn.LocalResponseNorm(3))
layer("normalize", "n,w", lambda x: F.normalize(x, dim=0))
layer("cosine_similarity", "n,w n,w", F.cosine_similarity)
layer("variance", "b,h,w", lambda x: (x.var(1), x.std((0, 2)), *torch.var_mean(x)))
layer("log_softmax", "b,h,w", lambda x: x.log_softmax(1))
layer("logsumexp", "n,w", lambda x: x.logsumexp(-1))
layer("cross_entropy", "n,11 n:int64<11", F.cross_entropy)
layer("losses", "n,w n,w", lambda x, y: (F.mse_loss(x, y), F.l1_loss(x, y)))
layer("extremes", "b,h,w", lambda x: (x.argmin(1), x.argmax(), *x.max(2), x.amin((0, 1))))
layer("any_all", "h,w", lambda x: ((x > 1).any(1), (x > -2).all(0), (x > 0).sum(), x.prod(1)))
layer("distances", "n,7 h,7", lambda x, y: (x[:, None] - y).square().sum(-1).sqrt())

# Scans, sorts and scatters
layer("cumsum", "b,h,w", lambda x: (x.cumsum(1), x.cumsum(2)))
layer("cumsum_long", "3,1301:int64<9", lambda x: x.cumsum(1))
layer("cumprod", "h,w", lambda x: x.cumprod(0))
layer("sort", "b,h,w", lambda x: tuple(x.sort(1)))
layer("sort_ties", "n,w:int64<4", lambda x: tuple(x.sort(descending=True)[:1]))
layer("topk", "b,301", lambda x: tuple(x.softmax(-1).topk(5)))
layer("scatter", "n,w n,1 n,1:int64<9", lambda x, values, at: x.scatter(1, at, values))
layer("scatter_add", "n,w h,w h,w:int64<5", lambda x, values, at: x.scatter_add(0, at, values))
layer(
    "scatter_max",
    "n,w h,w h,w:int64<5",
    lambda x, values, at: x.scatter_reduce(0, at, values, "amax"),
)
layer("index_add", "n,w h,w h:int64<5", lambda x, values, at: x.index_add(0, at, values))
layer("index_put", "n,w h h:int64<5", lambda x, values, at: x.index_put((at, at), values, True))
layer("index_copy", "b,9,w b,1,w 1:int64<9", lambda x, new, at: x.index_copy(1, at, new))
layer("one_hot", "n:int64<7", lambda at: F.one_hot(at, 7))

# Indexing and views
layer("gather", "n,w n,h:int64<9", lambda x, at: x.gather(1, at))
layer("index", "n,h,w b:int64<5", lambda x, at: (x[at], x[:, at - 5], x[at, :, at]))
layer("index_select", "n,w h:int64<9", lambda x, at: x.index_select(1, at))
module("embedding", "b,n:int64<13", nn.Embedding(13, 5), nn.AvgPool1d(2))
layer("masked_fill", "n,w w:bool", lambda x, mask: x.masked_fill(mask, -torch.inf).exp())
layer("where", "n,w n,1 1,w:bool", lambda x, y, mask: torch.where(mask, x, y))
layer("triangles", "b,h,w", lambda x: (x.tril(1), x.triu(-2), x.diagonal(1, 1, 2)))
layer("roll_flip", "b,h,w", lambda x: (x.roll((2, -3), (1, 2)), x.flip(0, 2)))
layer("repeat", "n,w", lambda x: (x.repeat(2, 1, 3), x.repeat_interleave(2, 1)))
layer("slices", "b,h,w", lambda x: (x[:, 1::3, -4:], x[-1], x[..., 2], x.mT[:, ::2]))
layer("slice_scatter", "h,w 3,w", lambda x, y: x.slice_scatter(y, 0, 1, 7, 2))
layer("split_cat", "b,23", lambda x: torch.cat([part * 2 for part in x.split(2, 1)][::-1], 1))
layer("stack", "n,13", lambda x: torch.stack([x[:, i] + i for i in range(13)], 1))
layer("reshapes", "b,6,10", lambda x: x.reshape(-1, 4, 15).mT.reshape(-1, 5, 12).sum(1))
layer("arange", "n,w", lambda x: x + torch.arange(x.shape[1]) * torch.linspace(0, 1, 1))
layer("einsum", "b,n,5,7 b,h,5,7", lambda x, y: torch.einsum("bqhd,bkhd->bhqk", x, y))
layer("products", "n,w w b,w,h", lambda x, v, y: (x @ v, v @ v, x @ y, v.outer(v)))
layer("bilinear", "n,3 n,5", lambda network, x, y: network(x, y), nn.Bilinear(3, 5, 4))

# Sizes that depend on values, and rarer ops
layer("nonzero", "w", lambda x: (x > 0).nonzero())
layer("masked_assign", "n,w", lambda x: x.index_put((x > 0,), torch.tensor(2.0)))
layer("bucketize", "n,w 7", lambda x, edges: torch.bucketize(x, edges.abs().cumsum(0)))
layer("kthvalue", "n,w", lambda x: tuple(x.kthvalue(3)))
layer("logcumsumexp", "n,w", lambda x: x.logcumsumexp(1))
layer("max_unpool", "b,2,6,8", lambda x: F.max_unpool2d(*F.max_pool2d_with_indices(x, 2), 2))
layer(
    "embedding_bag", "9:int64<13 13,5", lambda at, x: F.embedding_bag(at, x, at[:1] * 0, mode="sum")
)
layer("diag_embed", "b,w", lambda x: (x.diag_embed(1), torch.eye(4) * x.sum()))
layer("windows", "b,w", lambda x: x.unfold(1, 4, 2).amax(-1))
layer("determinant", "b,4,4", torch.linalg.det)
layer("fourier", "b,12", lambda x: torch.view_as_real(torch.fft.rfft(x)))
layer("norms", "n,w", lambda x: (x.norm(3, 1), x.norm(torch.inf), x.renorm(2, 0, 1)))
layer("affine_grid", "2,2,3", lambda x: F.affine_grid(x, [2, 1, 5, 7], align_corners=False))
layer("quantize", "n,w", lambda x: torch.fake_quantize_per_tensor_affine(x, 0.1, 3, 0, 255))
module("gates", "b,6,w", nn.PReLU(6), nn.GLU(1), nn.Softmin(2))

# Element types, rank 0 and size 0
layer("half", "n,37:float16 37,h:float16", lambda x, y: (x @ y).softmax(-1))
layer("half_norm", "n,37:float16", lambda x: F.gelu(F.layer_norm(x, [37])))
layer("bfloat", "n,37 37,h", lambda x, y: (x.bfloat16() @ y.bfloat16()).relu().float())
layer("double", "n,w:float64 w,h:float64", lambda x, y: (x @ y).tanh().log_softmax(0))
layer("integers", "n,w:int64<99", lambda x: ((x - 50) // 7, (x - 50) % 7, x @ x.T, x.max() << 35))
layer("bytes", "n,w:int8<128", lambda x: (x / 127, x + x, x.sum(0), x * x > 0))
layer("booleans", "n,w:bool w:bool", lambda x, y: (x & ~y, x ^ y, x.float().mean(0), x.T))
layer("rank_0", ", n", lambda x, y: (x * 2, (x + y).sum(), y.mean() > x))
layer("size_0", "0,w w,3 n,0", lambda x, y, z: (x @ y, x.sum(0), z @ x, torch.cat([x, y.T])))
layer(
    "activations",
    "n,w",
    lambda x: tuple(
        function(x * 3)
        for function in (F.elu, F.softplus, F.mish, F.hardswish, F.logsigmoid, F.selu, torch.round)
    ),
)

# Sequences
layer("lstm", "2,4,5", lambda network, x: network(x)[0], nn.LSTM(5, 7, 2, batch_first=True))
layer("gru", "4,3,5", lambda network, x: network(x), nn.GRU(5, 6, bidirectional=True))
layer("lstm_cell", "b,5 b,7 b,7", lambda cell, x, *state: cell(x, state), nn.LSTMCell(5, 7))
attend = F.scaled_dot_product_attention
layer("attention", "b,3,n,8 b,3,h,8 b,3,h,6", attend)
layer("attention_causal", "b,2,n,12", lambda x: attend(x, x, x, is_causal=True))
layer("attention_masked", "b,2,n,8 b,2,w,8 n,w:bool", lambda q, k, mask: attend(q, k, k, mask))
layer("attention_biased", "b,2,n,8 b,1,n,n", lambda x, bias: attend(x, x, x, bias, scale=0.2))
layer("attention_grouped", "b,4,n,8 b,2,w,8", lambda q, k: attend(q, k, k, enable_gqa=True))
layer("attention_half", "b,2,n,16:float16", lambda x: attend(x, x, x))
layer("attention_op", "b,2,n,8 b,2,w,8 b,2,w,6", attend)
layer("attention_op_causal", "b,2,n,12", lambda x: attend(x, x, x, is_causal=True))
layer("attention_op_masked", "b,2,n,8 b,2,w,8 b,2,n,w", lambda q, k, mask: attend(q, k, k, mask))
module("encoder_layer", "2,n,12", nn.TransformerEncoderLayer(12, 3, 19, batch_first=True))


def decode(query, key, cache):
    """One step of decoding, with rotary embeddings and a cache of keys that grows."""
    angles = cache.shape[2] * 0.1 ** torch.linspace(0, 1, 4).repeat(2)

    def rotate(x):
        return x * angles.cos() + torch.cat([-x[..., 4:], x[..., :4]], -1) * angles.sin()

    keys = torch.cat([cache, rotate(key)], 2)
    return (rotate(query) @ keys.mT).softmax(-1) @ keys, keys


layer("rotary_cache", "b,3,1,8 b,3,1,8 b,3,w,8", decode)


# Whole networks
def inverted_residual(expand, squeeze, project, x):
    wide = expand(x)
    return x + project(wide * squeeze(wide))


layer(
    "mobilenet_block",
    "b,3,h,w",
    inverted_residual,
    nn.Sequential(
        *(nn.Conv2d(3, 10, 1), nn.BatchNorm2d(10), nn.Hardswish()),
        *(nn.Conv2d(10, 10, 5, padding=2, groups=10), nn.BatchNorm2d(10), nn.Hardswish()),
    ),
    nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(10, 10, 1), nn.Hardsigmoid()),
    nn.Conv2d(10, 3, 1),
)


def unet(down, middle, up, x):
    skipped = down(x)
    return up(torch.cat([skipped, middle(skipped)], 1))


layer(
    "unet",
    "b,2,10,14",
    unet,
    nn.Sequential(nn.Conv2d(2, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.SiLU()),
    nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(4, 5, 3, padding=1), nn.ConvTranspose2d(5, 3, 2, 2)),
    nn.Conv2d(7, 1, 3, padding=1),
)


def transformer(name, inputs, keywords, **settings):
    config = transformers.AutoConfig.for_model(name, use_cache=False, **settings)

    def run(network, *args):
        return network(**dict(zip(keywords.split(), args, strict=True))).last_hidden_state

    layer(name, inputs, run, transformers.AutoModel.from_config(config))


SMALL = {"hidden_size": 12, "num_attention_heads": 2, "num_hidden_layers": 1}
TEXT = {"vocab_size": 23, "max_position_embeddings": 32, "bos_token_id": 0, "eos_token_id": 0}
# With batch and length both open, torch-mlir infers a wrong shape for the norms.
TOKENS = "2,n:int64<23"
transformer("gpt2", TOKENS, "input_ids", attn_implementation="eager", **SMALL, **TEXT)
transformer("bert", TOKENS, "input_ids", intermediate_size=19, **SMALL, **TEXT)
transformer("roberta", TOKENS, "input_ids", intermediate_size=19, **SMALL, **TEXT)
transformer(
    "llama", TOKENS, "input_ids", intermediate_size=19, num_key_value_heads=1, **SMALL, **TEXT
)
transformer(
    "t5",
    f"{TOKENS} 2,h:int64<23",
    "input_ids decoder_input_ids",
    **{"vocab_size": 23, "d_model": 12, "d_kv": 5, "d_ff": 19, "num_layers": 1, "num_heads": 2},
)
transformer(
    "vit", "b,3,9,9", "pixel_values", image_size=9, patch_size=3, intermediate_size=19, **SMALL
)
transformer("distilbert", TOKENS, "input_ids", hidden_dim=19, **SMALL, **TEXT)
transformer("mpnet", TOKENS, "input_ids", intermediate_size=19, **SMALL, **TEXT)
transformer("deberta-v2", TOKENS, "input_ids", intermediate_size=19, **SMALL, **TEXT)
transformer("bloom", TOKENS, "input_ids", **SMALL, **TEXT)
transformer("dinov2", "2,3,12,9", "pixel_values", image_size=9, patch_size=3, **SMALL)
transformer(
    "wav2vec2",
    "2,101",
    "input_values",
    **{"conv_dim": [4, 4], "conv_stride": [5, 2], "conv_kernel": [10, 3], "intermediate_size": 19},
    **{"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2, **SMALL},
)
transformer(
    "convnext", "b,3,17,19", "pixel_values", num_stages=2, hidden_sizes=[3, 5], depths=[1, 1]
)
