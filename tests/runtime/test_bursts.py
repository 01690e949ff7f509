"""Calls in quick succession share submissions, and none of them waits for the caller."""

import threading

import numpy as np
import pytest

import spirvana
from spirvana.runtime.vulkan import queue

CALLS = 100
INCREMENT = """
func.func @main(%x: tensor<8xi32>) -> tensor<8xi32> {
  %ones = arith.constant dense<1> : tensor<8xi32>
  %y = arith.addi %x, %ones : tensor<8xi32>
  return %y : tensor<8xi32>
}"""


def watchers():
    return [thread for thread in threading.enumerate() if thread.name == "spirvana-burst"]


@pytest.fixture
def batches(gpu, monkeypatch):
    """The number of command buffers in each submission."""
    api, seen = gpu.engine.backend.queue.api, []

    def submit(handle, count, batch, fence, submit=api.vkQueueSubmit):
        seen.append(batch.contents.commandBufferCount)
        return submit(handle, count, batch, fence)

    monkeypatch.setattr(api, "vkQueueSubmit", submit)
    monkeypatch.setattr(queue, "_BURST_SECONDS", 0.2)  # The validation layers are slow.
    yield seen
    for thread in watchers():
        thread.join()


def count_up(gpu, batches):
    program, x = spirvana.compile(INCREMENT, device=gpu), gpu.upload(np.zeros(8, np.int32))
    gpu.synchronize()
    batches.clear()
    for _ in range(CALLS):
        x = program(x)
    return x


def test_a_burst_shares_submissions_and_its_end_is_sent_unasked(gpu, batches):
    x = count_up(gpu, batches)
    for thread in watchers():
        thread.join()
    assert sum(batches) == CALLS and len(batches) < CALLS // 2
    assert batches[:4] == [1] * 4
    assert (np.asarray(x) == CALLS).all()


def test_a_wait_in_the_middle_of_a_burst_sees_all_calls(gpu, batches):
    assert (np.asarray(count_up(gpu, batches)) == CALLS).all()


def test_work_near_a_watchdogs_limit_is_never_joined(gpu, batches, monkeypatch):
    monkeypatch.setattr(gpu.engine.backend, "max_work", 10_000)
    count_up(gpu, batches)
    assert set(batches) == {1}
