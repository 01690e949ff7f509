"""Whole models at tiny sizes: one of each kind, or with `--whole-suites` all of them."""

import pytest
import torch

import spirvana
from support import architectures
from support.pytorch import assert_same_results

ALWAYS = {"bert", "llama", "t5", "swin", "convnext"}


@pytest.mark.parametrize("name", architectures.NAMES)
def test_architecture(name, request):
    if name not in ALWAYS and not request.config.getoption("--whole-suites"):
        pytest.skip("needs --whole-suites")
    model, inputs = architectures.build(name)
    program = spirvana.compile(torch.export.export(model, inputs))
    assert_same_results(program, model, *inputs, rtol=1e-4, atol=1e-4)
