"""Random graphs give NumPy's result on the simulator's profiles and on Vulkan.

`--programs=N` tries N graphs on each. A graph is a function of its seed, which a failure names.
"""

import pytest

from support.random_graphs import ELEMENTS, random_graph
from support.scheduling import PROFILES, assert_same, build, posing

SHARDS = 16  # For `pytest -n`.
QUICK_ON_SIMULATOR, QUICK_ON_VULKAN = 49, 16


def check(seed, device, elements=ELEMENTS):
    source, arguments, expected = random_graph(seed, elements)
    try:
        results = build(source, device)(*arguments)
        assert_same(results if len(expected) > 1 else (results,), expected)
    except Exception as error:
        error.add_note(f"seed {seed} on {device}:\n{source}")
        raise


@pytest.mark.parametrize("shard", range(SHARDS))
def test_on_the_simulator(shard, programs):
    for seed in range(shard, programs or QUICK_ON_SIMULATOR, SHARDS):
        profile = PROFILES[seed % len(PROFILES)]
        elements = [each for each in ELEMENTS if (profile, each) != ("phone", "f64")]
        # With one compute unit, small work gets the tiles and teams that large work does.
        device = posing(profile, compute_units=1) if seed % 3 == 0 else f"sim:{profile}"
        check(seed, device, elements)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_on_vulkan(gpu, shard, programs):
    for seed in range(shard, programs or QUICK_ON_VULKAN, SHARDS):
        check(seed, gpu)
