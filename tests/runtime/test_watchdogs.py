"""Long work is cut into submissions on a device that may drive a display."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.cli import main

MATMUL = """
func.func @main(%a: tensor<{0}x{0}xf32>, %c: tensor<{0}x{0}xf32>) -> tensor<{0}x{0}xf32> {{
  %y = linalg.matmul ins(%a, %a : tensor<{0}x{0}xf32>, tensor<{0}x{0}xf32>) outs(%c : tensor<{0}x{0}xf32>) -> tensor<{0}x{0}xf32>
  return %y : tensor<{0}x{0}xf32>
}}"""
COUNTING = """
module attributes {gpu.container_module} { gpu.module @kernels {
  gpu.func @count(%out: memref<?x?xi32>, %n: index) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %one = arith.constant 1 : i32
    %x = gpu.block_id x
    %y = gpu.block_id y
    scf.for %i = %c0 to %n step %c1 {
      %old = memref.load %out[%y, %x] : memref<?x?xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %out[%y, %x] : memref<?x?xi32>
    }
    gpu.return
  }
}}"""

CALLING = """
module attributes {gpu.container_module} { gpu.module @kernels {
  func.func @sum_below(%n: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> i32 : i32 {
      %t = arith.addi %s, %i : i32
      scf.yield %t : i32
    }
    return %sum : i32
  }
  gpu.func @sums(%out: memref<?xi32>, %n: i32) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %x = gpu.block_id x
    %sum = func.call @sum_below(%n) : (i32) -> i32
    memref.store %sum, %out[%x] : memref<?xi32>
    gpu.return
  }
}}"""
REPEATING = """
module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
  gpu.func @repeat(%x: memref<{1}>) kernel attributes {{known_block_size = array<i32: 1, 1, 1>}} {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = arith.constant 1000 : index
    %first = memref.load %x[] : memref<{1}>
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%v = %first) -> {1} {{
      %next = {0} %first, %v : {1}
      scf.yield %next : {1}
    }}
    memref.store %last, %x[] : memref<{1}>
    gpu.return
  }}
}}}}"""


@pytest.fixture
def submissions(gpu, monkeypatch):
    """For each recording, the number of its submissions."""
    backend, seen = gpu.engine.backend, []
    monkeypatch.setattr(backend, "max_work", 10_000)
    monkeypatch.setattr(
        backend, "record", lambda x, record=backend.record: seen.append(record(x)) or seen[-1]
    )
    return seen


@pytest.mark.parametrize(("trips", "least", "most"), [(2, 1, 1), (100, 3, 10), (10_000, 35, 35)])
def test_a_launch_is_cut_by_the_trips_of_its_loop(gpu, submissions, trips, least, most):
    out = np.zeros((5, 7), np.int32)
    spirvana.compile(COUNTING, device=gpu)(out, trips, grid=(7, 5))
    assert_array_equal(out, trips)
    assert least <= len(submissions[-1]) <= most


def test_a_general_trace_does_not_outgrow_its_estimate(gpu, submissions):
    program = spirvana.compile(COUNTING, device=gpu)
    for trips in (*range(1, 25), 20_000):
        out = np.zeros((1, 2), np.int32)
        program(out, trips, grid=2)
        assert_array_equal(out, trips)
    assert len(submissions[-1]) == 2


def test_a_product_of_dynamic_size_is_cut_and_still_right(gpu, submissions):
    a = np.random.default_rng(0).integers(-2, 3, (150, 150)).astype(np.float32)
    assert_array_equal(spirvana.compile(MATMUL.format("?"), device=gpu)(a, a), a @ a + a)
    assert len(submissions[-1]) > 1


@pytest.mark.parametrize("command", ["bench --repeat 1", "run --check"])
def test_the_commands_that_watch_a_call_cut_it_too(gpu, command, tmp_path, monkeypatch):
    backend, works = gpu.engine.backend, []

    def record(commands, *others, record=backend._record):
        works.append(sum(getattr(each, "work", 0) for each in commands))
        return record(commands, *others)

    monkeypatch.setattr(backend, "max_work", 2_000_000)
    monkeypatch.setattr(backend, "_record", record)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "product.mlir").write_text(MATMUL.format("?"))
    np.savez("inputs.npz", *[np.ones((200, 200), np.float32)] * 2)
    assert main([*command.split(), "product.mlir", "--input", "inputs.npz"]) == 0
    assert max(works) < 200**3 < sum(works)


@pytest.mark.parametrize("target", ["phone", "h100"])
def test_the_estimate_of_a_product_is_near_its_multiplications(target):
    plan = spirvana.compile(MATMUL.format(4096), target=target).plan
    (kernel,), (launch,) = plan.kernels, [step for step in plan.steps if hasattr(step, "grid")]
    assert 1 <= kernel.work * np.prod([*kernel.workgroup_size, *launch.grid]) / 4096**3 < 8
    assert any(slot.role == "grid_base" for slot in kernel.slots)


def work_of(source, target="h100"):
    (kernel,) = spirvana.compile(source, target=target).kernels
    return kernel.work


@pytest.mark.filterwarnings("ignore:the target 'arc' has no f64")
@pytest.mark.parametrize(
    ("op", "cheap", "costly", "target", "least_ratio"),
    [
        ("arith.mulf", "f32", "f64", "h100", 2),
        ("arith.mulf", "f32", "f64", "arc", 50),
        ("math.powf", "f32", "f64", "arc", 500),
        ("arith.remui", "i32", "i64", "h100", 10),
    ],
)
def test_slow_arithmetic_counts_for_more(op, cheap, costly, target, least_ratio):
    cheap, costly = (work_of(REPEATING.format(op, type_), target) for type_ in (cheap, costly))
    assert costly > least_ratio * cheap


@pytest.mark.parametrize(("trips", "parts"), [(2, 1), (10_000, 3)])
def test_the_loops_of_a_called_function_count(gpu, submissions, trips, parts):
    out = np.zeros(3, np.int32)
    spirvana.compile(CALLING, device=gpu)(out, trips, grid=3)
    assert_array_equal(out, trips * (trips - 1) // 2)
    assert len(submissions[-1]) == parts


def test_a_cpu_has_no_watchdog(gpu):
    backend = gpu.engine.backend
    assert (backend.max_work is None) == (backend.queue.adapter.kind == "CPU")
