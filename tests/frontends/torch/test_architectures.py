"""Whole models at tiny sizes: one of each kind, or with `--whole-suites` all of them."""

import torch

import spirvana
from support import architectures
from support.pytorch import assert_same_results

SAMPLE = ["bert", "llama", "t5", "swin", "densenet121"]


def pytest_generate_tests(metafunc):
    is_whole = metafunc.config.getoption("--whole-suites")
    metafunc.parametrize("name", architectures.NAMES if is_whole else SAMPLE)


def test_architecture(name):
    model, inputs = architectures.build(name)
    program = spirvana.compile(torch.export.export(model, inputs))
    assert_same_results(program, model, *inputs, rtol=1e-4, atol=1e-4)
