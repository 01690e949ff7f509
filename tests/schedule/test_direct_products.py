"""Products that load one factor straight into matrices, and what they do on other layouts."""

import numpy as np
import pytest

import spirvana
from spirvana.runtime.program import Program
from spirvana.schedule.kernels.matmul import cooperative, tiling
from spirvana.schedule.kernels.matmul.direct import DirectTiling
from support.products import check_gated, check_product, directly, gated, is_direct, product
from support.scheduling import DTYPES, assert_same, build, posing

SIZES = (264, 136, 584)  # Ragged in each direction.
TILES = [each for each in tiling.COOPERATIVE_TILINGS if isinstance(each.tiling, DirectTiling)]
# The rows of a tile, and a layout in which its own factor runs along the depth.
KINDS = [(256, "mk kn"), (256, "mk nk"), (64, "mk nk"), (64, "km nk")]
each_kind = pytest.mark.parametrize(("rows", "layout"), KINDS)
each_element = pytest.mark.parametrize("element", ["f16", "bf16"])


def build_directly(text, rows, device="sim:h100"):
    with directly(rows):
        program = build(text, device)
    assert any(map(is_direct, program.kernels))
    return program


@pytest.fixture
def without_fallback(monkeypatch):
    """The loop for other layouts adds nothing, so a right result is the direct loop's."""
    monkeypatch.setattr(cooperative.Writer, "sums", cooperative.Writer.first_sums)


@pytest.mark.parametrize("candidate", TILES, ids=lambda each: str(each.tiling[:3]))
@pytest.mark.parametrize("is_ragged", [False, True])
@pytest.mark.usefixtures("without_fallback")
def test_every_tiling(monkeypatch, candidate, is_ragged):
    """An even number of whole steps, or an odd number with a ragged one."""
    monkeypatch.setattr(tiling, "COOPERATIVE_TILINGS", [candidate])
    rows, columns, depth = candidate.tiling[:3]
    sizes = [size + 8 * is_ragged for size in (rows, columns, 4 * depth)]
    for layout in ("mk nk", "mk kn" if candidate.tiling.owns_rows else "km nk"):
        program = build(product(*sizes, "f16", layout), posing("h100", compute_units=1))
        assert all(map(is_direct, check_product(program, *sizes, "f16", layout)))


@each_kind
@each_element
def test_a_device_with_another_layout_is_right_too(rows, layout, element):
    program = build_directly(product(*SIZES, element, layout), rows)
    check_product(program, *SIZES, element, layout)
    check_product(Program(program.plan, spirvana.device("sim")), *SIZES, element, layout)


@pytest.mark.parametrize(("rows", "layout"), [*KINDS, (32, "mk nk"), (16, "mk nk")])
@each_element
def test_on_vulkan(gpu, rows, layout, element):
    with directly(rows):
        program = build(product(*SIZES, element, layout), gpu)
    check_product(program, *SIZES, element, layout)


@each_kind
@pytest.mark.usefixtures("without_fallback")
def test_any_dynamic_depth(rows, layout):
    program = build_directly(product(40, 24, None, "f16", layout), rows)
    for depth in (0, 8, 64, 72, 128, 136, 192, 320, 512):
        kernels = check_product(program, 40, 24, depth, "f16", layout)
        assert any(map(is_direct, kernels))


@pytest.mark.parametrize("layouts", [("nk", "nk"), ("kn", "nk"), ("kn", "kn")], ids="-".join)
@pytest.mark.parametrize("device", ["sim:h100", "sim"])
def test_twins(layouts, device):
    plan = build_directly(gated(*SIZES, layouts=layouts), 256, posing("h100", compute_units=1)).plan
    assert len(check_gated(Program(plan, spirvana.device(device)), *SIZES, layouts=layouts)) == 1


@each_kind
def test_an_infinity_stays_in_its_own_row_and_column(rows, layout):
    a, b = np.ones((24, 264), DTYPES["f16"]), np.ones((264, 24), DTYPES["f16"])
    a[23, 263] = a[3, 0] = b[263, 23] = b[0, 5] = np.inf
    expected = np.full((24, 24), 264, np.float32)
    expected[[3, 23]], expected[:, [5, 23]] = np.inf, np.inf
    program = build_directly(product(24, 24, 264, "f16", layout), rows)
    assert_same(program(a if "mk" in layout else a.T, b if "kn" in layout else b.T), expected)


@pytest.mark.parametrize(
    ("sizes", "element", "layout", "profile", "expected"),
    [
        ((4096, 4096, 4096), "f16", "mk nk", "h100", True),
        ((None, None, None), "bf16", "mk kn", "h100", True),
        ((64, 14336, 4096), "f16", "mk nk", "h100", True),
        ((128, 768, 768), "f16", "mk nk", "h100", False),
        ((4096, 4096, 4096), "f16", "km kn", "h100", False),
        ((4096, 4096, 4095), "f16", "mk kn", "h100", False),
        ((4096, 4096, 4096), "i8", "mk nk", "h100", False),
        ((4096, 4096, 4096), "f16", "mk nk", "rdna3", False),
    ],
    ids=str,
)
def test_which_products_are_direct(sizes, element, layout, profile, expected):
    program = build(product(*sizes, element, layout), f"sim:{profile}")
    assert any(map(is_direct, program.kernels)) == expected
