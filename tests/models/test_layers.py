"""Layers at odd sizes. `tools/export_layers.py` writes them, and many more if asked."""

import pytest

import spirvana
from support.models import LAYERS, check_export, exports_in
from support.oracles import spirv_val

each_layer = pytest.mark.parametrize("path", exports_in(LAYERS), ids=lambda path: path.stem)


@each_layer
def test_matches_pytorch(path, gpu):
    check_export(path, gpu)


@each_layer
def test_has_no_fault_as_an_h100_gets_it(path):
    for kernel in check_export(path, "sim:h100").kernels:
        spirv_val(kernel.spirv)


@pytest.mark.parametrize(
    ("name", "count"),
    [("conv2d_transposed", 1), ("rms_norm", 1), ("split_cat", 1), ("mobilenet_block", 6)],
)
def test_kernel_count(name, count):
    assert len(spirvana.compile(LAYERS / f"{name}.mlir", device="sim").kernels) == count
