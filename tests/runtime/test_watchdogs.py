"""Long work is cut into submissions on a device that may drive a display."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.runtime.vulkan.backend import _max_work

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


@pytest.mark.parametrize("target", ["phone", "h100"])
def test_the_estimate_of_a_product_is_near_its_multiplications(target):
    plan = spirvana.compile(MATMUL.format(4096), target=target).plan
    (kernel,), (launch,) = plan.kernels, [step for step in plan.steps if hasattr(step, "grid")]
    assert 1 <= kernel.work * np.prod([*kernel.workgroup_size, *launch.grid]) / 4096**3 < 8
    assert any(slot.role == "grid_base" for slot in kernel.slots)


def test_a_cpu_has_no_watchdog(gpu):
    adapter = gpu.engine.backend.queue.adapter
    assert (_max_work(adapter) is None) == (not adapter.may_drive_display)
    assert adapter.kind != "CPU" or gpu.engine.backend.max_work is None
