"""The parts of the Vulkan backend."""

import random
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana import spec
from spirvana.runtime.program import Program
from spirvana.runtime.vulkan import disk_cache, staging
from spirvana.runtime.vulkan.disk_cache import DiskCache
from spirvana.runtime.vulkan.instance import instance
from spirvana.runtime.vulkan.memory import Allocation, Place, choose_type
from support import devices, plans
from support.oracles import missing

X = np.arange(100, dtype=np.float32)


def test_the_bindings_are_current():
    generator = runpy.run_path(Path(__file__).parents[2] / "tools" / "generate_vulkan.py")
    assert generator["generate"]() == generator["OUTPUT"].read_text("utf-8")


def test_the_target_speaks_the_grammars_names(gpu):
    capabilities = gpu.target.capabilities
    assert set(spec.implied_capabilities(capabilities)) == capabilities
    assert bool(gpu.target.matrix_shapes) == ("CooperativeMatrixKHR" in capabilities)


def test_the_layers_notice_a_missing_barrier(gpu, monkeypatch):
    if not instance().validated:
        missing("the Vulkan validation layer")
    monkeypatch.setattr(
        "spirvana.runtime.vulkan.recording.needs_barrier", lambda c: [False] * len(c)
    )
    Program(plans.chain_plan(2), gpu)(X)
    assert any("READ_AFTER_WRITE" in message for message in devices.messages)
    devices.messages.clear()


def test_a_transfer_that_goes_round_the_staging_ring(gpu):
    data = np.arange(staging.CHUNK_SIZE * 10 // 4 + 3, dtype=np.uint32)
    assert np.array_equal(np.asarray(gpu.upload(data)), data)


def test_small_arrays_share_allocations(gpu):
    arrays = [gpu.upload(np.int32([number])) for number in range(500)]
    assert len({array.lease.memory.allocation for array in arrays}) <= 4
    assert [np.asarray(array)[0] for array in arrays[::50]] == list(range(0, 500, 50))


def test_memory_types_of_a_discrete_card():
    local, mapped, cached = 1, 6, 8
    flags = [0, local | mapped, local, mapped, mapped | cached]
    assert (choose_type(flags, 0b11111, Place.DEVICE), choose_type(flags, 0b11111, Place.HOST)) == (
        2,
        4,
    )
    assert (choose_type(flags, 0b01011, Place.DEVICE), choose_type(flags, 0b01011, Place.HOST)) == (
        1,
        3,
    )


def test_an_allocation_hands_out_disjoint_ranges_and_merges_gaps():
    rng, block, taken = random.Random(0), Allocation(0, 1 << 16, 0, None), {}
    for _ in range(2000):
        size = rng.randrange(1, 3000)
        offset = block.take(size, 256)
        if offset is not None:
            assert offset % 256 == 0 and offset + size <= block.size
            assert all(offset + size <= start or start + n <= offset for start, n in taken.items())
            taken[offset] = size
        if rng.random() < 0.45 and taken:
            start = rng.choice(list(taken))
            block.give_back(start, taken.pop(start))
    for start, size in taken.items():
        block.give_back(start, size)
    assert block.gaps == [(0, block.size)]


@pytest.fixture
def build_anew(gpu, monkeypatch):
    """Builds the same pipeline again, with the cache in a given folder."""

    def build(folder):
        monkeypatch.setattr(gpu.engine.backend._pipelines, "_disk", DiskCache(folder))
        plan = replace(plans.chain_plan(1), kernels=(replace(plans.axpy()),))
        assert_array_equal(Program(plan, gpu)(X), 2 * X)

    return build


def test_pipelines_are_cached_and_a_damaged_entry_is_replaced(build_anew, tmp_path):
    build_anew(tmp_path)
    (entry,) = tmp_path.iterdir()
    inode = entry.stat().st_ino
    build_anew(tmp_path)
    assert entry.stat().st_ino == inode
    for damaged in (b"", entry.read_bytes()[:-1] + b"?"):
        entry.write_bytes(damaged)
        assert not DiskCache(tmp_path).get(entry.name)
        build_anew(tmp_path)
        assert DiskCache(tmp_path).get(entry.name)


def test_an_unwritable_cache_only_costs_time(build_anew, tmp_path):
    (tmp_path / "file").touch()
    build_anew(tmp_path / "file" / "cache")


def test_the_cache_is_pruned(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_FILES", 3)
    for key in ("a", "b", "c", "d", "00"):
        DiskCache(tmp_path).put(key, b"data")
    assert len(list(tmp_path.iterdir())) == 3
