"""Tiny models with random weights, of architectures from `transformers` and `timm`."""

import sys
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import MagicMock

import torch
from torch.utils import _pytree as pytree

_TEXT = {
    "vocab_size": 99,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_DECODER = _TEXT | {"num_key_value_heads": 2, "head_dim": 8, "use_cache": False}
_GPT = {
    "vocab_size": 99,
    "n_embd": 32,
    "n_layer": 2,
    "n_head": 4,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "use_cache": False,
}
_T5 = {
    "vocab_size": 99,
    "d_model": 32,
    "d_kv": 8,
    "d_ff": 48,
    "num_layers": 1,
    "num_heads": 4,
    "use_cache": False,
}
_BART = {
    "vocab_size": 99,
    "d_model": 32,
    "use_cache": False,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "decoder_start_token_id": 1,
} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 4, "ffn_dim": 48}.items()
}
_IMAGE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "image_size": 32,
    "patch_size": 8,
}


def _text():
    mask = torch.ones(2, 7, dtype=torch.int64)
    mask[1, 5:] = 0
    return {"input_ids": torch.randint(3, 99, (2, 7)), "attention_mask": mask}


def _translation():
    return _text() | {"decoder_input_ids": torch.randint(3, 99, (2, 5))}


def _image():
    return {"pixel_values": torch.randn(2, 3, 32, 32)}


def _speech():
    return {
        "input_features": torch.randn(2, 8, 20),
        "decoder_input_ids": torch.randint(3, 99, (2, 5)),
    }


# fmt: off
TRANSFORMERS = {
    "albert": (_text, _TEXT | {"embedding_size": 16}),
    "bert": (_text, _TEXT),
    "deberta-v2": (_text, _TEXT | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 4}),
    "distilbert": (_text, {"vocab_size": 99, "dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 48}),
    "electra": (_text, _TEXT | {"embedding_size": 16}),
    "modernbert": (_text, _TEXT | {"cls_token_id": 1, "sep_token_id": 2, "local_attention": 4}),
    "mpnet": (_text, _TEXT),
    "roberta": (_text, _TEXT),
    "bloom": (_text, {"vocab_size": 99, "hidden_size": 32, "n_layer": 2, "n_head": 4, "use_cache": False}),
    "falcon": (_text, _TEXT | {"use_cache": False}),
    "gemma2": (_text, _DECODER | {"sliding_window": 4}),
    "gpt2": (_text, _GPT),
    "gpt_neox": (_text, _TEXT | {"use_cache": False}),
    "gptj": (_text, _GPT | {"rotary_dim": 4}),
    "llama": (_text, _DECODER),
    "mamba": (_text, {"vocab_size": 99, "hidden_size": 16, "state_size": 4, "num_hidden_layers": 1, "use_cache": False}),
    "mistral": (_text, _DECODER | {"sliding_window": 4}),
    "mixtral": (_text, _DECODER | {"num_local_experts": 4, "experts_implementation": "batched_mm"}),
    "opt": (_text, _TEXT | {"ffn_dim": 48, "word_embed_proj_dim": 32, "use_cache": False}),
    "phi": (_text, _DECODER),
    "qwen3": (_text, _DECODER),
    "bart": (_translation, _BART),
    "t5": (_translation, _T5),
    "whisper": (_speech, _BART | {"num_mel_bins": 8, "max_source_positions": 10}),
    "wav2vec2": (lambda: {"input_values": torch.randn(2, 200)}, _TEXT | {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3), "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}),
    "beit": (_image, _IMAGE | {"use_relative_position_bias": True}),
    "clip_vision_model": (_image, _IMAGE),
    "convnext": (_image, {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]}),
    "dinov2": (_image, _IMAGE | {"image_size": 48}),
    "resnet": (_image, {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]}),
    "segformer": (_image, {"num_encoder_blocks": 2, "depths": [1, 1], "sr_ratios": [2, 1], "hidden_sizes": [8, 16], "patch_sizes": [7, 3], "strides": [4, 2], "num_attention_heads": [1, 2]}),
    "swin": (_image, {"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [1, 2], "window_size": 4}),
    "vit": (_image, _IMAGE),
}
TIMM = {
    "densenet121": {"growth_rate": 4, "block_config": (2, 2)},
    "mixer_s16_224": {"img_size": 32},
    "mobilenetv3_small_050": {},
    "regnety_002": {},
    "test_byobnet": {},
    "test_efficientnet_gn": {},
    "test_nfnet": {},
}
# fmt: on
NAMES = [*TRANSFORMERS, *TIMM]


class _Tensors(torch.nn.Module):
    """Takes the inputs by position, and gives the tensors among the outputs."""

    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs):
        outputs = self.model(**dict(zip(self.names, inputs, strict=True)))
        return tuple(filter(torch.is_tensor, pytree.tree_leaves(outputs)))


def _import_timm():
    """timm's data loaders import torchvision, which its models do not need."""
    if "timm" not in sys.modules and not find_spec("torchvision"):
        names = "datasets ops ops.misc transforms transforms.functional models models.feature_extraction"
        stand_ins = {f"torchvision.{name}": MagicMock() for name in names.split()}
        stand_ins["torchvision"] = MagicMock()
        stand_ins["torchvision.ops.misc"].FrozenBatchNorm2d = type("Frozen", (), {})
        sys.modules.update(stand_ins)
        try:
            import_module("timm")
        finally:
            for name in stand_ins:
                del sys.modules[name]
    return import_module("timm")


def build(name):
    """A model in evaluation mode, and its inputs."""
    torch.manual_seed(0)
    if name in TIMM:
        model = _import_timm().create_model(name, num_classes=10, **TIMM[name])
        inputs = {"x": torch.randn(2, 3, 32, 32)}
    else:
        import transformers

        make_inputs, settings = TRANSFORMERS[name]
        config = transformers.AutoConfig.for_model(name, **settings)
        model, inputs = transformers.AutoModel.from_config(config), make_inputs()
    with torch.no_grad():
        # Biases and scales start as zeros and ones, which would hide their misuse.
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.05)
    return _Tensors(model, list(inputs)).eval(), tuple(inputs.values())
