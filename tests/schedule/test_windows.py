"""Neighbouring windows share their loads."""

import numpy as np
import pytest

from support.scheduling import (
    PROFILES,
    assert_same,
    build,
    generic_function,
    launched,
    posing,
    whole_numbers,
)

MULTIPLY_ADD = "%p = arith.mulf %a, %b : f32\n %s = arith.addf %c, %p : f32\n yield %s"
MAXIMUM = "%s = arith.maximumf %c, %a : f32\n yield %s"


def run(profile, channels_last, side, window, stride, body, dynamic=False):
    """The results of a depthwise convolution or a pooling, all windows, and the kernels' names."""
    reach = (side - 1) * stride + window
    image, weights = whole_numbers((2, reach, reach, 32)), whole_numbers((window, window, 32))
    windows = np.lib.stride_tricks.sliding_window_view(image, (window, window), (1, 2))
    place, output = f"{stride} * y + i, {stride} * x + j", np.zeros((2, side, side, 32), "f4")
    maps = f"n, y, x, c, i, j: [n, {place}, c] [i, j, c] [n, y, x, c]"
    if not channels_last:
        maps = f"n, y, x, c, i, j: [n, c, {place}] [i, j, c] [n, c, y, x]"
        image, output = (np.moveaxis(each, 3, 1).copy() for each in (image, output))
    text = generic_function(maps, [image, weights], [output], body)
    if dynamic:
        for size in (reach, side):
            text = text.replace(f"x{size}x{size}x", "x?x?x")
    program = build(text, posing(profile, compute_units=1))
    with launched(program) as launches:
        result = program(image, weights, output)
    result = result if channels_last else np.moveaxis(result, 1, 3)
    names = [each.kernel.name for each in launches]
    return result, windows[:, ::stride, ::stride], np.moveaxis(weights, 2, 0), names


@pytest.mark.parametrize("profile", PROFILES)
def test_a_depthwise_convolution_on_each_profile(profile):
    result, windows, weights, names = run(profile, True, 9, 3, 1, MULTIPLY_ADD)
    assert_same(result, (windows * weights).sum((4, 5)))
    assert names[-1].startswith("windows") or posing(profile).target.subgroup_size <= 8


@pytest.mark.parametrize("channels_last", [True, False])
@pytest.mark.parametrize(("side", "window", "stride"), [(8, 7, 1), (7, 5, 2), (10, 3, 2)])
def test_shapes_of_windows(channels_last, side, window, stride, dynamic):
    result, windows, weights, names = run(
        "h100", channels_last, side, window, stride, MULTIPLY_ADD, dynamic
    )
    assert_same(result, (windows * weights).sum((4, 5)))
    assert names[-1].startswith("windows")


def test_a_dynamic_side_too_short_for_a_run():
    result, windows, weights, _ = run("h100", True, 2, 5, 1, MULTIPLY_ADD, dynamic=True)
    assert_same(result, (windows * weights).sum((4, 5)))


def test_a_pooling():
    result, windows, _, _ = run("h100", True, 9, 5, 1, MAXIMUM)
    assert_same(result, np.maximum(windows.max((4, 5)), 0))
