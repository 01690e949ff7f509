"""The example that filters a PNG."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from support.oracles import tool

EXAMPLE = Path(__file__).parents[3] / "examples/filter_png.py"


@pytest.mark.parametrize("selector", ["vulkan", "sim"])
def test_it_draws_the_edges_that_numpy_finds(selector, gpu, tmp_path, monkeypatch):
    tool("glslang")
    picture = np.random.default_rng(0).integers(100, 180, (13, 21, 3), np.uint8)
    Image.fromarray(picture).save(tmp_path / "in.png")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["filter_png.py", "in.png", "out.png", "--device", selector])
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    brightness = np.pad(picture @ [0.299, 0.587, 0.114] / 255, 1, "edge")
    windows, sobel = sliding_window_view(brightness, (3, 3)), np.outer([1, 2, 1], [-1, 0, 1])
    edges = np.hypot((windows * sobel).sum((2, 3)), (windows * sobel.T).sum((2, 3)))
    result = np.asarray(Image.open("out.png"))
    np.testing.assert_allclose(result[..., :3], picture * (1 - 0.5 * edges[..., None]), atol=2)
    assert (result[..., 3] == 255).all()
