"""Models reach the fast kernels, however they spell their products and their attention."""

from unittest import mock

import pytest
import torch
import transformers

import spirvana
from spirvana.schedule.kernels.matmul import registers
from support import architectures
from support.models import IN_16_BITS, LAYERS
from support.oracles import spirv_dis
from support.pytorch import assert_same_results, export

ALWAYS = {"bert", "gpt2", "resnet"}


@pytest.fixture
def register_products():
    """The products that are given plain registers meanwhile."""
    with mock.patch.object(registers, "launch", wraps=registers.launch) as launch:
        yield launch.call_args_list


def in_16_bits(model, inputs):
    return model.half(), tuple(x.half() if x.is_floating_point() else x for x in inputs)


@pytest.mark.parametrize("name", IN_16_BITS)
def test_products_from_torch_mlir_use_the_matrix_units(name, register_products):
    spirvana.compile(LAYERS / f"{name}.mlir", device="sim:h100")
    assert not register_products


@pytest.mark.parametrize("name", ["bert", "gpt2", "llama", "t5", "vit", "resnet", "whisper"])
def test_every_product_of_a_16_bit_model_uses_the_matrix_units(name, register_products, request):
    if name not in ALWAYS and not request.config.getoption("--whole-suites"):
        pytest.skip("needs --whole-suites")
    exported = torch.export.export(*in_16_bits(*architectures.build(name)))
    kernels = spirvana.compile(exported, device="sim:h100").kernels
    heavy = [kernel for kernel in kernels if kernel.name.startswith(("matmul", "attention"))]
    assert heavy and all(kernel.requires.matrix_shapes for kernel in heavy)
    assert not register_products


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("name", ["bert", "gpt2", "llama"])
def test_attention_that_is_spelt_out_is_one_kernel(name, dtype):
    sizes = architectures.TRANSFORMERS[name][1]
    config = transformers.AutoConfig.for_model(name, **sizes)
    config.num_hidden_layers = 1
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config, attn_implementation="eager").to(dtype).eval()
    tokens, mask = architectures.TRANSFORMERS[name][0]().values()
    inputs = {"input_ids": tokens, "attention_mask": mask}
    program = spirvana.compile(torch.export.export(model, (), inputs), device="sim:h100")
    assert sum(kernel.name.startswith("attention") for kernel in program.kernels) == 1
    results = program(tokens.numpy(), mask.numpy())
    found = torch.from_numpy(results[0] if isinstance(results, tuple) else results)
    tolerance = 1e-4 if dtype is torch.float32 else 1e-2
    expected = model(**inputs).last_hidden_state
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


def divided_late(query, key, value):
    scores = (query @ key.mT).float()
    powers = (scores - scores.amax(-1, keepdim=True)).exp()
    return powers.to(value.dtype) @ value / powers.sum(-1, keepdim=True).to(value.dtype)


def columns_first(query, key, value):
    """As JAX spells it. A projection follows."""
    mixed = value.mT @ (query @ key.mT).softmax(-1).mT
    return mixed.permute(2, 0, 1).flatten(1) @ key.flatten(0, 1)[:32]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("function", [divided_late, columns_first])
def test_other_spellings_of_attention(function, dtype):
    inputs = (torch.randn(3, 2, 37, 16) / 2).to(dtype)
    program = spirvana.compile(export(function, *inputs.clone()), device="sim:h100")
    kinds = [kernel.name.partition("_")[0] for kernel in program.kernels]
    assert kinds == ["attention", "matmul"][: 1 + (function is columns_first)]
    tolerance = 1e-5 if dtype is torch.float32 else 4e-3
    assert_same_results(program, function, *inputs, rtol=tolerance, atol=tolerance)


def test_an_activation_that_is_spelt_out_is_not_computed_by_each_tile_of_the_next_product():
    def function(x, first, second):
        hidden = x @ first
        return hidden * (1 + hidden.erf()) @ second

    inputs = (torch.randn(shape).half() for shape in ((256, 64), (64, 256), (256, 256)))
    program = spirvana.compile(export(function, *inputs), device="sim:h100")
    assert ["OpFMul" in spirv_dis(kernel.spirv) for kernel in program.kernels] == [True, False]
