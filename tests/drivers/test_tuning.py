"""Tuning, with a made-up clock where the outcome must not depend on this machine's load."""

import logging

import numpy as np
import pytest

import spirvana
from spirvana.cli import main
from spirvana.compiler.tuning import bench, search, winners
from spirvana.schedule.kernels.choices import choosing
from spirvana.selftest import kernel_kinds
from support.scheduling import whole_numbers

# The same product twice, the second time with an absolute value fused into it.
PRODUCTS = """
func.func @main(%a: tensor<40x48xf32>, %b: tensor<48x48xf32>) -> tensor<40x48xf32> {
  %zero = arith.constant dense<0.0> : tensor<40x48xf32>
  %p = linalg.matmul ins(%a, %b : tensor<40x48xf32>, tensor<48x48xf32>) outs(%zero : tensor<40x48xf32>) -> tensor<40x48xf32>
  %q = linalg.matmul ins(%p, %b : tensor<40x48xf32>, tensor<48x48xf32>) outs(%zero : tensor<40x48xf32>) -> tensor<40x48xf32>
  %r = math.absf %q : tensor<40x48xf32>
  return %r : tensor<40x48xf32>
}"""
A, B = whole_numbers((40, 48)), whole_numbers((48, 48))


@pytest.fixture(autouse=True)
def own_cache(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(winners, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(search, "MOST_OPTIONS", 3)


@pytest.fixture
def clock(monkeypatch):
    """Maps each option to its seconds, and notes under "timed" which were asked for."""
    seconds = {0: 1.0, 1: 0.9, 2: 0.5, "timed": []}

    def timed(self, contender):
        seconds["timed"].append(contender.option)
        return seconds[contender.option]

    monkeypatch.setattr(bench.Bench, "seconds", timed)
    return seconds


def binaries(program):
    return [kernel.spirv for kernel in program.kernels]


def forced(option, source=PRODUCTS):
    with choosing(lambda *_: option):
        return binaries(spirvana.compile(source))


def test_the_winner_is_used_remembered_and_saved(clock, tmp_path, monkeypatch):
    tuned = spirvana.compile(PRODUCTS, tune=True)
    assert binaries(tuned) == forced(2) != forced(0)
    clock["timed"].clear()
    assert binaries(spirvana.compile(PRODUCTS)) == binaries(tuned)
    assert binaries(spirvana.compile(PRODUCTS, tune=True)) == binaries(tuned)
    assert not clock["timed"]
    tuned.save(tmp_path / "saved")
    loaded = spirvana.load(tmp_path / "saved")
    assert binaries(loaded) == binaries(tuned)
    np.testing.assert_array_equal(loaded(A, B), abs(A @ B @ B))
    adapter = type(tuned.device.engine.backend.queue.adapter)
    monkeypatch.setattr(adapter, "identity", b"a newer driver")
    assert binaries(spirvana.compile(PRODUCTS)) == forced(0)


def test_the_default_stays_unless_it_is_clearly_beaten(clock):
    clock.update({1: 0.99, 2: 1.5})
    assert binaries(spirvana.compile(PRODUCTS, tune=True)) == forced(0)
    assert set(clock["timed"]) == {0, 1, 2}


def test_an_option_that_gives_other_values_never_wins(clock, monkeypatch):
    results = bench.Bench._results

    def spoilt(self, contender):
        found = results(self, contender)
        found[0][-1] += 0.25 * (contender.option == 2)
        return found

    monkeypatch.setattr(bench.Bench, "_results", spoilt)
    with pytest.warns(RuntimeWarning, match="two schedules of 'matmul .* disagree"):
        assert binaries(spirvana.compile(PRODUCTS, tune=True)) == forced(1)


def test_a_spent_budget_leaves_the_problem_for_next_time(clock):
    assert binaries(spirvana.compile(PRODUCTS, tune=1e-9)) == forced(0)
    assert not clock["timed"]
    assert binaries(spirvana.compile(PRODUCTS, tune=True)) == forced(2)


def test_dynamic_sizes_and_the_simulator_are_not_timed(clock):
    dynamic = PRODUCTS.replace("40x", "?x").replace(
        "arith.constant dense<0.0> :",
        "linalg.copy ins(%a : tensor<?x48xf32>) outs(%a : tensor<?x48xf32>) ->",
    )
    program = spirvana.compile(dynamic, tune=True)
    np.testing.assert_array_equal(program(A, B), abs((A @ B + A) @ B + A))
    spirvana.compile(PRODUCTS, device="sim", tune=True)
    assert not clock["timed"]


def test_with_the_real_clock(caplog):
    with caplog.at_level(logging.INFO, "spirvana.tuning"):
        program = spirvana.compile(PRODUCTS, tune=600)
    assert "of 2 others" in caplog.text
    np.testing.assert_array_equal(program(A, B), abs(A @ B @ B))


def test_the_command_line(clock, tmp_path):
    source = tmp_path / "products.mlir"
    source.write_text(PRODUCTS)
    for folder, *flags in ("tuned", "--tune"), ("later", "--device", "vulkan"):
        assert main(["compile", str(source), "-o", str(tmp_path / folder), *flags]) == 0
        assert binaries(spirvana.load(tmp_path / folder)) == forced(2, source)


@pytest.mark.parametrize("tune", ["yes", -1, float("nan"), None])
def test_a_bad_budget(tune):
    with pytest.raises(spirvana.InvalidError, match="budget in seconds"):
        spirvana.compile(PRODUCTS, tune=tune)


@pytest.mark.parametrize("name", ["f32 convolution", "deep product", "i8 product"])
def test_other_kinds_are_cut_out_with_their_buffers(name, gpu, clock, monkeypatch):
    monkeypatch.setattr(search, "MOST_OPTIONS", 2)
    (case,) = (case for case in kernel_kinds.cases() if case.name == name)
    program = spirvana.compile(case.module(), tune=600)
    assert set(clock["timed"]) == {0, 1}
    assert not list(case.faults(program))
