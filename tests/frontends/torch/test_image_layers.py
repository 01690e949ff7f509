"""Layers on images get layouts in which their kernels load vectors, and keep their values."""

import copy
from typing import NamedTuple

import pytest
import torch
from torch import nn
from torch.nn import functional

import spirvana
from spirvana.schedule import dispatch
from spirvana.schedule.expr.job import Job, count, is_wide, main_load, runs_along
from spirvana.schedule.graph.contraction import as_contraction
from support.pytorch import Function, assert_same_results, export
from support.scheduling import launched, posing


class Scheduled(NamedTuple):
    job: Job
    loads_vectors: bool
    multiplications: int | None  # None unless it is a product of a static size.


@pytest.fixture
def jobs(monkeypatch):
    """Those that are scheduled meanwhile. Their expressions can be worked with only then."""
    found, schedule = [], dispatch.schedule_job

    def watch(job, target):
        steps = as_contraction(job) and count([*job.outer, job.totals[0].var]).constant
        found.append(Scheduled(job, loads_vectors(job), steps))
        return schedule(job, target)

    monkeypatch.setattr(dispatch, "schedule_job", watch)
    return found


def loads_vectors(job):
    if problem := as_contraction(job):
        return problem.left.is_wide(4) and problem.right.is_wide(4)
    return all(
        runs_along(total) or is_wide(main_load(total.body, total.var), job.outer, 4)
        for total in job.totals
    )


def whole(*shape):
    return torch.randint(-3, 4, shape).float()


def on_channels(layer):
    permute = Function(lambda x: x.movedim(1, -1)), Function(lambda x: x.movedim(-1, 1))
    return nn.Sequential(permute[0], layer, permute[1])


def as_tokens(layer):
    flatten = Function(lambda x: x.flatten(2).mT)
    return nn.Sequential(flatten, layer, Function(lambda x: x.mT.unflatten(2, (17, 17))))


BETWEEN_CONVOLUTIONS = {
    "ConvNeXt": lambda: [nn.Conv2d(32, 32, 7, padding=3, groups=32), on_channels(nn.LayerNorm(32))],
    "tokens": lambda: [as_tokens(nn.Linear(32, 32)), nn.Conv2d(32, 32, 3, padding=1, groups=32)],
    "group norm": lambda: [nn.GroupNorm(4, 32), nn.SiLU()],
    "batch statistics": lambda: [nn.BatchNorm2d(32, track_running_stats=False)],
    "groups": lambda: [nn.Conv2d(32, 32, 3, 2, groups=2), nn.ReLU()],
    "upsampling": lambda: [nn.ConvTranspose2d(32, 32, 2, 2)],
    "transposed": lambda: [nn.ConvTranspose2d(32, 32, 3, 2, 1)],
}


@pytest.mark.parametrize("name", BETWEEN_CONVOLUTIONS)
def test_all_sums_load_vectors(name, jobs):
    layers = nn.Conv2d(8, 32, 3, padding=1), *BETWEEN_CONVOLUTIONS[name](), nn.Conv2d(32, 8, 2, 2)
    model = nn.Sequential(Function(lambda x: x.movedim(-1, 1)), *layers).eval()
    x = torch.randn(2, 17, 17, 8)
    exported = torch.export.export(model, (x,))
    program = spirvana.compile(exported, device=posing("h100", compute_units=1))
    assert all(each.loads_vectors for each in jobs)
    assert_same_results(program, model, x, rtol=1e-4, atol=1e-4)


def test_a_16_bit_argument_is_copied_to_have_its_channels_last(jobs):
    def function(x, kernel):
        return functional.conv2d(x, kernel, padding=1)

    inputs = whole(2, 8, 7, 9).half(), whole(32, 8, 3, 3).half()
    program = spirvana.compile(export(function, *inputs), device="sim:h100")
    assert all(each.loads_vectors for each in jobs)
    assert_same_results(program, function, *inputs, rtol=0, atol=0)


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_transposed_convolutions(is_dynamic):
    # The window, the stride, the padding, that of the output, and the groups.
    settings = (2, 2, 0, 0, 1), (4, 2, 1, 0, 2), (3, 2, 1, 1, 1), (1, 2, 0, 1, 1), (2, 3, 2, 2, 1)
    kernels = [whole(4, 3, window, 3 if window == 4 else window) for window, *_ in settings]

    def function(x):
        pairs = zip(kernels, settings, strict=True)
        return [functional.conv_transpose2d(x, w, None, *rest) for w, (_, *rest) in pairs]

    sizes = [{2: torch.export.Dim.AUTO}] if is_dynamic else None
    program = spirvana.compile(export(function, whole(2, 4, 5, 4), sizes=sizes), device="sim")
    assert_same_results(program, function, whole(2, 4, 5 + is_dynamic, 4), rtol=0, atol=0)


def test_a_transposed_convolution_multiplies_no_zeros(jobs):
    spirvana.compile(torch.export.export(nn.ConvTranspose2d(8, 8, 4, 2, 1), (whole(1, 8, 8, 8),)))
    assert sum(each.multiplications or 0 for each in jobs) == 8 * 8 * 8 * 8 * 4 * 4


def test_the_gradients_of_convolutions_load_vectors(jobs):
    model = nn.Sequential(
        *(nn.Conv2d(8, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(32, 32, 3, 2, 1), nn.Tanh(), nn.Conv2d(32, 32, 1), nn.Tanh()),
    )
    reference, x = copy.deepcopy(model), torch.randn(4, 16, 16, 8).movedim(-1, 1)
    options = {"fallback": False, "device": "sim:h100"}
    for each in (torch.compile(model, backend="spirvana", options=options), reference):
        each(x).square().mean().backward()
    assert {each.loads_vectors for each in jobs if each.multiplications} == {True}
    assert not any(each.job.serial for each in jobs)
    for ours, theirs in zip(model.parameters(), reference.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-4, atol=1e-6)


def test_a_product_is_stored_in_16_bits_before_a_norm_or_a_second_product(jobs):
    gate, up, down = (nn.Linear(64, 64).half().requires_grad_(False) for _ in range(3))

    def function(x):
        return functional.layer_norm(x + down(functional.silu(gate(x)) * up(x)), [64])

    x = torch.randn(16, 64).half()
    program = spirvana.compile(export(function, x), device="sim:h100")
    assert {str(place.type) for each in jobs for place in each.job.places} == {"f16"}
    assert_same_results(program, function, x, rtol=4e-3, atol=4e-3)


def test_constant_weights_that_lie_across_are_repacked_once_for_a_vector():
    weights = whole(128, 128)

    def function(x):
        return (x @ weights).sign() @ weights

    x = whole(1, 128)
    program = spirvana.compile(export(function, x), device="sim:h100")
    with launched(program) as launches:
        assert_same_results(program, function, x, rtol=0, atol=0)
    kinds = sorted(each.kernel.name.partition("_")[0] for each in launches)
    assert kinds == ["matvec", "matvec", "transpose"]
    assert sum(getattr(step, "folded", False) for step in program.plan.steps) == 1
