"""Attention, products, scans and sorts at random sizes, on the simulator's profiles and on Vulkan.

`--programs=N` tries N of each kind. A case is a function of its seed.
"""

import random

import pytest

from support import ordering
from support.attention import CONDITIONS, Case
from support.products import check_gated, check_product, directly, gated, product
from support.scheduling import PROFILES, build, posing

SHARDS = 4  # For `pytest -n`.
QUICK_ON_SIMULATOR, QUICK_ON_VULKAN = 8, 2
VENDORS = ("apple", "adreno", "mali", "arc", "rdna3")


def size(draw, most):
    """Often a multiple of a vector or a tile, or just beside one."""
    step = draw.choice([1, 1, 8, 16, 64])
    return max(draw.randint(1, most) // step * step + draw.choice([0, 0, 0, 1, -1]), 2)


def attention(draw, device):
    group = draw.choice([1, 1, 2, 3])
    case = Case(
        queries=draw.choice([1, 3, size(draw, 150)]),
        keys=size(draw, 400),
        depth=size(draw, 72),
        width=size(draw, 72),
        element=draw.choice(["f16", "bf16", "f32"]),
        mask=draw.choice(["", "bias", "bool", *CONDITIONS]),
        heads=group * draw.randint(1, 2),
        group=group,
        dynamic=draw.random() < 0.25,
        spread=draw.choice([1, 6]),
    )
    case.check(build(case.text(), device))


def token(draw, device):
    """A few queries for each head, and the linear layer after it."""
    group = draw.choice([1, 2, 4])
    case = Case(
        queries=draw.choice([1, 1, 1, 2, 5]),
        keys=size(draw, 1500),
        depth=size(draw, 136),
        width=8 * draw.randint(4, 16),
        element=draw.choice(["f16", "bf16", "f32"]),
        mask=draw.choice(["", "bias", "bool", *CONDITIONS]),
        heads=group * draw.randint(2, 3),
        group=group,
        dynamic=draw.random() < 0.25,
        spread=draw.choice([1, 6]),
        outputs=32 + size(draw, 60),
    )
    case.check(build(case.text(), device))


def direct(draw, device):
    sizes = size(draw, 600), 8 * draw.randint(1, 40), 8 * draw.randint(17, 140)
    kind = draw.choice(["f16", "bf16"]), draw.choice(["mk kn", "mk nk", "mk nk", "km nk"])
    known = [None if draw.random() < 0.15 else each for each in sizes]
    with directly(draw.choice([256, 256, 64, 32, 16])):
        program = build(product(*known, *kind), device)
    check_product(program, *sizes, *kind)


def matmul(draw, device):
    sizes = size(draw, 150), size(draw, 150), size(draw, 1100)
    element = draw.choice(["f16", "bf16", "f32", "i8"])
    layout = draw.choice(["mk kn", "mk nk", "km kn", "km nk"])
    check_product(build(product(*sizes, element, layout), device), *sizes, element, layout)


def twins(draw, device):
    sizes = size(draw, 150), size(draw, 150), size(draw, 600)
    kind = draw.choice(["f16", "bf16"]), draw.choices(["kn", "nk"], k=2)
    check_gated(build(gated(*sizes, *kind), device), *sizes, *kind)


def scan(draw, device):
    shape, axis = [size(draw, 12), size(draw, 5000)], 1
    if draw.random() < 0.3:
        shape, axis = shape[::-1], 0
    element, op = draw.choice([("f32", "addf"), ("f16", "addf"), ("i32", "addi"), ("i64", "addi")])
    ordering.check_scan(
        build(ordering.scan(shape, axis, element, op), device), shape, axis, element
    )


def sort(draw, device):
    rows, length = draw.randint(1, 3), size(draw, draw.choice([40, 7000]))
    if draw.random() < 0.4:
        k = draw.randint(1, min(length, 100))
        ordering.check_top_k(build(ordering.top_k(rows, length, k), device), rows, length, k)
        return
    kind = draw.choice([("f32", "olt"), ("f16", "ogt"), ("i32", "sge"), ("i64", "ult")])
    program = build(ordering.sort((rows, length), 1, *kind), device)
    ordering.check_sort(program, (rows, length), 1, *kind)


def check(kind, seed, device):
    try:
        kind(random.Random(seed), device)
    except Exception as error:
        error.add_note(f"{kind.__name__} with seed {seed} on {device}")
        raise


KINDS = [attention, token, matmul, twins, scan, sort]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shard", range(SHARDS))
def test_on_the_simulator(kind, shard, programs):
    profiles = (*VENDORS, *PROFILES)
    for seed in range(shard, programs or QUICK_ON_SIMULATOR, SHARDS):
        # With few compute units, small work gets the tiles that large work does.
        check(kind, seed, posing(profiles[seed % len(profiles)], compute_units=1 + seed % 5 * 16))


@pytest.mark.parametrize("shard", range(SHARDS))
def test_direct_products_on_the_simulator(shard, programs):
    for seed in range(shard, programs or QUICK_ON_SIMULATOR, SHARDS):
        check(direct, seed, posing("h100", compute_units=1 + seed % 5 * 16))


@pytest.mark.parametrize("kind", [*KINDS, direct])
@pytest.mark.parametrize("shard", range(SHARDS // 2))
def test_on_vulkan(gpu, kind, shard, programs):
    for seed in range(shard, programs or QUICK_ON_VULKAN, SHARDS // 2):
        check(kind, seed, gpu)
