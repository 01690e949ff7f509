"""`examples/generate.py` on tiny models with random weights, against `transformers`."""

import importlib
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import spirvana
from support.spies import spied

PROMPT = torch.tensor([[5, 17, 3, 60, 9]])


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module("generate")


def tiny(family, **options):
    torch.manual_seed(0)
    common = {
        "vocab_size": 96,
        "initializer_range": 0.3,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    if family == "gpt2":
        config = transformers.GPT2Config(n_embd=32, n_layer=2, n_head=2, **common)
    else:
        config = transformers.AutoConfig.for_model(
            family,
            hidden_size=32,
            intermediate_size=64,
            num_hidden_layers=2,
            num_attention_heads=4,
            num_key_value_heads=2,
            **common,
            **options,
        )
    return transformers.AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize(
    ("family", "kind"), [("mistral", None), ("gpt2", "int8"), ("llama", "int4")]
)
def test_the_tokens_are_those_of_transformers(gpu, example, family, kind):
    model = tiny(family, sliding_window=4) if family == "mistral" else tiny(family)
    if kind:
        example.quantize(model, kind)
    expected = model.generate(PROMPT, max_new_tokens=10, do_sample=False)[0, PROMPT.shape[1] :]
    assert len(set(expected.tolist())) > 3
    assert [
        token.item() for token in example.generate(model, PROMPT, 10, device=gpu)
    ] == expected.tolist()


@pytest.mark.parametrize(("family", "reason"), [("gemma2", "capped"), ("bloom", "layers all use")])
def test_an_attention_that_the_example_lacks_is_refused(example, family, reason):
    with pytest.raises(SystemExit, match=reason):
        next(example.generate(tiny(family), PROMPT, 1))


def test_the_static_cache_of_transformers_is_state(gpu):
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    model = tiny("llama")
    expected = model(PROMPT).logits.detach()
    model.generation_config = transformers.GenerationConfig(
        use_cache=True,
        cache_implementation="static",
        cache_config={"batch_size": 1, "max_cache_len": 16},
    )
    inputs = {"input_ids": PROMPT[:, :1], "cache_position": torch.tensor([0])}
    exported = torch.export.export(TorchExportableModuleWithStaticCache(model), (), inputs)
    program = spirvana.compile(exported, device=gpu)
    logits = [program(token.view(1, 1), np.array([at])) for at, token in enumerate(PROMPT[0])]
    np.testing.assert_allclose(np.concatenate(logits, 1), expected, atol=1e-4)
    assert program.state["key_cache_1"].any(axis=(0, 1, 3)).tolist() == [True] * 5 + [False] * 11


def test_sampling_takes_one_of_the_likeliest_tokens(gpu, example):
    model = tiny("gpt2")
    likeliest = set(model(PROMPT).logits[0, -1].topk(3).indices.tolist())
    program = example.compiled(example.Generator(model, 8, 100.0, 3), PROMPT, gpu)
    assert {program(PROMPT, 0).item() for _ in range(40)} == likeliest


@pytest.mark.parametrize(("kind", "error"), [("int8", 0.01), ("int4", 0.13)])
def test_quantized_weights_are_near_the_originals(example, kind, error):
    weight = torch.randn(8, 64, generator=torch.Generator().manual_seed(0))
    weight[0] = 0
    assert (
        example.KINDS[kind](weight, None).weight - weight
    ).abs().max() <= error * weight.abs().max()


def test_a_step_moves_as_much_for_a_long_cache_as_for_a_short_one(gpu):
    class Append(torch.nn.Module):
        def __init__(self, rows):
            super().__init__()
            self.register_buffer("cache", torch.zeros(rows, 8))

        def forward(self, row, position):
            self.cache.index_copy_(0, position + torch.arange(1), row)

    def commands(rows):
        device, spy = spied(gpu)
        exported = torch.export.export(
            Append(rows), (torch.ones(1, 8), 2), dynamic_shapes=(None, torch.export.Dim.DYNAMIC)
        )
        program = spirvana.compile(exported, device=device)
        program(np.full((1, 8), 7, np.float32), 100)
        assert np.argwhere(program.state["cache"] == 7)[:, 0].tolist() == [100] * 8
        recorded = [command for commands in spy.recorded[1:] for command in commands]
        return [getattr(command, "grid", None) or command.size for command in recorded]

    assert commands(128) == commands(32768) != []
