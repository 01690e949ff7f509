"""ONNX's own node tests: a seeded sample, or with --whole-suites all of them.

`tools/run_suite.py onnx` runs them all in parallel, and gives the rate.
"""

import random
from functools import partial

import pytest

from support import onnx_suite, suites

_SAMPLED_OPS = 45
_CASES_FOR_EACH = 2
_SLOW_TO_GENERATE = ("averagepool", "lppool", "maxpool")


def pytest_generate_tests(metafunc):
    names = onnx_suite.generators()
    if not metafunc.config.getoption("--whole-suites"):
        names = random.Random(0).sample(
            [n for n in names if n not in _SLOW_TO_GENERATE], _SAMPLED_OPS
        )
    metafunc.parametrize("generator", sorted(names))


def test_node_tests(gpu, generator, request):
    cases = onnx_suite.cases_of(generator)
    if not request.config.getoption("--whole-suites"):
        cases = random.Random(0).sample(cases, min(len(cases), _CASES_FOR_EACH))
    if not cases:
        pytest.skip("no case has only numeric inputs and outputs")
    for case in cases:
        verdict = suites.judge(case.name, partial(onnx_suite.check, case, gpu))
        allowed = [suites.REFUSED] if onnx_suite.UNSUPPORTED.search(case.name) else []
        allowed += [suites.ROUNDED] if onnx_suite.TOO_EXACT.search(case.name) else []
        assert verdict.kind in (suites.PASSED, *allowed), verdict
