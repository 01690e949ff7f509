"""The options that only a tuner tries are right, and its made-up calls stay inside their buffers."""

import random

import numpy as np
import pytest

import spirvana
from spirvana.compiler.tuning.session import Session
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.schedule.kernels.choices import deciding
from spirvana.schedule.trials import trials_of
from spirvana.selftest import kernel_kinds
from support.attention import Case
from support.models import PROGRAMS
from support.oracles import spirv_val
from support.products import product

KINDS = {case.name: case for case in kernel_kinds.cases()}
TUNED_KINDS = [
    name
    for name in KINDS
    if name.endswith(("product", "convolution", "attention", "sum", "sums", "1001", "max", "ance"))
    and not name.startswith(("broadcast", "scatter"))
]


@pytest.mark.parametrize("name", TUNED_KINDS)
def test_a_sample_of_the_further_options(name, request):
    case, rng, picked = KINDS[name], random.Random(name), []

    def pick(decision):
        picked.append(rng.choice(list(decision.more()) or decision.options))
        return picked[-1]

    for _ in range(40 if request.config.getoption("--whole-suites") else 1):
        device = spirvana.device("sim:" + rng.choice(["h100", "h100", "rdna3", "apple", "mali"]))
        with deciding(pick):
            program = case.compile(device)
        for kernel in program.kernels:
            spirv_val(kernel.spirv)
        assert picked and not list(case.faults(program)), (device, picked[-2:])


def surveyed(source, visit, monkeypatch):
    """Calls `visit` with the trials, while their expressions live."""
    monkeypatch.setattr(Session, "survey", lambda _, tasks, target: visit(trials_of(tasks, target)))
    spirvana.compile(source, device="sim:h100")


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(PROGRAMS / "mlp_dynamic.mlir", id="mlp"),
        pytest.param(product(None, None, None), id="product"),
        pytest.param(Case(0, 0, mask="filled", heads=2, dynamic=True).text(), id="attention"),
    ],
)
def test_made_up_calls_pass_the_simulators_checks(source, monkeypatch):
    ran = []

    def run_the_lightest(trials):
        for trial in trials:
            specimen = min(trial.specimens, key=lambda each: each.sample.work)._replace(copies=2)
            if specimen.sample.work < 2**22:
                ran.append(
                    (specimen.module({}), specimen.scalars, specimen.buffers, specimen.sample)
                )

    surveyed(source, run_the_lightest, monkeypatch)
    monkeypatch.undo()
    assert len(ran) >= 2
    for module, scalars, buffers, sample in ran:
        program = spirvana.compile(module, device="sim:h100")
        parameters = program.plan.parameters[1 + len(scalars) :]
        arrays = [
            np.full(sample.sizes[number], sample.fills.get(number, 1), numpy_dtype(each.dtype))
            for number, each in zip(buffers, parameters, strict=True)
        ]
        program(1, *scalars, *arrays)
        assert not program.device.findings


def test_an_attention_is_timed_with_its_cache_filled_little_half_and_whole(monkeypatch):
    fills = []

    def note(trials):
        fills.extend(fill for each in trials[0].specimens for fill in each.sample.fills.values())

    surveyed(Case(1, 1025, mask="filled").text(), note, monkeypatch)
    assert fills == [512, 1024, 64]
