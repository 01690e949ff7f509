"""Tuning, with a made-up clock where the outcome must not depend on this machine's load."""

import itertools
import logging
import subprocess
import sys
import time

import numpy as np
import pytest

import spirvana
from spirvana.cli import main
from spirvana.compiler.tuning import bench, search, winners
from spirvana.compiler.tuning.order import Order
from spirvana.schedule.kernels.choices import deciding
from spirvana.selftest import kernel_kinds
from support.models import PROGRAMS
from support.products import check_product, product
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
    monkeypatch.setattr(winners, "cache_folder", lambda: tmp_path / "cache" / "spirvana")
    monkeypatch.setattr(search, "MOST_OPTIONS", 2)


class Clock:
    """Numbers the options as they are first timed, so the default is 0."""

    def __init__(self):
        self.options = []
        self.time_of = lambda number, bench: [1.0, 0.9, 0.5][number]

    def seconds(self, bench, contender):
        if contender.option not in self.options:
            self.options.append(contender.option)
        return self.time_of(self.options.index(contender.option), bench) / 100

    def forced(self, number, source=PRODUCTS):
        with deciding(lambda decision: decision.by_text()[self.options[number]]):
            return binaries(spirvana.compile(source))


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(bench.Bench, "seconds", lambda *arguments: clock.seconds(*arguments))
    return clock


def binaries(program):
    return [kernel.spirv for kernel in program.kernels]


def never(*_):
    raise AssertionError("something was timed")


def test_the_winner_is_used_remembered_and_saved(clock, tmp_path, monkeypatch):
    default = binaries(spirvana.compile(PRODUCTS))
    tuned = spirvana.compile(PRODUCTS, tune=True)
    assert binaries(tuned) == clock.forced(2) != default
    clock.time_of = never
    assert binaries(spirvana.compile(PRODUCTS)) == binaries(tuned)
    assert binaries(spirvana.compile(PRODUCTS, tune=600)) == binaries(tuned)
    tuned.save(tmp_path / "saved")
    loaded = spirvana.load(tmp_path / "saved")
    assert binaries(loaded) == binaries(tuned)
    np.testing.assert_array_equal(loaded(A, B), abs(A @ B @ B))
    adapter = type(tuned.device.engine.backend.queue.adapter)
    monkeypatch.setattr(adapter, "identity", b"a newer driver")
    assert binaries(spirvana.compile(PRODUCTS)) == default


def test_a_winner_serves_the_kernel_that_it_was_timed_in_and_no_other(clock):
    negated = PRODUCTS.replace("math.absf", "arith.negf")
    default = binaries(spirvana.compile(negated))
    tuned = binaries(spirvana.compile(PRODUCTS, tune=True))
    assert binaries(spirvana.compile(negated)) == [tuned[0], default[1]] != default


def test_the_default_stays_unless_it_is_clearly_beaten(clock):
    clock.time_of = lambda number, _: [1.0, 0.99, 1.5][number]
    assert binaries(spirvana.compile(PRODUCTS, tune=True)) == clock.forced(0)
    assert len(clock.options) == 3


def test_a_run_of_luck_does_not_win(clock):
    source, turns = product(40, 48, 48), itertools.count()
    lucky = search._SCREENING_ROUNDS + search._FINAL_ROUNDS
    clock.time_of = lambda number, _: 1.0 if number < 2 else 0.5 if next(turns) < lucky else 1.1
    assert binaries(spirvana.compile(source, tune=True)) == clock.forced(0, source)
    assert next(turns) > lucky


def test_a_rising_clock_rate_favours_nobody(clock):
    source, turns = product(40, 48, 48), itertools.count()
    clock.time_of = lambda *_: 0.9 ** next(turns)
    assert binaries(spirvana.compile(source, tune=True)) == clock.forced(0, source)


def test_an_option_that_gives_other_values_never_wins(clock, monkeypatch):
    results, seen = bench.Bench._results, {}

    def spoilt(self, contender):
        (found,) = results(self, contender)
        is_spoilt = seen.setdefault(contender.option, len(seen)) == 2
        return [np.append(found[:-1], found[-1] + 0.25 * is_spoilt)]

    monkeypatch.setattr(bench.Bench, "_results", spoilt)
    with pytest.warns(RuntimeWarning, match="two schedules of 'matmul .* disagree"):
        assert binaries(spirvana.compile(PRODUCTS, tune=True)) == clock.forced(1)
    assert len(clock.options) == 2


def test_a_spent_budget_leaves_the_problem_for_next_time(clock):
    default = binaries(spirvana.compile(PRODUCTS))
    assert binaries(spirvana.compile(PRODUCTS, tune=1e-9)) == default
    assert not clock.options
    assert binaries(spirvana.compile(PRODUCTS, tune=True)) == clock.forced(2)


def test_slow_measurements_end_with_the_budget(clock, monkeypatch):
    """Only a larger budget repeats such a search."""
    source, now, spent = product(40, 48, 48), time.perf_counter, [0]
    monkeypatch.setattr(time, "perf_counter", lambda: now() + spent[0])

    def slowly(number, bench):
        bench._run(bench._incumbent, 1)
        spent[0] += 100
        return [1.0, 0.9, 0.5][number]

    clock.time_of = slowly
    assert binaries(spirvana.compile(source, tune=1000)) == clock.forced(0, source)
    assert spent == [1100]
    assert binaries(spirvana.compile(source, tune=1000)) == clock.forced(0, source)
    assert spent == [1100]
    assert binaries(spirvana.compile(source, tune=10_000)) == clock.forced(2, source)


def test_a_slow_build_does_not_lose_what_was_found_before_it(clock, monkeypatch):
    source, now, spent = product(40, 48, 48), time.perf_counter, [0]
    monkeypatch.setattr(time, "perf_counter", lambda: now() + spent[0])
    monkeypatch.setattr(search, "MOST_OPTIONS", 4)
    monkeypatch.setattr(search, "_BATCH", 2)

    def build(*_):
        spent[0] += 2000 * (len(clock.options) > 1)

    monkeypatch.setattr(bench.Bench, "build", build)
    assert binaries(spirvana.compile(source, tune=1000)) == clock.forced(2, source)
    assert spent == [2000]


@pytest.mark.parametrize("loses_when_long", [False, True])
def test_a_dynamic_size_takes_a_winner_only_if_it_loses_at_no_sample(clock, loses_when_long):
    source, rows = product(None, 4, 300), []

    def time_of(number, bench):
        if bench.specimen.scalars not in rows:
            rows.append(bench.specimen.scalars)
        is_long = bench.specimen.scalars[0] > 4096
        return 1.0 if number == 0 else 1.1 if loses_when_long and is_long else 0.5

    clock.time_of = time_of
    default = binaries(spirvana.compile(source))
    tuned = spirvana.compile(source, tune=600)
    assert (binaries(tuned) == default) == loses_when_long
    assert len(rows) >= 2
    for size in (1, 37):
        check_product(tuned, size, 4, 300)


def test_the_simulator_is_not_timed(clock):
    clock.time_of = never
    np.testing.assert_array_equal(
        spirvana.compile(PRODUCTS, device="sim", tune=True)(A, B), abs(A @ B @ B)
    )


def test_with_the_real_clock(caplog):
    with caplog.at_level(logging.INFO, "spirvana.tuning"):
        program = spirvana.compile(PRODUCTS, tune=600)
    assert "of 2 others" in caplog.text
    np.testing.assert_array_equal(program(A, B), abs(A @ B @ B))


def test_the_command_line_and_a_later_process(clock, tmp_path, monkeypatch):
    source = tmp_path / "products.mlir"
    source.write_text(PRODUCTS)
    assert main(["compile", str(source), "-o", str(tmp_path / "tuned"), "--tune"]) == 0
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    later = ["compile", source, "-o", tmp_path / "later", "--device", "vulkan"]
    subprocess.run([sys.executable, "-m", "spirvana", *later], check=True)
    for folder in ("tuned", "later"):
        assert binaries(spirvana.load(tmp_path / folder)) == clock.forced(2, source)


@pytest.mark.parametrize("tune", ["yes", -1, float("nan"), None])
def test_a_bad_budget(tune):
    with pytest.raises(spirvana.InvalidError, match="budget in seconds"):
        spirvana.compile(PRODUCTS, tune=tune)


@pytest.mark.parametrize(
    "name", ["f32 convolution", "i8 product", "softmax of 1001", "column sums", "one long sum"]
)
def test_other_kinds_are_cut_out_with_their_buffers(name, gpu, clock, monkeypatch):
    monkeypatch.setattr(search, "MOST_OPTIONS", 1)
    clock.time_of = lambda number, _: 0.5**number
    (case,) = (case for case in kernel_kinds.cases() if case.name == name)
    default = binaries(spirvana.compile(case.module()))
    program = spirvana.compile(case.module(), tune=600)
    assert binaries(program) != default
    assert not list(case.faults(program))


def test_a_kernel_that_asserts_a_positive_variance_is_tuned(clock, monkeypatch, caplog):
    monkeypatch.setattr(search, "MOST_OPTIONS", 1)
    clock.time_of = lambda *_: 1.0
    with caplog.at_level(logging.INFO, "spirvana.tuning"):
        spirvana.compile(PROGRAMS / "cnn.mlir", tune=600)
    assert "of 1 others" in caplog.text and "not tuned" not in caplog.text


def test_a_spread_comes_first_and_then_the_neighbours_of_the_fastest():
    ranked = [(64, 4), (64, 2), (32, 2), (32, 4), (64, 1), (32, 1), (8, 2)]
    options = {str(option): option for option in [*ranked, (512, 1), (4, 2)]}
    order = Order(options, len(ranked), incumbent="(64, 4)")
    assert order.take(4, None) == ["(64, 2)", "(32, 2)", "(64, 1)", "(8, 2)"]
    assert order.take(2, "(8, 2)") == ["(4, 2)", "(32, 4)"]
    assert len(order.take(9, "(8, 2)")) == 2
